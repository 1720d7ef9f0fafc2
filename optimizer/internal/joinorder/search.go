package joinorder

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/optimizer/internal/estimate"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// Costs are in units of looking up one row in a hash table.
const (
	// buildCost covers copying a row twice and inserting its key.
	buildCost  = 4
	probeCost  = 1
	outputCost = 1
	// scanCost is for reading a row, and filterCost for testing its key against a runtime filter.
	scanCost   = 1
	filterCost = 0.25
	// unsavedShare of what a runtime filter saves is still charged, so that a selective join comes early: one that spills sends no filter.
	unsavedShare = 0.1
	// swapCost keeps joins of a few rows in the order in which they were written, which is the order that users expect.
	swapCost = 500

	// maxExhaustiveInputs bounds the search of all orders, which takes 3^n steps.
	maxExhaustiveInputs = 10
)

// Cost returns the work of a join itself, given the rows of its built side, of the other, and of the result.
func Cost(build, probe, output float64, keyed bool) float64 {
	cost := buildCost*build + probeCost*probe + outputCost*output
	if !keyed {
		cost += build * probe
	}
	return cost
}

func buildsLeft(left, right float64) bool { return (buildCost-probeCost)*(right-left) > swapCost }

// tree is one way to join a set of inputs.
type tree struct {
	set         estimate.Set
	left, right *tree
	rows, cost  float64
	// streamed is the part of the cost that goes with the rows of the one scan that is never built, and that a runtime filter on it saves.
	streamed float64
}

func (g *graph) leaf(input int) *tree {
	rows := g.Inputs[input].Node.Estimated().Rows
	return &tree{set: estimate.Only(input), rows: rows, cost: scanCost * rows, streamed: scanCost * rows}
}

// special returns the input that a tree is, if it is the right side of a join that is not inner.
func (g *graph) special(t *tree) *estimate.Input {
	if input, ok := t.set.Single(); ok && g.Inputs[input].Kind != plan.InnerJoin {
		return &g.Inputs[input]
	}
	return nil
}

// connection says how two trees can be joined, from worst to best.
type connection uint8

const (
	illegal connection = iota
	crossProduct
	conditional
	keyed
)

func (g *graph) connect(left, right *tree) connection {
	switch special := g.special(right); {
	case g.special(left) != nil, special != nil && !left.set.Has(special.Needs):
		return illegal
	case special != nil:
		if slices.ContainsFunc(special.On, isEquality) {
			return keyed
		}
		return conditional
	case g.Linked(left.set, right.set):
		return keyed
	}
	best := crossProduct
	for _, condition := range g.Conditions {
		if !completes(condition, left, right) {
			continue
		}
		if isEquality(condition.Expr) {
			return keyed
		}
		best = conditional
	}
	return best
}

// isEquality reports whether a condition can be hashed: the executor also does that for an OR with an equality in each arm.
func isEquality(e *expr.Expr) bool {
	if e.Op == expr.OpIn {
		return !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return !arg.Has(expr.OpColumn) })
	}
	if e.Op != expr.OpOr {
		return e.Op == expr.OpEq || e.Op == expr.OpNotDistinct
	}
	return !slices.ContainsFunc(e.Args, func(arm *expr.Expr) bool {
		return !slices.ContainsFunc(arm.Conjuncts(), func(term *expr.Expr) bool {
			return term.Op != expr.OpOr && isEquality(term) && term.Args[0].Has(expr.OpColumn) && term.Args[1].Has(expr.OpColumn)
		})
	})
}

// completes reports whether the join of two trees is the first that has all that a condition reads.
func completes(condition estimate.Condition, left, right *tree) bool {
	applied := func(t *tree) bool { return t.left != nil && t.set.Has(condition.Needs) }
	return (left.set | right.set).Has(condition.Needs) && !applied(left) && !applied(right)
}

func (g *graph) join(left, right *tree, how connection) tree {
	rewrite.CheckCancel(g.Estimator.Env)
	t := tree{set: left.set | right.set, left: left, right: right}
	t.rows = g.Rows(t.set).Rows
	build, probe := right, left
	if buildsLeft(left.rows, right.rows) {
		build, probe = probe, build
	}
	passing := g.passingShare(build, probe, t.rows)
	t.streamed = passing*probe.streamed + Cost(build.rows, passing*probe.rows, t.rows, how == keyed) - buildCost*build.rows
	if t.cost = build.cost + buildCost*build.rows + probe.cost - probe.streamed + t.streamed; passing < 1 {
		t.cost += filterCost*probe.rows + unsavedShare*(1-passing)*probe.streamed
	}
	if g.special(probe) != nil {
		// Filters from above stop at the built side.
		t.streamed = 0
	}
	if first := right.set & -right.set; left.set >= first {
		t.cost += swapCost
	}
	return t
}

