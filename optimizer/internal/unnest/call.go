package unnest

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// call is a plan with parameters, and their values for an outer row.
type call struct {
	params []expr.Column
	args   []*expr.Expr
	body   plan.Node
	// test, if set, and on are further conditions on the body's rows. on may read the outer row's columns.
	test *expr.Expr
	on   []*expr.Expr
	// guard holds for the outer rows that make the call.
	guard []*expr.Expr
	// drained says that every row of the body is read.
	drained bool
	// mayStop says that the call may be needed for only some of the outer rows.
	mayStop bool
}

func callOf(e *expr.Expr, guard []*expr.Expr) *call {
	return &call{params: e.Subquery.Params, args: e.Args, body: plan.Subplan(e.Subquery), test: e.Subquery.Test, guard: guard}
}

func (c *call) isParam(e *expr.Expr) bool {
	return e.Op == expr.OpOuter && expr.Position(c.params, e.ID) >= 0
}

func (c *call) readsParam(e *expr.Expr) bool { return e.Contains(c.isParam) }

func (c *call) correlated(n plan.Node) bool { return plan.ContainsExpr(n, c.isParam) }

// mayFail reports whether some row could make a tree raise an error.
func mayFail(root plan.Node) (fails bool) {
	plan.Walk(root, func(n plan.Node) {
		join, isJoin := n.(*plan.Join)
		fails = fails || isJoin && join.Kind == plan.SingleJoin || slices.ContainsFunc(plan.Exprs(n), (*expr.Expr).MayFail)
	})
	return fails
}

// hoisted is a body as a core, the conditions on its rows, and how the body's columns are computed from them.
type hoisted struct {
	core       plan.Node
	conditions []*expr.Expr
	computed   expr.Substitution
}

// hoist takes out of n the steps that read a parameter and commute with what lies above them.
// If existenceOnly is set, neither order nor repeats matter.
func (c *call) hoist(node plan.Node, existenceOnly bool) hoisted {
	whole := hoisted{core: node, computed: expr.Substitution{}}
	if !c.correlated(node) {
		return whole
	}
	switch n := node.(type) {
	case *plan.Filter:
		h := c.hoist(n.Input, existenceOnly)
		h.conditions = append(h.conditions, expr.Map(rewrite.Conjuncts(n.Conditions...), h.computed.Apply)...)
		return h
	case *plan.Project:
		if rewrite.Multiplies(n) {
			break
		}
		h := c.hoist(n.Input, existenceOnly)
		h.computed = expr.Substitute(n.Columns, expr.Map(n.Exprs, h.computed.Apply))
		return h
	case *plan.Sort:
		return c.hoist(n.Input, existenceOnly)
	case *plan.Aggregate:
		if existenceOnly && len(n.Calls) == 0 && len(n.Keys) > 0 && n.Sets == nil {
			return c.hoist(&plan.Project{Input: n.Input, Columns: n.Keys, Exprs: n.KeyExprs}, true)
		}
	case *plan.Join:
		if h, ok := c.hoistJoin(n); ok {
			return h
		}
	}
	return whole
}

func (c *call) hoistJoin(n *plan.Join) (hoisted, bool) {
	if n.Kind == plan.FullJoin || n.Kind == plan.SingleJoin {
		return hoisted{}, false
	}
	h, join := c.hoist(n.Left, false), *n
	if n.Kind == plan.InnerJoin {
		right := c.hoist(n.Right, false)
		for _, column := range n.Right.Output() {
			h.computed[column.ID] = right.computed.Apply(column.Ref())
		}
		h.conditions = slices.Concat(h.conditions, right.conditions, expr.Map(rewrite.Conjuncts(n.Conditions...), h.computed.Apply))
		join.Right, join.Conditions = right.core, nil
	}
	join.Left, join.Conditions = h.core, expr.Map(join.Conditions, h.computed.Apply)
	h.core = &join
	return h, true
}

