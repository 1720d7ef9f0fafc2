package columnstore

import (
	"encoding/base64"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/value/types"
)

// notCounted stands for a count that a file does not record.
const notCounted = -1

func (f *File) readChunkBounds(c *chunk, column *leaf, m *meta.Column, rows int64) error {
	stats := m.Statistics
	if text, ok := meta.Lookup(m.KeyValues, boundsKey); ok && f.own {
		var own meta.OwnBounds
		encoded, err := base64.StdEncoding.DecodeString(text)
		if err == nil {
			_, err = meta.Decode(encoded, &own, nil)
		}
		if err != nil {
			return err
		}
		stats, c.columnIndex = own.Statistics, extent{own.ColumnIndexOffset, int64(own.ColumnIndexLength)}
	}
	nulls, nans := int64(notCounted), int64(notCounted)
	if stats.Nulls.Valid {
		nulls = stats.Nulls.V
	}
	if stats.NaNs.Valid {
		nans = stats.NaNs.V
	}
	c.bounds = column.counted(rows, nulls, nans)
	switch {
	case c.bounds.Has(Enclosure):
	case stats.Min.Valid && stats.Max.Valid && f.trustsBounds(column):
		column.enclose(&c.bounds, stats.Min.V, stats.Max.V)
	case stats.SignedMin.Valid && stats.SignedMax.Valid && column.form.HasSignedOrder():
		column.enclose(&c.bounds, stats.SignedMin.V, stats.SignedMax.V)
	}
	if c.bounds.Has(Enclosure) && f.own && stats.MinExact.V && stats.MaxExact.V {
		c.bounds.Known |= Extremes
	}
	if c.bounds.Has(Enclosure) {
		c.linear = column.form.Linear(c.bounds.Min, c.bounds.Max)
	}
	return nil
}

func (f *File) trustsBounds(column *leaf) bool {
	// Before it was renamed, parquet-cpp compared the bytes of decimals without regard to their sign.
	misordered := column.form.IsBytesDecimal() && strings.HasPrefix(f.createdBy, "parquet-cpp version")
	return column.form.HasOrder() && (f.own || column.ordered && !misordered)
}

// byParquetGo reports a writer whose blooms and page bounds can leave values out.
func (f *File) byParquetGo() bool { return strings.Contains(f.createdBy, "parquet-go") }

// counted returns the bounds that a file's counts and the column's type give.
func (l *leaf) counted(rows, nulls, nans int64) Bounds {
	if !l.optional {
		nulls = 0
	}
	if l.form.Type.Kind() != types.Float {
		nans = 0
	}
	return Counted(rows, nulls, nans)
}

// enclose gives b the stored bounds, unless they are of no use.
func (l *leaf) enclose(b *Bounds, least, greatest []byte) {
	low, high := l.decodeBound(least), l.decodeBound(greatest)
	if !low.Null && !high.Null && types.Compare(l.form.Type, low, high) <= 0 {
		b.Known, b.Min, b.Max = b.Known|Enclosure, low, high
	}
}

func (l *leaf) decodeBound(data []byte) types.Value {
	v, err := encoding.DecodeOne(l.form, data)
	if err == nil {
		v, err = l.form.Load(v)
	}
	if err != nil || v.Kind == types.Float && math.IsNaN(v.Floats[0]) {
		return types.Null
	}
	return v.Value(0)
}

// readPageBounds returns the bounds of each page, or none if the chunk has no index that can be trusted.
func (r *Reader) readPageBounds(f *File, column *leaf, c *chunk, pages *layout) (bounds []Bounds, size int64, err error) {
	const boundsBytes = 112
	if c.columnIndex.length == 0 || !f.trustsBounds(column) {
		return nil, boundsBytes, nil
	}
	var index meta.ColumnIndex
	if err := readStruct(r, f, c.columnIndex, &index); err != nil {
		return nil, 0, err
	}
	n := len(pages.pages)
	if len(index.NullPages) != n || len(index.Mins) != n || len(index.Maxes) != n {
		return nil, 0, errors.New("a page index does not match its pages")
	}
	if f.byParquetGo() && !slices.ContainsFunc(index.Maxes, func(bound []byte) bool { return len(bound) > 0 }) {
		return nil, boundsBytes, nil
	}
	count := func(counts []int64, page int) int64 {
		if len(counts) != n {
			return notCounted
		}
		return counts[page]
	}
	bounds = make([]Bounds, n)
	for i := range bounds {
		rows, nulls := int64(pages.starts[i+1]-pages.starts[i]), count(index.Nulls, i)
		// Some writers mark a page as all NULL when they merely lack its bounds, so the count must agree.
		if bounds[i] = column.counted(rows, nulls, count(index.NaNs, i)); !bounds[i].Has(Enclosure) && !index.NullPages[i] {
			column.enclose(&bounds[i], index.Mins[i], index.Maxes[i])
		}
	}
	return bounds, int64(n)*boundsBytes + c.columnIndex.length, nil
}
