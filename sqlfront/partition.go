package sqlfront

import (
	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/catalog/partition"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// storageOf returns the table that a plan reads or writes for a relation. ONLY leaves a partitioned one no rows.
func (b *binding) storageOf(n *pg.RangeVar, relation *schema.Table) *schema.Table {
	stored := relation.Stored(b.Catalog.ByOID)
	if relation.Tree != nil && !n.GetInh() && n != nil {
		stored = stored.Clone()
		stored.Only = &schema.Confinement{}
	}
	return stored
}

// storedPosition returns the place of a relation's column in its storage.
func storedPosition(relation, storage *schema.Table, own int) int {
	if relation.PartitionOf == nil || own < 0 {
		return own
	}
	position, _ := storage.Position(relation.Columns[own].Name)
	return position
}

// showAs makes the item of a stored row that of a relation which is stored so.
func (it *item) showAs(relation *schema.Table) {
	if it.table = relation; relation.PartitionOf == nil {
		return
	}
	held := make([]expr.Column, len(relation.Columns))
	for own := range held {
		held[own] = it.row[storedPosition(relation, it.storage, own)]
	}
	it.columns = tableColumns(relation, held)
}

// tableOID returns the relation that a row of the item lies in, which for a partitioned table follows from its values.
func (s *scope) tableOID(it *item) *expr.Expr {
	if it.table.Tree == nil || it.storage == nil {
		return expr.Const(types.ObjectID, types.IntValue(int64(it.table.OID)))
	}
	if s.access(it.table, plan.Reads); it.leaf == nil {
		router, err := partition.NewRouter(it.storage, s.Binder, it.row)
		if err != nil {
			return s.report(nowhere, err).Expr
		}
		it.leaf = router.Leaf()
	}
	return it.leaf
}

// IsLinguistic reports whether a key of a table is ordered by a collation, and not by its bytes.
func (b *Binder) IsLinguistic(key schema.StoredExpr, table *schema.Table) bool {
	s := b.newScope()
	s.over(table, table.NewColumns())
	return s.exprIn(storedClause, parseExpr(key.Text)).isLinguistic()
}
