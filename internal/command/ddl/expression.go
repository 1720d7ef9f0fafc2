package ddl

import (
	"cmp"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// store checks an expression of the statement, and returns it as it is to be stored and the fields that it reads.
// The table is nil for a default. What the expression names is locked against being dropped.
func (r *Runner) store(node *pg_query.Node, table *schema.Table, as types.Type, clause sqlfront.Clause) (stored schema.StoredExpr, fields []schema.FieldID, err error) {
	var columns []expr.Column
	if table != nil {
		columns = table.NewColumns()
	}
	opaque := *r.Binder
	opaque.Opaque = true
	compiled, err := opaque.CompileNode(node, table, columns, as, clause)
	if err != nil || clause == sqlfront.DefaultClause && compiled.IsNullConst() && !as.IsDomain() {
		return stored, nil, err
	}
	if err := checkVolatility(compiled, clause); err != nil {
		return stored, nil, err
	}
	if stored.Text, err = r.tokens().TextOf(node); err != nil {
		return stored, nil, err
	}
	if stored, err = r.Binder.SettleExpr(stored, table, as); err != nil {
		return stored, nil, err
	}
	if clause == sqlfront.IndexClause || clause == sqlfront.PredicateClause || clause == sqlfront.PartitionClause {
		if stored, err = r.pinBodies(stored, table, clause); err != nil {
			return stored, nil, err
		}
	}
	return stored, fieldsRead(table, columns, compiled), r.keep(stored.Uses)
}

// checkVolatility refuses an expression whose results are to be stored, if they could change.
func checkVolatility(compiled *expr.Expr, clause sqlfront.Clause) error {
	switch {
	case clause == sqlfront.GeneratedClause && isMutable(compiled):
		return pgerr.New(pgerr.InvalidObjectDefinition, "generation expression is not immutable")
	case clause == sqlfront.PredicateClause && isMutable(compiled):
		return pgerr.New(pgerr.InvalidObjectDefinition, "functions in index predicate must be marked IMMUTABLE")
	case clause == sqlfront.IndexClause && isMutable(compiled):
		return pgerr.New(pgerr.InvalidObjectDefinition, "functions in index expression must be marked IMMUTABLE")
	case clause == sqlfront.PartitionClause && (compiled.IsVolatile() || readsLabels(compiled)):
		return pgerr.New(pgerr.InvalidObjectDefinition, "functions in a key expression must be marked IMMUTABLE")
	}
	return nil
}

func isMutable(e *expr.Expr) bool { return e.Volatility() != function.Immutable || readsLabels(e) }

// storeKey is store for a key of a partitioning or an index, which is a column or else an expression.
func (r *Runner) storeKey(table *schema.Table, column string, node *pg_query.Node, clause sqlfront.Clause) (key schema.StoredExpr, fields []schema.FieldID, err error) {
	if node == nil {
		key = schema.ColumnExpr(column)
		fields, err = fieldsOf(table, []string{column}, "key")
	} else {
		key, fields, err = r.store(node, table, types.Type{}, clause)
	}
	if err == nil && clause == sqlfront.PartitionClause {
		err = refuseGeneratedKey(table, fields)
	}
	return key, fields, err
}

// keep locks objects against being dropped.
func (r *Runner) keep(oids []types.OID) error {
	for _, oid := range oids {
		if err := r.Lock(oid, lock.AccessShare); err != nil {
			return err
		}
	}
	return nil
}

// fieldsRead returns the fields that an expression over a table's columns reads.
func fieldsRead(table *schema.Table, columns []expr.Column, e *expr.Expr) (fields []schema.FieldID) {
	used := expr.Used(e)
	for i, column := range columns {
		if used[column.ID] {
			fields = append(fields, table.Columns[i].Field)
		}
	}
	return fields
}

// SettleUpgraded returns a relation with its Unsettled expressions settled, or the relation itself if it has none.
// One that does not bind stays as it is.
func SettleUpgraded(binder *sqlfront.Binder, table *schema.Table) *schema.Table {
	if table.View != nil && table.View.Query.Unsettled {
		settled, _ := binder.SettleView(table)
		return cmp.Or(settled, table)
	}
	result, changed := table, table.Clone()
	settle := func(stored *schema.StoredExpr, over *schema.Table, as types.Type) {
		if !stored.Unsettled {
			return
		}
		if settled, err := binder.SettleExpr(*stored, over, as); err == nil {
			*stored, result = settled, changed
		}
	}
	for i := range changed.Columns {
		settle(&changed.Columns[i].Default, nil, changed.Columns[i].Type)
	}
	for i := range changed.Constraints {
		settle(&changed.Constraints[i].Expr, table, types.Bool)
	}
	return result
}

// readsLabels reports whether an expression may depend on the labels of an enum, which can be renamed.
func readsLabels(e *expr.Expr) bool {
	return e.Volatility() != function.Immutable && e.Contains(func(part *expr.Expr) bool { return part.Type.Contains(types.Type.IsEnum) })
}
