package aggregate

import (
	"strconv"

	"github.com/winnowdb/winnow/internal/base/pgerr"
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
			Args: []types.Type{arg}, Result: result, Associative: true,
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
	average    bool
	scale      int
	scaleKnown bool
	totals     []scaledTotal
	remainders []sumRemainder
}

type scaledTotal struct {
	sum, count int64
}

type sumRemainder struct {
	// carry is how many times the total wrapped, upward less downward.
	carry int64
	// count values at other scales add up to small / 10^scale, plus large unless that is empty.
	count int64
	small int64
	scale int
	large string
}

func (a *exactSum) Grow(groups int) { a.totals = grownStates(a.totals, groups) }
func (a *exactSum) Size() int64     { return 16*int64(cap(a.totals)) + 64*int64(cap(a.remainders)) }

func (a *exactSum) remainder(group uint32) *sumRemainder {
	a.remainders = grownStates(a.remainders, int(group)+1)
	return &a.remainders[group]
}

// takesScale reports whether values of a scale belong in the totals.
func (a *exactSum) takesScale(scale int) bool {
	if !a.scaleKnown {
		a.scale, a.scaleKnown = scale, true
	}
	return a.scale == scale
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
		if sum, ok := smallSum(values.Ints); ok {
			a.add(0, sum, int64(len(groups)))
			return nil
		}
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

func (a *exactSum) updateRemainders(groups []uint32, values *vector.Vector) (err error) {
	for i, group := range groups {
		remainder := a.remainder(group)
		remainder.count++
		if values.Kind == types.Int {
			err = remainder.addScaled(values.Ints[i], values.Scale)
		} else if unscaled, scale, ok := types.ParseScaled(values.Bytes(i)); ok {
			err = remainder.addScaled(unscaled, scale)
		} else {
			err = remainder.addLarge(string(values.Bytes(i)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *sumRemainder) addScaled(unscaled int64, scale int) error {
	common := max(scale, r.scale)
	a, aFits := types.Rescale(r.small, r.scale, common)
	b, bFits := types.Rescale(unscaled, scale, common)
	if sum, fits := types.AddInt64(a, b); fits && aFits && bFits {
		r.small, r.scale = sum, common
		return nil
	}
	full := string(types.AppendScaled(nil, r.small, r.scale))
	r.small, r.scale = unscaled, scale
	return r.addLarge(full)
}

func (r *sumRemainder) addLarge(numeric string) (err error) {
	switch {
	case r.large == "":
		r.large = numeric
	case numeric != "":
		r.large, err = types.AddNumeric(r.large, numeric)
	}
	return err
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
			err = a.remainder(group).addLarge(sum)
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

// total returns a group's sum as a numeric, and how many values it holds.
func (a *exactSum) total(group uint32) (sum string, count int64, err error) {
	total, remainder := a.totals[group], sumRemainder{}
	if a.hasRemainder(group) {
		remainder = a.remainders[group]
	}
	if total.count > 0 {
		wide := types.Int128Of(total.sum)
		wide.High += remainder.carry
		err = remainder.addLarge(string(wide.AppendScaled(nil, a.scale)))
	}
	if remainder.count > 0 && err == nil {
		err = remainder.addLarge(string(types.AppendScaled(nil, remainder.small, remainder.scale)))
	}
	return remainder.large, total.count + remainder.count, err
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
		default:
			if err := a.appendExact(group, out); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *exactSum) appendExact(group uint32, out *vector.Vector) error {
	sum, count, err := a.total(group)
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
		return pgerr.New(pgerr.NumericValueOutOfRange, "bigint out of range")
	}
	out.AppendInt(whole)
	return nil
}
