package lake

import (
	"errors"
	"sync"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Listing is the files of a table as one statement sees them. It looks at a folder once, when a scan first needs it, so all
// the statement's scans agree. It is safe for concurrent use.
type Listing struct {
	d *Directory

	mutex sync.Mutex
	index *index
	// writes is what the table's count of them is while the stored index is the one that this grew from.
	writes int64
	seen   map[string]bool
	// revisions counts the scans that have found a change.
	revisions int
}

// Listing starts from the index, having rebuilt one that cannot be read.
func (d *Directory) Listing() (*Listing, error) {
	l := &Listing{d: d, writes: d.state.writes.Load(), seen: map[string]bool{}}
	var damage error
	if l.index, damage = d.stored(); damage == nil {
		return l, nil
	} else if errors.Is(damage, objstore.ErrUnavailable) {
		return nil, damage
	}
	l.index = d.emptyIndex()
	if _, err := l.Current(nil); err != nil {
		return nil, err
	}
	if l.revisions == 0 {
		l.offer() // the directory is empty
	}
	if !errors.Is(damage, errRedefined) {
		d.notify(pgerr.Warning, pgerr.New(pgerr.IndexCorrupted, "the location index of %q could not be read, and has been rebuilt", d.table.Name).
			WithDetail("%v.", damage))
	}
	return l, nil
}

// Known returns the files as the index has them, but for what the statement's scans have found since.
func (l *Listing) Known() *snapshot.Table {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.index.rows
}

// maxRevisions is how many scans of a statement may each pay for a new index. The next looks at every folder, and is the last to.
const maxRevisions = 8

// Current returns the files, having brought up to date all but the folders whose keys are excluded. It is given a value for
// each partition column, or nil for one that a folder does not settle. excludes may be nil.
func (l *Listing) Current(excludes func(keys []*types.Value) bool) (*snapshot.Table, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.index.top == nil {
		return l.index.rows, nil
	}
	if l.revisions >= maxRevisions {
		excludes = nil
	}
	now, looked, err := l.d.revise(l.index, scope{excludes: excludes, seen: l.seen}, byStamp)
	if err != nil {
		return nil, err
	}
	for _, f := range looked {
		l.seen[f.path] = true
	}
	if now != l.index {
		l.index, l.revisions = now, l.revisions+1
		l.offer()
	}
	return now.rows, nil
}

// Sift implements snapshot.Lister.
func (l *Listing) Sift(sieve snapshot.Sieve) (*snapshot.Sifted, error) {
	rows, err := l.Current(sieve.Excludes)
	return &snapshot.Sifted{Rows: rows}, err
}

// offer stores the index, unless another has been stored since or is about to be. That only spares later statements
// some footers, so a query neither waits its turn nor fails on a full disk.
func (l *Listing) offer() {
	state := l.d.state
	select {
	case state.writing <- struct{}{}:
		defer func() { <-state.writing }()
	default:
		return
	}
	if state.writes.Load() == l.writes {
		_ = l.d.store(l.index, objstore.Batched)
		l.writes++
	}
}
