package aggregate

import (
	"container/heap"
	"math"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// midpoint returns what lies halfway between two values, of which the first is no greater.
type midpoint func(low, high types.Value) (types.Value, error)

func init() {
	for typeNames, between := range map[string]midpoint{
		"float8": func(low, high types.Value) (types.Value, error) {
			if mean := (low.Float + high.Float) / 2; !math.IsInf(mean, 0) {
				return types.FloatValue(mean), nil
			}
			return types.FloatValue(low.Float/2 + high.Float/2), nil
		},
		"numeric":                    numericMidpoint,
		"interval":                   func(low, high types.Value) (types.Value, error) { return interpolate(low, high, 0.5) },
		"time timestamp timestamptz": timeMidpoint,
		"date text":                  func(low, _ types.Value) (types.Value, error) { return low, nil },
	} {
		// Only a window, whose frames cannot each be sorted, holds all its values.
		median := fold[halves]{add: (*halves).add, result: func(h *halves, _ *function.Call) (types.Value, error) { return h.median(between) }}.body()
		median.WhenSorted = &function.Function{NewAccumulator: sortedMedian(between)}
		function.DefineFor(typeNames, "median($) $", median)
	}
}

// numericMidpoint has one more digit than its arguments if it needs it.
func numericMidpoint(low, high types.Value) (types.Value, error) {
	sum, err := types.AddNumeric(low.Bytes, high.Bytes)
	if err != nil || !types.IsFiniteNumeric(sum) {
		return types.BytesValue(sum), err
	}
	total := types.DecimalOf(sum)
	mean, err := total.Quo(types.DecimalOfInt(2), total.Scale+int(total.Unscaled.Bit(0))).Numeric()
	return types.BytesValue(mean), err
}

func timeMidpoint(low, high types.Value) (types.Value, error) {
	switch {
	case !types.IsFiniteTimestamp(low.Int):
		return low, nil
	case !types.IsFiniteTimestamp(high.Int):
		return high, nil
	}
	return types.IntValue(low.Int + int64(uint64(high.Int-low.Int)/2)), nil
}

func sortedMedian(between midpoint) func(*function.Env, []types.Type) function.Accumulator {
	return ranking(fold[rankedValues]{
		add: func(q *rankedValues, c *function.Call) (grown int, _ error) {
			if q.seen == (q.count-1)/2 || q.seen == q.count/2 {
				value := c.Arg(0)
				q.picks, grown = append(q.picks, pick{q.seen, value}), pickBytes+len(value.Bytes)
			}
			q.seen++
			return grown, nil
		},
		result: func(q *rankedValues, _ *function.Call) (types.Value, error) {
			switch len(q.picks) {
			case 0:
				return types.Null, nil
			case 1:
				return q.picks[0].value, nil
			}
			return between(q.picks[0].value, q.picks[1].value)
		},
	})
}

// halves has the lesser values in one heap and the greater in another, which is as large or one smaller.
type halves struct{ lesser, greater valueHeap }

func (h *halves) add(c *function.Call) (int, error) {
	const valueBytes = 80
	h.lesser.t, h.lesser.sign, h.greater.t, h.greater.sign = c.Args[0].Type, -1, c.Args[0].Type, 1
	from, to := &h.greater, &h.lesser
	if h.lesser.Len() > h.greater.Len() {
		from, to = to, from
	}
	value := c.Arg(0)
	heap.Push(from, value)
	heap.Push(to, heap.Pop(from))
	return valueBytes + len(value.Bytes), nil
}

func (h *halves) median(between midpoint) (types.Value, error) {
	switch {
	case h.lesser.Len() == 0:
		return types.Null, nil
	case h.lesser.Len() > h.greater.Len():
		return h.lesser.values[0], nil
	}
	return between(h.lesser.values[0], h.greater.values[0])
}

// valueHeap has its least value first, or with a sign of -1 its greatest.
type valueHeap struct {
	t      types.Type
	sign   int
	values []types.Value
}

func (h *valueHeap) Len() int { return len(h.values) }
func (h *valueHeap) Less(i, j int) bool {
	return h.sign*types.Compare(h.t, h.values[i], h.values[j]) < 0
}
func (h *valueHeap) Swap(i, j int)  { h.values[i], h.values[j] = h.values[j], h.values[i] }
func (h *valueHeap) Push(value any) { h.values = append(h.values, value.(types.Value)) }

func (h *valueHeap) Pop() any {
	last := h.values[len(h.values)-1]
	h.values = h.values[:len(h.values)-1]
	return last
}
