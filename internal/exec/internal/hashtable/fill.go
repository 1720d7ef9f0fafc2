package hashtable

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// maxFillers bounds the workers that fill one table, since each looks through all the keys for its own.
const maxFillers = 8

// Fill gives an empty table all its keys, and returns the id of each row's, or nil if that is the row's own number.
// Afterwards the table serves only to look up, and some of the ids below Len may be no key's.
//
// Keys that pack are filed by several workers, of which each has a range of the slots to itself. Their id is their first row.
func (t *Table) Fill(workers flow.Workers, columns []*vector.Vector, rows int) (ids []uint32, err error) {
	keys := &vector.Batch{Columns: columns, Rows: rows}
	if slices.ContainsFunc(t.types, func(keyType types.Type) bool { return keyType.Kind() != types.Int }) {
		return t.insertAll(workers, keys)
	}
	t.layout.widen(columns)
	if t.rebuild(rows); t.layout.wide {
		return t.insertAll(workers, keys)
	}
	f := &filling{Table: t, words: spareWords.Take(rows), earlier: vector.SpareRows.Take(rows)}
	defer spareWords.Give(f.words)
	count, slots := min(workers.Count, maxFillers), uint64(len(t.direct)+len(t.slots))
	fillers, packs, files := make([]filler, count), make([]flow.Job, count), make([]flow.Job, count)
	for i := range fillers {
		fillers[i] = filler{filling: f, from: slots * uint64(i) / uint64(count), to: slots * uint64(i+1) / uint64(count)}
		packs[i] = func() error { return f.pack(workers, keys, rows*i/count, rows*(i+1)/count) }
		files[i] = func() error { return fillers[i].fileOwn(workers) }
	}
	if err := workers.Do(packs...); err != nil {
		return nil, err
	}
	if err := workers.Do(files...); err != nil {
		return nil, err
	}
	last := filler{filling: f, to: slots + 1}
	for _, own := range fillers {
		last.file(own.strays)
		last.repeats = last.repeats || own.repeats
	}
	if t.count = rows; !last.repeats {
		vector.SpareRows.Give(f.earlier)
		return nil, nil
	}
	for row, earlier := range f.earlier {
		f.earlier[row] = min(uint32(row), earlier-1)
	}
	return f.earlier, nil
}

func (t *Table) insertAll(workers flow.Workers, keys *vector.Batch) (ids []uint32, _ error) {
	for from := 0; from < keys.Rows; from += vector.BatchRows {
		to := min(from+vector.BatchRows, keys.Rows)
		inserted, _ := t.Insert(keys.Slice(from, to).Columns, to-from)
		if ids == nil && t.Len() < to {
			ids = append(make([]uint32, 0, keys.Rows), vector.All(from)...)
		}
		if ids != nil {
			ids = append(ids, inserted...)
		}
		if err := workers.Context.Err(); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// filling is what the workers share.
type filling struct {
	*Table
	words []uint64
	// earlier has one more than the first row with the same key, or 0 for that row itself.
	earlier []uint32
}

func (f *filling) pack(workers flow.Workers, keys *vector.Batch, from, to int) error {
	finder := f.NewFinder()
	for ; from < to && workers.Context.Err() == nil; from += vector.BatchRows {
		end := min(from+vector.BatchRows, to)
		finder.columns, finder.words = keys.Slice(from, end).Columns, f.words[from:end]
		finder.pack()
		clear(f.earlier[from:end])
	}
	return workers.Context.Err()
}

// filler files the keys that belong in the slots from up to to.
type filler struct {
	*filling
	from, to uint64
	// strays are the rows that found the range full from their slot to its end.
	strays  []uint32
	repeats bool
}

func (f *filler) fileOwn(workers flow.Workers) error {
	most, mask := min(len(f.words), vector.BatchRows), uint64(len(f.slots)-1)
	rows, words := make([]uint32, most), make([]uint64, most)
	for from := 0; from < len(f.words) && workers.Context.Err() == nil; from += vector.BatchRows {
		n := 0
		for i, word := range f.words[from:min(from+vector.BatchRows, len(f.words))] {
			at := word
			if f.direct == nil {
				at = mix(word) & mask
			}
			rows[n], words[n] = uint32(from+i), word
			n += int(types.BoolInt(at-f.from < f.to-f.from))
		}
		f.warm(words[:n])
		f.file(rows[:n])
	}
	return workers.Context.Err()
}

func (f *filler) file(rows []uint32) {
	direct, slots, mask := f.direct, f.slots, uint64(len(f.slots)-1)
	for _, row := range rows {
		var id *uint32
		if word := f.words[row]; direct != nil {
			id = &direct[word]
		} else {
			at := mix(word) & mask
			for slots[at].id != 0 && slots[at].key != word {
				if at++; at == f.to {
					break
				}
				at &= mask
			}
			if at == f.to {
				f.strays = append(f.strays, row)
				continue
			}
			slots[at].key, id = word, &slots[at].id
		}
		if *id == 0 {
			*id = row + 1
		} else {
			f.earlier[row], f.repeats = *id, true
		}
	}
}
