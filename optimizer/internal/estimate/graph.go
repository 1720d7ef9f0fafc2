package estimate

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// Set is a set of the inputs of a Graph.
type Set uint64

// MaxInputs is the most inputs that a Graph can have.
const MaxInputs = 64

// Only returns the set of one input.
func Only(input int) Set { return 1 << input }

// Has reports whether all of other is in the set.
func (s Set) Has(other Set) bool { return s&other == other }

// Single returns the input of a set of one.
func (s Set) Single() (input int, ok bool) {
	return bits.TrailingZeros64(uint64(s)), s != 0 && s&(s-1) == 0
}

// All yields the inputs in rising order.
func (s Set) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; s != 0 && yield(bits.TrailingZeros64(uint64(s))); s &= s - 1 {
		}
	}
}

// Graph is a tree of joins with its order taken out.
type Graph struct {
	Inputs []Input
	// Each class holds values that must all be equal, no two of one input.
	Classes [][]Member
	// Conditions are the other conditions that the result meets.
	Conditions []Condition

	estimator *Estimator
	care      care
	// bySize lists the inputs. Those that are no scan come first, since a walk can start from them but not pass them, and then the largest.
	bySize []int
	// inputRows has the estimate of each input that the rest was worked out from.
	inputRows []float64
	// classInputs has the inputs of each class.
	classInputs []Set
	links       map[[2]int]*link
	rows        map[Set]plan.Estimate
	walks       map[walkKey]weighted
}

// care says how much work goes into an estimate.
type care uint8

const (
	bySketches care = iota
	// byPairs walks each link by itself.
	byPairs
	byWalks
)

// Input is one of the things joined. Unless Kind is InnerJoin it is the right side of such a join,
// whose left side must have the inputs in Needs.
type Input struct {
	Node  plan.Node
	Kind  plan.JoinKind
	On    []*expr.Expr
	Mark  expr.Column
	Needs Set
}

// Member is a value that one input gives.
type Member struct {
	Input int
	Value *expr.Expr
}

// Condition is a condition over some inputs.
type Condition struct {
	Needs Set
	Expr  *expr.Expr
	share float64
}

