package aggregate

import (
	"math"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	for _, float := range []types.Type{types.Float4, types.Float8} {
		registerSumAndAverage(float, float, types.Float8, func(average bool) function.Accumulator {
			return &floatSum{average: average, single: float == types.Float4 && !average}
		})
	}
	registerSumAndAverage(types.Interval, types.Interval, types.Interval, func(average bool) function.Accumulator {
		return &intervalSum{average: average}
	})
}

type floatSum struct {
	average bool
	// single rounds after each addition, as the sum of float4s does.
	single bool
	totals []floatTotal
}

type floatTotal struct {
	sum   float64
	count int64
}

func (a *floatSum) Grow(groups int) { a.totals = grownStates(a.totals, groups) }
func (a *floatSum) Clear()          { a.totals = cleared(a.totals) }
func (a *floatSum) Size() int64     { return 16 * int64(cap(a.totals)) }

func (a *floatSum) add(total *floatTotal, value float64, count int64) error {
	sum := total.sum + value
	if a.single {
		sum = float64(float32(sum))
	}
	if total.count == 0 && !a.average {
		sum = value // keeps the sign of -0
	}
	if math.IsInf(sum, 0) && !math.IsInf(total.sum, 0) && !math.IsInf(value, 0) {
		return function.ErrFloatOverflow
	}
	total.sum, total.count = sum, total.count+count
	return nil
}

func (a *floatSum) Update(groups []uint32, args []*vector.Vector) error {
	values := args[0].Floats[:len(groups)]
	for i, group := range groups {
		total := &a.totals[group]
		if sum := total.sum + values[i]; sum-sum == 0 && total.count > 0 && !a.single {
			total.sum = sum
			total.count++
		} else if err := a.add(total, values[i], 1); err != nil {
			return err
		}
	}
	return nil
}

func (a *floatSum) Merge(groups []uint32, other function.Accumulator, from []uint32) error {
	totals := other.(*floatSum).totals
	for i, group := range groups {
		if total := totals[from[i]]; total.count > 0 {
			if err := a.add(&a.totals[group], total.sum, total.count); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *floatSum) Results(groups []uint32, out *vector.Vector) error {
	for _, group := range groups {
		switch total := a.totals[group]; {
		case total.count == 0:
			out.AppendNull()
		case a.average:
			out.AppendFloat(total.sum / float64(total.count))
		default:
			out.AppendFloat(total.sum)
		}
	}
	return nil
}

type intervalSum struct {
	average bool
	totals  []intervalTotal
}

type intervalTotal struct {
	sum   types.Period
	count int64
}

func (t *intervalTotal) add(other intervalTotal) (err error) {
	t.count += other.count
	t.sum, err = t.sum.Add(other.sum)
	return err
}

func (a *intervalSum) Grow(groups int) { a.totals = grownStates(a.totals, groups) }
func (a *intervalSum) Clear()          { a.totals = cleared(a.totals) }
func (a *intervalSum) Size() int64     { return 24 * int64(cap(a.totals)) }

func (a *intervalSum) Update(groups []uint32, args []*vector.Vector) error {
	for i, group := range groups {
		if err := a.totals[group].add(intervalTotal{types.UnpackInterval(args[0].Bytes(i)), 1}); err != nil {
			return err
		}
	}
	return nil
}

func (a *intervalSum) Merge(groups []uint32, other function.Accumulator, from []uint32) error {
	for i, group := range groups {
		if err := a.totals[group].add(other.(*intervalSum).totals[from[i]]); err != nil {
			return err
		}
	}
	return nil
}

func (a *intervalSum) Results(groups []uint32, out *vector.Vector) (err error) {
	for _, group := range groups {
		total := a.totals[group]
		if total.count == 0 {
			out.AppendNull()
			continue
		}
		if a.average {
			if total.sum, err = total.sum.Div(float64(total.count)); err != nil {
				return err
			}
		}
		out.AppendValue(total.sum.Value())
	}
	return nil
}
