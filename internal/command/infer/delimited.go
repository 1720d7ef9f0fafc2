package infer

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/command/infer/internal/sheet"
)

// textFile is a file of delimited text.
type textFile struct{ file *file }

func (f *file) identifyText(ctx context.Context, budget *memory.Budget, head []byte, decoded bool) (err error) {
	more := len(head) == sheet.HeadBytes
	whole := head
	if more {
		whole = head[:bytes.LastIndexAny(head, "\r\n")+1]
	}
	// A wrong encoding is the cause of whatever else looks wrong.
	if err := sheet.CheckHead(whole, decoded); err != nil {
		return err
	}
	if f.layout, err = sheet.Find(head, more, f.options.Layout); err != nil {
		return err
	}
	f.source = textFile{f}
	return f.startLines(ctx, budget, f.layout.Split)
}

// startLines readies a file that has a layout. split makes records of a block that has been cut.
func (f *file) startLines(ctx context.Context, budget *memory.Budget, split func(*sheet.Block)) error {
	if len(f.layout.Header) > maxColumns+len(f.options.SkipColumns) {
		return errTooWide
	}
	if f.addHeadings(); f.options.SkipFooter == nil || *f.options.SkipFooter <= 0 {
		return nil
	}
	return f.layout.EndBefore(*f.options.SkipFooter, func(visit func(*sheet.Block)) error {
		c, err := f.source.open(ctx, budget)
		if err != nil {
			return err
		}
		defer c.Close()
		for b := new(sheet.Block); ctx.Err() == nil; b.Reset() {
			if more, err := c.cut(b); !more {
				return err
			}
			split(b)
			visit(b)
		}
		return ctx.Err()
	})
}

func (t textFile) headings() []string { return t.file.layout.Header }

func (t textFile) open(ctx context.Context, budget *memory.Budget) (cursor, error) {
	text, decoded, err := t.file.body(ctx, budget)
	if err != nil {
		return nil, err
	}
	return textCursor{text, t.file.layout, t.file.layout.Cutter(text), decoded}, nil
}

// body opens a text file at its first row.
func (f *file) body(ctx context.Context, budget *memory.Budget) (text io.ReadCloser, decoded bool, err error) {
	if text, decoded, err = f.text(ctx, budget); err != nil {
		return nil, false, err
	}
	if err := f.layout.SkipHead(text); err != nil {
		return nil, false, errors.Join(err, text.Close())
	}
	return text, decoded, nil
}

// AsCSV returns the table's rows as they stand in its one file, and their delimiter, if the first reading has shown that
// COPY's CSV format reads from them what [Table.Stream] would give. Otherwise it returns nil.
func (t *Table) AsCSV(ctx context.Context) (rows io.ReadCloser, delimiter string, err error) {
	f := t.files[0]
	if len(t.files) > 1 || !f.strict || len(t.options.Nulls) > 0 || len(f.fields) != len(f.layout.Header) || len(f.fields) != len(t.columns) {
		return nil, "", nil
	}
	for i, own := range f.fields {
		if own.column != t.columns[i] || !newConverter(f, own).asWritten {
			return nil, "", nil
		}
	}
	rows, _, err = f.body(ctx, t.options.Memory)
	return rows, f.layout.Delimiter, err
}

type textCursor struct {
	io.Closer
	layout  *sheet.Layout
	cutter  *sheet.Cutter
	decoded bool
}

func (c textCursor) cut(b *sheet.Block) (bool, error) { return c.cutter.Cut(b) }

func (c textCursor) parse(b *sheet.Block) error {
	if err := c.layout.CheckText(b, c.decoded); err != nil {
		return err
	}
	c.layout.Split(b)
	return c.layout.KeepRows(b)
}
