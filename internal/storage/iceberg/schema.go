package iceberg

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/winnowdb/winnow/internal/value/types"
)

// Schema is the columns that a table has had at some time.
type Schema struct {
	ID     int     `json:"schema-id"`
	Fields []Field `json:"fields"`
	// IdentifierIDs lists the fields that tell rows apart.
	IdentifierIDs []int32 `json:"identifier-field-ids,omitempty"`
}

// MarshalJSON writes a schema as the struct that it is.
func (s Schema) MarshalJSON() ([]byte, error) {
	type plain Schema
	s.Fields = append([]Field{}, s.Fields...)
	return json.Marshal(struct {
		Type Kind `json:"type"`
		plain
	}{Struct, plain(s)})
}

// Field is a column, or a part of a nested type.
type Field struct {
	ID       int32  `json:"id"`
	Name     string `json:"name"`
	Required bool   `json:"required"`
	Type     Type   `json:"type"`
	Doc      string `json:"doc,omitempty"`
	// InitialDefault is its value in the files that lack it.
	InitialDefault json.RawMessage `json:"initial-default,omitempty"`
}

// Kind is the name of a type, without its parameters. That of a type which is not known is its whole spelling.
type Kind string

// The kinds of type.
const (
	Unknown          Kind = "unknown"
	Boolean          Kind = "boolean"
	Int              Kind = "int"
	Long             Kind = "long"
	Float            Kind = "float"
	Double           Kind = "double"
	Decimal          Kind = "decimal"
	Date             Kind = "date"
	Time             Kind = "time"
	Timestamp        Kind = "timestamp"
	TimestampTZ      Kind = "timestamptz"
	TimestampNanos   Kind = "timestamp_ns"
	TimestampTZNanos Kind = "timestamptz_ns"
	String           Kind = "string"
	UUID             Kind = "uuid"
	Fixed            Kind = "fixed"
	Binary           Kind = "binary"
	Geometry         Kind = "geometry"
	Geography        Kind = "geography"
	Variant          Kind = "variant"
	Struct           Kind = "struct"
	List             Kind = "list"
	Map              Kind = "map"
)

// MaxPrecision is the most digits that a decimal can have.
const MaxPrecision = 38

// Type is the type of a field.
type Type struct {
	Kind Kind
	// Precision and Scale are those of a decimal, and Length is that of a fixed.
	Precision, Scale, Length int
	// Fields has those of a struct, the element of a list, or the key and the value of a map.
	Fields []Field
}

// ListOf returns the type of lists whose elements may be NULL.
func ListOf(elementID int32, element Type) Type {
	return Type{Kind: List, Fields: []Field{{ID: elementID, Name: "element", Type: element}}}
}

// IsNested reports a struct, a list or a map.
func (t Type) IsNested() bool { return t.Kind == Struct || t.Kind == List || t.Kind == Map }

func (t Type) String() string {
	switch t.Kind {
	case Decimal:
		return fmt.Sprintf("decimal(%d, %d)", t.Precision, t.Scale)
	case Fixed:
		return fmt.Sprintf("fixed[%d]", t.Length)
	}
	return string(t.Kind)
}

// nestedType is how JSON spells one.
type nestedType struct {
	Kind            Kind    `json:"type"`
	Fields          []Field `json:"fields,omitzero"`
	ElementID       int32   `json:"element-id,omitzero"`
	Element         *Type   `json:"element,omitzero"`
	ElementRequired *bool   `json:"element-required,omitzero"`
	KeyID           int32   `json:"key-id,omitzero"`
	Key             *Type   `json:"key,omitzero"`
	ValueID         int32   `json:"value-id,omitzero"`
	Value           *Type   `json:"value,omitzero"`
	ValueRequired   *bool   `json:"value-required,omitzero"`
}

