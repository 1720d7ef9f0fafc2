package function

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	for t := range types.BuiltIns() {
		if t.IsRange() {
			defineRange(t)
		}
	}
}

// span is a range that knows its type.
type span struct {
	types.Range
	t types.Type
}

func (r span) order(a, b types.Bound) int { return a.Compare(r.t.Subtype(), b) }

func defineRange(t types.Type) {
	spell := strings.NewReplacer("$R", t.Info().Name, "$E", t.Subtype().Info().Name)
	define := func(signature string, body Function) { Define(spell.Replace(signature), body) }
	unpack := func(packed []byte) span { return span{types.UnpackRange(t, packed), t} }

	constructor := Lift(makeRange)
	constructor.MakesRange = true
	define("$R($E, $E) $R nulls", constructor)
	define("$R($E, $E, text) $R nulls", constructor)

	define("lower($R) $E", Pure1(func(r []byte) types.Value { return unpack(r).Lower.Value }))
	define("upper($R) $E", Pure1(func(r []byte) types.Value { return unpack(r).Upper.Value }))
	for name, test := range map[string]func(span) bool{
		"isempty":   func(r span) bool { return r.Empty },
		"lower_inc": func(r span) bool { return r.Lower.Included },
		"upper_inc": func(r span) bool { return r.Upper.Included },
		"lower_inf": func(r span) bool { return !r.Empty && r.Lower.Null },
		"upper_inf": func(r span) bool { return !r.Empty && r.Upper.Null },
	} {
		define(name+"($R) bool", Pure1(func(r []byte) bool { return test(unpack(r)) }))
	}

	members := func(t types.Type, set types.Value) (types.Range, bool) { return types.UnpackRange(t, set.Bytes), true }
	define("@>($R, $E) bool", Pure2(func(r []byte, x types.Value) bool { return unpack(r).has(x) }).Enclosing(0, members))
	define("<@($E, $R) bool", Pure2(func(x types.Value, r []byte) bool { return unpack(r).has(x) }).Enclosing(1, members))
	for names, test := range rangeTests {
		define(names+"($R, $R) bool", Pure2(func(a, b []byte) bool { return test(unpack(a), unpack(b)) }))
	}
	for name, combine := range map[string]func(a, b span) (types.Value, error){
		"+": span.union, "*": span.intersection, "-": span.difference, "range_merge": span.merge,
	} {
		define(name+"($R, $R) $R", Checked2(func(a, b []byte) (types.Value, error) { return combine(unpack(a), unpack(b)) }))
	}
}

var rangeTests = map[string]func(a, b span) bool{
	"@> range_contains":     span.contains,
	"<@ range_contained_by": func(a, b span) bool { return b.contains(a) },
	"&& range_overlaps":     span.overlaps,
	"-|- range_adjacent":    span.touches,
	"<< range_before":       func(a, b span) bool { return !a.Empty && !b.Empty && a.order(a.Upper, b.Lower) < 0 },
	">> range_after":        func(a, b span) bool { return !a.Empty && !b.Empty && a.order(a.Lower, b.Upper) > 0 },
	"&< range_overleft":     func(a, b span) bool { return !a.Empty && !b.Empty && a.order(a.Upper, b.Upper) <= 0 },
	"&> range_overright":    func(a, b span) bool { return !a.Empty && !b.Empty && a.order(a.Lower, b.Lower) >= 0 },
}

// RangeEnds reads the third argument of a range's constructor, such as [), as whether each bound is included.
func RangeEnds(ends types.Value) (lower, upper bool, _ error) {
	switch {
	case ends.Null:
		return false, false, pgerr.New(pgerr.DataException, "range constructor flags argument must not be null")
	case !slices.Contains([]string{"[]", "[)", "(]", "()"}, ends.Bytes):
		return false, false, pgerr.New(pgerr.SyntaxError, "invalid range bound flags").WithHint(`Valid values are "[]", "[)", "(]", and "()".`)
	}
	return ends.Bytes[0] == '[', ends.Bytes[1] == ']', nil
}

func makeRange(c *Call) (_ types.Value, err error) {
	lower, upper := types.Bound{Value: c.Arg(0), Included: true}, types.Bound{Value: c.Arg(1)}
	if len(c.Args) > 2 {
		if lower.Included, upper.Included, err = RangeEnds(c.Arg(2)); err != nil {
			return types.Null, err
		}
	}
	return types.MakeRange(c.Out.Type, lower, upper)
}

func (r span) has(x types.Value) bool {
	point := types.Bound{Value: x, Included: true}
	return !r.Empty && r.order(r.Lower, point) <= 0 && r.order(point, r.Upper) <= 0
}

func (r span) contains(other span) bool {
	return other.Empty || !r.Empty && r.order(r.Lower, other.Lower) <= 0 && r.order(other.Upper, r.Upper) <= 0
}

func (r span) overlaps(other span) bool {
	return !r.Empty && !other.Empty && r.order(r.Lower, other.Upper) <= 0 && r.order(other.Lower, r.Upper) <= 0
}

func (r span) touches(other span) bool {
	meet := func(upper, lower types.Bound) bool {
		return !upper.Null && !lower.Null && r.order(upper.Flipped(), lower) == 0
	}
	return meet(r.Upper, other.Lower) || meet(other.Upper, r.Lower)
}

// ordered returns two bounds, the earlier first.
func (r span) ordered(a, b types.Bound) (types.Bound, types.Bound) {
	if r.order(a, b) < 0 {
		return a, b
	}
	return b, a
}

func (r span) merge(other span) (types.Value, error) {
	switch {
	case r.Empty:
		return other.Pack(r.t), nil
	case other.Empty:
		return r.Pack(r.t), nil
	}
	lower, _ := r.ordered(r.Lower, other.Lower)
	upper := other.Upper
	if r.order(r.Upper, upper) > 0 {
		upper = r.Upper
	}
	return types.MakeRange(r.t, lower, upper)
}

func (r span) union(other span) (types.Value, error) {
	if !r.Empty && !other.Empty && !r.overlaps(other) && !r.touches(other) {
		return types.Null, pgerr.New(pgerr.DataException, "result of range union would not be contiguous")
	}
	return r.merge(other)
}

func (r span) intersection(other span) (types.Value, error) {
	if !r.overlaps(other) {
		return types.Range{Empty: true}.Pack(r.t), nil
	}
	_, lower := r.ordered(r.Lower, other.Lower)
	upper, _ := r.ordered(other.Upper, r.Upper)
	return types.MakeRange(r.t, lower, upper)
}

func (r span) difference(other span) (types.Value, error) {
	switch before, after := r.order(r.Lower, other.Lower) < 0, r.order(r.Upper, other.Upper) > 0; {
	case !r.overlaps(other):
		return r.Pack(r.t), nil
	case before && after:
		return types.Null, pgerr.New(pgerr.DataException, "result of range difference would not be contiguous")
	case before:
		return types.MakeRange(r.t, r.Lower, other.Lower.Flipped())
	case after:
		return types.MakeRange(r.t, other.Upper.Flipped(), r.Upper)
	}
	return types.Range{Empty: true}.Pack(r.t), nil
}
