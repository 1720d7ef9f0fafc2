package estimate

import (
	"math"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// tally describes a column that counts rows, which no table has statistics of.
type tally struct {
	// above returns the share of rows with a greater value. It is nil for a column of which only values is known.
	above func(value float64) float64
	// values is about how many there are.
	values float64
}

// groupSizes takes sizes to be geometric, which assumes nothing but their mean.
func groupSizes(mean, groups float64) tally {
	return tally{func(size float64) float64 { return math.Pow(1-1/max(1, mean), size) }, min(groups, 1+(mean-1)*math.Log1p(groups))}
}

// places takes all partitions to be of one size.
func places(size float64) tally {
	return tally{func(place float64) float64 { return max(0, 1-place/max(1, size)) }, max(1, size)}
}

func (e *Estimator) traceWindow(n *plan.Window) {
	rows := n.Input.Estimated().Rows / max(1, e.groups(n.Input, n.PartitionBy).Rows)
	for _, call := range n.Calls {
		switch call.Func.Window {
		case function.RowNumber, function.Rank, function.DenseRank:
			e.tallies[call.Result.ID] = places(rows)
		case function.Lag, function.Lead, function.FirstValue, function.LastValue, function.NthValue:
			e.resemble(call.Result, call.Args[0])
		case function.NotWindow:
			if call.Func.Computes != function.Count {
				e.traceCalls([]plan.AggregateCall{call.AggregateCall}, rows, 0)
			}
		}
	}
}

// traceBranchCounts describes the counts of the rows that each group has from some branches of a union, by which EXCEPT and
// INTERSECT decide. The groups of a smaller branch are taken to be among those of a larger.
func (e *Estimator) traceBranchCounts(n *plan.Aggregate, groups float64) {
	union, ok := n.Input.(*plan.Union)
	if !ok {
		return
	}
	for _, call := range n.Calls {
		if call.Func.Computes != function.Count || call.Filter == nil || call.Distinct {
			continue
		}
		if rows, present, ok := e.countedBranches(union, n.KeyExprs, call.Filter); ok {
			sizes, share := groupSizes(rows/max(1, present), present), min(1, present/max(1, groups))
			e.tallies[call.Result.ID] = tally{func(size float64) float64 { return share * sizes.above(size) }, max(1, sizes.values)}
		}
	}
}

// countedBranches returns the rows and groups of the branches that pass a filter, if it tests a constant of each.
func (e *Estimator) countedBranches(union *plan.Union, keys []*expr.Expr, filter *expr.Expr) (rows, groups float64, ok bool) {
	mark, sole := soleColumn(filter)
	position := expr.Position(union.Columns, mark.ID)
	if !sole || position < 0 {
		return 0, 0, false
	}
	test := e.valueTest(mark, []*expr.Expr{filter})
	for _, branch := range union.Branches {
		own := expr.Refs(branch.Output())
		constant := e.trace(own[position])
		if constant.Op != expr.OpConst {
			return 0, 0, false
		}
		passed, ok := test(vector.FromValues(mark.Type, constant.Value))
		if !ok {
			return 0, 0, false
		}
		if len(passed) > 0 {
			rows += branch.Estimated().Rows
			groups += e.groups(branch, expr.Map(keys, expr.Substitute(union.Columns, own).Apply)).Rows
		}
	}
	return rows, groups, true
}

// tallyOf returns the tally that a traced value is computed from.
func (e *Estimator) tallyOf(traced *expr.Expr) (expr.Column, tally, bool) {
	column, sole := soleColumn(traced)
	t, known := e.tallies[column.ID]
	return column, t, sole && known
}

// talliedSelectivity tests a condition on a value from each of a series of ranges, which widen by a tenth.
func (e *Estimator) talliedSelectivity(condition *expr.Expr) (share float64, ok bool) {
	condition = e.trace(condition)
	column, t, ok := e.tallyOf(condition)
	if !ok || t.above == nil {
		return 0, false
	}
	const singly, negligible = 128, 1e-9
	values, shares := vector.New(types.Int8), []float64(nil)
	if none := 1 - t.above(0); none > 0 {
		values.AppendInt(0)
		shares = append(shares, none)
	}
	for low := 0.0; t.above(low) > negligible && low < Unbounded; {
		high := low + 1
		if low >= singly {
			high = math.Floor(low * 1.1)
		}
		values.AppendInt(int64(high))
		shares, low = append(shares, t.above(low)-t.above(high)), high
	}
	passed, ok := e.valueTest(column, []*expr.Expr{condition})(values)
	for _, position := range passed {
		share += shares[position]
	}
	if share == 0 {
		// The test is for a value between those tried, or beyond the model.
		share = min(guessedEquality, 1/t.values)
	}
	return share, ok
}
