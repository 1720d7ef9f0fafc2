package unnest

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// lifting is the two sides of the join that replaces a call, and the conditions that pair them.
type lifting struct {
	left, right plan.Node
	links       []*expr.Expr
	// finish wraps the join in what both its sides need.
	finish func(plan.Node) plan.Node
}

// lifted is a node's rows for all values of the parameters, with a column for each parameter.
type lifted struct {
	plan.Node
	params []expr.Column
}

// lifter lifts the core of one call.
type lifter struct {
	*call
	// used are the parameters that the core reads.
	used []expr.Column
	// domain returns the distinct values of the parameters. Without it, they must come from equalities in the core.
	domain func() lifted
	// drained says that every row of the node at hand is read.
	drained bool
	// working is the recursion whose step is at hand, or nil.
	working *plan.Recursive
}

// liftWith tries lift first without a domain, which computes the core for values that no outer row may have,
// and so serves only a core that cannot fail.
func (c *call) liftWith(rows, core plan.Node, lift func(*lifter) (lifted, bool)) (lifting, bool) {
	l := &lifter{call: c, drained: c.drained}
	var values []*expr.Expr
	for i, param := range c.params {
		if plan.ContainsExpr(core, func(e *expr.Expr) bool { return e.Op == expr.OpOuter && e.ID == param.ID }) {
			l.used, values = append(l.used, param), append(values, c.args[i])
		}
	}
	if !l.seesOnlyEquality(core) || c.guard != nil && slices.ContainsFunc(values, (*expr.Expr).MayFail) {
		return lifting{}, false
	}
	if !mayFail(core) {
		if right, ok := lift(l); ok {
			return lifting{left: rows, right: right.Node, links: l.links(expr.OpEq, right), finish: func(n plan.Node) plan.Node { return n }}, true
		}
	}

	cte, columns := &plan.CTE{Name: "outer_rows", Materialized: true}, rows.Output()
	l.domain = func() lifted {
		scan := &plan.CTEScan{CTE: cte, Columns: renewed(columns)}
		restate := expr.Substitute(columns, expr.Refs(scan.Columns)).Apply
		distinct := &plan.Aggregate{Input: rewrite.Filtered(scan, expr.Map(c.guard, restate)...), Keys: renewed(l.used), KeyExprs: expr.Map(values, restate)}
		return lifted{distinct, distinct.Keys}
	}
	right, ok := lift(l)
	if !ok || rewrite.Writes(rows) {
		return lifting{}, false
	}
	return lifting{
		left: &plan.CTEScan{CTE: cte, Columns: columns}, right: right.Node, links: l.links(expr.OpNotDistinct, right),
		finish: func(n plan.Node) plan.Node { return &plan.With{CTE: cte, Definition: rows, Input: n} },
	}, true
}

func renewed(columns []expr.Column) []expr.Column {
	fresh := make([]expr.Column, len(columns))
	for i, column := range columns {
		fresh[i] = expr.NewColumn(column.Name, column.Type)
	}
	return fresh
}

// seesOnlyEquality reports whether one run of the core can serve all the rows with equal arguments.
func (l *lifter) seesOnlyEquality(n plan.Node) bool {
	return !slices.ContainsFunc(plan.Exprs(n), func(e *expr.Expr) bool { return !rewrite.SeesOnlyEquality(e, l.isParam) }) &&
		!slices.ContainsFunc(n.Inputs(), func(input plan.Node) bool { return !l.seesOnlyEquality(input) }) &&
		!slices.ContainsFunc(l.used, func(param expr.Column) bool {
			return param.Type.Base == types.RecordOID || param.Type.Base == types.JSONOID
		})
}

func (l *lifter) links(op expr.Op, right lifted) []*expr.Expr {
	links := make([]*expr.Expr, len(l.used))
	for i, param := range l.used {
		links[i] = expr.Predicate(op, param.Outer(), right.params[i].Ref())
	}
	return links
}

func samePartition(a, b lifted) []*expr.Expr {
	conditions := make([]*expr.Expr, len(a.params))
	for i := range conditions {
		conditions[i] = expr.Predicate(expr.OpNotDistinct, a.params[i].Ref(), b.params[i].Ref())
	}
	return conditions
}

// over returns a copy of n whose first input is below, and which reads the parameters from its columns.
func (l *lifter) over(n plan.Node, below lifted) plan.Node {
	first := n.Inputs()[0]
	return n.Map(func(input plan.Node) plan.Node {
		if input == first {
			return below.Node
		}
		return input
	}, expr.Substitute(l.used, expr.Refs(below.params)).Apply)
}

