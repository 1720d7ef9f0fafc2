package aggregate

import (
	"strconv"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	for arg, sum := range map[types.Type]types.Type{
		types.Int2: types.Int8, types.Int4: types.Int8, types.Int8: types.Numeric, types.Numeric: types.Numeric,
	} {
		registerSumAndAverage(arg, sum, types.Numeric, func(average bool) function.Accumulator { return &exactSum{average: average} })
	}
}

func registerSumAndAverage(arg, sum, average types.Type, newAccumulator func(average bool) function.Accumulator) {
	body := func(result types.Type, average bool) function.Function {
		return function.Function{
			Args: []types.Type{arg}, Result: result, Associative: true, TakesWide: true,
			NewAccumulator: func(*function.Env, []types.Type) function.Accumulator { return newAccumulator(average) },
		}
	}
	total, mean := body(sum, false).CombinedBy("sum").Named("sum"), body(average, true).Named("avg")
	if total.Adds = true; average == types.Numeric {
		mean.MeanOf = total
	}
	function.Register(total, mean)
}

// exactSum adds integers and numerics. Values at the scale that it first met go into one int64 for each group,
// which may wrap. All else is the group's remainder, which most sums never need.
type exactSum struct {
	average bool
	firstScale
	totals     []scaledTotal
	remainders []sumRemainder
}

type scaledTotal struct {
	sum, count int64
}

type sumRemainder struct {
	// carry is how many times the total wrapped, upward less downward.
	carry int64
	// count values at other scales add up to the total.
	count int64
	exactTotal
}

func (a *exactSum) Grow(groups int) { a.totals = grownStates(a.totals, groups) }
func (a *exactSum) Size() int64     { return 16*int64(cap(a.totals)) + 64*int64(cap(a.remainders)) }

func (a *exactSum) Clear() {
	a.totals, a.remainders, a.firstScale = cleared(a.totals), cleared(a.remainders), firstScale{}
}

func (a *exactSum) remainder(group uint32) *sumRemainder {
	a.remainders = grownStates(a.remainders, int(group)+1)
	return &a.remainders[group]
}

// firstScale is the scale at which an accumulator holds plain integers.
type firstScale struct {
	scale      int
	scaleKnown bool
}

// takesScale reports whether values of a scale are held so.
func (f *firstScale) takesScale(scale int) bool {
	if !f.scaleKnown {
		f.scale, f.scaleKnown = scale, true
	}
	return f.scale == scale
}

func (a *exactSum) add(group uint32, value, count int64) {
	total := &a.totals[group]
	sum := total.sum + value
	if (sum^total.sum)&(sum^value) < 0 {
		a.remainder(group).carry += value>>63 | 1
	}
	total.sum, total.count = sum, total.count+count
}

func (a *exactSum) Update(groups []uint32, args []*vector.Vector) error {
	values := args[0]
	if values.Kind != types.Int || !a.takesScale(values.Scale) {
		return a.updateRemainders(groups, values)
	}
	if len(a.totals) == 1 {
		sum, ok := smallSum(values.Ints)
		if !ok {
			a.remainder(0).carry += wraps(values.Ints, sum)
		}
		a.add(0, sum, int64(len(groups)))
		return nil
	}
	for ints := values.Ints; len(groups) > 0; {
		done := addUntilOverflow(a.totals, groups, ints)
		if done < len(groups) {
			a.add(groups[done], ints[done], 1)
			done++
		}
		groups, ints = groups[done:], ints[done:]
	}
	return nil
}

// addUntilOverflow is the hot loop, kept free of calls so that its variables stay in registers.
func addUntilOverflow(totals []scaledTotal, groups []uint32, values []int64) int {
	values = values[:len(groups)]
	for i, group := range groups {
		total, value := &totals[group], values[i]
		sum := total.sum + value
		if (sum^total.sum)&(sum^value) < 0 {
			return i
		}
		total.sum = sum
		total.count++
	}
	return len(groups)
}

