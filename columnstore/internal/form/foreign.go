package form

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// conversion is what other writers' values need before they are in one of Winnow's forms.
type conversion uint8

const (
	asStored conversion = iota
	fromUnsigned32
	fromUnsigned64
	fromUnit
	fromInt96
	fromFloat16
	fromInterval
)

const (
	int96Bytes    = 12
	intervalBytes = 12
	// maxPrecision is the most digits that a numeric can declare.
	maxPrecision = 1000
)

// OfElement returns the form of a column that another program wrote. An annotation that is unknown, or
// that does not fit the physical type, leaves the values as that type holds them.
func OfElement(e meta.Element) (Form, bool) {
	f := Form{Physical: e.Type.V, foreign: true}
	switch f.Physical {
	case format.Boolean:
		f.Type = types.Bool
	case format.Int32:
		f.Type, f.Width = types.Int4, 4
	case format.Int64:
		f.Type, f.Width = types.Int8, 8
	case format.Int96:
		f.Type, f.Width, f.conversion, f.unordered = types.Timestamp, int96Bytes, fromInt96, true
	case format.Float:
		f.Type, f.Width = types.Float4, 4
	case format.Double:
		f.Type, f.Width = types.Float8, 8
	case format.ByteArray:
		f.Type = types.Bytea
	case format.FixedLenByteArray:
		f.Type, f.Width = types.Bytea, int(e.TypeLength.V)
		if f.Width <= 0 || f.Width > vector.MaxValueBytes {
			return f, false
		}
	default:
		return f, false
	}
	if converted, ok := e.ConvertedType.Get(); ok && converted == deprecated.Interval && f.isFixed(intervalBytes) {
		return StandardInterval(), true
	}
	// An annotation may change the order, so the bounds count only once it has been understood.
	logical, plain := logicalType(e), f
	ok := f.annotate(logical)
	if _, isInteger := logical.(*format.IntType); f == plain && (logical != nil || e.LogicalType.Valid) && !(isInteger && f.IsInteger()) {
		f.unordered = true
	}
	return f, ok && e.Type.Valid
}

func (f Form) isFixed(width int) bool {
	return f.Physical == format.FixedLenByteArray && f.Width == width
}

// logicalType returns the annotation, which older writers give only as a converted type.
func logicalType(e meta.Element) format.LogicalTypeValue {
	converted, ok := e.ConvertedType.Get()
	if e.LogicalType.V.Value != nil || !ok {
		return e.LogicalType.V.Value
	}
	millis, micros := format.TimeUnit{Value: &format.MilliSeconds{}}, format.TimeUnit{Value: &format.MicroSeconds{}}
	switch converted {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		return &format.StringType{}
	case deprecated.Decimal:
		return &format.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}
	case deprecated.Date:
		return &format.DateType{}
	case deprecated.TimeMillis:
		return &format.TimeType{Unit: millis}
	case deprecated.TimeMicros:
		return &format.TimeType{Unit: micros}
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: millis}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{BitWidth: 8 << (converted - deprecated.Uint8)}
	case deprecated.Int8, deprecated.Int16:
		return &format.IntType{BitWidth: 16, IsSigned: true}
	}
	return nil
}

func (f *Form) annotate(logical format.LogicalTypeValue) bool {
	become := func(fits bool, t types.Type, c conversion) {
		if fits {
			f.Type, f.conversion = t, c
		}
	}
	switch logical := logical.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		become(f.Type == types.Bytea, types.Text, asStored)
	case *format.NullType:
		f.Untyped = true
	case *format.UUIDType:
		become(f.isFixed(16), types.UUID, asStored)
	case *format.Float16Type:
		become(f.isFixed(2), types.Float4, fromFloat16)
	case *format.DateType:
		become(f.Physical == format.Int32, types.Date, asStored)
	case *format.TimeType:
		if f.IsInteger() && logical.Unit.Value != nil {
			*f = f.counting(types.Time, logical.Unit.Value.Duration())
		}
	case *format.TimestampType:
		t := types.Timestamp
		if logical.IsAdjustedToUTC {
			t = types.TimestampTZ
		}
		if f.Physical == format.Int64 && logical.Unit.Value != nil {
			*f = f.counting(t, logical.Unit.Value.Duration())
		}
	case *format.IntType:
		narrow := f.Physical == format.Int32
		become(narrow && (logical.BitWidth == 8 || logical.BitWidth == 16 && logical.IsSigned), types.Int2, asStored)
		become(narrow && logical.BitWidth == 32 && !logical.IsSigned, types.Int8, fromUnsigned32)
		become(f.Physical == format.Int64 && !logical.IsSigned, types.NumericOf(20, 0), fromUnsigned64)
	case *format.DecimalType:
		if f.IsInteger() || f.Type == types.Bytea {
			f.precision, f.scale = int(logical.Precision), int(logical.Scale)
			f.Type = types.NumericOf(f.precision, f.scale)
			return f.precision > 0 && f.precision <= maxPrecision && f.scale >= 0 && f.scale <= f.precision &&
				(!f.IsInteger() || f.scale <= types.MaxScale)
		}
	}
	return true
}

// HasOrder reports whether Parquet defines an order for the column, without which its bounds mean nothing.
func (f Form) HasOrder() bool { return !f.unordered }

// IsBytesDecimal reports a DECIMAL that is stored as bytes.
func (f Form) IsBytesDecimal() bool { return f.precision > 0 && f.IsBytes() }

