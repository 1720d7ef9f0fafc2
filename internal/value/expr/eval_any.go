package expr

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// anyNode tests the first element of every row's array at once, then the second of those still undecided, and so on.
type anyNode struct {
	array, test node
	local       *localValue
	element     types.Type
	env         *Env

	verdicts
	// members has the elements that each row has left to test.
	members  [][]byte
	elements vector.Vector
	openRows []uint32
}

func (c *compiler) compileAny(e *Expr) node {
	n := &anyNode{env: c.env, array: c.compile(e.Args[0]), local: c.declare(e.ID), element: e.Args[0].Type.Element(), verdicts: verdicts{decisive: 1}}
	outer := c.withinLoop
	defer func() { c.withinLoop = outer }()
	c.withinLoop = true
	n.test = c.branch(e.Args[1])
	return n
}

func (n *anyNode) eval(in *input, rows []uint32) (*vector.Vector, error) {
	packed, err := n.array.eval(in, rows)
	if err != nil {
		return nil, err
	}
	n.start(len(rows))
	n.members = vector.Resized(n.members, len(rows))
	for i := range rows {
		if packed.IsNull(i) {
			n.members[i] = nil
			n.out.SetNull(i)
		} else {
			_, n.members[i] = types.CutArrayHeader(packed.Bytes(i))
		}
	}
	for position := 0; ; position++ {
		n.open = slices.DeleteFunc(n.open, func(entry uint32) bool { return len(n.members[entry]) == 0 })
		if len(n.open) == 0 {
			return &n.out, nil
		}
		if n.env != nil && position%64 == 63 {
			if err := n.env.Canceled(); err != nil {
				return nil, err
			}
		}
		n.elements.Reset(n.element)
		for _, entry := range n.open {
			n.members[entry] = n.elements.AppendFirstMember(n.members[entry])
		}
		n.openRows = pick(n.openRows, rows, n.open)
		n.local.bind(in, n.openRows, &n.elements)
		operand, err := n.test.eval(in, n.openRows)
		if err != nil {
			return nil, err
		}
		n.add(operand)
	}
}

// maxUnrolledElements bounds the OR that a constant array becomes, unless that turns into one IN.
const maxUnrolledElements = 64

// anyOfConstant rewrites a test of each element of a constant array as an OR, which pruning and estimates understand.
func (s *simplifier) anyOfConstant(e *Expr) *Expr {
	array, test := e.Args[0], e.Args[1]
	if array.Value.Null {
		return Null(types.Bool)
	}
	elements := types.UnpackArray(array.Type, array.Value.Bytes).Elements
	if test.IsVolatile() || len(elements) > maxUnrolledElements && test.Op != OpEq {
		return e
	}
	tests := make([]*Expr, len(elements))
	for i, element := range elements {
		tests[i] = Substitution{e.ID: Const(array.Type.Element(), element)}.Apply(test)
	}
	return s.simplify(Or(tests...))
}
