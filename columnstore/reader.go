package columnstore

import (
	"context"
	"slices"
	"sort"
	"sync"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/columnstore/internal/page"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Selection is the rows of a row group from From up to To, or only Rows among them, in rising order, if that is not nil.
type Selection = page.Selection

// Range is the integers from Low to High, both included.
type Range = encoding.Range

// Ranges is a set of integers.
type Ranges = encoding.Ranges

// Union returns the integers that lie in any of some ranges, whose memory it takes over.
func Union(ranges []Range) Ranges { return encoding.Union(ranges) }

// Reader is one goroutine's access to files. It keeps at most one open, and only once the cache has missed.
// It must be closed.
type Reader struct {
	// Traffic outlasts Close.
	Traffic Traffic

	ctx    context.Context
	file   *File
	handle objstore.Reader
	space  *workspace
	// blocks are the metadata that it read last, the latest first.
	blocks [2]*stretch
	// tracks are the columns of [Reader.Plan]. inOrder, unless empty, has them as they lie in the file.
	tracks  []track
	inOrder []*track
	budget  *memory.Budget
	// isPassing is set by [Reader.Pass].
	isPassing bool
	// onMiss may be nil.
	onMiss func(column int)
}

// NewReader returns a reader whose reads end with ctx.
func NewReader(ctx context.Context) Reader { return Reader{ctx: ctx} }

// workspace is a reader's working memory. It is pooled, since getting it anew would be much of the cost of a point query.
type workspace struct {
	page.Scratch
	// raw is where data pages are read to.
	raw []byte
}

var workspaces = sync.Pool{New: func() any { return &workspace{} }}

func (r *Reader) scratch() *page.Scratch {
	if r.space == nil {
		r.space = workspaces.Get().(*workspace)
		r.space.SkipMiniblocks, r.space.Scanned = false, encoding.Scanned{}
	}
	return &r.space.Scratch
}

// Close closes the open file, and frees the working memory. r may be used again.
func (r *Reader) Close() {
	r.dropTracks()
	r.blocks[0].release()
	r.blocks[1].release()
	r.blocks = [2]*stretch{}
	if r.closeFile(); r.space != nil {
		workspaces.Put(r.space)
		r.space = nil
	}
}

func (r *Reader) closeFile() {
	if r.handle != nil {
		r.handle.Close()
	}
	r.file, r.handle = nil, nil
}

// SkipMiniblocks says whether filters may skip the miniblocks of delta-encoded pages.
func (r *Reader) SkipMiniblocks(on bool) { r.scratch().SkipMiniblocks = on }

// Pass says that the pages of the planned columns are unlikely to be wanted again. One then goes to the cache only when it is.
func (r *Reader) Pass() { r.isPassing = true }

// Miniblocks returns how many miniblocks filters have passed over, and how many of those they could not rule out.
func (r *Reader) Miniblocks() (read, total int64) {
	return r.scratch().Scanned.Emitted, r.scratch().Scanned.Consumed
}

// readStruct reads an index, with the checksum that precedes it in our own files.
func readStruct[T meta.Struct](r *Reader, f *File, e extent, value *T) error {
	var sealBytes int64
	if f.own {
		sealBytes = meta.ChecksumBytes
	}
	data, err := r.readMetadata(f, extent{e.offset - sealBytes, e.length + sealBytes})
	if err == nil && f.own {
		err = meta.CheckSeal(data)
	}
	if err == nil {
		reserved := f.cache.Budget().NewReservation()
		defer reserved.Release()
		_, err = meta.Decode(data[sealBytes:], value, reserved.Grow)
	}
	return err
}

// ColumnReader reads a column of a row group. It has a current page, in which the rows given to it must lie.
type ColumnReader struct {
	reader *Reader
	file   *File
	leaf   *leaf
	chunk  *chunk
	rows   uint32

	// These are loaded when first needed, and held so that eviction cannot make a scan read them for every page.
	layout     *layout
	pageBounds *[]*Bounds
	dictionary *vector.Vector

	index int
	page  *page.Page
	// parts are those of a nested column.
	parts []partReader
	// track is nil unless its reads are planned.
	track *track
}

// Column returns a reader for a column that is [File.Readable]. It reads nothing yet.
func (r *Reader) Column(f *File, group, column int) ColumnReader {
	g := &f.groups[group]
	return ColumnReader{reader: r, file: f, leaf: &f.leaves[column], chunk: &g.chunks[column], rows: g.rows}
}

// Seek makes the page that holds a row the current one, without reading it. It returns the page's rows.
func (c *ColumnReader) Seek(row uint32) (first, end uint32, err error) {
	if c.layout == nil {
		if c.layout = c.chunk.layout.Get(); c.layout == nil {
			read, err := c.readLayout()
			if err != nil {
				return 0, 0, c.file.describe(err)
			}
			c.layout = c.chunk.layout.Put(c.file.cache, read, read.size())
		}
	}
	if starts := c.layout.starts; row < starts[c.index] || row >= starts[c.index+1] {
		if c.index, c.page = c.index+1, nil; row != starts[c.index] || row >= starts[c.index+1] {
			next, _ := slices.BinarySearch(starts, row+1)
			c.index = next - 1
		}
	}
	return c.layout.starts[c.index], c.layout.starts[c.index+1], nil
}

func (c *ColumnReader) readLayout() (*layout, error) {
	if c.leaf.constant != nil {
		return c.cutConstant(), nil
	}
	if c.leaf.tree != nil {
		return c.cutNested()
	}
	return c.findPages()
}

func (c *ColumnReader) readPageBounds() (_ []*Bounds, size int64, _ error) {
	if c.leaf.field != nil {
		return c.readFieldBounds()
	}
	return c.reader.readPageBounds(c.file, c.leaf, c.chunk, c.layout)
}

// Bounds summarises the current page, or else the whole row group. The result never changes, and pages may share it.
func (c *ColumnReader) Bounds() (*Bounds, error) {
	if c.pageBounds == nil {
		if c.pageBounds = c.chunk.pageBounds.Get(); c.pageBounds == nil {
			read, size, err := c.readPageBounds()
			if err != nil {
				return nil, c.file.describe(err)
			}
			c.pageBounds = c.chunk.pageBounds.Put(c.file.cache, &read, size)
		}
	}
	if len(*c.pageBounds) == 0 {
		return &c.chunk.bounds, nil
	}
	return (*c.pageBounds)[c.index], nil
}

// Load reads the current page, which the methods below then use.
func (c *ColumnReader) Load() error {
	if c.page != nil {
		return nil
	}
	slot := &c.layout.pages[c.index]
	c.track.take(c.layout.starts[c.index], c.layout.starts[c.index+1])
	if c.page = slot.decoded.Get(); c.page != nil {
		c.reader.Traffic.Add(Traffic{BytesCached: slot.length, Hits: 1})
		if c.page.Dictionary != nil {
			c.chunk.dictionary.Get() // marks it as used
		}
		return nil
	}
	c.reader.Traffic.Misses++
	return c.file.describe(c.decode(slot))
}

func (c *ColumnReader) decode(slot *pageSlot) error {
	if c.leaf.constant != nil {
		c.fillConstant(slot)
		return nil
	}
	if c.leaf.tree != nil {
		return c.assemble(slot)
	}
	scratch := c.reader.scratch()
	raw, err := c.view(slot.extent, c.layout.starts[c.index])
	if err != nil {
		return err
	}
	reserved := c.file.cache.Budget().NewReservation()
	defer reserved.Release()
	loan := c.loanFor(slot)
	decoded, err := c.decoder(&reserved).DecodeOnLoan(raw, c.layout.starts[c.index], c.layout.starts[c.index+1], scratch, loan)
	if err != nil {
		return err
	}
	if c.page = decoded; loan == nil {
		reserved.Release()
		c.page = slot.decoded.Put(c.file.cache, decoded, decoded.Size())
	}
	return nil
}

// loanFor returns the memory for a page that is about to be decoded, or nil if that is to go to the cache.
func (c *ColumnReader) loanFor(slot *pageSlot) *encoding.Loan {
	if !c.reader.isPassing || c.track == nil || slot.length > pageBytes || c.file.location.IsRemote() || slot.wasLent.Swap(true) {
		return nil
	}
	c.track.loan.Return()
	return &c.track.loan
}

func (c *ColumnReader) decoder(reserved *memory.Reservation) *page.Chunk {
	d := &page.Chunk{Form: c.leaf.form, Optional: c.leaf.optional, Definition: c.leaf.levels.Definition, Codec: c.chunk.codec, Encodings: c.chunk.encodings, Memory: reserved}
	d.Dictionary = func() (*vector.Vector, error) {
		if c.dictionary == nil {
			c.dictionary = c.chunk.dictionary.Get()
		}
		if c.dictionary != nil {
			return c.dictionary, nil
		}
		raw, err := c.glimpse(c.layout.dictionary)
		if err != nil {
			return nil, err
		}
		read, err := d.DecodeDictionary(raw)
		if err == nil {
			c.dictionary = c.chunk.dictionary.Put(c.file.cache, read, read.Size())
		}
		return c.dictionary, err
	}
	return d
}

// Read makes dst the selected rows. dst may borrow bytes, which never change.
func (c *ColumnReader) Read(dst *vector.Vector, s Selection) { c.page.Read(dst, s, c.reader.scratch()) }

// Dictionary returns the values that the page's codes stand for, or nil if it holds no codes.
func (c *ColumnReader) Dictionary() *vector.Vector { return c.page.Dictionary }

// Footprint returns the memory of the page and the dictionary that it holds, whether or not the cache still does.
func (c *ColumnReader) Footprint() (bytes int64) {
	if c.page == nil {
		return 0
	}
	if c.page.Dictionary != nil {
		bytes = c.page.Dictionary.Size()
	}
	return bytes + c.page.Size()
}

// OnlyCodes reports whether the dictionary has every value of the row group.
func (c *ColumnReader) OnlyCodes() bool { return c.chunk.onlyCodes }

// HasNulls reports whether a row of the page is NULL.
func (c *ColumnReader) HasNulls() bool { return c.page.HasNulls() }

// HoldsKeys reports whether the page holds integers at the given scale, or floats.
func (c *ColumnReader) HoldsKeys(scale int) bool { return c.page.HoldsKeys(scale) }

// ScanFiltered appends to dst the selected rows that are not NULL and lie in wanted. dst may be s.Rows[:0].
// The page must hold keys or codes, and wanted is of those. The key of a float is its types.FloatKey.
func (c *ColumnReader) ScanFiltered(dst []uint32, s Selection, wanted Range) []uint32 {
	return c.page.ScanFiltered(dst, s, wanted, c.reader.scratch())
}

// ScanOutside is ScanFiltered for all but the keys or codes in a gap. It does nothing unless it is quicker than testing the values.
func (c *ColumnReader) ScanOutside(dst []uint32, s Selection, gap Range) (_ []uint32, done bool) {
	return c.page.ScanOutside(dst, s, gap)
}

// SkipsMiniblocks reports whether the page has miniblocks that filters may skip.
func (c *ColumnReader) SkipsMiniblocks() bool {
	return c.page.HasMiniblocks() && c.reader.scratch().SkipMiniblocks
}

// ScanRanges is ScanFiltered for any set of keys, and for NULL too if that is wanted. The page must be one that SkipsMiniblocks.
func (c *ColumnReader) ScanRanges(dst []uint32, s Selection, wanted Ranges, wantsNull bool) []uint32 {
	return c.page.ScanRanges(dst, s, wanted, wantsNull, c.reader.scratch())
}

// SelectCodes is ScanFiltered for the codes whose entry in wanted is 1.
func (c *ColumnReader) SelectCodes(dst []uint32, s Selection, wanted []uint8) []uint32 {
	return c.page.SelectCodes(dst, s, wanted)
}

// Each visits the values of a column in order, a few at a time, with the position of the first. They are valid during the call.
func (r *Reader) Each(f *File, column int, visit func(first int64, values *vector.Vector) error) error {
	return r.EachIn(f, column, 0, f.rows, visit)
}

// EachIn is Each for the rows of the file from up to to.
func (r *Reader) EachIn(f *File, column int, from, to int64, visit func(first int64, values *vector.Vector) error) error {
	if err := f.Readable(column); err != nil {
		return err
	}
	g := sort.Search(len(f.groups), func(g int) bool { return f.groups[g].first > from }) - 1
	var values vector.Vector
	for to = min(to, f.rows); from < to; g++ {
		group, c := &f.groups[g], r.Column(f, g, column)
		for last := min(to, group.first+int64(group.rows)); from < last; from += int64(values.Len()) {
			row := uint32(from - group.first)
			_, end, err := c.Seek(row)
			if err == nil {
				err = c.Load()
			}
			if err != nil {
				return err
			}
			c.Read(&values, Selection{From: row, To: min(end, row+uint32(vector.BatchRows), uint32(last-group.first))})
			if err := visit(from, &values); err != nil {
				return err
			}
		}
	}
	return nil
}
