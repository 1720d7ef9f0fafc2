package plan

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/expr"
)

// JoinKind says what a join makes of the rows that match, and of those that do not.
type JoinKind uint8

// The kinds of join. A right join is a left join with its sides swapped. The binder makes only the first three.
const (
	InnerJoin JoinKind = iota
	LeftJoin
	FullJoin
	// SemiJoin keeps each left row that has a match, and AntiJoin each that has none.
	SemiJoin
	AntiJoin
	// MarkJoin keeps every left row, and adds a boolean that says whether it has a match.
	MarkJoin
	// SingleJoin is a left join that fails if a row has two matches, as a scalar subquery does.
	SingleJoin
)

// HasRightColumns reports whether the join's rows include the right side's columns.
func (k JoinKind) HasRightColumns() bool { return k != SemiJoin && k != AntiJoin && k != MarkJoin }

// Join pairs the rows that have equal Keys and meet all Conditions.
type Join struct {
	Estimate
	Kind        JoinKind
	Left, Right Node
	Conditions  []*expr.Expr
	// Mark is the boolean of a MarkJoin.
	Mark expr.Column
	// Speculative says that Right computes a subquery for values that no left row may have.
	// What can fail must not be run on those of its rows that have no match.
	Speculative bool

	// The optimizer sets the rest.

	Keys []JoinKey
	// BuildLeft holds the left side in memory and streams the right. Otherwise it is the reverse.
	BuildLeft bool
	// Keep, unless nil, narrows the output.
	Keep []expr.Column
	// First, unless nil, says which matches of a streamed row are needed. The join may leave out the others.
	First *FirstMatches
}

// FirstMatches is the first Count rows in an Order, which reads only the built side. Of rows that tie, any will do.
type FirstMatches struct {
	Order []SortKey
	Count int64
}

// JoinKey is an equality between the two sides.
type JoinKey struct {
	Left, Right *expr.Expr
	// NullsMatch makes it IS NOT DISTINCT FROM.
	NullsMatch bool
	// FiltersProbe sends the built side's values to the scans of the other side, as a runtime filter.
	FiltersProbe bool
}

// Condition returns the key as a predicate.
func (k JoinKey) Condition() *expr.Expr {
	if k.NullsMatch {
		return expr.Predicate(expr.OpNotDistinct, k.Left, k.Right)
	}
	return expr.Predicate(expr.OpEq, k.Left, k.Right)
}

// Output implements Node.
func (n *Join) Output() []expr.Column {
	switch {
	case n.Keep != nil:
		return n.Keep
	case n.Kind == MarkJoin:
		return append(slices.Clone(n.Left.Output()), n.Mark)
	case n.Kind.HasRightColumns():
		return slices.Concat(n.Left.Output(), n.Right.Output())
	}
	return n.Left.Output()
}

// Inputs implements Node.
func (n *Join) Inputs() []Node { return []Node{n.Left, n.Right} }

// Map implements Node.
func (n Join) Map(input func(Node) Node, each func(*expr.Expr) *expr.Expr) Node {
	n.Left, n.Right = input(n.Left), input(n.Right)
	n.Conditions, n.Keys = expr.Map(n.Conditions, each), slices.Clone(n.Keys)
	for i, key := range n.Keys {
		n.Keys[i].Left, n.Keys[i].Right = each(key.Left), each(key.Right)
	}
	if n.First != nil {
		n.First = &FirstMatches{Order: MapKeys(n.First.Order, each), Count: n.First.Count}
	}
	return &n
}

// Lateral runs Right for each row of Left, with Params set to Args, which are over Left.
// Right names them with OpOuter, and may also name the parameters of what encloses the join.
type Lateral struct {
	Estimate
	// Kind is InnerJoin or LeftJoin.
	Kind        JoinKind
	Left, Right Node
	Params      []expr.Column
	Args        []*expr.Expr
	Conditions  []*expr.Expr
}

// Output implements Node.
func (n *Lateral) Output() []expr.Column { return slices.Concat(n.Left.Output(), n.Right.Output()) }

// Inputs implements Node.
func (n *Lateral) Inputs() []Node { return []Node{n.Left, n.Right} }

// Map implements Node.
func (n Lateral) Map(input func(Node) Node, each func(*expr.Expr) *expr.Expr) Node {
	n.Left, n.Right = input(n.Left), input(n.Right)
	n.Args, n.Conditions = expr.Map(n.Args, each), expr.Map(n.Conditions, each)
	return &n
}
