package pgcatalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	define(2608, "pg_depend", "classid oid, objid oid, objsubid int4, refclassid oid, refobjid oid, refobjsubid int4, deptype char", fillDependencies)
	provide(getSerialSequence, "pg_get_serial_sequence(text, text) text")
}

// The kinds of dependency.
const (
	normal    byte = 'n'
	automatic byte = 'a'
	internal  byte = 'i'
	member    byte = 'e'
)

// address is a row of a catalog, or a column of a relation.
type address struct {
	catalog, oid types.OID
	field        schema.FieldID
}

func class(oid types.OID) address { return address{catalog: classCatalog, oid: oid} }

func (l *listing) depend(from, on address, kind byte) {
	l.add(num(from.catalog), num(from.oid), num(from.field), num(on.catalog), num(on.oid), num(on.field), num(kind))
}

// dependOnColumns records the whole table if there are no fields.
func (l *listing) dependOnColumns(from address, table types.OID, fields []schema.FieldID, kind byte) {
	if len(fields) == 0 {
		l.depend(from, class(table), kind)
	}
	for _, field := range fields {
		l.depend(from, address{classCatalog, table, field}, kind)
	}
}

// dependOnNamed records the objects that an expression names.
func (l *listing) dependOnNamed(from address, uses []types.OID) {
	for _, oid := range uses {
		if object := l.Catalog.Catalog().Object(oid); object != nil {
			on := address{catalog: catalogOf(object), oid: oid}
			l.depend(from, on, pick(on.catalog == extensionCatalog, member, normal))
		}
	}
}

// dependOnKeys records the primary keys that a query needs, by which pg_dump knows to put it after them.
func (l *listing) dependOnKeys(from address, query schema.StoredExpr) {
	for _, oid := range query.KeysNeeded() {
		l.depend(from, address{catalog: constraintCatalog, oid: l.ByOID(oid).PrimaryKey().OID}, normal)
	}
}

func fillDependencies(l *listing) {
	l.addExtensionMembers()
	l.addTypeDependencies()
	l.addRoutineDependencies()
	for _, table := range l.contents().relations {
		if table.OID < schema.FirstUserOID || table.Kind == schema.Composite {
			continue
		}
		l.depend(class(table.OID), address{catalog: namespaceCatalog, oid: l.namespaceOID(table.Schema)}, normal)
		if owner, column := l.sequenceOwner(table); column != nil {
			l.depend(class(table.OID), address{classCatalog, owner.OID, column.Field}, pick(column.Identity != "", internal, automatic))
		}
		for _, key := range table.PartitionBy {
			l.dependOnNamed(class(table.OID), key.Uses)
		}
		if table.PartitionOf != nil {
			l.depend(class(table.OID), class(table.PartitionOf.Parent), automatic)
		}
		if table.View != nil {
			l.addViewDependencies(table)
		}
		for i := range table.Columns {
			if column := &table.Columns[i]; hasDefault(column) {
				from := address{catalog: attrdefCatalog, oid: defaultOID(table, column)}
				l.depend(from, address{classCatalog, table.OID, column.Field}, pick(column.Generated, internal, automatic))
				for _, source := range column.Sources {
					l.depend(from, address{classCatalog, table.OID, source}, normal)
				}
				l.dependOnNamed(from, column.Default.Uses)
			}
		}
		l.addKeyDependencies(table)
	}
}

func (l *listing) addViewDependencies(view *schema.Table) {
	rule := address{catalog: rewriteCatalog, oid: view.OID}
	l.depend(rule, class(view.OID), internal)
	l.dependOnNamed(rule, view.View.Query.Uses)
	l.dependOnKeys(rule, view.View.Query)
	for _, oid := range view.Reads() {
		if oid >= schema.FirstUserOID {
			l.dependOnColumns(rule, oid, fieldsRead(view.View.Query, oid), normal)
		}
	}
}

// fieldsRead returns the fields that a query reads of a relation, in order.
func fieldsRead(query schema.StoredExpr, relation types.OID) (fields []schema.FieldID) {
	for _, read := range query.Relations {
		if read.OID == relation {
			fields = slices.AppendSeq(fields, maps.Keys(read.Columns))
		}
	}
	slices.SortFunc(fields, cmp.Compare)
	return slices.Compact(fields)
}

func (l *listing) addKeyDependencies(table *schema.Table) {
	for _, constraint := range constraintsOf(table) {
		from := address{catalog: constraintCatalog, oid: constraint.OID}
		l.dependOnColumns(from, table.OID, slices.Concat(constraint.Fields, constraint.Declared.Included), automatic)
		l.dependOnNamed(from, constraint.Expr.Uses)
		if key := l.keyBehind(constraint); key != nil && key != constraint {
			l.dependOnColumns(from, constraint.References, constraint.ReferencedFields, normal)
			l.depend(from, class(key.OID), normal)
		}
	}
	for _, index := range indexesOf(table) {
		if index.key != nil && !index.key.FromIndex {
			l.depend(class(index.OID), address{catalog: constraintCatalog, oid: index.OID}, internal)
		} else {
			l.dependOnColumns(class(index.OID), table.OID, slices.Concat(index.Fields, index.Declared.Included), automatic)
			l.dependOnNamed(class(index.OID), index.Uses())
		}
	}
}

// sequenceOwner returns a nil column unless the relation is a sequence that one owns.
func (c *Catalog) sequenceOwner(sequence *schema.Table) (*schema.Table, *schema.Column) {
	if sequence.Sequence == nil || sequence.Sequence.OwnerTable == 0 {
		return nil, nil
	}
	owner := c.ByOID(sequence.Sequence.OwnerTable)
	return owner, &owner.Columns[owner.FieldPosition(sequence.Sequence.OwnerField)]
}

// ownedSequence returns the sequence that a column owns, or nil.
func (c *Catalog) ownedSequence(table *schema.Table, column *schema.Column) *schema.Table {
	return c.contents().parts().sequences[address{classCatalog, table.OID, column.Field}]
}

func getSerialSequence(c call) (types.Value, error) {
	oid, err := c.ObjectByName(types.RegClassOID, c.text(0))
	if err != nil {
		return null, err
	}
	table := c.tableOf(oid)
	column, err := columnByName(table, c.text(1))
	if err != nil {
		return null, err
	}
	if sequence := c.ownedSequence(table, column); sequence != nil {
		return text(c.qualified(sequence.Schema, sequence.Name)), nil
	}
	return null, nil
}

// catalogOf returns the OID of the catalog that lists an object.
func catalogOf(object schema.Object) types.OID {
	switch object.(type) {
	case *schema.Table:
		return classCatalog
	case *schema.Type:
		return typeCatalog
	case *schema.Collation:
		return collationCatalog
	case *schema.Routine:
		return procCatalog
	case *schema.Extension:
		return extensionCatalog
	case *schema.Namespace:
		return namespaceCatalog
	case *schema.Database:
		return databaseCatalog
	}
	return authidCatalog
}
