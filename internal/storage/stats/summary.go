package stats

import (
	"encoding/binary"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/sketches"
)

// Summary describes the values of one column in some rows. It does not change once it is made.
// Values enter the sketches as their keys: see [vector.Canonical].
type Summary struct {
	Type        types.Type
	Rows, Nulls int64
	// Repeats counts the values past the first of each row, which only the elements of arrays have.
	Repeats int64
	// Bytes is the total size of the values that are not NULL.
	Bytes int64
	// MapSize is the least size among the frequent-items sketches that went into it.
	MapSize int

	keys     keySketches
	distinct *sketches.Distinct

	once, sorting sync.Once
	tracked       trackedValues
	order         keyOrder
}

// maxKeyBytes is the length beyond which a key enters as a prefix and a hash.
const maxKeyBytes = 64

func appendShortKey[S types.Text8](dst []byte, key S) []byte {
	if len(key) <= maxKeyBytes {
		return append(dst, key...)
	}
	return binary.BigEndian.AppendUint64(append(dst, key[:maxKeyBytes]...), xxh3.Hash([]byte(key)))
}

func newSummary(t types.Type, mapSize int) *Summary {
	return &Summary{Type: t, MapSize: mapSize, distinct: &sketches.Distinct{}}
}

// summarize describes values. If counts is set, it says how many rows have each.
func summarize(t types.Type, values *vector.Vector, counts []uint32, rows int64, mapSize int) *Summary {
	s, tally := newSummary(t, mapSize), tallies.Get().(*tally)
	defer tally.release()
	if isAbridged(t) {
		s.keys = tally.sketchStrings(shortKeys(t, values), counts, mapSize, s.distinct)
	} else if keys := vector.Canonical(t, values, &vector.Vector{}); keys.Kind == types.Int {
		s.keys = tally.sketchInts(keys, counts, mapSize, s.distinct)
	} else {
		s.keys = tally.sketchStrings(shortened(keys), counts, mapSize, s.distinct)
	}
	s.Rows, s.Nulls = rows, rows
	for _, total := range tally.totals {
		s.Nulls -= total
	}
	if values.Kind != types.Bytes {
		s.Bytes = (rows - s.Nulls) * fixedWidth(t)
		return s
	}
	for row, span := range values.Spans {
		if !values.IsNull(row) {
			s.Bytes += int64(weightAt(counts, row)) * int64(span.Len())
		}
	}
	return s
}

func fixedWidth(t types.Type) int64 {
	if length := int64(t.Info().Length); length > 0 {
		return length
	}
	return 8
}

func shortened(keys *vector.Vector) *vector.Vector {
	if !slices.ContainsFunc(keys.Spans, func(span vector.Span) bool { return span.Len() > maxKeyBytes }) {
		return keys
	}
	short := vector.New(types.Bytea)
	short.Data = make([]byte, 0, min(len(keys.Data), maxKeyBytes*keys.Len()))
	for row := range keys.Len() {
		if keys.IsNull(row) {
			short.AppendNull()
		} else {
			short.AppendBuilt(appendShortKey(short.Data, keys.Bytes(row)))
		}
	}
	return short
}

// shortKeys is shortened for values whose keys would together take as much again as they do.
func shortKeys(t types.Type, values *vector.Vector) *vector.Vector {
	short, key, size := vector.New(types.Bytea), []byte{}, 2*maxKeyBytes
	for _, span := range values.Spans {
		size += min(2*span.Len(), maxKeyBytes)
	}
	short.Data, short.Spans = memory.Grow(short.Data, size), memory.Grow(short.Spans, values.Len())
	for row := range values.Spans {
		if values.IsNull(row) {
			short.AppendNull()
			continue
		}
		key = types.AppendBytesKey(key[:0], t, values.Bytes(row))
		short.AppendBuilt(appendShortKey(memory.Grow(short.Data, 2*maxKeyBytes), key))
	}
	return short
}

// constant describes rows that all have one value.
func constant(t types.Type, value types.Value, rows int64, mapSize int) *Summary {
	s := newSummary(t, mapSize)
	s.Rows = rows
	totals := []int64{rows}
	if value.Null || rows == 0 {
		totals, s.Nulls = nil, rows
	}
	key, _ := keyOf(t, value)
	if vector.CanonicalKind(t) == types.Int {
		s.keys = sketchConstant(key.Int, totals, mapSize, s.distinct.AddInt)
		s.Bytes = (rows - s.Nulls) * fixedWidth(t)
	} else {
		s.keys = sketchConstant(key.Bytes, totals, mapSize, s.distinct.AddString)
		s.Bytes = (rows - s.Nulls) * int64(len(value.Bytes))
	}
	return s
}

func sketchConstant[K sketches.Key](key K, totals []int64, mapSize int, count func(K)) keySketches {
	if len(totals) > 0 {
		count(key)
	}
	return sketchCounts([]K{key}[:len(totals)], totals, mapSize)
}

// keyOf returns a value as the sketches know it. If exact is false, no value of the type equals it.
func keyOf(t types.Type, value types.Value) (key types.Value, exact bool) {
	if key, exact = vector.CanonicalValue(t, value); len(key.Bytes) > maxKeyBytes {
		key.Bytes = string(appendShortKey(nil, key.Bytes))
	}
	return key, exact
}

