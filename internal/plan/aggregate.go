package plan

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
)

// Aggregate gives a row for each group: its Keys, then SetIndex if it has Sets, then each call's result.
// Without keys or sets it gives one row, even for no input. DISTINCT is an Aggregate without calls.
type Aggregate struct {
	Estimate
	Input Node
	// Keys are new columns, which hold the values of KeyExprs.
	Keys     []expr.Column
	KeyExprs []*expr.Expr
	Calls    []AggregateCall
	// Sets, for GROUPING SETS, lists each set's positions in Keys. The other keys are NULL in its rows.
	Sets [][]int
	// SetIndex is an int4 that says which of Sets a row belongs to.
	SetIndex expr.Column
}

// AggregateCall is a call of an aggregate function. count(*) has no Args.
type AggregateCall struct {
	Result   expr.Column
	Func     *function.Function
	Args     []*expr.Expr
	Distinct bool
	// Filter may be nil. Args are evaluated only for the rows that pass it.
	Filter *expr.Expr
	// OrderBy is the call's ORDER BY, or its WITHIN GROUP.
	OrderBy []SortKey
}

func (c AggregateCall) mapped(each func(*expr.Expr) *expr.Expr) AggregateCall {
	c.Args, c.Filter, c.OrderBy = expr.Map(c.Args, each), mapOptional(c.Filter, each), MapKeys(c.OrderBy, each)
	return c
}

// Output implements Node.
func (n *Aggregate) Output() []expr.Column {
	columns := slices.Clone(n.Keys)
	if n.Sets != nil {
		columns = append(columns, n.SetIndex)
	}
	for _, call := range n.Calls {
		columns = append(columns, call.Result)
	}
	return columns
}

// Inputs implements Node.
func (n *Aggregate) Inputs() []Node { return []Node{n.Input} }

// Map implements Node.
func (n Aggregate) Map(input func(Node) Node, each func(*expr.Expr) *expr.Expr) Node {
	n.Input, n.KeyExprs, n.Calls = input(n.Input), expr.Map(n.KeyExprs, each), slices.Clone(n.Calls)
	for i, call := range n.Calls {
		n.Calls[i] = call.mapped(each)
	}
	return &n
}
