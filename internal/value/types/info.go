package types

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
)

// Category is pg_type.typcategory, which guides the choice among signatures.
type Category byte

// The categories.
const (
	ArrayCategory    Category = 'A'
	BoolCategory     Category = 'B'
	DateTimeCategory Category = 'D'
	NumericCategory  Category = 'N'
	PseudoCategory   Category = 'P'
	StringCategory   Category = 'S'
	TimespanCategory Category = 'T'
	UserCategory     Category = 'U'
	UnknownCategory  Category = 'X'
	InternalCategory Category = 'Z'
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
	{OID: BoolOID, Name: "bool", SQLName: "boolean", Length: 1, Category: BoolCategory, Preferred: true, Array: 1000, Storable: true},
	{OID: ByteaOID, Name: "bytea", Length: -1, Category: UserCategory, Array: 1001, Storable: true},
	{OID: SingleCharOID, Name: "char", SQLName: `"char"`, Length: 1, Category: InternalCategory, Array: 1002},
	{OID: NameOID, Name: "name", Length: 64, Category: StringCategory, Array: NameArrayOID, Storable: true},
	{OID: Int8OID, Name: "int8", SQLName: "bigint", Length: 8, Category: NumericCategory, Array: 1016, Storable: true},
	{OID: Int2OID, Name: "int2", SQLName: "smallint", Length: 2, Category: NumericCategory, Array: Int2ArrayOID, Storable: true},
	{OID: Int2VectorOID, Name: "int2vector", Length: -1, Category: ArrayCategory, Element: Int2OID, Array: 1006},
	{OID: Int4OID, Name: "int4", SQLName: "integer", Length: 4, Category: NumericCategory, Array: Int4ArrayOID, Storable: true},
	{OID: RegProcOID, Name: "regproc", Length: 4, Category: NumericCategory, Array: 1008},
	{OID: TextOID, Name: "text", Length: -1, Category: StringCategory, Preferred: true, Array: TextArrayOID, Storable: true},
	{OID: ObjectIDOID, Name: "oid", Length: 4, Category: NumericCategory, Preferred: true, Array: 1028},
	{OID: TidOID, Name: "tid", Length: 6, Category: UserCategory, Array: 1010},
	{OID: XidOID, Name: "xid", Length: 4, Category: UserCategory, Array: 1011},
	{OID: OIDVectorOID, Name: "oidvector", Length: -1, Category: ArrayCategory, Element: ObjectIDOID, Array: 1013},
	{OID: JSONOID, Name: "json", Length: -1, Category: UserCategory, Array: 199},
	{OID: NodeTreeOID, Name: "pg_node_tree", Length: -1, Category: InternalCategory},
	{OID: Float4OID, Name: "float4", SQLName: "real", Length: 4, Category: NumericCategory, Array: 1021, Storable: true},
	{OID: Float8OID, Name: "float8", SQLName: "double precision", Length: 8, Category: NumericCategory, Preferred: true, Array: Float8ArrayOID, Storable: true},
	{OID: UnknownOID, Name: "unknown", Length: -2, Category: UnknownCategory},
	{OID: ACLItemOID, Name: "aclitem", Length: 16, Category: UserCategory, Array: 1034},
	{OID: CharOID, Name: "bpchar", SQLName: "character", Length: -1, Category: StringCategory, Array: 1014, Storable: true},
	{OID: VarcharOID, Name: "varchar", SQLName: "character varying", Length: -1, Category: StringCategory, Array: 1015, Storable: true},
	{OID: DateOID, Name: "date", Length: 4, Category: DateTimeCategory, Array: 1182, Storable: true},
	{OID: TimeOID, Name: "time", SQLName: "time without time zone", Length: 8, Category: DateTimeCategory, Array: 1183, Storable: true},
	{OID: TimestampOID, Name: "timestamp", SQLName: "timestamp without time zone", Length: 8, Category: DateTimeCategory, Array: 1115, Storable: true},
	{OID: TimestampTZOID, Name: "timestamptz", SQLName: "timestamp with time zone", Length: 8, Category: DateTimeCategory, Preferred: true, Array: 1185, Storable: true},
	{OID: IntervalOID, Name: "interval", Length: 16, Category: TimespanCategory, Preferred: true, Array: 1187, Storable: true},
	{OID: NumericOID, Name: "numeric", Length: -1, Category: NumericCategory, Array: 1231, Storable: true},
	{OID: RegClassOID, Name: "regclass", Length: 4, Category: NumericCategory, Array: 2210},
	{OID: RegTypeOID, Name: "regtype", Length: 4, Category: NumericCategory, Array: 2211},
	{OID: RecordOID, Name: "record", Length: -1, Category: PseudoCategory, Array: RecordArrayOID},
	{OID: AnyOID, Name: "any", SQLName: `"any"`, Length: 4, Category: PseudoCategory},
	{OID: AnyArrayOID, Name: "anyarray", Length: -1, Category: PseudoCategory},
	{OID: VoidOID, Name: "void", Length: 4, Category: PseudoCategory},
	{OID: AnyElementOID, Name: "anyelement", Length: 4, Category: PseudoCategory},
	{OID: AnyNonArrayOID, Name: "anynonarray", Length: 4, Category: PseudoCategory},
	{OID: UUIDOID, Name: "uuid", Length: 16, Category: UserCategory, Array: 2951, Storable: true},
	{OID: TSVectorOID, Name: "tsvector", Length: -1, Category: UserCategory, Array: 3643},
	{OID: TSQueryOID, Name: "tsquery", Length: -1, Category: UserCategory, Array: 3645},
	{OID: RegNamespaceOID, Name: "regnamespace", Length: 4, Category: NumericCategory, Array: 4090},
	{OID: RegRoleOID, Name: "regrole", Length: 4, Category: NumericCategory, Array: 4097},
	{OID: AnyCompatibleOID, Name: "anycompatible", Length: 4, Category: PseudoCategory},
	{OID: AnyCompatibleArrayOID, Name: "anycompatiblearray", Length: -1, Category: PseudoCategory},
}

