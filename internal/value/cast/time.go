package cast

import (
	"time"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	define("date", "timestamp", Implicit, function.Vectorized(datesToTimestamps))
	define("date", "timestamptz", Implicit, function.Lift1(func(c *function.Call, date int64) (int64, error) { return types.StartOfDate(c.Zone(), date) }).AsStable())
	define("time", "interval", Implicit, function.Pure1(func(clock int64) types.Period { return types.Period{Micros: clock} }))
	define("interval", "time", Assignment, function.Pure1(func(p types.Period) int64 { return types.TimeOfDay(p.Micros) }))

	define("timestamp", "date", Assignment, function.Pure1(func(ts int64) int64 { return types.DateAt(time.UTC, ts) }))
	define("timestamp", "time", Assignment, function.Pure1(func(ts int64) types.Value { return types.ClockAt(time.UTC, ts) }))
	define("timestamp", "timestamptz", Implicit, function.Lift1(func(c *function.Call, ts int64) (int64, error) { return types.InstantIn(c.Zone(), ts) }).AsStable())

	define("timestamptz", "date", Assignment,
		function.Lift1(func(c *function.Call, ts int64) (int64, error) { return types.DateAt(c.Zone(), ts), nil }).AsStable().AsInfallible())
	define("timestamptz", "time", Assignment,
		function.Lift1(func(c *function.Call, ts int64) (types.Value, error) { return types.ClockAt(c.Zone(), ts), nil }).AsStable().AsInfallible())
	define("timestamptz", "timestamp", Assignment, function.Lift1(func(c *function.Call, ts int64) (int64, error) { return types.LocalIn(c.Zone(), ts) }).AsStable())
}

func datesToTimestamps(args []*vector.Vector, rows int, out *vector.Vector) (err error) {
	out.Resize(rows)
	for i, date := range args[0].Ints {
		if date >= types.MinDate && date <= types.MaxTimestampDate {
			out.Ints[i] = date * types.MicrosPerDay
		} else if out.Ints[i], err = types.StartOfDate(time.UTC, date); err != nil {
			return err
		}
	}
	return nil
}
