package schema

import "github.com/winnowdb/winnow/internal/value/types"

// Member is an object that lies in a schema, and may need others: a *Table, a *Type, a *Collation, a *Routine or an *Extension.
// Dependencies, DROP, the renaming of a schema and the altering of a type know members only by this interface.
type Member interface {
	Owned
	// Noun says what it is, such as "view".
	Noun() string
	// Prerequisites returns the objects that it cannot exist without, in order.
	Prerequisites() []types.OID
	// Dependencies adds to those what only a part of it needs.
	Dependencies() []types.OID
	// Moved returns a copy with another schema and name.
	Moved(namespace, name string) Member
	// WithTypes returns a copy in which follow has been applied to each type that it holds, or else itself if none changes.
	WithTypes(follow func(types.Type) types.Type) Member
}

// TypesUsed returns the objects that define some types, apart from those that are built in.
func TypesUsed(used ...types.Type) (oids []types.OID) {
	for _, t := range used {
		if t.IsDefined() {
			oids = append(oids, t.Named().OID())
		}
	}
	return oids
}

// TypeOf returns the type that an object defines, if it is a *Type or a relation that has a row type.
func TypeOf(object Object) (types.Type, bool) {
	switch object := object.(type) {
	case *Type:
		return types.Intern(types.Definition{
			OID: object.OID, Name: object.Name, Base: object.base(), Labels: object.Labels, Over: object.Over, Collation: object.Collation,
		}), true
	case *Table:
		if object.Kind != Sequence {
			return object.rowType(), true
		}
	}
	return types.Type{}, false
}

// rowType has the OID of the relation.
func (t *Table) rowType() types.Type {
	fields := make([]types.Attribute, len(t.Columns))
	for i, column := range t.Columns {
		fields[i] = types.Attribute{Name: column.Name, Type: column.Type, Collation: column.Collation}
	}
	return types.Intern(types.Definition{OID: t.OID, Name: t.Name, Base: types.RecordOID, Fields: fields})
}

// Noun implements Member.
func (t *Table) Noun() string {
	switch t.Kind {
	case Virtual:
		return string(Managed)
	case Composite:
		return "type"
	}
	return string(t.ShownKind())
}

// Moved implements Member.
func (t *Table) Moved(namespace, name string) Member {
	moved := t.Clone()
	moved.Schema, moved.Name = namespace, name
	return moved
}

// WithTypes implements Member.
func (t *Table) WithTypes(follow func(types.Type) types.Type) Member {
	changed := t
	for i, column := range t.Columns {
		if now := follow(column.Type); now != column.Type {
			if changed == t {
				changed = t.Clone()
			}
			changed.Columns[i].Type = now
		}
	}
	return changed
}
