package expr

import (
	"bytes"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

type compareNode struct {
	op          Op
	t           types.Type
	left, right node
	converted   [2]vector.Vector
	out         vector.Vector
}

func (n *compareNode) eval(in *input, rows []uint32) (*vector.Vector, error) {
	left, err := n.left.eval(in, rows)
	if err != nil {
		return nil, err
	}
	right, err := n.right.eval(in, rows)
	if err != nil {
		return nil, err
	}
	out := resetBools(&n.out, len(rows))
	if len(rows) == 0 {
		return &n.out, nil
	}
	switch a, b := n.alike(left, right); {
	case a.Kind == types.Int:
		compareInts(n.op, a.Ints, b.Ints, out)
	case a.Kind == types.WideNumeric:
		compareWides(n.op, a.Wides, b.Wides, out)
	default:
		n.compareBytes(a, b, out)
	}
	if left.HasNulls() || right.HasNulls() {
		n.applyNulls(left, right)
	}
	return &n.out, nil
}

// alike brings the operands to one form: integers that compare as they are, wide numerics, or bytes.
func (n *compareNode) alike(a, b *vector.Vector) (*vector.Vector, *vector.Vector) {
	switch {
	case a.Kind == types.Float:
		return vector.Canonical(types.Float8, a, &n.converted[0]), vector.Canonical(types.Float8, b, &n.converted[1])
	case a.Kind == b.Kind && !a.IsScaled():
		return a, b
	case a.IsScaled() && b.IsScaled():
		scale := max(a.Scale, b.Scale)
		if x, y := rescaled(a, scale, &n.converted[0]), rescaled(b, scale, &n.converted[1]); x != nil && y != nil {
			return x, y
		}
	}
	if x, y := widened(a, &n.converted[0]), widened(b, &n.converted[1]); x != nil && y != nil {
		return x, y
	}
	return asText(a, &n.converted[0]), asText(b, &n.converted[1])
}

// rescaled returns scaled numerics at a scale no less than their own, or nil if one does not fit.
func rescaled(v *vector.Vector, scale int, scratch *vector.Vector) *vector.Vector {
	if v.Scale == scale {
		return v
	}
	scratch.ResetScaled(v.Type, scale)
	scratch.Resize(v.Len())
	factor := types.Pow10[scale-v.Scale]
	for i, value := range v.Ints {
		var fits bool
		if scratch.Ints[i], fits = types.MulInt64(value, factor); !fits {
			return nil
		}
	}
	return scratch
}

// widened returns numerics in their wide form, without their NULLs, or nil if one does not fit.
func widened(v, scratch *vector.Vector) *vector.Vector {
	if v.Kind == types.WideNumeric {
		return v
	}
	scratch.Type = v.Type
	scratch.ResetWide(0)
	if _, fit := v.AllWide(&scratch.Wides); !fit {
		return nil
	}
	return scratch
}

func asText(v, scratch *vector.Vector) *vector.Vector {
	if v.Kind == types.Bytes {
		return v
	}
	scratch.Gather(v, vector.All(v.Len()))
	scratch.ToText()
	return scratch
}

func compareWides(op Op, a, b []types.Wide, out []int64) {
	verdicts := [...]int64{types.BoolInt(op.Holds(-1)), types.BoolInt(op.Holds(0)), types.BoolInt(op.Holds(1))}
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = verdicts[a[i].Compare(b[i])+1]
	}
}

func compareInts(op Op, a, b, out []int64) {
	if op == OpGt || op == OpGe {
		op, a, b = op.Mirror(), b, a
	}
	a, b = a[:len(out)], b[:len(out)]
	switch op {
	case OpLt:
		for i := range out {
			out[i] = types.BoolInt(a[i] < b[i])
		}
	case OpLe:
		for i := range out {
			out[i] = types.BoolInt(a[i] <= b[i])
		}
	default:
		flip := types.BoolInt(op == OpNe)
		for i := range out {
			out[i] = types.BoolInt(a[i] == b[i]) ^ flip
		}
	}
}

func (n *compareNode) compareBytes(a, b *vector.Vector, out []int64) {
	switch bytewise := n.t.Bytewise(); {
	case bytewise && (n.op == OpEq || n.op == OpNe):
		flip := types.BoolInt(n.op == OpNe)
		for i := range out {
			out[i] = types.BoolInt(bytes.Equal(a.Bytes(i), b.Bytes(i))) ^ flip
		}
	case bytewise:
		for i := range out {
			out[i] = types.BoolInt(n.op.Holds(bytes.Compare(a.Bytes(i), b.Bytes(i))))
		}
	default:
		for i := range out {
			// The bytes under a NULL need not be a value of the type.
			out[i] = types.BoolInt(!a.IsNull(i) && !b.IsNull(i) && n.op.Holds(types.CompareBytes(n.t, a.Bytes(i), b.Bytes(i))))
		}
	}
}

func (n *compareNode) applyNulls(left, right *vector.Vector) {
	if n.op == OpNotDistinct {
		for i := range n.out.Ints {
			if a, b := left.IsNull(i), right.IsNull(i); a || b {
				n.out.Ints[i] = types.BoolInt(a && b)
			}
		}
		return
	}
	if !left.HasNulls() {
		left, right = right, left
	}
	n.out.Nulls = append(n.out.Nulls, left.Nulls...)
	for i, null := range right.Nulls {
		n.out.Nulls[i] = n.out.Nulls[i] || null
	}
}
