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
)

// A join is largest if the most frequent key of each input meets the most frequent of the others, and so on down, and if the rows
// that have one frequent key have the others too. That is the degree sequence bound (Deeds, Suciu, Balazinska and Cai, 2023).
// It rests on sketches and constraints alone, and on no sample.

// frequencies bounds how often each combination of some values occurs among the rows of a node, those with a NULL aside.
func (e *Estimator) frequencies(node plan.Node, keys []*expr.Expr) stats.Steps {
	rows := node.Estimated().High
	// To be told apart by fewer values makes rows no rarer.
	var columns []*expr.Expr
	own := expr.SetOf(node.Output())
	for _, key := range keys {
		if column := losslessColumn(key); column != nil && own[column.ID] {
			columns = append(columns, column)
		}
	}
	if columns != nil {
		if steps, known := e.columnFrequencies(e.standIn(node), columns); known {
			return steps.Within(rows)
		}
	}
	return stats.Steps{{Height: rows, Width: 1}}.Within(rows)
}

// losslessColumn returns the column beneath casts and calls that keep unequal values unequal, or nil.
func losslessColumn(value *expr.Expr) *expr.Expr {
	switch {
	case value.Op == expr.OpColumn:
		return value
	case value.Op == expr.OpCast:
		from, to := value.Args[0].Type, value.Type
		if value.Func == nil && (from.Is(to) || from.Bytewise() && to.Bytewise()) ||
			from.IsInteger() && (to.IsInteger() || to == types.Numeric || to == types.Text) {
			return losslessColumn(value.Args[0])
		}
	case value.Op == expr.OpCall && value.Func.OneToOne:
		if varying, _ := rewrite.Partition(value.Args, func(arg *expr.Expr) bool { return arg.Op != expr.OpConst }); len(varying) == 1 {
			return losslessColumn(varying[0])
		}
	}
	return nil
}

var allOnce = stats.Steps{{Height: 1, Width: Unbounded}}

func (e *Estimator) columnFrequencies(node plan.Node, columns []*expr.Expr) (_ stats.Steps, known bool) {
	restated := func(from []expr.Column, to []*expr.Expr) []*expr.Expr {
		return expr.Map(columns, expr.Substitute(from, to).Apply)
	}
	switch n := node.(type) {
	case *plan.Scan:
		return e.relationOf(n).frequencies(columns)
	case *plan.Filter, *plan.Sort, *plan.Limit, *plan.Barrier, *plan.Window, *plan.DistinctOn:
		return e.frequencies(n.Inputs()[0], columns), true
	case *plan.With:
		return e.frequencies(n.Input, columns), true
	case *plan.Project:
		return e.frequencies(n.Input, restated(n.Columns, n.Exprs)), true
	case *plan.CTEScan:
		if definition := e.ctes[n.CTE]; definition.isWhole {
			return e.frequencies(definition.Node, restated(n.Columns, expr.Refs(definition.Output()))), true
		}
	case *plan.Union:
		var sum stats.Steps
		for _, branch := range n.Branches {
			sum = sum.Add(e.frequencies(branch, restated(n.Columns, expr.Refs(branch.Output()))))
		}
		return sum, true
	case *plan.Aggregate:
		if n.Sets == nil && expr.Used(columns...).Covers(expr.And(expr.Refs(n.Keys)...)) {
			return allOnce, true
		} else if n.Sets == nil {
			return e.frequencies(n.Input, restated(n.Keys, n.KeyExprs)), true
		}
	case *plan.Join:
		return e.joinFrequencies(n, columns)
	}
	return nil, false
}

// joinFrequencies takes each row of a side to find as many partners as any can.
func (e *Estimator) joinFrequencies(n *plan.Join, columns []*expr.Expr) (stats.Steps, bool) {
	if !n.Kind.HasRightColumns() || n.Kind == plan.SingleJoin && !expr.SetOf(n.Right.Output()).Touches(expr.And(columns...)) {
		return e.frequencies(n.Left, columns), true
	}
	var leftKeys, rightKeys []*expr.Expr
	for _, key := range n.Keys {
		if !key.NullsMatch {
			leftKeys, rightKeys = append(leftKeys, key.Left), append(rightKeys, key.Right)
		}
	}
	var best stats.Steps
	known := false
	try := func(own, other plan.Node, otherKeys []*expr.Expr) {
		if !expr.SetOf(own.Output()).Touches(expr.And(columns...)) {
			return
		}
		partners := max(1, e.frequencies(other, otherKeys).Top())
		steps := slices.Clone(e.frequencies(own, columns))
		for i := range steps {
			steps[i].Height *= partners
		}
		if !known || steps.Top() < best.Top() {
			best, known = steps, true
		}
	}
	if e.effort++; e.effort < maxBoundEffort {
		try(n.Left, n.Right, rightKeys)
		try(n.Right, n.Left, leftKeys)
	}
	return best, known
}

// maxBoundEffort is the most joins that are looked through for the frequencies of one input, since each can ask of both its sides twice.
const maxBoundEffort = 256

func (r *relation) frequencies(columns []*expr.Expr) (best stats.Steps, known bool) {
	positions := make([]int, len(columns))
	for i, column := range columns {
		positions[i] = r.scan.Positions[expr.Position(r.scan.Columns, column.ID)]
	}
	if r.hasUnique(positions) {
		return allOnce, true
	}
	r.analyzed()
	for _, position := range positions {
		if column := r.column(position); column != nil {
			if steps := column.Frequencies(); !known || squares(steps) < squares(best) {
				best, known = steps, true
			}
		}
	}
	return best, known
}

