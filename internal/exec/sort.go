package exec

import (
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/extsort"
	"github.com/winnowdb/winnow/internal/value/types"
)

// topDemand lets a scan skip the rows that cannot enter a top-N.
type topDemand struct {
	// key is the sort's first, and a plain column.
	key plan.SortKey
	// sole says that the sort has no other key.
	sole bool
	// cutoff is a value of the key that enough rows are known to reach.
	cutoff *atomic.Pointer[types.Value]
}

func (t *topDemand) tighten(value types.Value) {
	for {
		known := t.cutoff.Load()
		if known != nil && !t.precedes(value, *known) || t.cutoff.CompareAndSwap(known, &value) {
			return
		}
	}
}

func (t *topDemand) precedes(a, b types.Value) bool {
	if a.Null || b.Null {
		return a.Null != b.Null && a.Null == t.key.NullsFirst
	}
	order := types.Compare(t.key.Expr.Type, a, b)
	return order != 0 && order < 0 != t.key.Descending
}

func (t *topDemand) threshold() *expr.Expr {
	cutoff, column := t.cutoff.Load(), t.key.Expr
	switch {
	case cutoff == nil, cutoff.Null && !t.key.NullsFirst:
		return nil
	case cutoff.Null:
		return expr.IsNull(column)
	}
	op := expr.OpLe
	if t.key.Descending {
		op = expr.OpGe
	}
	reaches := expr.Predicate(op, column, expr.Const(column.Type, *cutoff))
	if t.key.NullsFirst {
		return expr.Or(reaches, expr.IsNull(column))
	}
	return reaches
}

func (o *operands) addKeys(keys []plan.SortKey) []extsort.Key {
	added := make([]extsort.Key, len(keys))
	for i, key := range keys {
		added[i] = extsort.Key{Column: o.add(key.Expr), Descending: key.Descending, NullsFirst: key.NullsFirst}
	}
	return added
}

func (s *scope) sort(n *plan.Sort, d demand) (plan.Morsels, error) {
	columns := operands(expr.Refs(n.Output()))
	keys := columns.addKeys(n.Keys)
	below := allRows
	if n.Top == 0 {
		below.filters = d.filters
	} else if len(n.Keys) > 0 && n.Keys[0].Expr.Op == expr.OpColumn {
		below.top = &topDemand{key: n.Keys[0], sole: len(n.Keys) == 1, cutoff: new(atomic.Pointer[types.Value])}
	}
	input, err := s.openProjected(n.Input, columns, below)
	if err != nil {
		return nil, err
	}
	sorted, release, err := s.sortRows(input, extsort.Options{Types: columns.types(), Keys: keys, Top: n.Top}, below.top)
	if err != nil {
		return nil, err
	}
	return s.firstColumns(s.stream(sorted, release, d), len(n.Output())), nil
}

func (s *scope) sortRows(input plan.Morsels, options extsort.Options, top *topDemand) (sorted flow.Next, release func(), err error) {
	sorter, err := s.fillSorter(input, options, top)
	var merge *extsort.Merge
	if err == nil {
		merge, err = sorter.Sorted()
	}
	if err != nil {
		sorter.Close()
		return nil, nil, err
	}
	return merge.Next, sorter.Close, nil
}

// fillSorter returns a sorter that must be closed, even with an error.
func (s *scope) fillSorter(input plan.Morsels, options extsort.Options, top *topDemand) (*extsort.Sorter, error) {
	options.Memory, options.TempDir, options.Workers = s.Function.Memory, s.TempDir, s.workers.Count
	sorter := extsort.New(s.workers.Context, options)
	return sorter, s.workers.Drain(input, func() (flow.Consumer, error) {
		run := sorter.NewRun()
		if top == nil {
			return flow.Consumer{Add: run.Add}, nil
		}
		return flow.Consumer{Add: run.Add, EndMorsel: func(int) error {
			cutoff, known, err := run.Cutoff()
			if known {
				top.tighten(cutoff)
			}
			return err
		}}, nil
	})
}
