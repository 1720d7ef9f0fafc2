package join

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Bands and arms compute parts of the conditions ahead, for all the rows of a side. If that fails they do without:
// the conditions then raise the error, should a row ever reach it.

// implied returns conditions that hold wherever e does. It looks into the CASE that guards one that can fail.
func implied(e *expr.Expr) (conditions []*expr.Expr) {
	for _, c := range e.Conjuncts() {
		switch {
		case c.Op == expr.OpCase && len(c.Args) == 3 && c.Args[2].Op == expr.OpConst && !c.Args[2].Value.IsTrue():
			conditions = slices.Concat(conditions, implied(c.Args[0]), implied(c.Args[1]))
		case c.IsVolatile() || c.Has(expr.OpSubquery):
		case c.Op == expr.OpLet:
			conditions = append(conditions, implied(expr.Substitution{c.ID: c.Args[0]}.Apply(c.Args[1]))...)
		default:
			conditions = append(conditions, c)
		}
	}
	return conditions
}

// sidesOf splits a comparison into what it reads of the built row and of the probing row, and returns it as "built op probe".
func (s *Spec) sidesOf(comparison *expr.Expr) (built *expr.Expr, op expr.Op, probe *expr.Expr, ok bool) {
	builtColumns, probeColumns := expr.SetOf(s.Build.Columns), expr.SetOf(s.Probe.Columns)
	if built, op, probe = comparison.Args[0], comparison.Op, comparison.Args[1]; !builtColumns.Touches(built) {
		built, op, probe = probe, op.Mirror(), built
	}
	return built, op, probe, builtColumns.Touches(built) && builtColumns.Covers(built) && probeColumns.Covers(probe)
}

// builtValues computes an expression for every built row, or returns nil.
func (s *Spec) builtValues(e *expr.Expr, rows *vector.Batch) *vector.Vector {
	if e.Op == expr.OpColumn {
		return rows.Columns[expr.Position(s.Build.Columns, e.ID)]
	}
	program, err := expr.Compile(s.Env, []*expr.Expr{e}, s.Build.Columns)
	if err != nil {
		return nil
	}
	values := vector.New(e.Type)
	for from := 0; from < rows.Rows; from += vector.BatchRows {
		part, err := program.Eval(rows.Slice(from, min(from+vector.BatchRows, rows.Rows)))
		if err != nil {
			return nil
		}
		values.Append(part.Columns[0])
	}
	return values
}
