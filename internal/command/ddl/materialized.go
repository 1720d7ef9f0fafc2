package ddl

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// materialize makes a materialized view of a new table, by giving it the statement's query.
func (r *Runner) materialize(table *schema.Table, into *pg_query.IntoClause) error {
	if into.Rel.Relpersistence == "u" {
		return pgerr.New(pgerr.FeatureNotSupported, "materialized views cannot be unlogged")
	}
	stmt, err := r.tokens().DefiningQuery()
	if err != nil {
		return err
	}
	_, query, err := r.Binder.BindView(stmt, stmt.Node)
	if err != nil {
		return pgerr.From(err).Unplaced()
	}
	needed := query.Dependencies()
	if table.Temporary || slices.ContainsFunc(needed, r.isTemporary) {
		return pgerr.New(pgerr.FeatureNotSupported, "materialized views must not use temporary tables or views")
	}
	table.View = &schema.ViewDefinition{Query: *query, Unpopulated: into.SkipData}
	return r.keep(needed)
}

func (r *Runner) isTemporary(oid types.OID) bool {
	object := r.Catalog().Object(oid)
	return object != nil && !object.Durable()
}

// EmptyMaterializedView is the first half of REFRESH. The caller fills the view that it returns.
// Readers keep their snapshots meanwhile, so CONCURRENTLY only asks for what it does in PostgreSQL.
func (r *Runner) EmptyMaterializedView(stmt *pg_query.RefreshMatViewStmt) (*schema.Table, error) {
	view, err := r.lookupOwn(sqlfront.RelationName(stmt.Relation))
	if err != nil {
		return nil, err
	}
	if view.ShownKind() != schema.MaterializedView {
		return nil, pgerr.New(pgerr.FeatureNotSupported, `"%s" is not a materialized view`, view.Name)
	}
	mode := lock.AccessExclusive
	if stmt.Concurrent {
		mode = lock.Exclusive
	}
	if err := r.Lock(view.OID, mode); err != nil {
		return nil, err
	}
	if stmt.Concurrent {
		err = checkConcurrentRefresh(view, stmt.SkipData)
	}
	if err == nil {
		err = r.requireUnread(view, "REFRESH MATERIALIZED VIEW")
	}
	if err != nil {
		return nil, err
	}
	if view.View.Unpopulated != stmt.SkipData {
		view = view.Clone()
		view.View.Unpopulated = stmt.SkipData
		r.Define(view)
	}
	r.Truncate(view)
	return view, nil
}

func checkConcurrentRefresh(view *schema.Table, skipData bool) error {
	switch {
	case view.View.Unpopulated:
		return pgerr.New(pgerr.FeatureNotSupported, "CONCURRENTLY cannot be used when the materialized view is not populated")
	case skipData:
		return pgerr.New(pgerr.SyntaxError, "CONCURRENTLY and WITH NO DATA options cannot be used together")
	case !slices.ContainsFunc(view.Constraints, schema.Constraint.IsSureKey):
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `cannot refresh materialized view "%s.%s" concurrently`, view.Schema, view.Name).
			WithHint("Create a unique index with no WHERE clause on one or more columns of the materialized view.")
	}
	return nil
}

// layoutActions are those of ALTER that leave a relation's columns and rules as they are, and so suit a materialized view.
var layoutActions = []pg_query.AlterTableType{
	pg_query.AlterTableType_AT_SetRelOptions, pg_query.AlterTableType_AT_ResetRelOptions,
	pg_query.AlterTableType_AT_SetOptions, pg_query.AlterTableType_AT_ResetOptions,
	pg_query.AlterTableType_AT_SetStatistics, pg_query.AlterTableType_AT_SetStorage, pg_query.AlterTableType_AT_SetCompression,
	pg_query.AlterTableType_AT_ClusterOn, pg_query.AlterTableType_AT_DropCluster, pg_query.AlterTableType_AT_ReplicaIdentity,
}
