package joinorder

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/optimizer/internal/estimate"
)

// classFilter describes a class of equal values.
type classFilter struct {
	// inputs has those with a member, and tested those whose member a runtime filter can test.
	inputs, tested estimate.Set
	// values is the most that a member has, or 0.
	values float64
}

func isTestable(e *expr.Expr) bool { return e.Op == expr.OpColumn && e.Type.Kind() == types.Int }

func (g *graph) classFilters() []classFilter {
	for _, class := range g.Classes[len(g.filters):] {
		var f classFilter
		for _, member := range class {
			if f.inputs |= estimate.Only(member.Input); isTestable(member.Value) {
				f.tested, f.values = f.tested|estimate.Only(member.Input), max(f.values, g.Estimator.Domain(member.Value))
			}
		}
		g.filters = append(g.filters, f)
	}
	return g.filters
}

// passingShare returns the share of the probing rows that the runtime filters of a join leave, given the rows that it makes.
// Those drop a row at its scan, and so spare it the joins on the way. A filter on the only key drops all that the join would.
// Each of several knows only its own key, which has at most a value for each built row.
func (g *graph) passingShare(build, probe *tree, rows float64) float64 {
	if !g.RuntimeFilters || rows >= probe.rows || probe.rows < estimate.MinFilteredRows || g.special(probe) != nil {
		return 1
	}
	if special := g.special(build); special != nil {
		if on := special.On; special.Kind == plan.SemiJoin && len(on) == 1 && on[0].Op == expr.OpEq && isTestable(on[0].Args[0]) && isTestable(on[0].Args[1]) {
			return rows / probe.rows
		}
		return 1
	}
	keys, tested, share := 0, 0, 1.0
	for _, f := range g.classFilters() {
		if f.inputs&build.set == 0 || f.inputs&probe.set == 0 {
			continue
		}
		if keys++; f.tested&probe.set != 0 {
			if tested++; f.values > build.rows {
				share *= build.rows / f.values
			}
		}
	}
	if keys == 1 && tested == 1 && !slices.ContainsFunc(g.Conditions, func(c estimate.Condition) bool { return completes(c, build, probe) }) {
		return rows / probe.rows
	}
	return max(share, rows/probe.rows)
}
