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

	pending    *vector.Batch
	groupBytes int64
	memory     memory.Reservation
}

// NewParquetWriter starts a file, and tells notify of each column that its values have made text.
func NewParquetWriter(out io.Writer, format *Format, chosen *ParquetTypes, env *types.Env, budget *memory.Budget, notify pgerr.Notifier) (_ *ParquetWriter, err error) {
	w := &ParquetWriter{env: env, pending: &vector.Batch{}, groupBytes: min(maxGroupBytes, budget.Limit()/groupShare), memory: budget.NewReservation()}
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

func (w *ParquetWriter) add(dst, src *vector.Vector, column columnstore.Column) (err error) {
	_, scale, isDecimal := column.Type.PrecisionScale()
	if src.Type.Is(column.Type) && (!isDecimal || src.IsScaled() && src.Scale == scale) {
		dst.Append(src)
		return nil
	}
	for row := range src.Len() {
		value := src.Value(row)
		switch {
		case value.Null:
		case !isDecimal:
			value = types.BytesValue(types.Format(w.env, src.Type, value))
		case value.Bytes == types.NumericNaN:
			return pgerr.New(pgerr.NumericValueOutOfRange, "column %q holds NaN, which a Parquet decimal cannot", column.Name).
				WithHint("Cast it to numeric without a precision, to float8 or to text.")
		default:
			if value, err = types.ApplyModifier(column.Type, value, false); err != nil {
				return err
			}
		}
		dst.AppendValue(value)
	}
	return nil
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
