package publisher

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Target is a transaction in Winnow. Its errors are [pgerr.Error].
type Target interface {
	// Query runs one statement, and returns its rows as text.
	Query(ctx context.Context, sql string) ([][]string, error)
	// Try undoes what work has done if it fails, and lets the transaction go on.
	Try(ctx context.Context, work func() error) error
	// CopyFrom runs a COPY FROM STDIN.
	CopyFrom(ctx context.Context, sql string, input io.Reader) error
}

// copyBufferBytes joins rows, which arrive one by one.
const copyBufferBytes = 256 << 10

// selection is the query of the table's published rows. A child by inheritance is a table of its own.
func (t *Table) selection() string {
	sql := "SELECT " + Joined(t.Columns, func(c schema.SourceColumn) string { return Identifier(c.Name) }) + " FROM "
	if !t.Partitioned {
		sql += "ONLY "
	}
	if sql += Identifier(t.Schema) + "." + Identifier(t.Name); t.Filter != "" {
		sql += " WHERE " + t.Filter
	}
	return sql
}

// Copy adds a table's rows to the target's table of that name, but for the columns that are computed there.
// It calls count for each row, from another goroutine.
func (c *Conn) Copy(ctx context.Context, table *Table, target Target, computed []string, count func()) error {
	t := *table
	t.Columns = slices.DeleteFunc(slices.Clone(t.Columns), func(c schema.SourceColumn) bool { return slices.Contains(computed, c.Name) })
	into := t.Label()
	if len(t.Columns) > 0 {
		into += " (" + Joined(t.Columns, func(c schema.SourceColumn) string { return types.QuoteIdentifier(c.Name) }) + ")"
	}
	reading, stop := context.WithCancel(ctx)
	defer stop()
	input, output := io.Pipe()
	var sender task.Group
	sender.Go(func() error {
		err := task.Do(func() error {
			buffered := bufio.NewWriterSize(output, copyBufferBytes)
			if _, err := c.CopyTo(reading, rowCounter{buffered, count}, "COPY ("+t.selection()+") TO STDOUT"); err != nil {
				return Failure(reading, err)
			}
			return buffered.Flush()
		})
		output.CloseWithError(err)
		return err
	})
	source := &watchedReader{Reader: input}
	err := target.CopyFrom(ctx, "COPY "+into+" FROM STDIN", source)
	inputFailed := source.broke.Load()
	if err != nil {
		stop()
	}
	input.Close()
	if sent := sender.Wait(); err == nil || inputFailed {
		return sent
	}
	return err
}

type rowCounter struct {
	io.Writer
	count func()
}

func (w rowCounter) Write(row []byte) (int, error) {
	w.count()
	return w.Writer.Write(row)
}

// watchedReader tells a failure of the input from one of its reader.
type watchedReader struct {
	io.Reader
	broke atomic.Bool
}

func (r *watchedReader) Read(data []byte) (int, error) {
	n, err := r.Reader.Read(data)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrClosedPipe) {
		r.broke.Store(true)
	}
	return n, err
}
