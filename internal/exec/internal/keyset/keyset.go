// Package keyset remembers keys of any number, for an operator that must answer for each row as it comes.
//
// The newest keys are in a hash table. When that outgrows its memory they become a run: a file in the order of their
// hashes, in which a lookup reads one page, and usually none for a key that is not there. Runs of one size are merged
// once there are several. NULL is a key like any other.
package keyset

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/exec/internal/hashtable"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// tableShare is the inverse of the share of the budget at which the table becomes a run. It can double in one step.
	tableShare = 8
	// mergedRuns is how many runs of one tier make a run of the next.
	mergedRuns = 8
)

// Set is a set of keys. One goroutine adds; after that, any number may look up, each with a Finder.
type Set struct {
	ctx    context.Context
	types  []types.Type
	memory *memory.Budget
	dir    string

	table    *hashtable.Table
	reserved memory.Reservation
	// runs is from the oldest, which is of the highest tier.
	runs []*run

	own   searcher
	fresh []uint32
}

// New returns an empty set. It must be closed.
func New(ctx context.Context, keyTypes []types.Type, budget *memory.Budget, dir string) *Set {
	s := &Set{ctx: ctx, types: keyTypes, memory: budget, dir: dir, table: hashtable.New(keyTypes, 0), reserved: budget.NewReservation()}
	s.own.set = s
	return s
}

// Close frees the memory and the files.
func (s *Set) Close() {
	s.reserved.Release()
	for _, r := range s.runs {
		r.close()
	}
	s.runs = nil
}

// Add adds the key of each row.
func (s *Set) Add(keys []*vector.Vector, rows int) error {
	s.table.Insert(keys, rows)
	return s.makeRoom()
}

// AddNew is Add, and returns the rows that are the first with their key, valid until the next call.
func (s *Set) AddNew(keys []*vector.Vector, rows int) ([]uint32, error) {
	_, fresh := s.table.Insert(keys, rows)
	if len(s.runs) > 0 {
		s.own.load(keys)
		s.fresh = s.fresh[:0]
		for _, row := range fresh {
			if known, err := s.own.inRuns(int(row)); err != nil {
				return nil, err
			} else if !known {
				s.fresh = append(s.fresh, row)
			}
		}
		fresh = s.fresh
	}
	return fresh, s.makeRoom()
}

func (s *Set) makeRoom() error {
	if size := s.table.Size(); size <= s.memory.Limit()/tableShare && s.reserved.TryResize(size) {
		return nil
	}
	full := s.table
	s.table = hashtable.New(s.types, 0)
	err := s.addRun(0, func(add func(key []byte) error) error { return eachKey(full, len(s.types), add) })
	s.reserved.Release()
	for err == nil && len(s.runs) >= mergedRuns && s.runs[len(s.runs)-mergedRuns].tier == s.runs[len(s.runs)-1].tier {
		merged := slices.Clone(s.runs[len(s.runs)-mergedRuns:])
		s.runs = s.runs[:len(s.runs)-mergedRuns]
		err = s.addRun(merged[0].tier+1, func(add func(key []byte) error) (err error) {
			for _, r := range merged {
				if err == nil {
					err = r.each(add)
				}
				r.close()
			}
			return err
		})
	}
	return err
}

func eachKey(table *hashtable.Table, columns int, use func(key []byte) error) error {
	keys, scratch := make([]*vector.Vector, columns), &vector.Vector{}
	for i := range keys {
		keys[i] = &vector.Vector{}
	}
	var key []byte
	for ids := range slices.Chunk(vector.All(table.Len()), vector.BatchRows) {
		for i := range keys {
			table.Keys(i, ids, keys[i], scratch)
		}
		for row := range ids {
			key = appendKey(key[:0], keys, row)
			if err := use(key); err != nil {
				return err
			}
		}
	}
	return nil
}

// appendKey appends a row of canonical keys: for each, 0 if it is NULL, and else 1 and an integer or sized bytes.
func appendKey(dst []byte, canonical []*vector.Vector, row int) []byte {
	for _, column := range canonical {
		switch {
		case column.IsNull(row):
			dst = append(dst, 0)
		case column.Kind == types.Int:
			dst = binary.AppendVarint(append(dst, 1), column.Ints[row])
		default:
			dst = appendSized(append(dst, 1), column.Bytes(row))
		}
	}
	return dst
}

// searcher looks in the runs, for one goroutine.
type searcher struct {
	set       *Set
	canonical []*vector.Vector
	scratch   []vector.Vector
	key, page []byte
}

func (s *searcher) load(keys []*vector.Vector) {
	s.canonical, s.scratch = vector.Resized(s.canonical, len(keys)), vector.Resized(s.scratch, len(keys))
	for i, column := range keys {
		s.canonical[i] = vector.Canonical(s.set.types[i], column, &s.scratch[i])
	}
}

func (s *searcher) inRuns(row int) (found bool, err error) {
	s.key = appendKey(s.key[:0], s.canonical, row)
	hash := hashOf(s.key)
	for i := 0; i < len(s.set.runs) && !found && err == nil; i++ {
		found, err = s.set.runs[i].has(hash, s.key, &s.page)
	}
	return found, err
}

// Finder looks keys up, for one goroutine.
type Finder struct {
	searcher
	table *hashtable.Finder
}

// NewFinder returns a finder. No key may be added afterwards.
func (s *Set) NewFinder() *Finder { return &Finder{searcher{set: s}, s.table.NewFinder()} }

// Find sets found to 1 for each row whose key is in the set, and to 0 for the others.
func (f *Finder) Find(keys []*vector.Vector, found []int64) error {
	for row, id := range f.table.Find(keys, len(found)) {
		found[row] = types.BoolInt(id != hashtable.Missing)
	}
	if len(f.set.runs) == 0 {
		return nil
	}
	f.load(keys)
	for row := range found {
		if found[row] == 0 {
			known, err := f.inRuns(row)
			if err != nil {
				return err
			}
			found[row] = types.BoolInt(known)
		}
	}
	return nil
}
