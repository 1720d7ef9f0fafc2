package infer

import (
	"context"
	"fmt"
	"strconv"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/infer/internal/sheet"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// parquetFile gives a Parquet file's values as text, so that they are held to the same rules as any others.
type parquetFile struct {
	file *file
	// stored has the file's position of each column that has a heading.
	stored []int
}

func (f *file) identifyParquet() error {
	p := &parquetFile{file: f}
	for i, c := range f.Parquet.Columns() {
		if c.Field != columnstore.RowIDField {
			p.stored = append(p.stored, i)
		}
	}
	f.source, f.rows = p, f.Parquet.Rows()
	f.addHeadings()
	for _, own := range f.fields {
		stored := p.stored[own.position]
		if err := f.Parquet.Readable(stored); err != nil {
			return pgerr.New(pgerr.From(err).Code, "%w; pass --skip-column %q to load the others", err, own.Name)
		}
		own.declared, own.untyped = new(f.Parquet.Columns()[stored].Type), f.Parquet.Untyped(stored)
		if *own.declared == types.Bytea && !own.given && f.index == 0 {
			f.note("column %q is bytea, since the file does not say that it holds text (see --type)", own.Name)
		}
		if f.Parquet.InNanoseconds(stored) && f.index == 0 {
			f.note("column %q is stored in nanoseconds, and any digits past the microsecond are cut", own.Name)
		}
	}
	return nil
}

func (p *parquetFile) headings() (names []string) {
	for _, i := range p.stored {
		names = append(names, p.file.Parquet.Columns()[i].Name)
	}
	return names
}

func (p *parquetFile) open(ctx context.Context, _ *memory.Budget) (cursor, error) {
	return &parquetCursor{parquetFile: p, ctx: ctx}, nil
}

type parquetCursor struct {
	*parquetFile
	ctx  context.Context
	next int64
}

func (c *parquetCursor) Close() error { return nil }

// blockRows is about as many as a block of text has.
func (c *parquetCursor) blockRows() int64 {
	return int64(max(16, maxBlockFields/max(16, len(c.stored))))
}

func (c *parquetCursor) cut(b *sheet.Block) (bool, error) {
	b.Line, c.next = c.next+1, c.next+c.blockRows()
	return b.Line <= c.file.Parquet.Rows(), nil
}

func (c *parquetCursor) parse(b *sheet.Block) error {
	from, width := b.Line-1, len(c.stored)
	to := min(from+c.blockRows(), c.file.Parquet.Rows())
	for row := from; row < to; row++ {
		first := len(b.Fields)
		b.Fields = append(b.Fields, make([]sheet.Field, width)...)
		b.EndRecord(row+1, first)
	}
	reader := columnstore.NewReader(c.ctx)
	defer reader.Close()
	for _, own := range c.file.fields {
		if own.key != nil || own.column == nil && !own.needsProfile() {
			continue
		}
		at := own.position
		err := reader.EachIn(c.file.Parquet, c.stored[own.position], from, to, func(_ int64, values *vector.Vector) (err error) {
			for i := 0; i < values.Len() && err == nil; i, at = i+1, at+width {
				if !values.IsNull(i) {
					b.Fields[at], err = spell(b, own, values, i)
				}
			}
			return err
		})
		if err != nil {
			return pgerr.New(pgerr.From(err).Code, "column %q: %w", own.Name, err)
		}
	}
	return nil
}

// maxBlockBytes is what a field's offsets can reach, less room to respell it.
const maxBlockBytes = 2 << 30

func spell(b *sheet.Block, own *field, values *vector.Vector, i int) (sheet.Field, error) {
	switch t := values.Type; {
	case len(b.Data) > maxBlockBytes:
		return sheet.Field{}, pgerr.New(pgerr.ProgramLimitExceeded, "its values are too long: neighbouring rows hold over %d GB", maxBlockBytes>>30)
	case t == types.Bool:
		return b.Built(strconv.AppendBool(b.Data, values.Ints[i] != 0), sheet.String), nil
	case isNumber(t):
		return b.Built(vector.Encoder{}.Append(b.Data, values, i), sheet.Number), nil
	case t == types.Bytea && own.column != nil && own.column.Type != t:
		if err := types.CheckUTF8(values.Bytes(i)); err != nil {
			return sheet.Field{}, fmt.Errorf("its bytes are not text: %w", err)
		}
		return b.Built(append(b.Data, values.Bytes(i)...), sheet.String), nil
	case t.IsString() && own.column != nil && own.column.Type == types.Bytea:
		return b.Built(types.AppendBytesText(b.Data, nil, types.Bytea, values.Bytes(i)), sheet.String), nil
	}
	return b.Built(vector.Encoder{}.Append(b.Data, values, i), sheet.String), nil
}
