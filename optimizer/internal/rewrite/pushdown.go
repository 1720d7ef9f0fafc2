package rewrite

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// PushFilters moves each condition as far toward the scans as it can go, and derives others along equalities.
func PushFilters(env *expr.Env, root plan.Node) plan.Node {
	return pusher{env, map[*plan.CTE][]reading{}}.push(root, nil)
}

type pusher struct {
	env *expr.Env
	// readings has the scans of each CTE that have been passed.
	readings map[*plan.CTE][]reading
}

func (p pusher) alone(n plan.Node) plan.Node { return p.push(n, nil) }

// normalize factors and flattens conditions.
func normalize(conditions []*expr.Expr) (flat []*expr.Expr) {
	for _, condition := range Conjuncts(conditions...) {
		flat = append(flat, factor(condition)...)
	}
	return flat
}

// restate returns conditions in terms of what their columns are computed from.
func (p pusher) restate(conditions []*expr.Expr, computed expr.Substitution) []*expr.Expr {
	return normalize(expr.Map(conditions, func(condition *expr.Expr) *expr.Expr {
		// A constant that fails stays in place, to fail if a row reaches it.
		simplified, _ := expr.Simplify(p.env, computed.Apply(condition))
		return simplified
	}))
}

func neverTrue(condition *expr.Expr) bool {
	return condition.Op == expr.OpConst && !condition.Value.IsTrue()
}

// movable reports whether a condition may be tested on other rows, or more or less often, than the query says.
// One with a correlated subquery stays where the fewest rows reach it.
func movable(condition *expr.Expr) bool {
	return !condition.IsVolatile() && !condition.Contains(func(e *expr.Expr) bool { return e.Op == expr.OpSubquery && len(e.Args) > 0 })
}

// isLeakproof reports whether nothing but a condition's result can tell of the rows that it is tested on.
// Even a function that cannot fail may run out of memory on some value.
func isLeakproof(condition *expr.Expr) bool {
	return !condition.MayFail() && !condition.Contains(func(e *expr.Expr) bool {
		return e.Func != nil && e.Op != expr.OpCast || e.Type.IsArray() || e.Type.Base == types.RecordOID
	})
}

// push returns the rows of node that meet conditions. The output has the same columns.
func (p pusher) push(node plan.Node, conditions []*expr.Expr) plan.Node {
	CheckCancel(p.env)
	if slices.ContainsFunc(conditions, neverTrue) && !Writes(node) {
		return &plan.Values{Columns: node.Output()}
	}
	node = plan.MapExprs(node, func(e *expr.Expr) *expr.Expr { return MapSubplans(e, p.alone) })
	switch n := node.(type) {
	case *plan.Filter:
		return p.push(n.Input, append(normalize(n.Conditions), conditions...))
	case *plan.Scan:
		if n.Sample == nil {
			var pushed []*expr.Expr
			pushed, conditions = SplitMovable(conditions, func(*expr.Expr) bool { return true })
			n.Filters = withoutRepeats(append(n.Filters, pushed...))
		}
	case *plan.Project:
		n.Input, conditions = p.throughComputed(n.Input, conditions, n.Columns, n.Exprs, false)
	case *plan.Aggregate:
		if len(n.Keys) == 0 || n.Sets != nil {
			n.Input = p.alone(n.Input)
		} else {
			n.Input, conditions = p.throughComputed(n.Input, conditions, n.Keys, n.KeyExprs, true)
		}
	case *plan.Window:
		n.Input, conditions = p.throughKeys(n.Input, conditions, n.PartitionBy)
	case *plan.DistinctOn:
		n.Input, conditions = p.throughKeys(n.Input, conditions, n.Keys)
	case *plan.Sort:
		n.Input, conditions = p.into(n.Input, conditions)
	case *plan.Expand:
		n.Input, conditions = p.into(n.Input, conditions)
	case *plan.Barrier:
		var pushed []*expr.Expr
		pushed, conditions = Partition(conditions, isLeakproof)
		n.Input = p.push(n.Input, pushed)
	case *plan.Modify:
		if n.Kind == plan.Lock {
			n.Input, conditions = p.into(n.Input, conditions)
		} else {
			n.Input = p.alone(n.Input)
		}
	case *plan.With:
		conditions = p.with(n, conditions)
	case *plan.CTEScan:
		p.noteReading(n, conditions)
	case *plan.Lateral:
		n.Right = p.alone(n.Right)
		n.Left, conditions = p.into(n.Left, conditions)
	case *plan.Union:
		var pushed []*expr.Expr
		pushed, conditions = SplitMovable(conditions, func(condition *expr.Expr) bool { return !condition.Has(expr.OpSubquery) })
		for i, branch := range n.Branches {
			n.Branches[i] = p.push(branch, p.restate(pushed, expr.Substitute(n.Columns, expr.Refs(branch.Output()))))
		}
	case *plan.Join:
		return p.join(n, conditions)
	default:
		node = plan.MapInputs(node, p.alone)
	}
	return Filtered(node, conditions...)
}

