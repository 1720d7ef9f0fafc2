package optimizer

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
	"github.com/winnowdb/winnow/optimizer/internal/unnest"
)

// rule is one way to improve a plan.
type rule struct {
	name string
	// optional says that it changes nothing but speed. Without one of the others an expression can meet
	// rows that PostgreSQL would never give it, or a join can take very long.
	optional bool
	// wants reports whether a node of the binder's plan could give the rule work, as it is or after the rules ahead.
	// A rule that wants no node is not applied, and so costs next to nothing.
	wants func(surveyed) bool
	// apply returns a tree with the same rows. It is nil for a choice, which the chooser makes once the others have run.
	apply func(env *expr.Env, root plan.Node) plan.Node
	// consult is set in its place for a rule that asks about the tables.
	consult func(o *Options, root plan.Node) plan.Node
}

const (
	orderJoins       = "order_joins"
	orderFilters     = "order_filters"
	firstMatches     = "first_matches"
	groupBeforeJoins = "group_before_joins"
	recomputeCTEs    = "recompute_ctes"
	// allOptional names all the optional rules at once.
	allOptional = "optional"
)

// rules are in the order in which they run.
var rules = []rule{
	{name: "inline_ctes", wants: is[*plan.With], apply: rewrite.InlineCTEs},
	// As in PostgreSQL, a constant that fails does no harm in a column that nothing reads.
	{name: "prune_columns", wants: mayComputeInVain, apply: rewrite.PruneUnread},
	{name: "fold_constants", wants: computes, apply: rewrite.Simplify},
	{name: "hash_row_lists", optional: true, wants: hasLongList, apply: rewrite.HashRowLists},
	{name: "unnest_subqueries", optional: true, wants: isCorrelated, apply: unnest.Subqueries},
	{name: "narrow_outer_joins", optional: true, wants: padsRows, apply: rewrite.NarrowOuterJoins},
	{name: "push_filters", wants: selectsRows, apply: rewrite.PushFilters},
	{name: "read_leaves", optional: true, wants: asksPaths, consult: (*Options).readLeaves},
	{name: "join_not_in", optional: true, wants: isCorrelated, consult: (*Options).joinNotIn},
	{name: "simplify_aggregates", optional: true, wants: sharesWork, apply: rewrite.SimplifyAggregates},
	{name: "push_limits", wants: is[*plan.Limit], apply: rewrite.PushLimits},
	{name: orderJoins, optional: true},
	{name: orderFilters, optional: true},
	{name: firstMatches, optional: true},
	{name: groupBeforeJoins, optional: true},
	{name: recomputeCTEs, optional: true},
}

// CheckRules refuses a name that Options.Disabled cannot hold.
func CheckRules(names []string) error {
	known := []string{allOptional}
	for _, r := range rules {
		known = append(known, r.name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return pgerr.New(pgerr.InvalidParameterValue, "the planner has no rule %q", name).WithHint("Available values: %s.", strings.Join(known, ", "))
		}
	}
	return nil
}

func (o *Options) enables(name string) bool {
	optional := slices.ContainsFunc(rules, func(r rule) bool { return r.name == name && r.optional })
	return !slices.Contains(o.Disabled, name) && !(optional && slices.Contains(o.Disabled, allOptional))
}

func (o *Options) applyRules(root plan.Node, nodes []surveyed) plan.Node {
	for _, r := range rules {
		switch {
		case r.wants == nil || !slices.ContainsFunc(nodes, r.wants) || !o.enables(r.name):
		case r.consult != nil:
			root = r.consult(o, root)
		default:
			root = r.apply(o.Env, root)
		}
	}
	return root
}

// minJoinedMembers is the size of a table from which its values may not fit the set that answers NOT IN.
var minJoinedMembers = float64(128 * vector.BatchRows)

func (o *Options) joinNotIn(root plan.Node) plan.Node {
	return unnest.NotIn(o.Env, root, func(members plan.Node) bool { return o.mayHave(members, minJoinedMembers) })
}

// mayHave reports whether a tree reads a table of so many rows, or rows of unknown number. It makes no estimate.
func (o *Options) mayHave(node plan.Node, rows float64) bool {
	switch n := node.(type) {
	case *plan.Scan:
		if n.Source != nil || o.Stats == nil {
			return false
		}
		table := o.Stats(n.Table)
		return table != nil && float64(table.Rows()) >= rows
	case *plan.CTEScan, *plan.Expand:
		return true
	}
	return slices.ContainsFunc(node.Inputs(), func(input plan.Node) bool { return o.mayHave(input, rows) })
}

// surveyed is a node with its expressions.
type surveyed struct {
	plan.Node
	exprs []*expr.Expr
	// consumed says that the node above takes every column, whatever is read of its own.
	consumed bool
}

// survey appends all the nodes of a tree and of its subqueries.
func survey(nodes []surveyed, n plan.Node) []surveyed {
	exprs := plan.Exprs(n)
	nodes = append(nodes, surveyed{Node: n, exprs: exprs})
	for _, input := range n.Inputs() {
		place := len(nodes)
		nodes = survey(nodes, input)
		_, nodes[place].consumed = n.(*plan.Modify)
	}
	for _, e := range exprs {
		e.Walk(func(e *expr.Expr) {
			if e.Op == expr.OpSubquery {
				nodes = survey(nodes, plan.Subplan(e.Subquery))
			}
		})
	}
	return nodes
}

func is[N plan.Node](n surveyed) bool {
	_, ok := n.Node.(N)
	return ok
}

func computes(n surveyed) bool {
	return slices.ContainsFunc(n.exprs, func(e *expr.Expr) bool { return e.Op != expr.OpColumn && e.Op != expr.OpConst }) ||
		is[*plan.Aggregate](n) || is[*plan.Window](n)
}

// mayComputeInVain passes over a plain filter, all of which is needed.
func mayComputeInVain(n surveyed) bool {
	return computes(n) && (!n.consumed || !is[*plan.Project](n)) && (!is[*plan.Filter](n) || isCorrelated(n))
}

// offersChoice reports whether a node could give the chooser work.
func offersChoice(n surveyed) bool {
	return !is[*plan.Project](n) && !is[*plan.Values](n) && !is[*plan.Modify](n) || isCorrelated(n)
}

func hasLongList(n surveyed) bool {
	return is[*plan.Filter](n) && len(n.exprs) >= rewrite.MinHashedRows || slices.ContainsFunc(n.exprs, func(e *expr.Expr) bool {
		return e.Contains(func(e *expr.Expr) bool {
			return (e.Op == expr.OpOr || e.Op == expr.OpAnd) && len(e.Args) >= rewrite.MinHashedRows
		})
	})
}

func padsRows(n surveyed) bool {
	join, ok := n.Node.(*plan.Join)
	return ok && join.Kind != plan.InnerJoin
}

func isCorrelated(n surveyed) bool {
	return is[*plan.Lateral](n) || hasLongList(n) || slices.ContainsFunc(n.exprs, func(e *expr.Expr) bool { return e.Has(expr.OpSubquery) })
}

func selectsRows(n surveyed) bool {
	return is[*plan.Filter](n) || is[*plan.Join](n) || isCorrelated(n)
}

func sharesWork(n surveyed) bool {
	aggregate, ok := n.Node.(*plan.Aggregate)
	return ok && (len(aggregate.Keys) > 1 || len(aggregate.Sets) > 1 ||
		slices.ContainsFunc(aggregate.Calls, func(call plan.AggregateCall) bool { return len(call.Args) > 0 || len(aggregate.Calls) > 1 }))
}
