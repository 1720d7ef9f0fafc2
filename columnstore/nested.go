package columnstore

import (
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/columnstore/internal/nested"
	"github.com/winnowdb/winnow/columnstore/internal/page"
	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// nestedChunk is a nested column of one row group. The pages that a [ColumnReader] gives of it are not in the file:
// each is a stretch of rows, assembled from the parts.
type nestedChunk struct {
	// parts has one for each leaf of the column's tree.
	parts     []part
	shapes    extent
	shapeRuns cache.Slot[shapeRuns]
	fields    fieldChunks
}

type part struct {
	chunk
	// entries is how many it has, and bytes their size when they are not compressed.
	entries, bytes int64
	paging         cache.Slot[partLayout]
}

// nestedLeaf returns how a column of several schema entries is stored. ownType is zero unless Winnow wrote it.
func (f *File) nestedLeaf(footer *meta.File, elements []meta.Element, first int, ownType types.Type) leaf {
	l := leaf{optional: elements[0].RepetitionType.V == format.Optional, chunk: first}
	tree, err := nested.Parse(elements)
	if err != nil {
		l.refusal = err
		return l
	}
	for i := range tree.Leaves {
		if isEncrypted(footer, first+i) {
			l.refusal = pgerr.Unsupported("the encrypted column %q", elements[0].Name)
			return l
		}
	}
	if ownType.IsArray() && tree.IsList() {
		tree.Leaves[0].Form = f.ownForm(ownType.Element(), elements[len(elements)-1])
	}
	l.orders = footer.ColumnOrders[min(first, len(footer.ColumnOrders)):]
	return l.holding(tree)
}

func (l leaf) holding(tree *nested.Column) leaf {
	l.tree, l.form = tree, form.Form{Type: tree.Type(), Physical: format.ByteArray}
	return l
}

// part returns how a leaf of the tree is stored.
func (l *leaf) part(i int) *leaf {
	stored := l.tree.Leaves[i]
	ordered := i < len(l.orders) && l.orders[i].Orders(stored.Form.Stored().Type.Kind() == types.Float)
	return &leaf{form: stored.Form, optional: stored.Levels.Definition > 0, ordered: ordered, levels: stored.Levels}
}

// readNestedChunk fills in a chunk, whose bounds are at most a count of the NULL rows.
func (f *File) readNestedChunk(reader *Reader, c *chunk, column *leaf, group *meta.RowGroup) error {
	n, nulls := &nestedChunk{parts: make([]part, len(column.tree.Leaves))}, int64(notCounted)
	for i := range n.parts {
		p, stored, entries := &n.parts[i], &group.Chunks[column.chunk+i], group.Rows
		if column.tree.Leaves[i].Levels.Repetition > 0 {
			entries = max(entries, stored.Column.Values)
		}
		if err := f.readChunk(&p.chunk, column.part(i), stored, entries); err != nil {
			return err
		}
		if p.flaws.has(mismergedBounds) && column.tree.Leaves[i].Levels.Repetition > 0 {
			p.flaws = p.flaws&^mismergedBounds | falseBounds // the page index does not say how many entries a page has
		}
		if err := reader.readChunkBounds(f, &p.chunk, column.part(i), &stored.Column); err != nil {
			return err
		}
		p.entries, p.bytes, c.pageCount = entries, stored.Column.UncompressedBytes, max(c.pageCount, p.pageCount)
	}
	noted := func(key string, absent int64) int64 {
		text, _ := meta.Lookup(group.Chunks[column.chunk].Column.KeyValues, key)
		if number, err := strconv.ParseInt(text, 10, 64); err == nil && f.own {
			return number
		}
		return absent
	}
	if !column.optional {
		nulls = 0
	}
	n.shapes = extent{n.parts[0].pages.offset + n.parts[0].pages.length, noted(shapesKey, 0)}
	c.nested, c.bounds = n, Counted(group.Rows, noted(nullRowsKey, nulls), 0)
	return nil
}

// partLayout says where the pages of a part are. Its starts count the rows that have begun before each.
type partLayout struct {
	*layout
	// continues marks a page that begins within a row, as only one of a chunk without an offset index may.
	continues []bool
	decoded   []cache.Slot[page.Levelled]
}

// partReader reads one part for a [ColumnReader]. It holds its last page, from which the next rows may come too.
type partReader struct {
	ColumnReader
	part   *part
	paging *partLayout
	held   *page.Levelled
}

// openParts readies the readers of the parts, unless it has.
func (c *ColumnReader) openParts() error {
	n := c.chunk.nested
	for c.parts = slices.Grow(c.parts, len(n.parts)-len(c.parts)); len(c.parts) < len(n.parts); {
		i := len(c.parts)
		p := &c.parts[:i+1][i]
		*p = partReader{part: &n.parts[i]}
		p.ColumnReader = ColumnReader{reader: c.reader, file: c.file, leaf: c.leaf.part(i), chunk: &p.part.chunk, rows: c.rows}
		c.track.beginPart(i, len(n.parts), &p.ColumnReader)
		if p.paging = p.part.paging.Get(); p.paging == nil {
			read, err := p.readPaging()
			if err != nil {
				return err
			}
			p.paging = p.part.paging.Put(c.file.cache, read, 2*read.size())
		}
		p.layout = p.paging.layout
		c.parts = c.parts[:i+1]
	}
	return nil
}

func (p *partReader) readPaging() (l *partLayout, err error) {
	if l = (&partLayout{}); p.leaf.levels.Repetition > 0 && p.chunk.offsetIndex.length == 0 {
		err = p.walkRepeatedPages(l)
	} else if l.layout, err = p.findPages(); err == nil {
		l.continues = make([]bool, len(l.pages))
	}
	if err != nil {
		return nil, err
	}
	l.decoded = make([]cache.Slot[page.Levelled], len(l.pages))
	return l, nil
}

// walkRepeatedPages reads every page, since only its levels say how many rows it has.
func (p *partReader) walkRepeatedPages(l *partLayout) error {
	l.layout = &layout{starts: []uint32{0}}
	rows := 0
	for offset, entries := p.chunk.pages.offset, int64(0); entries < p.part.entries; {
		header, length, err := p.readPageHeader(offset)
		if err != nil {
			return err
		}
		if header.CompressedBytes < 0 || header.Rows() < 0 {
			return errLayout
		}
		whole := extent{offset, int64(length) + int64(header.CompressedBytes)}
		if offset += whole.length; header.Type == format.DictionaryPage {
			l.dictionary = whole
		}
		if entries += int64(header.Rows()); header.Rows() == 0 {
			continue
		}
		err = p.withPage(whole, 0, func(decoder *page.Chunk, raw []byte) error {
			begun, continues, err := decoder.CountRows(raw, p.leaf.levels, p.reader.scratch())
			rows, l.continues = rows+begun, append(l.continues, continues)
			return err
		})
		if err != nil {
			return err
		}
		l.pages, l.starts = append(l.pages, pageSlot{extent: whole}), append(l.starts, uint32(rows))
	}
	if rows != int(p.rows) || l.continues[0] {
		return errLayout
	}
	return nil
}

func (p *partReader) withPage(e extent, from uint32, use func(decoder *page.Chunk, raw []byte) error) error {
	raw, err := p.view(e, from)
	if err != nil {
		return err
	}
	reserved := p.file.cache.Budget().NewReservation()
	defer reserved.Release()
	return use(p.decoder(&reserved), raw)
}

// entries returns those of the rows from first up to end.
func (p *partReader) entries(first, end uint32) (pages nested.Entries, _ error) {
	l := p.paging
	next, _ := slices.BinarySearch(l.starts, first+1)
	for i := next - 1; i < len(l.pages) && (l.starts[i] < end || l.starts[i] == end && l.continues[i]); i++ {
		if err := p.hold(i, l.starts[i] < first || l.starts[i+1] > end); err != nil {
			return nil, err
		}
		pages = append(pages, p.held.Between(int(first)-int(l.starts[i]), int(end-l.starts[i])))
	}
	return pages, nil
}

// hold makes a page the held one. Only one that other rows share is worth a place in the cache.
func (p *partReader) hold(index int, isShared bool) error {
	if p.held != nil && p.index == index {
		return nil
	}
	l := p.paging
	p.track.take(l.starts[index], l.starts[index+1])
	if p.index, p.held = index, l.decoded[index].Get(); p.held != nil {
		return nil
	}
	var decoded *page.Levelled
	err := p.withPage(l.pages[index].extent, l.starts[index], func(decoder *page.Chunk, raw []byte) (err error) {
		decoded, err = decoder.DecodeLevelled(raw, p.leaf.levels, p.reader.scratch())
		return err
	})
	switch {
	case err != nil:
		return err
	case decoded.Rows() != int(l.starts[index+1]-l.starts[index]) || decoded.Continues() != l.continues[index]:
		return errLayout
	case isShared:
		decoded = l.decoded[index].Put(p.file.cache, decoded, decoded.Size())
	}
	p.held = decoded
	return nil
}

// cutNested chooses the rows that are assembled at once: those of a page of the part that has most, or fewer if
// they would take far more than a page of ours does.
func (c *ColumnReader) cutNested() (*layout, error) {
	const bytesPerEntry = 12
	if err := c.openParts(); err != nil {
		return nil, err
	}
	var finest []uint32
	var size float64
	for i := range c.parts {
		p := &c.parts[i]
		if size += float64(max(p.part.bytes, 0)) + bytesPerEntry*float64(p.part.entries); len(p.layout.starts) > len(finest) {
			finest = p.layout.starts
		}
	}
	step := uint64(max(1, min(DefaultPageRows, float64(c.rows)*pageBytes/size)))
	l := &layout{}
	for i, first := range finest[:len(finest)-1] {
		rows := uint64(finest[i+1] - first)
		for piece, pieces := uint64(0), max(min(rows, 1), rows/step); piece < pieces; piece++ {
			l.starts = append(memory.Grow(l.starts, 1), first+uint32(piece*rows/pieces))
		}
	}
	l.pages, l.starts = memory.Grow(l.pages, len(l.starts))[:len(l.starts)], append(l.starts, c.rows)
	return l, nil
}

// assemble makes the current page of a nested column.
func (c *ColumnReader) assemble(slot *pageSlot) error {
	first, end := c.layout.starts[c.index], c.layout.starts[c.index+1]
	headerOf, err := c.headersFrom(first)
	if err == nil {
		err = c.openParts()
	}
	leaves := make([]nested.Entries, len(c.parts))
	for i := 0; i < len(leaves) && err == nil; i++ {
		leaves[i], err = c.parts[i].entries(first, end)
	}
	if err != nil {
		return err
	}
	reserved := c.file.cache.Budget().NewReservation()
	var values *vector.Vector
	if c.leaf.field != nil {
		values, err = c.leaf.field.Assemble(leaves, int(end-first), &reserved)
	} else {
		values, err = c.leaf.tree.Assemble(leaves, int(end-first), headerOf, &reserved)
	}
	if reserved.Release(); err == nil {
		assembled := page.Of(first, values)
		c.page = slot.decoded.Put(c.file.cache, assembled, assembled.Size())
	}
	return err
}