// hasUnique reports whether a constraint makes the columns at some positions a key.
func (r *relation) hasUnique(positions []int) bool {
	table := r.scan.Table
	return r.scan.Source == nil && (slices.Contains(positions, schema.RowID) || slices.ContainsFunc(table.Constraints, func(c schema.Constraint) bool {
		return c.IsSureKey() && len(c.Fields) > 0 &&
			!slices.ContainsFunc(table.Positions(c.Fields), func(position int) bool { return !slices.Contains(positions, position) })
	}))
}

func squares(steps stats.Steps) (sum float64) {
	for _, step := range steps {
		sum += step.Height * step.Height * step.Width
	}
	return sum
}

// bounds returns the least and the most rows of a join of some inputs.
func (g *Graph) bounds(set Set) (low, high float64) {
	links, _ := g.span(set)
	links = g.withEqualities(set, links)
	root, high := g.root(set), 1.0
	for input := range set.All() {
		if g.Inputs[input].Kind == plan.InnerJoin && !slices.ContainsFunc(links, func(l *link) bool { return l.to == input }) {
			high *= g.partners(input, links).Area()
		}
	}
	// The margin covers rounding.
	return g.least(root, set, links), min(Unbounded, math.Floor(high*(1+1e-9)+1e-6))
}

// withEqualities joins the trees of some links by the equalities that are in no class, since they can fail.
func (g *Graph) withEqualities(set Set, links []*link) []*link {
	rootOf := func(input int) int {
		for {
			at := slices.IndexFunc(links, func(l *link) bool { return l.to == input })
			if at < 0 {
				return input
			}
			input = links[at].from
		}
	}
	for _, c := range g.Conditions {
		if !set.Has(c.Needs) || c.Expr.Op != expr.OpEq {
			continue
		}
		pair := slices.Collect(c.Needs.All())
		if len(pair) != 2 || g.Inputs[pair[0]].Kind != plan.InnerJoin || g.Inputs[pair[1]].Kind != plan.InnerJoin {
			continue
		}
		from, to := pair[0], pair[1]
		if rootOf(to) != to {
			from, to = to, from
		}
		if rootOf(to) != to || rootOf(from) == to {
			continue
		}
		if key, ok := SplitEquality(c.Expr, expr.SetOf(g.Inputs[from].Node.Output()).Covers, expr.SetOf(g.Inputs[to].Node.Output()).Covers); ok {
			links = append(links, &link{from: from, to: to, condition: condition{fromKeys: []*expr.Expr{key.Left}, toKeys: []*expr.Expr{key.Right}}})
		}
	}
	return links
}

// partners bounds, for the rows of an input in their worst order, how many rows of the join below it each is part of.
func (g *Graph) partners(input int, links []*link) stats.Steps {
	partners := stats.Steps{{Height: 1, Width: g.Inputs[input].Node.Estimated().High}}
	for _, l := range links {
		if l.from != input || l.kind != plan.InnerJoin && l.kind != plan.LeftJoin {
			continue
		}
		if !l.bounded {
			e := g.estimator
			fromKeys, toKeys := l.strictKeys()
			e.effort, l.bounded = 0, true
			l.fromSteps, l.toSteps = e.frequencies(g.Inputs[l.from].Node, fromKeys), e.frequencies(g.Inputs[l.to].Node, toKeys)
		}
		byRow := func(rows, _, keys float64) stats.Step { return stats.Step{Height: rows, Width: rows * keys} }
		byKey := l.toSteps.Zip(nil, byRow).Zip(g.partners(l.to, links), func(frequency, each, rows float64) stats.Step {
			return stats.Step{Height: frequency * each, Width: rows / max(frequency, math.SmallestNonzeroFloat64)}
		})
		factors := byKey.Zip(l.fromSteps, func(found, frequency, keys float64) stats.Step {
			return stats.Step{Height: found, Width: frequency * keys}
		})
		partners = partners.Zip(factors, func(so, factor, rows float64) stats.Step {
			if l.kind == plan.LeftJoin {
				factor = max(1, factor)
			}
			return stats.Step{Height: min(Unbounded, so*factor), Width: rows}
		})
	}
	return partners
}

// least knows the rows that outer joins keep, and the pairs that the frequent values of two whole tables make.
func (g *Graph) least(root int, set Set, links []*link) float64 {
	if slices.ContainsFunc(g.Conditions, func(c Condition) bool { return set.Has(c.Needs) }) {
		return 0
	}
	low, inner := g.Inputs[root].Node.Estimated().Low, 0
	for input := range set.All() {
		switch g.Inputs[input].Kind {
		case plan.InnerJoin:
			inner++
		case plan.SemiJoin, plan.AntiJoin:
			return 0
		}
	}
	if inner == 1 {
		return low
	}
	if l := links[:min(1, len(links))]; inner == 2 && len(l) == 1 && l[0].kind == plan.InnerJoin && len(l[0].fromKeys) == 1 {
		a, b := g.estimator.wholeColumn(g.Inputs[l[0].from].Node, l[0].fromKeys[0]), g.estimator.wholeColumn(g.Inputs[l[0].to].Node, l[0].toKeys[0])
		if a != nil && b != nil && a.Type.Is(b.Type) {
			return pairFrequent(a, b).least
		}
	}
	return 0
}

// wholeColumn returns the statistics of a column of a scan that gives all the rows of its table, or nil.
func (e *Estimator) wholeColumn(node plan.Node, value *expr.Expr) *stats.Column {
	if scan, ok := node.(*plan.Scan); ok && len(scan.Filters) == 0 && scan.Sample == nil && value.Op == expr.OpColumn {
		return e.relationOf(scan).column(scan.Positions[expr.Position(scan.Columns, value.ID)])
	}
	return nil
}
