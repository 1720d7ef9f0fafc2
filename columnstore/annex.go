package columnstore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/base/objstore"
)

// An annex is a whole Parquet file that lies within another, after a row group. Only a footer key leads to it,
// so other readers see a table's files with the same columns, whatever annexes they have.
const annexesKey = "winnow.annexes"

// annex says what one is about, and where it lies.
type annex struct {
	Group  int    `json:"group"`
	Field  int32  `json:"field"`
	Kind   string `json:"kind"`
	Offset int64  `json:"offset"`
	Length int64  `json:"length"`
	// data holds it until it is written.
	data []byte
}

// attach gives a row group an annex of one row group.
func (g *RowGroup) attach(field int32, kind string, columns []Column, contents *RowGroup, notes ...meta.KeyValue) error {
	var file bytes.Buffer
	size := 0
	for i := range contents.encoded {
		size += len(contents.encoded[i].data)
	}
	file.Grow(size + size/8)
	w := NewWriter(&file, columns)
	w.notes = notes
	err := w.Append(contents)
	if err == nil {
		_, _, err = w.Finish()
	}
	g.annexes = append(g.annexes, annex{Field: field, Kind: kind, data: file.Bytes()})
	return err
}

// writeAnnexes follows the chunks of a row group.
func (w *Writer) writeAnnexes(group *RowGroup) error {
	for _, a := range group.annexes {
		w.annexes = append(w.annexes, annex{Group: len(w.footer.RowGroups), Field: a.Field, Kind: a.Kind, Offset: w.size, Length: int64(len(a.data))})
		if err := w.write(a.data); err != nil {
			return err
		}
	}
	group.annexes = nil
	return nil
}

func (w *Writer) describeAnnexes() error {
	if w.footer.KeyValues = append(w.footer.KeyValues, w.notes...); len(w.annexes) == 0 {
		return nil
	}
	text, err := json.Marshal(w.annexes)
	w.footer.KeyValues = append(w.footer.KeyValues, meta.KeyValue{Key: annexesKey, Value: string(text)})
	return err
}

func (f *File) readAnnexes(footer *meta.File) error {
	text, found := meta.Lookup(footer.KeyValues, annexesKey)
	if !found || !f.own {
		return nil
	}
	if err := json.Unmarshal([]byte(text), &f.annexes); err != nil {
		return err
	}
	if slices.ContainsFunc(f.annexes, func(a annex) bool { return a.Offset <= 0 || a.Length <= 0 || a.Length > f.location.Size-a.Offset }) {
		return errors.New("an annex lies outside it")
	}
	return nil
}

// openAnnex returns nil if the row group has none of that kind.
func (f *File) openAnnex(ctx context.Context, group int, field int32, kind string) (*File, error) {
	first, _ := slices.BinarySearchFunc(f.annexes, group, func(a annex, group int) int { return a.Group - group })
	for _, a := range f.annexes[first:] {
		if a.Group == group && a.Field == field && a.Kind == kind {
			within := objstore.Ref{Store: window{f.location.Store, f.location.Object, a.Offset}, Key: f.location.Key}
			return Open(ctx, f.cache, Location{Object: objstore.Object{Ref: within, Size: a.Length, Version: f.location.Version, Stamp: f.location.Stamp + uint64(a.Offset)}, Own: true})
		}
	}
	return nil, nil
}

// window is a store in which a file starts at an offset.
type window struct {
	objstore.Store
	whole  objstore.Object
	offset int64
}

func (w window) Open(ctx context.Context, _ objstore.Object) (objstore.Reader, error) {
	whole, err := w.whole.Open(ctx)
	if err != nil {
		return nil, err
	}
	return windowReader{whole, w.offset}, nil
}

type windowReader struct {
	objstore.Reader
	offset int64
}

func (r windowReader) ReadAt(ctx context.Context, data []byte, offset int64) error {
	return r.Reader.ReadAt(ctx, data, r.offset+offset)
}

func (f *File) verifyAnnexes(ctx context.Context) error {
	for _, a := range f.annexes {
		within, err := f.openAnnex(ctx, a.Group, a.Field, a.Kind)
		if err == nil && within == nil {
			err = f.describe(errors.New("its annexes are out of order"))
		}
		if err == nil {
			err = within.Verify(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
