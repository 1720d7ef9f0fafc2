package pgcatalog

import (
	"github.com/winnowdb/winnow/internal/pgerr"
	"github.com/winnowdb/winnow/internal/schema"
	"github.com/winnowdb/winnow/internal/types"
)

// ObjectName implements types.Names.
func (c *Catalog) ObjectName(class, object types.OID) (string, bool) {
	switch class {
	case types.RegClassOID:
		if table := c.ByOID(object); table != nil {
			if found, _ := c.Lookup(schema.Name{Name: table.Name}); found == table {
				return types.QuoteIdentifier(table.Name), true
			}
			return types.QuoteIdentifier(table.Schema) + "." + types.QuoteIdentifier(table.Name), true
		}
	case types.RegNamespaceOID:
		for name, oid := range systemSchemas {
			if oid == object {
				return name, true
			}
		}
		if namespace, ok := c.Catalog().Object(object).(*schema.Namespace); ok && namespace.Database == c.Database() {
			return types.QuoteIdentifier(namespace.Name), true
		}
	}
	return "", false
}

// ObjectByName implements types.Names.
func (c *Catalog) ObjectByName(class types.OID, spelled string) (types.OID, error) {
	parts, ok := types.SplitIdentifiers(spelled, '.')
	switch {
	case !ok, len(parts) == 0, class == types.RegNamespaceOID && len(parts) > 1:
		return 0, pgerr.New(pgerr.InvalidName, "invalid name syntax")
	case class == types.RegNamespaceOID:
		return c.namespaceOID(parts[0])
	case class != types.RegClassOID:
		return 0, pgerr.Unsupported("reading a name as %s", types.Of(class))
	}
	name, err := schema.NameOf(parts)
	if err != nil {
		return 0, err
	}
	table, err := c.Lookup(name)
	if err != nil {
		return 0, err
	}
	return table.OID, nil
}

func (c *Catalog) namespaceOID(name string) (types.OID, error) {
	if namespace := c.Catalog().Namespace(c.Database(), name); namespace != nil {
		return namespace.OID, nil
	}
	if !IsSystemSchema(name) {
		return 0, pgerr.New(pgerr.InvalidSchemaName, `schema "%s" does not exist`, name)
	}
	return systemSchemas[name], nil
}
