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
	// keys is nil for a join without keys, where all rows count as having key 0.
	keys *hashtable.Table
	// The rows of key k are byKey[starts[k]:starts[k+1]]. Both are nil when key k has just row k.
	starts, byKey []uint32
	// band is nil unless the rows of each key are sorted for the join's inequalities.
	band *band
}

func (s *Spec) newTable(pieces []*vector.Batch) (*table, error) {
	t := &table{rows: vector.Concat(expr.Types(s.Build.Columns), pieces)}
	rows := t.rows.Rows
	if len(s.KeyTypes) == 0 {
		t.starts, t.byKey = []uint32{0, uint32(rows)}, vector.All(rows)
		return t, nil
	}

	keys := &vector.Batch{Columns: flow.Columns(nil, t.rows, s.Build.Keys), Rows: rows}
	t.keys = hashtable.New(s.KeyTypes, rows)
	t.keys.Cover(keys.Columns, rows)
	var ids []uint32
	for from := 0; from < rows; from += vector.BatchRows {
		to := min(from+vector.BatchRows, rows)
		inserted, _ := t.keys.Insert(keys.Slice(from, to).Columns, to-from)
		if ids == nil && t.keys.Len() < to {
			ids = append(make([]uint32, 0, rows), vector.All(from)...)
		}
		if ids != nil {
			ids = append(ids, inserted...)
		}
		if err := s.Env.Context.Err(); err != nil {
			return nil, err
		}
	}
	if ids != nil {
		t.listByKey(ids)
	}
	return t, nil
}

// listByKey is a counting sort of the rows by their keys.
func (t *table) listByKey(ids []uint32) {
	t.starts, t.byKey = make([]uint32, t.keys.Len()+1), make([]uint32, len(ids))
	for _, id := range ids {
		t.starts[id]++
	}
	for id := 1; id < len(t.starts); id++ {
		t.starts[id] += t.starts[id-1]
	}
	for row, id := range slices.Backward(ids) {
		t.starts[id]--
		t.byKey[t.starts[id]] = uint32(row)
	}
}

// maxDictionaryRows is the size up to which a side's strings are likely to be given out many times each.
const maxDictionaryRows = 1 << 12

// addDictionaries makes each column of strings its own dictionary, so that what follows works once for each built row.
func (t *table) addDictionaries() {
	for _, column := range t.rows.Columns {
		if t.rows.Rows <= maxDictionaryRows && column.Type.IsString() && column.Kind == types.Bytes && !column.HasNulls() {
			entries := column.Slice(0, t.rows.Rows)
			column.Dict, column.Codes = &entries, vector.All(t.rows.Rows)
		}
	}
}

func (t *table) size() int64 {
	size := t.rows.Size() + 4*int64(len(t.starts)+len(t.byKey))
	if t.keys != nil {
		size += t.keys.Size()
	}
	if t.band != nil {
		size += t.band.size()
	}
	return size
}
