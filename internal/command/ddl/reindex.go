package ddl

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/sqlfront"
)

// followColumns keeps the indexes of a foreign table in step with how it now reads its files. One on a column of another
// type or collation gets another OID, and so other files.
func (r *Runner) followColumns(old, table *schema.Table) error {
	sameKeys := func(a, b schema.Column) bool { return a.Type == b.Type && a.Collation == b.Collation }
	sameReading := func(a, b schema.Column) bool {
		return a.Field == b.Field && a.StoredName == b.StoredName && a.Rounds == b.Rounds && sameKeys(a, b)
	}
	if len(table.Indexes) == 0 || old.Location == table.Location && slices.EqualFunc(old.Columns, table.Columns, sameReading) {
		return nil
	}
	table = table.Clone()
	for i, own := range table.Indexes {
		if slices.ContainsFunc(own.Fields, func(field schema.FieldID) bool {
			return !sameKeys(old.Columns[old.FieldPosition(field)], table.Columns[table.FieldPosition(field)])
		}) {
			table.Indexes[i].OID = r.NewOID()
		}
	}
	r.Define(table)
	if err := r.requireComparableKeys(table); err != nil {
		return err
	}
	return r.BuildIndexes(table, index.Every, true)
}

// Reindex replaces index files one by one. Each describes one version of a data file, so there is nothing to roll back.
func (r *Runner) Reindex(stmt *pg_query.ReindexStmt) error {
	for _, node := range stmt.Params {
		switch option := node.GetDefElem(); option.Defname {
		case "verbose", "concurrently":
		case "tablespace":
			return pgerr.Unsupported("TABLESPACE")
		default:
			return pgerr.New(pgerr.SyntaxError, `unrecognized REINDEX option "%s"`, option.Defname).At(option.Location)
		}
	}
	tables, err := r.reindexedTables(stmt)
	if err != nil {
		return err
	}
	r.Refresh()
	for _, table := range tables {
		err := r.BuildIndexes(r.stored(table.OID), func(d index.Definition) bool {
			return stmt.Kind != pg_query.ReindexObjectType_REINDEX_OBJECT_INDEX || d.Name == stmt.Relation.Relname || table.PartitionOf != nil
		}, false)
		if err != nil {
			return err
		}
	}
	return nil
}

// reindexedTables returns the tables that the statement is about, locked.
func (r *Runner) reindexedTables(stmt *pg_query.ReindexStmt) (tables []*schema.Table, err error) {
	var only string
	switch stmt.Kind {
	case pg_query.ReindexObjectType_REINDEX_OBJECT_INDEX:
		table, err := r.lookupIndex(sqlfront.RelationName(stmt.Relation))
		if pgerr.Is(err, pgerr.UndefinedObject) {
			err = pgerr.New(pgerr.UndefinedTable, `relation "%s" does not exist`, stmt.Relation.Relname)
		}
		return []*schema.Table{table}, err
	case pg_query.ReindexObjectType_REINDEX_OBJECT_TABLE:
		table, err := r.lookupLocked(sqlfront.RelationName(stmt.Relation))
		if err == nil {
			err = requireIndexable(table)
		}
		return []*schema.Table{table}, err
	case pg_query.ReindexObjectType_REINDEX_OBJECT_SCHEMA:
		if only, err = r.SchemaOf(schema.Name{Schema: stmt.Name}); err != nil {
			return nil, err
		}
		if namespace := r.Catalog().Namespace(r.Database(), only); namespace != nil && !r.Rights().Owns(namespace) {
			return nil, r.Rights().RequireOwner(namespace)
		}
	default:
		if database := r.Catalog().Database(stmt.Name); stmt.Name != "" && (database == nil || database.OID != r.Database()) {
			return nil, pgerr.New(pgerr.FeatureNotSupported, "can only reindex the currently open database")
		}
		if err := r.Rights().RequireOwner(r.CurrentDatabase()); err != nil || stmt.Kind == pg_query.ReindexObjectType_REINDEX_OBJECT_SYSTEM {
			return nil, err
		}
	}
	for table := range r.Catalog().Relations(r.Database()) {
		if (only == "" || table.Schema == only) && len(index.Tags(table)) > 0 && r.Rights().MayMaintain(table) {
			if err := r.Lock(table.OID, lock.AccessExclusive); err != nil {
				return nil, err
			}
			tables = append(tables, table)
		}
	}
	return tables, nil
}
