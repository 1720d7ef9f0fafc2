package optimizer

import (
	"math"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/optimizer/internal/estimate"
	"github.com/winnowdb/winnow/optimizer/internal/joinorder"
)

// costPerUnit brings the planner's units near PostgreSQL's, which postgres_fdw compares them with.
// There a row costs 0.01, and it is handled about ten times as slowly.
const costPerUnit = 0.001

// addCosts fills in the costs and widths that EXPLAIN shows.
func addCosts(estimator *estimate.Estimator, node plan.Node) {
	e := node.Estimated()
	e.Width, e.StartupCost, e.TotalCost = estimator.Width(node.Output()), 0, 0
	for _, subquery := range plan.Subqueries(node) {
		addCosts(estimator, plan.Subplan(subquery))
		e.StartupCost += plan.Subplan(subquery).Estimated().TotalCost
	}
	var inputRows float64
	e.TotalCost = e.StartupCost
	for _, input := range node.Inputs() {
		addCosts(estimator, input)
		below := input.Estimated()
		inputRows, e.StartupCost, e.TotalCost = inputRows+below.Rows, e.StartupCost+below.StartupCost, e.TotalCost+below.TotalCost
	}

	switch n := node.(type) {
	case *plan.Scan:
		work := e.Rows * float64(len(n.Output()))
		for _, filter := range n.Filters {
			work += estimator.TableRows(n) * float64(filter.Cost()) / float64(expr.ComparisonCost*len(n.Filters))
		}
		e.TotalCost += costPerUnit * max(work, e.Rows)
	case *plan.Join:
		probe, build := n.Left.Estimated(), n.Right.Estimated()
		if n.BuildLeft {
			probe, build = build, probe
		}
		e.StartupCost += build.TotalCost - build.StartupCost + costPerUnit*joinorder.Cost(build.Rows, 0, 0, true)
		e.TotalCost += costPerUnit * joinorder.Cost(build.Rows, probe.Rows, e.Rows, len(n.Keys) > 0)
	case *plan.Lateral:
		e.TotalCost += n.Left.Estimated().Rows * n.Right.Estimated().TotalCost
	case *plan.Sort, *plan.Window:
		e.TotalCost += costPerUnit * inputRows * math.Log2(2+inputRows)
		e.StartupCost = e.TotalCost
	case *plan.Aggregate:
		e.TotalCost += costPerUnit * joinorder.Cost(e.Rows, inputRows*float64(1+len(n.Calls)), 0, true)
		e.StartupCost = e.TotalCost
	case *plan.Limit:
		e.TotalCost = e.StartupCost + (e.TotalCost-e.StartupCost)*min(1, e.Rows/max(1, inputRows))
	case *plan.Project, *plan.Barrier:
	default:
		e.TotalCost += costPerUnit * max(inputRows, e.Rows)
	}
}
