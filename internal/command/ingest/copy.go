package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func totalRows(contents *infer.Table) (rows int64) {
	for _, count := range contents.Counts() {
		rows += count.Rows
	}
	return rows
}

// Rows returns how many rows the files hold.
func (t *Table) Rows() int64 { return totalRows(t.Contents) }

// load copies the files into the table. In one that exists, a column that a file lacks takes its default.
func (t *Table) load(server Server) error {
	t.job.Progress.Start("loading "+t.Name, t.Rows())
	defer t.job.Progress.End()
	if !t.Exists {
		return t.copy(server, t.Contents)
	}
	for _, part := range t.Contents.Parts() {
		if err := t.copy(server, part); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) copy(server Server, part *infer.Table) error {
	var names []string
	for _, c := range part.Columns() {
		names = append(names, t.quoted(c))
	}
	if names == nil && totalRows(part) == 0 {
		return nil
	} else if names == nil {
		return pgerr.New(pgerr.BadCopyFileFormat, "%s: no column is left to load", part.Counts()[0].File)
	}
	sql := "COPY " + t.Name + " (" + strings.Join(names, ", ") + ") FROM STDIN"
	var copied int64
	csv, delimiter, err := part.AsCSV(t.job.ctx)
	switch {
	case err != nil:
	case csv != nil:
		defer csv.Close()
		copied, err = server.CopyFrom(t.job.ctx, sql+" (FORMAT csv, DELIMITER '"+delimiter+"')", countedLines{csv, t.job.Progress})
	default:
		copied, err = t.copyRespelled(server, sql, part)
	}
	if err == nil && copied != totalRows(part) {
		return pgerr.New(pgerr.BadCopyFileFormat, "the files for %s changed while they were being read", t.Name)
	}
	return locate(err, part)
}

// countedLines advances the progress by the lines that are read.
type countedLines struct {
	io.Reader
	progress Progress
}

func (c countedLines) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.progress.Advance(int64(bytes.Count(p[:n], []byte("\n"))))
	return n, err
}

func (t *Table) copyRespelled(server Server, sql string, part *infer.Table) (int64, error) {
	received, sent := io.Pipe()
	var writer task.Group
	writer.Go(func() error {
		err := task.Do(func() error { return t.send(part, sent) })
		sent.CloseWithError(err)
		return err
	})
	copied, err := server.CopyFrom(t.job.ctx, sql, received)
	received.Close()
	if own := writer.Wait(); own != nil && !errors.Is(own, io.ErrClosedPipe) {
		return copied, own
	}
	return copied, err
}

// whereOf returns the place that a server's error names, whether it came over a connection or from this process.
func whereOf(err error) *string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return &failure.Where
	}
	if failure, ok := errors.AsType[*pgerr.Error](err); ok {
		return &failure.Where
	}
	return new("")
}

var copyLine = regexp.MustCompile(`, line (\d+)`)

// locate says which file has the line that the server refused.
func locate(err error, part *infer.Table) error {
	where := whereOf(err)
	place := copyLine.FindStringSubmatchIndex(*where)
	if place == nil {
		return err
	}
	row, _ := strconv.ParseInt((*where)[place[2]:place[3]], 10, 64)
	counts := part.Counts()
	for _, count := range counts {
		if row <= count.Rows || len(counts) == 1 {
			*where = fmt.Sprintf("line %d from the first row%s", row, (*where)[place[1]:])
			return fmt.Errorf("%s: %w, at %s", count.File, err, *where)
		}
		row -= count.Rows
	}
	return err
}

// send writes the rows in COPY's text format. Workers spell blocks of them at once, and take turns to write.
func (t *Table) send(part *infer.Table, out io.Writer) error {
	budget := t.job.Memory.Child()
	defer budget.Close()
	stream, workers, width := part.Stream(t.job.ctx, budget), max(1, t.job.Workers), len(part.Columns())
	defer stream.Close()
	turn := sync.NewCond(new(sync.Mutex))
	next, stopped := 0, false
	err := task.Each(t.job.ctx, workers, workers, func(int) (err error) {
		var text []byte
		failed := true
		defer func() {
			turn.L.Lock()
			stopped = stopped || failed
			turn.L.Unlock()
			turn.Broadcast()
		}()
		for reader := stream.NewReader(); err == nil; {
			rows := reader.Next()
			if rows == nil {
				failed = stream.Err() != nil
				break
			}
			text = appendRows(text[:0], rows, width)
			turn.L.Lock()
			for next != rows.Number && !stopped {
				turn.Wait()
			}
			if stopped {
				turn.L.Unlock()
				break
			}
			if _, err = out.Write(text); err == nil {
				next++
			}
			turn.L.Unlock()
			turn.Broadcast()
			t.job.Progress.Advance(int64(rows.Count))
		}
		return err
	})
	return errors.Join(stream.Err(), err)
}

// appendRows first supposes that no value needs an escape, which counting the special bytes afterwards shows at little cost.
func appendRows(dst []byte, rows *infer.Rows, width int) []byte {
	text, nulls := appendValues(dst, rows, width, false)
	count := func(c byte) int { return bytes.Count(text, []byte{c}) }
	if count('\\') != nulls || count('\n') != rows.Count || count('\t') != len(rows.Values)-rows.Count || count('\r') > 0 {
		text, _ = appendValues(text[:0], rows, width, true)
	}
	return text
}

var escapes = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

func appendValues(dst []byte, rows *infer.Rows, width int, escape bool) (_ []byte, nulls int) {
	for row := range slices.Chunk(rows.Values, width) {
		for _, span := range row {
			switch {
			case span == vector.NullSpan:
				dst, nulls = append(dst, `\N`...), nulls+1
			case !escape:
				dst = append(dst, span.In(rows.Data)...)
			default:
				for _, c := range span.In(rows.Data) {
					if escapes[c] != 0 {
						dst, c = append(dst, '\\'), escapes[c]
					}
					dst = append(dst, c)
				}
			}
			dst = append(dst, '\t')
		}
		dst[len(dst)-1] = '\n'
	}
	return dst, nulls
}
