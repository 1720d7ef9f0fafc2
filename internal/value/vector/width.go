package vector

// BatchBytes is about the most that a producer copies into one batch, unless a single row is wider.
// A batch that borrows or repeats its values may stand for far more, so whoever copies one takes it in pieces.
const BatchBytes = 1 << 20

// entryBytes is the size of a number or a span, and wideBytes that of a types.Wide.
const entryBytes, wideBytes = 8, 32

// Bytes returns the size of a copy of the batch.
func (b *Batch) Bytes() int {
	size := entryBytes * b.Rows * len(b.Columns)
	for _, column := range b.Columns {
		size += (wideBytes - entryBytes) * len(column.Wides)
		for _, span := range column.Spans {
			size += span.Len()
		}
	}
	return size
}

// EndOfPiece returns the row after the most rows, starting with from, that fit in some bytes. One always does.
func (b *Batch) EndOfPiece(from, bytes int) int {
	if from == 0 && b.Bytes() <= bytes {
		return b.Rows
	}
	for row := from; row < b.Rows; row++ {
		bytes -= entryBytes * len(b.Columns)
		for _, column := range b.Columns {
			if len(column.Spans) > 0 {
				bytes -= column.Spans[row].Len()
			} else if len(column.Wides) > 0 {
				bytes -= wideBytes - entryBytes
			}
		}
		if bytes < 0 {
			return max(row, from+1)
		}
	}
	return b.Rows
}

// EachPiece calls use for the rows of the batch in order, in pieces of at most the given bytes, or else of one row.
func (b *Batch) EachPiece(bytes int, use func(*Batch) error) error {
	to := b.EndOfPiece(0, bytes)
	if to == b.Rows {
		return use(b)
	}
	for from := 0; from < b.Rows; from, to = to, b.EndOfPiece(to, bytes) {
		if err := use(b.Slice(from, to)); err != nil {
			return err
		}
	}
	return nil
}

// CopiedBytes returns the length of the values that were copied into the vector, and not borrowed.
func (v *Vector) CopiedBytes() int {
	if v.borrowed {
		return 0
	}
	return len(v.Data)
}

// CopiedBytes is Bytes for a batch that was made by appending, without a look at each value.
func (b *Batch) CopiedBytes() int {
	size := entryBytes * b.Rows * len(b.Columns)
	for _, column := range b.Columns {
		size += column.CopiedBytes() + (wideBytes-entryBytes)*len(column.Wides)
	}
	return size
}
