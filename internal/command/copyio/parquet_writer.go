package copyio

import (
	"io"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// A row group ends early at so many bytes, or so small a share of the memory limit.
const (
	maxGroupBytes = 64 << 20
	groupShare    = 16
)

// ParquetWriter writes the rows of a COPY TO as one Parquet file. It must be closed.
type ParquetWriter struct {
	columns []columnstore.Column
	env     *types.Env
	encoder *columnstore.Encoder
	file    *columnstore.Writer
	notify  pgerr.Notifier
	// flattened has the columns in which an array of several dimensions was seen.
	flattened map[string]bool

	pending    *vector.Batch
	groupBytes int64
	memory     memory.Reservation
}

// NewParquetWriter starts a file, and tells notify of each column that its values have made text.
func NewParquetWriter(out io.Writer, format *Format, chosen *ParquetTypes, env *types.Env, budget *memory.Budget, notify pgerr.Notifier) (_ *ParquetWriter, err error) {
	w := &ParquetWriter{env: env, pending: &vector.Batch{}, groupBytes: min(maxGroupBytes, budget.Limit()/groupShare), memory: budget.NewReservation()}
	w.notify, w.flattened = notify, map[string]bool{}
	for _, c := range chosen.columns {
		if c.misfit {
			notify(pgerr.Warning, pgerr.New(pgerr.GeneralWarning, "column %q is written as text, since Parquet's type for %s cannot hold all its values", c.name, c.t))
		}
		w.columns, w.pending.Columns = append(w.columns, c.stored()), append(w.pending.Columns, vector.New(c.stored().Type))
	}
	w.file = columnstore.NewWriter(out, w.columns)
	w.encoder, err = columnstore.NewEncoder(w.columns, columnstore.Options{Compression: format.compression})
	return w, err
}

// Write adds rows.
func (w *ParquetWriter) Write(batch *vector.Batch) error {
	for i, column := range w.columns {
		if err := w.add(w.pending.Columns[i], batch.Columns[i], column); err != nil {
			return err
		}
	}
	w.pending.Rows += batch.Rows
	// Encoding takes about as much again, twice.
	if err := w.memory.Resize(3 * w.pending.Size()); err != nil {
		return err
	}
	if w.pending.Rows < columnstore.DefaultRowGroupRows && w.pending.Size() < w.groupBytes {
		return nil
	}
	return w.flush()
}

func (w *ParquetWriter) add(dst, src *vector.Vector, column columnstore.Column) error {
	if src.Type.IsArray() {
		w.noteShapes(src, column.Name)
	}
	_, scale, isDecimal := scalarOf(column.Type).PrecisionScale()
	if src.Type.Unconstrained().Is(column.Type) && (!isDecimal || src.IsScaled() && src.Scale == scale) {
		dst.Append(src)
		return nil
	}
	for row := range src.Len() {
		value, err := w.convert(src.Value(row), src.Type, column)
		if err != nil {
			return err
		}
		dst.AppendValue(value)
	}
	return nil
}

// convert makes a value into text or a decimal, or an array into one of those.
func (w *ParquetWriter) convert(value types.Value, from types.Type, column columnstore.Column) (_ types.Value, err error) {
	switch _, _, isDecimal := column.Type.PrecisionScale(); {
	case value.Null:
		return value, nil
	case column.Type.IsArray():
		array, element := types.UnpackArray(from, value.Bytes), columnstore.Column{Name: column.Name, Type: column.Type.Element()}
		for i := 0; i < len(array.Elements) && err == nil; i++ {
			array.Elements[i], err = w.convert(array.Elements[i], from.Element(), element)
		}
		return array.Pack(column.Type), err
	case !isDecimal:
		return types.BytesValue(types.Format(w.env, from, value)), nil
	case value.Bytes == types.NumericNaN:
		return value, pgerr.New(pgerr.NumericValueOutOfRange, "column %q holds NaN, which a Parquet decimal cannot", column.Name).
			WithHint("Cast it to numeric without a precision, to float8 or to text.")
	}
	return types.ApplyModifier(column.Type, value, false)
}

// noteShapes warns, once for a column, that other programs will not see the dimensions of its arrays.
func (w *ParquetWriter) noteShapes(arrays *vector.Vector, name string) {
	for row := 0; row < arrays.Len() && !w.flattened[name]; row++ {
		if arrays.IsNull(row) {
			continue
		}
		if header, _ := types.CutArrayHeader(arrays.Bytes(row)); len(header) > len(types.PlainArrayHeader) {
			w.flattened[name] = true
			w.notify(pgerr.Warning, pgerr.New(pgerr.GeneralWarning, "column %q has arrays of several dimensions, which other programs will read as flat lists", name).
				WithHint("Write to_jsonb of it to show them nested."))
		}
	}
}

func (w *ParquetWriter) flush() error {
	if w.pending.Rows == 0 {
		return nil
	}
	defer w.pending.Reset()
	group, err := w.encoder.Encode(w.pending)
	if err != nil {
		return err
	}
	return w.file.Append(group)
}

// Finish writes the last rows and the footer.
func (w *ParquetWriter) Finish() error {
	if err := w.flush(); err != nil {
		return err
	}
	_, _, err := w.file.Finish()
	return err
}

// Close gives back the writer's memory.
func (w *ParquetWriter) Close() { w.memory.Release() }
