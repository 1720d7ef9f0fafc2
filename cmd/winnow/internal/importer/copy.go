package importer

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

	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func totalRows(contents *infer.Table) (rows int64) {
	for _, count := range contents.Counts() {
		rows += count.Rows
	}
	return rows
}

// load copies the files into the table. In one that exists, a column that a file lacks takes its default.
func (t *table) load(conn *pgconn.PgConn) error {
	t.startProgress("loading "+t.name, totalRows(t.contents))
	defer t.endProgress()
	if !t.exists {
		return t.copy(conn, t.contents)
	}
	for _, part := range t.contents.Parts() {
		if err := t.copy(conn, part); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) copy(conn *pgconn.PgConn, part *infer.Table) error {
	var names []string
	for _, c := range part.Columns() {
		names = append(names, types.QuoteIdentifier(c.Name))
	}
	if names == nil && totalRows(part) == 0 {
		return nil
	} else if names == nil {
		return fmt.Errorf("%s: no column is left to load", part.Counts()[0].File)
	}
	sql := "COPY " + t.name + " (" + strings.Join(names, ", ") + ") FROM STDIN"
	var tag pgconn.CommandTag
	csv, delimiter, err := part.AsCSV(t.ctx)
	switch {
	case err != nil:
	case csv != nil:
		defer csv.Close()
		tag, err = conn.CopyFrom(t.ctx, countedLines{csv, t.Job}, sql+" (FORMAT csv, DELIMITER '"+delimiter+"')")
	default:
		tag, err = t.copyRespelled(conn, sql, part)
	}
	if err == nil && tag.RowsAffected() != totalRows(part) {
		return fmt.Errorf("the files for %s changed while they were being read", t.name)
	}
	return locate(err, part)
}

// countedLines advances the bar by the lines that are read.
type countedLines struct {
	io.Reader
	job *Job
}

func (c countedLines) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.job.advance(int64(bytes.Count(p[:n], []byte("\n"))))
	return n, err
}

func (t *table) copyRespelled(conn *pgconn.PgConn, sql string, part *infer.Table) (pgconn.CommandTag, error) {
	received, sent := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := t.send(part, sent)
		sent.CloseWithError(err)
		written <- err
	}()
	tag, err := conn.CopyFrom(t.ctx, received, sql)
	received.Close()
	if own := <-written; own != nil && !errors.Is(own, io.ErrClosedPipe) {
		return tag, own
	}
	return tag, err
}

var copyLine = regexp.MustCompile(`, line (\d+)`)

// locate says which file has the line that the server refused.
func locate(err error, part *infer.Table) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || !copyLine.MatchString(failure.Where) {
		return err
	}
	place := copyLine.FindStringSubmatchIndex(failure.Where)
	row, _ := strconv.ParseInt(failure.Where[place[2]:place[3]], 10, 64)
	counts := part.Counts()
	for _, count := range counts {
		if row <= count.Rows || len(counts) == 1 {
			failure.Where = fmt.Sprintf("line %d from the first row%s", row, failure.Where[place[1]:])
			return fmt.Errorf("%s: %w, at %s", count.File, err, failure.Where)
		}
		row -= count.Rows
	}
	return err
}

// send writes the rows in COPY's text format. Workers spell blocks of them at once, and take turns to write.
func (t *table) send(part *infer.Table, out io.Writer) error {
	stream, workers, width := part.Stream(t.ctx), max(1, t.Workers), len(part.Columns())
	defer stream.Close()
	turn := sync.NewCond(new(sync.Mutex))
	next, stopped := 0, false
	err := task.Each(t.ctx, workers, workers, func(int) (err error) {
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
			t.advance(int64(rows.Count))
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
