// Package function holds the built-in functions and operators as rows of one table, and the means to write one.
// Package aggregate adds its rows to that table, and package cast has a table of its own.
//
// A kernel sees dense vectors of equal length and computes every entry. The evaluator has already
// removed the rows that are not selected and, for a strict function, those with a NULL argument, so
// any error that a kernel raises belongs to a row of the query.
package function

import (
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Volatility says when a function may be evaluated ahead of time.
type Volatility uint8

// The volatilities, from the most predictable.
const (
	Immutable Volatility = iota
	Stable
	Volatile
)

// State says what a volatile function reads or changes, that another call in its statement could too.
type State uint8

// NamedState is that of the object whose OID is the first argument.
const (
	NoState State = iota
	NamedState
	AnyState
)

// Using returns the function with that state.
func (f Function) Using(state State) Function {
	f.Uses = state
	return f
}

// Function is one signature of a function, or of an operator, whose name is its symbol.
// Exactly one of NewKernel, NewAccumulator and Expand is set, or else Window.
type Function struct {
	Name string
	// Args and Result may be pseudo types, such as anyelement, which the binder resolves.
	Args   []types.Type
	Result types.Type
	// Variadic lets the last argument repeat. The kernel gets each as a vector of its own.
	Variadic bool
	// ArgNames, if set, lets a call name its arguments. Defaults are the values of the last arguments, if left out.
	ArgNames []string
	Defaults []types.Value

	Volatility Volatility
	Uses       State
	// TakesNulls makes the function see NULL arguments. Otherwise it is strict.
	TakesNulls bool
	// TakesWide says that the kernel or the accumulator reads numerics in any of their forms. Others get plain ones.
	TakesWide bool
	// Infallible promises that no argument raises an error, so the call may run on rows that a filter would drop.
	Infallible bool
	// Guard, if set, makes the same promise for some calls only.
	Guard *Guard

	// TakesUnknown leaves a literal that is given for "any" without a type, where otherwise it is text.
	TakesUnknown bool
	// SpreadsNull makes VARIADIC NULL stand for no arguments, where otherwise the result is NULL.
	SpreadsNull bool
	// FillsRecord marks a function that needs the names of fields. Its records come through NameFields, and a column
	// definition list as two more arguments for each column: its name, and a NULL of its type.
	FillsRecord bool
	// ASCII is set if the result depends on the collation. The binder calls it in place of this function
	// under a collation in which only ASCII has letters.
	ASCII *Function

	Properties

	// Routine is the OID of a function that a user has made.
	Routine types.OID

	// NewKernel returns the kernel for one call in one goroutine, so it may keep scratch space or a compiled pattern.
	NewKernel func(env *Env) Kernel

	// Select, if set for a test of one value that cannot fail, appends first+rows[i] to dst for each entry i that passes.
	// dst may end where rows start. It spares a scan the vector of results.
	Select func(dst []uint32, values *vector.Vector, rows []uint32, first uint32) []uint32

	// NewAccumulator makes the function an aggregate.
	NewAccumulator func(env *Env, args []types.Type) Accumulator
	// OrderedSet marks an aggregate called WITHIN GROUP. Its Args are the direct ones, then the ordered ones.
	// Its accumulator gets both for every row, the rows of each group in order.
	OrderedSet bool
	DirectArgs int
	// WhenSorted is set for an aggregate that needs less memory if it gets its one argument in order. Outside a window
	// the binder calls it in place of this function.
	WhenSorted *Function
	// Compares lists the arguments whose type must have an order.
	Compares []int
	// Equates says that the type of the first argument must have an equality.
	Equates bool
	// Associative promises that the aggregate's result does not depend on the order of its rows.
	Associative bool

	// Window marks a function that exists only with OVER. The executor computes it.
	Window WindowKind

	// Expand makes the function return a set. A strict one gives no rows for a NULL argument, and is not called.
	Expand func(env *Env, argTypes []types.Type, args []types.Value) (RowSet, error)
	// GivesElements says that the set is the elements of the only argument, an array.
	GivesElements bool
	// Columns describes a set of records. A set of scalars leaves it empty and has one column, of type Result.
	Columns []Column
}

// Guard says that a call raises no error if its argument at position Arg is a constant that Accepts.
type Guard struct {
	Arg     int
	Accepts func(types.Value) bool
}

// Column is a named output of a function.
type Column struct {
	Name string
	Type types.Type
}

// Kernel fills out with rows entries, of which there is at least one.
// out arrives empty, and has the call's result type.
type Kernel func(args []*vector.Vector, rows int, out *vector.Vector) error

// RowSet appends at most limit of a set's next rows to out, which has a vector for each column.
// It returns how many, and fewer than limit only at the end.
type RowSet func(out []*vector.Vector, limit int) (int, error)

// Accumulator holds the state of one aggregate for many groups, numbered from 0.
type Accumulator interface {
	// Grow makes room for groups groups. New ones have seen no rows.
	Grow(groups int)
	// Update adds row i of args to group groups[i].
	Update(groups []uint32, args []*vector.Vector) error
	// Merge adds group from[i] of other, which the same function made, to group groups[i].
	// Only an Associative aggregate is merged, or updated from several goroutines' rows.
	Merge(groups []uint32, other Accumulator, from []uint32) error
	// Results appends the results of the given groups to out. The groups may be updated further.
	Results(groups []uint32, out *vector.Vector) error
	// Size returns the bytes of memory held.
	Size() int64
}

// Compact is an Accumulator whose states are small and cheap to merge. Its Merge may be given the accumulator itself,
// and then merges each pair after those before it.
type Compact interface {
	// Clear drops all the groups, and keeps their memory.
	Clear()
}

// Discarder is an Accumulator whose states may grow with their rows.
type Discarder interface {
	// Discard frees the states of groups whose results have been taken.
	Discard(groups []uint32)
}

// Counter is the Accumulator of an ordered set that must know the size of each group before its first row.
type Counter interface {
	// Count announces one more row for each of groups.
	Count(groups []uint32)
}

// String returns the name, for a message.
func (f *Function) String() string { return f.Name }
