package exec

import (
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// summarize answers from metadata, if that serves every call: count, min and max exactly, over a whole table, and
// approximate aggregates, with those beside them, over whole partitions too.
func (s *scope) summarize(n *plan.Aggregate) (result plan.Morsels, ok bool, err error) {
	scan, ok := n.Input.(*plan.Scan)
	approximate := slices.ContainsFunc(n.Calls, func(call plan.AggregateCall) bool { return call.Func.FromSketches != nil })
	if !ok || !approximate && len(n.Keys)+len(scan.Filters) > 0 || n.Sets != nil || scan.Sample != nil || scan.Source != nil {
		return nil, false, nil
	}
	source, err := s.Source(scan.Table)
	if counter, ok := source.(plan.Counter); ok && !approximate {
		return countAll(n, counter)
	}
	summarizer, ok := source.(plan.Summarizer)
	if !ok || err != nil {
		return nil, false, err
	}
	divisions := []plan.Division{{Summarize: summarizer.Summarize}}
	if approximate {
		bound := *scan
		bound.Filters = expr.Map(scan.Filters, s.prunable)
		if divisions, ok = summarizer.Divide(s.exprEnv, &bound, n.KeyExprs); !ok {
			return nil, false, nil
		}
	}
	rows := vector.NewBatch(expr.Types(n.Output()))
	for _, division := range divisions {
		row := slices.Clone(division.Keys)
		for _, call := range n.Calls {
			value, ok, err := summarizeCall(division, scan, call)
			if !ok || err != nil {
				return nil, false, err
			}
			row = append(row, value)
		}
		rows.AppendRow(row...)
	}
	if s.Summarized != nil {
		s.Summarized(scan)
	}
	return plan.SplitBatches(rows), true, nil
}

// countAll answers an aggregate that has nothing but count(*).
func countAll(n *plan.Aggregate, counter plan.Counter) (_ plan.Morsels, ok bool, _ error) {
	if slices.ContainsFunc(n.Calls, func(call plan.AggregateCall) bool {
		return call.Filter != nil || len(call.Args) > 0 || call.Func.Computes != function.Count
	}) {
		return nil, false, nil
	}
	count, err := counter.CountRows()
	if err != nil {
		return nil, false, err
	}
	rows := vector.NewBatch(expr.Types(n.Output()))
	rows.AppendRow(slices.Repeat([]types.Value{types.IntValue(count)}, len(n.Calls))...)
	return plan.SplitBatches(rows), true, nil
}

func summarizeCall(rows plan.Division, scan *plan.Scan, call plan.AggregateCall) (_ types.Value, ok bool, _ error) {
	f := call.Func
	if call.Filter != nil || call.Distinct || f.Computes == function.NoSummary && f.FromSketches == nil {
		return types.Null, false, nil
	}
	if len(call.Args) == 0 {
		return types.IntValue(rows.Summarize(schema.RowID).Rows), true, nil
	}
	arg := call.Args[0].Unwrap()
	if arg.Op != expr.OpColumn || !arg.Type.Is(call.Args[0].Type) && !(arg.Type.Bytewise() && call.Args[0].Type.Bytewise()) {
		return types.Null, false, nil
	}
	position := scan.Positions[expr.Position(scan.Columns, arg.ID)]
	if f.FromSketches != nil {
		return approximateCall(rows, position, call)
	}
	bounds := rows.Summarize(position)
	least, greatest, _ := bounds.Range()
	switch exact := bounds.Has(columnstore.Extremes|columnstore.NaNCount) && call.Args[0].Type.Base != types.CharOID; f.Computes {
	case function.Count:
		return types.IntValue(bounds.Rows - bounds.Nulls), bounds.Has(columnstore.NullCount), nil
	case function.Minimum:
		return least, exact, nil
	default:
		return greatest, exact, nil
	}
}

func approximateCall(rows plan.Division, position int, call plan.AggregateCall) (_ types.Value, ok bool, _ error) {
	var args []types.Value
	for _, arg := range call.Args[1:] {
		if arg.Op != expr.OpConst || arg.Value.Null {
			return types.Null, false, nil
		}
		args = append(args, arg.Value)
	}
	if position == schema.RowID {
		return types.Null, false, nil
	}
	sketches, ok := rows.Sketches(position)
	if sketches == nil {
		return types.Value{Null: !call.Func.ZeroIfEmpty}, ok, nil
	}
	return call.Func.FromSketches(sketches, args, call.Result.Type)
}