// MarshalJSON implements json.Marshaler.
func (t Type) MarshalJSON() ([]byte, error) {
	switch f := t.Fields; t.Kind {
	case Struct:
		return json.Marshal(nestedType{Kind: Struct, Fields: append([]Field{}, f...)})
	case List:
		return json.Marshal(nestedType{Kind: List, ElementID: f[0].ID, Element: &f[0].Type, ElementRequired: &f[0].Required})
	case Map:
		return json.Marshal(nestedType{Kind: Map, KeyID: f[0].ID, Key: &f[0].Type, ValueID: f[1].ID, Value: &f[1].Type, ValueRequired: &f[1].Required})
	}
	return json.Marshal(t.String())
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *Type) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		var name string
		err := json.Unmarshal(data, &name)
		*t = primitiveType(name)
		return err
	}
	var n nestedType
	if err := json.Unmarshal(data, &n); err != nil {
		return err
	}
	isSet := func(flag *bool) bool { return flag != nil && *flag }
	switch *t = (Type{Kind: n.Kind}); {
	case n.Kind == Struct:
		t.Fields = n.Fields
	case n.Kind == List && n.Element != nil:
		t.Fields = []Field{{ID: n.ElementID, Name: "element", Required: isSet(n.ElementRequired), Type: *n.Element}}
	case n.Kind == Map && n.Key != nil && n.Value != nil:
		t.Fields = []Field{{ID: n.KeyID, Name: "key", Required: true, Type: *n.Key}, {ID: n.ValueID, Name: "value", Required: isSet(n.ValueRequired), Type: *n.Value}}
	case t.IsNested():
		return errors.New("a list or a map lacks the types of its parts")
	default:
		t.Kind = Kind(strconv.Quote(string(n.Kind)))
	}
	return nil
}

var (
	decimalSpelling = regexp.MustCompile(`^decimal\s*\(\s*(\d{1,2})\s*,\s*(\d{1,2})\s*\)$`)
	fixedSpelling   = regexp.MustCompile(`^fixed\s*\[\s*(\d{1,9})\s*]$`)
	spatialSpelling = regexp.MustCompile(`^(geometry|geography)\s*\(.*\)$`)
)

func primitiveType(name string) Type {
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // the patterns admit only what fits
		return n
	}
	if parts := decimalSpelling.FindStringSubmatch(name); parts != nil {
		if t := (Type{Kind: Decimal, Precision: number(parts[1]), Scale: number(parts[2])}); 0 < t.Precision && t.Scale <= t.Precision && t.Precision <= MaxPrecision {
			return t
		}
	} else if parts := fixedSpelling.FindStringSubmatch(name); parts != nil {
		return Type{Kind: Fixed, Length: number(parts[1])}
	} else if parts := spatialSpelling.FindStringSubmatch(name); parts != nil {
		return Type{Kind: Kind(parts[1])}
	}
	if t := (Type{Kind: Kind(name)}); t.Kind != Decimal && t.Kind != Fixed && !t.IsNested() {
		return t
	}
	return Type{Kind: Kind(strconv.Quote(name))} // it lacks its parameters
}

var sqlTypes = map[Kind]types.Type{
	Unknown: types.Text, Boolean: types.Bool, Int: types.Int4, Long: types.Int8, Float: types.Float4, Double: types.Float8,
	Date: types.Date, Time: types.Time, Timestamp: types.Timestamp, TimestampTZ: types.TimestampTZ,
	TimestampNanos: types.Timestamp, TimestampTZNanos: types.TimestampTZ, String: types.Text, UUID: types.UUID,
	Fixed: types.Bytea, Binary: types.Bytea, Geometry: types.Bytea, Geography: types.Bytea, Variant: types.JSONB,
}

// SQL returns the type in which values are read, or false if it or one within it is not known.
// A list of scalars is an array, and any other nested type is jsonb.
func (t Type) SQL() (types.Type, bool) {
	switch {
	case t.Kind == Decimal:
		return types.NumericOf(t.Precision, t.Scale), true
	case !t.IsNested():
		known, ok := sqlTypes[t.Kind]
		return known, ok
	}
	for _, f := range t.Fields {
		part, ok := f.Type.SQL()
		if !ok {
			return part, false
		}
		if t.Kind == List && !f.Type.IsNested() && f.Type.Kind != Variant {
			return types.ArrayOf(part)
		}
	}
	return types.JSONB, true
}

var kindsOf = map[types.OID]Kind{
	types.BoolOID: Boolean, types.Int2OID: Int, types.Int4OID: Int, types.Int8OID: Long, types.Float4OID: Float, types.Float8OID: Double,
	types.DateOID: Date, types.TimeOID: Time, types.TimestampOID: Timestamp, types.TimestampTZOID: TimestampTZ,
	types.TextOID: String, types.VarcharOID: String, types.NameOID: String, types.UUIDOID: UUID, types.ByteaOID: Binary,
}

// TypeOf returns the primitive type whose values and order are those of a SQL type, if there is one.
func TypeOf(t types.Type) (Type, bool) {
	if precision, scale, declared := t.PrecisionScale(); t.Base == types.NumericOID {
		return Type{Kind: Decimal, Precision: precision, Scale: scale}, declared && 0 <= scale && scale <= precision && precision <= MaxPrecision
	}
	kind, ok := kindsOf[t.Base]
	return Type{Kind: kind}, ok
}
