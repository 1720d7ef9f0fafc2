package estimate

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// glimpse returns a few rows of a column that has no statistics, or nil. Only a query of several tables has enough at stake.
func (r *relation) glimpse(position int) *stats.Glimpse {
	if r.table == nil || position < 0 || !r.table.IsOnRequest() || r.column(position) != nil || !r.readsSeveralTables() {
		return nil
	}
	glimpse, asked := r.glimpses[position]
	if !asked {
		if r.glimpses == nil {
			r.glimpses = map[int]*stats.Glimpse{}
		}
		glimpse = r.table.Glimpse(position)
		r.glimpses[position] = glimpse
	}
	return glimpse
}

func (e *Estimator) readsSeveralTables() bool {
	if e.tables == 0 {
		plan.Walk(e.Root, func(n plan.Node) {
			if _, isScan := n.(*plan.Scan); isScan {
				e.tables++
			}
		})
	}
	return e.tables > 1
}

// glimpseOf returns that of the column that value repeats, or nil.
func (e *Estimator) glimpseOf(value *expr.Expr) *stats.Glimpse {
	if o, ok := e.originOf(widened(value)); ok {
		return o.relation.glimpse(o.position)
	}
	return nil
}

func (e *Estimator) anyIsGlimpsed(values []*expr.Expr) bool {
	return slices.ContainsFunc(values, func(value *expr.Expr) bool { return e.glimpseOf(value) != nil })
}

// glimpsed improves on what the bounds of files make of a clause, unless its column is in an order that suits those better.
func (r *relation) glimpsed(c *clause, byBounds columnEstimate) columnEstimate {
	rows := r.considered()
	if byBounds.basis == fromBounds && (byBounds.Rows == 0 || byBounds.Rows == rows) || rows == 0 {
		return byBounds
	}
	g := r.glimpse(c.position)
	if g == nil || g.Clustered && byBounds.basis == fromBounds {
		return byBounds
	}
	hits, ok := r.valueTest(c.input, c.conditions)(g.Values)
	if !ok {
		return byBounds
	}
	prior, tested := byBounds.Rows/rows, float64(g.Values.Len())
	if listed := constraintOf(c.input.Type, c.conditions).oneOf; listed != nil {
		prior = min(1, float64(len(listed))/max(1, g.Distinct))
	}
	share := blend(float64(len(hits)), tested, prior, len(hits))
	if g.Clustered && tested < r.rows {
		// A run passes or fails as a whole, so it is one trial.
		const runs = 4
		share = (float64(len(hits))/tested*runs + prior) / (runs + 1)
	}
	return columnEstimate{stats.Count{Rows: rows * share, High: rows}, fromGlimpse}
}

// glimpsedGroups is groups for keys that have no statistics, which it takes to be independent.
func (r *relation) glimpsedGroups(keys []*expr.Expr) float64 {
	combinations := 1.0
	for _, key := range keys {
		domain := r.filteredDomain(key)
		if domain == 0 {
			domain = guessedDistinct
		}
		combinations = min(combinations*domain, r.rows)
	}
	return drawn(combinations, r.rows, r.rowsInUse())
}
