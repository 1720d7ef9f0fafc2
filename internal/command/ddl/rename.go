package ddl

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/define"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/sqlfront"
)

// RenamedKind returns the kind of object that follows ALTER.
func RenamedKind(stmt *pg_query.RenameStmt) pg_query.ObjectType {
	switch stmt.RenameType {
	case pg_query.ObjectType_OBJECT_COLUMN:
		return stmt.RelationType
	case pg_query.ObjectType_OBJECT_TABCONSTRAINT:
		return pg_query.ObjectType_OBJECT_TABLE
	case pg_query.ObjectType_OBJECT_DOMCONSTRAINT:
		return pg_query.ObjectType_OBJECT_DOMAIN
	case pg_query.ObjectType_OBJECT_ATTRIBUTE:
		return pg_query.ObjectType_OBJECT_TYPE
	}
	return stmt.RenameType
}

// Rename is ALTER ... RENAME.
func (r *Runner) Rename(stmt *pg_query.RenameStmt) error {
	if define.NamesMember(stmt.RenameType) {
		return r.renameMember(stmt.RenameType, stmt.Object, "", stmt.Newname)
	}
	switch stmt.RenameType {
	case pg_query.ObjectType_OBJECT_DOMCONSTRAINT:
		return r.renameDomainCheck(stmt)
	case pg_query.ObjectType_OBJECT_SCHEMA:
		return r.renameSchema(stmt.Subname, stmt.Newname)
	case pg_query.ObjectType_OBJECT_ROLE:
		return r.Roles().RenameRole(stmt.Subname, stmt.Newname)
	case pg_query.ObjectType_OBJECT_DATABASE:
		return r.renameDatabase(stmt.Subname, stmt.Newname)
	}
	// ALTER INDEX and ALTER TABLE each rename the other's relations too.
	kind := RenamedKind(stmt)
	if stmt.RenameType == pg_query.ObjectType_OBJECT_INDEX || stmt.RenameType == pg_query.ObjectType_OBJECT_TABLE {
		name := sqlfront.RelationName(stmt.Relation)
		if kind = pg_query.ObjectType_OBJECT_TABLE; r.isIndex(name) {
			return r.renameIndex(name, stmt.Newname)
		}
	}
	table, err := r.lookupAltered(stmt.Relation, kind)
	if err != nil {
		return r.SkipIf(stmt.MissingOk, err, pgerr.UndefinedTable)
	}
	switch stmt.RenameType {
	case pg_query.ObjectType_OBJECT_COLUMN, pg_query.ObjectType_OBJECT_ATTRIBUTE:
		if table.PartitionOf != nil || !stmt.Relation.Inh && len(r.Catalog().Partitions(table.OID)) > 0 {
			return pgerr.New(pgerr.InvalidTableDefinition, `inherited column "%s" must be renamed in the whole of its partitioned table`, stmt.Subname)
		}
		return r.renameColumn(table, stmt.Subname, stmt.Newname)
	case pg_query.ObjectType_OBJECT_TABCONSTRAINT:
		return r.renameConstraint(table.Clone(), stmt.Subname, stmt.Newname)
	}
	if _, err := r.creationSchema(schema.Name{Schema: table.Schema}, false); err != nil {
		return err
	}
	return r.move(table, table.Schema, stmt.Newname)
}

// move gives a relation another name or schema.
func (r *Runner) move(relation *schema.Table, namespace, name string) error {
	if err := r.Lock(relation.OID, lock.AccessExclusive); err != nil {
		return err
	}
	names := []string{name}
	if namespace != relation.Schema {
		names = append(names, relation.IndexNames()...)
	}
	for _, name := range names {
		if err := r.takeName(namespace, name); err != nil {
			return err
		}
	}
	r.Define(relation.Moved(namespace, name))
	return nil
}

