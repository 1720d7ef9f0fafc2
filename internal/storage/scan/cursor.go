package scan

import (
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// origin says where the values of a column come from, in the rows being read.
type origin uint8

const (
	fromPages origin = iota
	fromConstant
	fromPositions // ids that count up from firstID
	fromVector
	fromIDs
	// These are for a leaf alone.
	fromWholePages
	fromWholeVector
	fromList
)

// cursor reads one column of the scan.
type cursor struct {
	*scanColumn
	origin   origin
	pages    columnstore.ColumnReader
	firstID  int64
	ids      []int64
	constant types.Value
	vector   *vector.Vector
	out      vector.Vector
	leafCursor
}

func (c *cursor) hasPages() bool {
	return c.origin == fromPages || c.origin == fromWholePages || c.origin == fromList
}

func (c *cursor) enterGroup(files *columnstore.Reader, footer *columnstore.File, g *rowGroup, column int) {
	switch stored := g.file.stored[column]; {
	case stored >= 0:
		c.origin, c.pages = fromPages, files.Column(footer, g.ordinal, stored)
	case c.isRowID():
		c.origin, c.firstID = fromPositions, g.file.FirstRowID+int64(g.first)
	default:
		c.origin, c.constant = fromConstant, g.file.absent[column]
	}
}

func (c *cursor) enterBatch(b *snapshot.Batch) {
	switch c.vector = b.Column(c.field); {
	case c.leaf != nil:
		c.enterLeafBatch(b)
	case c.vector != nil:
		c.origin = fromVector
	case c.isRowID():
		c.origin, c.ids = fromIDs, b.RowIDs
	default:
		c.origin, c.constant = fromConstant, c.missing
	}
}

// seek moves to the page of a row. It returns end, or the end of that page if it comes first.
func (c *cursor) seek(row, end uint32) (uint32, error) {
	if !c.hasPages() {
		return end, nil
	}
	_, pageEnd, err := c.pages.Seek(row)
	return min(end, pageEnd), err
}

// read returns the selected rows, which lie in the current page. They are valid until the next call.
func (c *cursor) read(s columnstore.Selection) (*vector.Vector, error) {
	switch c.origin {
	case fromPages:
		if err := c.pages.Load(); err != nil {
			return nil, err
		}
		c.pages.Read(&c.out, s)
	case fromConstant:
		c.out.Fill(c.t, c.constant, s.Len())
	case fromWholePages, fromWholeVector, fromList:
		if err := c.readLeaf(s); err != nil {
			return nil, err
		}
	case fromVector:
		c.out.Gather(c.vector, rowsOf(s))
	default:
		c.out.Reset(types.Int8)
		c.out.Resize(s.Len())
		for i := range c.out.Ints {
			if row := rowAt(s, i); c.origin == fromIDs {
				c.out.Ints[i] = c.ids[row]
			} else {
				c.out.Ints[i] = c.firstID + int64(row)
			}
		}
	}
	c.out.Type = c.t
	return &c.out, nil
}

func rowAt(s columnstore.Selection, i int) uint32 {
	if s.Rows != nil {
		return s.Rows[i]
	}
	return s.From + uint32(i)
}

func rowsOf(s columnstore.Selection) []uint32 {
	if s.Rows != nil {
		return s.Rows
	}
	return vector.All(int(s.To))[s.From:]
}

// cut splits off the first rows of a selection: at most vector.BatchRows, and all before end.
func cut(s columnstore.Selection, end uint32) (head, rest columnstore.Selection) {
	head, rest = s, s
	if s.Rows == nil {
		head.To = min(end, s.To, s.From+uint32(vector.BatchRows))
		rest.From = head.To
		return head, rest
	}
	n := min(len(s.Rows), vector.BatchRows)
	if s.Rows[n-1] >= end {
		n, _ = slices.BinarySearch(s.Rows[:n], end)
	}
	head.Rows, rest.Rows = s.Rows[:n], s.Rows[n:]
	return head, rest
}