// join joins the call to the rows, and returns the body's columns, or else the mark. It may decline.
func (o *outer) join(kind plan.JoinKind, c *call) (results []*expr.Expr, ok bool) {
	if !c.canMove() {
		return nil, false
	}
	body := c.body
	c.mayStop = len(c.params) > 0 && o.stoppable[c.params[0].ID]
	if !kind.HasRightColumns() && c.test == nil {
		body = withoutLimit(body)
	}
	h := c.hoist(body, !kind.HasRightColumns())
	if c.guard != nil && !c.correlated(h.core) && mayFail(h.core) || c.multipliesCatalogs(h) {
		return nil, false
	}
	args := expr.Substitute(c.params, c.args)
	ownConditions := len(h.conditions)
	if c.test != nil {
		h.conditions = append(h.conditions, h.computed.Apply(c.test).Conjuncts()...)
	}
	h.conditions = append(h.conditions, expr.Map(rewrite.Conjuncts(c.on...), h.computed.Apply)...)
	results = expr.Map(expr.Refs(c.body.Output()), h.computed.Apply)
	if c.correlated(h.core) && o.expandInPlace(kind, args, h, results) {
		return expr.Map(results, args.Apply), true
	}

	if total, ok := h.core.(*plan.Aggregate); ok && len(total.Keys) == 0 && total.Sets == nil && c.correlated(total) {
		row, ok := o.joinTotal(c, total)
		if !ok {
			return nil, false
		}
		restate := func(e *expr.Expr) *expr.Expr { return args.Apply(row.Apply(e)) }
		return o.useOnlyRow(kind, expr.Map(h.conditions, restate), expr.Map(results, restate)), true
	}

	left, right, links, finish := o.rows, h.core, []*expr.Expr(nil), func(n plan.Node) plan.Node { return n }
	if c.correlated(h.core) {
		l, ok := c.liftWith(o.rows, h.core, func(l *lifter) (lifted, bool) { return l.lift(h.core) })
		if !ok {
			return nil, false
		}
		left, right, links, finish = l.left, l.right, l.links, l.finish
	}
	own, tests := c.guarded(h.conditions[:ownConditions], links), h.conditions[ownConditions:]
	if ties, _ := rewrite.Partition(own, c.readsParam); tests != nil && len(ties)+len(links) > 0 && slices.ContainsFunc(results, (*expr.Expr).MayFail) {
		// The select list is computed only for the rows that belong to an outer row.
		tests = []*expr.Expr{expr.Case(types.Bool, expr.And(slices.Concat(links, ties)...), expr.And(tests...), expr.False)}
	}
	conditions := slices.Concat(links, own, tests)
	if c.guard != nil {
		conditions = c.guarded(conditions, nil)
	}
	join := &plan.Join{Kind: kind, Left: left, Right: right, Conditions: expr.Map(conditions, args.Apply), Speculative: links != nil}
	results = expr.Map(results, args.Apply)
	switch kind {
	case plan.MarkJoin:
		join.Mark = expr.NewColumn("exists", types.Bool)
		results = []*expr.Expr{join.Mark.Ref()}
	case plan.LeftJoin, plan.SingleJoin:
		join.Right, results = padded(right, results)
	}
	o.rows = finish(join)
	return results, true
}

// multipliesCatalogs reports whether a core would pair all the rows of two virtual tables that only the outer row ties
// together. Such a table computes just the rows that a constant picks, so a run for each set of arguments costs little.
func (c *call) multipliesCatalogs(h hoisted) bool {
	isVirtual := func(n plan.Node) bool {
		scan, ok := n.(*plan.Scan)
		return ok && scan.Table.Kind == schema.Virtual
	}
	join, ok := h.core.(*plan.Join)
	if !ok || join.Kind != plan.InnerJoin || len(join.Conditions) > 0 || !isVirtual(join.Left) || !isVirtual(join.Right) {
		return false
	}
	left, right := expr.SetOf(join.Left.Output()), expr.SetOf(join.Right.Output())
	return !slices.ContainsFunc(h.conditions, func(e *expr.Expr) bool { return !c.readsParam(e) && !left.Covers(e) && !right.Covers(e) })
}

// canMove reports whether the call gives the same result when its parts run at other times.
func (c *call) canMove() bool {
	if plan.IsVolatile(c.body) || c.test != nil && c.test.IsVolatile() {
		return false
	}
	if slices.ContainsFunc(c.args, func(arg *expr.Expr) bool { return arg.IsVolatile() || hasSubquery(arg) || arg.Has(expr.OpLocal) }) {
		return false
	}
	return !slices.ContainsFunc(c.guard, func(guard *expr.Expr) bool { return guard.IsVolatile() || hasSubquery(guard) })
}