// SetSchema is ALTER ... SET SCHEMA.
func (r *Runner) SetSchema(stmt *pg_query.AlterObjectSchemaStmt) error {
	if define.NamesMember(stmt.ObjectType) {
		return r.renameMember(stmt.ObjectType, stmt.Object, stmt.Newschema, "")
	}
	table, err := r.lookupAltered(stmt.Relation, stmt.ObjectType)
	if err != nil {
		return r.SkipIf(stmt.MissingOk, err, pgerr.UndefinedTable)
	}
	switch {
	case table.Temporary || stmt.Newschema == "pg_temp":
		return pgerr.New(pgerr.FeatureNotSupported, "cannot move objects into or out of temporary schemas")
	case table.Sequence != nil && table.Sequence.OwnerTable != 0:
		return pgerr.New(pgerr.FeatureNotSupported, "cannot move an owned sequence into another schema")
	}
	if _, err := r.lookupSchemaToFill(stmt.Newschema); err != nil || stmt.Newschema == table.Schema {
		return err
	}
	for _, relation := range append(r.OwnedSequences(table.OID), table) {
		if err := r.move(relation, stmt.Newschema, relation.Name); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) renameColumn(table *schema.Table, from, to string) error {
	if table.Kind == schema.Sequence {
		return define.RequireKind(table, schema.Managed)
	}
	position, ok := table.Position(from)
	if !ok {
		return pgerr.New(pgerr.UndefinedColumn, `column "%s" does not exist`, from)
	}
	if err := checkColumnName(table, to); err != nil {
		return err
	}
	if err := r.refuseRenameUnderWriter(table, position); err != nil {
		return err
	}
	renameAll := func(keys []schema.StoredExpr) (renamed []schema.StoredExpr) {
		for _, key := range keys {
			renamed = append(renamed, sqlfront.RenameColumn(key, from, to))
		}
		return renamed
	}
	changed := table.Clone()
	changed.Columns[position].Name, changed.PartitionBy = to, renameAll(table.PartitionBy)
	for i, c := range changed.Constraints {
		changed.Constraints[i].Expr, changed.Constraints[i].Keys = sqlfront.RenameColumn(c.Expr, from, to), renameAll(c.Keys)
	}
	for i, column := range changed.Columns {
		if column.Generated {
			changed.Columns[i].Default = sqlfront.RenameColumn(column.Default, from, to)
		}
	}
	for i, index := range changed.Indexes {
		changed.Indexes[i].Keys, changed.Indexes[i].Where = renameAll(index.Keys), sqlfront.RenameColumn(index.Where, from, to)
	}
	sameText := func(a, b schema.StoredExpr) bool { return a.Text == b.Text }
	if slices.EqualFunc(changed.PartitionBy, table.PartitionBy, sameText) || table.Kind == schema.Foreign || table.Tree != nil {
		r.Define(changed)
		return nil
	}
	// Partitions are named after their columns.
	old := plan.NewScan(table)
	return r.rewrite(old, changed, expr.Refs(old.Columns))
}

func (r *Runner) renameConstraint(table *schema.Table, from, to string) error {
	c, err := findConstraint(table, from)
	if err == nil && c.IsKey() {
		err = r.takeName(table.Schema, to)
	}
	if err != nil {
		return err
	}
	if c.Kind == schema.Check && c.Inherits != 0 {
		return pgerr.New(pgerr.InvalidTableDefinition, `cannot rename inherited constraint "%s"`, from)
	}
	if constraintIndex(table, to) >= 0 {
		return errDuplicateConstraint(table, to)
	}
	c.Name = to
	r.Define(table)
	return nil
}

func (r *Runner) renameIndex(from schema.Name, to string) error {
	table, err := r.lookupIndex(from)
	if err != nil {
		return err
	}
	if err := r.takeName(table.Schema, to); err != nil {
		return err
	}
	if constraintIndex(table, to) >= 0 {
		return errDuplicateConstraint(table, to)
	}
	name, _ := indexLabels(table, from.Name)
	*name = to
	r.Define(table)
	return nil
}
