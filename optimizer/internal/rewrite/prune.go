package rewrite

import (
	"maps"
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// PruneUnread drops the columns that nothing reads.
func PruneUnread(env *expr.Env, root plan.Node) plan.Node {
	return (&pruner{env: env, read: map[*plan.CTE]map[int]bool{}}).exactly(root, root.Output())
}

// Narrow leaves the root with just the wanted columns, and narrows the output of scans and joins too. No rule may run after it.
func Narrow(env *expr.Env, root plan.Node, wanted []expr.Column) plan.Node {
	return (&pruner{env: env, final: true, read: map[*plan.CTE]map[int]bool{}}).exactly(root, wanted)
}

type pruner struct {
	env   *expr.Env
	final bool
	// read holds the positions that the readers of each CTE need.
	read map[*plan.CTE]map[int]bool
}

func (p *pruner) exactly(n plan.Node, columns []expr.Column) plan.Node {
	pruned := p.prune(n, expr.SetOf(columns))
	if project, ok := pruned.(*plan.Project); ok && !slices.ContainsFunc(project.Exprs, (*expr.Expr).IsVolatile) {
		if slices.Equal(project.Columns, columns) {
			return project
		}
		computed := expr.Substitute(project.Columns, project.Exprs)
		project.Columns, project.Exprs = columns, make([]*expr.Expr, len(columns))
		for i, column := range columns {
			project.Exprs[i] = computed[column.ID]
		}
		return project
	}
	return Projected(pruned, columns, nil)
}

func (p *pruner) subqueries(e *expr.Expr) *expr.Expr {
	return mapSubqueries(e, func(subquery *expr.Subquery) {
		root := plan.Subplan(subquery)
		switch subquery.Kind {
		case expr.SubqueryExists:
			subquery.Plan = p.exactly(root, nil)
		case expr.SubqueryAny:
			subquery.Test = p.subqueries(subquery.Test)
			subquery.Plan = p.exactly(root, expr.Used(subquery.Test).Keep(root.Output()))
		default:
			subquery.Plan = p.exactly(root, root.Output()[:1])
		}
	})
}

// keepAt returns the items at the positions where keep holds. If it holds at all, they are not copied.
func keepAt[T any](items []T, keep func(i int) bool) []T {
	first := 0
	for first < len(items) && keep(first) {
		first++
	}
	kept := items[:first:first]
	for i := first + 1; i < len(items); i++ {
		if keep(i) {
			kept = append(kept, items[i])
		}
	}
	return kept
}

// prune returns a node whose output has at least those of its columns that are needed.
func (p *pruner) prune(node plan.Node, needed expr.ColumnSet) plan.Node {
	CheckCancel(p.env)
	if n, ok := node.(*plan.Project); ok {
		return p.project(n, needed)
	}
	node = plan.MapExprs(dropUnneeded(node, needed), p.subqueries)
	switch n := node.(type) {
	case *plan.Scan:
		p.scan(n, needed)
		return n
	case *plan.Aggregate:
		n.Input = p.prune(n.Input, expr.Used(plan.Exprs(n)...))
		return n
	case *plan.Union:
		keep := func(i int) bool { return i < len(n.Columns) && needed[n.Columns[i].ID] }
		for i, branch := range n.Branches {
			n.Branches[i] = p.exactly(branch, keepAt(branch.Output(), keep))
		}
		n.Columns = keepAt(n.Columns, keep)
		return n
	case *plan.CTEScan:
		p.noteRead(n, needed)
		return n
	case *plan.With:
		n.Input = p.prune(n.Input, needed)
		n.Definition = p.definition(n)
		return n
	case *plan.Modify:
		n.Input = p.exactly(n.Input, n.Input.Output())
		return n
	case *plan.Recursive:
		return plan.MapInputs(n, func(input plan.Node) plan.Node { return p.exactly(input, input.Output()) })
	}

	below, exprs := needed, plan.Exprs(node)
	if slices.ContainsFunc(exprs, func(e *expr.Expr) bool { return !needed.Covers(e) }) {
		below = maps.Clone(needed).AddUsed(exprs...)
	}
	node = plan.MapInputs(node, func(input plan.Node) plan.Node {
		switch node.(type) {
		case *plan.Sort, *plan.Window:
			return p.exactly(input, below.Keep(input.Output()))
		}
		return p.prune(input, below)
	})
	switch n := node.(type) {
	case *plan.Join:
		if p.final {
			n.Keep = needed.Keep(n.Output())
		}
	case *plan.Window:
		if len(n.Calls) == 0 {
			return n.Input
		}
	}
	return node
}

// project keeps a volatile expression, for what it does.
func (p *pruner) project(n *plan.Project, needed expr.ColumnSet) plan.Node {
	kept := *n
	keep := func(i int) bool { return needed[n.Columns[i].ID] || n.Exprs[i].IsVolatile() }
	kept.Columns, kept.Exprs = keepAt(n.Columns, keep), expr.Map(keepAt(n.Exprs, keep), p.subqueries)
	kept.Input = p.prune(n.Input, make(expr.ColumnSet, len(kept.Exprs)).AddUsed(kept.Exprs...))
	return mergeProjects(&kept)
}

// dropUnneeded removes the calls that a node makes in vain. Like project, it keeps what is volatile.
func dropUnneeded(node plan.Node, needed expr.ColumnSet) plan.Node {
	keeps := func(call plan.AggregateCall) bool {
		return needed[call.Result.ID] || call.Filter != nil && call.Filter.IsVolatile() ||
			slices.ContainsFunc(slices.Concat(call.Args, plan.KeyExprs(call.OrderBy)), (*expr.Expr).IsVolatile)
	}
	switch n := node.(type) {
	case *plan.Aggregate:
		kept := *n
		kept.Calls = keepAt(n.Calls, func(i int) bool { return keeps(n.Calls[i]) })
		return &kept
	case *plan.Window:
		kept := *n
		kept.Calls = keepAt(n.Calls, func(i int) bool { return keeps(n.Calls[i].AggregateCall) })
		return &kept
	}
	return node
}

func (p *pruner) scan(n *plan.Scan, needed expr.ColumnSet) {
	filtered := expr.Used(n.Filters...)
	given := func(i int) bool { return needed[n.Columns[i].ID] }
	tested := func(i int) bool { return !given(i) && filtered[n.Columns[i].ID] }
	filterOnly := keepAt(n.Columns, tested)
	n.Positions = append(keepAt(n.Positions, given), keepAt(n.Positions, tested)...)
	n.Columns = append(keepAt(n.Columns, given), filterOnly...)
	if p.final {
		n.FilterOnly = len(filterOnly)
	}
}

func (p *pruner) noteRead(n *plan.CTEScan, needed expr.ColumnSet) {
	if p.read[n.CTE] == nil {
		p.read[n.CTE] = map[int]bool{}
	}
	for i, column := range n.Columns {
		p.read[n.CTE][i] = p.read[n.CTE][i] || needed[column.ID]
	}
}

// definition makes NULLs of the columns of a CTE that nothing reads, so that the others keep their positions.
func (p *pruner) definition(n *plan.With) plan.Node {
	columns, unread := n.Definition.Output(), expr.Substitution{}
	for i, column := range columns {
		if !p.read[n.CTE][i] {
			unread[column.ID] = expr.Null(column.Type)
		}
	}
	return Projected(p.exactly(n.Definition, keepAt(columns, func(i int) bool { return p.read[n.CTE][i] })), columns, unread)
}

// mergeProjects makes one step of two, if either only renames.
func mergeProjects(upper *plan.Project) plan.Node {
	lower, ok := upper.Input.(*plan.Project)
	if !ok {
		return upper
	}
	computes := func(e *expr.Expr) bool { return !isColumn(e) }
	if slices.ContainsFunc(lower.Exprs, computes) &&
		(slices.ContainsFunc(upper.Exprs, computes) || slices.ContainsFunc(lower.Exprs, (*expr.Expr).IsVolatile)) {
		return upper
	}
	computed := expr.Substitute(lower.Columns, lower.Exprs)
	upper.Input, upper.Exprs = lower.Input, expr.Map(upper.Exprs, computed.Apply)
	return upper
}