func (l *lifter) lift(node plan.Node) (lifted, bool) {
	if scan, ok := node.(*plan.CTEScan); ok && l.correlated(scan) {
		return l.workingRows(scan)
	}
	if !l.correlated(node) || len(node.Inputs()) == 0 {
		return l.source(node)
	}
	if n, ok := node.(*plan.Recursive); ok {
		return l.recursive(n)
	}
	defer func(above bool) { l.drained = above }(l.drained)
	l.drained = drains(node, l.drained)
	switch n := node.(type) {
	case *plan.Filter:
		return l.filter(n)
	case *plan.Aggregate:
		if len(n.Keys) == 0 {
			return l.total(n)
		}
		return l.grouping(n)
	case *plan.Join:
		return l.join(n)
	case *plan.Union:
		return l.union(n)
	case *plan.Limit:
		return l.limit(n)
	case *plan.Project, *plan.Expand, *plan.Sort, *plan.Window, *plan.DistinctOn:
		below, ok := l.lift(n.Inputs()[0])
		if !ok {
			return below, false
		}
		return l.partitioned(l.over(n, below), below.params)
	}
	return lifted{}, false
}

// partitioned makes a node carry the parameters, and treat the rows of each of their values apart.
func (l *lifter) partitioned(node plan.Node, params []expr.Column) (lifted, bool) {
	switch n := node.(type) {
	case *plan.Project:
		n.Columns, n.Exprs = slices.Concat(n.Columns, params), slices.Concat(n.Exprs, expr.Refs(params))
	case *plan.DistinctOn:
		n.Keys = slices.Concat(n.Keys, expr.Refs(params))
	case *plan.Window:
		n.PartitionBy = slices.Concat(n.PartitionBy, expr.Refs(params))
		for _, call := range n.Calls {
			if len(expr.Used(call.Frame.Start.Offset, call.Frame.End.Offset)) > 0 {
				return lifted{}, false
			}
		}
	}
	return lifted{node, params}, true
}

// source pairs rows that do not depend on the parameters with each of their values.
func (l *lifter) source(n plan.Node) (lifted, bool) {
	if l.domain == nil || l.correlated(n) {
		return lifted{}, false
	}
	domain := l.domain()
	return lifted{&plan.Join{Left: domain.Node, Right: n}, domain.params}, true
}

func (l *lifter) filter(n *plan.Filter) (lifted, bool) {
	conditions := rewrite.Conjuncts(n.Conditions...)
	if l.domain == nil && !l.correlated(n.Input) {
		return l.fromEqualities(n.Input, conditions)
	}
	below, ok := l.lift(n.Input)
	if !ok {
		return below, false
	}
	unguarded := *l.call
	unguarded.guard = nil
	return lifted{l.over(&plan.Filter{Input: n.Input, Conditions: unguarded.guarded(conditions, nil)}, below), below.params}, true
}

// fromEqualities takes the value of each parameter from what the conditions equate it with.
func (l *lifter) fromEqualities(input plan.Node, conditions []*expr.Expr) (lifted, bool) {
	params, computed, values := make([]expr.Column, len(l.used)), expr.Substitution{}, expr.Substitution{}
	for i, param := range l.used {
		at := slices.IndexFunc(conditions, func(condition *expr.Expr) bool { return l.equatedWith(condition, param) != nil })
		if at < 0 {
			return lifted{}, false
		}
		value := l.equatedWith(conditions[at], param)
		conditions = slices.Delete(conditions, at, at+1)
		params[i] = expr.NewColumn(expr.Format(value), value.Type)
		computed[params[i].ID], values[param.ID] = value, value
	}
	// Any further use of a parameter would need it in its own type.
	if slices.ContainsFunc(conditions, l.readsParam) && !sameTypes(params, l.used) {
		return lifted{}, false
	}
	filtered := rewrite.Filtered(input, expr.Map(conditions, values.Apply)...)
	return lifted{rewrite.Projected(filtered, slices.Concat(input.Output(), params), computed), params}, true
}

func sameTypes(a, b []expr.Column) bool {
	return slices.EqualFunc(a, b, func(x, y expr.Column) bool { return x.Type.Is(y.Type) })
}

// equatedWith returns what a condition says that a parameter equals, if that reads no parameter.
func (l *lifter) equatedWith(condition *expr.Expr, param expr.Column) *expr.Expr {
	for i := 0; i < 2 && condition.Op == expr.OpEq; i++ {
		if own, other := condition.Args[i], condition.Args[1-i]; own.Op == expr.OpOuter && own.ID == param.ID && !l.readsParam(other) {
			return other
		}
	}
	return nil
}