// withoutLimit drops a LIMIT that cannot change whether there is a row.
func withoutLimit(node plan.Node) plan.Node {
	switch n := node.(type) {
	case *plan.Project:
		return withoutLimit(n.Input)
	case *plan.Limit:
		if count, ok := rewrite.ConstantCount(n.Count); ok && count > 0 && n.Offset == nil {
			return withoutLimit(n.Input)
		}
	}
	return node
}

// guarded keeps each condition that can fail from running on rows that the call would never have given it:
// those that fail links, the call's guard, or its safe correlated conditions.
func (c *call) guarded(conditions, links []*expr.Expr) []*expr.Expr {
	args := expr.Substitute(c.params, c.args)
	safe, risky := rewrite.Partition(conditions, func(condition *expr.Expr) bool {
		// An equality with the outer row is the key of the join, and what guards the rest.
		return !args.Apply(condition).MayFail() || c.guard == nil && condition.Op == expr.OpEq && c.readsParam(condition)
	})
	ties, _ := rewrite.Partition(safe, c.readsParam)
	if guard := slices.Concat(c.guard, links, ties); risky != nil && guard != nil {
		return slices.Concat(c.guard, safe, []*expr.Expr{expr.Case(types.Bool, expr.And(guard...), expr.And(risky...), expr.False)})
	}
	return slices.Concat(c.guard, conditions)
}

// padded makes results NULL where an outer join has found no row of right.
func padded(right plan.Node, results []*expr.Expr) (plan.Node, []*expr.Expr) {
	columns, found := expr.SetOf(right.Output()), expr.NewColumn("found", types.Bool)
	results = expr.Map(results, func(e *expr.Expr) *expr.Expr {
		if e.Unwrap().Op == expr.OpColumn && columns.Covers(e) {
			return e
		}
		return expr.Case(e.Type, found.Ref(), e, expr.Null(e.Type))
	})
	if !expr.Used(results...)[found.ID] {
		return right, results
	}
	return rewrite.Projected(right, append(slices.Clone(right.Output()), found), expr.Substitution{found.ID: expr.True}), results
}

// joinTotal joins an aggregate without keys, which has a row even where its input has none.
// It returns the value of each result.
func (o *outer) joinTotal(c *call, total *plan.Aggregate) (expr.Substitution, bool) {
	l, ok := c.liftWith(o.rows, total, func(l *lifter) (lifted, bool) {
		l.drained = true
		return l.grouping(total)
	})
	if !ok {
		return nil, false
	}
	args := expr.Substitute(c.params, c.args)
	o.rows = l.finish(&plan.Join{Kind: plan.LeftJoin, Left: l.left, Right: l.right, Conditions: expr.Map(l.links, args.Apply), Speculative: true})
	return emptyResults(total), true
}

// emptyResults returns the results of an aggregate in terms of themselves, for where an outer join has made them NULL.
func emptyResults(total *plan.Aggregate) expr.Substitution {
	row := expr.Substitution{}
	for _, call := range total.Calls {
		if result := call.Result; call.Func.ZeroIfEmpty {
			row[result.ID] = expr.Coalesce(result.Type, result.Ref(), expr.Const(result.Type, types.IntValue(0)))
		}
	}
	return row
}

// useOnlyRow does what a join of the given kind would, for a call that has one row if conditions hold and otherwise none.
func (o *outer) useOnlyRow(kind plan.JoinKind, conditions, results []*expr.Expr) []*expr.Expr {
	holds := expr.And(conditions...)
	switch kind {
	case plan.InnerJoin, plan.SemiJoin:
		o.rows = rewrite.Filtered(o.rows, conditions...)
	case plan.AntiJoin:
		o.rows = rewrite.Filtered(o.rows, isNotTrue(holds))
	case plan.MarkJoin:
		return []*expr.Expr{expr.Coalesce(types.Bool, holds, expr.False)}
	default:
		if len(conditions) > 0 {
			return expr.Map(results, func(e *expr.Expr) *expr.Expr { return expr.Case(e.Type, holds, e, expr.Null(e.Type)) })
		}
	}
	return results
}
