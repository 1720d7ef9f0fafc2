package columnstore

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/internal/base/memory"
)

// A scan does not know which pages it will read: that depends on the rows that its filters leave. So reads are planned from
// what each column has done lately. One whose pages are taken in turn is read ahead, further each time, up to the end of the
// morsel, and in one read with such columns as lie beside it. One that is read here and there costs only its own pages.

const (
	// steadyPages is how many pages in turn start the reading ahead.
	steadyPages = 2
	// aheadFactor is how many pages are read ahead for each of those taken in turn.
	aheadFactor = 4
	// maxGapBytes is about what a disk reads in the time that one more request takes.
	maxGapBytes = 32 << 10
	// One reader may have read ahead the inverse of aheadShare of the budget, and at most maxAheadBytes.
	aheadShare    = 64
	maxAheadBytes = 16 << 20
)

// track is what one column of a scan has read. It outlasts row groups.
type track struct {
	column *ColumnReader
	// streak counts the pages taken in turn, up to the row next. The morsel ends at the row to.
	streak   int
	next, to uint32
	// isUsed says that a page has been taken in this morsel.
	isUsed bool
	// peers is how many columns share the room to read ahead.
	peers int64
	kept  *stretch
	// reserved pays for that, if it was this column that asked for it.
	reserved memory.Reservation
	// loan holds the column's current page, unless that went to the cache.
	loan encoding.Loan
	// parts are those of a nested column.
	parts []track
}

// Plan says that the rows from up to to of some columns are about to be read. They must be those of the last call, in the same
// order, whatever row group each now reads. Any may be the zero ColumnReader. budget pays for what is read ahead.
func (r *Reader) Plan(budget *memory.Budget, columns []*ColumnReader, from, to uint32) {
	if len(r.tracks) != len(columns) {
		r.dropTracks()
		r.tracks = make([]track, len(columns))
	}
	r.budget, r.inOrder = budget, r.inOrder[:0]
	for i, c := range columns {
		r.tracks[i].begin(c, from, to, int64(len(columns)))
	}
}

func (t *track) begin(c *ColumnReader, from, to uint32, peers int64) {
	if t.release(); t.next < t.to {
		t.streak = 0
	}
	t.column, t.next, t.to, t.peers, t.isUsed, c.track = c, from, to, peers, false, t
}

// beginPart plans the reads of a part of the column, as far as the column's are. t may be nil.
func (t *track) beginPart(i, of int, c *ColumnReader) {
	if t == nil {
		return
	}
	if len(t.parts) != of {
		t.release()
		t.parts = make([]track, of)
	}
	t.parts[i].begin(c, 0, t.to, t.peers*int64(of))
}

func (t *track) release() {
	t.drop()
	t.loan.Return()
	for i := range t.parts {
		t.parts[i].release()
	}
}

func (t *track) drop() {
	t.kept.release()
	t.reserved.Release()
	t.kept = nil
}

func (r *Reader) dropTracks() {
	for i := range r.tracks {
		r.tracks[i].release()
		r.tracks[i].column.track = nil
	}
	r.tracks, r.inOrder = nil, nil
}

// take notes that the page of the rows from first up to end is used. t may be nil.
func (t *track) take(first, end uint32) {
	if t == nil {
		return
	}
	if first > t.next {
		t.streak = 0
	}
	t.streak, t.next, t.isUsed = t.streak+1, end, true
}

// view returns part of the column's chunk, which is valid until it is called again. The rows before from are done with.
func (c *ColumnReader) view(e extent, from uint32) (_ []byte, err error) {
	r, t := c.reader, c.track
	if t != nil && !t.kept.has(c.file, e) {
		r.noteMiss(t, e)
		if err := r.readAhead(t, e, from); err != nil {
			return nil, err
		}
	}
	if t != nil && t.kept.has(c.file, e) {
		return t.kept.at(e), nil
	}
	r.scratch()
	r.space.raw, err = r.readInto(r.space.raw, c.file, e)
	return r.space.raw, err
}

