package optimizer

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/optimizer/internal/estimate"
	"github.com/winnowdb/winnow/optimizer/internal/joinorder"
	"github.com/winnowdb/winnow/optimizer/internal/pregroup"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// chooser makes the choices that depend on estimates.
type chooser struct {
	estimator *estimate.Estimator
	joins     joinorder.Planner
	*Options
	// definitions has each CTE as it was before its choices were made. trials counts the uses of those, and trying is set within one.
	definitions map[*plan.CTE]plan.Node
	trials      int
	trying      bool
}

func newChooser(estimator *estimate.Estimator, options *Options) *chooser {
	c := &chooser{estimator: estimator, Options: options, definitions: map[*plan.CTE]plan.Node{}}
	c.joins = joinorder.Planner{
		Estimator: estimator, RuntimeFilters: options.RuntimeFilters, KeepOrder: !options.enables(orderJoins),
		PlanInput: func(n plan.Node) plan.Node { return c.choose(n, true) },
	}
	return c
}

// choose returns a copy of the tree with its choices made. Its estimates are filled in if estimated is set, and otherwise by Refine.
func (c *chooser) choose(node plan.Node, estimated bool) plan.Node {
	rewrite.CheckCancel(c.Env)
	node = plan.MapExprs(node, func(e *expr.Expr) *expr.Expr {
		return rewrite.MapSubplans(e, func(subplan plan.Node) plan.Node { return c.choose(subplan, false) })
	})
	switch n := node.(type) {
	case *plan.Join:
		return c.joins.Plan(n, estimated)
	case *plan.Scan:
		n.Concealed = n.Concealed && (c.MayRead == nil || !c.MayRead(n.Table))
		c.orderFilters(n)
	case *plan.With:
		c.definitions[n.CTE] = n.Definition
		n.Definition = c.choose(n.Definition, true)
		c.estimator.Define(n.CTE, n.Definition, true)
		n.Recomputed = c.recomputes(n)
		n.Input = c.choose(n.Input, estimated)
	case *plan.Recursive:
		n.Seed = c.choose(n.Seed, true)
		c.estimator.Define(n.Working, n.Seed, false)
		n.Step = c.choose(n.Step, estimated)
	default:
		return c.overInputs(node, estimated)
	}
	return c.finish(node, estimated)
}

// overInputs makes the choices within the inputs of a node, and then those that it allows in the joins beneath it.
func (c *chooser) overInputs(node plan.Node, estimated bool) plan.Node {
	_, ranks := rankingOf(node)
	ranks = ranks && c.enables(firstMatches)
	aggregate, groups := node.(*plan.Aggregate)
	groups = groups && !ranks && !c.trying && pregroup.Suits(aggregate) && c.mayHave(node, pregroup.MinRows) && c.enables(groupBeforeJoins)
	node = c.finish(plan.MapInputs(node, func(input plan.Node) plan.Node { return c.choose(input, estimated || ranks || groups) }), estimated)
	if ranks {
		c.keepFirstMatches(node)
	} else if groups && pregroup.Suits(node.(*plan.Aggregate)) {
		return pregroup.Apply(c.estimator, node.(*plan.Aggregate))
	}
	return node
}

func (c *chooser) finish(node plan.Node, estimated bool) plan.Node {
	if estimated {
		c.fill(node)
		return node
	}
	if expand, ok := node.(*plan.Expand); ok {
		// The executor spreads a large set over its workers.
		expand.Estimate = estimate.ExpandRows(expand, stats.Exactly(1))
	}
	if c.Explain {
		c.estimator.Later(func() { c.fill(node) })
	}
	return node
}

const (
	// maxTrials bounds how often the definitions of CTEs are planned again, since one can read another.
	maxTrials = 32
	// minTriedRows is the size of a CTE below which a trial costs more than a better order of the joins above it saves.
	minTriedRows = 1 << 18
)

// fill estimates a filter on a CTE by planning the definition under that filter, which alone shows what it does to the joins there.
func (c *chooser) fill(node plan.Node) {
	c.estimator.Fill(node)
	filter, ok := node.(*plan.Filter)
	if !ok {
		return
	}
	scan, ok := filter.Input.(*plan.CTEScan)
	if !ok || c.definitions[scan.CTE] == nil || len(plan.Subqueries(filter)) > 0 {
		return
	}
	try := func() {
		if c.trials++; c.trials <= maxTrials {
			definition, trying := c.definitions[scan.CTE], c.trying
			inlined := &plan.Project{Input: definition, Columns: scan.Columns, Exprs: expr.Refs(definition.Output()[:len(scan.Columns)])}
			c.trying = true
			c.estimator.EstimateAs(node, c.choose(rewrite.PushFilters(c.Env, rewrite.Filtered(inlined, filter.Conditions...)), true))
			c.trying = trying
		}
	}
	if scan.Rows >= minTriedRows || c.estimator.IsThorough() {
		try()
	} else {
		c.estimator.Later(try)
	}
}

// minOrderedRows is the size below which ordering a table's filters costs more than it saves.
const minOrderedRows = 1 << 14

// orderFilters puts first the filters that drop the most rows for their cost. Those that can fail come last,
// in the order written, so that any other can guard them.
func (c *chooser) orderFilters(scan *plan.Scan) {
	safe, risky := rewrite.Partition(scan.Filters, func(filter *expr.Expr) bool { return !filter.MayFail() })
	if len(expr.Used(safe...)) > 1 && c.estimator.TableRows(scan) >= minOrderedRows && c.enables(orderFilters) {
		shares := c.estimator.FilterShares(scan)
		rank := func(filter *expr.Expr) float64 { return (shares[filter] - 1) / float64(filter.Cost()) }
		slices.SortStableFunc(safe, func(a, b *expr.Expr) int { return cmp.Compare(rank(a), rank(b)) })
	}
	scan.Filters = append(safe, risky...)
}
