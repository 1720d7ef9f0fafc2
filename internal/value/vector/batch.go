package vector

import (
	"os"
	"strconv"

	"github.com/winnowdb/winnow/internal/value/types"
)

// UsualBatchRows is a size at which a few columns stay in the first cache levels.
const UsualBatchRows = 2048

// BatchRows is the size that a producer aims for. A consumer must take any size. It never changes once the process has started.
var BatchRows = batchRows()

// batchRows lets WINNOW_BATCH_ROWS lower the size, so that a few rows cross every boundary of batches and morsels.
func batchRows() int {
	if rows, err := strconv.Atoi(os.Getenv("WINNOW_BATCH_ROWS")); err == nil && rows > 0 {
		return min(rows, UsualBatchRows)
	}
	return UsualBatchRows
}

// Batch is some rows, as one vector for each column. It may have rows and no columns.
type Batch struct {
	Columns []*Vector
	Rows    int
}

// NewBatch returns an empty batch with columns of the given types.
func NewBatch(columnTypes []types.Type) *Batch {
	b := &Batch{Columns: make([]*Vector, len(columnTypes))}
	for i, t := range columnTypes {
		b.Columns[i] = New(t)
	}
	return b
}

// Reset empties the batch, keeping its types and its memory.
func (b *Batch) Reset() {
	for _, column := range b.Columns {
		column.Reset(column.Type)
	}
	b.Rows = 0
}

// Append adds a copy of all of src.
func (b *Batch) Append(src *Batch) { b.AppendSelected(src, All(src.Rows)) }

// AppendSelected adds copies of the given rows of src.
func (b *Batch) AppendSelected(src *Batch, rows []uint32) {
	for i, column := range b.Columns {
		column.AppendSelected(src.Columns[i], rows)
	}
	b.Rows += len(rows)
}

// AppendRow adds one row.
func (b *Batch) AppendRow(values ...types.Value) {
	for i, column := range b.Columns {
		column.AppendValue(values[i])
	}
	b.Rows++
}

// Row returns a copy of one row.
func (b *Batch) Row(row int) []types.Value {
	values := make([]types.Value, len(b.Columns))
	for i, column := range b.Columns {
		values[i] = column.Value(row)
	}
	return values
}

// Gather makes b the given rows of src, borrowing its bytes. The zero Batch is ready for it.
func (b *Batch) Gather(src *Batch, rows []uint32) {
	for len(b.Columns) < len(src.Columns) {
		b.Columns = append(b.Columns, &Vector{})
	}
	b.Columns, b.Rows = b.Columns[:len(src.Columns)], len(rows)
	for i, column := range src.Columns {
		b.Columns[i].Gather(column, rows)
	}
}

// Slice returns a view of the rows from up to to.
func (b *Batch) Slice(from, to int) *Batch {
	views := make([]Vector, len(b.Columns))
	slice := &Batch{Columns: make([]*Vector, len(b.Columns)), Rows: to - from}
	for i, column := range b.Columns {
		views[i] = column.Slice(from, to)
		slice.Columns[i] = &views[i]
	}
	return slice
}

// Clone returns a copy that shares nothing with b.
func (b *Batch) Clone() *Batch {
	clone := &Batch{Columns: make([]*Vector, len(b.Columns)), Rows: b.Rows}
	for i, column := range b.Columns {
		clone.Columns[i] = column.Clone()
	}
	return clone
}

// Size returns the bytes of memory that the batch owns.
func (b *Batch) Size() int64 {
	var size int64
	for _, column := range b.Columns {
		size += column.Size()
	}
	return size
}

// vectorOverhead is about the size of an empty vector, which matters when batches hold a row or two.
const vectorOverhead = 256

// Footprint returns the memory that keeping the batch takes.
func (b *Batch) Footprint() int64 { return b.Size() + vectorOverhead*int64(1+len(b.Columns)) }