// smallSum adds values, and reports whether they were too small to overflow.
func smallSum(values []int64) (sum int64, ok bool) {
	var magnitudes int64
	for _, value := range values {
		sum += value
		magnitudes |= value ^ value>>63
	}
	_, ok = types.MulInt64(magnitudes|1, 2*int64(len(values)))
	return sum, ok
}

// wraps returns the carry of values whose sum has wrapped. The sum of their upper halves says roughly what it should have been.
func wraps(values []int64, sum int64) int64 {
	var upper int64
	for _, value := range values {
		upper += value >> 32
	}
	return (upper - sum>>32 + 1<<31) >> 32
}

func (a *exactSum) updateRemainders(groups []uint32, values *vector.Vector) error {
	a.remainders = grownStates(a.remainders, len(a.totals))
	if len(a.totals) == 1 && values.Kind == types.WideNumeric {
		if sum, ok := types.SumOf(values.Wides); ok {
			a.remainders[0].count += int64(len(groups))
			return a.remainders[0].add(sum)
		}
	}
	for i, group := range groups {
		remainder := &a.remainders[group]
		if remainder.count++; values.Kind == types.WideNumeric {
			if sum, fits := remainder.small.Add(values.Wides[i]); fits {
				remainder.small = sum
				continue
			}
		}
		if err := remainder.addEntry(values, i); err != nil {
			return err
		}
	}
	return nil
}

func (a *exactSum) Merge(groups []uint32, other function.Accumulator, from []uint32) error {
	source := other.(*exactSum)
	sameScale := !source.scaleKnown || a.takesScale(source.scale)
	for i, group := range groups {
		total := source.totals[from[i]]
		if sameScale && !source.hasRemainder(from[i]) {
			a.add(group, total.sum, total.count)
			continue
		}
		sum, count, err := source.total(from[i])
		if err == nil && count > 0 {
			a.remainder(group).count += count
			err = a.remainder(group).addTotal(&sum)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *exactSum) hasRemainder(group uint32) bool {
	return int(group) < len(a.remainders) && (a.remainders[group].count > 0 || a.remainders[group].carry != 0)
}

// total returns a group's sum, and how many values it holds.
func (a *exactSum) total(group uint32) (sum exactTotal, count int64, err error) {
	total, remainder := a.totals[group], sumRemainder{}
	if a.hasRemainder(group) {
		remainder = a.remainders[group]
	}
	if total.count > 0 {
		wide := types.Int128Of(total.sum)
		wide.High += remainder.carry
		err = remainder.addInt128(wide, a.scale)
	}
	return remainder.exactTotal, total.count + remainder.count, err
}

func (a *exactSum) Results(groups []uint32, out *vector.Vector) error {
	for _, group := range groups {
		total, plain := a.totals[group], !a.hasRemainder(group)
		switch {
		case plain && total.count == 0:
			out.AppendNull()
		case out.Type.Base == types.Int8OID && plain:
			out.AppendInt(total.sum)
		case plain && !a.average:
			out.AppendScaled(total.sum, a.scale)
		case plain:
			mean, _ := types.WideOf(total.sum, a.scale).Div(types.WideOf(total.count, 0)) // it has at most 20 digits
			out.AppendWide(mean)
		default:
			if err := a.appendExact(group, out); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *exactSum) appendExact(group uint32, out *vector.Vector) error {
	total, count, err := a.total(group)
	if err != nil {
		return err
	}
	if result, fits := total.small, total.large == ""; fits && out.Type.Base == types.NumericOID {
		if a.average {
			result, fits = result.Div(types.WideOf(count, 0))
		}
		if fits {
			out.AppendWide(result)
			return nil
		}
	}
	sum, err := total.numeric()
	if err == nil && a.average {
		sum, err = types.DivNumeric(sum, strconv.FormatInt(count, 10))
	}
	if err != nil {
		return err
	}
	if out.Type.Base == types.NumericOID {
		out.AppendValue(types.BytesValue(sum))
		return nil
	}
	whole, err := strconv.ParseInt(sum, 10, 64)
	if err != nil {
		return function.ErrOutOfRange(out.Type)
	}
	out.AppendInt(whole)
	return nil
}
