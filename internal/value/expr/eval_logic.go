package expr

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func resetBools(v *vector.Vector, n int) []int64 {
	v.Reset(types.Bool)
	v.Resize(n)
	return v.Ints
}

type isNullNode struct {
	arg node
	out vector.Vector
}

func (n *isNullNode) eval(in *input, rows []uint32) (*vector.Vector, error) {
	arg, err := n.arg.eval(in, rows)
	if err != nil {
		return nil, err
	}
	out := resetBools(&n.out, len(rows))
	clear(out)
	for i, null := range arg.Nulls {
		out[i] = types.BoolInt(null)
	}
	return &n.out, nil
}

type notNode struct {
	arg node
	out vector.Vector
}

func (n *notNode) eval(in *input, rows []uint32) (*vector.Vector, error) {
	arg, err := n.arg.eval(in, rows)
	if err != nil {
		return nil, err
	}
	out := resetBools(&n.out, len(rows))
	for i, value := range arg.Ints {
		out[i] = value ^ 1
	}
	n.out.Nulls = append(n.out.Nulls, arg.Nulls...)
	return &n.out, nil
}

// verdicts accumulates a three-valued AND or OR, and tracks the entries that no operand has decided yet.
type verdicts struct {
	// decisive is the value that settles an entry: 1 for OR and 0 for AND.
	decisive int64
	out      vector.Vector
	open     []uint32
}

func (v *verdicts) start(n int) {
	out := resetBools(&v.out, n)
	for i := range out {
		out[i] = v.decisive ^ 1
	}
	v.open = append(v.open[:0], vector.All(n)...)
}

// add takes the next operand, which has an entry for each open one.
func (v *verdicts) add(operand *vector.Vector) {
	out, stillOpen := v.out.Ints, 0
	if !operand.HasNulls() && !v.out.HasNulls() {
		for i, entry := range v.open {
			out[entry] = operand.Ints[i]
			v.open[stillOpen] = entry
			stillOpen += int(operand.Ints[i] ^ v.decisive)
		}
		v.open = v.open[:stillOpen]
		return
	}
	if !v.out.HasNulls() {
		v.out.Nulls = vector.Resized(v.out.Nulls, len(out))
		clear(v.out.Nulls)
	}
	// Which entries are NULL or decisive is hard to predict, so the loop has no branch on either.
	nulls, operandNulls, open, decisive := v.out.Nulls, operand.Nulls, v.open, v.decisive
	for i, value := range operand.Ints[:len(open)] {
		entry, null := open[i], types.BoolInt(len(operandNulls) > 0 && operandNulls[i])
		undecided := null | types.BoolInt(value != decisive)
		out[entry], nulls[entry] = decisive^undecided, (types.BoolInt(nulls[entry])|null)&undecided != 0
		open[stillOpen] = entry
		stillOpen += int(undecided)
	}
	v.open = open[:stillOpen]
}

// connectiveNode is AND or OR.
type connectiveNode struct {
	args []node
	// nullWith has for each of args the position of its nullingColumn, or a negative number.
	nullWith []int
	verdicts
	openRows []uint32
}

func (c *compiler) nullingPositions(operands []*Expr) []int {
	positions := make([]int, len(operands))
	for i, operand := range operands {
		positions[i] = -1
		if id, ok := nullingColumn(operand); ok {
			positions[i] = Position(c.columns, id)
		}
	}
	return positions
}

// nullingColumn returns the only column that an expression reads, if a NULL there gives NULL without any function being called.
func nullingColumn(e *Expr) (id ColumnID, ok bool) {
	if e.Op == OpColumn {
		return e.ID, true
	}
	if !e.IsStrict() && e.Op != OpAnd && e.Op != OpOr {
		return id, false
	}
	for _, arg := range e.Args {
		if arg.Op == OpConst && e.IsStrict() {
			continue
		}
		own, nulls := nullingColumn(arg)
		if !nulls || ok && own != id {
			return id, false
		}
		id, ok = own, true
	}
	return id, ok
}

func isAllNull(v *vector.Vector) bool { return v.HasNulls() && !slices.Contains(v.Nulls, false) }

func (n *connectiveNode) eval(in *input, rows []uint32) (*vector.Vector, error) {
	n.start(len(rows))
	skipped := false
	for i, arg := range n.args {
		if len(n.open) == 0 {
			break
		}
		// A test of a path has an operand for each sort of value, and most batches have just one or two of those.
		if position := n.nullWith[i]; position >= 0 && isAllNull(in.batch.Columns[position]) {
			skipped = true
			continue
		}
		operand, err := arg.eval(in, narrowed(&n.openRows, rows, n.open))
		if err != nil {
			return nil, err
		}
		n.add(operand)
	}
	if skipped && len(n.open) > 0 {
		n.out.SetNull(int(n.open[0]))
		for _, entry := range n.open {
			n.out.Nulls[entry] = true
		}
	}
	return &n.out, nil
}