// glimpse is view that leaves the last one valid.
func (c *ColumnReader) glimpse(e extent) ([]byte, error) {
	if c.track != nil && c.track.kept.has(c.file, e) {
		return c.track.kept.at(e), nil
	}
	return c.reader.read(c.file, e)
}

// readAhead has a column keep the bytes that it needs, with those that it and its neighbours are likely to need next.
func (r *Reader) readAhead(t *track, needed extent, from uint32) error {
	f := t.column.file
	if !f.has(needed) {
		return nil
	}
	wanted, joined := needed, []*track(nil)
	if own := t.expected(from); own.length > 0 && own.offset <= needed.end()+maxGapBytes && needed.offset <= own.end() {
		wanted, joined = r.joinNeighbours(t, enclosing(own, needed))
	}
	t.drop()
	if t.reserved = r.budget.NewReservation(); wanted.length > maxStretchBytes || !t.reserved.TrySpare(1<<sizeClass(wanted.length)) {
		return nil
	}
	s, err := r.fetch(f, needed, wanted)
	if t.kept = s; s == nil {
		t.drop()
		return err
	}
	for _, other := range joined {
		other.drop()
		other.kept = s.share()
	}
	return nil
}

func enclosing(a, b extent) extent {
	start := min(a.offset, b.offset)
	return extent{start, max(a.end(), b.end()) - start}
}

// joinNeighbours extends a read over the columns on either side, for as long as they expect to read what lies close by.
func (r *Reader) joinNeighbours(t *track, wanted extent) (_ extent, joined []*track) {
	if len(r.inOrder) == 0 {
		for i := range r.tracks {
			if r.tracks[i].column.chunk != nil {
				r.inOrder = append(r.inOrder, &r.tracks[i])
			}
		}
		slices.SortFunc(r.inOrder, func(a, b *track) int { return cmp.Compare(a.column.chunk.pages.offset, b.column.chunk.pages.offset) })
	}
	place := slices.Index(r.inOrder, t)
	for _, step := range []int{-1, 1} {
		for i := place + step; place >= 0 && i >= 0 && i < len(r.inOrder); i += step {
			other := r.inOrder[i]
			if other.column.file != t.column.file {
				continue
			}
			theirs := other.expected(other.next)
			both := enclosing(wanted, theirs)
			if theirs.length == 0 || other.kept.has(t.column.file, theirs) || both.length > min(wanted.length+theirs.length+maxGapBytes, maxStretchBytes) {
				break
			}
			wanted, joined = both, append(joined, other)
		}
	}
	return wanted, joined
}

// expected returns the bytes that the column is likely to read next, from the page of a row on, or none.
func (t *track) expected(from uint32) (all extent) {
	c := t.column
	if t.streak < steadyPages || from >= min(t.to, c.rows) {
		return all
	}
	most := min(min(c.reader.budget.Limit()/aheadShare, maxAheadBytes)/t.peers, maxStretchBytes)
	pages := cmp.Or(c.layout, c.chunk.layout.Get())
	if pages == nil {
		if from == 0 && t.to == c.rows && c.chunk.pages.length <= most && c.file.has(c.chunk.pages) {
			all = c.chunk.pages
		}
		return all
	}
	add := func(e extent) bool {
		if all.length == 0 {
			all.offset = e.offset
		}
		fits := c.file.has(e) && e.offset >= all.end() && e.offset-all.end() <= maxGapBytes && e.end()-all.offset <= most
		if fits {
			all = all.through(e)
		}
		return fits
	}
	first, _ := slices.BinarySearch(pages.starts, from+1)
	first--
	if first == 0 && c.dictionary == nil && !c.chunk.dictionary.IsFilled() {
		add(pages.dictionary)
	}
	for i := first; i < min(len(pages.pages), first+aheadFactor*t.streak) && pages.starts[i] < t.to; i++ {
		if !pages.pages[i].decoded.IsFilled() && !add(pages.pages[i].extent) {
			break
		}
	}
	return all
}
