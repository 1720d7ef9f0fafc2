// Package pregroup groups the rows of one side of some joins before it is joined (Yan and Larson, 1995):
//
//	Γ[g; f(x)](A ⋈ B)  =  Γ[g; f'(p)](Γ[k; p = f(x)](A) ⋈ B)
//
// where x reads only A, k is all else that is read of A, and f' combines the partial results of f. Rows of A that agree in k
// meet the same rows of B and fall in the same groups, so no key need be unique. It pays where many rows agree, as sales do in
// their customer: the joins, and the grouping by the customer's names, then see a row for each customer.
package pregroup

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/optimizer/internal/estimate"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// Costs are for a row, in about nanoseconds, as measured.
const (
	joinCost, passCost, numberKeyCost, textKeyCost, callCost = 4, 2, 2, 9, 2
	// groupCost is for each group of the lower step, and missCost for each of its rows once it has over cachedGroups.
	groupCost, missCost, cachedGroups = 40, 10, 1 << 17
	// margin is the share of the work that may remain, which leaves room for the error of the estimates.
	margin = 0.7
	// minGroupRows does the same for the groups, which are more often too few than too many.
	minGroupRows = 4
)

// MinRows is the size of a side below which the estimates cost more than could be saved.
var MinRows = float64(32 * vector.BatchRows)

// Suits reports whether an aggregation is of joins, and does not depend on the order of their rows.
func Suits(n *plan.Aggregate) bool {
	if slices.ContainsFunc(n.Calls, func(call plan.AggregateCall) bool { return !call.Func.Associative }) || !isPlain(n) {
		return false
	}
	for below := n.Input; isPlain(below); below = below.Inputs()[0] {
		switch below.(type) {
		case *plan.Join:
			return true
		case *plan.Project, *plan.Filter:
		default:
			return false
		}
	}
	return false
}

func isPlain(n plan.Node) bool {
	return !slices.ContainsFunc(plan.Exprs(n), func(e *expr.Expr) bool { return e.IsVolatile() || e.Has(expr.OpSubquery) })
}

// Apply returns n, or a cheaper tree with its rows and columns. n suits, and its joins are planned and have their estimates.
func Apply(e *estimate.Estimator, n *plan.Aggregate) plan.Node {
	upper := overJoins(n)
	path := pathFrom(upper.Input)
	var best *choice
	for depth := range path {
		if c := consider(e, upper, path[:depth+1]); c != nil && (best == nil || c.saving > best.saving) {
			best = c
		}
	}
	if best == nil {
		return n
	}
	if n.Basis == "" {
		e.Fill(n)
	}
	upper.Input, upper.Calls = best.build(e), best.upper
	e.EstimateAs(upper, n)
	result := rewrite.Projected(upper, n.Output(), best.results)
	e.EstimateAs(result, n)
	return result
}

// overJoins returns a copy of n that has taken in the projections beneath it.
func overJoins(n *plan.Aggregate) *plan.Aggregate {
	merged := *n
	for {
		project, ok := merged.Input.(*plan.Project)
		if !ok || rewrite.Multiplies(project) {
			return &merged
		}
		merged = *plan.MapExprs(&merged, expr.Substitute(project.Columns, project.Exprs).Apply).(*plan.Aggregate)
		merged.Input = project.Input
	}
}

// step leads from a join or a filter to one of its inputs.
type step struct {
	from, to plan.Node
	// rows is how many come from there, once the runtime filters of this join and those above have done their work.
	rows float64
	// padded says that the input, or one above it, is the right side of a left join.
	padded bool
}

