package copyio

import (
	"encoding/binary"
	"io"
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Writer writes the output of a COPY TO, one row in each write.
type Writer struct {
	format  *Format
	out     io.Writer
	encoder vector.Encoder
	// special marks the bytes that call for an escape, or in CSV for quotes.
	special [256]bool
	columns int
	row     []byte
	scratch []byte
}

// NewWriter starts the output of the named columns.
func NewWriter(out io.Writer, format *Format, env *types.Env, columns []string) (*Writer, error) {
	w := &Writer{format: format, out: out, encoder: vector.Encoder{Env: env, Binary: format.Binary}, columns: len(columns)}
	special := append([]byte(controlCharacters), '\\', format.delimiter)
	if format.csv {
		special = []byte{'\n', '\r', format.quote, format.delimiter}
	}
	for _, c := range special {
		w.special[c] = true
	}

	if format.Binary {
		// The header goes out with the first row, where some clients look for it.
		w.row = append(w.row, binaryHeader...)
	}
	if !format.header {
		return w, nil
	}
	for i, name := range columns {
		w.delimit(i)
		start := len(w.row)
		w.row = append(w.row, name...)
		w.protect(start, false)
	}
	w.row = append(w.row, '\n')
	return w, w.flush()
}

// Write writes every row of a batch.
func (w *Writer) Write(batch *vector.Batch) error {
	for row := range batch.Rows {
		if w.format.Binary {
			w.appendBinary(batch, row)
		} else {
			w.appendLine(batch, row)
		}
		if err := w.flush(); err != nil {
			return err
		}
	}
	return nil
}

// Finish ends the output.
func (w *Writer) Finish() error {
	if !w.format.Binary {
		return nil
	}
	w.row = append(w.row, binaryTrailer...)
	return w.flush()
}

func (w *Writer) flush() error {
	_, err := w.out.Write(w.row)
	w.row = w.row[:0]
	return err
}

func (w *Writer) appendBinary(batch *vector.Batch, row int) {
	w.row = binary.BigEndian.AppendUint16(w.row, uint16(w.columns))
	for _, column := range batch.Columns[:w.columns] {
		w.row = w.encoder.AppendSized(w.row, column, row)
	}
}

func (w *Writer) appendLine(batch *vector.Batch, row int) {
	for i, column := range batch.Columns[:w.columns] {
		w.delimit(i)
		if column.IsNull(row) {
			w.row = append(w.row, w.format.null...)
			continue
		}
		start := len(w.row)
		w.row = w.encoder.Append(w.row, column, row)
		w.protect(start, w.format.forceQuote[i])
	}
	w.row = append(w.row, '\n')
}

func (w *Writer) delimit(column int) {
	if column > 0 {
		w.row = append(w.row, w.format.delimiter)
	}
}

// protect quotes or escapes the value that ends the row, if it would otherwise be misread.
func (w *Writer) protect(start int, force bool) {
	f, value := w.format, w.row[start:]
	needed := force || f.csv && (string(value) == f.null || w.mayEndData(string(value)))
	for i := 0; i < len(value) && !needed; i++ {
		needed = w.special[value[i]]
	}
	if !needed {
		return
	}
	w.scratch, w.row = append(w.scratch[:0], value...), w.row[:start]
	if f.csv {
		w.appendQuoted(w.scratch)
	} else {
		w.appendEscaped(w.scratch)
	}
}

// mayEndData reports whether a CSV value could make its line the end marker.
func (w *Writer) mayEndData(value string) bool {
	return w.columns == 1 && value == endMarker || w.columns == 2 && value+string(w.format.delimiter) == endMarker
}

func (w *Writer) appendQuoted(value []byte) {
	f := w.format
	w.row = append(w.row, f.quote)
	for _, c := range value {
		if c == f.quote || c == f.escape {
			w.row = append(w.row, f.escape)
		}
		w.row = append(w.row, c)
	}
	w.row = append(w.row, f.quote)
}

func (w *Writer) appendEscaped(value []byte) {
	for _, c := range value {
		if w.special[c] {
			w.row = append(w.row, '\\')
			if i := strings.IndexByte(controlCharacters, c); i >= 0 {
				c = controlLetters[i]
			}
		}
		w.row = append(w.row, c)
	}
}
