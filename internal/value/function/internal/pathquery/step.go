package pathquery

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/jsonpath"
)

// eval gives an item to a chain of steps, and adds the results to out. If that is nil, the first result is errFound.
func (q *Query) eval(n *jsonpath.Node, it item, out *sequence) error {
	switch {
	case n == nil && out == nil:
		return errFound
	case n == nil:
		*out = append(memory.Grow(*out, 1), it)
		return nil
	}
	err := q.enter()
	switch {
	case err != nil:
	case q.Strict || it.Kind() != jsonb.Array || !unwraps(n.Op):
		err = q.apply(n, it, out)
	default:
		for i := 0; i < it.Len() && err == nil; i++ {
			if err = q.tick(1); err == nil {
				err = q.apply(n, item{Value: it.Index(i)}, out)
			}
		}
	}
	q.depth--
	return err
}

// unwraps reports whether lax mode applies a step to each element of an array.
func unwraps(op jsonpath.Op) bool {
	return op == jsonpath.Member || op == jsonpath.EachMember || op == jsonpath.Filter || op >= jsonpath.Double
}

func (q *Query) next(n *jsonpath.Node, v jsonb.Value, out *sequence) error {
	return q.eval(n.Next, item{Value: v}, out)
}

// nextForEach gives the next step each element of an array, or each value of an object.
func (q *Query) nextForEach(n *jsonpath.Node, container jsonb.Value, out *sequence) error {
	for element := range container.Elements() {
		if err := q.next(n, element, out); err != nil {
			return err
		}
	}
	return q.tick(container.Len())
}

// misshapen returns an error for an item that a step does not suit, unless that is forgiven.
func (q *Query) misshapen(err *pgerr.Error) error {
	if q.forgiving {
		return nil
	}
	return err
}

var (
	errNoObject         = pgerr.New(pgerr.JSONMemberNotFound, "jsonpath member accessor can only be applied to an object")
	errNoObjectForAll   = pgerr.New(pgerr.JSONObjectNotFound, "jsonpath wildcard member accessor can only be applied to an object")
	errNoArray          = pgerr.New(pgerr.JSONArrayNotFound, "jsonpath array accessor can only be applied to an array")
	errNoArrayForAll    = pgerr.New(pgerr.JSONArrayNotFound, "jsonpath wildcard array accessor can only be applied to an array")
	errSubscriptBounds  = pgerr.New(pgerr.InvalidJSONSubscript, "jsonpath array subscript is out of bounds")
	errSubscriptRange   = pgerr.New(pgerr.InvalidJSONSubscript, "jsonpath array subscript is out of integer range")
	errSubscriptNumeric = pgerr.New(pgerr.InvalidJSONSubscript, "jsonpath array subscript is not a single numeric value")
)

func (q *Query) apply(n *jsonpath.Node, it item, out *sequence) error {
	switch n.Op {
	case jsonpath.Literal:
		return q.next(n, n.Value, out)
	case jsonpath.Root:
		return q.nextWithin(base{q.Document, 0}, n, q.Document, out)
	case jsonpath.Current:
		return q.eval(n.Next, q.current, out)
	case jsonpath.Last:
		return q.next(n, integer(int64(q.last)), out)
	case jsonpath.Variable:
		return q.variable(n, out)
	case jsonpath.Member:
		return q.member(n, it, out)
	case jsonpath.EachMember:
		if it.Kind() != jsonb.Object {
			return q.misshapen(errNoObjectForAll)
		}
		return q.nextForEach(n, it.Value, out)
	case jsonpath.EachElement:
		if it.Kind() == jsonb.Array {
			return q.nextForEach(n, it.Value, out)
		} else if q.Strict {
			return q.misshapen(errNoArrayForAll)
		}
		return q.eval(n.Next, it, out)
	case jsonpath.Elements:
		return q.elements(n, it, out)
	case jsonpath.Descendants:
		return q.descendants(n, it, out)
	case jsonpath.Filter:
		return q.filter(n, it, out)
	case jsonpath.Plus, jsonpath.Minus:
		return q.signed(n, it, out)
	}
	switch {
	case n.Op.IsPredicate():
		return q.predicateValue(n, it, out)
	case n.Op >= jsonpath.Type:
		return q.method(n, it, out)
	}
	return q.arithmetic(n, it, out)
}

