package columnstore

import (
	"errors"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/columnstore/internal/page"
	"github.com/winnowdb/winnow/internal/base/cache"
)

// layout says where the pages of a chunk are.
type layout struct {
	dictionary extent
	pages      []pageSlot
	// starts holds the first row of each page, and then the number of rows.
	starts []uint32
}

type pageSlot struct {
	extent
	decoded cache.Slot[page.Page]
	// wasLent says that it has been decoded once without being cached.
	wasLent atomic.Bool
}

var errLayout = errors.New("the pages of a column do not add up to its rows")

func (l *layout) size() int64 { return 128 + 40*int64(len(l.pages)) }

func (c *ColumnReader) findPages() (*layout, error) {
	if c.chunk.offsetIndex.length == 0 {
		return c.walkPages()
	}
	return c.reader.readOffsetIndex(c.file, c.chunk, c.rows)
}

func (r *Reader) readOffsetIndex(f *File, c *chunk, rows uint32) (*layout, error) {
	var index format.OffsetIndex
	if err := readStruct(r, f, c.offsetIndex, &index); err != nil {
		return nil, err
	}
	locations := index.PageLocations
	if len(locations) == 0 || locations[0].FirstRowIndex != 0 {
		return nil, errLayout
	}
	l := &layout{pages: make([]pageSlot, len(locations)), dictionary: extent{c.pages.offset, locations[0].Offset - c.pages.offset}}
	l.starts = make([]uint32, 0, len(locations)+1)
	for i, location := range locations {
		if i > 0 && location.FirstRowIndex < locations[i-1].FirstRowIndex || location.FirstRowIndex > int64(rows) {
			return nil, errLayout
		}
		l.pages[i].extent = extent{location.Offset, int64(location.CompressedPageSize)}
		l.starts = append(l.starts, uint32(location.FirstRowIndex))
	}
	l.starts = append(l.starts, rows)
	return l, nil
}

// walkPages finds the pages of a chunk that has no offset index, by reading each one's header.
func (c *ColumnReader) walkPages() (*layout, error) {
	l, rows := &layout{starts: []uint32{0}}, c.rows
	for offset, seen := c.chunk.pages.offset, 0; seen < int(rows); {
		header, length, err := c.readPageHeader(offset)
		if err != nil {
			return nil, err
		}
		if seen += header.Rows(); header.CompressedBytes < 0 || header.Rows() < 0 || seen > int(rows) {
			return nil, errLayout
		}
		whole := extent{offset, int64(length) + int64(header.CompressedBytes)}
		switch offset += whole.length; header.Type {
		case format.DictionaryPage:
			l.dictionary = whole
		case format.DataPage, format.DataPageV2:
			l.pages, l.starts = append(l.pages, pageSlot{extent: whole}), append(l.starts, uint32(seen))
		}
	}
	return l, nil
}

// readPageHeader reads more and more until the header is whole, since nothing records its length.
func (c *ColumnReader) readPageHeader(offset int64) (header meta.PageHeader, length int, err error) {
	const firstTry, lastTry = 256, 16 << 20
	f, try := c.file, int64(firstTry)
	if rest := c.chunk.pages.end() - offset; rest > 0 {
		try = min(try, rest)
	}
	for ; ; try *= 16 {
		data, err := c.view(extent{offset, min(try, f.location.Size-offset)}, 0)
		if err != nil {
			return header, 0, err
		}
		header = meta.PageHeader{}
		if length, err = meta.Decode(data, &header, nil); err == nil || try >= min(lastTry, f.location.Size-offset) {
			return header, length, err
		}
	}
}

// UndecodedPageRows guesses the rows of a page of a column, going by what is in memory. It is 0 if some page is in the cache.
func (f *File) UndecodedPageRows(group, column int) uint32 {
	// usualPageBytes is the most that writers put in a page by default, and locationBytes about what one adds to an offset index.
	const usualPageBytes, locationBytes = 1 << 20, 12
	c := &f.groups[group].chunks[column]
	pages := max(int64(c.pageCount), c.offsetIndex.length/locationBytes, c.pages.length/usualPageBytes, 1)
	if known := c.layout.Get(); known != nil {
		for i := range known.pages {
			if known.pages[i].decoded.IsFilled() {
				return 0
			}
		}
		pages = int64(len(known.pages))
	}
	return uint32((int64(f.groups[group].rows) + pages - 1) / pages)
}
