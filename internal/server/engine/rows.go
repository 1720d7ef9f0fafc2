package engine

import (
	"context"
	"errors"
	"iter"
	"math"
	"strconv"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const allRows = math.MaxInt64

// emitter takes a batch, which is valid only during the call.
type emitter = func(*vector.Batch) error

func discardRows(*vector.Batch) error { return nil }

// result is what a statement gives back.
type result struct {
	tag string
	// counted says that the tag goes on with the number of rows sent.
	counted bool
	// whole says that the statement ran to its end before it gave a row.
	whole bool
	// columns and rows are nil for a statement that returns no rows.
	columns []backend.Column
	rows    *stream
	// names is the catalog through which values of types such as regclass print. It may be nil.
	names types.Names
	// scanned lists the tables that a SELECT reads.
	scanned []types.OID
}

func (r *result) tagFor(sent int64) string {
	if r.counted {
		return countedTag(r.tag, sent)
	}
	return r.tag
}

func countedTag(tag string, rows int64) string { return tag + " " + strconv.FormatInt(rows, 10) }

func (r *result) close() {
	if r != nil && r.rows != nil {
		r.rows.close()
	}
}

// sender returns the function that sends a result's rows, in the session's present formats.
func (s *session) sender(ctx context.Context, r *result, columns []backend.Column) emitter {
	return s.client.Rows(ctx, columns, s.formatOf(r))
}

func (s *session) formatOf(r *result) *types.Env {
	env := s.Settings().Format
	env.Names = r.names
	return &env
}

// textResult returns rows of text. Each row has a value for each column.
func textResult(tag string, columns []backend.Column, rows [][]string) *result {
	batch := vector.NewBatch(columnTypes(columns))
	for _, row := range rows {
		for i, text := range row {
			batch.Columns[i].AppendString(text)
		}
		batch.Rows++
	}
	produce := func(emit emitter) error { return emit(batch) }
	return &result{tag: tag, columns: columns, rows: &stream{produce: produce}}
}

func textColumns(names ...string) []backend.Column {
	columns := make([]backend.Column, len(names))
	for i, name := range names {
		columns[i] = backend.Column{Name: name, Type: types.Text}
	}
	return columns
}

func columnTypes(columns []backend.Column) []types.Type {
	list := make([]types.Type, len(columns))
	for i, column := range columns {
		list[i] = column.Type
	}
	return list
}

// errClosed stops a producer whose remaining rows are not wanted.
var errClosed = errors.New("the rows are no longer wanted")

// stream lets rows that are pushed be read a few at a time. The producer starts with the first read,
// and waits as a coroutine between reads.
type stream struct {
	produce func(emit emitter) error
	// cancel, if set, interrupts the producer. release, if set, frees what it holds once it has returned.
	cancel  context.CancelCauseFunc
	release func()
	// memory is the budget of the query that it runs, and spool what it repeats. Either may be nil.
	memory *memory.Budget
	spool  *spool
	// hasEffects is nil unless the query may be run on into a spool. It tells whether others could see that.
	hasEffects func() bool

	next func() (*vector.Batch, bool)
	stop func()
	// pending is the rest of a batch of which a read took only a part.
	pending *vector.Batch
	ended   bool
	err     error
}

// read gives emit up to limit rows, and returns how many. After an error the stream can only be closed.
func (s *stream) read(ctx context.Context, limit int64, emit emitter) (sent int64, err error) {
	// The callback may run after the stream has been closed, and so must not read it.
	if cancel := s.cancel; cancel != nil {
		detach := context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
		defer func() {
			if !detach() && err == nil && !s.ended {
				err = context.Cause(ctx) // the producer was interrupted, and a later read must not take the blame
			}
		}()
	}
	count := func(batch *vector.Batch) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		sent += int64(batch.Rows)
		return emit(batch)
	}
	if limit == allRows && s.next == nil && !s.ended {
		s.ended = true
		err = s.produce(count)
		return sent, err
	}
	for sent < limit && err == nil && s.fill() {
		batch := s.pending
		s.pending = nil
		if wanted := limit - sent; wanted < int64(batch.Rows) {
			batch, s.pending = batch.Slice(0, int(wanted)), batch.Slice(int(wanted), batch.Rows)
		}
		err = count(batch)
	}
	if err == nil {
		err = s.err
	}
	return sent, err
}

// pauses reports whether it is being read a few rows at a time.
func (s *stream) pauses() bool { return s.next != nil }

// fill makes sure of a pending batch, and reports whether there is one.
func (s *stream) fill() bool {
	if s.pending != nil || s.ended {
		return !s.ended
	}
	if s.next == nil {
		s.next, s.stop = iter.Pull(func(yield func(*vector.Batch) bool) {
			defer pgerr.Recover(&s.err)
			s.err = s.produce(func(batch *vector.Batch) error {
				if !yield(batch) {
					return errClosed
				}
				return nil
			})
		})
	}
	var ok bool
	s.pending, ok = s.next()
	s.ended = !ok
	return ok
}

func (s *stream) close() {
	if s.cancel != nil {
		s.cancel(errClosed)
	}
	if s.stop != nil {
		s.stop()
	}
	if s.release != nil {
		s.release()
	}
	*s = stream{ended: true}
}
