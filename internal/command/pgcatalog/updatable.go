package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The bits of pg_relation_is_updatable.
const (
	updatableBit = 1 << (iota + 2)
	insertableBit
	deletableBit
)

func init() {
	provideFact(func(c call) types.Value { return num(c.changesOf(c.ByOID(c.oid(0)))) }, "pg_relation_is_updatable(regclass, bool) int4")
	provideFact(func(c call) types.Value {
		table := c.ByOID(c.oid(0))
		if table == nil {
			return no
		}
		_, columns := c.binder().Updatable(table)
		position := table.FieldPosition(schema.FieldID(c.args[1].Int))
		return flag(position >= 0 && columns[position])
	}, "pg_column_is_updatable(regclass, int2, bool) bool")
}

// changesOf returns the bits of the changes that a relation takes. It may be nil.
func (c *Catalog) changesOf(relation *schema.Table) int {
	if relation == nil {
		return 0
	}
	deletable, columns := c.binder().Updatable(relation)
	assignable := slices.Contains(columns, true) || deletable && relation.Kind != schema.View
	return pick(deletable, deletableBit, 0) | pick(assignable, updatableBit|insertableBit, 0)
}

func (c *Catalog) isUpdatable(relation *schema.Table) bool {
	return c.changesOf(relation)&updatableBit != 0
}
