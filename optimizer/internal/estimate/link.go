package estimate

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
	"github.com/winnowdb/winnow/sketches"
)

// link is the join of one input to another, with what has been worked out about it.
type link struct {
	from, to int
	kind     plan.JoinKind
	condition
	// pairing is what the sketches say.
	pairing

	routed, walked, bounded bool
	route                   *route
	// sampled is the outcome of walking this link alone.
	sampled float64
	// fromSteps and toSteps are the frequencies of the keys.
	fromSteps, toSteps stats.Steps
}

// condition is the equalities between two sides, and the share of the pairs that pass the rest.
type condition struct {
	fromKeys, toKeys []*expr.Expr
	// loose counts the last keys, which give no bound: NULLs match, or the first side is not one input.
	loose int
	share float64
}

func (c *condition) strictKeys() (from, to []*expr.Expr) {
	return c.fromKeys[:len(c.fromKeys)-c.loose], c.toKeys[:len(c.toKeys)-c.loose]
}

// pairing says how the rows of one input match those of another.
type pairing struct {
	// fanout is the mean number of matches of a row, and matched the share of rows that have one.
	fanout, matched float64
	basis           string
}

// minUnmatched keeps an anti join, whose misses no sketch shows, from being estimated at nothing.
const minUnmatched = 0.02

// factor returns what a join makes of a row of the first input.
func (p *pairing) factor(kind plan.JoinKind, leastUnmatched float64) float64 {
	switch kind {
	case plan.InnerJoin:
		return p.fanout
	case plan.SemiJoin:
		return p.matched
	case plan.AntiJoin:
		return max(1-p.matched, leastUnmatched)
	case plan.LeftJoin, plan.FullJoin:
		return p.fanout + 1 - p.matched
	}
	return 1
}

// innerLink is on all the classes that two inputs share.
func (g *Graph) innerLink(from, to int) *link {
	key := [2]int{from, to}
	if g.links[key] == nil {
		l := &link{from: from, to: to, condition: condition{share: 1}}
		for i, class := range g.Classes {
			if g.classInputs[i].Has(Only(from) | Only(to)) {
				a, _ := MemberIn(class, Only(from))
				b, _ := MemberIn(class, Only(to))
				l.fromKeys, l.toKeys = append(l.fromKeys, a.Value), append(l.toKeys, b.Value)
			}
		}
		l.pairing = g.estimator.pair(g.Inputs[from].Node, g.Inputs[to].Node, l.condition)
		g.links[key] = l
	}
	return g.links[key]
}