// grouping lifts an aggregate as one that has no row for no input.
func (l *lifter) grouping(n *plan.Aggregate) (lifted, bool) {
	below, ok := l.lift(n.Input)
	if !ok || n.Sets != nil {
		return below, false
	}
	grouped, params := l.over(n, below).(*plan.Aggregate), renewed(below.params)
	grouped.Keys, grouped.KeyExprs = slices.Concat(grouped.Keys, params), slices.Concat(grouped.KeyExprs, expr.Refs(below.params))
	return lifted{grouped, params}, true
}

func (l *lifter) total(n *plan.Aggregate) (lifted, bool) {
	row := emptyResults(n)
	if l.domain == nil || l.readsWorking(n) {
		return lifted{}, false
	}
	grouped, ok := l.grouping(n)
	if !ok {
		return grouped, false
	}
	domain := l.domain()
	join := &plan.Join{Kind: plan.LeftJoin, Left: domain.Node, Right: grouped.Node, Conditions: samePartition(domain, grouped)}
	// The results get other ids below, since a column that keeps its id keeps its value.
	results, raw := n.Output(), renewed(n.Output())
	for i := range raw {
		grouped.Node.(*plan.Aggregate).Calls[i].Result = raw[i]
	}
	exprs := expr.Map(expr.Map(expr.Refs(results), row.Apply), expr.Substitute(results, expr.Refs(raw)).Apply)
	return lifted{&plan.Project{Input: join, Columns: slices.Concat(results, domain.params), Exprs: slices.Concat(exprs, expr.Refs(domain.params))}, domain.params}, true
}

func (l *lifter) join(n *plan.Join) (lifted, bool) {
	if n.Kind == plan.InnerJoin && !l.correlated(n.Left) && l.correlated(n.Right) {
		n = &plan.Join{Left: n.Right, Right: n.Left, Conditions: n.Conditions}
	}
	left, ok := l.lift(n.Left)
	if !ok || n.Kind == plan.FullJoin || n.Kind != plan.InnerJoin && n.Kind != plan.SemiJoin && l.readsWorking(n.Right) {
		return left, false
	}
	join := l.over(n, left).(*plan.Join)
	if l.correlated(n.Right) {
		right, ok := l.lift(n.Right)
		if !ok || l.domain == nil {
			return right, false
		}
		join.Right, join.Conditions = right.Node, append(samePartition(left, right), join.Conditions...)
	}
	return lifted{join, left.params}, true
}

func (l *lifter) union(n *plan.Union) (lifted, bool) {
	if l.working != nil {
		// A branch that does not read the round before would go on giving rows for the recursions that have ended.
		return lifted{}, false
	}
	params := renewed(l.used)
	union := &plan.Union{Columns: slices.Concat(n.Columns, params)}
	for _, branch := range n.Branches {
		below, ok := l.lift(branch)
		if !ok || l.domain == nil {
			return below, false
		}
		union.Branches = append(union.Branches, rewrite.Projected(below.Node, slices.Concat(branch.Output()[:len(n.Columns)], below.params), nil))
	}
	return lifted{union, params}, true
}

// limit numbers the rows for each value of the parameters, and keeps those in range.
func (l *lifter) limit(n *plan.Limit) (lifted, bool) {
	last, ok := rewrite.RowsNeeded(n)
	if !ok || len(n.Ties) > 0 {
		return lifted{}, false
	}
	input, order := n.Input, []plan.SortKey(nil)
	if sorted, ok := input.(*plan.Sort); ok {
		input, order, l.drained = sorted.Input, sorted.Keys, true
	} else if rewrite.IsOrdered(input) {
		return lifted{}, false
	}
	below, ok := l.lift(input)
	if !ok {
		return below, false
	}
	number := plan.AggregateCall{Result: expr.NewColumn("row_number", types.Int8), Func: function.Exact("row_number")}
	numbered := l.over(&plan.Window{Input: input, OrderBy: order, Calls: []plan.WindowCall{{AggregateCall: number}}}, below).(*plan.Window)
	numbered.PartitionBy = expr.Refs(below.params)
	conditions := []*expr.Expr{expr.Predicate(expr.OpLe, number.Result.Ref(), expr.Const(types.Int8, types.IntValue(last)))}
	if n.Offset != nil {
		conditions = append(conditions, expr.Predicate(expr.OpGt, number.Result.Ref(), n.Offset))
	}
	return lifted{rewrite.Filtered(numbered, conditions...), below.params}, true
}
