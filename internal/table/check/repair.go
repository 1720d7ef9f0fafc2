package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/retain"
	"github.com/winnowdb/winnow/metastore"
)

// ErrWouldLose says that a repair has changed nothing, because it would have left out something that was committed.
var ErrWouldLose = errors.New("a repair would lose data")

// Repair checks the directory and, if anything is wrong, makes it one that a server opens.
// The report is of the directory as it was found.
func (t Target) Repair(ctx context.Context, acceptLoss bool) (r *Report, _ error) {
	err := t.inspect(ctx, true, func(in *metastore.Inspection) (err error) {
		r, err = repair(ctx, in, acceptLoss)
		return err
	})
	return r, err
}

func repair(ctx context.Context, in *metastore.Inspection, acceptLoss bool) (*Report, error) {
	r, err := examine(ctx, in)
	switch {
	case err != nil || len(r.Problems) == 0:
		return r, err
	case r.Loss() && !acceptLoss:
		return r, ErrWouldLose
	}
	state := *in.State
	r.unlistLost(&state)
	adoptOrphans(&state)
	v, err := retain.TakeInventory(ctx, in.Files, &state, nil)
	if err != nil {
		return r, err
	}
	var notes strings.Builder
	for _, p := range r.Problems {
		fmt.Fprintln(&notes, p.Text)
	}
	// The files go first: once the new metastore is in place, a server would remove those that it does not list.
	aside := retain.NewAsideFolder(in.Files)
	if err := aside.Join("problems.txt").WriteBytes(ctx, objstore.Durable, []byte(notes.String())); err != nil {
		return r, err
	}
	r.Aside = aside.Name()
	if err := retain.SetAside(ctx, aside, append(v.Strays, r.unusable...)); err != nil {
		return r, err
	}
	return r, in.Repair(ctx, &state, aside.Key)
}

func (r *Report) unlistLost(state *snapshot.Snapshot) {
	for oid, rows := range state.Tables.All() {
		for p := range rows.Partitions() {
			rest := *p
			if rest.Files = slices.DeleteFunc(slices.Clone(p.Files), func(f *snapshot.File) bool { return r.lost[f] }); len(rest.Files) < len(p.Files) {
				state.Tables = state.Tables.Set(oid, state.Rows(oid).With(&rest))
			}
		}
	}
}

// adoptOrphans puts stand-ins for lost databases and schemas, so that what lay in them can be reached. They belong to the first role.
func adoptOrphans(state *snapshot.Snapshot) {
	for object := range state.Catalog.Objects() {
		path := object.Path()
		if path.Database == 0 {
			continue
		}
		if state.Catalog.Object(path.Database) == nil {
			name := fmt.Sprint("recovered_", path.Database)
			if path.Database == schema.FirstDatabaseOID && state.Catalog.Database("postgres") == nil {
				name = "postgres"
			}
			state.Catalog = state.Catalog.Put(&schema.Database{OID: path.Database, Name: name})
		}
		if path.Schema != "" && state.Catalog.Namespace(path.Database, path.Schema) == nil {
			state.LastOID++
			state.Catalog = state.Catalog.Put(&schema.Namespace{OID: state.LastOID, Database: path.Database, Name: path.Schema})
		}
	}
}
