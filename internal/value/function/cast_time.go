package function

import (
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	defineCast("date", "timestamp", Implicit, vectorized(datesToTimestamps))
	defineCast("date", "timestamptz", Implicit, lift1(func(c *call, date int64) (int64, error) { return startOfDate(c.Zone(), date) }).stable())
	defineCast("time", "interval", Implicit, pure1(func(clock int64) types.Period { return types.Period{Micros: clock} }))
	defineCast("interval", "time", Assignment, pure1(func(p types.Period) int64 { return timeOfDay(p.Micros) }))

	defineCast("timestamp", "date", Assignment, pure1(func(ts int64) int64 { return dateAt(time.UTC, ts) }))
	defineCast("timestamp", "time", Assignment, pure1(func(ts int64) types.Value { return clockAt(time.UTC, ts) }))
	defineCast("timestamp", "timestamptz", Implicit, lift1(func(c *call, ts int64) (int64, error) { return instantIn(c.Zone(), ts) }).stable())

	defineCast("timestamptz", "date", Assignment,
		lift1(func(c *call, ts int64) (int64, error) { return dateAt(c.Zone(), ts), nil }).stable().infallible())
	defineCast("timestamptz", "time", Assignment,
		lift1(func(c *call, ts int64) (types.Value, error) { return clockAt(c.Zone(), ts), nil }).stable().infallible())
	defineCast("timestamptz", "timestamp", Assignment, lift1(func(c *call, ts int64) (int64, error) { return localIn(c.Zone(), ts) }).stable())
}

var errDateForTimestamp = pgerr.New(pgerr.DatetimeFieldOverflow, "date out of range for timestamp")

func datesToTimestamps(args []*vector.Vector, rows int, out *vector.Vector) (err error) {
	out.Resize(rows)
	for i, date := range args[0].Ints {
		if date >= types.MinDate && date <= types.MaxTimestampDate {
			out.Ints[i] = date * types.MicrosPerDay
		} else if out.Ints[i], err = startOfDate(time.UTC, date); err != nil {
			return err
		}
	}
	return nil
}

func startOfDate(zone *time.Location, date int64) (int64, error) {
	switch date {
	case types.DateInfinity:
		return types.TimestampInfinity, nil
	case types.DateNegativeInfinity:
		return types.TimestampNegativeInfinity, nil
	}
	ts, err := types.InstantOf(zone, date, 0)
	if err != nil {
		return 0, errDateForTimestamp
	}
	return ts, nil
}

func dateAt(zone *time.Location, ts int64) int64 {
	switch ts {
	case types.TimestampInfinity:
		return types.DateInfinity
	case types.TimestampNegativeInfinity:
		return types.DateNegativeInfinity
	}
	date, _ := types.SplitTimestamp(types.ToLocal(zone, ts))
	return date
}

func clockAt(zone *time.Location, ts int64) types.Value {
	if !types.IsFiniteTimestamp(ts) {
		return types.Null
	}
	return types.IntValue(timeOfDay(types.ToLocal(zone, ts)))
}

func timeOfDay(micros int64) int64 {
	_, clock := types.SplitTimestamp(micros)
	return clock
}

// instantIn returns when a zone's clocks show a timestamp, and localIn what they show at an instant.
func instantIn(zone *time.Location, local int64) (int64, error) {
	if !types.IsFiniteTimestamp(local) {
		return local, nil
	}
	return types.FromLocal(zone, local)
}

func localIn(zone *time.Location, instant int64) (int64, error) {
	if !types.IsFiniteTimestamp(instant) {
		return instant, nil
	}
	return types.CheckTimestamp(types.ToLocal(zone, instant))
}
