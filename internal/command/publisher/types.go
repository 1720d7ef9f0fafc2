package publisher

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Type is one of the publisher's types that a table here cannot have as it is.
type Type struct {
	OID          uint32
	Schema, Name string
	// Kind is pg_type.typtype.
	Kind string
	// Base, Mod, NotNull and Checks are a domain's.
	Base    uint32
	Mod     int32
	NotNull bool
	Checks  []struct{ Name, Condition string }
	// Element is set for an array whose elements have commas between them.
	Element uint32
	Labels  []Label
	// Fields are those of a composite type that is no table's.
	Fields []schema.SourceColumn
}

// Label is a value of an enum.
type Label struct {
	OID  uint32
	Name string
}

const describeTypes = `
WITH RECURSIVE needed (oid) AS (
	SELECT unnest(ARRAY[%s]::oid[]) UNION SELECT unnest(ARRAY[typbasetype, typelem]) FROM needed JOIN pg_type USING (oid))
SELECT json_build_object('OID', t.oid::int8, 'Schema', n.nspname, 'Name', typname, 'Kind', typtype,
	'Base', typbasetype::int8, 'Mod', typtypmod, 'NotNull', typnotnull,
	'Element', (SELECT e.oid::int8 FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid AND e.typdelim = ','),
	'Checks', (SELECT json_agg(json_build_object('Name', conname, 'Condition', pg_get_expr(conbin, 0)) ORDER BY conname)
		FROM pg_constraint WHERE contypid = t.oid AND contype = 'c' AND convalidated),
	'Labels', (SELECT json_agg(json_build_object('OID', oid::int8, 'Name', enumlabel) ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid),
	'Fields', (SELECT json_agg(json_build_object('name', attname, 'type', atttypid::int8, 'mod', atttypmod) ORDER BY attnum)
		FROM pg_attribute JOIN pg_class c ON c.oid = attrelid WHERE c.oid = typrelid AND relkind = 'c' AND attnum > 0 AND NOT attisdropped))
FROM needed JOIN pg_type t USING (oid) JOIN pg_namespace n ON n.oid = typnamespace`

func (c *Catalog) describeTypes(ctx context.Context, conn *Conn) error {
	var needed []uint32
	for _, t := range c.Tables {
		for _, column := range t.All {
			if _, ok := builtIn(column.Type); !ok && !slices.Contains(needed, column.Type) {
				needed = append(needed, column.Type)
			}
		}
	}
	if needed == nil {
		return nil
	}
	described, err := queryJSON[Type](ctx, conn, fmt.Sprintf(describeTypes, Joined(needed, func(oid uint32) string { return fmt.Sprint(oid) })))
	if err != nil {
		return err
	}
	c.types = map[uint32]*Type{}
	for _, t := range described {
		c.types[t.OID] = t
	}
	for _, t := range c.Tables {
		for _, enum := range c.Enums(t) {
			if t.Labels == nil {
				t.Labels = map[uint32]string{}
			}
			for _, label := range enum.Labels {
				t.Labels[label.OID] = label.Name
			}
		}
	}
	return nil
}

// Enums returns those that a table's columns hold, within arrays and domains too.
func (c *Catalog) Enums(table *Table) (enums []*Type) {
	for _, column := range table.Columns {
		for t := c.types[column.Type]; t != nil; t = c.types[t.Base+t.Element] {
			if t.Kind == "e" && !slices.Contains(enums, t) {
				enums = append(enums, t)
			}
		}
	}
	return enums
}

func builtIn(oid uint32) (types.Type, bool) {
	t, err := types.Lookup(types.OID(oid))
	return t, err == nil && t.Info().Storable
}

// Mapped is what a type becomes here.
type Mapped struct {
	// BuiltIn is zero if Defined is set. The type is then that, or an array of it.
	BuiltIn types.Type
	Defined *Type
	Array   bool
	// Lacking names the type for which text stands in, if any.
	Lacking string
}

// Map returns what a type becomes.
func (c *Catalog) Map(oid uint32, mod int32) Mapped {
	if t, ok := builtIn(oid); ok {
		return Mapped{BuiltIn: t.WithMod(mod)}
	}
	t := c.types[oid]
	if t == nil {
		return Mapped{BuiltIn: types.Text, Lacking: fmt.Sprint(oid)} // it has just been dropped
	}
	isSystem := strings.HasPrefix(t.Schema, "pg_") || t.Schema == "information_schema"
	switch {
	case t.Kind == "d" && isSystem:
		return c.Map(t.Base, t.Mod)
	case t.Kind == "d":
		return Mapped{Defined: t, Lacking: c.Map(t.Base, t.Mod).Lacking}
	case t.Kind == "e", t.Fields != nil && !slices.ContainsFunc(t.Fields, isNotBuiltIn):
		return Mapped{Defined: t}
	case t.Element != 0:
		element := c.Map(t.Element, mod)
		if c.isArray(element) {
			return Mapped{BuiltIn: types.Of(types.TextArrayOID), Lacking: t.Name}
		}
		if element.Array = element.Defined != nil; !element.Array {
			element.BuiltIn, _ = types.ArrayOf(element.BuiltIn)
		}
		return element
	}
	return Mapped{BuiltIn: types.Text, Lacking: t.Name}
}

func isNotBuiltIn(field schema.SourceColumn) bool {
	_, ok := builtIn(field.Type)
	return !ok
}

func (c *Catalog) isArray(m Mapped) bool {
	return m.Array || m.BuiltIn.IsArray() || m.Defined != nil && m.Defined.Kind == "d" && c.isArray(c.Map(m.Defined.Base, m.Defined.Mod))
}

// String spells the type.
func (m Mapped) String() string {
	element, brackets := m.BuiltIn, ""
	if m.Array || element.IsArray() {
		element, brackets = element.Element(), "[]"
	}
	switch {
	case m.Defined != nil:
		return Qualified(m.Defined.Schema, m.Defined.Name) + brackets
	case element.Mod < 0 && (element.Base == types.CharOID || element.Base == types.BitOID):
		return Identifier(element.Info().Name) + brackets // the keyword would mean a length of 1
	}
	return m.BuiltIn.String()
}
