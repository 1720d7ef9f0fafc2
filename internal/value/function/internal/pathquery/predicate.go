package pathquery

import (
	"bytes"
	"cmp"

	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/jsonpath"
	"github.com/winnowdb/winnow/internal/value/regex"
	"github.com/winnowdb/winnow/internal/value/types"
)

// truth is ordered so that "and" is the least of two, and "or" the greatest.
type truth int8

const (
	no truth = iota - 1
	unknown
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

func (q *Query) predicateValue(n *jsonpath.Node, it item, out *sequence) error {
	switch result := q.test(n, it); {
	case q.fatal != nil:
		return q.fatal
	case result == unknown:
		return q.next(n, jsonb.NullValue, out)
	default:
		return q.next(n, jsonb.BoolValue(result == yes), out)
	}
}

// test evaluates a predicate. The caller looks for a fatal error.
func (q *Query) test(n *jsonpath.Node, it item) truth {
	q.predicates++
	defer func() { q.predicates, q.depth = q.predicates-1, q.depth-1 }()
	if q.enter() != nil {
		return unknown
	}
	switch n.Op {
	case jsonpath.And:
		if left := q.test(n.Left, it); left != no {
			return min(left, q.test(n.Right, it))
		}
		return no
	case jsonpath.Or:
		if left := q.test(n.Left, it); left != yes {
			return max(left, q.test(n.Right, it))
		}
		return yes
	case jsonpath.Not:
		return -q.test(n.Left, it)
	case jsonpath.IsUnknown:
		return truthOf(q.test(n.Left, it) == unknown)
	case jsonpath.Exists:
		if found, err := q.exists(n.Left, it); err == nil {
			return truthOf(found)
		}
		return unknown
	}
	return q.testPairs(n, it)
}

func (q *Query) testPairs(n *jsonpath.Node, it item) truth {
	lefts, err := q.operand(n.Left, it)
	defer q.release(lefts)
	if err != nil {
		return unknown
	}
	var rights *sequence
	if n.Op.IsComparison() {
		rights, err = q.operand(n.Right, it)
	} else {
		// A prefix is not unwrapped, and a pattern stands beside one item that is not read.
		rights = q.borrow()
		err = q.eval(n.Right, it, rights)
	}
	defer q.release(rights)
	if err != nil {
		return unknown
	}
	// One true pair settles it in lax mode, and one that is unknown in strict mode.
	settling, result := yes, no
	if q.Strict {
		settling = unknown
	}
	for _, left := range *lefts {
		for _, right := range *rights {
			pair := q.testPair(n, left, right)
			if pair == settling || q.tick(1+len(left.Bytes())/64) != nil {
				return pair
			}
			result = max(result, pair)
		}
	}
	return result
}

func (q *Query) testPair(n *jsonpath.Node, left, right item) truth {
	switch {
	case n.Op.IsComparison():
		return q.compare(n.Op, left, right)
	case left.Kind() != jsonb.String:
		return unknown
	case n.Op == jsonpath.LikeRegex:
		return q.matches(n, left.Bytes())
	case right.Kind() != jsonb.String:
		return unknown
	}
	return truthOf(bytes.HasPrefix(left.Bytes(), right.Bytes()))
}

func (q *Query) pattern(n *jsonpath.Node) *regex.Regex {
	if q.patterns[n] == nil {
		q.patterns[n], _ = n.Regex() // the parser has compiled it once
	}
	return q.patterns[n]
}

func (q *Query) matches(n *jsonpath.Node, text []byte) truth {
	found, err := q.pattern(n).Match(q.Context, text)
	if err != nil {
		q.fatal = cmp.Or(q.fatal, err)
	}
	return truthOf(found)
}

func (q *Query) compare(op jsonpath.Op, left, right item) truth {
	var order int
	switch kind := left.Kind(); {
	case kind != right.Kind() && (kind == jsonb.Null || right.Kind() == jsonb.Null):
		return truthOf(op == jsonpath.NotEqual)
	case kind != right.Kind() || kind.IsContainer():
		return unknown
	case kind == jsonb.Number:
		order = types.CompareBytes(types.Numeric, left.Bytes(), right.Bytes())
	case kind == jsonb.String:
		order = bytes.Compare(left.Bytes(), right.Bytes())
	case kind == jsonb.Bool:
		order = int(truthOf(left.IsTrue()) - truthOf(right.IsTrue()))
	case left.moment != nil:
		var ok bool
		if order, ok = q.compareMoments(*left.moment, *right.moment); !ok {
			return unknown
		}
	}
	switch {
	case order < 0:
		return truthOf(op == jsonpath.Less || op == jsonpath.LessOrEqual || op == jsonpath.NotEqual)
	case order > 0:
		return truthOf(op == jsonpath.Greater || op == jsonpath.GreaterOrEqual || op == jsonpath.NotEqual)
	}
	return truthOf(op == jsonpath.Equal || op == jsonpath.LessOrEqual || op == jsonpath.GreaterOrEqual)
}
