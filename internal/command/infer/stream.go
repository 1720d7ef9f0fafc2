package infer

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/command/infer/internal/cell"
	"github.com/winnowdb/winnow/internal/command/infer/internal/sheet"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Stream is one reading of a table, which several goroutines may share, each with its own [Reader]. It must be closed.
type Stream struct {
	ctx    context.Context
	budget *memory.Budget
	// table is nil for the first reading of a file.
	table *Table

	mu     sync.Mutex
	files  []*file
	cursor cursor
	taken  int
	// failure is that of the earliest block so far, which is failedAt and lies in failedIn.
	failure  error
	failedAt int
	failedIn *file
}

// Stream starts to read the table's rows. The budget, unless nil, is charged for unpacking, and for the readers' text until it is closed.
func (t *Table) Stream(ctx context.Context, budget *memory.Budget) *Stream {
	return &Stream{ctx: ctx, budget: budget, table: t, files: t.files}
}

// Close closes the file that is being read.
func (s *Stream) Close() (err error) {
	if s.cursor != nil {
		err, s.cursor = s.cursor.Close(), nil
	}
	return err
}

// taken says where a block came from.
type taken struct {
	file   *file
	fields []*field
	number int
}

// next fills b with the next rows. It reports false at the end, and after any failure.
func (s *Stream) next(b *sheet.Block) (taken, bool) {
	b.Reset()
	from, parser := s.cut(b)
	if parser == nil {
		return from, false
	}
	err := parser.parse(b)
	if err == nil {
		err = b.Reserve(0)
	}
	if err != nil {
		s.fail(from, err)
		return from, false
	}
	if nulls := from.file.options.Nulls; len(nulls) > 0 && from.file.Parquet == nil {
		for i, f := range b.Fields {
			if text := cell.Trim(b.Text(f)); slices.ContainsFunc(nulls, func(null string) bool { return null == string(text) }) {
				b.Fields[i] = sheet.Field{}
			}
		}
	}
	return from, true
}

func (s *Stream) cut(b *sheet.Block) (from taken, parser cursor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.files) > 0 && s.failure == nil {
		f, more, err := s.files[0], false, s.ctx.Err()
		if s.cursor == nil && err == nil {
			s.cursor, err = f.source.open(s.ctx, s.budget)
		}
		if err == nil {
			more, err = s.cursor.cut(b)
		}
		if more && err == nil {
			if s.table == nil {
				f.addHeadings()
			}
			s.taken++
			return taken{f, f.fields, s.taken - 1}, s.cursor
		}
		if err = errors.Join(err, s.Close()); err != nil {
			s.failure, s.failedAt, s.failedIn = err, s.taken, f
		}
		s.files = s.files[1:]
	}
	return from, nil
}

func (s *Stream) fail(from taken, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil || from.number < s.failedAt {
		s.failure, s.failedAt, s.failedIn = err, from.number, from.file
	}
}

// each runs some workers, and returns the failure that one alone would have met.
func (s *Stream) each(workers int, work func(worker int) error) error {
	if err := task.Each(s.ctx, workers, workers, work); err != nil {
		return err
	}
	return s.failure
}

// Err returns the first failure among the rows that readers have taken. Once they have all stopped, it is the first in the table.
func (s *Stream) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil {
		return nil
	}
	return s.failedIn.blame(s.failure)
}

// Rows is some consecutive rows of one file, as text that PostgreSQL reads as the columns' types.
type Rows struct {
	// Number counts from 0 through the stream, in the order of the rows.
	Number int
	Count  int
	Data   []byte
	// Values has those of the first row, then of the next. NULL is [vector.NullSpan].
	Values []vector.Span
}

// Reader takes rows from a stream, for one goroutine. It holds about a megabyte, unless a row is longer.
type Reader struct {
	stream *Stream
	block  sheet.Block
	rows   Rows
	// converters has one for each column of the table that file has.
	file       *file
	converters []*converter
	column     []vector.Span
}

// NewReader returns a reader of the stream.
func (s *Stream) NewReader() *Reader {
	return &Reader{stream: s, block: sheet.Block{Memory: s.budget.NewReservation()}}
}

// Next returns rows that are valid until the next call, and may be none. It returns nil at the end, and after any reader
// has failed: see [Stream.Err].
func (r *Reader) Next() *Rows {
	b, columns := &r.block, r.stream.table.columns
	from, ok := r.stream.next(b)
	if !ok {
		return nil
	}
	if from.file != r.file {
		r.file, r.converters = from.file, make([]*converter, len(columns))
		fields := from.file.byColumn()
		for i, c := range columns {
			if own := fields[c]; own != nil {
				r.converters[i] = new(newConverter(from.file, own))
			}
		}
	}
	values := vector.Resized(r.rows.Values, len(b.Records)*len(columns))
	for i := 0; i < len(columns) && len(values) > 0; i++ {
		if r.converters[i] == nil {
			for at := i; at < len(values); at += len(columns) {
				values[at] = vector.NullSpan
			}
		} else if err := r.converters[i].convertAll(b, values[i:], len(columns)); err != nil {
			r.stream.fail(from, err)
			return nil
		}
	}
	r.rows = Rows{from.number, len(b.Records), b.Data, values}
	return &r.rows
}

// Decode appends the rows that Next last gave to a batch, whose columns are those of the table at some positions.
func (r *Reader) Decode(env types.Env, positions []int, batch *vector.Batch) error {
	if order := r.file.options.DateOrder; order != nil {
		env.DateOrder = *order
	}
	columns := r.stream.table.columns
	for i, position := range positions {
		r.column = r.column[:0]
		for at := position; at < len(r.rows.Values); at += len(columns) {
			r.column = append(r.column, r.rows.Values[at])
		}
		if err := (vector.Decoder{Env: &env}).AppendAll(batch.Columns[i], r.rows.Data, r.column); err != nil {
			return r.file.blame(err)
		}
	}
	batch.Rows += r.rows.Count
	return nil
}
