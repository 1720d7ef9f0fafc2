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
	// bySize lists the inputs, with that of the largest table first.
	bySize []int
	// classInputs has the inputs of each class.
	classInputs []Set
	pairings    map[pairKey]*pairing
	rows        map[Set]plan.Estimate
	joint       map[jointKey]float64
}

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

// pairKey names a pairing of two inputs on the classes that they share.
type pairKey struct {
	from, to int
}

type jointKey struct {
	root int
	with Set
}

// Prepare readies a graph, whose inputs have their estimates, for Rows.
func (e *Estimator) Prepare(g *Graph) {
	e.init()
	g.estimator, g.pairings, g.rows, g.joint = e, map[pairKey]*pairing{}, map[Set]plan.Estimate{}, map[jointKey]float64{}
	sizes := make([]float64, len(g.Inputs))
	for i, input := range g.Inputs {
		if g.bySize, sizes[i] = append(g.bySize, i), input.Node.Estimated().Rows; e.baseOf(input.Node) != nil {
			sizes[i] = e.baseOf(input.Node).rows
		}
	}
	slices.SortStableFunc(g.bySize, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	g.classInputs = make([]Set, len(g.Classes))
	for i, class := range g.Classes {
		for _, member := range class {
			g.classInputs[i] |= Only(member.Input)
		}
	}
	for i := range g.Conditions {
		rewrite.CheckCancel(e.Env)
		g.Conditions[i].share = e.Selectivity(g.Conditions[i].Expr)
	}
}

// Rows estimates the join of some inputs. It starts from the largest table, and lets each other input
// multiply the rows by its fanout from one that is already there.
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

func (g *Graph) estimate(set Set) plan.Estimate {
	var inner []int
	count, basis := stats.Count{Rows: 1, High: 1}, fromInputs
	for _, input := range g.bySize {
		if !set.Has(Only(input)) {
			continue
		}
		if kind := g.Inputs[input].Kind; kind == plan.InnerJoin {
			inner = append(inner, input)
		} else {
			count.Rows *= g.specialFactor(input)
		}
		if kind := g.Inputs[input].Kind; kind == plan.InnerJoin || kind == plan.LeftJoin {
			count.High = min(Unbounded, count.High*max(1, g.Inputs[input].Node.Estimated().High))
		}
	}

	root, placed, sampled, apart := inner[0], Only(inner[0]), Set(0), 1.0
	count.Rows *= g.Inputs[root].Node.Estimated().Rows
	for rest := inner[1:]; len(rest) > 0; {
		at := max(0, slices.IndexFunc(rest, func(input int) bool { return g.Linked(placed, Only(input)) }))
		next := rest[at]
		rest = slices.Delete(rest, at, at+1)
		factor, partner, p := g.attach(next, placed)
		if p != nil && (basis == fromInputs || p.basis == fromGuess) {
			basis = p.basis
		}
		if count.Rows *= factor; p != nil && partner == root && p.matches != nil {
			sampled, apart = sampled|Only(next), apart*p.fanout
		}
		placed |= Only(next)
	}
	if _, single := sampled.Single(); sampled != 0 && !single && apart > 0 {
		count.Rows *= g.jointFanout(root, sampled, apart) / apart
	}
	for _, condition := range g.Conditions {
		if set.Has(condition.Needs) {
			count.Rows *= condition.share
		}
	}
	return estimate(count, basis)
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

// attach returns the factor by which an input multiplies the rows of others, and the one that it is chiefly paired with.
func (g *Graph) attach(input int, placed Set) (factor float64, partner int, main *pairing) {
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
		p := g.pairing(best, input)
		if factor *= p.fanout / max(rows, 1e-9); main == nil {
			partner, main = best, p
		}
		open = slices.DeleteFunc(open, func(class Set) bool { return class.Has(Only(best)) })
	}
	return factor, partner, main
}

func (g *Graph) pairing(from, to int) *pairing {
	key := pairKey{from, to}
	if g.pairings[key] == nil {
		var fromKeys, toKeys []*expr.Expr
		for _, class := range g.Classes {
			a, inFrom := MemberIn(class, Only(from))
			if b, inTo := MemberIn(class, Only(to)); inFrom && inTo {
				fromKeys, toKeys = append(fromKeys, a.Value), append(toKeys, b.Value)
			}
		}
		p := g.estimator.pair(g.Inputs[from].Node, g.Inputs[to].Node, fromKeys, toKeys)
		g.pairings[key] = &p
	}
	return g.pairings[key]
}

// jointFanout runs the join of the root's sample with several small tables, whose filters may favour the same rows.
func (g *Graph) jointFanout(root int, with Set, independent float64) float64 {
	fanout, known := g.joint[jointKey{root, with}]
	if known {
		return fanout
	}
	var lists [][]uint32
	sampledApart := 1.0
	for input := range with.All() {
		matches, total := g.pairing(root, input).matches, 0.0
		for _, count := range matches {
			total += float64(count)
		}
		lists, sampledApart = append(lists, matches), sampledApart*total/float64(max(1, len(matches)))
	}
	total, matched := 0.0, 0
	for hit := range lists[0] {
		product := 1.0
		for i := 0; i < len(lists) && product > 0; i++ {
			product *= float64(lists[i][hit])
		}
		if total += product; product > 0 {
			matched++
		}
	}
	if fanout = independent; sampledApart > 0 {
		// The sample says only how far the joins are from independent, since each is better known alone.
		fanout *= blend(total, float64(len(lists[0])), sampledApart, matched) / sampledApart
	}
	g.joint[jointKey{root, with}] = fanout
	return fanout
}

// SplitEquality returns the sides of an equality as a key, if one reads only left and the other only right.
func SplitEquality(condition *expr.Expr, left, right func(*expr.Expr) bool) (plan.JoinKey, bool) {
	if condition.Op != expr.OpEq && condition.Op != expr.OpNotDistinct || condition.IsVolatile() || condition.Has(expr.OpSubquery) {
		return plan.JoinKey{}, false
	}
	a, b := condition.Args[0], condition.Args[1]
	if !left(a) || !right(b) {
		a, b = b, a
	}
	return plan.JoinKey{Left: a, Right: b, NullsMatch: condition.Op == expr.OpNotDistinct}, left(a) && right(b)
}

// minUnmatched keeps an anti join, whose misses no summary shows, from being estimated at nothing.
const minUnmatched = 0.02

// specialFactor returns the factor by which a join that is not inner multiplies the rows of its left side.
func (g *Graph) specialFactor(index int) float64 {
	input, key := g.Inputs[index], pairKey{index, index}
	if g.pairings[key] == nil {
		partner := slices.IndexFunc(g.bySize, func(other int) bool { return input.Needs.Has(Only(other)) })
		p := g.estimator.pairOn(g.Inputs[g.bySize[max(0, partner)]].Node, input.Node, input.On)
		g.pairings[key] = &p
	}
	return g.pairings[key].factor(input.Kind)
}

func (p *pairing) factor(kind plan.JoinKind) float64 {
	switch kind {
	case plan.SemiJoin:
		return p.matched
	case plan.AntiJoin:
		return max(1-p.matched, minUnmatched)
	case plan.LeftJoin, plan.FullJoin:
		return p.fanout + 1 - p.matched
	}
	return 1
}

// pairOn pairs two nodes on any conditions.
func (e *Estimator) pairOn(left, right plan.Node, conditions []*expr.Expr) pairing {
	own := expr.SetOf(right.Output())
	var leftKeys, rightKeys, rest []*expr.Expr
	for _, condition := range conditions {
		key, ok := SplitEquality(condition, func(e *expr.Expr) bool { return !own.Touches(e) }, func(e *expr.Expr) bool { return own.Touches(e) && own.Covers(e) })
		if ok {
			leftKeys, rightKeys = append(leftKeys, key.Left), append(rightKeys, key.Right)
		} else {
			rest = append(rest, condition)
		}
	}
	rows := right.Estimated().Rows
	p := pairing{fanout: rows, matched: min(1, rows), basis: fromInputs}
	if leftKeys != nil {
		p = e.pair(left, right, leftKeys, rightKeys)
	}
	p.fanout *= e.Selectivity(expr.And(rest...))
	p.matched = min(p.matched, p.fanout)
	return p
}

// FullJoin estimates a full join, which no Graph holds.
func (e *Estimator) FullJoin(n *plan.Join) plan.Estimate {
	e.init()
	left, right := countOf(n.Left), countOf(n.Right)
	forward, backward := e.pairOn(n.Left, n.Right, n.Conditions), e.pairOn(n.Right, n.Left, n.Conditions)
	return estimate(stats.Count{
		Rows: left.Rows*forward.factor(n.Kind) + right.Rows*(1-backward.matched),
		Low:  max(left.Low, right.Low), High: min(Unbounded, (left.High+1)*(right.High+1)),
	}, forward.basis)
}
