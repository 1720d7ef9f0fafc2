package unnest

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/aggregate"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// NotIn makes an anti join of a NOT IN whose subquery is large, since a join builds the smaller side, and spills in order:
//
//	σ(x NOT IN S)(R)  =  σ(S is empty, or neither x nor a member of S is NULL)(R ▷ S)
//
// It declines where that would run many times, or could fail, and leaves a comparison of several values.
func NotIn(env *expr.Env, root plan.Node, isLarge func(plan.Node) bool) plan.Node {
	rewrite.CheckCancel(env)
	node := rewrite.MapOnceRun(root, func(input plan.Node) plan.Node { return NotIn(env, input, isLarge) })
	n, ok := node.(*plan.Filter)
	if !ok || rewrite.IsOrdered(n.Input) || rewrite.Writes(n.Input) {
		return node
	}
	for i, condition := range n.Conditions {
		if condition.Op != expr.OpNot || condition.Args[0].Op != expr.OpSubquery || condition.Args[0].Subquery.Kind != expr.SubqueryAny {
			continue
		}
		c := callOf(condition.Args[0], nil)
		if c.test.Op != expr.OpEq || c.correlated(c.body) || !c.canMove() || mayFail(c.body) || !isLarge(c.body) {
			continue
		}
		operand, member := c.test.Args[0], c.test.Args[1]
		if operand.Has(expr.OpColumn) || c.readsParam(member) || member.Type.Base == types.RecordOID {
			continue
		}
		// Over a scan, no order of joins can bring the operand rows that it would not have met.
		_, scans := n.Input.(*plan.Scan)
		if operand = expr.Substitute(c.params, c.args).Apply(operand); (scans && i == 0 || !operand.MayFail()) && !member.MayFail() {
			kept := notAmong(rewrite.Filtered(n.Input, n.Conditions[:i]...), operand, c.body, member)
			return rewrite.Filtered(kept, slices.Clone(n.Conditions[i+1:])...)
		}
	}
	return node
}

func notAmong(rows plan.Node, operand *expr.Expr, body plan.Node, member *expr.Expr) plan.Node {
	cte := &plan.CTE{Name: "members", Materialized: true}
	members := &plan.Project{Input: body, Columns: []expr.Column{expr.NewColumn("member", member.Type)}, Exprs: []*expr.Expr{member}}
	joined, counted := &plan.CTEScan{CTE: cte, Columns: renewed(members.Columns)}, &plan.CTEScan{CTE: cte, Columns: renewed(members.Columns)}
	all, known := expr.NewColumn("members", types.Int8), expr.NewColumn("known", types.Int8)
	counts := &plan.Aggregate{Input: counted, Calls: []plan.AggregateCall{
		{Result: all, Func: aggregate.CountRows}, {Result: known, Func: aggregate.Count, Args: expr.Refs(counted.Columns)},
	}}
	unmatched := &plan.Join{Kind: plan.AntiJoin, Left: rows, Right: joined, Conditions: []*expr.Expr{expr.Predicate(expr.OpEq, operand, joined.Columns[0].Ref())}}
	certain := expr.Or(
		expr.Predicate(expr.OpEq, all.Ref(), expr.Const(types.Int8, types.IntValue(0))),
		expr.And(expr.Predicate(expr.OpEq, all.Ref(), known.Ref()), expr.Not(expr.IsNull(operand))),
	)
	kept := &plan.Join{Left: unmatched, Right: counts, Conditions: []*expr.Expr{certain}}
	return &plan.With{CTE: cte, Definition: members, Input: rewrite.Projected(kept, rows.Output(), nil)}
}
