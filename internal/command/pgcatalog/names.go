package pgcatalog

import (
	"regexp"
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

func init() {
	for class := range strings.FieldsSeq(types.ObjectTypes) {
		provide(func(c call) (types.Value, error) {
			oid, err := types.ParseText(&c.env.Env, function.TypeNamed(class), c.text(0))
			if pgerr.Is(err, pgerr.FeatureNotSupported) {
				return null, err
			}
			return pick(err == nil, oid, null), nil
		}, "to_"+class+"(text) "+class)
	}
	provideFact(func(c call) types.Value {
		if name, ok := c.className(c.oid(0)); ok {
			return flag(c.isVisible(c.oid(0), name))
		}
		return null
	}, "pg_table_is_visible(oid) bool")
	provide(parseIdentifier, "parse_ident(str text, strict bool = true) text[]")
}

func (c *Catalog) quote(name string) string { return c.Settings().Format.Quote(name) }

func (c *Catalog) qualified(namespace, name string) string {
	return c.quote(namespace) + "." + c.quote(name)
}

// className returns the schema and the name of a relation or an index.
func (c *Catalog) className(oid types.OID) (schema.Name, bool) {
	if table := c.ByOID(oid); table != nil {
		return schema.Name{Schema: table.Schema, Name: table.Name}, true
	}
	if index := c.indexByOID(oid); index != nil {
		return schema.Name{Schema: index.table.Schema, Name: index.Name}, true
	}
	return schema.Name{}, false
}

// classByName returns the OID of a relation or an index.
func (c *Catalog) classByName(name schema.Name) (types.OID, error) {
	table, err := c.Lookup(name)
	if err == nil {
		return table.OID, nil
	}
	paths, _ := c.Candidates(name) // Lookup has reported any fault
	for _, path := range paths {
		if table := c.Catalog().TableWithIndex(path); table != nil {
			indexes := indexesOf(table)
			return indexes[slices.IndexFunc(indexes, func(i index) bool { return i.Name == name.Name })].OID, nil
		}
	}
	return 0, err
}

// isVisible reports whether the search path finds a relation or an index by its bare name.
func (c *Catalog) isVisible(oid types.OID, name schema.Name) bool {
	found, _ := c.classByName(schema.Name{Name: name.Name})
	return found == oid
}

func (c *Catalog) relationName(table *schema.Table) string {
	name, _ := c.ObjectName(types.RegClassOID, table.OID)
	return name
}

// ObjectName implements types.Names.
func (c *Catalog) ObjectName(class, object types.OID) (string, bool) {
	switch class {
	case types.RegClassOID:
		if name, ok := c.className(object); ok {
			return pick(c.isVisible(object, name), c.quote(name.Name), c.qualified(name.Schema, name.Name)), true
		}
	case types.RegCollationOID:
		return c.collationName(object)
	case types.RegTypeOID:
		if info, lacked := lackedType(object); lacked {
			return info.SQLName, true
		}
		return c.definedTypeName(object)
	case types.RegProcedureOID:
		if p := c.procedureByOID(object); p != nil {
			arguments := strings.Join(each(p.Args, c.binder().Env.TypeName), ",")
			return pick(c.isOnPath(p), c.quote(p.name), c.qualified(p.namespace, p.name)) + "(" + arguments + ")", true
		}
	case types.RegNamespaceOID:
		if namespace := c.namespaceByOID(object); namespace != nil {
			return c.quote(namespace.Name), true
		}
	case types.RegRoleOID:
		if role := c.Catalog().Role(object); role != nil {
			return c.quote(role.Name), true
		}
	case types.RegProcOID:
		if p := c.procedureByOID(object); p != nil {
			unique := p.namespace == catalogSchema && !procedures().overloaded[p.Name] || p.routine != nil && c.isOnPath(p)
			return pick(unique, c.quote(p.name), c.qualified(p.namespace, p.name)), true
		}
	}
	return "", false
}

// ObjectByName implements types.Names.
func (c *Catalog) ObjectByName(class types.OID, spelled string) (types.OID, error) {
	if class == types.RegTypeOID {
		return c.typeByName(spelled)
	}
	if class == types.RegProcedureOID {
		return c.procedureBySignature(spelled)
	}
	parts, ok := types.SplitIdentifiers(spelled, '.')
	if !ok || len(parts) == 0 || len(parts) > 1 && (class == types.RegNamespaceOID || class == types.RegRoleOID) {
		return 0, pgerr.New(pgerr.InvalidName, "invalid name syntax")
	}
	switch class {
	case types.RegNamespaceOID:
		if oid := c.namespaceOID(parts[0]); oid != 0 {
			return oid, nil
		}
		return 0, pgerr.New(pgerr.InvalidSchemaName, `schema "%s" does not exist`, parts[0])
	case types.RegRoleOID:
		return c.roleByName(parts[0])
	}
	name, err := schema.NameOf(parts)
	if err != nil {
		return 0, err
	}
	switch class {
	case types.RegProcOID:
		return c.procedureByName(name)
	case types.RegCollationOID:
		found, err := sqlfront.FindCollation(c, each(parts, pg_query.MakeStrNode))
		return collationOID(found), err
	}
	return c.classByName(name)
}

func (c *Catalog) typeByName(spelled string) (types.OID, error) {
	name, err := sqlfront.ParseTypeName(spelled)
	if err != nil {
		return 0, err
	}
	oid, err := sqlfront.TypeOID(c, name)
	if err != nil {
		return 0, pgerr.From(err).Unplaced()
	}
	return oid, nil
}

func (c *Catalog) databaseByName(name string) (types.OID, error) {
	if database := c.Catalog().Database(name); database != nil {
		return database.OID, nil
	}
	return 0, pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist`, name)
}

func columnByName(table *schema.Table, name string) (*schema.Column, error) {
	if i := slices.IndexFunc(table.Columns, func(c schema.Column) bool { return c.Name == name }); i >= 0 {
		return &table.Columns[i], nil
	}
	return nil, pgerr.New(pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, table.Name)
}

const identifierPattern = `\s*(?:"(?:[^"]|"")+"|[A-Za-z_[:^ascii:]][\w$[:^ascii:]]*)\s*`

var dottedName = regexp.MustCompile(`^` + identifierPattern + `(?:\.` + identifierPattern + `)*`)

func parseIdentifier(c call) (types.Value, error) {
	name := dottedName.FindString(c.text(0))
	if rest := c.text(0)[len(name):]; name == "" || rest != "" && (c.option(1) || rest[0] == '.') {
		return null, pgerr.New(pgerr.InvalidParameterValue, `string is not a valid identifier: "%s"`, c.text(0))
	}
	parts, _ := types.SplitIdentifiers(name, '.')
	return list(types.TextOID, each(parts, text)), nil
}
