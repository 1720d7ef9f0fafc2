package modify

import (
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/table/txn"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// fewKeys is up to how many new rows have their keys reserved and looked up one by one.
	// A larger write is shown to other writers as a load, and compares hashes.
	fewKeys = 32 << 10
)

// errFound stops a scan that has what it came for.
var errFound = errors.New("found")

// wantedKeys is some values of a key that are to be reserved and looked up.
type wantedKeys struct {
	hashes  map[uint64]bool
	columns []valueSet
}

func (k *keyScanner) newWanted() *wantedKeys {
	w := &wantedKeys{hashes: map[uint64]bool{}}
	for _, part := range k.parts {
		w.columns = append(w.columns, valueSet{of: part})
	}
	return w
}

func (w *wantedKeys) add(value []byte, columns []*vector.Vector, row int) {
	w.hashes[xxh3.Hash(value)] = true
	for i := range w.columns {
		w.columns[i].add(columns[i].Value(row))
	}
}

func (w *wantedKeys) list() []uint64 { return slices.Collect(maps.Keys(w.hashes)) }

func (w *wantedKeys) filters() (filters []*expr.Expr) {
	for i := range w.columns {
		filters = append(filters, w.columns[i].filter())
	}
	return filters
}

// duplicate is two rows with one value of a key. The zero duplicate is none.
type duplicate struct {
	ids []uint64
	// shown is the key and its value, as in (a, b)=(1, 2).
	shown string
}

// checkKey refuses rows that the transaction has added if one of them has the key of another live row.
func checkKey(env *Env, table *schema.Table, key schema.Constraint, added *snapshot.Table) error {
	k, err := newKeyScanner(env, table, key)
	if err != nil {
		return err
	}
	search := k.searchLoad
	if added.Totals().Rows <= fewKeys {
		search = k.searchFew
	}
	found, err := search(added)
	if err != nil || found.ids == nil {
		return err
	}
	return env.discreet(table, violation(table, key.Name, pgerr.UniqueViolation, `duplicate key value violates unique constraint "%s"`, key.Name).
		WithDetail("Key %s already exists.", found.shown))
}

// observe returns the check that leaves in found what search makes of the newest rows.
func (k *keyScanner) observe(found *duplicate, search func(newest *snapshot.Table) (duplicate, error)) txn.KeyCheck {
	return txn.KeyCheck{Table: k.node.Table, Key: k.key, Intent: lock.Observing, Probe: func(newest *snapshot.Table) (_ txn.KeyConflicts, err error) {
		*found, err = search(newest)
		return txn.KeyConflicts{Rows: roaring64.BitmapOf(found.ids...)}, err
	}}
}

func (k *keyScanner) searchFew(added *snapshot.Table) (found duplicate, _ error) {
	wanted := k.newWanted()
	err := k.each(added, nil, func(value []byte, _ *vector.Batch, row int) error {
		wanted.add(value, k.loaded, row)
		return nil
	})
	if err != nil || len(wanted.hashes) == 0 {
		return found, err
	}
	_, err = k.env.Locks.HoldKeys(k.env.Exprs.Context, k.observe(&found, func(newest *snapshot.Table) (first duplicate, err error) {
		err = k.searchRepeated(wanted.hashes, newest, func(rows *snapshot.Table) (err error) {
			first, err = k.duplicateAmong(rows, wanted.filters(), wanted.hashes)
			return err
		})
		return first, err
	}), wanted.list())
	return found, err
}

func (k *keyScanner) searchLoad(added *snapshot.Table) (found duplicate, err error) {
	_, err = k.env.Locks.HoldLoad(k.env.Exprs.Context, k.observe(&found, func(newest *snapshot.Table) (duplicate, error) {
		return k.anyDuplicate(newest, k.rangeOf(added), added)
	}), added, k.hashes(added))
	return found, err
}

// hashes yields those of the rows' values, in a slice that it uses again.
func (k *keyScanner) hashes(rows *snapshot.Table) iter.Seq2[[]uint64, error] {
	return func(yield func([]uint64, error) bool) {
		some := make([]uint64, 0, vector.BatchRows)
		err := k.each(rows, nil, func(value []byte, _ *vector.Batch, _ int) error {
			if len(some) == cap(some) {
				if !yield(some, nil) {
					return errFound
				}
				some = some[:0]
			}
			some = append(some, xxh3.Hash(value))
			return nil
		})
		if !errors.Is(err, errFound) {
			yield(some, err)
		}
	}
}

// rangeOf returns filters that pass at least the rows whose key starts as that of an added row does.
func (k *keyScanner) rangeOf(added *snapshot.Table) []*expr.Expr {
	if k.key.NullsNotDistinct || !k.key.IsPlainKey() {
		return nil
	}
	column := k.node.Columns[0]
	var ends []types.Value
	for f := range added.Files() {
		bounds, _ := f.ColumnBounds(k.key.Fields[0])
		switch low, high, known := bounds.Range(); {
		case !known:
			return nil
		case !low.Null:
			ends = append(ends, low, high)
		}
	}
	for p := range added.Partitions() {
		for _, batch := range p.Batches {
			for row, values := 0, batch.Column(k.key.Fields[0]); row < batch.Data.Rows; row++ {
				if !values.IsNull(row) {
					ends = append(ends, values.Value(row))
				}
			}
		}
	}
	if len(ends) == 0 {
		return nil
	}
	slices.SortFunc(ends, func(a, b types.Value) int { return types.Compare(column.Type, a, b) })
	unlimited := column.Type.Bare() // a shortened bound need not fit the modifier
	return []*expr.Expr{
		expr.Predicate(expr.OpGe, column.Ref(), expr.Const(unlimited, ends[0])),
		expr.Predicate(expr.OpLe, column.Ref(), expr.Const(unlimited, ends[len(ends)-1])),
	}
}

// duplicateAmong looks for a duplicate among the values that have the given hashes.
func (k *keyScanner) duplicateAmong(rows *snapshot.Table, filters []*expr.Expr, hashes map[uint64]bool) (found duplicate, _ error) {
	seen := map[string]uint64{}
	err := k.each(rows, filters, func(value []byte, batch *vector.Batch, row int) error {
		if other, ok := seen[string(value)]; ok {
			found = duplicate{[]uint64{other, k.rowID(batch, row)}, k.show(row)}
			return errFound
		}
		if hashes[xxh3.Hash(value)] {
			seen[string(value)] = k.rowID(batch, row)
		}
		return nil
	})
	if errors.Is(err, errFound) {
		err = nil
	}
	return found, err
}