// SplitMovable picks the movable conditions that pass a test. One that can fail does not overtake a subquery or a
// volatile condition, which may be its guard.
func SplitMovable(conditions []*expr.Expr, test func(*expr.Expr) bool) (pushed, rest []*expr.Expr) {
	guarded := false
	return Partition(conditions, func(condition *expr.Expr) bool {
		if !movable(condition) {
			guarded = true
			return false
		}
		return (!guarded || !condition.MayFail()) && test(condition)
	})
}

// maxComparedConditions bounds the search for repeats, which is quadratic.
const maxComparedConditions = 256

func withoutRepeats(conditions []*expr.Expr) (distinct []*expr.Expr) {
	for _, condition := range conditions {
		if len(distinct) > maxComparedConditions || expr.Index(distinct, condition) < 0 || condition.IsVolatile() {
			distinct = append(distinct, condition)
		}
	}
	return distinct
}

// into pushes the conditions that are over an input's own columns.
func (p pusher) into(input plan.Node, conditions []*expr.Expr) (plan.Node, []*expr.Expr) {
	pushed, rest := SplitMovable(conditions, expr.SetOf(input.Output()).Covers)
	return p.push(input, pushed), rest
}

// throughComputed pushes the conditions that are over columns which exprs compute from input.
// If they are the keys of a grouping, a condition must not tell the rows of one group apart.
func (p pusher) throughComputed(input plan.Node, conditions []*expr.Expr, columns []expr.Column, exprs []*expr.Expr, grouped bool) (plan.Node, []*expr.Expr) {
	if len(conditions) == 0 {
		return p.alone(input), nil
	}
	repeatable, uses := expr.ColumnSet{}, map[expr.ColumnID]int{}
	for i, e := range exprs {
		repeatable[columns[i].ID] = !e.IsVolatile() && !e.Has(expr.OpSubquery) && IsSmall(e)
		uses[columns[i].ID] = columnUses(e)
	}
	pushed, rest := SplitMovable(conditions, func(condition *expr.Expr) bool {
		return repeatable.Covers(condition) && !multiplies(condition, uses) && (!grouped || SeesOnlyEquality(condition, isColumn))
	})
	if grouped {
		pushed = append(pushed, impliedOnKeys(rest, columns, func(i int) bool { return repeatable[columns[i].ID] && !exprs[i].MayFail() })...)
	}
	return p.push(input, p.restate(pushed, expr.Substitute(columns, exprs))), rest
}

// impliedOnKeys returns what some conditions on groups imply for those of their keys that are usable.
func impliedOnKeys(conditions []*expr.Expr, keys []expr.Column, usable func(i int) bool) []*expr.Expr {
	implied, _ := Partition(allImpliedOn(conditions, expr.SetOf(keepAt(keys, usable))), func(e *expr.Expr) bool { return SeesOnlyEquality(e, isColumn) })
	return implied
}

func isColumn(e *expr.Expr) bool { return e.Op == expr.OpColumn }

// IsSmall keeps substitution through many levels from growing an expression exponentially.
func IsSmall(e *expr.Expr) bool {
	const maxParts = 64
	parts := 0
	return !e.Contains(func(*expr.Expr) bool {
		parts++
		return parts > maxParts
	})
}

// throughKeys pushes the conditions that keep or drop all the rows with equal keys together.
func (p pusher) throughKeys(input plan.Node, conditions, keys []*expr.Expr) (plan.Node, []*expr.Expr) {
	plain, _ := Partition(keys, isColumn)
	columns := expr.Used(plain...)
	pushed, rest := SplitMovable(conditions, func(condition *expr.Expr) bool {
		return columns.Covers(condition) && SeesOnlyEquality(condition, isColumn)
	})
	return p.push(input, pushed), rest
}
