package exec

import (
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// modify makes the whole change before it gives a row, so a reader that stops early leaves nothing undone.
func (s *scope) modify(n *plan.Modify) (_ plan.Morsels, err error) {
	sink, err := s.Sink(n, s.exprEnv)
	if err != nil {
		return nil, err
	}
	returned := flow.Store{Memory: s.Function.Memory.Child()}
	if err := s.write(n, sink, &returned); err != nil {
		sink.Abort()
		return nil, err
	}
	changed, err := sink.Finish()
	if n.Counted {
		s.rowsChanged.Add(changed)
	}
	return flow.OnClose(plan.SplitBatches(returned.Take()...), returned.Memory.Close), err
}

func (s *scope) write(n *plan.Modify, sink plan.Sink, returned *flow.Store) error {
	input, err := s.open(n.Input, allRows)
	if err != nil {
		return err
	}
	return s.workers.Drain(input, func() (flow.Consumer, error) {
		writer, err := sink.NewWriter()
		if err != nil {
			return flow.Consumer{}, err
		}
		return flow.Consumer{EndMorsel: writer.EndMorsel, Add: func(morsel int, batch *vector.Batch) error {
			effective, err := writer.Write(morsel, batch)
			if err != nil || !n.Returning || effective == nil || effective.Rows == 0 {
				return err
			}
			return returned.Add(morsel, effective)
		}}, nil
	})
}
