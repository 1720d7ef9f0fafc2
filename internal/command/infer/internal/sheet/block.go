// Package sheet finds the table in a delimited text file or a worksheet: its delimiter, its header, and which lines are rows.
//
// The layout is judged from the start of the file. The rest is cut into blocks of whole records by one goroutine at a
// time, and the blocks are split into fields in parallel, with no allocation for each field.
package sheet

import (
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/infer/internal/cell"
)

// Kind is what a file says of a field, beside its text.
type Kind uint8

// The kinds.
const (
	// Absent is a NULL beyond doubt.
	Absent Kind = iota
	Bare
	Quoted
	// Number is declared one, and has a decimal point and no grouping.
	Number
	// Label is a worksheet's text.
	Label
	// String is declared text, and its spaces are part of it.
	String
	// Nested is a JSON object or array.
	Nested
)

// Field is a part of a block's data.
type Field struct {
	Start, End uint32
	Kind       Kind
}

// Record is the fields of a line, or of several if a field has line breaks.
type Record struct {
	Line         int64
	First, Count int32
	// spaces counts the delimiters that a space follows.
	spaces int32
	flaw   flaw
}

// Block is some consecutive records. Its memory is used again for the next.
type Block struct {
	Data    []byte
	Fields  []Field
	Records []Record
	// Line is where the block starts. Last is set for the one that ends the file.
	Line int64
	Last bool

	Remarks Remarks
	// Footer is set by [Layout.KeepRows] for the last block.
	Footer *Footer

	Memory memory.Reservation
}

// Reset empties the block.
func (b *Block) Reset() {
	*b = Block{Data: b.Data[:0], Fields: b.Fields[:0], Records: b.Records[:0], Memory: b.Memory}
}

// The room that a field takes, with its span once it is converted, and that of a record.
const fieldBytes, recordBytes = 20, 24

// Reserve counts what the block holds, and more bytes that it is about to.
func (b *Block) Reserve(more int) error {
	return b.Memory.Resize(int64(cap(b.Data) + cap(b.Fields)*fieldBytes + cap(b.Records)*recordBytes + more))
}

// Field returns a field of a record, which is absent if the record ends before it.
func (b *Block) Field(r *Record, position int) Field {
	if position >= int(r.Count) {
		return Field{}
	}
	return b.Fields[int(r.First)+position]
}

// Text returns a view of a field.
func (b *Block) Text(f Field) []byte { return b.Data[f.Start:f.End] }

// Built takes the block's data with a value appended to it, and returns that value's field.
func (b *Block) Built(extended []byte, kind Kind) Field {
	start := len(b.Data)
	b.Data = extended
	return Field{uint32(start), uint32(len(extended)), kind}
}

// EndRecord makes a record of the fields from first on.
func (b *Block) EndRecord(line int64, first int) {
	b.Records = append(b.Records, Record{Line: line, First: int32(first), Count: int32(len(b.Fields) - first)})
}

func (b *Block) fieldsOf(r *Record) []Field { return b.Fields[r.First : r.First+r.Count] }

// filled counts the fields that hold more than space.
func (b *Block) filled(fields []Field) (count int) {
	for _, f := range fields {
		if len(cell.Trim(b.Text(f))) > 0 {
			count++
		}
	}
	return count
}

// strings returns trimmed copies of the fields of a record.
func (b *Block) strings(r *Record) []string {
	texts := make([]string, r.Count)
	for i, f := range b.fieldsOf(r) {
		texts[i] = string(cell.Trim(b.Text(f)))
	}
	return texts
}

// Remark is something that lines of a file had in common: how many, and the first.
type Remark struct {
	Count, Line int64
	Text        string
}

func (r *Remark) add(line int64, text []byte) {
	if r.Count++; r.Count == 1 {
		r.Line, r.Text = line, string(text[:min(len(text), 200)])
	}
}

func (r *Remark) merge(other Remark) {
	if other.Count > 0 && (r.Count == 0 || other.Line < r.Line) {
		r.Line, r.Text = other.Line, other.Text
	}
	r.Count += other.Count
}

// Remarks is what the reader of a file should be told, or what may stop it from being read.
type Remarks struct {
	// Skipped counts comments, rules and repeats of the header, and Empty the rows without any value.
	Skipped, Empty Remark
	// Totals are rows that were kept, though they start with a word for a total.
	Totals Remark
	// Swallowed are the quoted values that may be rows between two stray quotes.
	Swallowed Remark
	// NeedsQuotes is set by a value that shows the writer to have quoted on purpose, and StrayQuotes by one that it left bare.
	NeedsQuotes, StrayQuotes bool

	// loose is set by anything that COPY would read in another way, or refuse. bareFeeds and pairedFeeds are the kinds of line end.
	loose, bareFeeds, pairedFeeds bool
	// quotes counts those that open, close or double within one block.
	quotes int
}

// Merge adds the remarks of another block.
func (r *Remarks) Merge(other *Remarks) {
	r.Skipped.merge(other.Skipped)
	r.Empty.merge(other.Empty)
	r.Totals.merge(other.Totals)
	r.Swallowed.merge(other.Swallowed)
	r.NeedsQuotes, r.StrayQuotes = r.NeedsQuotes || other.NeedsQuotes, r.StrayQuotes || other.StrayQuotes
	r.loose, r.bareFeeds, r.pairedFeeds = r.loose || other.loose, r.bareFeeds || other.bareFeeds, r.pairedFeeds || other.pairedFeeds
}

// Refuse returns the error for a file that cannot be read, or can be in two ways.
func Refuse(format string, args ...any) error {
	return pgerr.New(pgerr.BadCopyFileFormat, format, args...)
}
