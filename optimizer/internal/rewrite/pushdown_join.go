package rewrite

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// join pushes conditions into n, which the caller has copied.
func (p pusher) join(n *plan.Join, above []*expr.Expr) plan.Node {
	output := n.Output()
	stopPadding(n, func(side []expr.Column) bool { return anyRejectsNulls(above, expr.SetOf(side)) })
	if anti, rest := asAntiJoin(n, above); anti != nil {
		return p.push(anti, rest)
	}
	left, right := expr.SetOf(n.Left.Output()), expr.SetOf(n.Right.Output())
	on := normalize(n.Conditions)
	var toLeft, toRight []*expr.Expr
	switch n.Kind {
	case plan.FullJoin:
	case plan.InnerJoin:
		var joining []*expr.Expr
		joining, above = SplitMovable(above, func(*expr.Expr) bool { return true })
		if n.Speculative {
			joining = onlyForMatches(joining, on, left, right)
		}
		on = WithInferred(append(on, joining...))
		toLeft, on = splitSide(on, left)
		toRight, on = splitSide(on, right)
	default:
		toLeft, above = splitSide(above, left)
		// What holds of every left row holds of the right rows that can match.
		derived, _ := Partition(inferred(slices.Concat(on, toLeft, filtersWithin(n.Left)), on), right.Covers)
		toRight, on = splitSide(append(on, derived...), right)
		if n.Kind == plan.SemiJoin {
			var own []*expr.Expr
			own, on = splitSide(on, left)
			toLeft = append(toLeft, own...)
		}
	}
	n.Left, n.Right, n.Conditions = p.push(n.Left, toLeft), p.push(n.Right, toRight), withoutRepeats(on)
	return Projected(Filtered(n, above...), output, nil)
}

// onlyForMatches keeps the conditions that can fail on a right row from running until the keys of a join have paired it.
func onlyForMatches(conditions, on []*expr.Expr, left, right expr.ColumnSet) []*expr.Expr {
	keys, _ := Partition(on, func(e *expr.Expr) bool {
		return (e.Op == expr.OpEq || e.Op == expr.OpNotDistinct) && !left.Covers(e) && !right.Covers(e)
	})
	risky, safe := Partition(conditions, func(e *expr.Expr) bool {
		return e.Contains(func(part *expr.Expr) bool { return part.Func != nil && part.MayFail() && !left.Covers(part) })
	})
	if risky == nil || keys == nil {
		return conditions
	}
	return append(safe, expr.Case(types.Bool, expr.And(keys...), expr.And(risky...), expr.False))
}

// filtersWithin returns the conditions that lie at the top of a node, or under the joins that were subqueries of a select list.
func filtersWithin(node plan.Node) []*expr.Expr {
	switch n := node.(type) {
	case *plan.Filter:
		return normalize(n.Conditions)
	case *plan.Join:
		if n.Kind == plan.SingleJoin || n.Kind == plan.MarkJoin {
			return filtersWithin(n.Left)
		}
	}
	return nil
}

// asAntiJoin rewrites A LEFT JOIN B WHERE B.x IS NULL as an anti join with NULLs for B, if x is never NULL in a match.
func asAntiJoin(n *plan.Join, above []*expr.Expr) (anti plan.Node, rest []*expr.Expr) {
	if n.Kind != plan.LeftJoin || slices.ContainsFunc(n.Conditions, (*expr.Expr).IsVolatile) {
		return nil, nil
	}
	right := n.Right.Output()
	at := slices.IndexFunc(above, func(condition *expr.Expr) bool {
		if condition.Op != expr.OpIsNull || !isColumn(condition.Args[0]) || condition.Args[0].Type.Base == types.RecordOID {
			return false
		}
		id := condition.Args[0].ID
		return expr.Position(right, id) >= 0 && (anyRejectsNulls(n.Conditions, expr.ColumnSet{id: true}) || NotNull(n.Right)[id])
	})
	if at < 0 {
		return nil, nil
	}
	output, nulls := n.Output(), expr.Substitution{}
	for _, column := range right {
		nulls[column.ID] = expr.Null(column.Type)
	}
	n.Kind = plan.AntiJoin
	return Projected(n, output, nulls), slices.Delete(slices.Clone(above), at, at+1)
}

// splitSide returns the conditions to test on one side, with what the others imply for it, and those others.
func splitSide(conditions []*expr.Expr, side expr.ColumnSet) (pushed, rest []*expr.Expr) {
	pushed, rest = SplitMovable(conditions, side.Covers)
	return append(pushed, allImpliedOn(rest, side)...), rest
}

// allImpliedOn returns what the conditions that also read other columns imply for some.
func allImpliedOn(conditions []*expr.Expr, columns expr.ColumnSet) (all []*expr.Expr) {
	for _, condition := range conditions {
		if implied := impliedOn(condition, columns); implied != nil && !columns.Covers(condition) {
			all = append(all, implied.Conjuncts()...)
		}
	}
	return all
}

// EquatedColumns returns the two columns that a condition equates.
func EquatedColumns(condition *expr.Expr) (a, b *expr.Expr, ok bool) {
	if condition.Op != expr.OpEq {
		return nil, nil, false
	}
	a, b = condition.Args[0], condition.Args[1]
	return a, b, isColumn(a) && isColumn(b) && a.ID != b.ID && a.Type.Base != types.RecordOID
}

// comparedColumn returns the column that a condition compares with values that are the same for every row.
func comparedColumn(condition *expr.Expr) (*expr.Expr, bool) {
	if !condition.Op.IsComparison() && condition.Op != expr.OpIn {
		return nil, false
	}
	return condition.Args[0], isColumn(condition.Args[0]) && !slices.ContainsFunc(condition.Args[1:], func(arg *expr.Expr) bool {
		return arg.Op != expr.OpConst && arg.Op != expr.OpOuter
	})
}

// maxCarried is the most comparisons that are inferred for one column. More would hardly drop more rows.
const maxCarried = 16

// WithInferred returns some conditions, and then the comparisons that follow along their equalities.
func WithInferred(conditions []*expr.Expr) []*expr.Expr {
	return slices.Concat(conditions, inferred(conditions, conditions))
}

// inferred carries the comparisons in facts across the equalities in links: from a = b and a < 5, b < 5.
// It returns none that is among the facts, since each join below infers again.
func inferred(facts, links []*expr.Expr) []*expr.Expr {
	equals := map[expr.ColumnID][]*expr.Expr{}
	for _, link := range links {
		if a, b, ok := EquatedColumns(link); ok {
			equals[a.ID], equals[b.ID] = append(equals[a.ID], b), append(equals[b.ID], a)
		}
	}
	// known has the comparisons of each column. One that is there already has been, or will be, carried from there.
	known := map[expr.ColumnID][]*expr.Expr{}
	isNew := func(fact *expr.Expr) bool {
		id := fact.Args[0].ID
		if len(known[id]) == maxCarried || expr.Index(known[id], fact) >= 0 {
			return false
		}
		known[id] = append(known[id], fact)
		return true
	}
	pending, _ := Partition(facts, func(fact *expr.Expr) bool {
		column, ok := comparedColumn(fact)
		return ok && equals[column.ID] != nil && isNew(fact)
	})
	given := len(pending)
	for i := 0; i < len(pending); i++ {
		for _, other := range equals[pending[i].Args[0].ID] {
			if carried := pending[i].WithArgs(append([]*expr.Expr{other}, pending[i].Args[1:]...)...); isNew(carried) {
				pending = append(pending, carried)
			}
		}
	}
	return pending[given:]
}
