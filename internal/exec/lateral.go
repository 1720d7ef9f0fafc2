package exec

import (
	"maps"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// called returns a scope for one worker in which params have the values in one row of args.
func (s *scope) called(params []expr.Column, args []*vector.Vector, row int) *scope {
	outer := make(expr.Substitution, len(s.outer)+len(params))
	maps.Copy(outer, s.outer)
	for i, param := range params {
		outer[param.ID] = expr.Const(param.Type, args[i].Value(row))
	}
	return newScope(s.statement, s.workers.Alone(), outer, s.ctes).repeated()
}

func (s *scope) lateral(n *plan.Lateral, d demand) (plan.Morsels, error) {
	d.top = nil
	columns := operands(expr.Refs(n.Left.Output()))
	args := columns.addAll(n.Args)
	left, err := s.openProjected(n.Left, columns, d.within(n.Left.Output()))
	if err != nil {
		return nil, err
	}
	return flow.Through(s.workers.Context, left, func() (flow.Stage, error) {
		filter, err := expr.CompileFilter(s.exprEnv, s.bind(n.Conditions), n.Output())
		return &lateralLoop{Lateral: n, scope: s, args: args, filter: filter, out: vector.NewBatch(expr.Types(n.Output()))}, err
	}), nil
}

// lateralLoop is one worker's stage of a lateral join.
type lateralLoop struct {
	*plan.Lateral
	scope  *scope
	args   []int
	filter *expr.Filter

	batch *vector.Batch
	row   int
	// right, unless nil, has the rest of that row's partners.
	right   *flow.Iterator
	matched bool

	copies      []uint32
	left, pairs vector.Batch
	out         *vector.Batch
	// wide, unless nil, follows out. It repeats a left row too often to be copied.
	wide   *vector.Batch
	picked vector.Batch
}

func (l *lateralLoop) Push(_ int, batch *vector.Batch) error {
	l.batch, l.row = batch, 0
	return nil
}

// Close implements flow.Closer.
func (l *lateralLoop) Close() {
	if l.right != nil {
		l.right.Close()
		l.right = nil
	}
}

func (l *lateralLoop) Pull() (*vector.Batch, error) {
	if wide := l.wide; wide != nil {
		l.wide = nil
		return wide, nil
	}
	if l.row == l.batch.Rows {
		return nil, nil
	}
	l.out.Reset()
	// Each row costs a whole plan, so a small batch loses nothing, and lets a LIMIT stop early.
	for l.row < l.batch.Rows && l.out.Rows < max(1, vector.BatchRows/32) && l.out.CopiedBytes() < vector.BatchBytes && l.wide == nil {
		if err := l.advance(); err != nil {
			return nil, err
		}
	}
	return l.out, nil
}

func (l *lateralLoop) advance() error {
	if l.right == nil {
		right, err := l.scope.called(l.Params, flow.Columns(nil, l.batch, l.args), l.row).iterateLast(l.Right)
		if err != nil {
			return err
		}
		l.right, l.matched = right, false
	}
	partners, err := l.right.Next()
	if err != nil {
		return err
	}
	if partners != nil {
		pairs := l.pair(partners)
		passed, err := l.filter.Select(pairs)
		if pairs.Bytes() > vector.BatchBytes {
			l.wide = flow.Pick(pairs, passed, &l.picked)
		} else {
			l.out.AppendSelected(pairs, passed)
		}
		l.matched = l.matched || len(passed) > 0
		return err
	}
	if !l.matched && l.Kind == plan.LeftJoin {
		nulls := &vector.Batch{Rows: 1}
		for _, column := range l.Right.Output() {
			nulls.Columns = append(nulls.Columns, vector.FromValues(column.Type, types.Null))
		}
		l.out.Append(l.pair(nulls))
	}
	l.Close()
	l.row++
	return nil
}

func (l *lateralLoop) pair(partners *vector.Batch) *vector.Batch {
	l.copies = vector.Resized(l.copies, partners.Rows)
	for i := range l.copies {
		l.copies[i] = uint32(l.row)
	}
	l.left.Gather(&vector.Batch{Columns: l.batch.Columns[:len(l.Left.Output())]}, l.copies)
	l.pairs.Columns, l.pairs.Rows = append(append(l.pairs.Columns[:0], l.left.Columns...), partners.Columns...), partners.Rows
	return &l.pairs
}