func (g *graph) best() *tree {
	if len(g.Inputs) <= maxExhaustiveInputs {
		if t := g.exhaustive(); t != nil {
			return t
		}
	}
	return g.greedy()
}

// maxCrossedRows is the size up to which two tables may be multiplied before either is joined to a third.
const maxCrossedRows = 64

// exhaustive is dynamic programming over the connected subsets. It returns nil if the whole is not connected.
func (g *graph) exhaustive() *tree {
	best := make([]*tree, 1<<len(g.Inputs))
	for input := range g.Inputs {
		best[estimate.Only(input)] = g.leaf(input)
	}
	for set := range estimate.Set(len(best)) {
		for part := (set - 1) & set; part > 0; part = (part - 1) & set {
			left, right := best[part], best[set&^part]
			// Either side of an inner join can be built, so one of the two orders is enough.
			if left == nil || right == nil || g.special(right) == nil && part&set&-set == 0 {
				continue
			}
			how := g.connect(left, right)
			if how == illegal || how == crossProduct && (left.left != nil || right.left != nil || left.rows*right.rows > maxCrossedRows) {
				continue
			}
			if t := g.join(left, right, how); best[set] == nil || t.cost < best[set].cost {
				best[set] = &t
			}
		}
	}
	return best[len(best)-1]
}

// greedy keeps making the join with the smallest result (Fegaras, 1998).
func (g *graph) greedy() *tree {
	var trees []*tree
	for input := range g.Inputs {
		trees = append(trees, g.leaf(input))
	}
	for len(trees) > 1 {
		best, bestHow := tree{rows: math.Inf(1)}, illegal
		for i, left := range trees {
			for j, right := range trees {
				if j == i || j < i && g.special(right) == nil {
					continue
				}
				if how := g.connect(left, right); how != illegal && how >= bestHow {
					if t := g.join(left, right, how); how > bestHow || t.rows < best.rows {
						best, bestHow = t, how
					}
				}
			}
		}
		trees[slices.Index(trees, best.left)] = &best
		trees = slices.DeleteFunc(trees, func(t *tree) bool { return t == best.right })
	}
	return trees[0]
}

func (g *graph) build(t *tree) plan.Node {
	if input, ok := t.set.Single(); ok {
		return g.Inputs[input].Node
	}
	join := &plan.Join{Estimate: g.Rows(t.set), Left: g.build(t.left), Right: g.build(t.right), BuildLeft: buildsLeft(t.left.rows, t.right.rows)}
	for _, class := range g.Classes {
		left, inLeft := g.largestMember(class, t.left.set)
		if right, inRight := g.largestMember(class, t.right.set); inLeft && inRight {
			join.Conditions = append(join.Conditions, expr.Predicate(expr.OpEq, left, right))
		}
	}
	var conditions []*expr.Expr
	for _, condition := range g.Conditions {
		if completes(condition, t.left, t.right) {
			conditions = append(conditions, condition.Expr)
		}
	}
	if special := g.special(t.right); special != nil {
		join.Kind, join.Mark, join.Conditions = special.Kind, special.Mark, special.On
	} else {
		join.Conditions, conditions = append(join.Conditions, conditions...), nil
	}
	if join.Kind == plan.InnerJoin && join.BuildLeft {
		join.Left, join.Right, join.BuildLeft = join.Right, join.Left, false
	}
	g.findKeys(join)
	filtered := rewrite.Filtered(join, conditions...)
	g.built = append(g.built, builtJoin{t.set, join, filtered, conditions})
	return filtered
}

// builtJoin is the join of some inputs, and the same after the conditions that it leaves to a filter.
type builtJoin struct {
	set            estimate.Set
	join, filtered plan.Node
	conditions     []*expr.Expr
}

func (g *graph) fillJoins() {
	g.Renew()
	for _, b := range g.built {
		rows := g.Bounded(b.set)
		*b.filtered.Estimated() = rows
		*b.join.Estimated() = g.Before(rows, b.conditions)
	}
}

// largestMember picks the value that a runtime filter would save the most on.
func (g *graph) largestMember(class []estimate.Member, set estimate.Set) (value *expr.Expr, ok bool) {
	most := -1.0
	for _, member := range class {
		if rows := g.Inputs[member.Input].Node.Estimated().Rows; set.Has(estimate.Only(member.Input)) && rows > most {
			value, most = member.Value, rows
		}
	}
	return value, value != nil
}
