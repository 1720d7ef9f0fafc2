package hashtable

import (
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Finder looks keys up in a table, for one goroutine.
type Finder struct {
	table *Table
	// columns holds the keys as integers, and words each row's packed key or hash.
	columns    []*vector.Vector
	words      []uint64
	ids, fresh []uint32

	canonical []vector.Vector
	numberers []numberer
}

// NewFinder returns a finder.
func (t *Table) NewFinder() *Finder {
	n := len(t.types)
	return &Finder{table: t, columns: make([]*vector.Vector, n), canonical: make([]vector.Vector, n), numberers: make([]numberer, n)}
}

func (f *Finder) load(columns []*vector.Vector, rows int, insert bool) {
	f.words, f.ids = vector.Resized(f.words, rows), vector.Resized(f.ids, rows)
	for i, column := range columns {
		f.columns[i] = vector.Canonical(f.table.types[i], column, &f.canonical[i])
		if set := f.table.strings[i]; set != nil {
			f.columns[i] = f.numberers[i].number(set, f.columns[i], insert)
		}
	}
}

// Find returns the id of each row's key, or Missing. The result is valid until the next call.
func (f *Finder) Find(columns []*vector.Vector, rows int) []uint32 {
	f.load(columns, rows, false)
	t, ids := f.table, f.ids
	if t.layout.wide {
		f.hash()
	} else {
		f.pack()
	}
	if t.direct != nil {
		for i, word := range f.words {
			ids[i] = Missing
			if word < uint64(len(t.direct)) {
				ids[i] = t.direct[word] - 1
			}
		}
		return ids
	}
	t.warm(f.words)
	slots, mask, collides := t.slots, uint64(len(t.slots)-1), t.collides
	for i, word := range f.words {
		at := mix(word) & mask
		for slots[at].id != 0 && (slots[at].key != word || collides && !f.isKey(i, slots[at].id-1)) {
			at = (at + 1) & mask
		}
		ids[i] = slots[at].id - 1
	}
	if t.layout.wide && !collides {
		f.confirm()
	}
	return ids
}

// confirm compares rows with the keys that have their hashes, a column at a time so that the cache misses overlap.
// It makes the ids of those that differ Missing, and reports whether none did.
func (f *Finder) confirm() bool {
	ids, same := f.ids, true
	for c, column := range f.columns {
		keys, values := &f.table.keys[c], column.Ints[:len(ids)]
		switch stored := keys.Ints; {
		case column.HasNulls() || keys.HasNulls():
			for i, id := range ids {
				if null := column.IsNull(i); id != Missing && (null != keys.IsNull(int(id)) || !null && stored[id] != values[i]) {
					ids[i], same = Missing, false
				}
			}
		case c < len(f.columns)-1:
			for i, id := range ids {
				if uint(id) < uint(len(stored)) && stored[id] != values[i] {
					ids[i], same = Missing, false
				}
			}
		}
	}
	return same
}

// isKey reports whether a row holds the key with the given id, which may belong to a fresh row not yet stored.
func (f *Finder) isKey(row int, id uint32) bool {
	for c, column := range f.columns {
		keys, at := &f.table.keys[c], int(id)
		if at >= f.table.count {
			keys, at = column, int(f.fresh[at-f.table.count])
		}
		if null := column.IsNull(row); null != keys.IsNull(at) || !null && column.Ints[row] != keys.Ints[at] {
			return false
		}
	}
	return true
}

func (f *Finder) insertDirect() {
	direct, ids, next := f.table.direct, f.ids[:len(f.words)], uint32(f.table.count)
	fresh, n := vector.Resized(f.fresh, len(ids)), 0
	for i, word := range f.words {
		id := direct[word]
		if id == 0 {
			next++
			id, direct[word], fresh[n] = next, next, uint32(i)
			n++
		}
		ids[i] = id - 1
	}
	f.fresh = fresh[:n]
}

// insertPacked takes equal words for equal keys.
func (f *Finder) insertPacked() {
	slots, mask, ids, next := f.table.slots, uint64(len(f.table.slots)-1), f.ids[:len(f.words)], uint32(f.table.count)
	fresh, n := vector.Resized(f.fresh, len(ids)), 0
	for i, word := range f.words {
		at := mix(word) & mask
		for slots[at].key != word && slots[at].id != 0 {
			at = (at + 1) & mask
		}
		if slots[at].id == 0 {
			next++
			slots[at], fresh[n] = slot{word, next}, uint32(i)
			n++
		}
		ids[i] = slots[at].id - 1
	}
	f.fresh = fresh[:n]
}

func (f *Finder) insertColliding() {
	slots, mask := f.table.slots, uint64(len(f.table.slots)-1)
	for i, word := range f.words {
		at := mix(word) & mask
		for slots[at].id != 0 && (slots[at].key != word || !f.isKey(i, slots[at].id-1)) {
			at = (at + 1) & mask
		}
		if slots[at].id == 0 {
			f.fresh = append(f.fresh, uint32(i))
			slots[at] = slot{word, uint32(f.table.count + len(f.fresh))}
		}
		f.ids[i] = slots[at].id - 1
	}
}