var infos, infoByOID, infoByName = indexInfos()

func indexInfos() ([]Info, map[OID]*Info, map[string]*Info) {
	var all []Info
	for _, info := range baseInfos {
		if info.SQLName == "" {
			info.SQLName = info.Name
		}
		all = append(all, info)
		if info.Array != 0 {
			all = append(all, Info{OID: info.Array, Name: "_" + info.Name, SQLName: info.SQLName + "[]",
				Length: -1, Category: ArrayCategory, Element: info.OID})
		}
	}
	byOID, byName := map[OID]*Info{}, map[string]*Info{}
	for i := range all {
		byOID[all[i].OID], byName[all[i].Name] = &all[i], &all[i]
	}
	return all, byOID, byName
}

// Infos yields the facts of every type.
func Infos() iter.Seq[Info] { return slices.Values(infos) }

// Info returns the type's facts. Their OID is 0 if there is no such type.
func (t Type) Info() Info {
	if info := infoByOID[t.OID]; info != nil {
		return *info
	}
	return Info{}
}

// ByName returns the type that pg_type calls name, such as int4, bpchar or _text.
func ByName(name string) (Type, bool) {
	if info := infoByName[name]; info != nil {
		return Of(info.OID), true
	}
	return Type{}, false
}

// IsArray reports whether the type is an array. int2vector and oidvector are.
func (t Type) IsArray() bool { return t.Info().Element != 0 }

// Element returns the type of an array's elements, to which its modifier applies.
func (t Type) Element() Type { return Type{OID: t.Info().Element, Mod: t.Mod} }

// ArrayOf returns the type of arrays of t, if there is one.
func ArrayOf(t Type) (Type, bool) {
	oid := t.Info().Array
	return Type{OID: oid, Mod: t.Mod}, oid != 0
}

// IsInteger reports whether the type is int2, int4 or int8.
func (t Type) IsInteger() bool { return t.OID == Int2OID || t.OID == Int4OID || t.OID == Int8OID }

// IsString reports whether the type is text, varchar, char or name.
func (t Type) IsString() bool {
	return t.OID == TextOID || t.OID == VarcharOID || t.OID == CharOID || t.OID == NameOID
}

// String returns the type as format_type prints it. A char without a length is "character", as in messages.
func (t Type) String() string {
	info := t.Info()
	switch {
	case info.OID == 0:
		return "???"
	case t.Mod < 0:
		return info.SQLName
	case info.Name[0] == '_':
		return t.Element().String() + "[]"
	}
	switch t.OID {
	case NumericOID:
		precision, scale, _ := t.PrecisionScale()
		return fmt.Sprintf("numeric(%d,%d)", precision, scale)
	case CharOID, VarcharOID:
		if length, ok := t.MaxLength(); ok {
			return fmt.Sprintf("%s(%d)", info.SQLName, length)
		}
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
