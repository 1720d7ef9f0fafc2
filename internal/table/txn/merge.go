package txn

import (
	"context"
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/table/retain"
)

// ErrInputGone says that a merge gave up, because a file that it read has left the table.
var ErrInputGone = errors.New("an input of the merge is gone")

// Background starts a statement that belongs to no session, for maintenance. It sees committed rows
// only, and finds tables through [Statement.Catalog]. end releases it, and removes uncommitted files.
func (db *DB) Background(ctx context.Context, values *settings.Values) (s *Statement, end func()) {
	t := &Txn{db: db, session: &Session{db: db, role: schema.BootstrapRole}, locks: db.locks.NewOwner()}
	s = t.Statement(ctx, values)
	return s, func() {
		s.Release()
		t.Rollback()
	}
}

// CommitBackground commits the definitions that a background statement has made.
func (s *Statement) CommitBackground() error { return s.txn.Commit(s.ctx) }

// CommitMerge replaces some files and batches of a table with new files that hold their live rows
// under the same ids. It takes no lock: rows deleted since the statement began are deleted again
// from the new files. Both arguments list only what is replaced or new, by partition.
func (s *Statement) CommitMerge(table *schema.Table, inputs, outputs []*snapshot.Partition) error {
	var files []*snapshot.File
	for _, p := range outputs {
		files = append(files, p.Files...)
	}
	var emptied []*snapshot.File
	err := s.txn.commitFiles(s.ctx, files, changes{}, func(state *snapshot.Snapshot, orders orderSource) error {
		// The new files lack any index that was created meanwhile.
		if now := state.Catalog.Relation(table.OID); now == nil || !index.Same(now, table) {
			return ErrInputGone
		}
		rows, deleted := state.Rows(table.OID), roaring64.New()
		for _, input := range inputs {
			rest, err := withoutInput(rows.Partition(input.Key), input, deleted, orders)
			if err != nil {
				return err
			}
			rows = rows.With(rest)
		}
		for _, p := range outputs {
			rows = rows.Append(p)
		}
		rows, err := rows.Delete(deleted, orders.locate)
		if err == nil {
			state.Tables, emptied = state.Tables.Set(table.OID, rows), missingFrom(rows, outputs)
		}
		return err
	})
	if err == nil {
		s.txn.db.versions.Discard(retain.Files(emptied...)...)
	}
	return err
}

// missingFrom returns those new files that lost all their rows before any snapshot had them.
func missingFrom(rows *snapshot.Table, outputs []*snapshot.Partition) (missing []*snapshot.File) {
	for _, output := range outputs {
		p := rows.Partition(output.Key)
		for _, f := range output.Files {
			if p == nil || !slices.ContainsFunc(p.Files, func(kept *snapshot.File) bool { return kept.ID == f.ID }) {
				missing = append(missing, f)
			}
		}
	}
	return missing
}

// withoutInput returns the current partition less what a merge read, and adds to deleted the ids of
// the rows that the merge saw and that are no longer live.
func withoutInput(current, input *snapshot.Partition, deleted *roaring64.Bitmap, orders orderSource) (*snapshot.Partition, error) {
	if current == nil {
		return nil, ErrInputGone
	}
	moved := snapshot.IntradayRowIDs(input.Batches)
	deleted.Or(roaring64.AndNot(moved, snapshot.IntradayRowIDs(current.Batches)))
	rest := current.DeleteIntraday(moved)
	rest.Files = slices.Clone(rest.Files)
	for _, read := range input.Files {
		i := slices.IndexFunc(rest.Files, func(f *snapshot.File) bool { return f.ID == read.ID })
		if i < 0 {
			return nil, ErrInputGone
		}
		if now := rest.Files[i]; now.Deleted != read.Deleted {
			ids, err := orders.identify(now, now.Deleted)
			if err != nil {
				return nil, err
			}
			deleted.Or(ids)
		}
		rest.Files = slices.Delete(rest.Files, i, i+1)
	}
	return rest, nil
}
