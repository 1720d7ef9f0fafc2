package infer

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/winnowdb/winnow/internal/command/infer/internal/sheet"
)

// textFile is a file of delimited text.
type textFile struct{ file *file }

func (f *file) identifyText(ctx context.Context, head []byte, decoded bool) (err error) {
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
	return f.startLines(ctx, f.layout.Split)
}

// startLines readies a file that has a layout. split makes records of a block that has been cut.
func (f *file) startLines(ctx context.Context, split func(*sheet.Block)) error {
	if len(f.layout.Header) > maxColumns+len(f.options.SkipColumns) {
		return errTooWide
	}
	if f.addHeadings(); f.options.SkipFooter == nil || *f.options.SkipFooter <= 0 {
		return nil
	}
	return f.layout.EndBefore(*f.options.SkipFooter, func(visit func(*sheet.Block)) error {
		c, err := f.source.open(ctx)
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

func (t textFile) open(context.Context) (cursor, error) {
	text, decoded, err := t.file.text()
	if err != nil {
		return nil, err
	}
	cutter, err := t.file.layout.Cutter(text)
	if err != nil {
		return nil, errors.Join(err, text.Close())
	}
	return textCursor{text, t.file.layout, cutter, decoded}, nil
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
