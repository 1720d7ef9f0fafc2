package optimizer

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// A CTE is worth computing again if it has minRecomputedRows, and half as many as it scans.
var minRecomputedRows = float64(32 * vector.BatchRows)

const (
	maxRecomputations = 4
	// maxRecomputedCost is the most that one of its expressions may cost.
	maxRecomputedCost = 4 * expr.ComparisonCost
)

// recomputes reports whether each reader of a CTE should run its definition, which has its estimates: keeping so many rows costs
// more than making them, and each reader's runtime filters then reach the scans. Scans and joins give the same rows every time.
// It declines unless every reader runs just once.
func (c *chooser) recomputes(n *plan.With) bool {
	rows := n.Definition.Estimated().Rows
	if n.CTE.Materialized || rows < minRecomputedRows || !c.enables(recomputeCTEs) {
		return false
	}
	scanned, cheap := 0.0, true
	plan.Walk(n.Definition, func(node plan.Node) {
		switch n := node.(type) {
		case *plan.Scan:
			scanned += c.estimator.TableRows(n)
			cheap = cheap && n.Source == nil && n.Sample == nil && n.Table.Kind != schema.Virtual
		case *plan.Project, *plan.Filter, *plan.Join, *plan.Union:
		default:
			cheap = false
		}
		cheap = cheap && !slices.ContainsFunc(plan.Exprs(node), func(e *expr.Expr) bool {
			return e.Cost() > maxRecomputedCost || e.IsVolatile() || e.Has(expr.OpSubquery)
		})
	})
	readers, once := rewrite.CountReaders(n.Input, n.CTE)
	return cheap && 2*rows >= scanned && once && readers <= maxRecomputations
}
