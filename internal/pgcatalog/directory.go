package pgcatalog

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/internal/schema"
	"github.com/winnowdb/winnow/internal/snapshot"
	"github.com/winnowdb/winnow/internal/types"
)

// directory lists what one version of a database holds, the system's own objects first.
type directory struct {
	of         snapshot.Catalog
	namespaces []*schema.Namespace
	relations  []*schema.Table

	namespaceOIDs map[string]types.OID
	// parts is computed when first needed.
	parts func() tableParts
}

// tableParts finds the table that has an index or a constraint.
type tableParts struct {
	byOID map[types.OID]*schema.Table
	// indexOIDs has the schema and name of each index.
	indexOIDs map[schema.Name]types.OID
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
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.directory == nil || c.directory.of != c.Catalog() {
		c.directory = newDirectory(c.Catalog(), c.Database())
	}
	return c.directory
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
		switch object := object.(type) {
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
	parts := tableParts{make(map[types.OID]*schema.Table, len(d.relations)), make(map[schema.Name]types.OID, len(d.relations))}
	for _, table := range d.relations {
		for _, index := range table.Indexes {
			parts.byOID[index.OID], parts.indexOIDs[schema.Name{Schema: table.Schema, Name: index.Name}] = table, index.OID
		}
		for _, constraint := range table.Constraints {
			if parts.byOID[constraint.OID] = table; constraint.IsKey() {
				parts.indexOIDs[schema.Name{Schema: table.Schema, Name: constraint.Name}] = constraint.OID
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
