package estimate

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// Statistics are of scans. A column further up borrows them through its lineage: an expression over the columns of scans
// whose values are like its own. That is exact through projections, and a likeness through unions and aggregates, so no bound rests on it.

// origin is a column of a scan.
type origin struct {
	relation *relation
	position int
}

// trace returns a value in terms of the columns of scans, as far as that is known.
func (e *Estimator) trace(value *expr.Expr) *expr.Expr { return e.lineage.Apply(value) }

func (e *Estimator) originOf(value *expr.Expr) (origin, bool) {
	value = unwrapped(value)
	if traced := e.lineage[value.ID]; traced != nil && value.Op == expr.OpColumn {
		value = unwrapped(traced)
	}
	o, ok := e.origins[value.ID]
	return o, ok && value.Op == expr.OpColumn
}

// unwrapped is Unwrap, except that it leaves text read as char, whose values compare without their trailing blanks.
func unwrapped(value *expr.Expr) *expr.Expr {
	if bare := value.Unwrap(); !bare.Type.Bytewise() || value.Type.Bytewise() {
		return bare
	}
	return value
}

// repeat says that some columns have the values of some expressions.
func (e *Estimator) repeat(columns []expr.Column, exprs []*expr.Expr) {
	for i, column := range columns {
		if traced := e.trace(exprs[i]); evaluable(traced) && rewrite.IsSmall(traced) {
			e.lineage[column.ID] = traced
		}
		if e.alike.Touches(exprs[i]) {
			e.alike[column.ID] = true
		}
	}
}

// resemble says that a column has values like those of an expression.
func (e *Estimator) resemble(column expr.Column, like *expr.Expr) {
	e.repeat([]expr.Column{column}, []*expr.Expr{like})
	e.alike[column.ID] = true
}

// soleRelation returns the scan that all the columns of a value come from, or nil.
func (e *Estimator) soleRelation(values ...*expr.Expr) (r *relation) {
	strays := func(part *expr.Expr) bool {
		if part.Op != expr.OpColumn {
			return false
		}
		o, ok := e.origins[part.ID]
		r = cmp.Or(r, o.relation)
		return !ok || r != o.relation
	}
	if slices.ContainsFunc(values, func(value *expr.Expr) bool { return e.trace(value).Contains(strays) }) {
		return nil
	}
	return r
}

// traceUnion takes the largest branch for all.
func (e *Estimator) traceUnion(n *plan.Union) {
	largest := n.Branches[0]
	for _, branch := range n.Branches {
		if branch.Estimated().Rows > largest.Estimated().Rows {
			largest = branch
		}
	}
	for i, column := range n.Columns {
		// A constant tells the branches apart, and so is unlike the others.
		if like := largest.Output()[i].Ref(); e.trace(like).Has(expr.OpColumn) {
			e.repeat([]expr.Column{column}, []*expr.Expr{like})
		} else {
			e.tallies[column.ID] = tally{values: float64(len(n.Branches))}
		}
	}
}

// traceCalls takes an extreme or a mean to be like its argument, and a sum like that times the rows in a group.
func (e *Estimator) traceCalls(calls []plan.AggregateCall, groupRows, groups float64) {
	for _, call := range calls {
		if call.Func.Computes == function.Count && call.Filter == nil && !call.Distinct {
			e.tallies[call.Result.ID] = groupSizes(groupRows, groups)
		}
		if len(call.Args) != 1 || call.Filter != nil {
			continue
		}
		like, converts := rewrite.Convert(call.Args[0], call.Result.Type.Bare())
		switch f := call.Func; {
		case !converts:
		case f.Computes == function.Minimum || f.Computes == function.Maximum || f.MeanOf != nil:
			e.resemble(call.Result, like)
		case f.Adds:
			factor, _ := rewrite.Convert(expr.Const(types.Int8, types.IntValue(int64(min(groupRows, Unbounded)+0.5))), like.Type)
			if times := function.Exact("*", like.Type, like.Type); times != nil && factor != nil {
				e.resemble(call.Result, expr.Call(times, like.Type, like, factor))
			}
		}
	}
}

// baseOf returns the scan whose rows a node gives, or nil.
func (e *Estimator) baseOf(node plan.Node) *relation {
	switch n := e.standIn(node).(type) {
	case *plan.Scan:
		if n.Sample == nil {
			return e.relationOf(n)
		}
	case *plan.Project, *plan.Sort, *plan.Window, *plan.Barrier:
		return e.baseOf(n.Inputs()[0])
	}
	return nil
}

// EstimateAs fills in the estimate of a node from another tree, which has its own, and the same rows and columns.
func (e *Estimator) EstimateAs(node, same plan.Node) {
	e.standIns[node] = same
	e.Fill(node)
}

func (e *Estimator) standIn(node plan.Node) plan.Node {
	if same := e.standIns[node]; same != nil {
		return same
	}
	return node
}

// joined is what the joins so far have shown of a relation.
type joined struct {
	// reached, unless nil, has those hits of the sample that have a partner.
	reached []uint32
	// fewest caps the distinct values of columns, by position.
	fewest map[int]float64
	// chosenBy, unless nil, are values of another relation that settle which row of this one is joined. share of them find one.
	chosenBy []*expr.Expr
	share    func() float64
}

// limitDomain notes that a column has no more than some values from here up.
func (e *Estimator) limitDomain(value *expr.Expr, most float64) {
	if o, ok := e.originOf(value); ok && most < cmp.Or(o.relation.fewest[o.position], Unbounded) {
		o.relation.fewest[o.position] = max(1, most)
	}
}

// enoughReached is the fewest sampled rows that say more of a join's values than all the sample does.
const enoughReached = 32

// settle notes what a whole join shows of its inputs, for the estimates above it.
func (g *Graph) settle() {
	e := g.estimator
	for _, class := range g.Classes {
		fewest := Unbounded
		for _, member := range class {
			if fewest = min(fewest, g.Inputs[member.Input].Node.Estimated().Rows); e.domain(member.Value) > 0 {
				fewest = min(fewest, e.domain(member.Value))
			}
		}
		for _, member := range class {
			e.limitDomain(member.Value, fewest)
		}
	}
	links, _ := g.span(g.all())
	if root := g.root(g.all()); g.care == byWalks {
		if r := e.baseOf(g.Inputs[root].Node); r != nil && r.sample() != nil {
			rows, _ := r.start()
			w, _ := g.walk(root, r, rows, links)
			if drawn := w.drawn(); len(drawn) >= enoughReached && len(drawn) < len(rows)/2 {
				r.reached = drawn
			}
		}
	}
	for _, l := range links {
		target, source := e.baseOf(g.Inputs[l.to].Node), e.soleRelation(l.fromKeys...)
		if l.kind != plan.InnerJoin || target == nil || source == nil || !target.isKey(l.toKeys) {
			continue
		}
		target.chosenBy, target.share = expr.Map(l.fromKeys, e.trace), func() float64 { return min(1, g.fanout(l)) }
		if g.care == bySketches {
			continue
		}
		if r := g.routeOf(l); r != nil && float64(r.from.Len()) >= nearlyAll*source.distinct(l.fromKeys) {
			target.reached = slices.DeleteFunc(append([]uint32{}, target.sample().hits...), func(row uint32) bool {
				return r.from.Find(r.to.Hashes[r.to.OfRow[row]]) == 0
			})
		}
	}
}
