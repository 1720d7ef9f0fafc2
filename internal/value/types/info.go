package types

import (
	"fmt"
	"strconv"
)

// Category is pg_type.typcategory, which guides the choice among signatures.
type Category byte

// The categories.
const (
	GeometryCategory  Category = 'G'
	ArrayCategory     Category = 'A'
	BoolCategory      Category = 'B'
	DateTimeCategory  Category = 'D'
	CompositeCategory Category = 'C'
	EnumCategory      Category = 'E'
	NetworkCategory   Category = 'I'
	RangeCategory     Category = 'R'
	BitCategory       Category = 'V'
	NumericCategory   Category = 'N'
	PseudoCategory    Category = 'P'
	StringCategory    Category = 'S'
	TimespanCategory  Category = 'T'
	UserCategory      Category = 'U'
	UnknownCategory   Category = 'X'
	InternalCategory  Category = 'Z'
)

// The OIDs of the array types that code names.
const (
	Int2ArrayOID   OID = 1005
	Int4ArrayOID   OID = 1007
	TextArrayOID   OID = 1009
	NameArrayOID   OID = 1003
	Float8ArrayOID OID = 1022
	RecordArrayOID OID = 2287
)

// Info holds the facts that pg_type gives for a type.
type Info struct {
	OID OID
	// Name is pg_type's, such as int4. SQLName is format_type's, such as integer.
	Name, SQLName string
	Kind          Kind
	// Length is in bytes on the wire, or negative if it varies.
	Length    int16
	Category  Category
	Preferred bool
	// Element is set for an array, and Array for a type that has one.
	Element, Array OID
	// Storable reports whether a table's column may have the type.
	Storable bool
}

