package aggregate

import (
	"math"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	for _, t := range []types.Type{
		types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric,
		types.Text, types.Char, types.Date, types.Time, types.Timestamp, types.TimestampTZ,
		types.Interval, types.ObjectID, types.Of(types.TidOID), types.Of(types.AnyArrayOID), types.Of(types.AnyEnumOID), types.Of(types.InetOID),
	} {
		function.Register(extreme("min", function.Minimum, t, -1), extreme("max", function.Maximum, t, 1))
	}
}

func extreme(name string, computes function.Summary, t types.Type, sign int) *function.Function {
	return function.Function{
		Args: []types.Type{t}, Result: t, Associative: true, TakesWide: true, Properties: function.Properties{Computes: computes, IgnoresRepeats: true},
		NewAccumulator: func(_ *function.Env, args []types.Type) function.Accumulator {
			return &extremeValue{t: args[0], sign: sign}
		},
	}.CombinedBy(name).Named(name)
}

// extremeValue is min or max. Of equal values that print differently it keeps the later, as PostgreSQL does.
type extremeValue struct {
	t types.Type
	// sign is 1 for max and -1 for min.
	sign int
	// numbers holds integers, the bits of floats, and numerics at the first scale met. texts holds all else.
	numbers []extremeNumber
	firstScale
	texts     [][]byte
	textBytes int64
	staged    vector.Vector
	// reached has a wide numeric that each group has seen. One that falls short of it need not be made text.
	reached []extremeWide
}

type extremeWide struct {
	value types.Wide
	seen  bool
}

type extremeNumber struct {
	value int64
	seen  bool
}

func (a *extremeValue) Grow(groups int) { a.numbers = grownStates(a.numbers, groups) }

func (a *extremeValue) Clear() {
	a.numbers, a.reached, a.texts, a.textBytes, a.firstScale = cleared(a.numbers), cleared(a.reached), nil, 0, firstScale{}
}

func (a *extremeValue) Size() int64 {
	return 16*int64(cap(a.numbers)) + 24*int64(cap(a.texts)) + 40*int64(cap(a.reached)) + a.textBytes
}

func (a *extremeValue) Update(groups []uint32, args []*vector.Vector) error {
	values := args[0]
	switch {
	case values.Kind == types.Float:
		a.updateFloats(groups, values.Floats)
	case values.Kind == types.Int && a.takesScale(values.Scale) && a.texts == nil:
		a.updateInts(groups, values.Ints)
	case values.Kind == types.WideNumeric:
		a.updateWides(groups, values)
	default:
		a.updateTexts(groups, values)
	}
	return nil
}

func (a *extremeValue) updateInts(groups []uint32, values []int64) {
	// Inverting the bits reverses the order, so one loop serves both.
	flip := int64(a.sign) >> 1
	if len(a.numbers) == 1 && len(values) > 1 {
		best := values[0] ^ flip
		for _, value := range values {
			best = max(best, value^flip)
		}
		groups, values = groups[:1], []int64{best ^ flip}
	}
	for i, group := range groups {
		if number := &a.numbers[group]; !number.seen || values[i]^flip > number.value^flip {
			*number = extremeNumber{values[i], true}
		}
	}
}

func (a *extremeValue) updateFloats(groups []uint32, values []float64) {
	flip := int64(a.sign) >> 1
	for i, group := range groups {
		number := &a.numbers[group]
		if !number.seen || types.FloatKey(values[i])^flip >= types.FloatKey(floatOfBits(number.value))^flip {
			*number = extremeNumber{bitsOfFloat(values[i]), true}
		}
	}
}

func (a *extremeValue) updateWides(groups []uint32, values *vector.Vector) {
	a.texts, a.reached = grownStates(a.texts, len(a.numbers)), grownStates(a.reached, len(a.numbers))
	var buffer vector.NumericBuffer
	for i, value := range values.Wides[:len(groups)] {
		if reached := &a.reached[groups[i]]; !reached.seen || a.sign*value.Compare(reached.value) >= 0 {
			*reached = extremeWide{value, true}
			a.offerText(groups[i], values.NumericText(i, &buffer))
		}
	}
}

func (a *extremeValue) updateTexts(groups []uint32, values *vector.Vector) {
	a.texts = grownStates(a.texts, len(a.numbers))
	var buffer vector.NumericBuffer
	for i, group := range groups {
		if values.Kind == types.Bytes {
			a.offerText(group, values.Bytes(i))
		} else {
			a.offerText(group, values.NumericText(i, &buffer))
		}
	}
}

func (a *extremeValue) offerText(group uint32, value []byte) {
	number, best := &a.numbers[group], &a.texts[group]
	if number.seen && *best == nil {
		*best = types.AppendScaled(nil, number.value, a.scale)
		a.textBytes += int64(cap(*best))
	}
	if !number.seen || a.replaces(value, *best) {
		a.textBytes -= int64(cap(*best))
		if *best == nil {
			*best = make([]byte, 0, len(value))
		}
		*best, number.seen = append((*best)[:0], value...), true
		a.textBytes += int64(cap(*best))
	}
}

func (a *extremeValue) replaces(value, best []byte) bool {
	order := a.sign * types.CompareBytes(a.t, value, best)
	return order > 0 || order == 0 && a.t.Base != types.CharOID
}

func (a *extremeValue) Merge(groups []uint32, other function.Accumulator, from []uint32) error {
	source, flip := other.(*extremeValue), int64(a.sign)>>1
	inNumbers, floats := a.texts == nil && source.texts == nil && (!source.scaleKnown || a.takesScale(source.scale)), a.t.Kind() == types.Float
	for i, group := range groups {
		switch number, theirs := &a.numbers[group], source.numbers[from[i]]; {
		case !theirs.seen:
		case !inNumbers:
			a.staged.Reset(a.t)
			source.appendResult(from[i], &a.staged)
			a.updateTexts(groups[i:i+1], &a.staged)
		case floats:
			a.updateFloats(groups[i:i+1], []float64{floatOfBits(theirs.value)})
		case !number.seen || theirs.value^flip > number.value^flip:
			*number = theirs
		}
	}
	return nil
}

func (a *extremeValue) Results(groups []uint32, out *vector.Vector) error {
	for _, group := range groups {
		a.appendResult(group, out)
	}
	return nil
}

func (a *extremeValue) appendResult(group uint32, out *vector.Vector) {
	switch number := a.numbers[group]; {
	case !number.seen:
		out.AppendNull()
	case int(group) < len(a.texts) && a.texts[group] != nil:
		out.ToText()
		out.AppendBytes(a.texts[group])
	case a.t.Base == types.NumericOID:
		out.AppendScaled(number.value, a.scale)
	case a.t.Kind() == types.Float:
		out.AppendFloat(floatOfBits(number.value))
	default:
		out.AppendInt(number.value)
	}
}

func bitsOfFloat(f float64) int64 { return int64(math.Float64bits(f)) }
func floatOfBits(i int64) float64 { return math.Float64frombits(uint64(i)) }
