package join

import (
	"slices"

	"github.com/winnowdb/winnow/internal/exec/internal/hashtable"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// table is the built side. It does not change once it is made.
type table struct {
	rows *vector.Batch
	index
	// filters are the runtime filters that its keys give.
	filters []*expr.Expr
	// band is nil unless the rows of each key are sorted. arms is nil unless the rows are also found by each arm of an OR.
	band *band
	arms []*arm
	// searched says that it is probed by a searcher.
	searched bool
}

// index lists rows by their keys.
type index struct {
	// keys is nil for a join without keys, where all rows count as having key 0.
	keys *hashtable.Table
	// The rows of key k are byKey[starts[k]:starts[k+1]]. Both are nil when key k has just row k.
	starts, byKey []uint32
}

// minParallelRows is the size from which a table is worth several workers.
var minParallelRows = 8 * vector.BatchRows

// newTable joins the pieces a column at a time, and recycles them. The keys come first, so that they are hashed while the others are copied.
func (s *Spec) newTable(pieces []*vector.Batch) (*table, error) {
	t := &table{rows: &vector.Batch{Columns: make([]*vector.Vector, len(s.Build.Columns))}}
	for _, piece := range pieces {
		t.rows.Rows += piece.Rows
	}
	gather := func(column int) error {
		t.rows.Columns[column] = vector.JoinedColumn(s.Build.Columns[column].Type, pieces, column)
		s.addDictionary(t.rows.Columns[column])
		return nil
	}
	workers := s.Workers
	if t.rows.Rows < minParallelRows {
		workers = workers.Alone()
	}
	var keys, others []flow.Job
	for column := range t.rows.Columns {
		if job := func() error { return gather(column) }; slices.Contains(s.Build.Keys, column) {
			keys = append(keys, job)
		} else {
			others = append(others, job)
		}
	}
	if err := workers.Do(keys...); err != nil {
		return nil, err
	}
	hash := func() (err error) {
		var ids []uint32
		t.index, ids, err = newIndex(workers, s.KeyTypes, flow.Columns(nil, t.rows, s.Build.Keys), t.rows.Rows)
		vector.SpareRows.Give(ids)
		return err
	}
	summarize := func() error {
		t.filters = s.runtimeFilters(t)
		return nil
	}
	if err := workers.Do(append([]flow.Job{hash, summarize}, others...)...); err != nil {
		return nil, err
	}
	for _, piece := range pieces {
		piece.Recycle()
	}
	return t, s.refine(t)
}

// recycle gives up the memory of a table, if there is one, that no worker will probe again.
func (t *table) recycle() {
	if t == nil {
		return
	}
	if t.rows.RecycleNumbers(); t.keys != nil {
		t.keys.Release()
		vector.SpareRows.Give(t.starts)
		vector.SpareRows.Give(t.byKey)
	}
}

// refine tells apart the rows of each key by the other conditions, if that pays.
func (s *Spec) refine(t *table) (err error) {
	if len(s.Conditions) == 0 || t.starts == nil {
		return nil
	}
	crowded := t.isCrowded()
	if crowded {
		if err = s.addArms(t); err == nil && (t.arms == nil || len(t.arms) == 1 && t.arms[0].isCrowded()) {
			if err = s.addBand(t); t.band != nil {
				t.arms = nil
			}
		}
	}
	t.searched = t.arms != nil || t.band != nil || s.existenceOnly() && (crowded || !s.Join.BuildLeft)
	return err
}

// newIndex also returns the key of each row, or nil if that is the row's own number or there are no keys.
func newIndex(workers flow.Workers, keyTypes []types.Type, columns []*vector.Vector, rows int) (x index, ids []uint32, err error) {
	if len(keyTypes) == 0 {
		return index{starts: []uint32{0, uint32(rows)}, byKey: vector.All(rows)}, nil, nil
	}
	x.keys = hashtable.New(keyTypes, rows)
	if ids, err = x.keys.Fill(workers, columns, rows); ids != nil {
		x.listByKey(ids)
	}
	return x, ids, err
}

// listByKey is a counting sort of the rows by their keys.
func (x *index) listByKey(ids []uint32) {
	starts, byKey := vector.SpareRows.Zeroed(x.keys.Len()+1), vector.SpareRows.Take(len(ids))
	for _, id := range ids {
		starts[id]++
	}
	for id := 1; id < len(starts); id++ {
		starts[id] += starts[id-1]
	}
	for row, id := range slices.Backward(ids) {
		starts[id]--
		byKey[starts[id]] = uint32(row)
	}
	x.starts, x.byKey = starts, byKey
}

// crowdedRows is the mean number of rows that share a built row's key, from which telling them apart further pays.
const crowdedRows = 32

func (x *index) isCrowded() bool {
	var pairs float64
	for key := 1; key < len(x.starts); key++ {
		rows := float64(x.starts[key] - x.starts[key-1])
		pairs += rows * rows
	}
	return pairs > crowdedRows*float64(len(x.byKey))
}

func (x *index) size() int64 {
	size := 4 * int64(len(x.starts)+len(x.byKey))
	if x.keys != nil {
		size += x.keys.Size()
	}
	return size
}

// Strings are likely to be given out many times each if they are few, or if the join is expected to have several rows for each.
const maxFewStrings, minRepeats = 1 << 12, 4

// addDictionary makes such a column its own dictionary, so that what follows works once for each built row.
func (s *Spec) addDictionary(column *vector.Vector) {
	rows := column.Len()
	if column.Type.IsString() && column.Kind == types.Bytes && rows > 0 && (rows <= maxFewStrings || s.Join.Rows >= minRepeats*float64(rows)) {
		entries := column.Slice(0, rows)
		entries.Nulls = nil
		column.Dict, column.Codes = &entries, vector.All(rows)
	}
}

func (t *table) size() int64 {
	size := t.rows.Size() + t.index.size() + t.band.size()
	for _, a := range t.arms {
		size += a.size() + 4*int64(len(a.keyOf))
	}
	return size
}
