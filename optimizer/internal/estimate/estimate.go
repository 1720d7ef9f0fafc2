// Package estimate guesses how many rows the nodes of a plan give.
//
// Exact knowledge comes first: a sketch that holds every value of its column, or a sample that holds the whole table.
// Otherwise each column's conditions are estimated from its sketches, and the sample says how the columns, and the
// tables of a join, depend on one another. Where there are no statistics, the named guesses stand in.
//
// For "carrier = 'UA' AND dep_delay > 60" over 336,776 rows: the sketch has 26,581 delays above 60, the fewer of
// the two. 2,590 sampled rows have such a delay and 370 of those are UA's, so the estimate is 26,581 × 370/2,590.
package estimate

import (
	"math"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
	"github.com/winnowdb/winnow/sketches"
)

// The guesses, which are PostgreSQL's unless they say otherwise.
const (
	// guessedRows is the size of a table, or of a function's set, that is not known.
	guessedRows = 1000
	// guessedElements is the length of an array.
	guessedElements = 10
	// guessedDistinct is the number of values of an expression.
	guessedDistinct = 200
	// These are the shares of rows that pass a test.
	guessedEquality = 0.005
	guessedRange    = 1.0 / 3
	guessedOther    = 0.5
	// guessedRounds is how often a recursive query's step runs.
	guessedRounds = 10
	// guessedPattern lies between PostgreSQL's figures for a long and a short pattern.
	guessedPattern = 0.05
)

// The names of what an estimate comes from.
const (
	fromCount     = "row count"
	fromSketch    = "frequent items"
	fromHistogram = "histogram"
	fromSample    = "sample"
	fromWhole     = "whole-table sample"
	fromDistinct  = "distinct counts"
	fromInputs    = "inputs"
	fromGuess     = "guess"
)

// Estimator serves one statement.
type Estimator struct {
	Env *expr.Env
	// Table returns nil for a table without statistics.
	Table func(*schema.Table) *stats.Table
	// GuessOnly uses nothing but the tables' row counts.
	GuessOnly bool
	ErrorType sketches.ErrorType

	// origins says which column of which scan a column repeats.
	origins map[expr.ColumnID]origin
	scans   map[*plan.Scan]*relation
	ctes    map[*plan.CTE]plan.Node
}

type origin struct {
	relation *relation
	position int
}

func (e *Estimator) init() {
	if e.origins == nil {
		e.origins, e.scans, e.ctes = map[expr.ColumnID]origin{}, map[*plan.Scan]*relation{}, map[*plan.CTE]plan.Node{}
	}
}

// Define says what the readers of a CTE get. Its estimate must be filled in.
func (e *Estimator) Define(cte *plan.CTE, definition plan.Node) {
	e.init()
	e.ctes[cte] = definition
}

func (e *Estimator) originOf(value *expr.Expr) (origin, bool) {
	o, ok := e.origins[value.Unwrap().ID]
	return o, ok && value.Unwrap().Op == expr.OpColumn
}

func (e *Estimator) repeat(columns []expr.Column, exprs []*expr.Expr) {
	for i, column := range columns {
		if o, ok := e.originOf(exprs[i]); ok {
			e.origins[column.ID] = o
		}
	}
}

func estimate(count stats.Count, basis string) plan.Estimate {
	return plan.Estimate{Rows: max(count.Low, min(count.Rows, count.High)), Low: count.Low, High: count.High, Basis: basis}
}

// Unbounded is the High of an estimate that has none.
const Unbounded = 1e18

func countOf(n plan.Node) stats.Count {
	estimate := n.Estimated()
	return stats.Count{Rows: estimate.Rows, Low: estimate.Low, High: estimate.High}
}

// Fill sets the estimate of a node from those of its inputs. Joins are estimated through a Graph.
func (e *Estimator) Fill(node plan.Node) {
	e.init()
	*node.Estimated() = e.node(node)
}

