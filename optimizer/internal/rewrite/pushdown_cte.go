package rewrite

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// reading is a scan of a CTE, with the conditions that have come down to it.
type reading struct {
	columns    []expr.Column
	conditions []*expr.Expr
}

// with pushes into a shared definition what all its readers ask of it, once they are known. Each still tests its own conditions:
//
//	σp(C), σq(C)  =  σp(C'), σq(C')    where C' = σ(p OR q)(C)
//
// It declines a CTE that is written MATERIALIZED, or is volatile.
func (p pusher) with(n *plan.With, conditions []*expr.Expr) (rest []*expr.Expr) {
	n.Input, rest = p.into(n.Input, conditions)
	var wanted []*expr.Expr
	if readings := p.readings[n.CTE]; len(readings) > 0 && !n.CTE.Materialized && !plan.IsVolatile(n.Definition) {
		wanted = wantedOf(n.Definition, readings)
	}
	delete(p.readings, n.CTE)
	n.Definition = p.push(n.Definition, p.restate(wanted, nil))
	return rest
}

// wantedOf returns a condition that holds of each row of a definition that some reader keeps, or none.
func wantedOf(definition plan.Node, readings []reading) []*expr.Expr {
	var arms []*expr.Expr
	risky := expr.ColumnSet{}
	addRisky(definition, risky)
	for _, r := range readings {
		own, _ := Partition(expr.Map(r.conditions, expr.Substitute(r.columns, expr.Refs(definition.Output())).Apply), func(e *expr.Expr) bool {
			return !e.MayFail() && !e.IsVolatile() && !e.Has(expr.OpOuter) && !risky.Touches(e)
		})
		if len(own) == 0 {
			return nil
		}
		arms = append(arms, expr.And(own...))
	}
	return []*expr.Expr{expr.Or(withoutRepeats(arms)...)}
}

// addRisky adds the columns that are computed by something that can fail. A condition on one would take that
// along toward the scans, to rows that PostgreSQL, which computes a shared CTE as it is written, never gives it.
func addRisky(node plan.Node, risky expr.ColumnSet) {
	for _, input := range node.Inputs() {
		addRisky(input, risky)
	}
	add := func(columns []expr.Column, exprs []*expr.Expr) {
		for i, column := range columns {
			if exprs[i].MayFail() || risky.Touches(exprs[i]) {
				risky[column.ID] = true
			}
		}
	}
	switch n := node.(type) {
	case *plan.Project:
		add(n.Columns, n.Exprs)
	case *plan.Aggregate:
		add(n.Keys, n.KeyExprs)
	case *plan.Union:
		for _, branch := range n.Branches {
			add(n.Columns, expr.Refs(branch.Output()))
		}
	}
}

func (p pusher) noteReading(n *plan.CTEScan, conditions []*expr.Expr) {
	p.readings[n.CTE] = append(p.readings[n.CTE], reading{n.Columns, slices.Clone(conditions)})
}
