package expr

import (
	"fmt"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// node is a compiled expression, with the buffers that it reuses.
type node interface {
	// eval returns an entry for each of rows, which are positions in the batch, in rising order.
	eval(in *input, rows []uint32) (*vector.Vector, error)
}

// input is the batch being evaluated. Its generation tells a node whether a result that it kept still holds.
type input struct {
	batch      *vector.Batch
	generation uint64
	stride
}

func (in *input) advance(batch *vector.Batch) {
	in.batch = batch
	in.generation++
}

func evalAll(nodes []node, in *input, rows []uint32, results []*vector.Vector) (err error) {
	for i, n := range nodes {
		if results[i], err = n.eval(in, rows); err != nil {
			return err
		}
	}
	return nil
}

// maxSharedExprs bounds the search for repeated subexpressions, which is quadratic.
const maxSharedExprs = 128

type compiler struct {
	env     *Env
	stride  *stride
	columns []Column
	locals  map[ColumnID]*localValue
	// shared holds the subexpressions compiled so far that are evaluated on the same rows as the next one.
	shared     []*sharedNode
	perEntry   bool
	withinLoop bool
	err        error
}

func (c *compiler) compileAll(exprs []*Expr) []node {
	nodes := make([]node, len(exprs))
	for i, e := range exprs {
		nodes[i] = c.compile(e)
	}
	return nodes
}

// arguments is compileAll for a reader that may not know the wide form of numerics.
func (c *compiler) arguments(exprs []*Expr, takesWide bool) []node {
	nodes := c.compileAll(exprs)
	for i, e := range exprs {
		if !takesWide && e.Type.Base == types.NumericOID && e.Op != OpConst {
			nodes[i] = &plainNode{arg: nodes[i]}
		}
	}
	return nodes
}

// branch compiles an expression that will be evaluated on rows of its own.
func (c *compiler) branch(e *Expr) node {
	outer := c.shared
	defer func() { c.shared = outer }()
	c.shared = nil
	return c.compile(e)
}

func (c *compiler) branches(exprs []*Expr) []node {
	nodes := make([]node, len(exprs))
	for i, e := range exprs {
		nodes[i] = c.branch(e)
	}
	return nodes
}

func (c *compiler) compile(e *Expr) node {
	if e.Op == OpConst || c.withinLoop || len(c.shared) >= maxSharedExprs || e.IsVolatile() {
		return c.compileNew(e)
	}
	for _, shared := range c.shared {
		if Equal(shared.expr, e) {
			return shared
		}
	}
	shared := &sharedNode{expr: e, node: c.compileNew(e)}
	c.shared = append(c.shared, shared)
	return shared
}

func (c *compiler) compileNew(e *Expr) node {
	if column, ok := c.soleTextColumn(e); ok && !c.perEntry {
		c.perEntry = true
		defer func() { c.perEntry = false }()
		return &dictionaryNode{column: column, inner: c.branch(e), calls: e.Has(OpCall)}
	}
	c.stride.widens = c.stride.widens || e.Type.Kind() == types.Bytes && e.Op != OpConst && e.Op != OpColumn
	switch e.Op {
	case OpConst:
		return &constNode{t: e.Type, value: e.Value}
	case OpParam:
		if value, ok := c.env.argument(e); ok {
			return &constNode{t: e.Type, value: value}
		}
	case OpColumn:
		if position := Position(c.columns, e.ID); position >= 0 {
			return &columnNode{position: position}
		}
	case OpLocal:
		if value := c.locals[e.ID]; value != nil {
			return &localNode{value: value}
		}
	case OpCall, OpCast:
		if e.Func == nil {
			return &relabelNode{t: e.Type, arg: c.compile(e.Args[0])}
		}
		if e.Func.NewKernel != nil {
			return newCallNode(e.Type, e.Func.NewKernel(c.kernelEnv(e)), !e.Func.TakesNulls, c.arguments(e.Args, e.Func.TakesWide))
		}
	case OpSubquery:
		if c.env.Subquery == nil {
			return c.fail(pgerr.Unsupported("a subquery in this place"))
		}
		return newCallNode(e.Type, c.env.Subquery(e, c.kernelEnv(e)), false, c.arguments(e.Args, false))
	case OpEq, OpNe, OpLt, OpLe, OpGt, OpGe, OpNotDistinct:
		return &compareNode{op: e.Op, t: e.Args[0].Type, left: c.compile(e.Args[0]), right: c.compile(e.Args[1])}
	case OpIn:
		return c.compileIn(e)
	case OpIsNull:
		return &isNullNode{arg: c.compile(e.Args[0])}
	case OpNot:
		return &notNode{arg: c.compile(e.Args[0])}
	case OpAnd, OpOr:
		return &connectiveNode{args: c.branches(e.Args), nullWith: c.nullingPositions(e.Args), verdicts: verdicts{decisive: types.BoolInt(e.Op == OpOr)}}
	case OpCase:
		return &caseNode{t: e.Type, args: c.branches(e.Args)}
	case OpCoalesce:
		return &coalesceNode{t: e.Type, args: c.branches(e.Args)}
	case OpLet:
		return &letNode{value: c.compile(e.Args[0]), local: c.declare(e.ID), body: c.branch(e.Args[1])}
	case OpAny:
		return c.compileAny(e)
	}
	return c.fail(fmt.Errorf("cannot evaluate %s", Format(e)))
}

func (c *compiler) fail(err error) node {
	if c.err == nil {
		c.err = err
	}
	return nil
}

func (c *compiler) declare(id ColumnID) *localValue {
	if c.locals == nil {
		c.locals = map[ColumnID]*localValue{}
	}
	c.locals[id] = &localValue{}
	return c.locals[id]
}

// sharedNode evaluates a repeated subexpression once for each batch.
type sharedNode struct {
	expr       *Expr
	node       node
	generation uint64
	result     *vector.Vector
}

func (n *sharedNode) eval(in *input, rows []uint32) (*vector.Vector, error) {
	if n.generation != in.generation {
		result, err := n.node.eval(in, rows)
		if err != nil {
			return nil, err
		}
		n.result, n.generation = result, in.generation
	}
	return n.result, nil
}