var baseInfos = []Info{
	{OID: BoolOID, Name: "bool", SQLName: "boolean", Kind: Int, Length: 1, Category: BoolCategory, Preferred: true, Array: 1000, Storable: true},
	{OID: ByteaOID, Name: "bytea", Kind: Bytes, Length: -1, Category: UserCategory, Array: 1001, Storable: true},
	{OID: SingleCharOID, Name: "char", SQLName: `"char"`, Kind: Int, Length: 1, Category: InternalCategory, Array: 1002},
	{OID: NameOID, Name: "name", Kind: Bytes, Length: 64, Category: StringCategory, Array: NameArrayOID, Storable: true},
	{OID: Int8OID, Name: "int8", SQLName: "bigint", Kind: Int, Length: 8, Category: NumericCategory, Array: 1016, Storable: true},
	{OID: Int2OID, Name: "int2", SQLName: "smallint", Kind: Int, Length: 2, Category: NumericCategory, Array: Int2ArrayOID, Storable: true},
	{OID: Int2VectorOID, Name: "int2vector", Kind: Bytes, Length: -1, Category: ArrayCategory, Element: Int2OID, Array: 1006},
	{OID: Int4OID, Name: "int4", SQLName: "integer", Kind: Int, Length: 4, Category: NumericCategory, Array: Int4ArrayOID, Storable: true},
	{OID: RegProcOID, Name: "regproc", Kind: Int, Length: 4, Category: NumericCategory, Array: 1008},
	{OID: TextOID, Name: "text", Kind: Bytes, Length: -1, Category: StringCategory, Preferred: true, Array: TextArrayOID, Storable: true},
	{OID: ObjectIDOID, Name: "oid", Kind: Int, Length: 4, Category: NumericCategory, Preferred: true, Array: 1028, Storable: true},
	{OID: TidOID, Name: "tid", Kind: Int, Length: 6, Category: UserCategory, Array: 1010},
	{OID: XidOID, Name: "xid", Kind: Int, Length: 4, Category: UserCategory, Array: 1011},
	{OID: OIDVectorOID, Name: "oidvector", Kind: Bytes, Length: -1, Category: ArrayCategory, Element: ObjectIDOID, Array: 1013},
	{OID: JSONOID, Name: "json", Kind: Bytes, Length: -1, Category: UserCategory, Array: 199, Storable: true},
	{OID: JSONBOID, Name: "jsonb", Kind: Bytes, Length: -1, Category: UserCategory, Array: 3807, Storable: true},
	{OID: JSONPathOID, Name: "jsonpath", Kind: Bytes, Length: -1, Category: UserCategory, Array: 4073, Storable: true},
	{OID: NodeTreeOID, Name: "pg_node_tree", Kind: Bytes, Length: -1, Category: InternalCategory},
	{OID: Float4OID, Name: "float4", SQLName: "real", Kind: Float, Length: 4, Category: NumericCategory, Array: 1021, Storable: true},
	{OID: Float8OID, Name: "float8", SQLName: "double precision", Kind: Float, Length: 8, Category: NumericCategory, Preferred: true, Array: Float8ArrayOID, Storable: true},
	{OID: UnknownOID, Name: "unknown", Kind: Bytes, Length: -2, Category: UnknownCategory},
	{OID: ACLItemOID, Name: "aclitem", Kind: Bytes, Length: 16, Category: UserCategory, Array: 1034},
	{OID: CharOID, Name: "bpchar", SQLName: "character", Kind: Bytes, Length: -1, Category: StringCategory, Array: 1014, Storable: true},
	{OID: VarcharOID, Name: "varchar", SQLName: "character varying", Kind: Bytes, Length: -1, Category: StringCategory, Array: 1015, Storable: true},
	{OID: DateOID, Name: "date", Kind: Int, Length: 4, Category: DateTimeCategory, Array: 1182, Storable: true},
	{OID: TimeOID, Name: "time", SQLName: "time without time zone", Kind: Int, Length: 8, Category: DateTimeCategory, Array: 1183, Storable: true},
	{OID: TimestampOID, Name: "timestamp", SQLName: "timestamp without time zone", Kind: Int, Length: 8, Category: DateTimeCategory, Array: 1115, Storable: true},
	{OID: TimestampTZOID, Name: "timestamptz", SQLName: "timestamp with time zone", Kind: Int, Length: 8, Category: DateTimeCategory, Preferred: true, Array: 1185, Storable: true},
	{OID: IntervalOID, Name: "interval", Kind: Bytes, Length: 16, Category: TimespanCategory, Preferred: true, Array: 1187, Storable: true},
	{OID: NumericOID, Name: "numeric", Kind: Bytes, Length: -1, Category: NumericCategory, Array: 1231, Storable: true},
	{OID: RegProcedureOID, Name: "regprocedure", Kind: Int, Length: 4, Category: NumericCategory, Array: 2207},
	{OID: RegClassOID, Name: "regclass", Kind: Int, Length: 4, Category: NumericCategory, Array: 2210},
	{OID: RegTypeOID, Name: "regtype", Kind: Int, Length: 4, Category: NumericCategory, Array: 2211},
	{OID: RecordOID, Name: "record", Kind: Bytes, Length: -1, Category: PseudoCategory, Array: RecordArrayOID},
	{OID: AnyOID, Name: "any", SQLName: `"any"`, Kind: Bytes, Length: 4, Category: PseudoCategory},
	{OID: AnyArrayOID, Name: "anyarray", Kind: Bytes, Length: -1, Category: PseudoCategory},
	{OID: VoidOID, Name: "void", Kind: Bytes, Length: 4, Category: PseudoCategory},
	{OID: AnyElementOID, Name: "anyelement", Kind: Bytes, Length: 4, Category: PseudoCategory},
	{OID: AnyNonArrayOID, Name: "anynonarray", Kind: Bytes, Length: 4, Category: PseudoCategory},
	{OID: UUIDOID, Name: "uuid", Kind: Bytes, Length: 16, Category: UserCategory, Array: 2951, Storable: true},
	{OID: AnyEnumOID, Name: "anyenum", Kind: Int, Length: 4, Category: PseudoCategory},
	{OID: TSVectorOID, Name: "tsvector", Kind: Bytes, Length: -1, Category: UserCategory, Array: 3643, Storable: true},
	{OID: TSQueryOID, Name: "tsquery", Kind: Bytes, Length: -1, Category: UserCategory, Array: 3645, Storable: true},
	{OID: CIDROID, Name: "cidr", Kind: Bytes, Length: -1, Category: NetworkCategory, Array: 651, Storable: true},
	{OID: InetOID, Name: "inet", Kind: Bytes, Length: -1, Category: NetworkCategory, Preferred: true, Array: 1041, Storable: true},
	{OID: BitOID, Name: "bit", Kind: Bytes, Length: -1, Category: BitCategory, Array: 1561, Storable: true},
	{OID: VarbitOID, Name: "varbit", SQLName: "bit varying", Kind: Bytes, Length: -1, Category: BitCategory, Preferred: true, Array: 1563, Storable: true},
	{OID: Int4RangeOID, Name: "int4range", Kind: Bytes, Length: -1, Category: RangeCategory, Array: 3905, Storable: true},
	{OID: NumRangeOID, Name: "numrange", Kind: Bytes, Length: -1, Category: RangeCategory, Array: 3907, Storable: true},
	{OID: TSRangeOID, Name: "tsrange", Kind: Bytes, Length: -1, Category: RangeCategory, Array: 3909, Storable: true},
	{OID: TSTZRangeOID, Name: "tstzrange", Kind: Bytes, Length: -1, Category: RangeCategory, Array: 3911, Storable: true},
	{OID: DateRangeOID, Name: "daterange", Kind: Bytes, Length: -1, Category: RangeCategory, Array: 3913, Storable: true},
	{OID: Int8RangeOID, Name: "int8range", Kind: Bytes, Length: -1, Category: RangeCategory, Array: 3927, Storable: true},
	{OID: RegNamespaceOID, Name: "regnamespace", Kind: Int, Length: 4, Category: NumericCategory, Array: 4090},
	{OID: RegRoleOID, Name: "regrole", Kind: Int, Length: 4, Category: NumericCategory, Array: 4097},
	{OID: RegCollationOID, Name: "regcollation", Kind: Int, Length: 4, Category: NumericCategory, Array: 4192},
	{OID: AnyCompatibleOID, Name: "anycompatible", Kind: Bytes, Length: 4, Category: PseudoCategory},
	{OID: AnyCompatibleArrayOID, Name: "anycompatiblearray", Kind: Bytes, Length: -1, Category: PseudoCategory},
}

