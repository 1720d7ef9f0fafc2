package engine

import (
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// showProgress shows a task to other sessions until done is called.
func (s *session) showProgress(task *progress.Task) (done func()) {
	show := func(task *progress.Task) {
		s.entry.mu.Lock()
		defer s.entry.mu.Unlock()
		s.entry.shown.Task = task
	}
	show(task)
	return func() { show(nil) }
}

// countedSink counts the rows that reach a sink.
type countedSink struct {
	plan.Sink
	task *progress.Task
}

func (s countedSink) NewWriter() (plan.Writer, error) {
	writer, err := s.Sink.NewWriter()
	return countedWriter{writer, s.task}, err
}

type countedWriter struct {
	plan.Writer
	task *progress.Task
}

func (w countedWriter) Write(morsel int, rows *vector.Batch) (*vector.Batch, error) {
	w.task.RowsWritten.Add(int64(rows.Rows))
	return w.Writer.Write(morsel, rows)
}
