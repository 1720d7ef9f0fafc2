// Package leaves turns the paths within a table's documents and arrays into columns of its scan.
//
// A leaf cannot fail, so the scan may give it for any row. What a query computes from a path is then computed, in the
// same place, from the leaf of each form that the table's shapes leave possible:
//
//	(doc->>'n')::int > 5    doc.n:integer > 5                               if every n is an integer
//	                        doc.n:integer > 5 OR (doc.n)::int > 5           if some are strings
//	doc @> '{"t": ["x"]}'   (doc.t holds "x")
//
// Pruning, runtime filters and estimates then treat those as they do any column.
package leaves

import (
	"maps"
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// MayRead reports whether an expression asks anything that a leaf could answer.
func MayRead(e *expr.Expr) bool {
	return e.Contains(func(e *expr.Expr) bool {
		return e.Op == expr.OpCall && e.Func.Access != function.NoAccess || e.Op == expr.OpAny && e.Args[0].Op != expr.OpConst
	})
}

// Read returns a tree with the same rows, whose scans give leaves. tableOf returns nil for a scan that is to stay as it is.
func Read(env *expr.Env, root plan.Node, tableOf func(*plan.Scan) *stats.Table) plan.Node {
	r := &rewriter{env: env, tableOf: tableOf, spellings: map[*expr.Expr]*spelling{}}
	if rewritten := r.whole(root); r.changed {
		return rewrite.PruneUnread(env, rewritten)
	}
	return root
}

type rewriter struct {
	env     *expr.Env
	tableOf func(*plan.Scan) *stats.Table
	// spellings has the expressions that were made of leaves.
	spellings map[*expr.Expr]*spelling
	changed   bool
}

// scope has the place that each column of a node's output repeats.
type scope map[expr.ColumnID]place

// whole rewrites a tree whose output must stay as it is.
func (r *rewriter) whole(n plan.Node) plan.Node {
	rewritten, _ := r.visit(n)
	return rewrite.Projected(rewritten, n.Output(), nil)
}

// visit returns a copy of a node. Leaves of the places in the scope may yet be added to its output.
func (r *rewriter) visit(node plan.Node) (plan.Node, scope) {
	rewrite.CheckCancel(r.env)
	visible := scope{}
	open := func(input plan.Node) plan.Node {
		input, its := r.visit(input)
		maps.Copy(visible, its)
		return input
	}
	value := func(e *expr.Expr) *expr.Expr { return r.expression(visible, e, false) }
	switch n := node.(type) {
	case *plan.Scan:
		return r.scan(*n)
	case *plan.Project:
		return r.project(plan.MapInputs(n, open).(*plan.Project), visible)
	case *plan.Aggregate:
		return r.groupByLeaves(plan.MapExprs(plan.MapInputs(n, open), value).(*plan.Aggregate)), nil
	case *plan.Sort:
		return r.sortByLeaves(plan.MapExprs(plan.MapInputs(n, open), value).(*plan.Sort)), visible
	case *plan.With:
		with := *n
		with.Definition, with.Input = r.whole(n.Definition), open(n.Input)
		return &with, visible
	case *plan.Filter, *plan.Join:
		join, isJoin := n.(*plan.Join)
		filters := !isJoin || join.Kind != plan.MarkJoin && len(join.Keys) == 0
		return plan.MapExprs(plan.MapInputs(n, open), func(e *expr.Expr) *expr.Expr { return r.expression(visible, e, filters) }), visible
	case *plan.Lateral, *plan.Limit, *plan.Window, *plan.Expand, *plan.DistinctOn:
		return plan.MapExprs(plan.MapInputs(n, open), value), visible
	}
	return node.Map(r.whole, value), nil
}

func (r *rewriter) scan(n plan.Scan) (plan.Node, scope) {
	visible, filters := scope{}, n.Filters
	var from *source
	for i, position := range n.Positions {
		if !shred.Splits(n.Columns[i].Type) || n.IsLeaf(position) {
			continue
		}
		if from == nil {
			from = newSource(&n, r.tableOf(&n))
		}
		if from.table.HasLeaves() {
			visible[n.Columns[i].ID] = place{source: from, position: position}
		}
	}
	n.Filters = nil
	for _, filter := range filters {
		rewritten := r.expression(visible, filter, true)
		n.Filters = append(n.Filters, rewritten.Conjuncts()...)
		if rewritten != filter && !filter.Has(expr.OpSubquery) {
			n.Written, n.Wholes = append(slices.Clip(n.Written), filter), n.TableColumns()
		}
	}
	return &n, visible
}

// project passes on the leaves of each document that it passes on a part of.
func (r *rewriter) project(n *plan.Project, below scope) (plan.Node, scope) {
	visible, written := scope{}, n.Exprs
	n.Columns, n.Exprs = slices.Clip(n.Columns), slices.Clip(expr.Map(written, func(e *expr.Expr) *expr.Expr { return r.expression(below, e, false) }))
	for i, e := range written {
		if p, ok := below.placeOf(e); ok {
			visible[n.Columns[i].ID] = p
			p.carryThrough(n)
		}
	}
	return n, visible
}

// groupByLeaves groups and counts by a leaf where that is as good as what is made of it, and so makes that once for each group.
func (r *rewriter) groupByLeaves(n *plan.Aggregate) plan.Node {
	output, restored := n.Output(), expr.Substitution{}
	n.Keys = slices.Clone(n.Keys)
	for i, key := range n.KeyExprs {
		if t, ok := r.soleTerm(key); ok && t.keepsApart && n.Sets == nil {
			leaf := expr.NewColumn(t.leaf.Name, t.leaf.Type)
			restored[n.Keys[i].ID] = expr.Substitution{t.leaf.ID: leaf.Ref()}.Apply(t.value)
			n.Keys[i], n.KeyExprs[i] = leaf, t.leaf
		}
	}
	for i, call := range n.Calls {
		if call.Func.Computes != function.Count || len(call.Args) != 1 || len(call.OrderBy) > 0 {
			continue
		}
		if t, ok := r.soleTerm(call.Args[0]); ok && t.keepsApart {
			n.Calls[i].Args = []*expr.Expr{t.leaf}
		}
	}
	r.addAtOneScale(n, restored)
	return rewrite.Projected(n, output, restored)
}

// sortByLeaves sorts by a leaf that has the order of a key, which lets a top-N skip pages.
func (r *rewriter) sortByLeaves(n *plan.Sort) plan.Node {
	below, isProject := n.Input.(*plan.Project)
	for i, key := range n.Keys {
		computed := key.Expr
		if isProject && computed.Op == expr.OpColumn {
			computed = expr.Substitute(below.Columns, below.Exprs).Apply(computed)
		}
		if t, ok := r.soleTerm(computed); ok && t.keepsOrder {
			if n.Keys[i].Expr = t.leaf; isProject {
				carry(below, t.leaf.Column())
			}
		}
	}
	return n
}

// soleTerm returns that of an expression that is made from one leaf, and is not just that leaf.
func (r *rewriter) soleTerm(e *expr.Expr) (term, bool) {
	if s := r.spellings[e]; s != nil && len(s.terms) == 1 && s.terms[0].value != s.terms[0].leaf {
		return s.terms[0], true
	}
	return term{}, false
}
