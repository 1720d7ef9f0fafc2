package snapshot

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/value/vector"
)

// Locator finds rows in a rewritten file. It returns the positions of ids, all of which the file holds.
type Locator func(f *File, ids *roaring64.Bitmap) (*roaring.Bitmap, error)

// RowIDRange returns the lowest and highest id that the file holds.
func (f *File) RowIDRange() (first, last int64) {
	if f.RowIDs != nil {
		return int64(f.RowIDs.Minimum()), int64(f.RowIDs.Maximum())
	}
	return f.FirstRowID, f.FirstRowID + f.Rows - 1
}

// holding returns those of ids that are in the file, deleted or not.
func (f *File) holding(ids *roaring64.Bitmap) *roaring64.Bitmap {
	if f.RowIDs != nil {
		return roaring64.And(ids, f.RowIDs)
	}
	held := roaring64.New()
	held.AddRange(uint64(f.FirstRowID), uint64(f.FirstRowID+f.Rows))
	held.And(ids)
	return held
}

// positions returns where the file has any of the ids, or nil if nowhere.
func (f *File) positions(s idSet, locate Locator) (*roaring.Bitmap, error) {
	if first, last := f.RowIDRange(); first > s.last || last < s.first {
		return nil, nil
	}
	held := f.holding(s.ids)
	switch {
	case held.IsEmpty():
		return nil, nil
	case int64(held.GetCardinality()) == f.Rows:
		return roaring.FlipInt(roaring.New(), 0, int(f.Rows)), nil
	case f.RowIDs != nil:
		return locate(f, held)
	}
	positions := roaring.New()
	for id := range roaring64.Values(held) {
		positions.Add(uint32(int64(id) - f.FirstRowID))
	}
	return positions, nil
}

// Delete returns the table without the rows of the given ids. Ids that are not live are ignored.
// A file with no row left is dropped.
func (t *Table) Delete(ids *roaring64.Bitmap, locate Locator) (*Table, error) {
	return t.DeleteNear(nil, ids, locate)
}

// Among returns the rows of those partitions that have one of some keys, which are in order.
func (t *Table) Among(keys []string) *Table {
	var kept []*Partition
	for _, key := range keys {
		if p := t.Partition(key); p != nil {
			kept = append(kept, p)
		}
	}
	return TableOf(kept)
}

// DeleteNear is Delete, which visits only the partitions with some keys, in order, if all the rows turn out to be there.
func (t *Table) DeleteNear(keys []string, ids *roaring64.Bitmap, locate Locator) (*Table, error) {
	if ids.IsEmpty() {
		return t, nil
	}
	set, next, visited := newIDSet(ids), t, t
	if keys != nil {
		near := t.Among(keys)
		if live, err := near.CountLive(ids, locate); err != nil {
			return nil, err
		} else if live == int64(ids.GetCardinality()) {
			visited = near
		}
	}
	for p := range visited.Partitions() {
		files, err := set.deleteFromFiles(p.Files, locate)
		if err != nil {
			return nil, err
		}
		if batches := set.deleteFromBatches(p.Batches); !slices.Equal(files, p.Files) || !slices.Equal(batches, p.Batches) {
			next = next.With(&Partition{Key: p.Key, Name: p.Name, Values: p.Values, Files: files, Batches: batches})
		}
	}
	return next, nil
}

// Only returns the table without any rows but those of the given ids.
func (t *Table) Only(ids *roaring64.Bitmap, locate Locator) (*Table, error) {
	if ids.IsEmpty() {
		return Empty, nil
	}
	set, only := newIDSet(ids), Empty
	for p := range t.Partitions() {
		kept := &Partition{Key: p.Key, Name: p.Name, Values: p.Values}
		for _, f := range p.Files {
			positions, err := f.positions(set, locate)
			if err != nil {
				return nil, err
			}
			if positions != nil {
				kept.Files = append(kept.Files, f.only(positions)...)
			}
		}
		for _, b := range p.Batches {
			if slices.ContainsFunc(b.RowIDs, set.has) {
				kept.Batches = append(kept.Batches, b.without(func(id int64) bool { return !set.has(id) }))
			}
		}
		only = only.With(kept)
	}
	return only, nil
}

// only returns the file with all but some positions deleted, or nothing if no row is left.
func (f *File) only(positions *roaring.Bitmap) []*File {
	narrowed := *f
	if narrowed.Deleted = roaring.FlipInt(positions, 0, int(f.Rows)); f.Deleted != nil {
		narrowed.Deleted.Or(f.Deleted)
	}
	switch narrowed.LiveRows() {
	case 0:
		return nil
	case f.LiveRows():
		return []*File{f}
	}
	return []*File{&narrowed}
}

// RowIDs returns the ids of the rows, and of those that have been deleted from their files.
func (t *Table) RowIDs() *roaring64.Bitmap {
	ids := roaring64.New()
	for p := range t.Partitions() {
		p.AddRowIDs(ids)
	}
	return ids
}

