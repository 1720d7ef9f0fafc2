package console

import (
	"bytes"
	"io"
	"strconv"

	"github.com/winnowdb/winnow/internal/command/copyio"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// csvWriter writes CSV for a spreadsheet. NULL is an empty field, and all but numbers and booleans is in quotes,
// so that a program that expects semicolons does not start a cell within a value.
type csvWriter struct {
	out        io.Writer
	line, text []byte
}

func (w *csvWriter) writeHeader(columns []backend.Column) error {
	w.line = append(w.line, "\ufeff"...) // without which Excel reads the machine's own encoding
	for i, c := range columns {
		w.delimit(i)
		w.appendText([]byte(c.Name))
	}
	return w.endLine()
}

func (w *csvWriter) writeRows(env *types.Env, batch *vector.Batch) error {
	encoder := vector.Encoder{Env: env}
	for row := range batch.Rows {
		for i, values := range batch.Columns {
			w.delimit(i)
			switch t := values.Type; {
			case values.IsNull(row):
			case t.Base == types.BoolOID:
				w.line = strconv.AppendBool(w.line, values.Value(row).IsTrue())
			case t.IsInteger(), t.Base == types.NumericOID, t.Base == types.Float4OID, t.Base == types.Float8OID:
				w.line = encoder.Append(w.line, values, row)
			default:
				w.text = encoder.Append(w.text[:0], values, row)
				w.appendText(w.text)
			}
		}
		if err := w.endLine(); err != nil {
			return err
		}
	}
	return nil
}

func (w *csvWriter) delimit(column int) {
	if column > 0 {
		w.line = append(w.line, ',')
	}
}

func (w *csvWriter) appendText(text []byte) {
	if w.line = append(w.line, '"'); copyio.MayRunAsFormula(text) {
		w.line = append(w.line, '\'')
	}
	for quote := bytes.IndexByte(text, '"'); quote >= 0; quote = bytes.IndexByte(text, '"') {
		w.line, text = append(append(w.line, text[:quote]...), `""`...), text[quote+1:]
	}
	w.line = append(append(w.line, text...), '"')
}

func (w *csvWriter) endLine() error {
	w.line = append(w.line, '\n')
	_, err := w.out.Write(w.line)
	w.line = w.line[:0]
	return err
}