// IsInteger reports whether the type is int2, int4 or int8.
func (t Type) IsInteger() bool { return t.Base == Int2OID || t.Base == Int4OID || t.Base == Int8OID }

// ObjectTypes names the types whose values are OIDs that read and print as names.
const ObjectTypes = "regproc regprocedure regclass regtype regnamespace regrole regcollation"

// IsString reports whether the type is text, varchar, char or name.
func (t Type) IsString() bool {
	return t.Base == TextOID || t.Base == VarcharOID || t.Base == CharOID || t.Base == NameOID
}

// String returns the type as format_type prints it. A char without a length is "character", as in messages.
func (t Type) String() string {
	info := t.Info()
	switch {
	case info.OID == 0:
		return "???"
	case t.Mod < 0 || t.IsDefined():
		return info.SQLName
	case t.IsArray():
		return t.Element().String() + "[]"
	}
	switch t.Base {
	case NumericOID:
		precision, scale, _ := t.PrecisionScale()
		return fmt.Sprintf("numeric(%d,%d)", precision, scale)
	case CharOID, VarcharOID:
		if length, ok := t.MaxLength(); ok {
			return fmt.Sprintf("%s(%d)", info.SQLName, length)
		}
	case BitOID, VarbitOID:
		return fmt.Sprintf("%s(%d)", info.SQLName, t.Mod)
	case TimeOID, TimestampOID:
		return fmt.Sprintf("%s(%d) without time zone", info.Name, t.Mod)
	case TimestampTZOID:
		return fmt.Sprintf("timestamp(%d) with time zone", t.Mod)
	case IntervalOID:
		fields, precision := t.intervalModifier()
		name := "interval" + intervalRanges[fields]
		if precision != fullIntervalPrecision {
			name += "(" + strconv.Itoa(precision) + ")"
		}
		return name
	}
	return info.SQLName
}
