package types

import (
	"cmp"
	"encoding/json"
	"iter"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// descriptor is all that is known of a type but its modifier. There is one for each type, and it never changes.
type descriptor struct {
	Info
	base           OID
	element, array *descriptor
	fields         []Attribute
	labels         *labelSet
	// mod is the modifier that the type always has, as a domain over varchar(5) does.
	mod int32
	// defined is nil for a built-in type, and for an array.
	defined *Definition
	// handle stands for the descriptor within a record or a key. That of a built-in type is its OID.
	handle uint32
}

var noType = descriptor{Info: Info{Kind: Bytes}, mod: NoMod}

func (t Type) described() *descriptor {
	if t.descriptor == nil {
		return &noType
	}
	return t.descriptor
}

func (d *descriptor) asType() Type { return Type{Base: d.base, Mod: d.mod, descriptor: d} }

// addArray describes the type of arrays of d, whose OID is d.Array.
func (d *descriptor) addArray(base OID, handle uint32) {
	d.array = &descriptor{base: base, element: d, mod: d.mod, handle: handle, Info: d.arrayOf()}
	d.array.Storable = d.Storable && d.element == nil
}

func (i Info) arrayOf() Info {
	return Info{OID: i.Array, Name: "_" + i.Name, SQLName: i.SQLName + "[]", Kind: Bytes, Length: -1, Category: ArrayCategory, Element: i.OID}
}

// builtInLimit is above the OID of every built-in type.
const builtInLimit = 8192

var builtIns, builtInByOID, builtInByName = describeBuiltIns()

func describeBuiltIns() (all []*descriptor, byOID *[builtInLimit]*descriptor, byName map[string]*descriptor) {
	for _, info := range baseInfos {
		info.SQLName = cmp.Or(info.SQLName, info.Name)
		d := &descriptor{Info: info, base: info.OID, mod: NoMod, handle: uint32(info.OID)}
		if all = append(all, d); info.Array != 0 {
			d.addArray(info.Array, uint32(info.Array))
			all = append(all, d.array)
		}
	}
	byOID, byName = new([builtInLimit]*descriptor), map[string]*descriptor{}
	for _, d := range all {
		byOID[d.OID], byName[d.Name] = d, d
	}
	for _, d := range all {
		d.element = byOID[d.Element]
	}
	return all, byOID, byName
}

// Of returns a built-in type that the code itself names, and panics if there is none. An OID that comes from
// a client, a file or a query goes to Lookup, or to the catalog.
func Of(oid OID) Type { return builtInByOID[oid].asType() }

// Lookup returns the built-in type with an OID, or else the zero Type and an error.
func Lookup(oid OID) (Type, error) {
	if oid >= builtInLimit || builtInByOID[oid] == nil {
		return Type{}, pgerr.New(pgerr.UndefinedObject, "type with OID %d does not exist", oid)
	}
	return Of(oid), nil
}

// ByName returns the built-in type that pg_type calls name, such as int4, bpchar or _text.
func ByName(name string) (Type, bool) {
	if d := builtInByName[name]; d != nil {
		return d.asType(), true
	}
	return Type{}, false
}

// BuiltIns yields every built-in type.
func BuiltIns() iter.Seq[Type] {
	return func(yield func(Type) bool) {
		for _, d := range builtIns {
			if !yield(d.asType()) {
				return
			}
		}
	}
}

// Info returns the type's facts.
func (t Type) Info() Info { return t.described().Info }

// IsArray reports whether the type is an array. int2vector and oidvector are.
func (t Type) IsArray() bool { return t.described().element != nil }

// Element returns the type of an array's elements, to which its modifier applies. For any other type it is zero.
func (t Type) Element() Type {
	if !t.IsArray() {
		return Type{}
	}
	return t.descriptor.element.asType().WithMod(t.Mod)
}

// ArrayOf returns the type of arrays of t, if there is one.
func ArrayOf(t Type) (Type, bool) {
	if array := t.described().array; array != nil {
		return array.asType().WithMod(t.Mod), true
	}
	return Type{}, false
}

// Fields returns those of a composite type. The caller must not change them.
func (t Type) Fields() []Attribute { return t.described().fields }

// storedType is a type within a stored definition or a file. One that is not built in carries its definition, so that
// it can be read without a catalog.
type storedType struct {
	OID     OID
	Mod     int32
	Defined *Definition `json:",omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (t Type) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedType{t.OID(), t.Mod, t.Named().described().defined})
}

// UnmarshalJSON implements json.Unmarshaler. It refuses a type that this version does not have.
func (t *Type) UnmarshalJSON(data []byte) (err error) {
	var stored storedType
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	switch def := stored.Defined; {
	case def == nil || def.OID < builtInLimit || def.Base != AnyEnumOID && def.Base != RecordOID && def.Over == Type{}:
		*t, err = Lookup(stored.OID)
	case def.OID == stored.OID:
		*t = Intern(*def)
	default:
		*t, _ = ArrayOf(Intern(*def))
	}
	t.Mod = stored.Mod
	return err
}
