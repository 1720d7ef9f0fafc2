package columnstore

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/columnstore/internal/page"
	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	// tailBytes holds the footer's length and the magic.
	tailBytes = 8
)

// Cache keeps footers, page indexes, dictionaries and decoded pages. A nil Cache keeps nothing.
type Cache = cache.Cache

// NewCache returns a cache that takes up to half of the budget, and shrinks when queries need the memory.
func NewCache(budget *memory.Budget) *Cache { return cache.New(budget) }

// File is the footer of a Parquet file. It holds no descriptor, and is safe for concurrent use.
type File struct {
	location Location
	cache    *Cache
	// own says that Winnow wrote the file, so that its metadata has checksums and its values need no checking.
	own bool
	// portable says that it wrote the columns as [Column.Portable].
	portable bool
	origin   origin
	rows     int64
	columns  []Column
	leaves   []leaf
	groups   []rowGroup
	// chunks is how many each row group has, those of nested columns included.
	chunks int
	// annexes are in order of row group. shape is set in one of leaves.
	annexes []annex
	shape   *shred.Shape
	// size is about the memory that it takes.
	size int64

	stretches stretches
}

type rowGroup struct {
	first  int64
	rows   uint32
	chunks []chunk
}

// extent is part of a file. One of length zero is absent.
type extent struct{ offset, length int64 }

// chunk is one column of one row group.
type chunk struct {
	pages, offsetIndex, columnIndex extent
	// bloomOffset is zero unless the chunk has a bloom filter that can be trusted.
	bloomOffset int64
	codec       format.CompressionCodec
	pageCount   int
	// onlyCodes says that the footer lists no data page that does without the dictionary.
	onlyCodes bool
	// encodings is empty in the files of other writers, whose footers cannot be held to it.
	encodings page.Encodings
	bounds    Bounds
	flaws     flaws
	// nested is set for a column that is.
	nested *nestedChunk

	layout     cache.Slot[layout]
	pageBounds cache.Slot[[]*Bounds]
	dictionary cache.Slot[vector.Vector]
	bloom      cache.Slot[[]byte]
}

// Open reads a file's footer, or finds it in the cache.
func Open(ctx context.Context, c *Cache, location Location) (*File, error) {
	return OpenCounting(ctx, c, location, &Traffic{})
}

// OpenCounting is Open that adds what it reads to traffic.
func OpenCounting(ctx context.Context, c *Cache, location Location, traffic *Traffic) (*File, error) {
	return cache.Load(c, location.key(), func() (*File, int64, error) {
		f, reader := &File{location: location, cache: c}, NewReader(ctx)
		defer reader.Close()
		var err error
		f.size, err = f.readFooter(&reader)
		traffic.Add(reader.Traffic)
		return f, f.size, f.describe(err)
	})
}

// Footprint returns about the memory that the footer takes.
func (f *File) Footprint() int64 { return f.size }

// describe names the file in an error, and gives a code to one that has none.
func (f *File) describe(err error) error {
	if _, isFileError := errors.AsType[*fs.PathError](err); err == nil || isFileError || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if known, ok := errors.AsType[*pgerr.Error](err); ok {
		return known.WithWhere("reading %q", f.location.Name())
	}
	return pgerr.New(pgerr.DataCorrupted, "invalid Parquet file %q: %w", f.location.Name(), err)
}

func (f *File) readFooter(reader *Reader) (size int64, err error) {
	// A decoded footer takes about this many times the room of its Thrift form.
	const expansion = 8
	if f.location.Size < int64(len(magic)+tailBytes) {
		return 0, errors.New("it is too short")
	}
	tail, err := reader.readMetadata(f, extent{f.location.Size - tailBytes, tailBytes})
	switch {
	case err != nil:
		return 0, err
	case string(tail[4:]) == encryptedMagic:
		return 0, pgerr.Unsupported("encrypted Parquet")
	case string(tail[4:]) != magic:
		return 0, errors.New("it does not end as Parquet does")
	}
	length := int64(binary.LittleEndian.Uint32(tail)) + meta.ChecksumBytes
	sealed, err := reader.readMetadata(f, extent{f.location.Size - tailBytes - length, length})
	if err != nil {
		return 0, err
	}
	if f.location.Own {
		if err := meta.CheckSeal(sealed); err != nil {
			return 0, err
		}
	}
	reserved := f.cache.Budget().NewReservation()
	defer reserved.Release()
	var footer meta.File
	if _, err := meta.Decode(sealed[meta.ChecksumBytes:], &footer, reserved.Grow); err != nil {
		return 0, err
	}
	f.origin = originOf(footer.CreatedBy)
	if f.own = f.origin == byWinnow; f.own && !f.location.Own {
		err = meta.CheckSeal(sealed)
	}
	if as := f.location.As; as != nil && as.byID {
		f.own = false // a table format describes what every reader sees, and not the types that we have noted
	}
	if err == nil {
		err = cmp.Or(f.readSchema(&footer), f.readAnnexes(&footer), f.readShape(&footer))
	}
	if err == nil && f.location.As != nil {
		err = f.location.As.apply(f, &footer)
	}
	if err == nil {
		err = f.readRowGroups(reader, &footer)
	}
	return expansion * length, err
}