// HasSignedOrder reports whether that order is the one that the deprecated statistics follow.
func (f Form) HasSignedOrder() bool {
	return f.HasOrder() && !f.IsBytes() && !f.IsUnsigned()
}

// IsUnsigned reports integers that use their top bit for a digit.
func (f Form) IsUnsigned() bool {
	return f.conversion == fromUnsigned32 || f.conversion == fromUnsigned64
}

// HasOneSpelling reports whether equal values are stored as the same bytes, which Store gives.
func (f Form) HasOneSpelling() bool {
	return f.conversion == asStored && f.source == nil && (f.IsInteger() || f.Type.Bytewise())
}

// convert returns the values in Winnow's stored form, or else as loaded values.
func (f Form) convert(v *vector.Vector) (_ *vector.Vector, loaded bool) {
	switch f.conversion {
	case fromUnsigned32:
		mapped(v.Ints, v.Ints, func(word int64) int64 { return int64(uint32(word)) })
	case fromUnit:
		f.convertUnit(v.Ints)
	case fromInt96:
		v = &vector.Vector{Kind: types.Int, Ints: mapped(nil, v.Spans, func(s vector.Span) int64 { return int96ToMicros(s.In(v.Data)) })}
	case fromUnsigned64:
		return f.loadUnsigned(v), true
	case fromFloat16:
		floats := mapped(nil, v.Spans, func(s vector.Span) float64 { return float16(binary.LittleEndian.Uint16(s.In(v.Data))) })
		return &vector.Vector{Type: f.Type, Kind: types.Float, Floats: floats}, true
	}
	return v, false
}

// int96ToMicros reads nanoseconds of the day and a Julian day. The sum wraps, as it did when Spark split it.
func int96ToMicros(value []byte) int64 {
	const unixJulianDay, microsPerDay = 2440588, 86_400_000_000
	micros, _ := types.FloorDiv(int64(binary.LittleEndian.Uint64(value)), 1000)
	return (int64(int32(binary.LittleEndian.Uint32(value[8:])))-unixJulianDay)*microsPerDay + micros
}

func float16(bits uint16) float64 {
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	magnitude := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		magnitude = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction == 0:
		magnitude = math.Inf(1)
	case exponent == 0x1f:
		return math.NaN()
	}
	return math.Copysign(magnitude, 1-2*float64(bits>>15))
}

func (f Form) loadUnsigned(stored *vector.Vector) *vector.Vector {
	v := vector.New(f.Type)
	for _, word := range stored.Ints {
		if word >= 0 {
			v.AppendScaled(word, 0)
		} else {
			f.appendBigEndian(v, binary.BigEndian.AppendUint64([]byte{0}, uint64(word)))
		}
	}
	return v
}

func storeIntervals(dst, src *vector.Vector) {
	for i := range src.Spans {
		period, data := types.UnpackInterval(src.Bytes(i)), dst.Data
		for _, part := range []int64{int64(period.Months), int64(period.Days), period.Micros / 1000} {
			data = binary.LittleEndian.AppendUint32(data, uint32(part))
		}
		dst.AppendBuilt(data)
	}
}

func loadIntervals(stored *vector.Vector) (*vector.Vector, error) {
	v := vector.New(types.Interval)
	for i := range stored.Spans {
		part := func(n int) int64 { return int64(binary.LittleEndian.Uint32(stored.Bytes(i)[4*n:])) }
		period, err := types.NewPeriod(part(0), part(1), 1000*part(2))
		if err != nil {
			return nil, err
		}
		v.AppendBuilt(period.Append(v.Data))
	}
	return v, nil
}

// check refuses a loaded value that the type cannot hold, which no other code is prepared to meet.
func (f Form) check(v *vector.Vector) error {
	if f.Type.IsString() && !isAllText(v) {
		for i := range v.Spans {
			if err := types.CheckUTF8(v.Bytes(i)); err != nil {
				return err
			}
		}
	}
	least, greatest := f.finiteRange()
	for _, word := range v.Ints {
		if (word < least || word > greatest) && !f.isInfinity(word) {
			return pgerr.New(pgerr.DataException, "a value is out of range for type %s", f.Type)
		}
	}
	return nil
}

// finiteRange returns the least and greatest integers that a vector of the type may hold, apart from infinities.
func (f Form) finiteRange() (least, greatest int64) {
	const firstDate, lastDate = -2451545, 2145031948 // 4714-11-24 BC and 5874897-12-31
	switch f.Type.Base {
	case types.Int2OID:
		return math.MinInt16, math.MaxInt16
	case types.Int4OID:
		return math.MinInt32, math.MaxInt32
	case types.TimeOID:
		return 0, types.MicrosPerDay
	case types.DateOID:
		return firstDate, lastDate
	case types.TimestampOID, types.TimestampTZOID:
		return types.MinTimestamp, types.MaxTimestamp
	}
	if f.precision > 0 && f.precision <= types.MaxScale {
		return 1 - types.Pow10[f.precision], types.Pow10[f.precision] - 1
	}
	return math.MinInt64, math.MaxInt64
}

func (f Form) isInfinity(word int64) bool {
	return f.isTimestamp() && !types.IsFiniteTimestamp(word) || f.Type.Base == types.DateOID && (word == math.MinInt32 || word == math.MaxInt32)
}
