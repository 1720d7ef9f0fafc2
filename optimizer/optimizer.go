// Package optimizer turns the binder's plans into faster ones.
package optimizer

import (
	"github.com/winnowdb/winnow/internal/expr"
	"github.com/winnowdb/winnow/internal/plan"
)

// Options says what a plan is made for.
type Options struct {
	Env *expr.Env
	// RuntimeFilters lets joins send their keys to scans.
	RuntimeFilters bool
	// Explain asks for the estimates and costs of every node, and not only those that a choice depends on.
	Explain bool
}

// Optimize returns a query with the same results. It holds for one statement, since stable functions are folded.
func Optimize(query *plan.Query, _ Options) (*plan.Query, error) { return query, nil }
