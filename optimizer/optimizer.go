// Package optimizer turns the binder's plans into faster ones with the same results.
//
// rules.go lists the rules. Those that always pay come first. Estimates then choose the order of joins, the side of each to build,
// and the order of filters. An estimate is made only when a choice or EXPLAIN depends on it, and none outlives its statement.
package optimizer

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/optimizer/internal/estimate"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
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
	// MayRead, unless nil, reports whether the role could read a table directly. A security barrier has then nothing to conceal.
	MayRead func(*schema.Table) bool
	// Disabled names the rules to leave out.
	Disabled []string
	// ErrorType decides which values count as frequent.
	ErrorType sketches.ErrorType
	// RuntimeFilters lets joins send their keys to scans.
	RuntimeFilters bool
	// Explain asks for the estimates and costs of every node, and not only those that a choice depends on.
	Explain bool
}

// Optimize returns a query with the same results. It holds for one statement, since stable functions are folded.
func Optimize(query *plan.Query, options Options) (_ *plan.Query, err error) {
	defer pgerr.Recover(&err)
	wanted := query.Root.Output()[:len(query.Results)]
	nodes := survey(make([]surveyed, 0, 8), query.Root)
	root := options.applyRules(rewrite.Projected(query.Root, wanted, nil), nodes)

	var estimator *estimate.Estimator
	if options.Explain || slices.ContainsFunc(nodes, offersChoice) {
		estimator = estimate.New(estimate.Estimator{Env: options.Env, Table: options.Stats, GuessOnly: options.GuessOnly, ErrorType: options.ErrorType, Root: root})
		root = newChooser(estimator, &options).choose(root, false)
	}
	if options.Explain {
		estimator.Refine()
	}
	root = rewrite.Narrow(options.Env, root, wanted)
	if options.Explain {
		addCosts(estimator, root)
	}
	optimized := *query
	optimized.Root = root
	return &optimized, nil
}
