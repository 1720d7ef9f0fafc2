// Package optimizer turns the binder's plans into faster ones with the same results.
//
// Rewrites that always pay come first. Estimates then choose the order of joins, the side of each to build, and the
// order of filters. An estimate is made only when a choice or EXPLAIN depends on it, and none outlives its statement.
package optimizer

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/optimizer/internal/estimate"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
	"github.com/winnowdb/winnow/optimizer/internal/unnest"
	"github.com/winnowdb/winnow/sketches"
)

// Stats returns the statistics of a table as the statement sees it, or nil if it has none.
type Stats func(*schema.Table) *stats.Table

// Options says what a plan is made for.
type Options struct {
	Env *expr.Env
	// Stats may be nil. GuessOnly takes nothing from it but row counts.
	Stats     Stats
	GuessOnly bool
	// ErrorType decides which values count as frequent.
	ErrorType sketches.ErrorType
	// RuntimeFilters lets joins send their keys to scans.
	RuntimeFilters bool
	// Explain asks for the estimates and costs of every node, and not only those that a choice depends on.
	Explain bool
}

// Optimize returns a query with the same results. It holds for one statement, since stable functions are folded.
func Optimize(query *plan.Query, options Options) (*plan.Query, error) {
	if (isBareSelect(query) || isBareInsert(query.Root)) && !options.Explain {
		return query, nil
	}
	root, has := query.Root, survey(query.Root)
	wanted := root.Output()[:len(query.Results)]
	if has.ctes {
		root = rewrite.InlineCTEs(root)
	}
	// As in PostgreSQL, a constant that fails does no harm in a column that nothing reads.
	root, err := rewrite.Simplify(options.Env, rewrite.PruneColumns(root, wanted, false))
	if err != nil {
		return nil, err
	}
	if has.subqueries {
		root = unnest.Subqueries(root)
	}
	root = rewrite.PushFilters(options.Env, root)
	if has.aggregates {
		root = rewrite.SimplifyAggregates(root)
	}
	if has.limits {
		root = rewrite.PushLimits(root)
	}

	estimator := &estimate.Estimator{Env: options.Env, Table: options.Stats, GuessOnly: options.GuessOnly, ErrorType: options.ErrorType}
	root = newChooser(estimator, options).choose(root, options.Explain)
	root = rewrite.PruneColumns(root, wanted, true)
	if options.Explain {
		addCosts(estimator, root)
	}
	optimized := *query
	optimized.Root = root
	return &optimized, nil
}

// isBareSelect reports whether a query only gives one row of constants, as the health check of a pool does.
func isBareSelect(query *plan.Query) bool {
	project, ok := query.Root.(*plan.Project)
	if !ok || len(project.Exprs) != len(query.Results) {
		return false
	}
	values, ok := project.Input.(*plan.Values)
	return ok && len(values.Columns) == 0 && !slices.ContainsFunc(project.Exprs, func(e *expr.Expr) bool { return e.Op != expr.OpConst })
}

// isBareInsert reports whether a statement only adds one row that reads no table. Folding would cost more than computing it.
func isBareInsert(root plan.Node) bool {
	changes := 0
	for node := root; ; node = node.Inputs()[0] {
		switch n := node.(type) {
		case *plan.Project:
		case *plan.Modify:
			if changes++; n.Kind != plan.Insert || n.OnConflict != nil || n.Returning {
				return false
			}
		case *plan.Values:
			return changes == 1 && len(n.Rows) == 1 && !plan.ContainsExpr(root, func(e *expr.Expr) bool { return e.Op == expr.OpSubquery })
		default:
			return false
		}
	}
}

// features says which rewrites have anything to do.
type features struct {
	ctes, subqueries, aggregates, limits bool
}

func survey(root plan.Node) (has features) {
	plan.Walk(root, func(node plan.Node) {
		switch node.(type) {
		case *plan.With:
			has.ctes = true
		case *plan.Lateral:
			has.subqueries = true
		case *plan.Aggregate:
			has.aggregates = true
		case *plan.Limit:
			has.limits = true
		}
		has.subqueries = has.subqueries || len(plan.Subqueries(node)) > 0
	})
	return has
}
