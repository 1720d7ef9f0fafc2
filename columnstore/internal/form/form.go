// Package form maps each SQL type to a Parquet type, and its values to stored ones and back.
//
// A stored vector has no NULLs. It is of kind Int for booleans, integers and the bits of floats, and of
// kind Bytes for byte arrays, so the encodings know only those two. docs/storage.md lists the forms.
package form

import (
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Form is how one type is stored.
type Form struct {
	Type     types.Type
	Physical format.Type
	// Width is the bytes of a plain value. It is zero for BOOLEAN and BYTE_ARRAY.
	Width int

	// precision is zero unless the form is DECIMAL.
	precision, scale int
	// portable marks a form that only [Portable] gives.
	portable bool
	// foreign marks values that another program wrote, which are checked as they are loaded.
	foreign    bool
	conversion conversion
	// unit is what the integers count, if the conversion is fromUnit.
	unit time.Duration
	// MarksNull says that the least int64 stands for NULL. Load must not be given it.
	MarksNull bool
	// Untyped marks a column of only NULL, whose writer knew no type for it.
	Untyped bool
	// Exact refuses a value of source that Type would round.
	Exact bool
	// unordered says that the stored bounds do not follow the order of Type.
	unordered bool
	// source, unless nil, loads the values that are then made values of Type.
	source *Form
	// unnoted, unless nil, is the form by Parquet's schema alone, where a note of the writer's gave another.
	unnoted *Form
}

// The most digits that each physical type holds as a DECIMAL.
const (
	int32Digits  = 9
	int64Digits  = 18
	int128Digits = 38
)

const int128Bytes = 16

// Of returns the form of a type.
func Of(t types.Type) Form {
	switch t.Base {
	case types.BoolOID:
		return Form{Type: t, Physical: format.Boolean}
	case types.Int2OID, types.Int4OID, types.DateOID:
		return Form{Type: t, Physical: format.Int32, Width: 4}
	case types.Float4OID:
		return Form{Type: t, Physical: format.Float, Width: 4}
	case types.Float8OID:
		return Form{Type: t, Physical: format.Double, Width: 8}
	case types.UUIDOID, types.IntervalOID:
		return Form{Type: t, Physical: format.FixedLenByteArray, Width: 16}
	case types.NumericOID:
		return numericForm(t)
	}
	if t.Kind() == types.Int && !isSpelled(t) {
		return Form{Type: t, Physical: format.Int64, Width: 8}
	}
	return Form{Type: t, Physical: format.ByteArray}
}

// StandardInterval returns Parquet's own form of an interval: months, days and milliseconds, each unsigned.
func StandardInterval() Form {
	return Form{Type: types.Interval, Physical: format.FixedLenByteArray, Width: intervalBytes, conversion: fromInterval, unordered: true}
}

func numericForm(t types.Type) Form {
	precision, scale, declared := t.PrecisionScale()
	f := Form{Type: t, precision: precision, scale: scale}
	switch {
	case !declared || scale < 0 || scale > precision || precision > int128Digits:
		return Form{Type: t, Physical: format.ByteArray}
	case precision <= int32Digits:
		f.Physical, f.Width = format.Int32, 4
	case precision <= int64Digits:
		f.Physical, f.Width = format.Int64, 8
	default:
		f.Physical, f.Width = format.FixedLenByteArray, int128Bytes
	}
	return f
}

// Stored returns the form in the file's own type, from which [Form.As] may have made this one.
func (f Form) Stored() Form {
	if f.source != nil {
		return *f.source
	}
	return f
}

// IsRecast reports whether values are read as another type than the file's own.
func (f Form) IsRecast() bool { return f.source != nil }

// IsInteger reports whether the physical type is INT32 or INT64.
func (f Form) IsInteger() bool { return f.Physical == format.Int32 || f.Physical == format.Int64 }

// IsBytes reports whether a stored vector is of kind Bytes.
func (f Form) IsBytes() bool {
	return f.Physical == format.ByteArray || f.Physical == format.FixedLenByteArray || f.Physical == format.Int96
}

// IsString reports whether a prefix of a value orders before it, so that bounds can be shortened.
func (f Form) IsString() bool {
	switch f.Type.Base {
	case types.TextOID, types.VarcharOID, types.CharOID, types.NameOID, types.ByteaOID:
		return true
	}
	return false
}

// KeepsOrder reports whether Parquet orders the stored values as the type orders the real ones,
// given the greatest of them.
func (f Form) KeepsOrder(greatest types.Value) bool {
	switch f.Type.Base {
	case types.CharOID, types.IntervalOID:
		return f.portable && isPadded(f.Type)
	case types.TimestampOID, types.TimestampTZOID:
		return greatest.Int < firstFarTimestamp
	}
	return f.Physical != format.ByteArray || f.IsString()
}

// Element returns the schema entry of a column. Every column is optional.
func (f Form) Element(name string, id int32) meta.Element {
	e := meta.Element{Name: name, FieldID: id, Type: thrift.New(f.Physical), RepetitionType: thrift.New(format.Optional)}
	if f.Physical == format.FixedLenByteArray {
		e.TypeLength.Set(int32(f.Width))
	}
	annotate := func(logical format.LogicalTypeValue, converted deprecated.ConvertedType) {
		e.LogicalType, e.ConvertedType = thrift.New(format.LogicalType{Value: logical}), thrift.New(converted)
	}
	micros := format.TimeUnit{Value: &format.MicroSeconds{}}
	switch f.Type.Base {
	case types.Int2OID:
		annotate(&format.IntType{BitWidth: 16, IsSigned: true}, deprecated.Int16)
	case types.DateOID:
		annotate(&format.DateType{}, deprecated.Date)
	case types.TimeOID:
		annotate(&format.TimeType{Unit: micros}, deprecated.TimeMicros)
	case types.TimestampOID, types.TimestampTZOID:
		annotate(&format.TimestampType{IsAdjustedToUTC: f.Type.Base == types.TimestampTZOID, Unit: micros}, deprecated.TimestampMicros)
	case types.JSONOID, types.JSONBOID:
		annotate(&format.JsonType{}, deprecated.Json)
	case types.UUIDOID:
		e.LogicalType.Set(format.LogicalType{Value: &format.UUIDType{}})
	case types.IntervalOID:
		if f.conversion == fromInterval {
			e.ConvertedType.Set(deprecated.Interval)
		}
	case types.TextOID, types.VarcharOID, types.CharOID, types.NameOID, types.NumericOID, types.JSONPathOID,
		types.BitOID, types.VarbitOID, types.TSVectorOID, types.TSQueryOID:
		annotate(&format.StringType{}, deprecated.UTF8)
	}
	if isSpelled(f.Type) || f.portable {
		annotate(&format.StringType{}, deprecated.UTF8)
	}
	if f.precision > 0 {
		annotate(&format.DecimalType{Precision: int32(f.precision), Scale: int32(f.scale)}, deprecated.Decimal)
		e.Precision, e.Scale = thrift.New(int32(f.precision)), thrift.New(int32(f.scale))
	}
	return e
}
