package columnstore

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// summarize gives a chunk its bounds, statistics and column index. present has the values that are not NULL,
// and codes their codes if there is a dictionary.
func (e *Encoder) summarize(f form.Form, present *vector.Vector, codes []int32, out *encodedChunk) error {
	index, isFloat := &meta.ColumnIndex{}, f.Type.Kind() == types.Float
	if codes != nil {
		e.stamps = vector.Resized(e.stamps, e.dictionary.Entries.Len())
		clear(e.stamps)
	}
	out.bounds = NoRows()
	for page := range len(e.cuts) - 1 {
		values := present.Slice(e.valueCuts[page], e.valueCuts[page+1])
		b := NoRows()
		b.Rows = int64(e.cuts[page+1] - e.cuts[page])
		switch b.Nulls = b.Rows - int64(values.Len()); {
		case values.Len() == 0:
		case values.Kind == types.Int:
			b.Min, b.Max = intExtremes(&values)
		case values.Kind == types.Float:
			b.Min, b.Max, b.NaNs = floatExtremes(values.Floats)
		default:
			e.encloseBytes(&b, f, &values, e.candidates(page, codes))
		}
		out.bounds.Merge(f.Type, &b)
		// Parquet's index has no way to say that a page lacks bounds, or holds only NaN.
		out.private = out.private || !b.Has(Enclosure) || b.NaNs > 0 && b.Min.Null
		if b.Has(Enclosure) {
			out.index = index
		}
		least, greatest, err := encodeBounds(f, b)
		if err != nil {
			return err
		}
		index.Mins, index.Maxes = append(index.Mins, least), append(index.Maxes, greatest)
		index.NullPages, index.Nulls = append(index.NullPages, b.AllNull() || !b.Has(Enclosure)), append(index.Nulls, b.Nulls)
		if isFloat {
			index.NaNs = append(index.NaNs, b.NaNs)
		}
	}
	out.private = out.private || !f.KeepsOrder(out.bounds.Max)
	stats := &out.column.Statistics
	stats.Nulls, stats.NaNs = thrift.New(out.bounds.Nulls), thrift.Null[int64]{V: out.bounds.NaNs, Valid: isFloat}
	if !out.bounds.Has(Enclosure) || out.bounds.Min.Null {
		return nil
	}
	least, greatest, err := encodeBounds(f, out.bounds)
	stats.Min, stats.Max = thrift.New(least), thrift.New(greatest)
	stats.MinExact, stats.MaxExact = thrift.New(out.bounds.Has(Extremes)), thrift.New(out.bounds.Has(Extremes))
	return err
}

func intExtremes(values *vector.Vector) (least, greatest types.Value) {
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for _, value := range values.Ints {
		low, high = min(low, value), max(high, value)
	}
	ends := vector.Vector{Type: values.Type, Scale: values.Scale, Ints: []int64{low, high}}
	return ends.Value(0), ends.Value(1)
}

// floatExtremes makes a zero bound -0 at the low end and +0 at the high end, as Parquet asks.
func floatExtremes(values []float64) (least, greatest types.Value, nans int64) {
	low, high := math.Inf(1), math.Inf(-1)
	for _, value := range values {
		if value < low {
			low = value
		}
		if value > high {
			high = value
		}
		nans += types.BoolInt(math.IsNaN(value))
	}
	if nans == int64(len(values)) {
		return types.Null, types.Null, nans
	}
	if low == 0 {
		low = math.Copysign(0, -1)
	}
	if high == 0 {
		high = 0
	}
	return types.FloatValue(low), types.FloatValue(high), nans
}

// candidates lists the values of a page that must be compared: all, or one for each code.
func (e *Encoder) candidates(page int, codes []int32) []uint32 {
	from, to := e.valueCuts[page], e.valueCuts[page+1]
	if codes == nil {
		return vector.All(to - from)
	}
	e.rows = e.rows[:0]
	for i, code := range codes[from:to] {
		if e.stamps[code] != int32(page+1) {
			e.stamps[code], e.rows = int32(page+1), append(e.rows, uint32(i))
		}
	}
	return e.rows
}

func (e *Encoder) encloseBytes(b *Bounds, f form.Form, values *vector.Vector, rows []uint32) {
	e.picked.Gather(values, rows)
	e.picked.Dict = nil
	limit := e.options.MaxBoundLength
	short := f.Width > 0 || !slices.ContainsFunc(e.picked.Spans, func(s vector.Span) bool { return s.Len() > limit })
	if !short && (e.options.OmitLongBounds || !f.IsString()) {
		b.Forget(Enclosure)
		return
	}
	keys := vector.Canonical(f.Type.Bare(), &e.picked, &e.keys)
	low, high, lowKey, highKey := 0, 0, keys.Bytes(0), keys.Bytes(0)
	for i, span := range keys.Spans {
		if key := span.In(keys.Data); bytes.Compare(key, lowKey) < 0 {
			low, lowKey = i, key
		} else if bytes.Compare(key, highKey) > 0 {
			high, highKey = i, key
		}
	}
	if short {
		b.Min, b.Max = e.picked.Value(low), e.picked.Value(high)
		return
	}
	b.Forget(Extremes)
	b.Min, b.Max = shortenDown(f.Type, lowKey, limit), shortenUp(f.Type, highKey, limit)
	if b.Max.Null {
		b.Forget(Enclosure)
	}
}

// shortenDown returns the longest prefix of at most limit bytes that is still a value of the type.
func shortenDown(t types.Type, value []byte, limit int) types.Value {
	if len(value) <= limit {
		return types.BytesValue(string(value))
	}
	for t.Base != types.ByteaOID && limit > 0 && !utf8.RuneStart(value[limit]) {
		limit--
	}
	return types.BytesValue(string(value[:limit]))
}

// shortenUp returns a short value that is no less than the given one, or NULL if there is none.
func shortenUp(t types.Type, value []byte, limit int) types.Value {
	const lastBeforeSurrogates, firstAfterSurrogates = 0xd7ff, 0xe000
	prefix := shortenDown(t, value, limit).Bytes
	if len(prefix) == len(value) {
		return types.BytesValue(prefix)
	}
	if t.Base == types.ByteaOID {
		for end := len(prefix) - 1; end >= 0; end-- {
			if prefix[end] < math.MaxUint8 {
				return types.BytesValue(prefix[:end] + string([]byte{prefix[end] + 1}))
			}
		}
		return types.Null
	}
	prefix = strings.TrimRight(prefix, string(utf8.MaxRune))
	last, size := utf8.DecodeLastRuneInString(prefix)
	switch {
	case size == 0:
		return types.Null
	case last == lastBeforeSurrogates:
		last = firstAfterSurrogates - 1
	case last+1 == ' ':
		last++ // char would take a space for padding
	}
	return types.BytesValue(prefix[:len(prefix)-size] + string(last+1))
}

func encodeBounds(f form.Form, b Bounds) (least, greatest []byte, err error) {
	encoded := [2][]byte{{}, {}}
	for i, bound := range []types.Value{b.Min, b.Max} {
		var stored vector.Vector
		if bound.Null || !b.Has(Enclosure) {
			continue
		}
		if err := f.Store(&stored, vector.FromValues(f.Type, bound)); err != nil {
			return nil, nil, err
		}
		encoded[i] = encoding.EncodeOne(f, &stored)
	}
	return encoded[0], encoded[1], nil
}
