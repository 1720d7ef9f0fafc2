package ddl

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// widens reports whether every value of one type is the same value, stored in the same way, in another.
func widens(from, to types.Type) bool {
	precision, scale, declared := from.PrecisionScale()
	switch toPrecision, toScale, limited := to.PrecisionScale(); {
	case from == to:
		return true
	case from.IsDefined() || to.IsDefined():
		return false
	case from.Base == types.NumericOID && to.Base == types.NumericOID:
		return !limited || declared && toScale == scale && toPrecision >= precision
	case to.Base == types.VarcharOID && to.Mod >= 0:
		return from.Base == types.VarcharOID && from.Mod >= 0 && to.Mod >= from.Mod
	}
	isText := func(t types.Type) bool { return t.Base == types.VarcharOID || t.Base == types.TextOID }
	return isText(from) && isText(to)
}

// keepsFiles reports whether a column's files serve it as they are in its new type, in which it has some value.
func (a *alteration) keepsFiles(column *schema.Column, value *expr.Expr) bool {
	position := a.old.Table.FieldPosition(column.Field)
	old := a.old.Columns[position]
	for value.Op == expr.OpCast && widens(old.Type, value.Type) {
		value = value.Args[0]
	}
	return value.Op == expr.OpColumn && value.ID == old.ID && widens(old.Type, column.Type) &&
		column.Collation == a.old.Table.Columns[position].Collation &&
		// The index of a grouping column cannot be replaced.
		(vector.SameCanonical(old.Type, column.Type) || !slices.Contains(a.old.Table.Options.GroupBy, column.Field))
}

// renewIndexes gives another OID, and so other files, to each index whose keys take another form now that a column is wider.
func (r *Runner) renewIndexes(before, table *schema.Table, field schema.FieldID) error {
	renew := func(oid *types.OID, index schema.Index) error {
		if index.Keys == nil {
			index.Keys = []schema.StoredExpr{schema.ColumnExpr(table.ColumnNames(index.Fields)[0])}
		}
		for _, key := range index.Keys {
			old, err := r.Compiler.CompileExpr(key, before, before.NewColumns(), types.Type{})
			if err != nil {
				return err
			}
			current, err := r.Compiler.CompileExpr(key, table, table.NewColumns(), types.Type{})
			if err != nil {
				return err
			}
			if !vector.SameCanonical(old.Type, current.Type) {
				*oid = r.NewOID()
			}
		}
		return nil
	}
	var err error
	for i, index := range table.Indexes {
		if slices.Contains(index.Fields, field) {
			err = cmp.Or(err, renew(&table.Indexes[i].OID, index))
		}
	}
	for i, key := range table.Constraints {
		if key.IsKey() && slices.Contains(key.Fields, field) {
			err = cmp.Or(err, renew(&table.Constraints[i].OID, key.Index()))
		}
	}
	return err
}
