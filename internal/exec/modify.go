package exec

import (
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/extsort"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// modify makes the whole change before it gives a row, so a reader that stops early leaves nothing undone.
func (s *scope) modify(n *plan.Modify) (_ plan.Morsels, err error) {
	sink, err := s.Sink(n, s.exprEnv)
	if err != nil {
		return nil, err
	}
	if !n.Returning {
		if err := s.change(n, sink, nil); err != nil {
			return nil, err
		}
		return plan.SplitBatches(), nil
	}
	// A sort without keys keeps the rows in the order of their morsels.
	returned := extsort.New(s.workers.Context, extsort.Options{Types: expr.Types(n.Output()), Memory: s.Function.Memory, TempDir: s.TempDir})
	defer func() {
		if err != nil {
			returned.Close()
		}
	}()
	if err := s.change(n, sink, returned); err != nil {
		return nil, err
	}
	rows, err := returned.Sorted()
	if err != nil {
		return nil, err
	}
	return flow.Serial(rows.Next, returned.Close), nil
}

// change gives the sink all its input. returned is nil without Returning.
func (s *scope) change(n *plan.Modify, sink plan.Sink, returned *extsort.Sorter) error {
	if err := s.write(n, sink, returned); err != nil {
		sink.Abort()
		return err
	}
	changed, err := sink.Finish()
	if n.Counted {
		s.rowsChanged.Add(changed)
	}
	return err
}

// writtenBytes bounds what a writer is given at once. It leaves whole the batches of a table with many narrow columns.
const writtenBytes = 8 * vector.BatchBytes

func (s *scope) write(n *plan.Modify, sink plan.Sink, returned *extsort.Sorter) error {
	input, err := s.open(n.Input, allRows)
	if err != nil {
		return err
	}
	return s.workers.Drain(s.plainNumerics(input, n.Input.Output()), func() (flow.Consumer, error) {
		writer, err := sink.NewWriter()
		if err != nil {
			return flow.Consumer{}, err
		}
		var run *extsort.Run
		if n.Returning {
			run = returned.NewRun()
		}
		return flow.Consumer{EndMorsel: writer.EndMorsel, Add: func(morsel int, batch *vector.Batch) error {
			return batch.EachPiece(writtenBytes, func(piece *vector.Batch) error {
				effective, err := writer.Write(morsel, piece)
				if err != nil || run == nil || effective == nil {
					return err
				}
				return run.Add(morsel, effective)
			})
		}}, nil
	})
}
