package ddl

import (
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

// widen spares a table the rewrite that a change of a column's type would make, if its files serve as they are.
// An index whose keys take another form gets another OID, and so other files.
func (a *alteration) widen(before, table *schema.Table, column *schema.Column) error {
	if !a.keepsFiles(column, a.computed[column.Field]) {
		return nil
	}
	indexes := slices.Concat(table.Indexes, table.PartitionIndexes)
	for _, key := range table.Constraints {
		if key.IsKey() {
			indexes = append(indexes, key.Index())
		}
	}
	for _, index := range indexes {
		if !slices.Contains(index.Fields, column.Field) {
			continue
		}
		switch same, err := a.keepsKeys(before, table, index); {
		case err != nil, !same && table.Tree != nil: // the indexes of partitions refer to this one's OID
			return err
		case same:
		case table.Constraint(index.OID) != nil:
			table.Constraint(index.OID).OID = a.NewOID()
		default:
			table.Indexes[slices.IndexFunc(table.Indexes, func(own schema.Index) bool { return own.OID == index.OID })].OID = a.NewOID()
		}
	}
	delete(a.computed, column.Field)
	return nil
}

// keepsKeys reports whether an index holds its keys in the same form under two definitions of its table.
func (r *Runner) keepsKeys(before, table *schema.Table, index schema.Index) (bool, error) {
	if index.Keys == nil {
		index.Keys = []schema.StoredExpr{schema.ColumnExpr(table.ColumnNames(index.Fields)[0])}
	}
	for _, key := range index.Keys {
		old, err := r.Compiler.CompileExpr(key, before, before.NewColumns(), types.Type{})
		if err != nil {
			return false, err
		}
		current, err := r.Compiler.CompileExpr(key, table, table.NewColumns(), types.Type{})
		if err != nil || !vector.SameCanonical(old.Type, current.Type) {
			return false, err
		}
	}
	return true, nil
}
