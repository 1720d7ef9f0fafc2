package exec

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// bind puts in the values of the scope's parameters.
func (s *scope) bind(exprs []*expr.Expr) []*expr.Expr {
	if len(s.outer) == 0 {
		return exprs
	}
	return expr.Map(exprs, s.outer.Apply)
}

func (s *scope) evaluate(e *expr.Expr) (types.Value, error) {
	return expr.Evaluate(s.exprEnv, s.outer.Apply(e))
}

// through restates a demand for columns in terms of the input from which exprs compute them.
func (d demand) through(columns []expr.Column, exprs []*expr.Expr) demand {
	below := d.plain()
	if d.filters == nil && d.top == nil {
		return below
	}
	passed, renamed := expr.ColumnSet{}, expr.Substitution{}
	for i, column := range columns {
		if exprs[i].Op == expr.OpColumn {
			passed[column.ID], renamed[column.ID] = true, exprs[i]
		}
	}
	for _, filter := range d.filters {
		if passed.Covers(filter) {
			below.filters = append(below.filters, renamed.Apply(filter))
		}
	}
	if d.top != nil && passed.Covers(d.top.key.Expr) {
		top := *d.top
		top.key.Expr = renamed.Apply(top.key.Expr)
		below.top = &top
	}
	return below
}

// within keeps the part of a demand that is about the given columns.
func (d demand) within(columns []expr.Column) demand { return d.through(columns, expr.Refs(columns)) }

// operands lists, once each, the expressions that an operator needs as columns.
type operands []*expr.Expr

// add returns the position of e.
func (o *operands) add(e *expr.Expr) int {
	if position := expr.Index(*o, e); position >= 0 && !e.IsVolatile() {
		return position
	}
	*o = append(*o, e)
	return len(*o) - 1
}

func (o *operands) addAll(exprs []*expr.Expr) []int {
	positions := make([]int, len(exprs))
	for i, e := range exprs {
		positions[i] = o.add(e)
	}
	return positions
}

func (o *operands) types() []types.Type {
	columnTypes := make([]types.Type, len(*o))
	for i, e := range *o {
		columnTypes[i] = e.Type
	}
	return columnTypes
}

func (s *scope) openProjected(n plan.Node, exprs []*expr.Expr, d demand) (plan.Morsels, error) {
	input, err := s.open(n, d)
	if err != nil {
		return nil, err
	}
	return s.project(input, n.Output(), exprs), nil
}

func (s *scope) project(input plan.Morsels, columns []expr.Column, exprs []*expr.Expr) plan.Morsels {
	if slices.EqualFunc(exprs, columns, func(e *expr.Expr, column expr.Column) bool { return e.Op == expr.OpColumn && e.ID == column.ID }) {
		return input
	}
	exprs = s.bind(exprs)
	return flow.Through(s.workers.Context, input, func() (flow.Stage, error) {
		program, err := expr.CompileWide(s.exprEnv, exprs, columns)
		return &projection{program: program}, err
	})
}

// projection is one worker's stage of a Project. It makes several batches of one whose results are wide.
type projection struct {
	program *expr.Program
	batch   *vector.Batch
	rest    []uint32
}

func (p *projection) Push(_ int, batch *vector.Batch) error {
	p.batch, p.rest = batch, vector.All(batch.Rows)
	return nil
}

func (p *projection) Pull() (*vector.Batch, error) {
	if len(p.rest) == 0 {
		return nil, nil
	}
	made, err := p.program.EvalSome(p.batch, p.rest)
	if err == nil {
		p.rest = p.rest[made.Rows:]
	}
	return made, err
}

// plainNumerics readies rows of the given columns to leave the executor.
func (s *scope) plainNumerics(input plan.Morsels, columns []expr.Column) plan.Morsels {
	if !slices.ContainsFunc(columns, func(column expr.Column) bool { return column.Type.Base == types.NumericOID }) {
		return input
	}
	return flow.Map(s.workers.Context, input, func() (flow.Step, error) {
		var plainer vector.Plainer
		return func(_ int, batch *vector.Batch) (*vector.Batch, error) { return plainer.Batch(batch), nil }, nil
	})
}

// firstColumns drops all but the first count columns.
func (s *scope) firstColumns(input plan.Morsels, count int) plan.Morsels {
	return flow.Map(s.workers.Context, input, func() (flow.Step, error) {
		var out vector.Batch
		return func(_ int, batch *vector.Batch) (*vector.Batch, error) {
			out = vector.Batch{Columns: batch.Columns[:count], Rows: batch.Rows}
			return &out, nil
		}, nil
	})
}

func (s *scope) filter(n *plan.Filter, d demand) (plan.Morsels, error) {
	input, err := s.open(n.Input, d)
	if err != nil {
		return nil, err
	}
	conditions := s.bind(n.Conditions)
	return flow.Map(s.workers.Context, input, func() (flow.Step, error) {
		filter, err := expr.CompileFilter(s.exprEnv, conditions, n.Input.Output())
		var passed vector.Batch
		return func(_ int, batch *vector.Batch) (*vector.Batch, error) {
			rows, err := filter.Select(batch)
			if len(rows) == 0 || err != nil {
				return nil, err
			}
			return flow.Pick(batch, rows, &passed), nil
		}, err
	}), nil
}

func (s *scope) values(n *plan.Values) (plan.Morsels, error) {
	if s.interleaved != n {
		rows, err := s.evaluateRows(n.Columns, n.Rows)
		if err != nil {
			return nil, err
		}
		return plan.SplitBatches(rows), nil
	}
	rest := n.Rows
	return flow.Serial(func() (*vector.Batch, error) {
		if len(rest) == 0 {
			return nil, nil
		}
		first := rest[:1]
		rest = rest[1:]
		return s.evaluateRows(n.Columns, first)
	}, func() {}), nil
}

func (s *scope) evaluateRows(columns []expr.Column, cells [][]*expr.Expr) (*vector.Batch, error) {
	rows := vector.NewBatch(expr.Types(columns))
	for _, row := range cells {
		for i, e := range row {
			value, err := s.evaluate(e)
			if err != nil {
				return nil, err
			}
			rows.Columns[i].AppendValue(value)
		}
	}
	rows.Rows = len(cells)
	return rows, nil
}

func (s *scope) union(n *plan.Union, d demand) plan.Morsels {
	d.top = nil
	return s.workers.Chain(len(n.Branches), func(i int) (plan.Morsels, error) {
		branch := n.Branches[i]
		exprs := expr.Refs(branch.Output()[:len(n.Columns)])
		below := d.through(n.Columns, exprs)
		for j, column := range n.Columns {
			exprs[j] = expr.Relabel(exprs[j], column.Type)
		}
		return s.openProjected(branch, exprs, below)
	})
}
