package pgcatalog

import (
	"fmt"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	provide(func(c call) (types.Value, error) {
		description, err := c.describeObject(address{c.oid(0), c.oid(1), schema.FieldID(c.args[2].Int)})
		return pick(description == "", null, text(description)), err
	}, "pg_describe_object(oid, oid, int4) text")
}

// describeObject names an object that pg_depend can list. It returns "" if there is none at the address.
func (c *Catalog) describeObject(at address) (string, error) {
	switch at.catalog {
	case classCatalog:
		return c.describeClass(at.oid, at.field), nil
	case namespaceCatalog:
		if namespace := c.namespaceByOID(at.oid); namespace != nil {
			return "schema " + namespace.Name, nil
		}
	case constraintCatalog:
		if table, constraint := c.constraintByOID(at.oid); constraint != nil {
			return "constraint " + constraint.Name + " on " + c.describeClass(table.OID, 0), nil
		}
		if _, check := c.domainCheckByOID(at.oid); check != nil {
			return "constraint " + check.Name, nil
		}
	case typeCatalog:
		if t, err := c.TypeByOID(at.oid); err == nil {
			return "type " + c.binder().Env.TypeName(t), nil
		}
	case attrdefCatalog:
		return c.describeDefault(at.oid), nil
	case rewriteCatalog:
		if view := c.ByOID(at.oid); view != nil && view.View != nil {
			return "rule _RETURN on " + c.describeClass(view.OID, 0), nil
		}
	case procCatalog:
		if p := c.procedureByOID(at.oid); p != nil {
			name := pick(c.isOnPath(p), c.quote(p.name), c.qualified(p.namespace, p.name))
			return fmt.Sprintf("function %s(%s)", name, strings.Join(each(p.Args, types.Type.String), ",")), nil
		}
	case extensionCatalog:
		if extension := c.Member(at.oid); extension != nil {
			return "extension " + extension.Path().Name, nil
		}
		return pick(at.oid == winnowExtension, "extension "+winnowSchema, ""), nil
	case wrapperCatalog:
		name := serverWhere(func(s foreignServer) bool { return s.wrapper == at.oid }).name
		return pick(name != "", "foreign-data wrapper "+name, ""), nil
	case serverCatalog:
		name := serverWhere(func(s foreignServer) bool { return s.oid == at.oid }).name
		return pick(name != "", "server "+name, ""), nil
	default:
		if catalog := c.ByOID(at.catalog); catalog != nil && catalog.Kind == schema.Virtual {
			return "", pgerr.Unsupported("describing an object of %s", catalog.Name)
		}
	}
	return "", nil
}

var relkindNames = map[byte]string{'r': "table", 'p': "table", 'v': "view", 'm': "materialized view", 'S': "sequence", 'f': "foreign table", 'c': "composite type"}

// describeClass names an index, a relation, or unless field is zero a relation's column.
func (c *Catalog) describeClass(oid types.OID, field schema.FieldID) string {
	name, found := c.ObjectName(types.RegClassOID, oid)
	table := c.ByOID(oid)
	switch {
	case !found:
		return ""
	case table == nil:
		return "index " + name
	case field == 0:
		return relkindNames[relkind(table)] + " " + name
	}
	for _, column := range table.Columns {
		if column.Field == field {
			return "column " + column.Name + " of " + c.describeClass(oid, 0)
		}
	}
	return ""
}

func (c *Catalog) describeDefault(oid types.OID) string {
	for _, table := range c.contents().relations {
		for i := range table.Columns {
			if column := &table.Columns[i]; hasDefault(column) && defaultOID(table, column) == oid {
				return "default value for " + c.describeClass(table.OID, column.Field)
			}
		}
	}
	return ""
}
