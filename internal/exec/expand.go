package exec

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func (s *scope) expand(n *plan.Expand, d demand) (plan.Morsels, error) {
	columns := operands(expr.Refs(n.Input.Output()))
	args := make([][]int, len(n.Calls))
	for i, call := range n.Calls {
		if returnsSet(call.Call) {
			args[i] = columns.addAll(call.Call.Args)
		} else {
			args[i] = []int{columns.add(call.Call)}
		}
	}
	input, err := s.openProjected(n.Input, columns, d.within(n.Input.Output()))
	if err != nil {
		return nil, err
	}
	passed := len(n.Input.Output())
	expanded := flow.Through(s.workers.Context, input, func() (flow.Stage, error) {
		made := vector.NewBatch(expr.Types(n.Output()[passed:]))
		x := &expander{Expand: n, env: s.Function, args: args, passed: passed, made: made}
		if givesElements(n) {
			return &unnester{expander: x}, nil
		}
		return x, nil
	})
	if expanded.Count() != 1 || !d.drained || d.top != nil || n.Estimated().Rows < float64(2*vector.BatchRows) {
		return expanded, nil
	}
	rows := s.workers.InOrder(expanded)
	return s.stream(rows.Next, rows.Close, d), nil
}

func returnsSet(e *expr.Expr) bool { return e.Op == expr.OpCall && e.Func.Expand != nil }

// expander is one worker's stage of an Expand.
type expander struct {
	*plan.Expand
	env    *function.Env
	args   [][]int
	passed int

	batch *vector.Batch
	row   int
	// sets holds the unfinished set of each call for that row, and is empty between rows.
	sets    []function.RowSet
	ordinal int64

	made    *vector.Batch
	sources []uint32
	input   vector.Batch
	out     vector.Batch
}

func (x *expander) Push(_ int, batch *vector.Batch) error {
	x.batch, x.row = batch, 0
	return nil
}

func (x *expander) Pull() (*vector.Batch, error) {
	if x.row == x.batch.Rows {
		return nil, nil
	}
	x.made.Reset()
	x.sources = x.sources[:0]
	for x.row < x.batch.Rows && len(x.sources) < vector.BatchRows && (len(x.sources) == 0 || x.made.CopiedBytes() < vector.BatchBytes) {
		if len(x.sets) == 0 {
			if err := x.startRow(); err != nil {
				return nil, err
			}
		}
		if err := x.advance(vector.BatchRows - len(x.sources)); err != nil {
			return nil, err
		}
	}
	return x.output(), nil
}

func (x *expander) output() *vector.Batch {
	x.input.Gather(&vector.Batch{Columns: x.batch.Columns[:x.passed]}, x.sources)
	x.out.Columns, x.out.Rows = append(append(x.out.Columns[:0], x.input.Columns...), x.made.Columns...), len(x.sources)
	return &x.out
}

func (x *expander) startRow() error {
	x.ordinal = 0
	for i, call := range x.Calls {
		args, argTypes := make([]types.Value, len(x.args[i])), make([]types.Type, len(x.args[i]))
		for j, position := range x.args[i] {
			args[j], argTypes[j] = x.batch.Columns[position].Value(x.row), x.batch.Columns[position].Type
		}
		var set function.RowSet
		var err error
		switch f := call.Call.Func; {
		case !returnsSet(call.Call):
			set = oneRow(args[0], call.Call.Type)
		case f.TakesNulls || !slices.ContainsFunc(args, func(arg types.Value) bool { return arg.Null }):
			set, err = f.Expand(x.env, argTypes, args)
		}
		if err != nil {
			return err
		}
		x.sets = append(x.sets, set)
	}
	return nil
}

// oneRow returns a value as a set. A record gives its fields, unless it is wanted whole.
func oneRow(value types.Value, t types.Type) function.RowSet {
	given := false
	return func(out []*vector.Vector, _ int) (int, error) {
		if given {
			return 0, nil
		}
		given = true
		if value.Null || t.Base != types.RecordOID || len(out) == 1 && out[0].Type.Base == types.RecordOID {
			for _, column := range out {
				column.AppendValue(value)
			}
			return 1, nil
		}
		for i, field := range types.UnpackRecord(value.Bytes) {
			out[i].AppendValue(field.Value)
		}
		return 1, nil
	}
}

// advance adds at most limit rows of the current row's sets, and moves to the next row once they have ended.
func (x *expander) advance(limit int) error {
	columns, longest := x.made.Columns, 0
	for i, set := range x.sets {
		own := columns[:len(x.Calls[i].Columns)]
		if columns = columns[len(own):]; set == nil {
			continue
		}
		rows, err := set(own, limit)
		if err != nil {
			return err
		}
		if longest = max(longest, rows); rows < limit {
			x.sets[i] = nil
		}
	}
	for range longest {
		x.sources = append(x.sources, uint32(x.row))
		if x.ordinal++; x.Ordinality != nil {
			columns[0].AppendInt(x.ordinal)
		}
	}
	if x.KeepsEmpty && x.ordinal == 0 {
		x.sources = append(x.sources, uint32(x.row))
	}
	for _, column := range x.made.Columns {
		for column.Len() < len(x.sources) {
			column.AppendNull()
		}
	}
	if longest < limit {
		x.row, x.sets = x.row+1, x.sets[:0]
	}
	return nil
}
