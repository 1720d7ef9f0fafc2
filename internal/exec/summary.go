package exec

import (
	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// summarize answers count, min and max over a whole table from its metadata, if that is exact for every call.
func (s *scope) summarize(n *plan.Aggregate) (result plan.Morsels, ok bool, err error) {
	scan, ok := n.Input.(*plan.Scan)
	if !ok || len(n.Keys) > 0 || n.Sets != nil || len(scan.Filters) > 0 || scan.Sample != nil || scan.Source != nil {
		return nil, false, nil
	}
	source, err := s.Source(scan.Table)
	summarizer, ok := source.(plan.Summarizer)
	if !ok || err != nil {
		return nil, false, err
	}
	row := make([]types.Value, len(n.Calls))
	for i, call := range n.Calls {
		if row[i], ok = summarizeCall(summarizer, scan, call); !ok {
			return nil, false, nil
		}
	}
	rows := vector.NewBatch(expr.Types(n.Output()))
	rows.AppendRow(row...)
	return plan.SplitBatches(rows), true, nil
}

func summarizeCall(source plan.Summarizer, scan *plan.Scan, call plan.AggregateCall) (types.Value, bool) {
	computes := call.Func.Computes
	if call.Filter != nil || call.Distinct || computes == function.NoSummary {
		return types.Null, false
	}
	if len(call.Args) == 0 {
		return types.IntValue(source.Summarize(schema.RowID).Rows), true
	}
	arg := call.Args[0].Unwrap()
	if arg.Op != expr.OpColumn || !arg.Type.Is(call.Args[0].Type) && arg.Type.Base != types.VarcharOID {
		return types.Null, false
	}
	bounds := source.Summarize(scan.Positions[expr.Position(scan.Columns, arg.ID)])
	least, greatest, _ := bounds.Range()
	switch exact := bounds.Has(columnstore.Extremes|columnstore.NaNCount) && call.Args[0].Type.Base != types.CharOID; computes {
	case function.Count:
		return types.IntValue(bounds.Rows - bounds.Nulls), bounds.Has(columnstore.NullCount)
	case function.Minimum:
		return least, exact
	default:
		return greatest, exact
	}
}
