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
	file, start := t.column.file.whole()
	remote, ok := file.Store.(objstore.Remote)
	if !ok || r.onMiss == nil || remote.Holds(file, e.span(start)) {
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

func (e extent) span(start int64) objstore.Span {
	return objstore.Span{Offset: start + e.offset, Length: e.length}
}

// whole returns the object that the file is, or is an annex of, and where in that it starts.
func (f *File) whole() (_ objstore.Object, start int64) {
	if w, ok := f.location.Store.(window); ok {
		return w.whole, w.offset
	}
	return f.location.Object, 0
}

// AppendSpans appends where in its object the pages of a column of a row group lie.
func (f *File) AppendSpans(spans []objstore.Span, group, column int) []objstore.Span {
	return f.appendChunk(spans, &f.groups[group].chunks[column])
}

// AppendSpans is [File.AppendSpans] for a place that is [AsColumn].
func (p Place) AppendSpans(spans []objstore.Span) []objstore.Span {
	if p.chunk != nil {
		return p.File.appendChunk(spans, p.chunk)
	}
	return p.File.AppendSpans(spans, p.Group, p.Column)
}

func (f *File) appendChunk(spans []objstore.Span, c *chunk) []objstore.Span {
	if _, start := f.whole(); f.has(c.pages) {
		spans = append(spans, c.pages.span(start))
	}
	for i := 0; c.nested != nil && i < len(c.nested.parts); i++ {
		spans = f.appendChunk(spans, &c.nested.parts[i].chunk)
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

// FetchLeaves is [Location.FetchFooter] for the annexes in which [Reader.FindLeaf] looks for a column's leaves.
func (f *File) FetchLeaves(ctx context.Context, column int) {
	var tails []objstore.Span
	for _, a := range f.annexes {
		if a.Field == f.leaves[column].annexField && a.Kind == leavesAnnex {
			length := min(a.Length, footerBytes)
			tails = append(tails, extent{a.Length - length, length}.span(a.Offset))
		}
	}
	f.location.Fetch(ctx, tails...)
}
