package sqlfront

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/cast"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// shapeOf returns the fields of a composite type, or of an array of one.
func shapeOf(t types.Type) []field {
	for t.IsArray() {
		t = t.Element()
	}
	if !t.IsComposite() {
		return nil
	}
	return mapped(t.Fields(), func(f types.Attribute) field {
		return field{name: f.Name, t: f.Type, shape: shapeOf(f.Type), collation: declaredCollation(f.Collation)}
	})
}

// recordAs converts a record, field by field, to a composite type.
func (b *binding) recordAs(v value, to types.Type, context cast.Context) *expr.Expr {
	refuse := func(detail string, args ...any) *expr.Expr {
		b.report(v.at(), pgerr.New(pgerr.CannotCoerce, "cannot cast type record to %s", to).WithDetail(detail, args...))
		return expr.Null(to)
	}
	switch declared := len(to.Fields()); {
	case v.IsNullConst():
		return expr.Null(to)
	case v.shape == nil:
		return refuse("The fields of the record are not known.")
	case len(v.shape) < declared:
		return refuse("Input has too few columns.")
	case len(v.shape) > declared:
		return refuse("Input has too many columns.")
	}
	build := func(record value) *expr.Expr {
		args := make([]*expr.Expr, len(record.shape))
		for i, f := range to.Fields() {
			given := fieldAt(record, i)
			if open := record.shape[i].open; open != nil && record.Func == function.MakeRecord {
				given = *open
			}
			if !canCast(given.Type, f.Type, context) {
				return refuse("Cannot cast type %s to %s in column %d.", given.Type, f.Type, i+1)
			}
			args[i] = expr.Relabel(b.coerce(given, f.Type, context), f.Type)
		}
		return expr.Call(function.MakeRecord, to, args...)
	}
	if v.Func == function.MakeRecord {
		return build(v)
	}
	return share(v, func(record value) *expr.Expr {
		return expr.Case(to, expr.IsNull(record.Expr), expr.Null(to), build(record))
	})
}

// rowTypeOf returns the type of an item's whole rows, if it is a user's relation with all its columns.
// Within a view it has only those that the view was made with.
func rowTypeOf(it *item) (types.Type, bool) {
	if it.table == nil || it.table.OID < schema.FirstUserOID || !slices.EqualFunc(it.columns, it.table.Columns, func(c *column, defined schema.Column) bool {
		return c.name == defined.Name && c.Type == defined.Type
	}) {
		return types.Type{}, false
	}
	return schema.TypeOf(it.table)
}

// noteFields records that the text at hand names fields of a value, and so depends on its type.
func (b *binding) noteFields(record value) {
	if t := record.Type.Plain(); t.IsComposite() && record.Func != function.MakeRecord && b.literals.at != nil && len(b.views) == b.literals.viewDepth {
		b.literals.composites = append(b.literals.composites, t.OID())
	}
}
