package function

import (
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	commutative("+", "date", "int4", "date", checked2(addDays).trending(Monotone, 0, nil))
	define("-(date, int4) date", checked2(func(date, days int64) (int64, error) { return addDays(date, -days) }).trending(Monotone, 0, nil))
	define("-(date, date) int4", checked2(func(a, b int64) (int64, error) {
		if !types.IsFiniteDate(a) || !types.IsFiniteDate(b) {
			return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "cannot subtract infinite dates")
		}
		return a - b, nil
	}))
	commutative("+", "date", "time", "timestamp", checked2(func(date, clock int64) (int64, error) {
		return addToDate(date, types.Period{Micros: clock})
	}))
	commutative("+", "date", "interval", "timestamp", checked2(addToDate).shifting())
	define("-(date, interval) timestamp", checked2(func(date int64, p types.Period) (int64, error) { return addToDate(date, reversed(p)) }).shifting())

	commutative("+", "time", "interval", "time", pure2(func(clock int64, p types.Period) int64 { return timeOfDay(clock + p.Micros%types.MicrosPerDay) }))
	define("-(time, interval) time", pure2(func(clock int64, p types.Period) int64 { return timeOfDay(clock - p.Micros%types.MicrosPerDay) }))
	define("-(time, time) interval", pure2(func(a, b int64) types.Period { return types.Period{Micros: a - b} }))

	add := lift2(func(c *call, ts int64, p types.Period) (int64, error) { return p.AddToTimestamp(ts, c.zoneOf(0)) }).shifting()
	subtract := lift2(func(c *call, ts int64, p types.Period) (int64, error) {
		return reversed(p).AddToTimestamp(ts, c.zoneOf(0))
	}).shifting()
	commutative("+", "timestamp", "interval", "timestamp", add)
	commutative("+", "timestamptz", "interval", "timestamptz stable", add)
	define("-(timestamp, interval) timestamp", subtract)
	define("- date_subtract(timestamptz, interval) timestamptz stable", subtract)
	define("date_add(timestamptz, interval) timestamptz stable", add)
	defineFor("timestamp timestamptz", "-($, $) interval", checked2(subtractTimestamps))

	define("+(interval, interval) interval", checked2(types.Period.Add))
	define("-(interval, interval) interval", checked2(types.Period.Sub))
	define("-(interval) interval", checked1(types.Period{}.Sub))
	commutative("*", "interval", "float8", "interval", checked2(types.Period.Mul))
	define("/(interval, float8) interval", checked2(types.Period.Div))
}

// shifting marks the sum or difference of an instant and an interval. Adding months is not monotone: the 30th and
// the 31st of January both lead to the end of February, each with its own time of day.
func (f Function) shifting() Function {
	return f.trending(Monotone, 0, func(args []types.Value) bool { return types.UnpackInterval(args[1].Bytes).Months == 0 })
}

// commutative defines an operator for both orders of two types. The body takes them as given.
func commutative(operator, left, right, result string, body Function) {
	define(operator+"("+left+", "+right+") "+result, body)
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
	define(operator+"("+right+", "+left+") "+result, swapped)
}

// zoneOf returns the zone in whose calendar an argument is read: the session's for a timestamptz, else UTC.
func (c *call) zoneOf(arg int) *time.Location {
	if c.args[arg].Type.Base == types.TimestampTZOID {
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
	ts, err := startOfDate(time.UTC, date)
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