// merge describes the rows of all the parts, of which there may be none.
func merge(t types.Type, mapSize int, parts []*Summary) *Summary {
	switch len(parts) {
	case 0:
		return constant(t, types.Null, 0, mapSize)
	case 1:
		return parts[0]
	}
	s, keys := newSummary(t, parts[0].MapSize), make([]keySketches, len(parts))
	for i, part := range parts {
		s.Rows, s.Nulls, s.Bytes = s.Rows+part.Rows, s.Nulls+part.Nulls, s.Bytes+part.Bytes
		s.Repeats += part.Repeats
		s.distinct.Merge(part.distinct)
		if keys[i] = part.keys; part.MapSize != mapSize && (s.MapSize == mapSize || part.MapSize < s.MapSize) {
			s.MapSize = part.MapSize
		}
	}
	s.keys = keys[0].mergeAll(keys, mapSize)
	return s
}

func (s *Summary) values() int64 { return s.Rows - s.Nulls + s.Repeats }

// MaxError returns the distance between the bounds on any value's count.
func (s *Summary) MaxError() int64 { return s.keys.maxError() }

func (s *Summary) distinctValues() float64 {
	if s.MaxError() == 0 {
		return float64(s.keys.tracked())
	}
	return max(float64(s.keys.tracked()), min(s.distinct.Estimate(), float64(s.values())))
}

// trackedValues is what the frequent-items sketch holds.
type trackedValues struct {
	items []keyCount
	// values is nil unless the sketch is exact and every key gives its value back.
	values *vector.Vector
	// frequentRows and frequent add up the items that surely stand out.
	frequentRows, frequent int64
	distinct               float64
	frequencies            Steps
}

func (s *Summary) digest() *trackedValues {
	s.once.Do(func() {
		t, maxError := &s.tracked, s.MaxError()
		t.items = s.keys.items(sketches.NoFalseNegatives)
		t.frequencies = s.frequenciesOf(t.items)
		if t.distinct = s.distinctValues(); maxError == 0 {
			t.values = vector.New(s.Type)
		}
		for _, item := range t.items {
			if item.lower > maxError {
				t.frequentRows, t.frequent = t.frequentRows+item.lower+maxError/2, t.frequent+1
			}
			if len(item.key.Bytes) > maxKeyBytes {
				t.values = nil
			}
			if t.values != nil {
				t.values.AppendValue(vector.FromCanonical(s.Type, item.key))
			}
		}
	})
	return &s.tracked
}

func (s *Summary) holdsAll() bool { return s.MaxError() == 0 && s.digest().values != nil }

// keyOrder has the positions of the tracked items by rising key, and the rows before each and before the end.
type keyOrder struct {
	positions  []int32
	rowsBefore []int64
}

func (s *Summary) ordered() *keyOrder {
	s.sorting.Do(func() {
		items := s.digest().items
		s.order = keyOrder{make([]int32, len(items)), make([]int64, len(items)+1)}
		for i := range items {
			s.order.positions[i] = int32(i)
		}
		slices.SortFunc(s.order.positions, func(a, b int32) int { return compareKeys(items[a].key, items[b].key) })
		for i, position := range s.order.positions {
			s.order.rowsBefore[i+1] = s.order.rowsBefore[i] + items[position].lower
		}
	})
	return &s.order
}

func (s *Summary) size() int64 {
	const distinctBytes, bytesPerKey = 4 << 10, 108
	keys := int64(s.keys.len())
	return min(distinctBytes, 256+16*keys+8*(s.values())) + keys*(bytesPerKey+min(maxKeyBytes, s.Bytes/max(1, s.values())))
}

var summaryFormat = frame.Format{Kind: 'c', Version: 1}

// bytes returns the stored form. Numbers are uvarints, and each sketch follows its length.
//
//	kind | version | type OID | modifier + 1 | rows | NULLs | bytes | map size | distinct | frequent | histogram | any repeats | CRC-32C
func (s *Summary) bytes() []byte {
	data := summaryFormat.Start()
	for _, number := range []int64{int64(s.Type.OID()), int64(s.Type.Mod) + 1, s.Rows, s.Nulls, s.Bytes, int64(s.MapSize)} {
		data = binary.AppendUvarint(data, uint64(number))
	}
	if data = s.keys.appendTo(frame.AppendBytes(data, s.distinct.Bytes())); s.Repeats > 0 {
		data = binary.AppendUvarint(data, uint64(s.Repeats))
	}
	return frame.Seal(data)
}

// describes reports whether a summary that was made for a type serves t, which may have been widened from it.
func describes(oid types.OID, mod int32, t types.Type) bool {
	made, err := types.Lookup(oid)
	if oid == t.OID() {
		made, err = t, nil
	}
	made.Mod = mod
	return err == nil && (made == t || (t.IsString() || t.Base == types.NumericOID) && vector.SameCanonical(made, t))
}

func parseSummary(data []byte, t types.Type) (s *Summary, err error) {
	r, err := summaryFormat.Open(data)
	if err != nil {
		return nil, err
	}
	if oid, mod := types.OID(r.Uvarint()), int32(r.Uvarint())-1; !describes(oid, mod, t) {
		return nil, errOtherType
	}
	s = &Summary{Type: t, Rows: int64(r.Uvarint()), Nulls: int64(r.Uvarint()), Bytes: int64(r.Uvarint()), MapSize: int(r.Uvarint())}
	if s.distinct, err = sketches.ParseDistinct(r.Bytes()); err != nil {
		return nil, err
	}
	if vector.CanonicalKind(t) == types.Int {
		s.keys, err = parseSketches[int64](r)
	} else {
		s.keys, err = parseSketches[string](r)
	}
	if err != nil {
		return nil, err
	}
	if r.Len() > 0 {
		s.Repeats = int64(r.Uvarint())
	}
	return s, r.Close()
}
