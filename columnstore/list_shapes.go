package columnstore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"sort"

	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/value/types"
)

// shapesKey is set for a chunk of arrays unless each has one dimension that starts at 1. It gives the length of
// their shapes, which follow the chunk's last page:
//
//	CRC-32 (4) | ( first row, as a uvarint | header of a packed array )...
//
// A header holds for every array that has elements, from its row up to that of the next.
const shapesKey = "winnow.shapes"

type shapeRun struct {
	first  int
	header []byte
}

// shapeRuns starts with the first array that does not have the plain header.
type shapeRuns []shapeRun

func (s *shapeRuns) add(row int, header []byte) {
	if last := len(*s) - 1; last < 0 && string(header) != types.PlainArrayHeader || last >= 0 && !bytes.Equal(header, (*s)[last].header) {
		*s = append(*s, shapeRun{row, header})
	}
}

// headerOf returns nil for a row before the first run.
func (s shapeRuns) headerOf(row int) []byte {
	if next := sort.Search(len(s), func(i int) bool { return s[i].first > row }); next > 0 {
		return s[next-1].header
	}
	return nil
}

func (s shapeRuns) seal() []byte {
	if len(s) == 0 {
		return nil
	}
	sealed := make([]byte, meta.ChecksumBytes)
	for _, run := range s {
		sealed = append(binary.AppendUvarint(sealed, uint64(run.first)), run.header...)
	}
	binary.LittleEndian.PutUint32(sealed, crc32.ChecksumIEEE(sealed[meta.ChecksumBytes:]))
	return sealed
}

func parseShapes(sealed []byte) (runs shapeRuns, _ error) {
	if err := meta.CheckSeal(sealed); err != nil {
		return nil, err
	}
	for data := sealed[meta.ChecksumBytes:]; len(data) > 0; {
		first, n := binary.Uvarint(data)
		header, ok := types.ValidArrayHeader(data[max(n, 0):])
		if n <= 0 || first > math.MaxInt32 || !ok {
			return nil, errors.New("the dimensions of an array are invalid")
		}
		runs, data = append(runs, shapeRun{int(first), header}), data[n+len(header):]
	}
	return runs, nil
}

// headersFrom returns what Assemble needs to give arrays their shapes, for rows that are counted from first.
func (c *ColumnReader) headersFrom(first uint32) (func(row int) []byte, error) {
	n := c.chunk.nested
	if n.shapes.length == 0 {
		return nil, nil
	}
	runs := n.shapeRuns.Get()
	if runs == nil {
		sealed, err := c.reader.read(c.file, n.shapes)
		if err != nil {
			return nil, err
		}
		parsed, err := parseShapes(sealed)
		if err != nil {
			return nil, err
		}
		const runBytes = 32
		runs = n.shapeRuns.Put(c.file.cache, &parsed, int64(cap(sealed)+runBytes*cap(parsed)))
	}
	return func(row int) []byte { return runs.headerOf(int(first) + row) }, nil
}
