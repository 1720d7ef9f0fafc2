// Package jsonpath reads and prints expressions of the SQL/JSON path language, as PostgreSQL 16 has it.
//
// A value of the type jsonpath is held as the text that [Path.String] gives, which [Parse] reads back as the same tree.
// The tree of
//
//	$.items[*] ? (@.price > 10).name
//
// is a Root, whose Next is the Member "items", then EachElement, a Filter whose Left is the comparison, and the Member "name".
package jsonpath

import (
	"math"

	"github.com/winnowdb/winnow/internal/value/jsonb"
)

// Path is a parsed expression. Nothing changes one, so it may be shared.
type Path struct {
	// Strict is false in lax mode, which unwraps arrays and forgives what is missing.
	Strict bool
	Root   *Node
}

// Node is a value, an operation or a step. Next, if there is one, is the step that is applied to each of its results.
type Node struct {
	Op          Op
	Left, Right *Node
	Next        *Node

	// Name is that of a Member or a Variable, or the pattern of LikeRegex.
	Name string
	// Flags are those of LikeRegex.
	Flags string
	// Value is that of a Literal.
	Value jsonb.Value
	// Subscripts are those of Elements.
	Subscripts []Subscript
	// From and To are the levels of Descendants.
	From, To int

	// height counts the operations and brackets within each other.
	height int
}

// Subscript is one position, or a range if To is set.
type Subscript struct{ From, To *Node }

// LastLevel stands for "last" among the levels of Descendants.
const LastLevel = math.MaxInt

// Op says what a node is.
type Op uint8

// What a chain of steps can start with.
const (
	Literal Op = iota
	Root       // $
	Current    // @
	Last
	Variable

	// The predicates. Those with one operand have it in Left.

	Or
	And
	Not
	IsUnknown
	Exists
	LikeRegex
	StartsWith
	Equal
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual

	// Arithmetic.

	Add
	Subtract
	Multiply
	Divide
	Modulo
	Plus
	Minus

	// The steps.

	Member      // .name
	EachMember  // .*
	Descendants // .**
	Elements    // [1, 3 to last]
	EachElement // [*]
	Filter      // ? (Left)

	// The methods. Datetime may have a template, as a Literal in Left.

	Type
	Size
	Double
	Abs
	Floor
	Ceiling
	KeyValue
	Datetime
)

var spellings = [...]string{
	Root: "$", Current: "@", Last: "last", Or: "||", And: "&&", StartsWith: "starts with",
	Equal: "==", NotEqual: "!=", Less: "<", LessOrEqual: "<=", Greater: ">", GreaterOrEqual: ">=",
	Add: "+", Subtract: "-", Multiply: "*", Divide: "/", Modulo: "%", Plus: "+", Minus: "-", EachMember: ".*", EachElement: "[*]",
	Type: "type", Size: "size", Double: "double", Abs: "abs", Floor: "floor", Ceiling: "ceiling", KeyValue: "keyvalue", Datetime: "datetime",
}

// String returns the symbol of an operator, or the name of a method.
func (op Op) String() string { return spellings[op] }

// IsPredicate reports whether the result is true, false or unknown.
func (op Op) IsPredicate() bool { return op >= Or && op <= GreaterOrEqual }

// IsComparison reports whether the operator is one of the six.
func (op Op) IsComparison() bool { return op >= Equal && op <= GreaterOrEqual }

// How tightly operators bind.
const (
	disjunction = iota
	conjunction
	comparison
	sum
	product
	sign
	primary
)

func (op Op) precedence() int {
	switch {
	case op == Or:
		return disjunction
	case op == And:
		return conjunction
	case op == StartsWith || op.IsComparison():
		return comparison
	case op == Add || op == Subtract:
		return sum
	case op >= Multiply && op <= Modulo:
		return product
	case op == Plus || op == Minus:
		return sign
	}
	return primary
}

// Walk visits the node, its operands and its steps.
func (n *Node) Walk(visit func(*Node)) {
	for ; n != nil; n = n.Next {
		visit(n)
		n.Left.Walk(visit)
		n.Right.Walk(visit)
		for _, s := range n.Subscripts {
			s.From.Walk(visit)
			s.To.Walk(visit)
		}
	}
}
