package pathquery

import (
	"math"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/jsonpath"
	"github.com/winnowdb/winnow/internal/value/types"
)

func errMethod(code pgerr.Code, op jsonpath.Op, what string) *pgerr.Error {
	return pgerr.New(code, "jsonpath item method .%s() can only be applied to %s", op, what)
}

var errNoSize = errMethod(pgerr.JSONArrayNotFound, jsonpath.Size, "an array")

func (q *Query) method(n *jsonpath.Node, it item, out *sequence) error {
	switch n.Op {
	case jsonpath.Type:
		if it.moment != nil {
			return q.next(n, jsonb.AppendString(nil, it.moment.kind.sqlName()), out)
		}
		return q.next(n, jsonb.AppendString(nil, it.Kind().String()), out)
	case jsonpath.Size:
		if it.Kind() == jsonb.Array {
			return q.next(n, integer(int64(it.Len())), out)
		} else if q.Strict {
			return q.misshapen(errNoSize)
		}
		return q.next(n, integer(1), out)
	case jsonpath.Double:
		number, err := asDouble(it)
		if err != nil {
			return err
		}
		return q.next(n, number, out)
	case jsonpath.KeyValue:
		return q.keyValues(n, it, out)
	case jsonpath.Datetime:
		m, err := q.readMoment(n, it)
		if err != nil {
			return err
		}
		return q.eval(n.Next, item{moment: &m}, out)
	}
	if it.Kind() != jsonb.Number {
		return errMethod(pgerr.NonNumericJSONItem, n.Op, "a numeric value")
	}
	numeric, err := adjusted(n.Op, string(it.Bytes()))
	if err != nil {
		return err
	}
	return q.nextNumber(n, numeric, out)
}

func (q *Query) nextNumber(n *jsonpath.Node, numeric string, out *sequence) error {
	if err := q.tick(len(numeric)); err != nil {
		return err
	}
	return q.next(n, jsonb.AppendNumber(nil, numeric), out)
}

// adjusted is abs, floor or ceiling.
func adjusted(op jsonpath.Op, numeric string) (string, error) {
	unsigned, negative := strings.CutPrefix(numeric, "-")
	if op == jsonpath.Abs {
		return unsigned, nil
	}
	whole, fraction, _ := strings.Cut(unsigned, ".")
	var err error
	if strings.Trim(fraction, "0") != "" && negative == (op == jsonpath.Floor) {
		whole, err = types.AddNumeric(whole, "1")
	}
	if negative && err == nil {
		whole = types.NegateNumeric(whole)
	}
	return whole, err
}

// doubleDigits is how many a float8 keeps when it is cast to numeric.
const doubleDigits = 15

func asDouble(it item) (jsonb.Value, error) {
	f, err := types.ParseText(nil, types.Float8, string(it.Bytes()))
	switch {
	case it.Kind() == jsonb.Number && err != nil:
		return nil, pgerr.New(pgerr.NonNumericJSONItem, "numeric argument of jsonpath item method .double() is out of range for type double precision")
	case it.Kind() == jsonb.Number:
		return it.Value, nil
	case it.Kind() != jsonb.String:
		return nil, errMethod(pgerr.NonNumericJSONItem, jsonpath.Double, "a string or numeric value")
	case err != nil || math.IsNaN(f.Float) || math.IsInf(f.Float, 0):
		return nil, pgerr.New(pgerr.NonNumericJSONItem, "string argument of jsonpath item method .double() is not a valid representation of a double precision number")
	}
	return jsonb.AppendNumber(nil, types.FloatToNumeric(f.Float, doubleDigits)), nil
}

// base is a whole value: the document, the variables, or an object that keyvalue made.
// Its number and the place of an object within it make that object's id.
type base struct {
	jsonb.Value
	number int64
}

const idsPerBase = 10_000_000_000

func (q *Query) nextWithin(b base, n *jsonpath.Node, v jsonb.Value, out *sequence) error {
	outer := q.base
	q.base = b
	err := q.next(n, v, out)
	q.base = outer
	return err
}

func (q *Query) keyValues(n *jsonpath.Node, it item, out *sequence) error {
	if it.Kind() != jsonb.Object {
		return errMethod(pgerr.JSONObjectNotFound, n.Op, "an object")
	}
	id := integer(q.base.number*idsPerBase + int64(it.OffsetIn(q.base.Value)))
	var b jsonb.Builder
	for key, value := range it.Members() {
		b.Reset(nil)
		b.Begin(jsonb.Object)
		b.Key([]byte("id"))
		b.Value(id)
		b.Key([]byte("key"))
		b.String(key)
		b.Key([]byte("value"))
		b.Value(value)
		b.End()
		pair, err := b.Finish()
		if err != nil {
			return q.abort(err)
		}
		if q.bases++; q.tick(len(pair)/64) != nil {
			return q.fatal
		}
		if err := q.nextWithin(base{pair, q.bases}, n, pair, out); err != nil {
			return err
		}
	}
	return nil
}

func (q *Query) signed(n *jsonpath.Node, it item, out *sequence) error {
	operands, err := q.operand(n.Left, it)
	defer q.release(operands)
	for i := 0; i < len(*operands) && err == nil; i++ {
		switch operand := (*operands)[i]; {
		case operand.Kind() != jsonb.Number && out == nil && n.Next == nil:
		case operand.Kind() != jsonb.Number:
			err = pgerr.New(pgerr.JSONNumberNotFound, "operand of unary jsonpath operator %s is not a numeric value", n.Op)
		case n.Op == jsonpath.Minus:
			err = q.nextNumber(n, types.NegateNumeric(string(operand.Bytes())), out)
		default:
			err = q.eval(n.Next, operand, out)
		}
	}
	return err
}

var operators = [...]func(a, b string) (string, error){
	jsonpath.Add: types.AddNumeric, jsonpath.Subtract: types.SubNumeric, jsonpath.Multiply: types.MulNumeric,
	jsonpath.Divide: types.DivNumeric, jsonpath.Modulo: remainder,
}

func remainder(a, b string) (string, error) {
	dividend, divisor := types.DecimalOf(a), types.DecimalOf(b)
	if divisor.Sign() == 0 {
		return "", types.ErrDivisionByZero
	}
	return dividend.Sub(dividend.Quo(divisor, 0).Mul(divisor)).Numeric()
}

func (q *Query) arithmetic(n *jsonpath.Node, it item, out *sequence) error {
	var numerics [2]string
	for i, side := range [...]*jsonpath.Node{n.Left, n.Right} {
		operands, err := q.operand(side, it)
		if len(*operands) == 1 && (*operands)[0].Kind() == jsonb.Number {
			numerics[i] = string((*operands)[0].Bytes())
		}
		if q.release(operands); err != nil {
			return err
		}
	}
	for i, side := range [...]string{"left", "right"} {
		if numerics[i] == "" {
			return pgerr.New(pgerr.SingletonJSONItemRequired, "%s operand of jsonpath operator %s is not a single numeric value", side, n.Op)
		}
	}
	if err := q.tick(len(numerics[0]) + len(numerics[1])); err != nil {
		return err
	}
	result, err := operators[n.Op](numerics[0], numerics[1])
	if err != nil {
		return err
	}
	return q.nextNumber(n, result, out)
}
