package estimate

import (
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// A grouping that is put below some joins is estimated after them, and changes nothing that is known of their columns.

// Groups estimates the distinct values of some keys among the rows of a node that the joins above it keep.
func (e *Estimator) Groups(node plan.Node, keys []*expr.Expr) float64 {
	return e.groups(node, keys).Rows
}

// FillGrouping sets the estimate of such a grouping, and of the node that renames its keys.
func (e *Estimator) FillGrouping(grouping *plan.Aggregate, renamed plan.Node) {
	e.Record(func() {
		grouping.Estimate = e.groups(grouping.Input, grouping.KeyExprs)
		*renamed.Estimated() = grouping.Estimate
	})
}

// FillOverGrouping sets the estimate of a copy of a node, below which a grouping has been put.
func (e *Estimator) FillOverGrouping(node, original plan.Node, grouping *plan.Aggregate) {
	e.Record(func() {
		count, share := countOf(original), grouping.Rows/max(1, grouping.Input.Estimated().Rows)
		*node.Estimated() = estimate(stats.Count{Rows: max(count.Rows*share, min(count.Rows, grouping.Rows)), Low: min(1, count.Low), High: count.High}, fromInputs)
	})
}
