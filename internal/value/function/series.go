package function

import (
	"cmp"
	"math"
	"time"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	integers := Function{Expand: integerSeries, Properties: Properties{Rows: integerSeriesRows}}
	DefineFor("int4 int8", "generate_series($, $) $", integers)
	DefineFor("int4 int8", "generate_series($, $, $) $", integers)
	Define("generate_series(numeric, numeric) numeric", SetOf(numericSeries))
	Define("generate_series(numeric, numeric, numeric) numeric", SetOf(numericSeries))
	Define("generate_series(timestamp, timestamp, interval) timestamp", SetOf(timestampSeries))
	Define("generate_series(timestamptz, timestamptz, interval) timestamptz stable", SetOf(timestampSeries))
	Define("generate_series(timestamptz, timestamptz, interval, text) timestamptz", SetOf(timestampSeries))

	unnest := Function{Expand: unnested, Properties: Properties{Rows: func(_ []types.Type, args []types.Value) float64 {
		_, members := types.CutArrayHeader(args[0].Bytes)
		return float64(types.CountMembers(members))
	}}}
	unnest.GivesElements = true
	Define("unnest(anyarray) anyelement", unnest)
	Define("generate_subscripts(anyarray, int4) int4", Function{Expand: subscriptSeries})
	Define("generate_subscripts(anyarray, int4, bool) int4", Function{Expand: subscriptSeries})
}

var errZeroStep = invalidParameter("step size cannot equal zero")

func integerSeries(_ *Env, _ []types.Type, args []types.Value) (RowSet, error) {
	step := int64(1)
	if len(args) > 2 {
		step = args[2].Int
	}
	if step == 0 {
		return nil, errZeroStep
	}
	return countFrom(args[0].Int, args[1].Int, step), nil
}

func countFrom(next, last, step int64) RowSet {
	done := cmp.Compare(next, last) == cmp.Compare(step, 0)
	// further counts the values after next. Unsigned, it holds even for the whole range of int8.
	further := uint64(last-next) / uint64(step)
	if step < 0 {
		further = uint64(next-last) / uint64(-step)
	}
	return func(out []*vector.Vector, limit int) (int, error) {
		if done {
			return 0, nil
		}
		if done = further < uint64(limit); done {
			limit = int(further) + 1
		}
		further -= uint64(limit)
		for range limit {
			out[0].AppendInt(next)
			next += step
		}
		return limit, nil
	}
}

func unnested(_ *Env, _ []types.Type, args []types.Value) (RowSet, error) {
	_, members := types.CutArrayHeader([]byte(args[0].Bytes))
	return func(out []*vector.Vector, limit int) (rows int, _ error) {
		for ; rows < limit && len(members) > 0; rows++ {
			members = out[0].AppendFirstMember(members)
		}
		return rows, nil
	}, nil
}

func subscriptSeries(_ *Env, argTypes []types.Type, args []types.Value) (RowSet, error) {
	dimensions, number := types.UnpackArray(argTypes[0], args[0].Bytes).Dimensions(), args[1].Int
	if number < 1 || number > int64(len(dimensions)) {
		return countFrom(1, 0, 1), nil
	}
	d := dimensions[number-1]
	if len(args) > 2 && args[2].IsTrue() {
		return countFrom(d.Upper(), d.Lower, -1), nil
	}
	return countFrom(d.Lower, d.Upper(), 1), nil
}

func numericSeries(_ *Call, _ []types.Type, args []types.Value) (func() (types.Value, bool, error), error) {
	bounds := [3]types.Decimal{2: types.DecimalOfInt(1)}
	for i, arg := range args {
		name := [...]string{"start value", "stop value", "step size"}[i]
		switch {
		case arg.Bytes == types.NumericNaN:
			return nil, invalidParameter("%s cannot be NaN", name)
		case !types.IsFiniteNumeric(arg.Bytes):
			return nil, invalidParameter("%s cannot be infinity", name)
		}
		bounds[i] = types.DecimalOf(arg.Bytes)
	}
	next, last, step := bounds[0], bounds[1], bounds[2]
	if step.Sign() == 0 {
		return nil, errZeroStep
	}
	return func() (types.Value, bool, error) {
		if next.Compare(last) == step.Sign() {
			return types.Null, false, nil
		}
		current := next
		next = next.Add(step)
		return types.BytesValue(current.String()), true, nil
	}, nil
}

func timestampSeries(c *Call, argTypes []types.Type, args []types.Value) (_ func() (types.Value, bool, error), err error) {
	next, last, step, zone := args[0].Int, args[1].Int, types.UnpackInterval(args[2].Bytes), time.UTC
	if len(args) > 3 {
		zone, err = types.ZoneOrAbbreviation(args[3].Bytes)
	} else if argTypes[0].Base == types.TimestampTZOID {
		zone = c.Zone()
	}
	direction := step.Compare(types.Period{})
	if direction == 0 {
		return nil, errZeroStep
	}
	return func() (_ types.Value, _ bool, err error) {
		if cmp.Compare(next, last) == direction {
			return types.Null, false, nil
		}
		current := next
		next, err = step.AddToTimestamp(next, zone)
		return types.IntValue(current), true, err
	}, err
}

func integerSeriesRows(_ []types.Type, args []types.Value) float64 {
	step := 1.0
	if len(args) > 2 && args[2].Int != 0 {
		step = float64(args[2].Int)
	}
	return max(0, math.Floor((float64(args[1].Int)-float64(args[0].Int))/step)+1)
}
