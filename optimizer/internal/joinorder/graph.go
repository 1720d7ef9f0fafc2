// Package joinorder chooses the order of joins, and the side of each that is built.
//
// Inner joins commute with each other, and with the left side of a left, semi, anti or mark join:
//
//	(A ⋈ B) ⟕ C  =  (A ⟕ C) ⋈ B    if the outer join's conditions read only A and C
//
// So the right side of such a join is one more input, which may be joined once those that it reads are there.
// Nothing moves into or out of that side, nor across a full join or a scalar subquery's.
package joinorder

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/optimizer/internal/estimate"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// Planner orders the joins of one statement.
type Planner struct {
	Estimator      *estimate.Estimator
	RuntimeFilters bool
	// KeepOrder leaves the joins as they are written.
	KeepOrder bool
	// PlanInput makes the choices within an input of a join, and fills in its estimate.
	PlanInput func(plan.Node) plan.Node
}

// Plan returns a tree with the rows and the columns of a join. Its estimates have bounds if estimated is set, or once they are refined.
func (p *Planner) Plan(n *plan.Join, estimated bool) plan.Node {
	if !reorderable(n) {
		return p.fixed(n)
	}
	g := &graph{Planner: p, computed: expr.Substitution{}, owner: map[expr.ColumnID]int{}}
	room := estimate.MaxInputs
	if p.KeepOrder {
		room = 2
	}
	g.flatten(n, room)
	g.classify()
	p.Estimator.Prepare(&g.Graph)
	best := g.best()
	// The order of two inputs needs no estimate of their join, and no order saves the work on the result.
	if (estimated || len(g.Inputs) > 2) && g.Afford(best.cost-outputCost*best.rows+g.largestScan()) {
		best = g.best()
	}
	root := g.build(best)
	projected := rewrite.Projected(root, n.Output(), g.computed)
	fill := func() {
		if g.fillJoins(); projected != root {
			p.Estimator.Fill(projected)
		}
	}
	if estimated {
		p.Estimator.Record(fill)
	} else {
		p.Estimator.Later(fill)
	}
	return projected
}

// largestScan returns the cost of reading the largest input whole. That is at stake even where runtime filters are expected to save it.
func (g *graph) largestScan() (cost float64) {
	for _, input := range g.Inputs {
		cost = max(cost, scanCost*input.Node.Estimated().Rows)
	}
	return cost
}

func reorderable(n *plan.Join) bool {
	return n.Kind != plan.FullJoin && n.Kind != plan.SingleJoin && !slices.ContainsFunc(n.Conditions, (*expr.Expr).IsVolatile)
}

// fixed plans a join that stays where it is.
func (p *Planner) fixed(n *plan.Join) plan.Node {
	join := plan.MapInputs(n, p.PlanInput).(*plan.Join)
	if n.Kind == plan.SingleJoin {
		p.Estimator.Fill(join)
	} else {
		p.Estimator.FillFull(join)
	}
	join.BuildLeft = n.Kind != plan.SingleJoin && buildsLeft(join.Left.Estimated().Rows, join.Right.Estimated().Rows)
	p.findKeys(join)
	return join
}

// findKeys moves the conditions that can be hashed to the join's keys.
func (p *Planner) findKeys(join *plan.Join) {
	side := func(n plan.Node) func(*expr.Expr) bool {
		columns := expr.SetOf(n.Output())
		return func(e *expr.Expr) bool { return columns.Touches(e) && columns.Covers(e) }
	}
	left, right := side(join.Left), side(join.Right)
	_, join.Conditions = rewrite.Partition(join.Conditions, func(condition *expr.Expr) bool {
		key, ok := estimate.SplitEquality(condition, left, right)
		// A second key that can fail is tested after the first, on fewer rows.
		if ok = ok && (len(join.Keys) == 0 || !condition.MayFail()); ok {
			join.Keys = append(join.Keys, key)
		}
		return ok
	})
	p.Build(join, join.BuildLeft)
}

// Build says which side of a join is built, and chooses the runtime filters that go with it.
func (p *Planner) Build(join *plan.Join, left bool) {
	join.BuildLeft = left
	dropsProbe := join.Kind != plan.FullJoin && (join.BuildLeft || join.Kind == plan.InnerJoin || join.Kind == plan.SemiJoin)
	build := join.Right
	if join.BuildLeft {
		build = join.Left
	}
	for i := range join.Keys {
		key := &join.Keys[i]
		probeKey, buildKey := key.Left, key.Right
		if join.BuildLeft {
			probeKey, buildKey = buildKey, probeKey
		}
		key.FiltersProbe = p.RuntimeFilters && dropsProbe && !key.NullsMatch && probeKey.Op == expr.OpColumn &&
			p.Estimator.WorthFiltering(probeKey, build, buildKey)
	}
}

type graph struct {
	*Planner
	estimate.Graph
	conditions []*expr.Expr
	// computed holds the columns of the projections that lay between the joins.
	computed expr.Substitution
	owner    map[expr.ColumnID]int
	// filters has what a runtime filter could do with each class, once that is needed.
	filters []classFilter
	// built has the joins of the chosen tree, inputs first.
	built []builtJoin
}

