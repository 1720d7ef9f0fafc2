package exec

import (
	"math"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/exec/internal/keyset"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func (s *scope) limit(n *plan.Limit) (plan.Morsels, error) {
	offset, err := s.rowCount(n.Offset, 0, pgerr.New(pgerr.InvalidRowCountInResultOffsetClause, "OFFSET must not be negative"))
	if err != nil {
		return nil, err
	}
	count, err := s.rowCount(n.Count, math.MaxInt64, pgerr.New(pgerr.InvalidRowCountInLimitClause, "LIMIT must not be negative"))
	if err != nil || count == 0 {
		return flow.Empty(), err
	}
	columns := operands(expr.Refs(n.Output()))
	l := &limiter{skip: offset, left: count, ties: columns.addAll(n.Ties)}
	input, err := s.openProjected(n.Input, columns, demand{})
	if err != nil {
		return nil, err
	}
	l.input = s.workers.InOrder(input)
	return s.firstColumns(flow.Serial(l.next, l.input.Close), len(n.Output())), nil
}

func (s *scope) rowCount(e *expr.Expr, absent int64, negative error) (int64, error) {
	if e == nil {
		return absent, nil
	}
	switch value, err := s.evaluate(e); {
	case err != nil || value.Null:
		return absent, err
	case value.Int < 0:
		return 0, negative
	default:
		return value.Int, nil
	}
}

type limiter struct {
	input      *flow.Iterator
	skip, left int64
	ties       []int
	// last is the last row within the count, while the rows after it may tie with it.
	last []types.Value
}

func (l *limiter) next() (*vector.Batch, error) {
	for l.left > 0 || l.last != nil {
		batch, err := l.input.Next()
		if batch == nil || err != nil {
			return nil, err
		}
		from := min(l.skip, int64(batch.Rows))
		to := from + min(l.left, int64(batch.Rows)-from)
		l.skip, l.left = l.skip-from, l.left-(to-from)
		if l.left == 0 && to > from && len(l.ties) > 0 {
			l.last = batch.Row(int(to - 1))
		}
		for l.last != nil && to < int64(batch.Rows) {
			if l.tiesWithLast(batch, int(to)) {
				to++
			} else {
				l.last = nil
			}
		}
		if to > from {
			return batch.Slice(int(from), int(to)), nil
		}
	}
	l.input.Close()
	return nil, nil
}

func (l *limiter) tiesWithLast(batch *vector.Batch, row int) bool {
	for _, position := range l.ties {
		a, b := batch.Columns[position].Value(row), l.last[position]
		if a.Null != b.Null || !a.Null && types.Compare(batch.Columns[position].Type, a, b) != 0 {
			return false
		}
	}
	return true
}

func (s *scope) distinctOn(n *plan.DistinctOn, d demand) (plan.Morsels, error) {
	columns := operands(expr.Refs(n.Output()))
	keys := columns.addAll(n.Keys)
	input, err := s.openProjected(n.Input, columns, d.plain())
	if err != nil {
		return nil, err
	}
	rows, unique := s.workers.InOrder(input), s.newDeduplicator(columns.types(), keys)
	firsts := flow.Map(s.workers.Context, flow.Serial(rows.Next, rows.Close), func() (flow.Step, error) {
		return func(_ int, batch *vector.Batch) (*vector.Batch, error) { return unique.newRows(batch) }, nil
	})
	return s.firstColumns(flow.OnClose(firsts, unique.seen.Close), len(n.Output())), nil
}

// deduplicator passes the first row for each key.
type deduplicator struct {
	positions []int
	seen      *keyset.Set
	keys      []*vector.Vector
	fresh     vector.Batch
}

func (s *scope) newDeduplicator(columnTypes []types.Type, keys []int) *deduplicator {
	keyTypes := make([]types.Type, len(keys))
	for i, position := range keys {
		keyTypes[i] = columnTypes[position]
	}
	return &deduplicator{positions: keys, seen: s.newKeySet(keyTypes)}
}

func (u *deduplicator) newRows(batch *vector.Batch) (*vector.Batch, error) {
	u.keys = flow.Columns(u.keys, batch, u.positions)
	fresh, err := u.seen.AddNew(u.keys, batch.Rows)
	return flow.Pick(batch, fresh, &u.fresh), err
}
