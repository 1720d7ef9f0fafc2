package function

import (
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	commutative("+", "date", "int4", "date", Checked2(addDays).Trending(Monotone, 0, nil))
	Define("-(date, int4) date", Checked2(func(date, days int64) (int64, error) { return addDays(date, -days) }).Trending(Monotone, 0, nil))
	Define("-(date, date) int4", Checked2(func(a, b int64) (int64, error) {
		if !types.IsFiniteDate(a) || !types.IsFiniteDate(b) {
			return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "cannot subtract infinite dates")
		}
		return a - b, nil
	}))
	commutative("+", "date", "time", "timestamp", Checked2(func(date, clock int64) (int64, error) {
		return addToDate(date, types.Period{Micros: clock})
	}))
	commutative("+", "date", "interval", "timestamp", Checked2(addToDate).shifting())
	Define("-(date, interval) timestamp", Checked2(func(date int64, p types.Period) (int64, error) { return addToDate(date, reversed(p)) }).shifting())

	commutative("+", "time", "interval", "time", Pure2(func(clock int64, p types.Period) int64 { return types.TimeOfDay(clock + p.Micros%types.MicrosPerDay) }))
	Define("-(time, interval) time", Pure2(func(clock int64, p types.Period) int64 { return types.TimeOfDay(clock - p.Micros%types.MicrosPerDay) }))
	Define("-(time, time) interval", Pure2(func(a, b int64) types.Period { return types.Period{Micros: a - b} }))

	add := Lift2(func(c *Call, ts int64, p types.Period) (int64, error) { return p.AddToTimestamp(ts, c.zoneOf(0)) }).shifting()
	subtract := Lift2(func(c *Call, ts int64, p types.Period) (int64, error) {
		return reversed(p).AddToTimestamp(ts, c.zoneOf(0))
	}).shifting()
	commutative("+", "timestamp", "interval", "timestamp", add)
	commutative("+", "timestamptz", "interval", "timestamptz stable", add)
	Define("-(timestamp, interval) timestamp", subtract)
	Define("- date_subtract(timestamptz, interval) timestamptz stable", subtract)
	Define("date_add(timestamptz, interval) timestamptz stable", add)
	DefineFor("timestamp timestamptz", "-($, $) interval", Checked2(subtractTimestamps))

	Define("+(interval, interval) interval", Checked2(types.Period.Add))
	Define("-(interval, interval) interval", Checked2(types.Period.Sub))
	Define("-(interval) interval", Checked1(types.Period{}.Sub))
	commutative("*", "interval", "float8", "interval", Checked2(types.Period.Mul))
	Define("/(interval, float8) interval", Checked2(types.Period.Div))
}

// shifting marks the sum or difference of an instant and an interval. Adding months is not monotone: the 30th and
// the 31st of January both lead to the end of February, each with its own time of day.
func (f Function) shifting() Function {
	return f.Trending(Monotone, 0, func(args []types.Value) bool { return types.UnpackInterval(args[1].Bytes).Months == 0 })
}

// commutative defines an operator for both orders of two types. The body takes them as given.
func commutative(operator, left, right, result string, body Function) {
	Define(operator+"("+left+", "+right+") "+result, body)
	swapped := body
	if body.Trend != nil {
		swapped.Trend = func(position int, args []types.Value) Trend {
			return body.Trend(1-position, []types.Value{args[1], args[0]})
		}
	}
	swapped.NewKernel = func(env *Env) Kernel {
		kernel, operands := body.NewKernel(env), make([]*vector.Vector, 2)
		return func(args []*vector.Vector, rows int, out *vector.Vector) error {
			operands[0], operands[1] = args[1], args[0]
			return kernel(operands, rows, out)
		}
	}
	Define(operator+"("+right+", "+left+") "+result, swapped)
}

// zoneOf returns the zone in whose calendar an argument is read: the session's for a timestamptz, else UTC.
func (c *Call) zoneOf(arg int) *time.Location {
	if c.Args[arg].Type.Base == types.TimestampTZOID {
		return c.Zone()
	}
	return time.UTC
}

func reversed(p types.Period) types.Period {
	return types.Period{Months: -p.Months, Days: -p.Days, Micros: -p.Micros}
}

func addDays(date, days int64) (int64, error) {
	if !types.IsFiniteDate(date) {
		return date, nil
	}
	if date += days; date < types.MinDate || date > types.MaxDate {
		return 0, types.ErrDateRange
	}
	return date, nil
}

func addToDate(date int64, p types.Period) (int64, error) {
	ts, err := types.StartOfDate(time.UTC, date)
	if err != nil {
		return 0, err
	}
	return p.AddToTimestamp(ts, time.UTC)
}

func subtractTimestamps(a, b int64) (types.Period, error) {
	if !types.IsFiniteTimestamp(a) || !types.IsFiniteTimestamp(b) {
		return types.Period{}, pgerr.New(pgerr.DatetimeFieldOverflow, "cannot subtract infinite timestamps")
	}
	micros, fits := types.SubInt64(a, b)
	if !fits {
		return types.Period{}, types.ErrIntervalRange
	}
	return types.Period{Days: int32(micros / types.MicrosPerDay), Micros: micros % types.MicrosPerDay}, nil
}