// pathFrom follows the larger side of each join, for as long as it is large.
func pathFrom(node plan.Node) (path []step) {
	for share, padded := 1.0, false; isPlain(node); {
		var next plan.Node
		switch n := node.(type) {
		case *plan.Filter:
			next = n.Input
		case *plan.Join:
			toRight := n.Right.Estimated().Rows > n.Left.Estimated().Rows && (n.Kind == plan.InnerJoin || n.Kind == plan.LeftJoin)
			if next = n.Left; toRight {
				next, padded = n.Right, padded || n.Kind == plan.LeftJoin
			}
			if n.Kind == plan.FullJoin {
				return path
			}
			if toRight == n.BuildLeft && slices.ContainsFunc(n.Keys, func(key plan.JoinKey) bool { return key.FiltersProbe }) {
				share *= min(1, n.Rows/max(1, next.Estimated().Rows))
			}
		}
		if next == nil || share*next.Estimated().Rows < MinRows {
			break
		}
		path, node = append(path, step{node, next, share * next.Estimated().Rows, padded}), next
	}
	return path
}

// choice is to group at the end of a path.
type choice struct {
	*split
	path   []step
	keys   []expr.Column
	saving float64
}

// consider returns nil unless grouping at the end of a path is right, and pays.
func consider(e *estimate.Estimator, n *plan.Aggregate, path []step) *choice {
	last := path[len(path)-1]
	if _, joins := last.from.(*plan.Join); !joins {
		return nil
	}
	s, ok := splitCalls(n.Calls, expr.SetOf(last.to.Output()), last.padded)
	if !ok {
		return nil
	}
	read := expr.Used(plan.Exprs(&plan.Aggregate{KeyExprs: n.KeyExprs, Calls: s.upper})...)
	before := n.Input.Estimated().Rows * float64(max(1, len(n.Sets))) * rowCost(n.KeyExprs, n.Calls)
	for _, step := range path {
		read.AddUsed(plan.Exprs(step.from)...)
		before += joinCost * step.rows
	}
	c := &choice{split: s, path: path, keys: read.Keep(last.to.Output())}
	// Without keys there would be a group even for no rows.
	if len(c.keys) == 0 || slices.ContainsFunc(c.keys, func(key expr.Column) bool { return !rewrite.EqualMeansSame(key.Type) }) {
		return nil
	}
	after := last.rows * (passCost + rowCost(expr.Refs(c.keys), s.lower))
	if after >= margin*before {
		return nil
	}
	groups := min(last.rows, e.Groups(last.to, expr.Refs(c.keys)))
	if after += groups*groupCost + before*groups/last.rows; groups > cachedGroups {
		after += missCost * last.rows
	}
	if c.saving = before - after; after >= margin*before || last.rows < minGroupRows*groups {
		return nil
	}
	return c
}

// rowCost returns what a grouping spends on each row.
func rowCost(keys []*expr.Expr, calls []plan.AggregateCall) (cost float64) {
	for _, key := range keys {
		if cost += numberKeyCost; key.Type.Kind() == types.Bytes {
			cost += textKeyCost
		}
	}
	for _, call := range calls {
		cost += callCost
		for _, arg := range call.Args {
			cost += float64(arg.Cost()) / expr.ComparisonCost
		}
	}
	return cost
}

// build returns a copy of the path, over the lower step.
func (c *choice) build(e *estimate.Estimator) plan.Node {
	last := c.path[len(c.path)-1]
	lower := &plan.Aggregate{Input: last.to, KeyExprs: expr.Refs(c.keys), Calls: c.lower}
	for _, key := range c.keys {
		lower.Keys = append(lower.Keys, expr.NewColumn(key.Name, key.Type))
	}
	columns := slices.Concat(c.keys, lower.Output()[len(c.keys):])
	node := rewrite.Projected(lower, columns, expr.Substitute(c.keys, expr.Refs(lower.Keys)))
	e.FillGrouping(lower, node)
	for _, step := range slices.Backward(c.path) {
		below := node
		node = plan.MapInputs(step.from, func(input plan.Node) plan.Node {
			if input == step.to {
				return below
			}
			return input
		})
		e.FillOverGrouping(node, step.from, lower)
	}
	return node
}
