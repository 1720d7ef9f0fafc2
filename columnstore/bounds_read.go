package columnstore

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/value/types"
)

// claim is what a file says of a chunk or a page.
type claim struct {
	rows int64
	// nulls and nans are notCounted if it does not say.
	nulls, nans int64
	// hasValues says that it gives bounds, and usable that those follow the order of the column.
	hasValues, usable bool
	least, greatest   []byte
}

const notCounted = -1

func (c *claim) equals(other *claim) bool {
	return c.rows == other.rows && c.nulls == other.nulls && c.nans == other.nans && c.hasValues == other.hasValues && c.usable == other.usable &&
		bytes.Equal(c.least, other.least) && bytes.Equal(c.greatest, other.greatest)
}

// believe returns what can be believed of a claim.
func (l *leaf) believe(c claim, known flaws) Bounds {
	switch {
	case l.form.MarksNull, c.nulls > 0 && known.has(inflatedNulls), c.nulls == c.rows && c.hasValues:
		c.nulls = notCounted
	case l.levels.Definition > 0 && c.nulls != c.rows:
		c.nulls = notCounted // writers differ on whether a value within a NULL struct, or an empty list, counts
	case !l.optional:
		c.nulls = 0
	}
	if l.form.Type.Kind() != types.Float {
		c.nans = 0
	}
	b := Counted(c.rows, c.nulls, c.nans)
	if b.Has(Enclosure) || !c.hasValues || !c.usable || known.has(falseBounds) {
		return b
	}
	if low, high := l.decodeBound(c.least), l.decodeBound(c.greatest); !low.Null && !high.Null && types.Compare(l.form.Type, low, high) <= 0 {
		b.Known, b.Min, b.Max = b.Known|Enclosure, low, high
	}
	return b
}

func (l *leaf) decodeBound(data []byte) types.Value {
	if rule, ok := l.form.Linear(); ok && rule.KeepsUnit() && !rule.Unsigned && l.form.Type.Base != types.NumericOID && len(data) == l.form.Width {
		word := int64(int32(binary.LittleEndian.Uint32(data)))
		if len(data) == 8 {
			word = int64(binary.LittleEndian.Uint64(data))
		}
		if word, fits := types.AddInt64(word, rule.Shift); fits && rule.Covers(word, word) {
			return types.IntValue(word)
		}
	}
	v, err := encoding.DecodeOne(l.form, data)
	if err == nil {
		v, err = l.form.Load(v)
	}
	if err != nil || v.Kind == types.Float && math.IsNaN(v.Floats[0]) {
		return types.Null
	}
	return v.Value(0)
}

// inOrder reports whether the bounds of a column follow the order of its type.
func (f *File) inOrder(column *leaf) bool { return column.form.HasOrder() && (f.own || column.ordered) }

func (r *Reader) readChunkBounds(f *File, c *chunk, column *leaf, m *meta.Column) error {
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
	count := func(n thrift.Null[int64]) int64 {
		if !n.Valid {
			return notCounted
		}
		return n.V
	}
	said := claim{rows: m.Values, nulls: count(stats.Nulls), nans: count(stats.NaNs)}
	said.hasValues, said.usable, said.least, said.greatest = stats.Min.Valid && stats.Max.Valid, f.inOrder(column), stats.Min.V, stats.Max.V
	if !(said.hasValues && said.usable) && stats.SignedMin.Valid && stats.SignedMax.Valid {
		said.hasValues, said.usable, said.least, said.greatest = true, column.form.HasSignedOrder(), stats.SignedMin.V, stats.SignedMax.V
	}
	c.bounds = column.believe(said, c.flaws)
	if f.own && c.bounds.Has(Enclosure) && stats.MinExact.V && stats.MaxExact.V {
		c.bounds.Known |= Extremes
	}
	if c.flaws.has(mismergedBounds) && said.hasValues {
		return r.mergePageBounds(f, c, column)
	}
	return nil
}

// mergePageBounds encloses a chunk by the bounds of its pages, in place of the footer's.
func (r *Reader) mergePageBounds(f *File, c *chunk, column *leaf) error {
	if c.bounds.Forget(Enclosure); c.offsetIndex.length == 0 || c.columnIndex.length == 0 {
		return nil
	}
	pages, err := r.readOffsetIndex(f, c, uint32(c.bounds.Rows))
	if err != nil {
		return err
	}
	each, _, err := r.readPageBounds(f, column, c, pages)
	all := NoRows()
	for _, bounds := range each {
		all.Merge(column.form.Type, bounds)
	}
	if all.Has(Enclosure) && !all.Min.Null {
		c.bounds.Known, c.bounds.Min, c.bounds.Max = c.bounds.Known|Enclosure, all.Min, all.Max
	}
	return err
}

// readPageBounds returns the bounds of each page, or none if the chunk has no index that can be trusted.
// Neighbours of which it says the same share theirs, as most do in a column of a few values.
func (r *Reader) readPageBounds(f *File, column *leaf, c *chunk, pages *layout) (bounds []*Bounds, size int64, err error) {
	const boundsBytes = 120
	if c.columnIndex.length == 0 || !f.inOrder(column) || c.flaws.has(falseBounds) {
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
	if c.flaws.has(blankIndex) && !slices.ContainsFunc(index.Maxes, func(bound []byte) bool { return len(bound) > 0 }) {
		return nil, boundsBytes, nil
	}
	count := func(counts []int64, page int) int64 {
		if len(counts) != n {
			return notCounted
		}
		return counts[page]
	}
	var last claim
	bounds, distinct := make([]*Bounds, n), make([]Bounds, 0, n)
	for i := range bounds {
		// A page that merely lacks bounds is marked as a NULL page too, by Polars and by us. Only its count can say that it is one.
		said := claim{
			rows: int64(pages.starts[i+1] - pages.starts[i]), nulls: count(index.Nulls, i), nans: count(index.NaNs, i),
			hasValues: !index.NullPages[i], usable: true, least: index.Mins[i], greatest: index.Maxes[i],
		}
		if i == 0 || !said.equals(&last) {
			distinct, last = append(distinct, column.believe(said, c.flaws)), said
		}
		bounds[i] = &distinct[len(distinct)-1]
	}
	return bounds, int64(n)*boundsBytes + c.columnIndex.length, nil
}
