package scan

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/types"
)

// What a scan holds stays in memory when the cache has given it up, so the scan counts it too.

// filesShare is the inverse of the share of the budget in which a scan keeps the footers that it has opened.
// It asks the cache for the others again when their turn comes.
const filesShare = 16

// heldFiles is what a scan keeps of the files that it is still to read.
type heldFiles struct {
	last     *dataFile
	bytes    int64
	reserved memory.Reservation
}

// hold is called once a file's morsels are known.
func (s *scan) hold(file *dataFile) {
	h := &s.files
	if h.last != nil && slices.Equal(file.stored, h.last.stored) && slices.EqualFunc(file.absent, h.last.absent, identical) {
		file.stored, file.absent = h.last.stored, h.last.absent
	}
	h.last = file
	if bytes := h.bytes + file.footer.Footprint(); bytes <= s.env().Memory.Limit()/filesShare && h.reserved.TryResize(bytes) {
		h.bytes = bytes
	} else {
		file.footer = nil
	}
}

// identical tells 0 from -0.
func identical(a, b types.Value) bool {
	return a == b && math.Signbit(a.Float) == math.Signbit(b.Float)
}

// openedFile is the footer that one goroutine used last.
type openedFile struct {
	file   *dataFile
	footer *columnstore.File
}

func (o *openedFile) footerOf(s *scan, file *dataFile) (_ *columnstore.File, err error) {
	if file.footer != nil {
		return file.footer, nil
	}
	if o.file != file {
		if o.footer, err = columnstore.Open(s.env().Context, s.Cache, file.Location()); err != nil {
			*o = openedFile{}
			return nil, err
		}
		o.file = file
	}
	return o.footer, nil
}

// countColumns reserves the pages and the vectors of a reader. Those of a morsel's first batch stand for the rest.
func (r *reader) countColumns() {
	var bytes int64
	for i := range r.cursors {
		bytes += r.cursors[i].out.Size() + r.cursors[i].pages.Footprint()
	}
	r.reserved.Force(bytes)
	r.isCounted = true
}