func (f *File) readRowGroups(reader *Reader, footer *meta.File) error {
	for _, stored := range footer.RowGroups {
		if stored.Rows < 0 || stored.Rows > math.MaxInt32 {
			return errors.New("a row group has an invalid number of rows")
		}
		if stored.Rows == 0 {
			continue
		}
		if len(stored.Chunks) < f.chunks {
			return errors.New("a row group lacks a column")
		}
		group := rowGroup{first: f.rows, rows: uint32(stored.Rows), chunks: make([]chunk, len(f.leaves))}
		for i := range f.leaves {
			column := &f.leaves[i]
			if column.refusal != nil {
				continue
			}
			if column.constant != nil {
				group.chunks[i].bounds = Point(column.form.Type, *column.constant, stored.Rows)
				continue
			}
			if column.tree != nil {
				if err := f.readNestedChunk(reader, &group.chunks[i], column, &stored); err != nil {
					return err
				}
				continue
			}
			c, described := &group.chunks[i], &stored.Chunks[column.chunk]
			if err := f.readChunk(c, column, described, stored.Rows); err != nil {
				return err
			}
			if err := reader.readChunkBounds(f, c, column, &described.Column); err != nil {
				return err
			}
		}
		f.groups, f.rows = append(f.groups, group), f.rows+stored.Rows
	}
	return nil
}

func (f *File) readChunk(c *chunk, column *leaf, stored *meta.Chunk, rows int64) error {
	m := &stored.Column
	if stored.Encryption.Valid {
		return pgerr.Unsupported("a column that is encrypted in only some row groups")
	}
	if stored.Path != "" {
		return pgerr.Unsupported("a column whose pages lie in another file")
	}
	if m.Type != column.form.Physical {
		return errors.New("a column chunk has another type than its column")
	}
	if m.Values != rows {
		return errors.New("the columns of a row group differ in length")
	}
	c.pages, c.codec = extent{m.DataOffset, m.CompressedBytes}, m.Codec
	if m.DictionaryOffset >= int64(len(magic)) && m.DictionaryOffset < m.DataOffset {
		c.pages.offset = m.DictionaryOffset
	}
	c.offsetIndex = extent{stored.OffsetIndexOffset, int64(stored.OffsetIndexLength)}
	c.columnIndex = extent{stored.ColumnIndexOffset, int64(stored.ColumnIndexLength)}
	c.onlyCodes = len(m.PageCounts) > 0
	for _, count := range m.PageCounts {
		if count.Type == format.DataPage || count.Type == format.DataPageV2 {
			c.pageCount += max(int(count.Count), 0)
			c.onlyCodes = c.onlyCodes && encoding.IsCoded(count.Encoding)
			if f.own {
				c.encodings = c.encodings.With(count.Encoding)
			}
		}
	}
	if c.flaws = f.origin.flawsOf(column, m); !c.flaws.has(falseBloom) {
		c.bloomOffset = m.BloomOffset
	}
	return nil
}

// Rows returns the number of rows.
func (f *File) Rows() int64 { return f.rows }

// Columns lists the top-level columns, which other methods name by position. It must not be changed.
func (f *File) Columns() []Column { return f.columns }

// RowGroups returns the number of row groups that have rows.
func (f *File) RowGroups() int { return len(f.groups) }

// RowGroup returns the position of a row group's first row, and how many it has.
func (f *File) RowGroup(group int) (first int64, rows uint32) {
	return f.groups[group].first, f.groups[group].rows
}

// Bounds summarises a column of a row group. The result must not be changed.
func (f *File) Bounds(group, column int) *Bounds { return &f.groups[group].chunks[column].bounds }

// ColumnBounds summarises a column of the whole file.
func (f *File) ColumnBounds(column int) Bounds {
	if f.Readable(column) != nil {
		return Bounds{Rows: f.rows}
	}
	all := NoRows()
	for g := range f.groups {
		all.Merge(f.columns[column].Type, f.Bounds(g, column))
	}
	return all
}

// Pages returns how many data pages the footer records for a column of a row group, and at least 1.
func (f *File) Pages(group, column int) int { return max(f.groups[group].chunks[column].pageCount, 1) }