// flatten adds at most room inputs.
func (g *graph) flatten(node plan.Node, room int) {
	switch n := node.(type) {
	case *plan.Join:
		if reorderable(n) && room > 1 {
			g.flattenJoin(n, room)
			return
		}
	case *plan.Filter:
		if overJoin(n) {
			g.flatten(n.Input, room)
			g.conditions = append(g.conditions, expr.Map(n.Conditions, g.computed.Apply)...)
			return
		}
	case *plan.Project:
		if overJoin(n) && !rewrite.Multiplies(n) {
			g.flatten(n.Input, room)
			for i, e := range expr.Map(n.Exprs, g.computed.Apply) {
				g.computed[n.Columns[i].ID] = e
			}
			return
		}
	}
	g.add(estimate.Input{Node: g.PlanInput(node)})
}

// overJoin reports whether n only filters or computes columns from a join, in ways that may be put off.
func overJoin(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Join:
		return reorderable(n)
	case *plan.Filter, *plan.Project:
		return !slices.ContainsFunc(plan.Exprs(n), func(e *expr.Expr) bool { return e.IsVolatile() || e.Has(expr.OpSubquery) }) && overJoin(n.Inputs()[0])
	}
	return false
}

func (g *graph) flattenJoin(n *plan.Join, room int) {
	first := len(g.Inputs)
	g.flatten(n.Left, room-1)
	if n.Kind == plan.InnerJoin {
		g.flatten(n.Right, room-(len(g.Inputs)-first))
		g.conditions = append(g.conditions, expr.Map(n.Conditions, g.computed.Apply)...)
		return
	}
	input := estimate.Input{Kind: n.Kind, Mark: n.Mark, On: expr.Map(n.Conditions, g.computed.Apply)}
	if input.Needs = g.needs(expr.And(input.On...)); input.Needs == 0 || slices.ContainsFunc(input.On, (*expr.Expr).MayFail) {
		// Conditions that can fail must not meet more rows than they would have.
		input.Needs = (estimate.Only(len(g.Inputs)) - 1) &^ (estimate.Only(first) - 1)
	}
	input.Node = g.PlanInput(n.Right)
	g.add(input)
}

func (g *graph) add(input estimate.Input) {
	for _, column := range input.Node.Output() {
		g.owner[column.ID] = len(g.Inputs)
	}
	if input.Kind == plan.MarkJoin {
		g.owner[input.Mark.ID] = len(g.Inputs)
	}
	g.Inputs = append(g.Inputs, input)
}

// needs returns those of the inputs so far that e reads.
func (g *graph) needs(e *expr.Expr) (set estimate.Set) {
	e.Walk(func(e *expr.Expr) {
		if input, ok := g.owner[e.ID]; ok && e.Op == expr.OpColumn {
			set |= estimate.Only(input)
		}
	})
	return set
}

// innerInput returns the one input that e reads, if it is joined by an inner join.
func (g *graph) innerInput(e *expr.Expr) (int, bool) {
	input, ok := g.needs(e).Single()
	return input, ok && g.Inputs[input].Kind == plan.InnerJoin
}

// classify sorts the conditions into classes of equal values, and the rest.
func (g *graph) classify() {
	all := estimate.Set(1)<<len(g.Inputs) - 1
	for _, condition := range rewrite.Conjuncts(g.conditions...) {
		rewrite.CheckCancel(g.Estimator.Env)
		if input, ok := g.innerInput(condition); ok && !condition.Has(expr.OpSubquery) && !condition.MayFail() {
			filter := &plan.Filter{Input: g.Inputs[input].Node, Conditions: []*expr.Expr{condition}}
			g.Estimator.Fill(filter)
			g.Inputs[input].Node = filter
		} else if !g.equate(condition) {
			needs := g.needs(condition)
			if needs == 0 {
				needs = all
			}
			g.Conditions = append(g.Conditions, estimate.Condition{Needs: needs, Expr: condition})
		}
	}
}

// equate adds an equality to the classes, unless that would put two values of one input in a class.
func (g *graph) equate(condition *expr.Expr) bool {
	if condition.Op != expr.OpEq || condition.MayFail() {
		return false
	}
	var classes [2][]estimate.Member
	var positions [2]int
	for i, value := range condition.Args {
		input, ok := g.innerInput(value)
		if !ok {
			return false
		}
		positions[i] = slices.IndexFunc(g.Classes, func(class []estimate.Member) bool {
			return slices.ContainsFunc(class, func(member estimate.Member) bool { return expr.Equal(member.Value, value) })
		})
		if classes[i] = []estimate.Member{{Input: input, Value: value}}; positions[i] >= 0 {
			classes[i] = g.Classes[positions[i]]
		}
	}
	if positions[0] >= 0 && positions[0] == positions[1] {
		return true
	}
	for _, member := range classes[0] {
		if _, shared := estimate.MemberIn(classes[1], estimate.Only(member.Input)); shared {
			return false
		}
	}
	var others [][]estimate.Member
	for i, class := range g.Classes {
		if i != positions[0] && i != positions[1] {
			others = append(others, class)
		}
	}
	g.Classes = append(others, slices.Concat(classes[0], classes[1]))
	return true
}
