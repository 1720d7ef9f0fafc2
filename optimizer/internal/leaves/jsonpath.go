package leaves

import (
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/jsonpath"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
)

// pathTest takes apart a jsonpath of keys, filters and comparisons with literals. Each of its methods returns a condition
// that is true just where the part is, or nil if the part is of another sort, or may step into an array.
type pathTest struct {
	// start is the node that chains begin with: $ at the top, and @ within a filter.
	start  jsonpath.Op
	strict bool
}

// testPath also reports whether the result is NULL only for a NULL document.
func (p place) testPath(access function.Access, text string) (truth *expr.Expr, isTwoValued bool) {
	path, err := jsonpath.Parse(text)
	if err != nil {
		return nil, false
	}
	nodes := 0
	if path.Root.Walk(func(*jsonpath.Node) { nodes++ }); nodes > 4*maxTested {
		return nil, false
	}
	t := pathTest{jsonpath.Root, path.Strict}
	if access == function.MatchesPath {
		return t.predicate(p, path.Root), false
	}
	return t.exists(p, path.Root), !path.Strict
}

// keys follows steps as far as each leads from one value to at most one, and returns the rest.
func (t pathTest) keys(p place, step *jsonpath.Node) (place, *jsonpath.Node) {
	for ; step != nil; step = step.Next {
		switch {
		case step.Op == jsonpath.Member && (t.strict || !p.mayBe(shred.Arrays)):
			p = p.to(step.Name)
		case step.Op != jsonpath.EachElement || t.strict || p.mayBe(shred.Arrays):
			return p, step
		}
	}
	return p, nil
}

func (t pathTest) exists(p place, chain *jsonpath.Node) *expr.Expr {
	if chain.Op != t.start {
		return nil
	}
	var tests []*expr.Expr
	within := pathTest{jsonpath.Current, t.strict}
	for p, chain = t.keys(p, chain.Next); chain != nil; p, chain = t.keys(p, chain.Next) {
		if chain.Op == jsonpath.EachElement && !t.strict && chain.Next != nil {
			chain = chain.Next
		}
		// A filter takes each element in turn, so it must ask only for one that is equal.
		if chain.Op != jsonpath.Filter || !t.strict && p.mayBe(shred.Arrays) && (chain.Next != nil || !seeksElement(chain.Left)) {
			return nil
		}
		test := within.predicate(p, chain.Left)
		if test == nil {
			return nil
		}
		if tests = append(tests, test); chain.Next == nil {
			return expr.And(tests...)
		}
	}
	return expr.And(append(tests, isPresent(p))...)
}

func seeksElement(n *jsonpath.Node) bool {
	if n.Op == jsonpath.Or {
		return seeksElement(n.Left) && seeksElement(n.Right)
	}
	return n.Op == jsonpath.Equal && n.Left.Next == nil && n.Right.Next == nil
}

var comparisons = map[jsonpath.Op]expr.Op{
	jsonpath.Equal: expr.OpEq, jsonpath.NotEqual: expr.OpNe, jsonpath.Less: expr.OpLt,
	jsonpath.LessOrEqual: expr.OpLe, jsonpath.Greater: expr.OpGt, jsonpath.GreaterOrEqual: expr.OpGe,
}

// predicate returns a condition that is false wherever the value at the place is missing.
func (t pathTest) predicate(p place, n *jsonpath.Node) *expr.Expr {
	switch {
	case n.Next != nil:
	case n.Op == jsonpath.And || n.Op == jsonpath.Or:
		left, right := t.predicate(p, n.Left), t.predicate(p, n.Right)
		if left == nil || right == nil {
			return nil
		}
		if n.Op == jsonpath.And {
			return expr.And(left, right)
		}
		return expr.Or(left, right)
	case n.Op == jsonpath.Exists:
		return t.exists(p, n.Left)
	case n.Op == jsonpath.Not && n.Left.Op == jsonpath.Exists && !t.strict:
		if exists := t.predicate(p, n.Left); exists != nil {
			return expr.And(isPresent(p), isNotTrue(exists))
		}
	case n.Op.IsComparison() && n.Left.Op == jsonpath.Literal:
		return t.comparison(p, comparisons[n.Op].Mirror(), n.Right, n.Left)
	case n.Op.IsComparison():
		return t.comparison(p, comparisons[n.Op], n.Left, n.Right)
	}
	return nil
}

func (t pathTest) comparison(p place, op expr.Op, chain, literal *jsonpath.Node) *expr.Expr {
	if chain.Op != t.start || literal.Op != jsonpath.Literal || literal.Next != nil {
		return nil
	}
	p, rest := t.keys(p, chain.Next)
	if rest != nil && (t.strict || rest.Op != jsonpath.EachElement || rest.Next != nil) {
		return nil
	}
	isNull := literal.Value.Kind() == jsonb.Null
	switch {
	case t.strict && op == expr.OpEq:
		return p.equals(literal.Value)
	case op == expr.OpEq && !p.mayBe(1<<shred.Nested):
		return expr.Or(p.equals(literal.Value), p.holdsScalar(literal.Value))
	case p.mayBe(shred.Arrays):
	case op == expr.OpNe && isNull:
		return compared(op, p.leaf(shred.Kind), types.IntValue(int64(shred.Null)))
	case op == expr.OpNe && p.mayBe(1<<shred.Null):
		return expr.Or(p.compareScalar(op, literal.Value), isOf(p, 1<<shred.Null))
	case !isNull:
		return p.compareScalar(op, literal.Value)
	}
	return nil
}
