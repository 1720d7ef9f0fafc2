package plan

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/expr"
)

// Values is a list of rows. SELECT without FROM reads one row of no columns.
type Values struct {
	Estimate
	Columns []expr.Column
	Rows    [][]*expr.Expr
}

// Output implements Node.
func (n *Values) Output() []expr.Column { return n.Columns }

// Inputs implements Node.
func (n *Values) Inputs() []Node { return nil }

// Map implements Node.
func (n Values) Map(_ func(Node) Node, each func(*expr.Expr) *expr.Expr) Node {
	n.Rows = slices.Clone(n.Rows)
	for i, row := range n.Rows {
		n.Rows[i] = expr.Map(row, each)
	}
	return &n
}

// Filter keeps the rows for which every condition is true. It tests them in order.
type Filter struct {
	Estimate
	Input      Node
	Conditions []*expr.Expr
}

// Output implements Node.
func (n *Filter) Output() []expr.Column { return n.Input.Output() }

// Inputs implements Node.
func (n *Filter) Inputs() []Node { return []Node{n.Input} }

// Map implements Node.
func (n Filter) Map(input func(Node) Node, each func(*expr.Expr) *expr.Expr) Node {
	n.Input, n.Conditions = input(n.Input), expr.Map(n.Conditions, each)
	return &n
}

// Project computes Columns from Exprs. A column that only passes through may keep its id, and no id appears twice.
type Project struct {
	Estimate
	Input   Node
	Columns []expr.Column
	Exprs   []*expr.Expr
}

// Output implements Node.
func (n *Project) Output() []expr.Column { return n.Columns }

// Inputs implements Node.
func (n *Project) Inputs() []Node { return []Node{n.Input} }

// Map implements Node.
func (n Project) Map(input func(Node) Node, each func(*expr.Expr) *expr.Expr) Node {
	n.Input, n.Exprs = input(n.Input), expr.Map(n.Exprs, each)
	return &n
}

// Expand joins each input row to the rows of set-returning functions, which advance together;
// one that ends early gives NULLs. It serves both the select list and, over one row or earlier items, FROM.
type Expand struct {
	Estimate
	Input Node
	Calls []SetCall
	// Ordinality, when set, numbers the rows made from each input row, from 1.
	Ordinality *expr.Column
	// KeepsEmpty gives a row of NULLs for an input row whose sets are all empty, as a left join does.
	KeepsEmpty bool
}

// SetCall is a call of a set-returning function, with a column for each of its outputs.
type SetCall struct {
	// Call is an OpCall over the input. Any other expression is a set of one row.
	Call    *expr.Expr
	Columns []expr.Column
}

// Output implements Node.
func (n *Expand) Output() []expr.Column {
	columns := slices.Clone(n.Input.Output())
	for _, call := range n.Calls {
		columns = append(columns, call.Columns...)
	}
	if n.Ordinality != nil {
		columns = append(columns, *n.Ordinality)
	}
	return columns
}

// Inputs implements Node.
func (n *Expand) Inputs() []Node { return []Node{n.Input} }

// Map implements Node.
func (n Expand) Map(input func(Node) Node, each func(*expr.Expr) *expr.Expr) Node {
	n.Input, n.Calls = input(n.Input), slices.Clone(n.Calls)
	for i := range n.Calls {
		n.Calls[i].Call = each(n.Calls[i].Call)
	}
	return &n
}

// Union is UNION ALL. Each branch has an output column for each of Columns, by position.
// The binder builds the other set operations from it and Aggregate.
type Union struct {
	Estimate
	Branches []Node
	Columns  []expr.Column
}

// Output implements Node.
func (n *Union) Output() []expr.Column { return n.Columns }

// Inputs implements Node.
func (n *Union) Inputs() []Node { return n.Branches }

// Map implements Node.
func (n Union) Map(input func(Node) Node, _ func(*expr.Expr) *expr.Expr) Node {
	n.Branches = slices.Clone(n.Branches)
	for i, branch := range n.Branches {
		n.Branches[i] = input(branch)
	}
	return &n
}
