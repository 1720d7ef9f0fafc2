package exec

import (
	"slices"

	"github.com/winnowdb/winnow/internal/exec/internal/join"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// joinInput is one side of a join, with the columns that it is narrowed to and its keys among them.
type joinInput struct {
	node   plan.Node
	exprs  operands
	side   join.Side
	demand demand
}

func newJoinInput(node plan.Node, needed expr.ColumnSet, keys []*expr.Expr) *joinInput {
	columns := needed.Keep(node.Output())
	in := &joinInput{node: node, exprs: expr.Refs(columns)}
	in.side.Keys = in.exprs.addAll(keys)
	for _, key := range in.exprs[len(columns):] {
		columns = append(columns, expr.NewColumn("key", key.Type))
	}
	in.side.Columns = columns
	return in
}

func (s *scope) join(n *plan.Join, d demand) (plan.Morsels, error) {
	spec := &join.Spec{Env: s.exprEnv, Workers: s.workers, TempDir: s.TempDir, Join: n, Conditions: s.bind(n.Conditions)}
	var leftKeys, rightKeys []*expr.Expr
	for _, key := range n.Keys {
		leftKeys, rightKeys = append(leftKeys, key.Left), append(rightKeys, key.Right)
		spec.KeyTypes = append(spec.KeyTypes, join.KeyType(key.Left.Type, key.Right.Type))
	}
	needed := expr.SetOf(n.Output()).AddUsed(n.Conditions...)
	if n.First != nil {
		spec.First = &plan.FirstMatches{Order: plan.MapKeys(n.First.Order, s.outer.Apply), Count: n.First.Count}
		needed.AddUsed(plan.KeyExprs(n.First.Order)...)
	}
	probe, build := newJoinInput(n.Left, needed, leftKeys), newJoinInput(n.Right, needed, rightKeys)
	// Dropping a row of a side that can be padded with NULLs would make other rows, and not fewer.
	if n.Kind != plan.FullJoin {
		probe.demand = d.within(n.Left.Output())
	}
	if n.Kind == plan.InnerJoin {
		build.demand = d.within(n.Right.Output())
		probe.demand.filters = append(probe.demand.filters, acrossKeys(d.filters, rightKeys, leftKeys)...)
	}
	if n.Kind == plan.InnerJoin || n.Kind == plan.SemiJoin {
		build.demand.filters = append(build.demand.filters, acrossKeys(d.filters, leftKeys, rightKeys)...)
	}
	if n.BuildLeft {
		probe, build = build, probe
	}
	spec.Build, spec.Probe, spec.Thinned = build.side, probe.side, len(build.demand.filters) > 0
	build.demand.drained, build.demand.top, probe.demand.drained = true, nil, d.drained
	if n.Kind == plan.FullJoin || n.BuildLeft && n.Kind != plan.InnerJoin {
		probe.demand.top = nil
	}

	built, err := s.openProjected(build.node, build.exprs, build.demand)
	if err != nil {
		return nil, err
	}
	return join.Run(spec, built, func(filters []*expr.Expr) (plan.Morsels, error) {
		own := demand{filters: filters}.through(probe.side.Columns, probe.exprs)
		probe.demand.filters = slices.Concat(own.filters, probe.demand.filters)
		return s.openProjected(probe.node, probe.exprs, probe.demand)
	})
}

// acrossKeys restates the filters on one side's keys for the other's. A row that fails them matches only useless rows.
func acrossKeys(filters, from, to []*expr.Expr) []*expr.Expr {
	var columns []expr.Column
	var equals []*expr.Expr
	for i, key := range from {
		if key.Op == expr.OpColumn && key.Type.Is(to[i].Type) {
			columns, equals = append(columns, key.Column()), append(equals, to[i])
		}
	}
	return demand{filters: filters}.through(columns, equals).filters
}
