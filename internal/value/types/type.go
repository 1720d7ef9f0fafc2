// Package types defines each SQL type once: its order, equality, text form and binary form.
//
// In memory every value is one of three kinds, so that a kernel is written at most three times:
//
//	Int    bool (0 or 1), int2, int4, int8, "char", oid and the reg* types, an enum (the rank of its label),
//	       date (days since 2000-01-01), time (microseconds since midnight),
//	       timestamp and timestamptz (microseconds since 2000-01-01 UTC)
//	Float  float4 (already rounded to single precision) and float8
//	Bytes  text, varchar, char (padded), name, bytea, uuid, interval, json, jsonb, arrays, records,
//	       inet, ranges, bit strings (as their digits), and numeric, as the text that PostgreSQL prints for it
//
// The infinities of date are the extremes of int32, and those of the timestamps the extremes of int64.
package types

// OID identifies a type, or any other object of the catalog. Built-in types have PostgreSQL's.
type OID uint32

// Type is a SQL type with its modifier. Descriptors are interned, so == compares types. The zero Type is no type.
type Type struct {
	// Base is the built-in type whose representation, order and kernels this one has. Code that handles values
	// switches on it. It differs from the type's own OID only for a type that Intern made.
	Base OID
	// Mod is encoded as in pg_attribute.atttypmod.
	Mod        int32
	descriptor *descriptor
}

// NoMod is the modifier of a type without length, precision or scale.
const NoMod int32 = -1

// The OIDs of the scalar and pseudo types.
const (
	BoolOID               OID = 16
	ByteaOID              OID = 17
	SingleCharOID         OID = 18
	NameOID               OID = 19
	Int8OID               OID = 20
	Int2OID               OID = 21
	Int2VectorOID         OID = 22
	Int4OID               OID = 23
	RegProcOID            OID = 24
	TextOID               OID = 25
	ObjectIDOID           OID = 26
	TidOID                OID = 27
	XidOID                OID = 28
	OIDVectorOID          OID = 30
	JSONOID               OID = 114
	NodeTreeOID           OID = 194
	Float4OID             OID = 700
	Float8OID             OID = 701
	UnknownOID            OID = 705
	ACLItemOID            OID = 1033
	CharOID               OID = 1042
	VarcharOID            OID = 1043
	DateOID               OID = 1082
	TimeOID               OID = 1083
	TimestampOID          OID = 1114
	TimestampTZOID        OID = 1184
	IntervalOID           OID = 1186
	NumericOID            OID = 1700
	RegProcedureOID       OID = 2202
	RegClassOID           OID = 2205
	RegTypeOID            OID = 2206
	RecordOID             OID = 2249
	AnyOID                OID = 2276
	AnyArrayOID           OID = 2277
	VoidOID               OID = 2278
	AnyElementOID         OID = 2283
	AnyNonArrayOID        OID = 2776
	UUIDOID               OID = 2950
	AnyEnumOID            OID = 3500
	TSVectorOID           OID = 3614
	TSQueryOID            OID = 3615
	JSONBOID              OID = 3802
	JSONPathOID           OID = 4072
	RegNamespaceOID       OID = 4089
	RegRoleOID            OID = 4096
	RegCollationOID       OID = 4191
	AnyCompatibleOID      OID = 5077
	AnyCompatibleArrayOID OID = 5078
)

// The OIDs of the types of addresses, bit strings and ranges.
const (
	CIDROID      OID = 650
	InetOID      OID = 869
	BitOID       OID = 1560
	VarbitOID    OID = 1562
	Int4RangeOID OID = 3904
	NumRangeOID  OID = 3906
	TSRangeOID   OID = 3908
	TSTZRangeOID OID = 3910
	DateRangeOID OID = 3912
	Int8RangeOID OID = 3926
)

// The common types, without a modifier.
var (
	Bool        = Of(BoolOID)
	Int2        = Of(Int2OID)
	Int4        = Of(Int4OID)
	Int8        = Of(Int8OID)
	Float4      = Of(Float4OID)
	Float8      = Of(Float8OID)
	Numeric     = Of(NumericOID)
	Text        = Of(TextOID)
	Varchar     = Of(VarcharOID)
	Char        = Of(CharOID)
	Name        = Of(NameOID)
	Bytea       = Of(ByteaOID)
	Date        = Of(DateOID)
	Time        = Of(TimeOID)
	Timestamp   = Of(TimestampOID)
	TimestampTZ = Of(TimestampTZOID)
	Interval    = Of(IntervalOID)
	UUID        = Of(UUIDOID)
	ObjectID    = Of(ObjectIDOID)
	Record      = Of(RecordOID)
	Unknown     = Of(UnknownOID)
	Any         = Of(AnyOID)
)

// OID identifies the type in the catalog and on the wire.
func (t Type) OID() OID { return t.described().OID }

// Bare returns the type without what narrows it: its modifier, and any domains over it.
func (t Type) Bare() Type { return t.Plain().WithMod(NoMod) }

// WithMod returns the type with a modifier that is already encoded.
func (t Type) WithMod(mod int32) Type {
	t.Mod = mod
	return t
}

// Is reports whether two types differ at most in their modifiers.
func (t Type) Is(other Type) bool { return t.descriptor == other.descriptor }

// Kind is how a value is held in memory.
type Kind uint8

// The kinds, as the package comment lists them.
const (
	Int Kind = iota
	Float
	Bytes
	// WideNumeric is no type's kind, but a form that a vector of numerics can take.
	WideNumeric
)

// Kind returns how a Value of the type is held. A vector of numerics may take another form.
func (t Type) Kind() Kind { return t.described().Kind }

// modHeader is what PostgreSQL adds to a length or a precision to make a modifier.
const modHeader = 4

// NumericOf returns numeric(precision, scale).
func NumericOf(precision, scale int) Type {
	return Numeric.WithMod(int32(precision<<16|scale&0x7ff) + modHeader)
}

// PrecisionScale returns the declared precision and scale of a numeric. The scale may be negative.
func (t Type) PrecisionScale() (precision, scale int, ok bool) {
	if t.Base != NumericOID || t.Mod < modHeader {
		return 0, 0, false
	}
	bits := int(t.Mod - modHeader)
	return bits >> 16, (bits&0x7ff ^ 0x400) - 0x400, true
}
