package exec

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/exec/internal/window"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/extsort"
	"github.com/winnowdb/winnow/internal/value/types"
)

func (s *scope) window(n *plan.Window, d demand) (_ plan.Morsels, err error) {
	in := newCallInput(n.Input.Output())
	in.operands = expr.Refs(n.Input.Output())
	spec := &window.Spec{Env: s.Function, TempDir: s.TempDir, Passed: len(in.operands)}
	spec.PartitionBy, spec.OrderBy = in.addAll(n.PartitionBy), in.addKeys(n.OrderBy)
	for _, call := range n.Calls {
		added := window.Call{Call: in.addCall(call.AggregateCall), Unit: call.Frame.Unit, Exclude: call.Frame.Exclude}
		if added.Start, err = s.frameBound(call.Frame.Start, "starting", in); err != nil {
			return nil, err
		}
		if added.End, err = s.frameBound(call.Frame.End, "ending", in); err != nil {
			return nil, err
		}
		spec.Calls = append(spec.Calls, added)
	}
	spec.Types = in.types()

	// A filter on the partitioning drops whole partitions.
	below := allRows
	for _, filter := range d.filters {
		if slices.ContainsFunc(n.PartitionBy, func(key *expr.Expr) bool { return key.Op == expr.OpColumn && expr.Used(key).Covers(filter) }) {
			below.filters = append(below.filters, filter)
		}
	}
	var keys []extsort.Key
	for _, position := range spec.PartitionBy {
		keys = append(keys, extsort.Key{Column: position})
	}
	if keys = append(keys, spec.OrderBy...); len(keys) == 0 {
		below.drained = d.drained
	}
	input, err := s.openCallInput(n.Input, in, below)
	if err != nil {
		return nil, err
	}
	if len(keys) == 0 {
		rows := s.workers.InOrder(input)
		return flow.OnClose(window.Run(spec, rows.Next), rows.Close), nil
	}
	sorter, err := s.fillSorter(input, extsort.Options{Types: spec.Types, Keys: keys}, nil)
	var results plan.Morsels
	if err == nil {
		results, err = window.RunSorted(spec, sorter)
	}
	if err != nil {
		sorter.Close()
		return nil, err
	}
	return flow.OnClose(results, sorter.Close), nil
}

func (s *scope) frameBound(bound plan.FrameBound, end string, in *callInput) (window.Bound, error) {
	added := window.Bound{Kind: bound.Kind}
	if bound.Offset == nil {
		return added, nil
	}
	offset, err := s.evaluate(bound.Offset)
	switch {
	case err != nil:
		return added, err
	case offset.Null:
		return added, pgerr.New(pgerr.NullValueNotAllowed, "frame %s offset must not be null", end)
	case bound.Key == nil && offset.Int < 0:
		return added, pgerr.New(pgerr.InvalidPrecedingOrFollowingSize, "frame %s offset must not be negative", end)
	case bound.Key == nil:
		added.Offset = offset.Int
	case !isDistance(bound.Offset.Type, offset):
		return added, pgerr.New(pgerr.InvalidPrecedingOrFollowingSize, "invalid preceding or following size in window function")
	default:
		added.Key, added.Edge = in.add(bound.Key), in.add(bound.Edge)
	}
	return added, nil
}

// isDistance reports whether the offset of a RANGE is neither negative nor NaN.
func isDistance(t types.Type, offset types.Value) bool {
	switch t.Base {
	case types.NumericOID:
		return offset.Bytes != types.NumericNaN && offset.Bytes[0] != '-'
	case types.IntervalOID:
		return types.UnpackInterval(offset.Bytes).Compare(types.Period{}) >= 0
	}
	return offset.Int >= 0 && offset.Float >= 0
}
