package rewrite

import (
	"maps"
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// IsNullWhen reports whether e is NULL whenever all of the given columns are.
func IsNullWhen(e *expr.Expr, null expr.ColumnSet) bool {
	switch {
	case e.Op == expr.OpColumn:
		return null[e.ID]
	case e.Op == expr.OpIn:
		return IsNullWhen(e.Args[0], null)
	}
	return e.IsStrict() && slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return IsNullWhen(arg, null) })
}

// rejectsNulls reports whether a condition is never true when all of the given columns are NULL.
func rejectsNulls(condition *expr.Expr, null expr.ColumnSet) bool {
	switch {
	case condition.Op == expr.OpAnd:
		return anyRejectsNulls(condition.Args, null)
	case condition.Op == expr.OpOr:
		return !slices.ContainsFunc(condition.Args, func(arg *expr.Expr) bool { return !rejectsNulls(arg, null) })
	case condition.Op == expr.OpNot && condition.Args[0].Op == expr.OpIsNull:
		return IsNullWhen(condition.Args[0].Args[0], null)
	}
	return IsNullWhen(condition, null)
}

func anyRejectsNulls(conditions []*expr.Expr, null expr.ColumnSet) bool {
	return slices.ContainsFunc(conditions, func(condition *expr.Expr) bool { return rejectsNulls(condition, null) })
}

// NotNull returns columns of n that are never NULL.
func NotNull(node plan.Node) expr.ColumnSet {
	known := expr.ColumnSet{}
	switch n := node.(type) {
	case *plan.Scan:
		for i, position := range n.Positions {
			// The rows of COPY are checked only when they are stored.
			if n.Source == nil && (position == schema.RowID || n.Definition(position).NotNull) {
				known[n.Columns[i].ID] = true
			}
		}
	case *plan.Filter, *plan.Sort, *plan.Limit, *plan.Barrier:
		return NotNull(n.Inputs()[0])
	case *plan.Project:
		below := NotNull(n.Input)
		for i, e := range n.Exprs {
			if IsNotNull(e, below) {
				known[n.Columns[i].ID] = true
			}
		}
	case *plan.Join:
		if n.Kind != plan.FullJoin {
			known = NotNull(n.Left)
		}
		if n.Kind == plan.InnerJoin {
			maps.Copy(known, NotNull(n.Right))
		}
	}
	return known
}

// IsNotNull reports whether e is never NULL, given the columns that never are.
func IsNotNull(e *expr.Expr, columns expr.ColumnSet) bool {
	e = e.Unwrap()
	return e.Op == expr.OpColumn && columns[e.ID] || e.Op == expr.OpConst && !e.Value.Null
}

// EqualMeansSame reports whether nothing can tell two equal values of a type apart, as it can 1.0 from 1.00.
func EqualMeansSame(t types.Type) bool {
	return t.Kind() == types.Int || t.Bytewise() || t.Mod >= 0 && (t.Base == types.NumericOID || t.Base == types.CharOID)
}

// SeesOnlyEquality reports whether e has one value for all equal values of the references that it is asked about.
func SeesOnlyEquality(e *expr.Expr, asked func(*expr.Expr) bool) bool {
	if len(e.Args) == 0 {
		return !asked(e) || EqualMeansSame(e.Type)
	}
	compares := e.Op.IsComparison() || e.Op == expr.OpNotDistinct || e.Op == expr.OpIn || e.Op == expr.OpIsNull
	return !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool {
		return (!compares || len(arg.Args) > 0) && !SeesOnlyEquality(arg, asked)
	})
}

// Writes reports whether running n changes or locks rows.
func Writes(root plan.Node) (found bool) {
	plan.Walk(root, func(n plan.Node) {
		_, modifies := n.(*plan.Modify)
		found = found || modifies
	})
	return found
}
