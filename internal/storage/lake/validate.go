package lake

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/objstore/bucket"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
)

// Fault is a way in which a file differs from what its table records.
type Fault string

// The faults.
const (
	Missing  Fault = "missing"
	Changed  Fault = "changed"
	Unlisted Fault = "unlisted"
	// Damaged is said of the index itself.
	Damaged Fault = "damaged"
)

// Problem is a file with a fault.
type Problem struct {
	Path  string
	Fault Fault
}

func byPath(a, b Problem) int { return strings.Compare(a.Path, b.Path) }

// Validate compares the index with the directory, and changes neither.
func (d *Directory) Validate() (problems []Problem, _ error) {
	indexed, err := d.Indexed()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return []Problem{{IndexIn(d.folder).Name(), Missing}}, nil
	case errors.Is(err, frame.ErrCorrupt), errors.Is(err, errRedefined):
		return []Problem{{IndexIn(d.folder).Name(), Damaged}}, nil
	case err != nil:
		return nil, err
	}
	var entries []entry
	// If the whole tree is gone, so is every file.
	if _, err := d.top.Stat(d.ctx); !errors.Is(err, fs.ErrNotExist) {
		top, err := untilStill(d.list)
		if err != nil {
			return nil, err
		}
		entries = top.entries(isData)
	}
	unseen := map[string]*snapshot.File{}
	for f := range indexed.Files() {
		unseen[f.Path] = f
	}
	for _, e := range entries {
		if f := unseen[e.path]; f == nil {
			problems = append(problems, Problem{d.name(e.path), Unlisted})
		} else if f.Bytes != e.size || f.Modified != e.modified {
			problems = append(problems, Problem{d.name(e.path), Changed})
		}
		delete(unseen, e.path)
	}
	for path := range unseen {
		problems = append(problems, Problem{d.name(path), Missing})
	}
	slices.SortFunc(problems, byPath)
	return problems, nil
}

// ValidateManaged compares the files of a managed table with its folder. inUse reports a file that is being written, or
// that is kept for an older snapshot.
func ValidateManaged(ctx context.Context, rows *snapshot.Table, folder objstore.Ref, inUse func(objstore.Ref) bool) (problems []Problem, _ error) {
	listed := map[string]bool{}
	for f := range rows.Files() {
		listed[f.Path] = true
		fault, err := checkManaged(ctx, f)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
		if fault != "" {
			problems = append(problems, Problem{f.Data().Name(), fault})
		}
	}
	entries, err := folder.List(ctx)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, e := range entries {
		if strings.HasSuffix(e.Key, snapshot.DataSuffix) && !listed[e.Key] && !inUse(e.Ref) {
			// One that has just gone out of use has been removed.
			if _, err := e.Stat(ctx); err == nil {
				problems = append(problems, Problem{e.Name(), Unlisted})
			}
		}
	}
	slices.SortFunc(problems, byPath)
	return problems, nil
}

// checkManaged reads the footer from the disk, since a managed file's time is not recorded.
func checkManaged(ctx context.Context, f *snapshot.File) (Fault, error) {
	info, err := bucket.StatAfresh(ctx, f.Data().Ref)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Missing, nil
	case err != nil:
		return "", err
	case info.Size != f.Bytes:
		return Changed, nil
	}
	footer, err := columnstore.Open(ctx, nil, f.Location())
	if pgerr.Is(err, pgerr.DataCorrupted) || err == nil && footer.Rows() != f.Rows {
		return Changed, nil
	}
	return "", err
}
