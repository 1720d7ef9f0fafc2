package copyio

import (
	"context"
	"errors"
	"io"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// chunkBytes is the usual size of a chunk: enough to make the lock cheap, and small enough to stay in cache.
const chunkBytes = 512 << 10

// A chunk is some whole rows of the input.
type chunk struct {
	data   []byte
	rows   []row
	memory memory.Reservation
	// err is what went wrong after the last of the rows.
	err error
}

// row is one row, without its line ending.
type row struct {
	vector.Span
	// line is where the row ends, or its number in the binary format.
	line int64
}

// A framer finds where rows end. It sees the input once and in order, apart from the unfinished row at the
// end of data, which it is given again with more.
type framer interface {
	// frame appends the whole rows at the start of data, and returns how many bytes it is done with.
	// It returns io.EOF when the rows have ended, which it must decide if data is the last of the input.
	frame(rows []row, data []byte, last bool) (_ []row, used int, _ error)
	// line returns the line that the next row starts on.
	line() int64
}

// chunker cuts a stream into chunks.
type chunker struct {
	ctx    context.Context
	input  io.Reader
	framer framer
	size   int
	// rest is the start of a row, which lies in the previous chunk's buffer and is only read.
	rest []byte
	done bool
}

// next refills c, and reports whether there was anything left to fill it with.
func (k *chunker) next(c *chunk) bool {
	if k.done {
		return false
	}
	c.rows, c.err = c.rows[:0], nil
	for len(c.rows) == 0 && c.err == nil {
		c.err = k.extend(c)
	}
	if k.done = c.err != nil; errors.Is(c.err, io.EOF) {
		// Whatever follows an end marker is ignored, but the client may yet fail the COPY.
		_, c.err = io.Copy(io.Discard, k.input)
	}
	return true
}

// extend moves the unfinished row to the start of c, reads at least as much again, and frames the result.
func (k *chunker) extend(c *chunk) error {
	if len(k.rest) >= vector.MaxValueBytes {
		return pgerr.New(pgerr.ProgramLimitExceeded, "row is longer than %d bytes", vector.MaxValueBytes)
	}
	size := min(max(k.size, 2*len(k.rest)), vector.MaxValueBytes)
	if size > cap(c.data) {
		if err := c.memory.Resize(int64(size)); err != nil {
			return err
		}
		c.data = make([]byte, size)
	}
	c.data = append(c.data[:0], k.rest...)

	var readErr error
	for len(c.data) < size && readErr == nil {
		if readErr = context.Cause(k.ctx); readErr == nil {
			var n int
			n, readErr = k.input.Read(c.data[len(c.data):size])
			c.data = c.data[:len(c.data)+n]
		}
	}
	last := errors.Is(readErr, io.EOF)
	if readErr != nil && !last {
		return readErr
	}
	rows, used, err := k.framer.frame(c.rows, c.data, last)
	c.rows, k.rest = rows, c.data[used:]
	return err
}

func badFormat(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.BadCopyFileFormat, format, args...)
}
