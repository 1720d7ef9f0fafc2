package types

import (
	"slices"
	"sync"
)

// Definition describes a type that is not built in: an enum, a domain or a composite. It holds what values depend on.
// The rest, such as a domain's constraints, is the catalog's.
type Definition struct {
	OID  OID    `json:"oid"`
	Name string `json:"name"`
	// Base is AnyEnumOID for a type with Labels, RecordOID for one with Fields, and zero for a domain.
	Base   OID         `json:"base,omitempty"`
	Labels []Label     `json:"labels,omitempty"`
	Fields []Attribute `json:"fields,omitempty"`
	// Over is the type beneath a domain, and Collation the domain's own, if it has one.
	Over      Type      `json:"over,omitzero"`
	Collation Collation `json:"collation,omitempty"`
}

// Attribute is a field of a composite type.
type Attribute struct {
	Name      string    `json:"name"`
	Type      Type      `json:"type"`
	Collation Collation `json:"collation,omitempty"`
}

// ArrayOffset is what the OID of the arrays of a type that is not built in adds to the type's own.
const ArrayOffset OID = 1 << 30

// interned holds each definition that the process has seen. A changed definition is another type, so that a
// statement keeps the one that it was bound with.
var interned struct {
	sync.RWMutex
	byOID map[OID][]*descriptor
	// byHandle starts at the handle builtInLimit.
	byHandle []*descriptor
}

func (def *Definition) equal(other *Definition) bool {
	return def.Name == other.Name && def.Base == other.Base && def.Over == other.Over && def.Collation == other.Collation &&
		slices.Equal(def.Labels, other.Labels) && slices.Equal(def.Fields, other.Fields)
}

// Intern returns the type of a definition. Equal definitions give equal types.
func Intern(def Definition) Type {
	interned.Lock()
	defer interned.Unlock()
	for _, d := range slices.Backward(interned.byOID[def.OID]) {
		if d.defined.equal(&def) {
			return d.asType()
		}
	}
	def.Labels, def.Fields = slices.Clone(def.Labels), slices.Clone(def.Fields)
	d := describe(&def)
	d.handle = builtInLimit + uint32(len(interned.byHandle))
	d.addArray(AnyArrayOID, d.handle+1)
	if interned.byHandle = append(interned.byHandle, d, d.array); interned.byOID == nil {
		interned.byOID = map[OID][]*descriptor{}
	}
	interned.byOID[def.OID] = append(interned.byOID[def.OID], d)
	return d.asType()
}

func describe(def *Definition) *descriptor {
	var d descriptor
	switch def.Base {
	case AnyEnumOID:
		d = descriptor{base: def.Base, mod: NoMod, labels: newLabelSet(def.Labels), Info: Info{Kind: Int, Length: 4, Category: EnumCategory, Storable: true}}
	case RecordOID:
		d = descriptor{base: def.Base, mod: NoMod, fields: def.Fields, Info: Info{Kind: Bytes, Length: -1, Category: CompositeCategory}}
		// A record names the types of its fields by their handles, and only those of built-in types outlive the process.
		d.Storable = !slices.ContainsFunc(def.Fields, func(f Attribute) bool { return !f.Type.Info().Storable || f.Type.inRecord().IsDefined() })
	default:
		d = *def.Over.described()
		d.mod = def.Over.Mod
	}
	d.defined, d.OID, d.Array, d.Name, d.SQLName, d.Preferred = def, def.OID, def.OID+ArrayOffset, def.Name, QuoteIdentifier(def.Name), false
	return &d
}

// ofHandle returns the type of a member of a record or a key that this process made.
func ofHandle(handle uint32) Type {
	if handle < builtInLimit {
		return Of(OID(handle))
	}
	interned.RLock()
	defer interned.RUnlock()
	return interned.byHandle[handle-builtInLimit].asType()
}

// inRecord returns the type under which a record holds a field.
func (t Type) inRecord() Type {
	if t.Base == RecordOID {
		return Record
	}
	return t.Plain()
}

// IsDefined reports whether the type is one that Intern made, or an array of one.
func (t Type) IsDefined() bool { return t.described().handle >= builtInLimit }

// Named returns the type that has a definition of its own: t, or the element of the array type that came with one.
func (t Type) Named() Type {
	if t.IsDefined() && t.descriptor.defined == nil {
		return t.Element()
	}
	return t
}

// Over returns the type beneath a domain, and for any other the zero Type.
func (t Type) Over() Type {
	if def := t.described().defined; def != nil {
		return def.Over
	}
	return Type{}
}

// IsDomain reports whether the type is one. Its Base, Mod, elements, labels and fields are those of the type beneath.
func (t Type) IsDomain() bool { return t.Over().descriptor != nil }

// IsEnum reports whether the type is one, or a domain over one.
func (t Type) IsEnum() bool { return t.described().labels != nil }

// IsComposite reports whether the type is a record with declared fields, or a domain over one.
func (t Type) IsComposite() bool { return t.described().Category == CompositeCategory }

// Plain returns the type beneath any domains.
func (t Type) Plain() Type {
	for t.IsDomain() {
		t = t.Over()
	}
	return t
}

// Unconstrained is Plain, for the elements of an array too. It keeps the modifier.
func (t Type) Unconstrained() Type {
	if t = t.Plain(); t.Element().IsDomain() {
		if array, ok := ArrayOf(t.Element().Plain()); ok {
			return array
		}
	}
	return t
}

// Unmodified returns the type without a modifier that was written after its name. A domain stays as it is.
func (t Type) Unmodified() Type { return t.WithMod(t.described().mod) }

// DeclaredMod returns the modifier as a statement would write it. That of a domain is not the user's to give.
func (t Type) DeclaredMod() int32 {
	if t.IsDefined() {
		return NoMod
	}
	return t.Mod
}

// Contains reports whether a test holds of the type, or of any within it: beneath a domain, or an element or a field.
func (t Type) Contains(test func(Type) bool) bool {
	switch {
	case test(t):
		return true
	case t.IsDomain():
		return t.Over().Contains(test)
	case t.IsArray():
		return t.Element().Contains(test)
	}
	return slices.ContainsFunc(t.Fields(), func(f Attribute) bool { return f.Type.Contains(test) })
}

// Following returns the type as it is once the definition with the OID of current has become that.
func (t Type) Following(current Type) Type {
	switch t.OID() {
	case current.OID():
		return current
	case current.Info().Array:
		array, _ := ArrayOf(current)
		return array
	}
	return t
}