func (e *Estimator) node(node plan.Node) plan.Estimate {
	switch n := node.(type) {
	case *plan.Scan:
		return e.relationOf(n).estimate()
	case *plan.Values:
		return estimate(stats.Exactly(float64(len(n.Rows))), fromCount)
	case *plan.Filter:
		in := countOf(n.Input)
		return estimate(stats.Count{Rows: in.Rows * e.Selectivity(expr.And(n.Conditions...)), High: in.High}, fromInputs)
	case *plan.Project:
		e.repeat(n.Columns, n.Exprs)
	case *plan.Expand:
		return ExpandRows(n, countOf(n.Input))
	case *plan.Union:
		var total stats.Count
		for _, branch := range n.Branches {
			total = total.Add(countOf(branch))
		}
		return estimate(total, fromInputs)
	case *plan.Limit:
		return limitRows(n)
	case *plan.DistinctOn:
		return e.groups(n.Input, n.Keys)
	case *plan.Aggregate:
		return e.aggregate(n)
	case *plan.Lateral:
		left, right := countOf(n.Left), countOf(n.Right)
		each := right.Rows * e.Selectivity(expr.And(n.Conditions...))
		if n.Kind == plan.LeftJoin {
			each = max(1, each)
		}
		return estimate(stats.Count{Rows: left.Rows * each, High: min(Unbounded, left.High*max(1, right.High))}, fromInputs)
	case *plan.With:
		return *n.Input.Estimated()
	case *plan.CTEScan:
		definition := e.ctes[n.CTE]
		e.repeat(n.Columns, expr.Refs(definition.Output()))
		return *definition.Estimated()
	case *plan.Recursive:
		seed := countOf(n.Seed)
		return estimate(stats.Count{Rows: seed.Rows + guessedRounds*countOf(n.Step).Rows, Low: min(1, seed.Low), High: Unbounded}, fromGuess)
	}
	return *node.Inputs()[0].Estimated()
}

func limitRows(n *plan.Limit) plan.Estimate {
	count := countOf(n.Input)
	if offset, ok := rewrite.ConstantCount(n.Offset); ok {
		count = count.Sub(stats.Exactly(float64(offset)))
	} else if n.Offset != nil {
		count.Low = 0
	}
	if limit, ok := rewrite.ConstantCount(n.Count); ok {
		count.Rows, count.Low = min(count.Rows, float64(limit)), min(count.Low, float64(limit))
		if len(n.Ties) == 0 {
			count.High = min(count.High, float64(limit))
		}
	} else if n.Count != nil {
		count.Low = 0
	}
	return estimate(count, fromInputs)
}

// ExpandRows estimates the rows that set-returning functions make of some input.
func ExpandRows(n *plan.Expand, input stats.Count) plan.Estimate {
	each, basis := 0.0, fromCount
	for _, call := range n.Calls {
		rows, known := setRows(call.Call)
		if each = max(each, rows); !known {
			basis = fromGuess
		}
	}
	if basis == fromGuess {
		return estimate(stats.Count{Rows: input.Rows * each, High: Unbounded}, basis)
	}
	return estimate(stats.Count{Rows: input.Rows * each, Low: input.Low * each, High: input.High * each}, basis)
}

func setRows(call *expr.Expr) (rows float64, known bool) {
	if call.Op != expr.OpCall || call.Func.Expand == nil {
		return 1, true
	}
	for _, arg := range call.Args {
		if arg.Op != expr.OpConst || arg.Value.Null {
			if arg.Type.IsArray() {
				return guessedElements, false
			}
			return guessedRows, false
		}
	}
	if call.Func.Rows != nil {
		argTypes, args := make([]types.Type, len(call.Args)), make([]types.Value, len(call.Args))
		for i, arg := range call.Args {
			argTypes[i], args[i] = arg.Type, arg.Value
		}
		return call.Func.Rows(argTypes, args), true
	}
	return guessedRows, false
}

// Width returns the mean bytes in a row of some columns.
func (e *Estimator) Width(columns []expr.Column) int {
	const guessedVariableWidth = 32
	width := 0.0
	for _, column := range columns {
		if length := column.Type.Info().Length; length > 0 {
			width += float64(length)
		} else if known := e.columnOf(column.Ref()); known != nil {
			width += known.Width()
		} else {
			width += guessedVariableWidth
		}
	}
	return int(math.Round(width))
}

// columnOf returns the statistics of the table column that value repeats, or nil.
func (e *Estimator) columnOf(value *expr.Expr) *stats.Column {
	if o, ok := e.originOf(value); ok {
		return o.relation.column(o.position)
	}
	return nil
}
