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
	fromBounds    = "bounds of files"
	fromGlimpse   = "a few pages"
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
	// Root is the whole plan. tables counts its scans, once that is asked.
	Root   plan.Node
	tables int

	// origins has the columns of the scans, under ids of their own: one plan can be estimated under several filters.
	origins map[expr.ColumnID]origin
	lineage expr.Substitution
	// alike has the columns whose lineage gives values like theirs, but not row by row.
	alike    expr.ColumnSet
	tallies  map[expr.ColumnID]tally
	scans    map[*plan.Scan]*relation
	ctes     map[*plan.CTE]definition
	standIns map[plan.Node]plan.Node
	// steps has all that was estimated, in order. thorough is set while they are taken again.
	steps    []func()
	thorough bool
	effort   int
}

// definition is what the readers of a CTE get.
type definition struct {
	plan.Node
	values []*expr.Expr
	// isWhole is false for the first round of a recursion, which the others only resemble.
	isWhole bool
}

// New readies an estimator whose exported fields are set.
func New(e Estimator) *Estimator {
	// Growing these from nothing is much of the work for a short statement.
	columns := 2 * len(e.Root.Output())
	e.origins, e.lineage, e.scans = make(map[expr.ColumnID]origin, columns/2), make(expr.Substitution, columns), map[*plan.Scan]*relation{}
	e.alike, e.tallies = expr.ColumnSet{}, map[expr.ColumnID]tally{}
	e.ctes, e.standIns = map[*plan.CTE]definition{}, map[plan.Node]plan.Node{}
	return &e
}

// Record takes a step of estimation, and remembers it for Refine.
func (e *Estimator) Record(step func()) {
	step()
	e.steps = append(e.steps, step)
}

// Later takes a step only when Refine is called.
func (e *Estimator) Later(step func()) { e.steps = append(e.steps, step) }

// IsThorough reports whether Refine has been called.
func (e *Estimator) IsThorough() bool { return e.thorough }

// Refine makes all estimates again, with a care that choosing the plan may not have been worth.
func (e *Estimator) Refine() {
	e.thorough = true
	for _, r := range e.scans {
		r.estimated, r.joined = nil, joined{fewest: map[int]float64{}}
	}
	for _, step := range e.steps {
		step()
	}
}

// Define says what the readers of a CTE get: all of its rows, or else those of a first round. Their estimate must be filled in.
func (e *Estimator) Define(cte *plan.CTE, rows plan.Node, isWhole bool) {
	e.Record(func() { e.ctes[cte] = definition{rows, expr.Map(expr.Refs(rows.Output()), e.trace), isWhole} })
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
	e.Record(func() { *node.Estimated() = e.node(node) })
}

func (e *Estimator) node(node plan.Node) plan.Estimate {
	if same := e.standIns[node]; same != nil {
		return *same.Estimated()
	}
	switch n := node.(type) {
	case *plan.Scan:
		r := e.relationOf(n)
		r.claimColumns()
		return r.estimate()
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
		e.traceUnion(n)
		var total stats.Count
		for _, branch := range n.Branches {
			total = total.Add(countOf(branch))
		}
		total.High = min(total.High, Unbounded)
		return estimate(total, fromInputs)
	case *plan.Window:
		e.traceWindow(n)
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
		for i, column := range n.Columns {
			e.resemble(column, definition.values[i])
		}
		if !definition.isWhole {
			return estimate(stats.Count{Rows: definition.Estimated().Rows, High: Unbounded}, fromGuess)
		}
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
	each, basis := float64(types.BoolInt(n.KeepsEmpty)), fromCount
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
