package aggregate

import (
	"math"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	function.DefineFor("float8 interval", "percentile_cont(float8, $) $", percentiles((*sortedValues).interpolated))
	function.DefineFor("float8 interval", "percentile_cont(float8[], $) $[]", percentiles((*sortedValues).interpolated))
	function.Define("percentile_disc(float8, anyelement) anyelement", percentiles((*sortedValues).nearest))
	function.Define("percentile_disc(float8[], anyelement) anyarray", percentiles((*sortedValues).nearest))

	mode := fold[longestRun]{add: (*longestRun).add, result: func(r *longestRun, c *function.Call) (types.Value, error) { return r.best.result(c) }}.body()
	mode.OrderedSet = true
	function.Define("mode(anyelement) anyelement", mode)
}

// sortedValues holds the values of a group, and the fractions that are asked for.
type sortedValues struct {
	t         types.Type
	fractions types.Value
	// numbers holds integers and the bits of floats, and values all else.
	numbers []int64
	values  []string
}

func (s *sortedValues) add(c *function.Call) (grown int, _ error) {
	before := 8*cap(s.numbers) + 16*cap(s.values)
	if before == 0 {
		s.t, s.fractions = c.Args[1].Type, c.Arg(0)
	}
	switch value := c.Arg(1); s.t.Kind() {
	case types.Int:
		s.numbers = append(memory.Grow(s.numbers, 1), value.Int)
	case types.Float:
		s.numbers = append(memory.Grow(s.numbers, 1), bitsOfFloat(value.Float))
	default:
		s.values, grown = append(memory.Grow(s.values, 1), value.Bytes), len(value.Bytes)
	}
	return grown + 8*cap(s.numbers) + 16*cap(s.values) - before, nil
}

func (s *sortedValues) count() int { return len(s.numbers) + len(s.values) }

func (s *sortedValues) at(i int) types.Value {
	switch s.t.Kind() {
	case types.Int:
		return types.IntValue(s.numbers[i])
	case types.Float:
		return types.FloatValue(floatOfBits(s.numbers[i]))
	}
	return types.BytesValue(s.values[i])
}

func (s *sortedValues) nearest(fraction float64) (types.Value, error) {
	return s.at(max(int(math.Ceil(fraction*float64(s.count())))-1, 0)), nil
}

func (s *sortedValues) interpolated(fraction float64) (types.Value, error) {
	row, share := math.Modf(fraction * float64(s.count()-1))
	low := s.at(int(row))
	if share == 0 {
		return low, nil
	}
	high := s.at(int(row) + 1)
	if s.t.Kind() == types.Float {
		return types.FloatValue(low.Float + float64(share*(high.Float-low.Float))), nil
	}
	p, err := types.UnpackInterval(high.Bytes).Sub(types.UnpackInterval(low.Bytes))
	if err == nil {
		p, err = p.Mul(share)
	}
	if err == nil {
		p, err = p.Add(types.UnpackInterval(low.Bytes))
	}
	return p.Value(), err
}

func percentiles(pick func(*sortedValues, float64) (types.Value, error)) function.Function {
	one := func(s *sortedValues, fraction types.Value) (types.Value, error) {
		switch {
		case fraction.Null:
			return types.Null, nil
		case !(fraction.Float >= 0 && fraction.Float <= 1):
			return types.Null, pgerr.New(pgerr.NumericValueOutOfRange, "percentile value %g is not between 0 and 1", fraction.Float)
		}
		return pick(s, fraction.Float)
	}
	f := fold[sortedValues]{add: (*sortedValues).add, result: func(s *sortedValues, c *function.Call) (_ types.Value, err error) {
		switch {
		case s.count() == 0:
			return types.Null, nil
		case s.fractions.Bytes == "":
			return one(s, s.fractions)
		}
		array := types.UnpackArray(types.Of(types.Float8ArrayOID), s.fractions.Bytes)
		for i := 0; i < len(array.Elements) && err == nil; i++ {
			array.Elements[i], err = one(s, array.Elements[i])
		}
		return array.Pack(c.Out.Type), err
	}}.body()
	f.OrderedSet, f.DirectArgs = true, 1
	return f
}

type longestRun struct {
	best               optional
	current            types.Value
	bestLength, length int64
}

func (r *longestRun) add(c *function.Call) (int, error) {
	before := len(r.current.Bytes) + len(r.best.value.Bytes)
	if value := c.Arg(0); r.length == 0 || types.Compare(c.Args[0].Type, value, r.current) != 0 {
		r.current, r.length = value, 0
	}
	if r.length++; r.length > r.bestLength {
		r.best, r.bestLength = optional{r.current, true}, r.length
	}
	return len(r.current.Bytes) + len(r.best.value.Bytes) - before, nil
}