// AddRowIDs adds to a set the ids of the rows, and of those that have been deleted from their files.
func (p *Partition) AddRowIDs(ids *roaring64.Bitmap) {
	for _, b := range p.Batches {
		for _, id := range b.RowIDs {
			ids.Add(uint64(id))
		}
	}
	for _, f := range p.Files {
		if f.RowIDs != nil {
			ids.Or(f.RowIDs)
		} else {
			ids.AddRange(uint64(f.FirstRowID), uint64(f.FirstRowID+f.Rows))
		}
	}
}

// LastRowID returns the highest of those ids, or zero.
func (t *Table) LastRowID() (last int64) {
	for p := range t.Partitions() {
		for _, f := range p.Files {
			_, id := f.RowIDRange()
			last = max(last, id)
		}
		if len(p.Batches) > 0 {
			last = max(last, int64(IntradayRowIDs(p.Batches).Maximum()))
		}
	}
	return last
}

// CountLive returns how many of the given ids are live rows.
func (t *Table) CountLive(ids *roaring64.Bitmap, locate Locator) (int64, error) {
	if ids.IsEmpty() {
		return 0, nil
	}
	set := newIDSet(ids)
	var live int64
	for p := range t.Partitions() {
		for _, f := range p.Files {
			positions, err := f.positions(set, locate)
			if err != nil {
				return 0, err
			}
			if positions != nil {
				live += int64(positions.GetCardinality())
			}
			if positions != nil && f.Deleted != nil {
				live -= int64(positions.AndCardinality(f.Deleted))
			}
		}
		for _, b := range p.Batches {
			for _, id := range b.RowIDs {
				if set.has(id) {
					live++
				}
			}
		}
	}
	return live, nil
}

// DeleteIntraday is Delete for the batches of one partition alone.
func (p *Partition) DeleteIntraday(ids *roaring64.Bitmap) *Partition {
	next := *p
	if !ids.IsEmpty() {
		next.Batches = newIDSet(ids).deleteFromBatches(p.Batches)
	}
	return &next
}

// IntradayRowIDs returns the ids of the rows in batches.
func IntradayRowIDs(batches []*Batch) *roaring64.Bitmap {
	ids := roaring64.New()
	(&Partition{Batches: batches}).AddRowIDs(ids)
	return ids
}

// idSet is a set of row ids with its range, which rules out most files and rows at once.
type idSet struct {
	ids         *roaring64.Bitmap
	first, last int64
}

func newIDSet(ids *roaring64.Bitmap) idSet {
	return idSet{ids, int64(ids.Minimum()), int64(ids.Maximum())}
}

func (s idSet) has(id int64) bool { return id >= s.first && id <= s.last && s.ids.Contains(uint64(id)) }

func (s idSet) deleteFromFiles(files []*File, locate Locator) ([]*File, error) {
	var edit editor[File]
	for i, f := range files {
		deleted, err := f.positions(s, locate)
		if err != nil {
			return nil, err
		}
		if deleted == nil {
			continue
		}
		if f.Deleted != nil {
			deleted = roaring.Or(deleted, f.Deleted)
		}
		deleted.RunOptimize()
		changed := *f
		changed.Deleted = deleted
		if live := changed.LiveRows(); live == 0 {
			edit.set(files, i, nil)
		} else if live != f.LiveRows() {
			edit.set(files, i, &changed)
		}
	}
	return edit.result(files), nil
}

func (s idSet) deleteFromBatches(batches []*Batch) []*Batch {
	var edit editor[Batch]
	for i, b := range batches {
		if slices.ContainsFunc(b.RowIDs, s.has) {
			edit.set(batches, i, b.without(s.has))
		}
	}
	return edit.result(batches)
}

// without returns the batch less some rows, or nil if none is left.
func (b *Batch) without(drops func(id int64) bool) *Batch {
	rest := &Batch{Fields: b.Fields, Data: &vector.Batch{}, RowIDs: make([]int64, 0, len(b.RowIDs))}
	rows := make([]uint32, 0, len(b.RowIDs))
	for row, id := range b.RowIDs {
		if !drops(id) {
			rows, rest.RowIDs = append(rows, uint32(row)), append(rest.RowIDs, id)
		}
	}
	if len(rows) == 0 {
		return nil
	}
	for _, column := range b.Data.Columns {
		rest.Data.Columns = append(rest.Data.Columns, vector.New(column.Type))
	}
	rest.Data.AppendSelected(b.Data, rows)
	return rest
}

// editor changes a shared slice, copying it only if something is set. Setting nil removes an element.
type editor[T any] struct{ edited []*T }

func (e *editor[T]) set(original []*T, i int, value *T) {
	if e.edited == nil {
		e.edited = slices.Clone(original)
	}
	e.edited[i] = value
}

func (e *editor[T]) result(original []*T) []*T {
	if e.edited == nil {
		return original
	}
	return slices.DeleteFunc(e.edited, func(value *T) bool { return value == nil })
}