func integer(i int64) jsonb.Value {
	var digits [20]byte
	return jsonb.AppendNumber(nil, strconv.AppendInt(digits[:0], i, 10))
}

func (q *Query) variable(n *jsonpath.Node, out *sequence) error {
	if q.Variables == nil {
		return q.next(n, jsonb.NullValue, out)
	}
	value := q.Variables.Get([]byte(n.Name))
	if value == nil {
		return q.abort(pgerr.New(pgerr.UndefinedObject, `could not find jsonpath variable "%s"`, n.Name))
	}
	return q.nextWithin(base{q.Variables, 1}, n, value, out)
}

func (q *Query) member(n *jsonpath.Node, it item, out *sequence) error {
	switch value := it.Get([]byte(n.Name)); {
	case value != nil:
		return q.next(n, value, out)
	case q.forgiving || it.Kind() != jsonb.Object || q.ignoresErrors():
		return q.misshapen(errNoObject)
	}
	return pgerr.New(pgerr.JSONMemberNotFound, `JSON object does not contain key "%s"`, n.Name)
}

// ignoresErrors reports whether an error of the document will be seen by no one.
func (q *Query) ignoresErrors() bool { return q.Silent || q.predicates > 0 }

func (q *Query) filter(n *jsonpath.Node, it item, out *sequence) error {
	outer := q.current
	q.current = it
	result := q.test(n.Left, it)
	if q.current = outer; result != yes {
		return q.fatal
	}
	return q.eval(n.Next, it, out)
}

// elements takes, in lax mode, any other item for an array of one.
func (q *Query) elements(n *jsonpath.Node, it item, out *sequence) error {
	count, isArray := 1, it.Kind() == jsonb.Array
	if isArray {
		count = it.Len()
	} else if q.Strict {
		return q.misshapen(errNoArray)
	}
	for _, s := range n.Subscripts {
		from, err := q.position(s.From, it, count)
		to := from
		if s.To != nil && err == nil {
			to, err = q.position(s.To, it, count)
		}
		if err == nil && (from < 0 || from > to || to >= count) {
			err = q.misshapen(errSubscriptBounds)
		}
		for i := max(from, 0); i <= min(to, count-1) && err == nil; i++ {
			if isArray {
				err = q.next(n, it.Index(i), out)
			} else {
				err = q.eval(n.Next, it, out)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (q *Query) position(n *jsonpath.Node, array item, count int) (int, error) {
	results, outer := q.borrow(), q.last
	defer q.release(results)
	q.last = count - 1
	err := q.eval(n, array, results)
	switch q.last = outer; {
	case err != nil:
		return 0, err
	case len(*results) != 1 || (*results)[0].Kind() != jsonb.Number:
		return 0, errSubscriptNumeric
	}
	whole, _, _ := bytes.Cut((*results)[0].Bytes(), []byte("."))
	i, ok := jsonb.ParseIndex(whole)
	if !ok {
		return 0, errSubscriptRange
	}
	return i, nil
}

func (q *Query) descendants(n *jsonpath.Node, it item, out *sequence) (err error) {
	outer := q.forgiving
	if q.forgiving = true; n.From == 0 {
		err = q.eval(n.Next, it, out)
	}
	// Where errors are not shown, PostgreSQL goes on into a container after one at the container itself.
	if it.Kind().IsContainer() && (err == nil || q.ignoresErrors() && !errors.Is(err, errFound)) {
		err = q.descend(n, it.Value, 1, out)
	}
	q.forgiving = outer
	return err
}

// descend visits the values of a container, which lie at some level. The level "last" alone means every scalar.
func (q *Query) descend(n *jsonpath.Node, container jsonb.Value, level int, out *sequence) error {
	defer func() { q.depth-- }()
	if err := q.enter(); err != nil || level > n.To {
		return err
	}
	for value := range container.Elements() {
		var err error
		isContainer := value.Kind().IsContainer()
		if level >= n.From || n.From == jsonpath.LastLevel && n.To == jsonpath.LastLevel && !isContainer {
			err = q.next(n, value, out)
		}
		if isContainer && err == nil {
			err = q.descend(n, value, level+1, out)
		}
		if err != nil {
			return err
		}
	}
	return q.tick(container.Len())
}
