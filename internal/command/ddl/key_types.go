package ddl

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// lacksEquality reports whether values of a type are held as text that says nothing of which are equal.
func lacksEquality(t types.Type) bool {
	return t.Contains(func(t types.Type) bool { return t.Base == types.JSONOID || t.Base == types.JSONPathOID })
}

// requireComparableKeys refuses a table that is keyed, indexed or partitioned by such a type. A gin index checks its own.
func (r *Runner) requireComparableKeys(table *schema.Table) error {
	if !slices.ContainsFunc(table.Columns, func(c schema.Column) bool { return lacksEquality(c.Type) }) {
		return nil
	}
	keys := slices.Clone(table.PartitionBy)
	for _, index := range table.Indexes {
		if index.Method != schema.TextIndex {
			keys = append(keys, index.Keys...)
		}
	}
	for _, c := range table.Constraints {
		if keys = append(keys, c.Keys...); c.IsKey() && c.Keys == nil {
			for _, name := range table.ColumnNames(c.Fields) {
				keys = append(keys, schema.ColumnExpr(name))
			}
		}
	}
	for _, stored := range keys {
		key, err := r.Compiler.CompileExpr(stored, table, table.NewColumns(), types.Type{})
		if err != nil {
			return err
		}
		if lacksEquality(key.Type) {
			return pgerr.New(pgerr.UndefinedObject, `data type %s has no default operator class for access method "btree"`, key.Type.Bare()).
				WithHint("Use jsonb, or an expression that takes text from the value.")
		}
	}
	return nil
}
