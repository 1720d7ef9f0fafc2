package form

import (
	"errors"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Parquet counts from 1970, and PostgreSQL from 2000.
const (
	epochDays   = 10957
	epochMicros = epochDays * 86_400_000_000
	// firstFarTimestamp, in the year 294247, is the first that Parquet's count cannot reach.
	firstFarTimestamp = math.MaxInt64 - epochMicros
)

// Store makes dst the stored form of src, which has no NULLs. dst may borrow the bytes of src.
func (f Form) Store(dst, src *vector.Vector) error {
	if f.IsBytes() {
		dst.Reset(types.Bytea)
	} else {
		dst.Reset(types.Int8)
	}
	switch {
	case f.precision > 0:
		return f.storeDecimals(dst, src)
	case f.conversion == fromInterval:
		storeIntervals(dst, src)
	case f.Type.Base == types.JSONBOID:
		storeDocuments(dst, src)
	case f.portable && !f.Type.IsJSON():
		f.storePortable(dst, src)
	case isSpelled(f.Type):
		storeSpelled(dst, src, f.Type)
	case src.IsScaled():
		for _, unscaled := range src.Ints {
			dst.AppendBuilt(types.AppendScaled(dst.Data, unscaled, src.Scale))
		}
	case src.Kind == types.Bytes:
		dst.Spans = append(dst.Spans, src.Spans...)
		dst.Borrow(src.Data)
	case f.Physical == format.Float:
		dst.Ints = mapped(dst.Ints, src.Floats, func(v float64) int64 { return int64(int32(math.Float32bits(float32(v)))) })
	case f.Physical == format.Double:
		dst.Ints = mapped(dst.Ints, src.Floats, func(v float64) int64 { return int64(math.Float64bits(v)) })
	case f.Type.Base == types.DateOID:
		dst.Ints = mapped(dst.Ints, src.Ints, storeDate)
	case f.isTimestamp():
		dst.Ints = mapped(dst.Ints, src.Ints, storeTimestamp)
	default:
		dst.Ints = append(dst.Ints, src.Ints...)
	}
	return nil
}

// Load returns the values that stored stands for, and takes over its memory.
func (f Form) Load(stored *vector.Vector) (*vector.Vector, error) {
	if f.source != nil {
		return f.loadRecast(stored)
	}
	if f.portable && !f.Type.IsJSON() {
		return f.loadPortable(stored)
	}
	if isSpelled(f.Type) {
		return loadSpelled(stored, f.Type)
	}
	if f.conversion == fromUnit && f.Type.Base == types.IntervalOID {
		return f.loadDurations(stored.Ints)
	}
	v, loaded := f.convert(stored)
	v.Type = f.Type
	switch {
	case loaded:
	case f.conversion == fromInterval:
		return loadIntervals(v)
	case f.Type.IsJSON():
		return f.loadDocuments(v)
	case f.precision > 0:
		// No byte holds less than two digits, and writers pad to at most 32 bytes.
		if slices.ContainsFunc(v.Spans, func(s vector.Span) bool { return s.Len() == 0 || s.Len() > f.precision/2+2*int128Bytes }) {
			return nil, errors.New("a decimal has an invalid length")
		}
		v = f.loadDecimals(v)
	case f.Type.Base == types.NumericOID:
		v = scaledIfUniform(v)
	case f.Physical == format.Float:
		v.Floats = mapped(nil, v.Ints, func(bits int64) float64 { return float64(math.Float32frombits(uint32(bits))) })
		v.Kind, v.Ints = types.Float, nil
	case f.Physical == format.Double:
		v.Floats = mapped(nil, v.Ints, func(bits int64) float64 { return math.Float64frombits(uint64(bits)) })
		v.Kind, v.Ints = types.Float, nil
	case f.Type.Base == types.DateOID:
		mapped(v.Ints, v.Ints, loadDate)
	case f.isTimestamp():
		if f.foreign && slices.ContainsFunc(v.Ints, isFarTimestamp) {
			return nil, pgerr.New(pgerr.DatetimeFieldOverflow, "timestamp out of range")
		}
		mapped(v.Ints, v.Ints, loadTimestamp)
	}
	if f.foreign {
		return v, f.check(v)
	}
	return v, nil
}

func (f Form) isTimestamp() bool {
	return f.Type.Base == types.TimestampOID || f.Type.Base == types.TimestampTZOID
}

func mapped[From, To any](dst []To, src []From, convert func(From) To) []To {
	dst = vector.Resized(dst, len(src))
	for i, value := range src {
		dst[i] = convert(value)
	}
	return dst
}

// The infinities are stored as plus and minus the greatest integer, which is how DuckDB knows them.

func storeDate(days int64) int64 {
	switch days {
	case math.MaxInt32:
		return math.MaxInt32
	case math.MinInt32:
		return -math.MaxInt32
	}
	return days + epochDays
}

func loadDate(stored int64) int64 {
	switch {
	case stored == math.MaxInt32:
		return math.MaxInt32
	case stored <= -math.MaxInt32:
		return math.MinInt32
	}
	return stored - epochDays
}

func storeTimestamp(micros int64) int64 {
	switch {
	case micros == math.MaxInt64:
		return math.MaxInt64
	case micros == math.MinInt64:
		return -math.MaxInt64
	case micros >= firstFarTimestamp:
		return -micros // far below 4713 BC, where no other value lies
	}
	return micros + epochMicros
}

func isFarTimestamp(stored int64) bool { return stored <= -firstFarTimestamp && !isInfinite(stored) }

func loadTimestamp(stored int64) int64 {
	switch {
	case stored == math.MaxInt64:
		return math.MaxInt64
	case stored <= -math.MaxInt64:
		return math.MinInt64
	case isFarTimestamp(stored):
		return -stored
	}
	return stored - epochMicros
}
