// Package plan defines query plans as data.
//
// The binder makes a tree of nodes, the optimizer makes a better one with its choices and estimates filled in,
// and the executor runs it. A node is not changed once it has a parent, and appears in a tree only once.
// Any tree that the binder makes can be run as it is.
//
// Rows keep their order through Filter, Project, Expand, Limit, DistinctOn, Barrier, With and the left side of Lateral.
// Scan, Values, Union and Sort have an order of their own.
package plan

import (
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Query is a whole statement.
type Query struct {
	// Root's output starts with a column for each of Results. A write without RETURNING has no Results.
	Root    Node
	Results []Result
	// Accesses lists each mention of a relation, whether or not it survives in Root.
	Accesses []Access
	// Executes lists the users' functions that it calls.
	Executes []types.OID
	// Invokes says that some of them run statements of their own, so that it cannot pause.
	Invokes bool
}

// Right is something that a statement does to a relation.
type Right uint8

// The rights.
const (
	Reads Right = iota
	Inserts
	Updates
	Deletes
)

// Access is a right that a statement needs.
type Access struct {
	Table *schema.Table
	Right Right
	// View is the view whose definition names Table, or nil if the statement itself does.
	View *schema.Table
	// Columns, unless nil, returns the fields on which the right would do in place of the whole table. With none, any would.
	Columns func() []schema.FieldID
}

// Result describes a column of a statement's result.
type Result struct {
	Name string
	Type types.Type
	// Collation is zero if it is that of the type.
	Collation types.Collation
	// Table and Field are set when the result is a plain column of a table.
	Table types.OID
	Field schema.FieldID
}

// Node is an operator of a plan.
type Node interface {
	// Output returns the columns of each row. The caller must not change the slice.
	Output() []expr.Column
	// Inputs returns the nodes that it reads, apart from subqueries within its expressions.
	Inputs() []Node
	// Map returns a copy in which input has replaced each input, and each has replaced each expression.
	Map(input func(Node) Node, each func(*expr.Expr) *expr.Expr) Node
	// Estimated returns the optimizer's figures for the node.
	Estimated() *Estimate
}

// Estimate is what the optimizer expects of a node. It chooses plans, and never skips rows.
type Estimate struct {
	// Rows is the best guess. Low and High bound it, as far as the statistics can.
	Rows, Low, High float64
	// Basis names the statistics behind Rows.
	Basis string
	// StartupCost is spent before the first row, and TotalCost by the last. Both include the inputs.
	StartupCost, TotalCost float64
	// Width is the mean bytes in a row.
	Width int
}

// Estimated returns e, so that a node gains the method by embedding an Estimate.
func (e *Estimate) Estimated() *Estimate { return e }
