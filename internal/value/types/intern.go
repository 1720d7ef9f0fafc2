package types

import (
	"slices"
	"sync"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Definition describes a type that is not built in.
type Definition struct {
	// Array is the OID of the type of its arrays, or zero for none.
	OID, Array OID
	Name       string
	// Base is AnyEnumOID for a type with Labels, RecordOID for one with Fields, or any scalar type.
	Base   OID
	Labels []string
	Fields []Attribute
}

// Attribute is a field of a composite type.
type Attribute struct {
	Name string
	Type Type
}

// interned holds each definition that the process has seen. A changed definition is another type, so that a
// statement keeps the one that it was bound with.
var interned struct {
	sync.RWMutex
	byOID map[OID][]*descriptor
	// byHandle starts at the handle builtInLimit.
	byHandle []*descriptor
}

// Intern returns the type of a definition. Equal definitions give equal types.
func Intern(def Definition) (Type, error) {
	base, err := Lookup(def.Base)
	if err != nil {
		return Type{}, err
	}
	info := base.Info()
	switch {
	case def.Base == AnyEnumOID:
		info.Category = EnumCategory
	case def.Base == RecordOID:
		info.Category = CompositeCategory
	case info.Category == PseudoCategory || base.IsArray():
		return Type{}, pgerr.New(pgerr.DatatypeMismatch, "%s is not a valid base type", base)
	}
	info.OID, info.Array, info.Name, info.SQLName = def.OID, def.Array, def.Name, QuoteIdentifier(def.Name)
	info.Preferred, info.Storable = false, false

	interned.Lock()
	defer interned.Unlock()
	for _, d := range interned.byOID[def.OID] {
		if d.Info == info && d.base == def.Base && slices.Equal(d.labels, def.Labels) && slices.Equal(d.fields, def.Fields) {
			return d.asType(), nil
		}
	}
	d := &descriptor{
		Info: info, base: def.Base, labels: slices.Clone(def.Labels), fields: slices.Clone(def.Fields),
		handle: builtInLimit + uint32(len(interned.byHandle)),
	}
	if interned.byHandle = append(interned.byHandle, d); def.Array != 0 {
		d.addArray(AnyArrayOID, d.handle+1)
		interned.byHandle = append(interned.byHandle, d.array)
	}
	if interned.byOID == nil {
		interned.byOID = map[OID][]*descriptor{}
	}
	interned.byOID[def.OID] = append(interned.byOID[def.OID], d)
	return d.asType(), nil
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

func parseLabel(t Type, text string) (int64, error) {
	place := slices.Index(t.Labels(), text)
	if place < 0 {
		return 0, pgerr.New(pgerr.InvalidTextRepresentation, `invalid input value for enum %s: "%s"`, t, text)
	}
	return int64(place), nil
}
