package columnstore

import (
	"context"

	"github.com/winnowdb/winnow/internal/base/objstore"
)

// This file lets a scan of a remote store fetch what it is about to read.

// OnMiss has a function called before a planned column waits for a remote store. It is given the column's place in
// [Reader.Plan], or -1 for a part of a nested one.
func (r *Reader) OnMiss(call func(column int)) { r.onMiss = call }

func (r *Reader) noteMiss(t *track, e extent) {
	file := t.column.file.location.Object
	remote, ok := file.Store.(objstore.Remote)
	if !ok || r.onMiss == nil || remote.Holds(file, e.span()) {
		return
	}
	column := len(r.tracks) - 1
	for column >= 0 && &r.tracks[column] != t {
		column--
	}
	r.onMiss(column)
}

// Used reports whether a column of the last [Reader.Plan] has loaded a page since.
func (r *Reader) Used(column int) bool { return column < len(r.tracks) && r.tracks[column].isUsed }

func (e extent) span() objstore.Span { return objstore.Span{Offset: e.offset, Length: e.length} }

// AppendSpans appends where the pages of a column of a row group lie.
func (f *File) AppendSpans(spans []objstore.Span, group, column int) []objstore.Span {
	add := func(e extent) {
		if f.has(e) {
			spans = append(spans, e.span())
		}
	}
	c := &f.groups[group].chunks[column]
	if add(c.pages); c.nested != nil {
		for i := range c.nested.parts {
			add(c.nested.parts[i].pages)
		}
	}
	return spans
}

// footerBytes is enough for the footer and the page indexes of most files.
const footerBytes = 256 << 10

// FetchFooter begins to fetch what opening the file will read, if it is remote.
func (l Location) FetchFooter(ctx context.Context) {
	length := min(l.Size, footerBytes)
	l.Fetch(ctx, objstore.Span{Offset: l.Size - length, Length: length})
}
