package sqlfront

import (
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// array binds ARRAY[...]. Unless as is the zero Type, it is the array type to which the result is being cast.
func (s *scope) array(n *pg.A_ArrayExpr, as types.Type) value {
	elements := mapped(n.Elements, func(node *pg.Node) value {
		if inner := node.GetAArrayExpr(); inner != nil && !s.failed() {
			v := s.array(inner, as)
			v.node = node
			return v
		}
		return s.expr(node)
	})
	construct, stacks := function.MakeArray, slices.ContainsFunc(elements, func(v value) bool { return stacksInArrays(v.Type) })
	if stacks {
		construct = function.StackArrays
	}
	if as != (types.Type{}) {
		item := as
		if !stacks {
			item = as.Element()
		}
		args := mapped(elements, func(v value) *expr.Expr { return s.cast(v, item, v.at()).Expr })
		return s.oneOf(expr.Call(construct, as, args...), elements)
	}
	if len(elements) == 0 {
		return s.report(n.Location, pgerr.New(pgerr.IndeterminateDatatype, "cannot determine type of empty array").
			WithHint("Explicitly cast to the desired type, for example ARRAY[]::integer[]."))
	}
	t, args := s.unify(elements, "ARRAY")
	return s.oneOf(expr.Call(construct, s.arrayHolding(t, n.Location), args...), elements)
}

// stacksInArrays reports whether values of a type make an array of their own type, with a dimension more.
func stacksInArrays(t types.Type) bool { return t.IsArray() && t.Info().Array == 0 }

// arrayHolding returns the type of the array that is made of values of a type.
func (b *binding) arrayHolding(t types.Type, at int32) types.Type {
	if stacksInArrays(t) {
		return t
	}
	return b.arrayOf(t, at)
}

func firstShape(values []value) []field {
	for _, v := range values {
		if v.shape != nil {
			return v.shape
		}
	}
	return nil
}

// row makes a record whose fields are called f1, f2 and so on.
func (b *binding) row(fields []value) value {
	columns := make([]*column, len(fields))
	for i, v := range fields {
		columns[i] = &column{name: "f" + strconv.Itoa(i+1), value: b.resolved(v)}
	}
	record := b.record(columns)
	for i, v := range fields {
		if v.isUnknown() && v.Op == expr.OpConst {
			record.shape[i].open = &v
		}
	}
	return record
}

func (b *binding) checkRowWidth(fields int) bool {
	if fields > maxColumns {
		b.fail(nowhere, pgerr.TooManyColumns, "ROW expressions can have at most %d entries", maxColumns)
	}
	return fields <= maxColumns
}

func (b *binding) record(columns []*column) value {
	b.checkRowWidth(len(columns))
	return value{
		Expr: expr.Call(function.MakeRecord, types.Record, exprsOf(valuesOf(columns))...),
		shape: mapped(columns, func(c *column) field {
			return field{name: c.name, t: c.Type, shape: c.shape, collation: c.collation.asColumn()}
		}),
	}
}

// fieldNames returns the names of a shape as function.NameFields takes them.
func fieldNames(shape []field) types.Value {
	var names []types.Field
	for _, f := range shape {
		names = append(names, types.Field{Type: types.Text, Value: types.BytesValue(f.name)}, types.Field{Type: types.Record, Value: fieldNames(f.shape)})
	}
	return types.PackRecord(names)
}

// fieldAt returns a field of a record whose shape is known.
func fieldAt(record value, i int) value {
	f := record.shape[i]
	if record.Func == function.MakeRecord {
		return value{Expr: record.Args[i], node: record.node, shape: f.shape, collation: f.collation}
	}
	return value{Expr: expr.Call(function.RecordField, f.t, record.Expr, int4Const(i)), node: record.node, shape: f.shape, collation: f.collation}
}

func fieldsOf(record value) []value {
	fields := make([]value, len(record.shape))
	for i := range fields {
		fields[i] = fieldAt(record, i)
	}
	return fields
}

// separateFields is fieldsOf for fields that go to different places in the plan. A subquery is bound anew for each.
func (b *binding) separateFields(record value, again func() value) []value {
	fields := fieldsOf(record)
	for i := 1; i < len(fields) && record.Has(expr.OpSubquery); i++ {
		b.countRepeat()
		if twin := again(); !b.failed() {
			fields[i] = fieldAt(twin, i)
		}
	}
	return fields
}

// expandRecord binds (record).* in a list.
func (s *scope) expandRecord(n *pg.A_Indirection) (columns []*column) {
	bind := func() value { return s.indirection(n.Arg, n.Indirection[:len(n.Indirection)-1]) }
	record := bind()
	s.noteFields(record)
	switch {
	case record.Type.Base != types.RecordOID:
		s.fail(nowhere, pgerr.WrongObjectType, "type %s is not composite", record.Type.Bare())
		return nil
	case record.shape == nil:
		s.fail(nowhere, pgerr.WrongObjectType, "record type has not been registered")
	}
	for i, v := range s.separateFields(record, bind) {
		columns = append(columns, &column{name: record.shape[i].name, value: v})
	}
	return columns
}

// indirection applies subscripts and field names to an expression.
func (s *scope) indirection(base *pg.Node, steps []*pg.Node) value {
	v := s.expr(base)
	for len(steps) > 0 {
		count := 1
		switch step := steps[0]; {
		case step.GetAStar() != nil:
			return s.fail(v.at(), pgerr.FeatureNotSupported, "row expansion via \"*\" is not supported here")
		case step.GetString_() != nil:
			v = s.selectField(v, step.GetString_().Sval)
		default:
			for count < len(steps) && steps[count].GetAIndices() != nil {
				count++
			}
			v = s.subscript(v, mapped(steps[:count], (*pg.Node).GetAIndices))
		}
		v.node, steps = base, steps[count:]
	}
	return v
}

func (s *scope) selectField(record value, name string) value {
	if record.Type.Base != types.RecordOID {
		return s.fail(record.at(), pgerr.WrongObjectType, "column notation .%s applied to type %s, which is not a composite type", name, record.Type.Bare())
	}
	i := slices.IndexFunc(record.shape, func(f field) bool { return f.name == name })
	if s.noteFields(record); i < 0 && record.Type.IsComposite() {
		return s.fail(record.at(), pgerr.UndefinedColumn, "column %q not found in data type %s", name, record.Type)
	}
	if i < 0 {
		return s.fail(record.at(), pgerr.UndefinedColumn, "could not identify column %q in record data type", name)
	}
	return fieldAt(record, i)
}

func (s *scope) subscript(array value, subscripts []*pg.A_Indices) value {
	first := subscripts[0]
	switch {
	case array.Type.Base == types.NameOID && !first.IsSlice:
		// A name is an array of "char" that counts from 0.
		position := s.operator("+", nowhere, value{Expr: s.index(first.Uidx, 0)}, value{Expr: int4Const(1)})
		return s.cast(s.builtin("substr", array, position, value{Expr: int4Const(1)}), types.Of(types.SingleCharOID), nowhere)
	case array.Type.Base == types.JSONBOID:
		return s.subscriptJSON(array, subscripts)
	case !array.Type.IsArray():
		return s.fail(array.at(), pgerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", array.Type.Bare())
	}
	args, isSlice := s.arraySubscripts(subscripts)
	if args = slices.Insert(args, 0, array.Expr); isSlice {
		return array.with(expr.Call(function.ArraySlice, s.arrayOf(array.Type.Element(), nowhere), args...))
	}
	return array.with(expr.Call(function.ArrayElement, array.Type.Element(), args...))
}

// arraySubscripts binds one subscript for each dimension or, if any is a slice, two. A lone n then stands for 1:n.
func (s *scope) arraySubscripts(subscripts []*pg.A_Indices) (args []*expr.Expr, isSlice bool) {
	isSlice = slices.ContainsFunc(subscripts, (*pg.A_Indices).GetIsSlice)
	for _, n := range subscripts {
		switch {
		case n.IsSlice:
			args = append(args, s.index(n.Lidx, function.NoLowerBound))
		case isSlice:
			args = append(args, int4Const(1))
		}
		args = append(args, s.index(n.Uidx, function.NoUpperBound))
	}
	if err := types.CheckDimensionCount(len(subscripts)); err != nil {
		s.report(nowhere, err)
	}
	return args, isSlice
}

func (s *scope) index(node *pg.Node, absent int64) *expr.Expr {
	if node == nil {
		return expr.Const(types.Int8, types.IntValue(absent))
	}
	v := s.expr(node)
	if !canCast(v.Type, types.Int4, assignment) {
		s.fail(v.at(), pgerr.DatatypeMismatch, "array subscript must have type integer")
	}
	return s.coerce(v, types.Int4, assignment)
}
