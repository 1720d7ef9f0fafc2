package exec

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// A table often lies in the order of a column, by sort_by or by arrival. A sort, a window or a grouping whose key starts with that
// column then runs on one range of its values at a time. Each range is a morsel, which one worker reads, finishes and gives out:
// nothing is merged, memory holds a range and not the table, and the first rows come at once. Rows that are in order are not moved.
//
// The bounds of files only suggest the ranges. Filters enforce them, so the result is right however the rows lie.

// part is the rows of a scan that one run of such a node is for.
type part struct {
	scan   *plan.Scan
	filter *expr.Expr
	first  bool
}

func (p *part) open(source plan.Source, request *plan.ScanRequest) (plan.Morsels, error) {
	own := p.filter.Conjuncts()
	request.Scan.Filters, request.Part, request.PartFilters, request.LaterPart = append(own, request.Scan.Filters...), true, len(own), !p.first
	morsels, err := source.Open(request)
	if p.first || err != nil {
		return morsels, err
	}
	return laterPart{morsels}, nil
}

// laterPart leaves the table's totals to the first, so that the funnels of all add up to that of one scan.
type laterPart struct {
	plan.Morsels
}

func (l laterPart) Close() plan.Funnel {
	funnel := l.Morsels.Close()
	funnel.Partitions.Total, funnel.Files.Total, funnel.RowGroups.Total, funnel.Pages.Total = 0, 0, 0, 0
	return funnel
}

const (
	// partsPerWorker is how many parts keep the workers about equally busy.
	partsPerWorker = 4
	// maxRowsPerGroup is the size of groups above which they are so few that merging them costs nothing.
	maxRowsPerGroup = 64
)

// leadingKeys returns the keys of which any one keeps apart the rows that a node treats together.
func leadingKeys(node plan.Node) (keys []plan.SortKey) {
	var unordered []*expr.Expr
	switch n := node.(type) {
	case *plan.Sort:
		if n.Top == 0 {
			return n.Keys[:min(1, len(n.Keys))]
		}
	case *plan.Window:
		unordered = n.PartitionBy[:min(1, len(n.PartitionBy))]
	case *plan.Aggregate:
		approximate := slices.ContainsFunc(n.Calls, func(call plan.AggregateCall) bool { return call.Func.FromSketches != nil })
		if n.Sets == nil && !approximate && (n.Rows == 0 || n.Rows*maxRowsPerGroup >= n.Input.Estimated().Rows) {
			unordered = n.KeyExprs
		}
	}
	for _, key := range unordered {
		keys = append(keys, plan.SortKey{Expr: key})
	}
	return keys
}

// scannedColumn returns the scan beneath some filters and projections, and the place among its columns of a key above them.
// It declines a scan that may well give few rows, for which parts would cost more than they save.
func scannedColumn(node plan.Node, key *expr.Expr) (scan *plan.Scan, column int, ok bool) {
	for key.Op == expr.OpColumn && !slices.ContainsFunc(plan.Exprs(node), (*expr.Expr).IsVolatile) {
		switch n := node.(type) {
		case *plan.Filter:
			node = n.Input
		case *plan.Project:
			node, key = n.Input, n.Exprs[expr.Position(n.Columns, key.ID)]
		case *plan.Scan:
			column = expr.Position(n.Columns, key.ID)
			large := expr.Used(key).Covers(expr.And(n.Filters...)) || n.Rows >= manyScannedRows
			return n, column, large && n.Source == nil && n.Sample == nil && n.Positions[column] != schema.RowID && n.Table.HasFiles() && n.Table.Kind != schema.Foreign &&
				(key.Type.Kind() == types.Int || key.Type.Bytewise())
		default:
			return nil, 0, false
		}
	}
	return nil, 0, false
}

const manyScannedRows = 1 << 20

// inParts opens a node a part at a time, if it can.
func (s *scope) inParts(node plan.Node, d demand) (plan.Morsels, bool) {
	if s.part != nil || s.kernels != nil || len(d.filters) > 0 {
		return nil, false
	}
	for _, key := range leadingKeys(node) {
		scan, column, ok := scannedColumn(node.Inputs()[0], key.Expr)
		if !ok || slices.ContainsFunc(plan.Exprs(node), (*expr.Expr).IsVolatile) {
			continue
		}
		source, _ := s.Source(scan.Table) // if this fails, so does the scan
		if summarizer, ok := source.(plan.Summarizer); ok {
			bound := *scan
			bound.Filters = expr.Map(scan.Filters, s.prunable)
			if cuts := summarizer.Cuts(s.exprEnv, &bound, column, partsPerWorker*max(2, s.workers.Count)); cuts != nil {
				return s.openParts(node, scan, rangesOf(scan.Columns[column].Ref(), cuts, key), demand{top: d.top}), true
			}
		}
	}
	return nil, false
}

// rangesOf returns conditions of which every row meets one, in the order of a key.
func rangesOf(column *expr.Expr, cuts []types.Value, order plan.SortKey) []*expr.Expr {
	ranges := slices.Repeat([]*expr.Expr{expr.True}, len(cuts)+1)
	for i, cut := range cuts {
		value := expr.Const(column.Type, cut)
		ranges[i], ranges[i+1] = expr.And(ranges[i], expr.Predicate(expr.OpLt, column, value)), expr.Predicate(expr.OpGe, column, value)
	}
	if order.Descending {
		slices.Reverse(ranges)
	}
	if order.NullsFirst {
		return slices.Insert(ranges, 0, expr.IsNull(column))
	}
	return append(ranges, expr.IsNull(column))
}

func (s *scope) openParts(node plan.Node, scan *plan.Scan, ranges []*expr.Expr, d demand) plan.Morsels {
	node = plan.MapInputs(node, func(input plan.Node) plan.Node { return input })
	node.Estimated().Rows /= float64(len(ranges))
	starts := flow.Tasks(len(ranges), func(int) (flow.Next, error) { return flow.Over(&vector.Batch{Rows: 1}), nil })
	return flow.Through(s.workers.Context, starts, func() (flow.Stage, error) {
		return &partLoop{open: func(number int) (*flow.Iterator, error) {
			within := newScope(s.statement, s.workers.Alone(), s.outer, s.ctes).repeated()
			within.part = &part{scan, ranges[number], number == 0}
			rows, err := within.openNode(node, d)
			if err != nil {
				within.close()
				return nil, err
			}
			return within.workers.InOrder(flow.OnClose(rows, within.close)), nil
		}}, nil
	})
}

// partLoop is one worker's stage, which runs the part that has the number of its morsel.
type partLoop struct {
	open func(number int) (*flow.Iterator, error)
	rows *flow.Iterator
}

func (l *partLoop) Push(morsel int, _ *vector.Batch) (err error) {
	l.rows, err = l.open(morsel)
	return err
}

func (l *partLoop) Pull() (*vector.Batch, error) {
	batch, err := l.rows.Next()
	if batch == nil {
		l.Close()
	}
	return batch, err
}

// Close implements flow.Closer.
func (l *partLoop) Close() {
	if l.rows != nil {
		l.rows.Close()
		l.rows = nil
	}
}
