package pgcatalog

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// directory lists what one version of a database holds, the system's own objects first.
type directory struct {
	of         snapshot.Catalog
	namespaces []*schema.Namespace
	relations  []*schema.Table
	// members has all that users have made in the schemas, of which types and collations are parts.
	members       []schema.Member
	types         []*schema.Type
	collations    []*schema.Collation
	routines      []*schema.Routine
	extensions    []*schema.Extension
	subscriptions []*schema.Subscription

	namespaceOIDs map[string]types.OID
	// parts is computed when first needed.
	parts func() tableParts
}

// tableParts answers the questions that would otherwise take a pass over all relations.
type tableParts struct {
	// byOID has the table of each index and constraint.
	byOID map[types.OID]*schema.Table
	// referenced has the tables that a foreign key points to.
	referenced map[types.OID]bool
	// sequences has each sequence by the column that owns it.
	sequences map[address]*schema.Table
	// classes has the oid and relname of each row of pg_class.
	classes *vector.Batch
	columns int
}

var systemRelations = sync.OnceValue(func() []*schema.Table {
	var tables []*schema.Table
	for r := range maps.Values(relationsByOID) {
		tables = append(tables, r.Table)
	}
	slices.SortFunc(tables, byOID)
	return tables
})

func byOID(a, b *schema.Table) int { return cmp.Compare(a.OID, b.OID) }

// contents returns the directory of the session's database.
func (c *Catalog) contents() *directory {
	d := c.directory.Load()
	if d == nil || d.of != c.Catalog() {
		d = c.Directories.get(c.Catalog(), c.Database())
		c.directory.Store(d)
	}
	return d
}

// Directories keeps the last directory made of each database, which serves until a definition changes.
type Directories struct {
	last *cache.Map[types.OID, *directory]
}

// NewDirectories returns directories that are kept in c.
func NewDirectories(c *cache.Cache) *Directories {
	return &Directories{cache.NewMap[types.OID, *directory](c)}
}

// bytesPerObject is about what a schema or a relation takes in a directory and its parts.
const bytesPerObject = 400

func (all *Directories) get(catalog snapshot.Catalog, database types.OID) *directory {
	d, ok := all.last.Get(database)
	if !ok || d.of != catalog {
		d = newDirectory(catalog, database)
		all.last.Put(database, d, bytesPerObject*int64(len(d.namespaces)+len(d.relations)))
	}
	return d
}

func newDirectory(catalog snapshot.Catalog, database types.OID) *directory {
	d := &directory{
		of: catalog, namespaces: slices.Clone(systemSchemas), relations: slices.Clone(systemRelations()),
		namespaceOIDs: map[string]types.OID{},
	}
	for object := range catalog.Objects() {
		if object.Path().Database != database {
			continue
		}
		if member, ok := object.(schema.Member); ok {
			d.members = append(d.members, member)
		}
		switch object := object.(type) {
		case *schema.Type:
			d.types = append(d.types, object)
		case *schema.Routine:
			d.routines = append(d.routines, object)
		case *schema.Subscription:
			d.subscriptions = append(d.subscriptions, object)
		case *schema.Extension:
			d.extensions = append(d.extensions, object)
		case *schema.Collation:
			d.collations = append(d.collations, object)
		case *schema.Namespace:
			d.namespaces = append(d.namespaces, object)
		case *schema.Table:
			d.relations = append(d.relations, object)
		}
	}
	for _, namespace := range d.namespaces {
		d.namespaceOIDs[namespace.Name] = namespace.OID
	}
	d.parts = sync.OnceValue(d.findParts)
	return d
}

func (d *directory) findParts() tableParts {
	parts := tableParts{
		byOID: map[types.OID]*schema.Table{}, referenced: map[types.OID]bool{},
		sequences: map[address]*schema.Table{}, classes: vector.NewBatch([]types.Type{types.ObjectID, types.Of(types.NameOID)}),
	}
	for _, table := range d.relations {
		parts.classes.AppendRow(num(table.OID), text(table.Name))
		parts.columns += len(table.Columns)
		if s := table.Sequence; s != nil {
			parts.sequences[address{classCatalog, s.OwnerTable, s.OwnerField}] = table
		}
		for _, index := range indexesOf(table) {
			parts.classes.AppendRow(num(index.OID), text(index.Name))
			parts.byOID[index.OID] = table
		}
		for _, constraint := range table.Constraints {
			if parts.byOID[constraint.OID] = table; constraint.Kind == schema.ForeignKey {
				parts.referenced[constraint.References] = true
			}
		}
	}
	return parts
}

func (c *Catalog) namespaceOID(name string) types.OID { return c.contents().namespaceOIDs[name] }

func (c *Catalog) namespaceByOID(oid types.OID) *schema.Namespace {
	for _, namespace := range c.contents().namespaces {
		if namespace.OID == oid {
			return namespace
		}
	}
	return nil
}

// tableOf returns the relation with the OID, or the one whose index or constraint has it, or nil.
func (c *Catalog) tableOf(oid types.OID) *schema.Table {
	if table := c.ByOID(oid); table != nil || oid < schema.FirstUserOID {
		return table
	}
	return c.contents().parts().byOID[oid]
}

// constraintByOID returns a nil constraint if there is none.
func (c *Catalog) constraintByOID(oid types.OID) (*schema.Table, *schema.Constraint) {
	table := c.tableOf(oid)
	for i := 0; table != nil && i < len(table.Constraints); i++ {
		if constraint := &table.Constraints[i]; constraint.OID == oid && !constraint.FromIndex {
			return table, constraint
		}
	}
	return nil, nil
}

// indexByOID returns nil if there is none.
func (c *Catalog) indexByOID(oid types.OID) *index {
	if table := c.tableOf(oid); table != nil {
		for _, found := range indexesOf(table) {
			if found.OID == oid {
				return &found
			}
		}
	}
	return nil
}
