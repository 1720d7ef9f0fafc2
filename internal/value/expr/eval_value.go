package expr

import (
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

type constNode struct {
	t     types.Type
	value types.Value
	// whole borrows its values. part is nil until fewer rows are asked for.
	whole vector.Vector
	part  *vector.Vector
}

func (n *constNode) eval(_ *input, rows []uint32) (*vector.Vector, error) {
	if have := n.whole.Len(); have < max(len(rows), 1) {
		var filled vector.Vector
		filled.Fill(n.t, n.value, max(len(rows), 1, min(2*have, vector.BatchRows)))
		n.whole = filled.Slice(0, filled.Len())
	}
	if n.whole.Len() == len(rows) {
		return &n.whole, nil
	}
	if n.part == nil {
		n.part = &vector.Vector{}
	}
	*n.part = n.whole.Slice(0, len(rows))
	return n.part, nil
}

type columnNode struct {
	position int
	gathered vector.Vector
}

func (n *columnNode) eval(in *input, rows []uint32) (*vector.Vector, error) {
	column := in.batch.Columns[n.position]
	if len(rows) == in.batch.Rows {
		return column, nil
	}
	n.gathered.Gather(column, rows)
	return &n.gathered, nil
}

type relabelNode struct {
	t    types.Type
	arg  node
	view vector.Vector
}

func (n *relabelNode) eval(in *input, rows []uint32) (*vector.Vector, error) {
	arg, err := n.arg.eval(in, rows)
	if err != nil {
		return nil, err
	}
	n.view = arg.Slice(0, len(rows))
	n.view.Type = n.t
	return &n.view, nil
}

// plainNode gives numerics in their plain form.
type plainNode struct {
	arg     node
	scratch vector.Vector
}

func (n *plainNode) eval(in *input, rows []uint32) (*vector.Vector, error) {
	arg, err := n.arg.eval(in, rows)
	if err != nil {
		return nil, err
	}
	return arg.Plain(&n.scratch), nil
}

// callNode runs a kernel. It hides from a strict one the rows that have a NULL argument.
type callNode struct {
	t      types.Type
	kernel function.Kernel
	strict bool
	args   []node

	values  []*vector.Vector
	present []uint32
	out     vector.Vector
	// gaps is nil until a row is hidden.
	gaps *gaps
}

// gaps holds the arguments of a call without the hidden rows, and its results with NULLs in their places.
type gaps struct {
	compacted      []vector.Vector
	place, scratch []uint32
	spread         vector.Vector
}

func newCallNode(t types.Type, kernel function.Kernel, strict bool, args []node) *callNode {
	return &callNode{t: t, kernel: kernel, strict: strict, args: args, values: make([]*vector.Vector, len(args))}
}

func (n *callNode) eval(in *input, rows []uint32) (*vector.Vector, error) {
	if err := evalAll(n.args, in, rows, n.values); err != nil {
		return nil, err
	}
	present := vector.All(len(rows))
	for _, value := range n.values {
		if n.strict && value.HasNulls() {
			n.present = value.SelectNotNull(n.present[:0], present)
			present = n.present
		}
	}
	if len(present) == len(rows) {
		return &n.out, n.run(in, len(rows))
	}

	if n.gaps == nil {
		n.gaps = &gaps{compacted: make([]vector.Vector, len(n.values))}
	}
	g := n.gaps
	for i, value := range n.values {
		g.compacted[i].Gather(value, present)
		g.compacted[i].Nulls = g.compacted[i].Nulls[:0]
		n.values[i] = &g.compacted[i]
	}
	if err := n.run(in, len(present)); err != nil {
		return nil, err
	}
	g.place = vector.Resized(g.place, len(rows))
	for i := range g.place {
		g.place[i] = vector.NoRow
	}
	for i, row := range present {
		g.place[row] = uint32(i)
	}
	g.scratch = g.spread.GatherOrNull(&n.out, g.place, g.scratch)
	return &g.spread, nil
}

func (n *callNode) run(in *input, rows int) error {
	n.out.Reset(n.t)
	if rows == 0 {
		return nil
	}
	err := n.kernel(n.values, rows, &n.out)
	in.widest = max(in.widest, n.out.CopiedBytes())
	return err
}

// localValue is what a Let or an Any has bound: row r of the batch has entry place[r] of values.
type localValue struct {
	values *vector.Vector
	place  []uint32
}

func (l *localValue) bind(in *input, rows []uint32, values *vector.Vector) {
	l.values, l.place = values, vector.Resized(l.place, in.batch.Rows)
	for i, row := range rows {
		l.place[row] = uint32(i)
	}
}

type localNode struct {
	value    *localValue
	entries  []uint32
	gathered vector.Vector
}

func (n *localNode) eval(_ *input, rows []uint32) (*vector.Vector, error) {
	n.entries = pick(n.entries, n.value.place, rows)
	n.gathered.Gather(n.value.values, n.entries)
	return &n.gathered, nil
}

type letNode struct {
	value, body node
	local       *localValue
}

func (n *letNode) eval(in *input, rows []uint32) (*vector.Vector, error) {
	values, err := n.value.eval(in, rows)
	if err != nil {
		return nil, err
	}
	n.local.bind(in, rows, values)
	return n.body.eval(in, rows)
}

// pick returns from[p] for each p of positions, in dst's memory.
func pick(dst, from, positions []uint32) []uint32 {
	dst = vector.Resized(dst, len(positions))
	for i, position := range positions {
		dst[i] = from[position]
	}
	return dst
}

// narrowed is pick for positions that rise. If they are all there are it returns rows, and otherwise uses scratch.
func narrowed(scratch *[]uint32, rows, positions []uint32) []uint32 {
	if len(positions) == len(rows) {
		return rows
	}
	*scratch = pick(*scratch, rows, positions)
	return *scratch
}
