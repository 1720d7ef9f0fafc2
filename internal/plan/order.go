package plan

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/expr"
)

// SortKey is one key of an order.
type SortKey struct {
	Expr       *expr.Expr
	Descending bool
	NullsFirst bool
}

// MapKeys returns some keys with each applied to their expressions.
func MapKeys(keys []SortKey, each func(*expr.Expr) *expr.Expr) []SortKey {
	keys = slices.Clone(keys)
	for i := range keys {
		keys[i].Expr = each(keys[i].Expr)
	}
	return keys
}

// KeyExprs returns the expression of each key.
func KeyExprs(keys []SortKey) []*expr.Expr {
	exprs := make([]*expr.Expr, len(keys))
	for i, key := range keys {
		exprs[i] = key.Expr
	}
	return exprs
}

// Sort orders its input.
type Sort struct {
	Estimate
	Input Node
	Keys  []SortKey
	// Top, when positive, is how many of the first rows are needed.
	Top int64
}

// Output implements Node.
func (n *Sort) Output() []expr.Column { return n.Input.Output() }

// Inputs implements Node.
func (n *Sort) Inputs() []Node { return []Node{n.Input} }

// Map implements Node.
func (n Sort) Map(input func(Node) Node, each func(*expr.Expr) *expr.Expr) Node {
	n.Input, n.Keys = input(n.Input), MapKeys(n.Keys, each)
	return &n
}

// Limit skips Offset rows and passes Count. Each is an int8 that reads no column, or nil.
type Limit struct {
	Estimate
	Input         Node
	Offset, Count *expr.Expr
	// Ties, for WITH TIES, holds the sort keys. Further rows pass while they equal the last in these.
	Ties []*expr.Expr
}

// Output implements Node.
func (n *Limit) Output() []expr.Column { return n.Input.Output() }

// Inputs implements Node.
func (n *Limit) Inputs() []Node { return []Node{n.Input} }

// Map implements Node.
func (n Limit) Map(input func(Node) Node, each func(*expr.Expr) *expr.Expr) Node {
	n.Input, n.Ties = input(n.Input), expr.Map(n.Ties, each)
	n.Offset, n.Count = mapOptional(n.Offset, each), mapOptional(n.Count, each)
	return &n
}

// DistinctOn keeps the first row for each value of Keys. Its input need not be sorted by them.
type DistinctOn struct {
	Estimate
	Input Node
	Keys  []*expr.Expr
}

// Output implements Node.
func (n *DistinctOn) Output() []expr.Column { return n.Input.Output() }

// Inputs implements Node.
func (n *DistinctOn) Inputs() []Node { return []Node{n.Input} }

// Map implements Node.
func (n DistinctOn) Map(input func(Node) Node, each func(*expr.Expr) *expr.Expr) Node {
	n.Input, n.Keys = input(n.Input), expr.Map(n.Keys, each)
	return &n
}
