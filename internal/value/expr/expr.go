// Package expr defines typed expressions, and holds the one evaluator for them.
//
// An expression is an immutable tree. It names columns by an id that is unique in the process, so moving it
// within a plan never renumbers anything. It is closed over its subqueries: all that one needs from
// outside is among its Args, so a rewrite need not look inside.
//
// A branch is evaluated only for the rows that take it, and so raises no error for any other.
package expr

import (
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// ColumnID identifies a column, or another value that an expression can name.
type ColumnID int64

// Column is a value that a plan node produces for each row. Name is only for display.
type Column struct {
	ID   ColumnID
	Name string
	Type types.Type
}

var lastColumnID atomic.Int64

// NewColumn returns a column with a new id.
func NewColumn(name string, t types.Type) Column {
	return Column{ID: ColumnID(lastColumnID.Add(1)), Name: name, Type: t}
}

// Types returns the type of each column.
func Types(columns []Column) []types.Type {
	columnTypes := make([]types.Type, len(columns))
	for i, column := range columns {
		columnTypes[i] = column.Type
	}
	return columnTypes
}

// Op says what an expression computes.
type Op uint8

// The operations. The operands of a comparison have one type, except that the integer types may be mixed,
// as may text and varchar, and modifiers may differ.
const (
	OpConst  Op = iota // Value
	OpColumn           // the input column ID
	OpOuter            // the parameter ID of the enclosing subquery or lateral join
	OpLocal            // the value ID of an enclosing OpLet or OpAny
	OpParam            // the statement's parameter Name, such as $1, in a plan that was bound without arguments

	OpCall // Func(Args...)
	OpCast // Func(Args[0]) or, without a Func, Args[0] under another type

	OpEq
	OpNe
	OpLt
	OpLe
	OpGt
	OpGe
	OpNotDistinct // Args[0] IS NOT DISTINCT FROM Args[1]
	OpIn          // Args[0] IN (Args[1:]...)
	OpIsNull

	OpAnd // of any number of Args
	OpOr
	OpNot
	OpCase // Args are condition and result in pairs, and then the ELSE result
	OpCoalesce

	OpLet      // Args[1], with Args[0] evaluated once and known as the local ID
	OpAny      // the OR of Args[1] over the elements of the array Args[0], each known as the local ID
	OpSubquery // Subquery, with Args as the values of its Params
)

// Expr is a node of an expression. Which fields are in use depends on Op.
type Expr struct {
	Op   Op
	Type types.Type
	Args []*Expr

	Value    types.Value
	ID       ColumnID
	Name     string
	Func     *function.Function
	Subquery *Subquery
}

// SubqueryKind says how the rows of a subquery become one value.
type SubqueryKind uint8

// The kinds of subquery. ALL is the negation of SubqueryAny with its test negated.
const (
	SubqueryScalar SubqueryKind = iota // the only column of the only row, or NULL
	SubqueryExists
	SubqueryAny   // the OR of Test over the rows
	SubqueryArray // an array of the only column
)

// Subplan is a plan.Node, which this package lies below.
type Subplan interface {
	Output() []Column
}

// Subquery is a query within an expression. Plan and Test reach outside only through OpOuter references to Params.
// A reference that crosses several levels is a parameter of each.
type Subquery struct {
	Kind   SubqueryKind
	Plan   Subplan
	Params []Column
	// Test is over the output of Plan. In "x IN (SELECT y ...)", x is a parameter and Test is Outer(x) = y.
	Test *Expr
	// Volatile is set when Plan or Test calls a volatile function, at any depth.
	Volatile bool
}

// The boolean constants.
var (
	True  = Const(types.Bool, types.BoolValue(true))
	False = Const(types.Bool, types.BoolValue(false))
)

// Const returns a constant.
func Const(t types.Type, value types.Value) *Expr { return &Expr{Op: OpConst, Type: t, Value: value} }

// Null returns the NULL of a type.
func Null(t types.Type) *Expr { return Const(t, types.Null) }

// Ref returns a reference to the column as an input.
func (c Column) Ref() *Expr { return c.reference(OpColumn) }

// Outer returns a reference to the column as a parameter of a subquery.
func (c Column) Outer() *Expr { return c.reference(OpOuter) }

// Local returns a reference to the column as the value that Let or Any binds.
func (c Column) Local() *Expr { return c.reference(OpLocal) }

func (c Column) reference(op Op) *Expr { return &Expr{Op: op, Type: c.Type, ID: c.ID, Name: c.Name} }

// Column returns the column that a reference names.
func (e *Expr) Column() Column { return Column{ID: e.ID, Name: e.Name, Type: e.Type} }

// Refs returns a reference to each column.
func Refs(columns []Column) []*Expr {
	refs, held := make([]*Expr, len(columns)), make([]Expr, len(columns))
	for i, column := range columns {
		held[i], refs[i] = *column.Ref(), &held[i]
	}
	return refs
}

// Call returns a call of a scalar function or an operator.
func Call(f *function.Function, result types.Type, args ...*Expr) *Expr {
	return &Expr{Op: OpCall, Type: result, Func: f, Args: args}
}

// Cast converts arg with f, which is nil when only the type changes.
func Cast(f *function.Function, to types.Type, arg *Expr) *Expr {
	return &Expr{Op: OpCast, Type: to, Func: f, Args: []*Expr{arg}}
}

// Predicate returns a boolean operation, from OpEq to OpNot.
func Predicate(op Op, args ...*Expr) *Expr { return &Expr{Op: op, Type: types.Bool, Args: args} }

// Not negates a condition.
func Not(e *Expr) *Expr { return Predicate(OpNot, e) }

// IsNull tests a value itself, and not the fields of a record.
func IsNull(e *Expr) *Expr { return Predicate(OpIsNull, e) }

// And returns the conjunction of any number of conditions.
func And(conditions ...*Expr) *Expr { return connect(OpAnd, True, conditions) }

// Or returns the disjunction of any number of conditions.
func Or(conditions ...*Expr) *Expr { return connect(OpOr, False, conditions) }

func connect(op Op, empty *Expr, conditions []*Expr) *Expr {
	var args []*Expr
	for _, condition := range conditions {
		args = append(args, condition.operands(op)...)
	}
	switch len(args) {
	case 0:
		return empty
	case 1:
		return args[0]
	}
	return Predicate(op, args...)
}

// Case returns a CASE whose args are condition and result in pairs, and then the ELSE result.
func Case(t types.Type, args ...*Expr) *Expr { return &Expr{Op: OpCase, Type: t, Args: args} }

// Coalesce returns the first of args that is not NULL.
func Coalesce(t types.Type, args ...*Expr) *Expr { return &Expr{Op: OpCoalesce, Type: t, Args: args} }

// Let returns body applied to value, with value evaluated only once however often body uses it.
func Let(value *Expr, body func(value *Expr) *Expr) *Expr {
	if len(value.Args) == 0 && value.Op != OpCall && value.Op != OpSubquery {
		return body(value)
	}
	local := NewColumn("value", value.Type)
	result := body(local.Local())
	return &Expr{Op: OpLet, Type: result.Type, ID: local.ID, Args: []*Expr{value, result}}
}

// Any returns the OR of test over the elements of an array, which test knows as element.Local().
func Any(array *Expr, element Column, test *Expr) *Expr {
	return &Expr{Op: OpAny, Type: types.Bool, ID: element.ID, Args: []*Expr{array, test}}
}

// IsComparison reports whether op is one of OpEq to OpGe.
func (op Op) IsComparison() bool { return op >= OpEq && op <= OpGe }

// Mirror returns the comparison that holds with its operands swapped.
func (op Op) Mirror() Op {
	switch op {
	case OpLt:
		return OpGt
	case OpLe:
		return OpGe
	case OpGt:
		return OpLt
	case OpGe:
		return OpLe
	}
	return op
}

// Negate returns the comparison that is true where op is false.
func (op Op) Negate() Op {
	return [...]Op{OpNe, OpEq, OpGe, OpGt, OpLe, OpLt}[op-OpEq]
}

// Holds reports whether a comparison is true of operands in the given order: negative, zero or positive.
func (op Op) Holds(order int) bool {
	switch op {
	case OpEq, OpNotDistinct:
		return order == 0
	case OpNe:
		return order != 0
	case OpLt:
		return order < 0
	case OpLe:
		return order <= 0
	case OpGt:
		return order > 0
	}
	return order >= 0
}
