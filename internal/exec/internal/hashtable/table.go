// Package hashtable numbers the distinct keys of a join or a grouping, from 0 in order of arrival.
//
// Each key column is first made an integer: its canonical form, or the number of its string. The table then
// watches the range of each column, and picks the cheapest layout that the ranges allow:
//
//	direct  the columns pack into one small number, which indexes an array
//	packed  they pack into 63 bits, which are hashed and need no further comparison
//	wide    they are hashed together, and compared with the key that has their hash
//
// A value outside the ranges makes the table widen them, with room to spare, and lay itself out again.
// NULL is a key like any other; a join leaves out the rows where it must not match.
package hashtable

import (
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Missing is the id of a key that is not in the table.
const Missing = vector.NoRow

// Table holds distinct keys. One goroutine inserts; after that, any number may look up, each with a Finder.
type Table struct {
	types    []types.Type
	strings  []*stringSet // for each column; nil unless its canonical form is bytes
	keys     []vector.Vector
	count    int
	expected int
	// reach is a guess that counts only toward a direct layout.
	reach int

	layout layout
	// collides is set once two wide keys have shared a hash. Until then a key is compared with only one other.
	collides bool
	// direct holds one more than the id of each packed key, and so do the slots, so that 0 means empty.
	direct []uint32
	slots  []slot

	inserter *Finder
}

type slot struct {
	key uint64
	id  uint32
}

// Tables outgrow their arrays one after another, and the next table does the same.
var (
	spareSlots memory.Shelf[slot]
	spareKeys  memory.Shelf[int64]
	spareWords memory.Shelf[uint64]
	spareSpans memory.Shelf[vector.Span]
	spareText  memory.Shelf[byte]
)

// Release lets other tables have the memory of one that no goroutine will use again. What Keys gave stays valid.
func (t *Table) Release() {
	spareSlots.Give(t.slots)
	vector.SpareRows.Give(t.direct)
	for i, set := range t.strings {
		if spareKeys.Give(t.keys[i].Ints); set != nil {
			spareWords.Give(set.slots)
		}
	}
	*t = Table{}
}

// New returns a table for keys of the given types. expected is a guess at how many there will be.
func New(keyTypes []types.Type, expected int) *Table {
	t := &Table{types: keyTypes, strings: make([]*stringSet, len(keyTypes)), keys: make([]vector.Vector, len(keyTypes)), expected: expected}
	for i, keyType := range keyTypes {
		t.keys[i].Reset(types.Int8)
		if vector.CanonicalKind(keyType) == types.Bytes {
			t.strings[i] = newStringSet(keyType)
		}
	}
	t.layout = layout{ranges: make([]valueRange, len(keyTypes))}
	t.layout.measure()
	t.rebuild(0)
	t.inserter = t.NewFinder()
	return t
}

// Len returns the number of distinct keys.
func (t *Table) Len() int { return t.count }

// Size returns the bytes of memory held.
func (t *Table) Size() int64 {
	size := int64(4*cap(t.direct) + 16*len(t.slots))
	for i := range t.keys {
		size += t.keys[i].Size() + t.strings[i].size()
	}
	return size
}

// Insert returns the id of each row's key, and the rows whose keys were new, in the order of their ids.
// Both are valid until the next call.
func (t *Table) Insert(columns []*vector.Vector, rows int) (ids, fresh []uint32) {
	f := t.inserter
	f.load(columns, rows, true)
	outgrown := !t.layout.wide && !f.pack()
	if outgrown {
		t.layout.widen(f.columns)
	}
	if outgrown || t.direct == nil && t.count+rows > len(t.slots)/2 {
		t.rebuild(rows)
		if !t.layout.wide {
			f.pack()
		}
	}

	if t.layout.wide {
		f.hash()
	}
	f.fresh = f.fresh[:0]
	switch t.warm(f.words); {
	case t.direct != nil:
		f.insertDirect()
	case t.collides:
		f.insertColliding()
	default:
		f.insertPacked()
	}
	before := t.count
	if len(f.fresh) > 0 {
		t.count += len(f.fresh)
		for i := range t.keys {
			t.keys[i].Ints = spareKeys.Grow(t.keys[i].Ints, len(f.fresh))
			t.keys[i].AppendSelected(f.columns[i], f.fresh)
		}
	}
	if t.layout.wide && !t.collides && !f.confirm() {
		t.truncate(before)
		t.collides = true
		t.rebuild(rows)
		return t.Insert(columns, rows)
	}
	return f.ids, f.fresh
}

func (t *Table) truncate(count int) {
	t.count = count
	for i := range t.keys {
		keys := &t.keys[i]
		keys.Ints, keys.Nulls = keys.Ints[:count], keys.Nulls[:min(count, len(keys.Nulls))]
	}
}

// Clear drops the keys, and keeps the memory and the layout for others like them. What Keys gave is then invalid.
func (t *Table) Clear() {
	t.truncate(0)
	clear(t.direct)
	clear(t.slots)
	for i, set := range t.strings {
		if set != nil {
			t.strings[i], t.inserter.numberers[i].dict = set.emptied(), nil
		}
	}
}

// Reach lets the table be direct if it would be with so many keys.
func (t *Table) Reach(keys int) { t.reach = keys }

const (
	// A direct table is chosen while it has at most directSlotsPerKey slots for each key, or minDirectSlots in all.
	// At 4 bytes a slot it is then within a few times the size of a hash table, and keys that arrive in order stay in cache.
	directSlotsPerKey = 24
	minDirectSlots    = 1 << 12
	// maxTrustedGuess bounds the memory that a wrong guess at the number of keys can waste.
	maxTrustedGuess = 1 << 20
)

// rebuild lays the keys out afresh, with room for some more.
func (t *Table) rebuild(more int) {
	spareSlots.Give(t.slots)
	vector.SpareRows.Give(t.direct)
	t.direct, t.slots = nil, nil
	keys, reach := t.count+more, 0
	// A runtime filter can leave a handful of the keys that were expected, so the guess counts only once some have come.
	if t.count >= vector.BatchRows {
		keys, reach = max(keys, min(t.expected, maxTrustedGuess)), t.reach
	}
	if !t.layout.wide && t.layout.combinations <= uint64(max(minDirectSlots, directSlotsPerKey*max(keys, reach))) {
		t.direct = vector.SpareRows.Zeroed(int(t.layout.combinations))
	} else {
		t.slots = spareSlots.Zeroed(1 << bits.Len(uint(2*keys+1)))
	}
	if t.count == 0 {
		return
	}
	f := t.NewFinder()
	views := make([]vector.Vector, len(t.keys))
	for from := 0; from < t.count; from += vector.BatchRows {
		to := min(from+vector.BatchRows, t.count)
		for i := range views {
			views[i] = t.keys[i].Slice(from, to)
			f.columns[i] = &views[i]
		}
		f.words = vector.Resized(f.words, to-from)
		if t.layout.wide {
			f.hash()
		} else {
			f.pack()
		}
		t.place(f.words, uint32(from))
	}
}

// place files keys that are known to be distinct, under ids from first.
func (t *Table) place(words []uint64, first uint32) {
	if t.direct != nil {
		for i, word := range words {
			t.direct[word] = first + uint32(i) + 1
		}
		return
	}
	t.warm(words)
	mask := uint64(len(t.slots) - 1)
	for i, word := range words {
		at := mix(word) & mask
		for t.slots[at].id != 0 {
			t.collides = t.collides || t.slots[at].key == word
			at = (at + 1) & mask
		}
		t.slots[at] = slot{word, first + uint32(i) + 1}
	}
}

// cacheBytes is the size up to which a table is taken to be in the cache already.
const cacheBytes = 1 << 19

// warm reads the slot of each word. Nothing here waits for a read, so many misses are served at once, which a probe's
// branches prevent. It returns something of what it read, since otherwise the compiler would drop the reads.
//
//go:noinline
func (t *Table) warm(words []uint64) (sum uint32) {
	if slots, mask := t.slots, uint64(len(t.slots)-1); 16*len(slots) > cacheBytes {
		for _, word := range words {
			sum += slots[mix(word)&mask].id
		}
	}
	return sum
}

// mix folds a 128-bit product, so that every bit of the key reaches the low bits.
func mix(key uint64) uint64 {
	high, low := bits.Mul64(key^0x2d358dccaa6c78a5, 0x9e3779b97f4a7c15)
	return high ^ low
}

// KeepsValues reports whether keys of a type are the values themselves, so that Keys can give them back.
// Others lose something, such as a numeric's scale or a char's padding.
func KeepsValues(t types.Type) bool { return t.Kind() == types.Int || t.Bytewise() }

// Keys sets out to one column of the keys with the given ids. No key may be inserted afterwards.
// It may overwrite scratch.
func (t *Table) Keys(column int, ids []uint32, out, scratch *vector.Vector) {
	set := t.strings[column]
	if set == nil {
		out.Gather(&t.keys[column], ids)
		out.Type = t.types[column]
		return
	}
	scratch.Gather(&t.keys[column], ids)
	out.Reset(t.types[column])
	out.Resize(len(ids))
	out.Borrow(set.values.Data)
	out.Nulls = append(out.Nulls, scratch.Nulls...)
	if set.values.Len() == 0 {
		clear(out.Spans)
		return
	}
	out.Dict, out.Codes = &set.values, vector.Resized(out.Codes, len(ids))
	for i, number := range scratch.Ints {
		out.Codes[i], out.Spans[i] = uint32(number), set.values.Spans[number]
	}
}

// IsDirect reports whether finding a key costs one array access, however many there are.
func (t *Table) IsDirect() bool {
	return t.direct != nil && !slices.ContainsFunc(t.strings, func(set *stringSet) bool {
		return set != nil && set.values.Len() > maxRememberedCodes
	})
}
