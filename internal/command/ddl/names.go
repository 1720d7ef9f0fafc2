package ddl

import (
	"strconv"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/define"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// lookupPart finds the relation in a name such as schema.table.column, and returns the last part too.
func (r *Runner) lookupPart(nodes []*pg_query.Node) (*schema.Table, string, error) {
	parts := sqlfront.Names(nodes)
	if len(parts) < 2 {
		return nil, "", pgerr.New(pgerr.SyntaxError, "column name must be qualified")
	}
	name, err := schema.NameOf(parts[:len(parts)-1])
	if err != nil {
		return nil, "", err
	}
	table, err := r.lookupOwn(name)
	return table, parts[len(parts)-1], err
}

// lookupOwn finds a relation that the current role may change.
func (r *Runner) lookupOwn(name schema.Name) (*schema.Table, error) {
	table, err := r.lookupStored(name)
	if err != nil {
		return nil, err
	}
	return table, r.Rights().RequireOwner(table)
}

// lookupStored finds a relation that is not the system's.
func (r *Runner) lookupStored(name schema.Name) (*schema.Table, error) {
	table, err := r.Binder.Catalog.Lookup(name)
	if err == nil && table.OID < schema.FirstUserOID {
		return nil, pgerr.New(pgerr.InsufficientPrivilege, `permission denied: "%s" is a system catalog`, table.Name)
	}
	return table, err
}

// lookupLocked is lookupOwn, and locks the relation against all other change.
func (r *Runner) lookupLocked(name schema.Name) (*schema.Table, error) {
	table, err := r.lookupOwn(name)
	if err != nil {
		return nil, err
	}
	return table, r.lockRelation(table)
}

var relationKinds = map[pg_query.ObjectType]schema.Kind{
	pg_query.ObjectType_OBJECT_TABLE:         schema.Managed,
	pg_query.ObjectType_OBJECT_FOREIGN_TABLE: schema.Foreign,
	pg_query.ObjectType_OBJECT_VIEW:          schema.View,
	pg_query.ObjectType_OBJECT_MATVIEW:       schema.MaterializedView,
	pg_query.ObjectType_OBJECT_SEQUENCE:      schema.Sequence,
}

// lookupAltered finds and locks the relation of an ALTER. ALTER TABLE will do for any kind.
func (r *Runner) lookupAltered(relation *pg_query.RangeVar, as pg_query.ObjectType) (*schema.Table, error) {
	kind, ok := relationKinds[as]
	if as == pg_query.ObjectType_OBJECT_TYPE {
		kind, ok = schema.Composite, true
	}
	if !ok {
		return nil, pgerr.Unsupported("this form of ALTER %s", sqlfront.ObjectWord(as))
	}
	table, err := r.lookupLocked(sqlfront.RelationName(relation))
	if err == nil && (kind != schema.Managed || table.Kind == schema.Composite) {
		err = define.RequireKind(table, kind)
	}
	return table, err
}

// newRelation takes a name, and returns an empty definition under it.
func (r *Runner) newRelation(name schema.Name, temporary bool, kind schema.Kind) (*schema.Table, error) {
	namespace, err := r.creationSchema(name, temporary)
	if err != nil {
		return nil, err
	}
	if err := r.takeName(namespace.Name, name.Name); err != nil {
		return nil, err
	}
	owner, err := r.Roles().CurrentRole()
	if err != nil {
		return nil, err
	}
	relation := &schema.Table{OID: r.NewOID(), Database: r.Database(), Schema: namespace.Name, Name: name.Name, Kind: kind, Temporary: namespace.Temporary}
	relation.Ownership = auth.NewOwnership(relation.Class(), owner.OID, r.CurrentDatabase().Defaults, namespace.Defaults)
	return relation, nil
}

func isTemporary(relation *pg_query.RangeVar) bool { return relation.Relpersistence == "t" }

// creationSchema returns the schema that a new relation goes in, locked against being dropped.
func (r *Runner) creationSchema(name schema.Name, temporary bool) (*schema.Namespace, error) {
	path := r.SearchPath()
	switch given := r.Settings().SearchPath; {
	case name.Schema != "":
	case temporary, len(given) > 0 && given[0] == "pg_temp":
		name.Schema = "pg_temp"
	case len(path) == 0:
		return nil, pgerr.New(pgerr.InvalidSchemaName, "no schema has been selected to create in")
	default:
		name.Schema = path[0]
	}
	chosen, err := r.SchemaOf(name)
	if err != nil {
		return nil, err
	}
	if chosen == r.TempSchema() {
		return r.tempNamespace(), r.Rights().Require(r.CurrentDatabase(), schema.Temporary)
	}
	namespace, err := r.lookupSchemaToFill(chosen)
	if err == nil && temporary {
		return nil, pgerr.New(pgerr.InvalidTableDefinition, "cannot create temporary relation in non-temporary schema")
	}
	return namespace, err
}

func (r *Runner) tempNamespace() *schema.Namespace {
	namespace := r.Catalog().Namespace(r.Database(), r.TempSchema())
	if namespace == nil {
		namespace = &schema.Namespace{OID: r.NewOID(), Database: r.Database(), Name: r.TempSchema(), Temporary: true}
		r.Define(namespace)
	}
	return namespace
}

// lookupOwnSchema finds and locks a schema that the current role may change.
func (r *Runner) lookupOwnSchema(name string, mode lock.Mode) (*schema.Namespace, error) {
	if namespace := r.Catalog().Namespace(r.Database(), name); namespace != nil {
		if err := r.Rights().RequireOwner(namespace); err != nil {
			return nil, err
		}
	}
	return r.LookupSchema(name, mode)
}

// lookupSchemaToFill finds a schema that the current role may create in, locked against being dropped.
func (r *Runner) lookupSchemaToFill(name string) (*schema.Namespace, error) {
	namespace, err := r.LookupSchema(name, lock.AccessShare)
	if err != nil {
		return nil, err
	}
	return namespace, r.Rights().Require(namespace, schema.Create)
}

// takeName locks a name for a relation, a key or an index, and refuses it if it is in use.
func (r *Runner) takeName(namespace, name string) error {
	if err := r.LockName(r.Context, schema.Path{Database: r.Database(), Schema: namespace, Name: name}); err != nil {
		return err
	}
	if _, isType := r.Catalog().Find(schema.Path{Database: r.Database(), Schema: namespace, Name: name}).(*schema.Type); isType {
		return pgerr.New(pgerr.DuplicateObject, `type "%s" already exists`, name)
	}
	if r.nameInUse(namespace, name) {
		return pgerr.New(pgerr.DuplicateTable, `relation "%s" already exists`, name)
	}
	return nil
}

func (r *Runner) nameInUse(namespace, name string) bool {
	return r.Catalog().Find(schema.Path{Database: r.Database(), Schema: namespace, Name: name}) != nil || r.tableWithIndex(namespace, name) != nil
}

// tableWithIndex returns the table in a schema that has an index or a key of the given name, or nil.
func (r *Runner) tableWithIndex(namespace, name string) *schema.Table {
	return r.Catalog().TableWithIndex(schema.Path{Database: r.Database(), Schema: namespace, Name: name})
}

// chooseName makes up a name such as table_column_key that nothing in the table's schema has.
func (r *Runner) chooseName(table *schema.Table, columns []string, suffix string) string {
	for attempt := 0; ; attempt++ {
		ending := "_" + suffix
		if attempt > 0 {
			ending += strconv.Itoa(attempt)
		}
		name := fitName(table.Name, strings.Join(columns, "_"), types.MaxNameBytes-len(ending)) + ending
		if !r.nameInUse(table.Schema, name) && constraintIndex(table, name) < 0 {
			return name
		}
	}
}

// fitName joins two parts, shortening the longer until they fit.
func fitName(first, second string, room int) string {
	if second == "" {
		return strings.ToValidUTF8(first[:min(len(first), room)], "")
	}
	for len(first)+len(second)+1 > room {
		if len(first) > len(second) {
			first = first[:len(first)-1]
		} else {
			second = second[:len(second)-1]
		}
	}
	return strings.ToValidUTF8(first+"_"+second, "")
}
