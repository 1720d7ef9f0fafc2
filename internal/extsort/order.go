package extsort

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/winnowdb/winnow/internal/types"
	"github.com/winnowdb/winnow/internal/vector"
)

// entry is a row, with the eight bytes of its key that are being sorted on.
type entry struct {
	word uint64
	row  uint32
}

// orderBytesPerRow is the memory that sortedOrder needs.
const orderBytesPerRow = 2*16 + 4

// minRadixRows is the size from which counting passes beat comparisons.
const minRadixRows = 256

// sortedOrder returns the rows of keys in order, with equal keys in the order of their rows. No key may be a proper
// prefix of another. It sorts on eight bytes at a time, and goes on to the next eight only within a run of ties.
func sortedOrder(ctx context.Context, keys *vector.Vector) ([]uint32, error) {
	entries, spare := make([]entry, keys.Len()), make([]entry, keys.Len())
	for i := range entries {
		entries[i].row = uint32(i)
	}
	type tie struct{ from, to, depth int }
	pending := []tie{{0, len(entries), 0}}
	for len(pending) > 0 && len(entries) > 1 {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		group := entries[next.from:next.to]
		depth := next.depth + sharedPrefix(keys, group, next.depth)
		if depth >= keys.Spans[group[0].row].Len() {
			continue
		}
		for i := range group {
			group[i].word = wordAt(keys.Bytes(int(group[i].row)), depth)
		}
		if len(group) < minRadixRows {
			slices.SortFunc(group, compareEntries)
		} else if err := radixSort(ctx, group, spare[:len(group)]); err != nil {
			return nil, err
		}
		for start, end := 0, 1; start < len(group); start, end = end, end+1 {
			for end < len(group) && group[end].word == group[start].word {
				end++
			}
			if end-start > 1 {
				pending = append(pending, tie{next.from + start, next.from + end, depth + 8})
			}
		}
	}
	order := make([]uint32, len(entries))
	for i, e := range entries {
		order[i] = e.row
	}
	return order, nil
}

func compareEntries(a, b entry) int {
	if a.word != b.word {
		return cmp.Compare(a.word, b.word)
	}
	return cmp.Compare(a.row, b.row)
}

// sharedPrefix returns how many bytes from depth are the same in all keys of the group.
func sharedPrefix(keys *vector.Vector, group []entry, depth int) int {
	prefix := keys.Bytes(int(group[0].row))
	prefix = prefix[min(depth, len(prefix)):]
	for _, e := range group[1:] {
		if len(prefix) == 0 {
			break
		}
		other, n := keys.Bytes(int(e.row))[depth:], 0
		for n < len(prefix) && n < len(other) && prefix[n] == other[n] {
			n++
		}
		prefix = prefix[:n]
	}
	return len(prefix)
}

func wordAt(key []byte, depth int) uint64 {
	if len(key) >= depth+8 {
		return binary.BigEndian.Uint64(key[depth:])
	}
	var padded [8]byte
	copy(padded[:], key[depth:])
	return binary.BigEndian.Uint64(padded[:])
}

// radixSort is a stable sort by word. It makes a pass only for the bytes that vary.
func radixSort(ctx context.Context, entries, spare []entry) error {
	var varying uint64
	for _, e := range entries {
		varying |= e.word ^ entries[0].word
	}
	from, to := entries, spare
	for shift := 0; shift < 64; shift += 8 {
		if byte(varying>>shift) == 0 {
			continue
		}
		var starts [256]uint32
		for _, e := range from {
			starts[byte(e.word>>shift)]++
		}
		var total uint32
		for digit, count := range starts {
			starts[digit], total = total, total+count
		}
		for _, e := range from {
			digit := byte(e.word >> shift)
			to[starts[digit]] = e
			starts[digit]++
		}
		from, to = to, from
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	if &from[0] != &entries[0] {
		copy(entries, from)
	}
	return nil
}

// Order returns the rows of values that are not NULL, in rising order of type t.
func Order(ctx context.Context, t types.Type, values *vector.Vector) ([]uint32, error) {
	rows := values.SelectNotNull(nil, vector.All(values.Len()))
	keys := vector.Canonical(t, values, &vector.Vector{})
	if keys.Kind == types.Bytes {
		var encoded vector.Vector
		encoded.Reset(types.Bytea)
		encoded.Data = make([]byte, 0, len(keys.Data)+3*len(rows))
		for _, row := range rows {
			encoded.AppendBuilt(appendKey(encoded.Data, Key{}, keys, int(row)))
		}
		order, err := sortedOrder(ctx, &encoded)
		for i, position := range order {
			order[i] = rows[position]
		}
		return order, err
	}
	if slices.IsSortedFunc(rows, func(a, b uint32) int { return cmp.Compare(keys.Ints[a], keys.Ints[b]) }) {
		return rows, nil
	}
	entries := make([]entry, len(rows))
	for i, row := range rows {
		entries[i] = entry{uint64(keys.Ints[row]) ^ 1<<63, row}
	}
	err := radixSort(ctx, entries, make([]entry, len(entries)))
	for i, e := range entries {
		rows[i] = e.row
	}
	return rows, err
}
