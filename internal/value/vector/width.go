package vector

// BatchBytes is about the most that a producer copies into one batch, unless a single row is wider.
// A batch that borrows or repeats its values may stand for far more, so whoever copies one takes it in pieces.
const BatchBytes = 1 << 20

// entryBytes is the size of a number or a span.
const entryBytes = 8

// Bytes returns the size of a copy of the batch.
func (b *Batch) Bytes() int {
	size := entryBytes * b.Rows * len(b.Columns)
	for _, column := range b.Columns {
		for _, span := range column.Spans {
			size += span.Len()
		}
	}
	return size
}

// RowBytes returns the size of a copy of one row.
func (b *Batch) RowBytes(row int) int {
	size := entryBytes * len(b.Columns)
	for _, column := range b.Columns {
		if len(column.Spans) > 0 {
			size += column.Spans[row].Len()
		}
	}
	return size
}

// EachPiece calls use for the rows of the batch in order, in pieces of at most the given bytes, or else of one row.
func (b *Batch) EachPiece(bytes int, use func(*Batch) error) error {
	if b.Rows <= 1 || b.Bytes() <= bytes {
		return use(b)
	}
	from, size := 0, 0
	for row := range b.Rows {
		width := b.RowBytes(row)
		if size += width; size > bytes && row > from {
			if err := use(b.Slice(from, row)); err != nil {
				return err
			}
			from, size = row, width
		}
	}
	return use(b.Slice(from, b.Rows))
}