// specialLink leads to the right side of a join that is not inner, from the largest input that its conditions read.
func (g *Graph) specialLink(to int) *link {
	key, input := [2]int{to, to}, g.Inputs[to]
	if g.links[key] == nil {
		read := expr.And(input.On...)
		at := slices.IndexFunc(g.bySize, func(other int) bool {
			return input.Needs.Has(Only(other)) && expr.SetOf(g.Inputs[other].Node.Output()).Touches(read)
		})
		if at < 0 {
			at = slices.IndexFunc(g.bySize, func(other int) bool { return input.Needs.Has(Only(other)) })
		}
		from := g.Inputs[g.bySize[at]].Node
		l := &link{from: g.bySize[at], to: to, kind: input.Kind, condition: g.estimator.split(from, input.Node, input.On)}
		l.pairing, l.routed = g.estimator.pair(from, input.Node, l.condition), len(l.fromKeys) == 0 || input.Kind == plan.MarkJoin
		g.links[key] = l
	}
	return g.links[key]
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

func (e *Estimator) split(from, to plan.Node, conditions []*expr.Expr) (c condition) {
	left, right := expr.SetOf(from.Output()), expr.SetOf(to.Output())
	_, rest := rewrite.Partition(conditions, func(condition *expr.Expr) bool {
		key, ok := SplitEquality(condition, func(e *expr.Expr) bool { return !right.Touches(e) }, func(e *expr.Expr) bool { return right.Touches(e) && right.Covers(e) })
		switch {
		case !ok:
		case key.NullsMatch || !left.Covers(key.Left):
			c.fromKeys, c.toKeys, c.loose = append(c.fromKeys, key.Left), append(c.toKeys, key.Right), c.loose+1
		default:
			c.fromKeys, c.toKeys = slices.Insert(c.fromKeys, 0, key.Left), slices.Insert(c.toKeys, 0, key.Right)
		}
		return ok
	})
	c.share = e.Selectivity(expr.And(rest...))
	return c
}

func (e *Estimator) pair(from, to plan.Node, c condition) pairing {
	rows := to.Estimated().Rows
	p := pairing{fanout: rows, matched: min(1, rows), basis: fromInputs}
	if c.fromKeys != nil {
		p = e.pairByDistinct(from, to, c.fromKeys, c.toKeys)
	}
	p.fanout *= c.share
	p.matched = min(p.matched, p.fanout)
	return p
}

// FillFull sets the estimate of a full join, which no Graph holds.
func (e *Estimator) FillFull(n *plan.Join) {
	conditions := n.Conditions
	e.Record(func() {
		left, right := countOf(n.Left), countOf(n.Right)
		forward, backward := e.split(n.Left, n.Right, conditions), e.split(n.Right, n.Left, conditions)
		leftKeys, rightKeys := forward.strictKeys()
		e.effort = 0
		pairs := e.frequencies(n.Left, leftKeys).Zip(e.frequencies(n.Right, rightKeys), func(a, b, keys float64) stats.Step {
			return stats.Step{Height: a * b, Width: keys}
		})
		p := e.pair(n.Left, n.Right, forward)
		n.Estimate = estimate(stats.Count{
			Rows: left.Rows*p.factor(n.Kind, 0) + right.Rows*(1-e.pair(n.Right, n.Left, backward).matched),
			Low:  max(left.Low, right.Low), High: min(Unbounded, math.Ceil(pairs.Area())+left.High+right.High),
		}, p.basis)
	})
}

// keyDomain returns how many values some keys of a node can have together. Unless combine is set it takes them to be independent.
func (e *Estimator) keyDomain(n plan.Node, keys []*expr.Expr, combine bool) (domain, notNull float64) {
	domain, notNull = 1, 1
	rows := n.Estimated().Rows
	for _, key := range keys {
		if r := e.soleRelation(key); r != nil {
			rows = max(rows, r.rows)
		}
		own := e.domain(key)
		if own == 0 {
			own = Unbounded
		}
		if column := e.columnOf(key); column != nil && column.Rows > 0 {
			notNull *= column.NotNull().Rows / float64(column.Rows)
		}
		domain *= own
	}
	if r := e.soleRelation(keys...); combine && r != nil && r.distinct(keys) > 0 {
		combinations := r.distinct(keys)
		for i, key := range keys {
			combinations *= min(1, e.filteredDomain(key)/max(1, r.distinct(keys[i:i+1])))
		}
		domain = min(domain, combinations)
	} else if combine && e.baseOf(n) == nil {
		domain = min(domain, e.groups(n, keys).Rows)
	}
	return max(1, min(domain, rows)), notNull
}

// pairByDistinct takes the side with fewer values to have only values of the other, apart from the frequent ones.
func (e *Estimator) pairByDistinct(from, to plan.Node, fromKeys, toKeys []*expr.Expr) pairing {
	// Counting the combinations of several keys takes a pass over both samples.
	combine := len(fromKeys) > 1 && !e.anyIsGlimpsed(fromKeys) && !e.anyIsGlimpsed(toKeys) &&
		(e.thorough || (from.Estimated().Rows+to.Estimated().Rows)*planningShare > pairCost*stats.SampleRows)
	fromDomain, fromNotNull := e.keyDomain(from, fromKeys, combine)
	toDomain, toNotNull := e.keyDomain(to, toKeys, combine)
	domain, basis := max(fromDomain, toDomain), fromDistinct
	known := func(key *expr.Expr) bool { return e.domain(key) > 0 }
	if !slices.ContainsFunc(fromKeys, known) && !slices.ContainsFunc(toKeys, known) {
		// Most joins follow a foreign key to the smaller table.
		domain, basis = min(fromDomain, toDomain), fromGuess
	} else if len(fromKeys) > 1 && !combine {
		domain = max(min(fromDomain, toDomain), e.largestDomain(slices.Concat(fromKeys, toKeys)))
	}
	share, rows := fromNotNull*toNotNull/domain, to.Estimated().Rows
	if a, b := e.columnOf(fromKeys[0]), e.columnOf(toKeys[0]); len(fromKeys) == 1 && a != nil && b != nil && a.Type.Kind() == b.Type.Kind() &&
		e.baseOf(from) != nil && e.baseOf(to) != nil && fromDomain == a.Distinct() && toDomain == b.Distinct() {
		share = pairFrequent(a, b).share(domain)
	}
	// A filter that keeps a share of the rows leaves a value unless it drops all the value's rows.
	values := -toDomain * math.Expm1(-rows*toNotNull/toDomain)
	if rows <= toDomain {
		values = rows * toNotNull
	}
	return pairing{fanout: share * rows, matched: min(share*rows, fromNotNull*min(1, values/domain)), basis: basis}
}

func (e *Estimator) largestDomain(keys []*expr.Expr) (largest float64) {
	for _, key := range keys {
		largest = max(largest, e.domain(key))
	}
	return largest
}

// comparedItems is how many of each side's frequent values are paired exactly.
const comparedItems = 64

// frequentPairs is the join of two columns on their most frequent values.
type frequentPairs struct {
	// pairs is likely, and least certain.
	pairs, least, values float64
	// restPairs is the product of the rows with other values, and allPairs of all the rows.
	restPairs, allPairs float64
}

func pairFrequent(a, b *stats.Column) (f frequentPairs) {
	restA, restB := a.NotNull().Rows, b.NotNull().Rows
	// Values are told apart by their keys, since the sides may spell one differently, and NaN equals itself.
	seen := map[string]bool{}
	for _, side := range []*stats.Column{a, b} {
		for _, item := range side.Leading(comparedItems) {
			if item.Shortened {
				continue
			}
			key := string(types.AppendKey(nil, side.Type, item.Value))
			if seen[key] {
				continue
			}
			inA, inB := a.Equal(item.Value, sketches.NoFalsePositives), b.Equal(item.Value, sketches.NoFalsePositives)
			f.pairs, f.least, restA, restB, seen[key] = f.pairs+inA.Rows*inB.Rows, f.least+inA.Low*inB.Low, restA-inA.Rows, restB-inB.Rows, true
		}
	}
	f.values, f.restPairs, f.allPairs = float64(len(seen)), max(0, restA)*max(0, restB), float64(a.Rows)*float64(b.Rows)
	return f
}

// share returns that of all pairs of rows that have equal values.
func (f frequentPairs) share(domain float64) float64 {
	return (f.pairs + f.restPairs/max(1, domain-f.values)) / max(1, f.allPairs)
}

// Domain returns how many values a key can have, or 0 if that is not known.
func (e *Estimator) Domain(key *expr.Expr) float64 { return e.domain(key) }

// MinFilteredRows is the size below which a stored table is not worth a runtime filter. A virtual one computes each row.
const MinFilteredRows = 4096

// WorthFiltering reports whether the keys of a built side are likely to rule out many rows of the table behind probeKey.
func (e *Estimator) WorthFiltering(probeKey *expr.Expr, build plan.Node, buildKey *expr.Expr) bool {
	if o, ok := e.originOf(probeKey); ok && o.relation.rows < MinFilteredRows && o.relation.scan.Table.Kind != schema.Virtual {
		return false
	}
	scan, whole := build.(*plan.Scan)
	return !whole || len(scan.Filters) > 0 || e.domain(buildKey) < 0.9*e.domain(probeKey)
}
