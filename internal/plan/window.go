package plan

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/expr"
)

// Window adds a column for each call. The calls share a partitioning and an order, in which the rows come out.
type Window struct {
	Estimate
	Input       Node
	PartitionBy []*expr.Expr
	OrderBy     []SortKey
	Calls       []WindowCall
}

// WindowCall is a call of a window function, or of an aggregate, which is then neither DISTINCT nor ordered.
type WindowCall struct {
	AggregateCall
	Frame Frame
}

// FrameUnit says what a frame's offsets count.
type FrameUnit uint8

// The units of a frame.
const (
	FrameRange FrameUnit = iota
	FrameRows
	FrameGroups
)

// FrameExclusion is the EXCLUDE clause of a frame.
type FrameExclusion uint8

// The exclusions.
const (
	ExcludeNoOthers FrameExclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// Frame is the rows that a call sees from each row.
type Frame struct {
	Unit       FrameUnit
	Start, End FrameBound
	Exclude    FrameExclusion
}

// BoundKind says where a frame starts or ends.
type BoundKind uint8

// The kinds of bound.
const (
	UnboundedPreceding BoundKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// FrameBound is one end of a frame.
type FrameBound struct {
	Kind BoundKind
	// Offset is set for Preceding and Following, and reads no column. It is an int8 unless the unit is FrameRange.
	Offset *expr.Expr
	// Key and Edge are set for an offset in FrameRange, and have one type, wide enough not to overflow.
	// Key is the order's only key, and Edge is that key moved by Offset: the value at which the frame ends.
	Key, Edge *expr.Expr
}

func (b FrameBound) mapped(each func(*expr.Expr) *expr.Expr) FrameBound {
	b.Offset, b.Key, b.Edge = mapOptional(b.Offset, each), mapOptional(b.Key, each), mapOptional(b.Edge, each)
	return b
}

// Output implements Node.
func (n *Window) Output() []expr.Column {
	columns := slices.Clone(n.Input.Output())
	for _, call := range n.Calls {
		columns = append(columns, call.Result)
	}
	return columns
}

// Inputs implements Node.
func (n *Window) Inputs() []Node { return []Node{n.Input} }

// Map implements Node.
func (n Window) Map(input func(Node) Node, each func(*expr.Expr) *expr.Expr) Node {
	n.Input, n.PartitionBy, n.OrderBy = input(n.Input), expr.Map(n.PartitionBy, each), MapKeys(n.OrderBy, each)
	n.Calls = slices.Clone(n.Calls)
	for i := range n.Calls {
		call := &n.Calls[i]
		call.AggregateCall = call.mapped(each)
		call.Frame.Start, call.Frame.End = call.Frame.Start.mapped(each), call.Frame.End.mapped(each)
	}
	return &n
}
