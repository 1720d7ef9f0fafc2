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
	return compileProgram(env, exprs, columns, false)
}

// CompileWide is Compile for a caller that takes numerics in any of their forms.
func CompileWide(env *Env, exprs []*Expr, columns []Column) (*Program, error) {
	return compileProgram(env, exprs, columns, true)
}

func compileProgram(env *Env, exprs []*Expr, columns []Column, takesWide bool) (*Program, error) {
	p := &Program{output: vector.Batch{Columns: make([]*vector.Vector, len(exprs))}}
	c := compiler{env: env, columns: columns, stride: &p.input.stride}
	p.nodes = c.arguments(exprs, takesWide)
	p.input.start(exprs)
	return p, c.err
}

// Eval returns a column for each expression. The result is valid until the next call, and while batch is.
func (p *Program) Eval(batch *vector.Batch) (*vector.Batch, error) {
	return p.EvalSelected(batch, vector.All(batch.Rows))
}

// EvalSelected is Eval for some rows of the batch, given in rising order. The result has only those.
func (p *Program) EvalSelected(batch *vector.Batch, rows []uint32) (*vector.Batch, error) {
	some, err := p.EvalSome(batch, rows)
	if err != nil || some.Rows == len(rows) {
		return some, err
	}
	all := some.Clone()
	for all.Rows < len(rows) {
		if some, err = p.EvalSome(batch, rows[all.Rows:]); err != nil {
			return nil, err
		}
		all.Append(some)
	}
	return all, nil
}

// EvalSome is EvalSelected for as many of the first rows as have results that fit a batch, and at least one.
func (p *Program) EvalSome(batch *vector.Batch, rows []uint32) (_ *vector.Batch, err error) {
	p.output.Rows, err = p.input.step(batch, len(rows), func(count int) error { return evalAll(p.nodes, &p.input, rows[:count], p.output.Columns) })
	return &p.output, err
}

// Filter finds the rows for which every one of its conditions is true. It belongs to one goroutine.
type Filter struct {
	conditions []node
	input      input
	selected   []uint32
}

// CompileFilter prepares conditions, each of which will see only the rows that passed those before it.
func CompileFilter(env *Env, conditions []*Expr, columns []Column) (*Filter, error) {
	f := &Filter{}
	c := compiler{env: env, columns: columns, stride: &f.input.stride}
	for _, condition := range And(conditions...).Conjuncts() {
		f.conditions = append(f.conditions, c.branch(condition))
	}
	f.input.start(conditions)
	return f, c.err
}

// Select returns the rows that pass, in rising order. They are valid until the next call, and must not be changed.
func (f *Filter) Select(batch *vector.Batch) ([]uint32, error) {
	rest, passed := vector.All(batch.Rows), 0
	f.selected = vector.Resized(f.selected, len(rest))
	for len(rest) > 0 {
		var rows []uint32
		tested, err := f.input.step(batch, len(rest), func(count int) (err error) {
			rows, err = f.narrow(f.selected[passed:], rest[:count])
			return err
		})
		if err != nil || tested == batch.Rows {
			return rows, err
		}
		rest, passed = rest[tested:], passed+copy(f.selected[passed:], rows)
	}
	return f.selected[:passed], nil
}

// narrow returns those of rows that pass: rows itself, or the start of dst.
func (f *Filter) narrow(dst, rows []uint32) ([]uint32, error) {
	for _, condition := range f.conditions {
		if len(rows) == 0 {
			break
		}
		verdicts, err := condition.eval(&f.input, rows)
		if err != nil {
			return nil, err
		}
		rows = selectTrue(dst, rows, verdicts)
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
	} else if e.Op == OpParam {
		if value, ok := env.argument(e); ok {
			return value, nil
		}
	}
	var in input
	c := compiler{env: env, stride: &in.stride}
	root := c.compileNew(e)
	if c.err != nil {
		return types.Null, c.err
	}
	in.advance(emptyRow)
	result, err := root.eval(&in, vector.All(1))
	if err != nil {
		return types.Null, err
	}
	return result.Value(0), nil
}

var emptyRow = &vector.Batch{Rows: 1}