// Prepare readies a graph, whose inputs have their estimates, for Rows. Those come from sketches alone, until Afford.
func (e *Estimator) Prepare(g *Graph) {
	*g = Graph{
		Inputs: g.Inputs, Classes: g.Classes, Conditions: g.Conditions, estimator: e, classInputs: make([]Set, len(g.Classes)),
		links: map[[2]int]*link{}, rows: map[Set]plan.Estimate{}, walks: map[walkKey]weighted{},
	}
	if e.thorough {
		g.care = byWalks
	}
	sizes := make([]float64, len(g.Inputs))
	for i, input := range g.Inputs {
		g.inputRows = append(g.inputRows, input.Node.Estimated().Rows)
		if g.bySize, sizes[i] = append(g.bySize, i), Unbounded+input.Node.Estimated().Rows*1024; e.baseOf(input.Node) != nil {
			sizes[i] = e.baseOf(input.Node).rows
		}
	}
	slices.SortStableFunc(g.bySize, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	for i, class := range g.Classes {
		for _, member := range class {
			g.classInputs[i] |= Only(member.Input)
		}
	}
	for i := range g.Conditions {
		rewrite.CheckCancel(e.Env)
		g.Conditions[i].share = g.share(g.Conditions[i])
	}
}

// Renew starts afresh if the estimator is refining, unless the graph has been walked in full, over scans whose estimates stand.
func (g *Graph) Renew() {
	stands := func(input Input, rows float64) bool {
		return g.estimator.baseOf(input.Node) != nil && input.Node.Estimated().Rows == rows
	}
	if g.estimator.thorough && (g.care < byWalks || !slices.EqualFunc(g.Inputs, g.inputRows, stands)) {
		g.estimator.Prepare(g)
	}
}

// share knows that IS NULL holds where a left join finds nothing.
func (g *Graph) share(c Condition) float64 {
	share := g.estimator.Selectivity(c.Expr)
	if input, ok := c.Needs.Single(); ok && g.Inputs[input].Kind == plan.LeftJoin && c.Expr.Op == expr.OpIsNull {
		p := g.specialLink(input).pairing
		padded := (1 - p.matched) / p.factor(plan.LeftJoin, 0)
		return padded + (1-padded)*share
	}
	return share
}

// What the samples cost, in the planner's units for each of their rows, as measured. Planning may take a tenth of a join's work.
const (
	pairCost, walkCost = 10, 12
	planningShare      = 0.1
)

// Afford takes as much care over further estimates as a join of some cost is worth. It reports whether that is more than so far.
func (g *Graph) Afford(cost float64) bool {
	var sampled, largest float64
	for _, input := range g.Inputs {
		rows := float64(stats.SampleRows)
		if r := g.estimator.baseOf(input.Node); r != nil {
			rows = min(rows, r.rows)
		}
		sampled, largest = sampled+rows, max(largest, rows)
	}
	before := g.care
	switch spare := cost*planningShare - pairCost*sampled; {
	case spare >= walkCost*largest*float64(len(g.rows)) && len(g.Inputs) > 2:
		g.care = byWalks
	case spare >= 0:
		g.care = max(g.care, byPairs)
	}
	if g.care != before {
		clear(g.rows)
	}
	return g.care != before
}

// Rows estimates the join of some inputs, without bounds.
func (g *Graph) Rows(set Set) plan.Estimate {
	if input, ok := set.Single(); ok {
		return *g.Inputs[input].Node.Estimated()
	}
	known, ok := g.rows[set]
	if !ok {
		known = g.estimate(set)
		g.rows[set] = known
	}
	return known
}

// Bounded is Rows with its bounds. Once it is asked of all the inputs, the estimates above the join build on it.
func (g *Graph) Bounded(set Set) plan.Estimate {
	rows := g.Rows(set)
	low, high := g.bounds(set)
	if set == g.all() {
		g.settle()
	}
	return estimate(stats.Count{Rows: rows.Rows, Low: low, High: high}, rows.Basis)
}

// Before returns the estimate of a join before some of its conditions, given that after them.
func (g *Graph) Before(after plan.Estimate, conditions []*expr.Expr) plan.Estimate {
	for _, c := range g.Conditions {
		if slices.Contains(conditions, c.Expr) && c.share > 0 {
			after.Rows = min(after.Rows/c.share, after.High)
		}
	}
	return after
}

func (g *Graph) all() Set { return Set(1)<<len(g.Inputs) - 1 }

func (g *Graph) root(set Set) int {
	return g.bySize[slices.IndexFunc(g.bySize, func(input int) bool { return set.Has(Only(input)) && g.Inputs[input].Kind == plan.InnerJoin })]
}

// estimate starts from the root, and lets each other input multiply the rows by its fanout from one that is already there.
func (g *Graph) estimate(set Set) plan.Estimate {
	links, rows := g.span(set)
	basis, walked := fromInputs, Set(0)
	for _, l := range links {
		own := l.basis
		if g.care > bySketches && g.routeOf(l) != nil {
			own = l.route.basis()
		}
		if basis == fromInputs || own == fromGuess || basis == fromWhole {
			basis = own
		}
		switch {
		case walked.Has(Only(l.to)):
		case g.care == byWalks && l.route != nil:
			fanout, with := g.meanFanout(l.from, l.route.source, links)
			rows, walked = rows*fanout, walked|with
		default:
			rows *= g.fanout(l)
		}
		if l.kind == plan.InnerJoin && len(l.fromKeys) == 1 {
			rows *= g.focus(l, l.to, l.toKeys[0], l.fromKeys[0], links) * g.focus(l, l.from, l.fromKeys[0], l.toKeys[0], links)
		}
	}
	for _, condition := range g.Conditions {
		if set.Has(condition.Needs) {
			rows *= condition.share
		}
	}
	return estimate(stats.Count{Rows: rows, High: Unbounded}, basis)
}

// focus corrects for conditions on an input that leave few of its keys, when it is not known which. People ask about what exists:
// a week chosen from two centuries of dates is one of those that have sales.
func (g *Graph) focus(link *link, input int, key, otherKey *expr.Expr, links []*link) float64 {
	e, node := g.estimator, g.Inputs[input].Node
	r := e.baseOf(node)
	if r == nil || r.rows == 0 {
		return 1
	}
	rows, blind := node.Estimated().Rows, 1.0
	if g.care == bySketches || g.routeOf(link) == nil {
		blind = rows / r.rows
	} else if len(r.scan.Filters) > 0 {
		blind = r.blindShare()
	}
	for _, l := range links {
		if l.from == input && l.kind == plan.SemiJoin && (g.care == bySketches || g.routeOf(l) == nil || l.route.target.blindShare() < 1) {
			rows, blind = rows*g.fanout(l), blind*g.fanout(l)
		}
	}
	if blind == 1 || blind == 0 {
		return 1
	}
	own, other := e.domain(key), e.domain(otherKey)
	if own <= 2*other {
		return 1
	}
	if rows > other/2 && g.care > bySketches && len(r.scan.Filters) > 0 {
		rows, _ = r.groups([]*expr.Expr{e.trace(key)})
	}
	// In doubt the sketches err on the high side, which makes the join worth a look at the samples.
	if rows > other || rows > other/2 && g.care > bySketches {
		return 1
	}
	return min(1/blind, own/other)
}

// blindShare returns the share of rows that pass those filters of which the sample shows nothing.
func (r *relation) blindShare() float64 {
	s, share := r.sample(), 1.0
	if s == nil || len(s.hits) == 0 && !s.Whole {
		return r.estimate().Rows / r.rows
	}
	for _, c := range s.skipped {
		share *= c.Rows / max(1, r.considered())
	}
	return share
}

func (r *route) basis() string {
	if r.source.sample().Whole && r.target.sample().Whole {
		return fromWhole
	}
	return fromSample
}

// fanout returns what a link alone makes of a row.
func (g *Graph) fanout(l *link) float64 {
	if g.care == bySketches || g.routeOf(l) == nil {
		return l.factor(l.kind, minUnmatched)
	}
	if !l.walked {
		l.walked, l.sampled = true, g.sampledFanout(l)
	}
	return l.sampled
}

// span returns links that make a forest of some inputs, each after the one that leads to it. factor is for all else: the
// rows of the roots, and the keys that would close a cycle.
func (g *Graph) span(set Set) (links []*link, factor float64) {
	var rest, special []int
	for _, input := range g.bySize {
		if set.Has(Only(input)) && g.Inputs[input].Kind == plan.InnerJoin {
			rest = append(rest, input)
		} else if set.Has(Only(input)) {
			special = append(special, input)
		}
	}
	links, factor = make([]*link, 0, len(rest)+len(special)), 1
	for placed := Set(0); len(rest) > 0; {
		at := max(0, slices.IndexFunc(rest, func(input int) bool { return g.Linked(placed, Only(input)) }))
		next := rest[at]
		rest = slices.Delete(rest, at, at+1)
		main, other := g.attach(next, placed)
		if factor, placed = factor*other, placed|Only(next); main != nil {
			links = append(links, main)
		}
	}
	// The input that one of these hangs from is written before it.
	slices.Sort(special)
	for _, input := range special {
		links = append(links, g.specialLink(input))
	}
	return links, factor
}

// MemberIn returns the member of a class that one of some inputs gives.
func MemberIn(class []Member, set Set) (Member, bool) {
	for _, member := range class {
		if set.Has(Only(member.Input)) {
			return member, true
		}
	}
	return Member{}, false
}

// Linked reports whether two sets share a class.
func (g *Graph) Linked(a, b Set) bool {
	return slices.ContainsFunc(g.classInputs, func(class Set) bool { return class&a != 0 && class&b != 0 })
}

// attach returns the link to an input from the one that it shares the most classes with, and the factor for its other classes.
// If it shares none, there is no link, and the factor is its rows.
func (g *Graph) attach(input int, placed Set) (main *link, factor float64) {
	rows := g.Inputs[input].Node.Estimated().Rows
	// open has, for each class that the input shares with those placed, which of them are in it.
	open := make([]Set, 0, 8)
	for _, class := range g.classInputs {
		if class.Has(Only(input)) && class&placed != 0 {
			open = append(open, class&placed)
		}
	}
	for factor = rows; len(open) > 0; {
		best, most := 0, 0
		for _, candidate := range g.bySize {
			shared := 0
			for _, class := range open {
				if class.Has(Only(candidate)) {
					shared++
				}
			}
			if shared > most {
				best, most = candidate, shared
			}
			if most == len(open) {
				break
			}
		}
		if l := g.innerLink(best, input); main == nil {
			main, factor = l, 1
		} else {
			factor *= l.fanout / max(rows, 1e-9)
		}
		open = slices.DeleteFunc(open, func(class Set) bool { return class.Has(Only(best)) })
	}
	return main, factor
}
