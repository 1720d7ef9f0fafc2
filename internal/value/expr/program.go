package expr

import (
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Program evaluates a list of expressions. It belongs to one goroutine.
type Program struct {
	nodes  []node
	input  input
	output vector.Batch
}

// Compile prepares exprs for batches of the given columns.
func Compile(env *Env, exprs []*Expr, columns []Column) (*Program, error) {
	c := compiler{env: env, columns: columns}
	nodes := c.compileAll(exprs)
	return &Program{nodes: nodes, output: vector.Batch{Columns: make([]*vector.Vector, len(exprs))}}, c.err
}

// Eval returns a column for each expression. The result is valid until the next call, and while batch is.
func (p *Program) Eval(batch *vector.Batch) (*vector.Batch, error) {
	return p.EvalSelected(batch, vector.All(batch.Rows))
}

// EvalSelected is Eval for some rows of the batch, given in rising order. The result has only those.
func (p *Program) EvalSelected(batch *vector.Batch, rows []uint32) (*vector.Batch, error) {
	p.input.advance(batch)
	p.output.Rows = len(rows)
	return &p.output, evalAll(p.nodes, &p.input, rows, p.output.Columns)
}

// Filter finds the rows for which every one of its conditions is true. It belongs to one goroutine.
type Filter struct {
	conditions []node
	input      input
	selected   []uint32
}

// CompileFilter prepares conditions, each of which will see only the rows that passed those before it.
func CompileFilter(env *Env, conditions []*Expr, columns []Column) (*Filter, error) {
	c := compiler{env: env, columns: columns}
	f := &Filter{}
	for _, condition := range And(conditions...).Conjuncts() {
		f.conditions = append(f.conditions, c.branch(condition))
	}
	return f, c.err
}

// Select returns the rows that pass, in rising order. They are valid until the next call, and must not be changed.
func (f *Filter) Select(batch *vector.Batch) ([]uint32, error) {
	f.input.advance(batch)
	rows := vector.All(batch.Rows)
	f.selected = vector.Resized(f.selected, len(rows))
	for _, condition := range f.conditions {
		if len(rows) == 0 {
			break
		}
		verdicts, err := condition.eval(&f.input, rows)
		if err != nil {
			return nil, err
		}
		rows = selectTrue(f.selected, rows, verdicts)
	}
	return rows, nil
}

// selectTrue stores in dst, which may be rows, each of rows whose verdict is true.
func selectTrue(dst, rows []uint32, verdicts *vector.Vector) []uint32 {
	values, n := verdicts.Ints[:len(rows)], 0
	if verdicts.HasNulls() {
		for i, row := range rows {
			dst[n] = row
			n += int(values[i] & types.BoolInt(!verdicts.Nulls[i]))
		}
		return dst[:n]
	}
	for i, row := range rows {
		dst[n] = row
		n += int(values[i])
	}
	return dst[:n]
}

// Evaluate returns the value of an expression that reads no column.
func Evaluate(env *Env, e *Expr) (types.Value, error) {
	if e.Op == OpConst {
		return e.Value, nil
	}
	program, err := Compile(env, []*Expr{e}, nil)
	if err != nil {
		return types.Null, err
	}
	result, err := program.Eval(&vector.Batch{Rows: 1})
	if err != nil {
		return types.Null, err
	}
	return result.Columns[0].Value(0), nil
}
