package function

import (
	"time"

	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	DefineFor("timestamp timestamptz", "age($, $) interval", Lift2(func(c *Call, a, b int64) (types.Period, error) { return age(c.zoneOf(0), a, b) }))
	DefineFor("timestamp timestamptz", "age($) interval stable", Lift1(func(c *Call, ts int64) (types.Period, error) {
		midnight, err := types.StartOfDate(c.zoneOf(0), types.DateAt(c.Zone(), types.TimestampFromTime(c.Now)))
		if err != nil {
			return types.Period{}, err
		}
		return age(c.zoneOf(0), midnight, ts)
	}))
	Define("justify_hours(interval) interval", Checked1(func(p types.Period) (types.Period, error) {
		days, micros := carry(int64(p.Days), p.Micros, types.MicrosPerDay)
		return types.NewPeriod(int64(p.Months), days, micros)
	}))
	Define("justify_days(interval) interval", Checked1(func(p types.Period) (types.Period, error) {
		months, days := carry(int64(p.Months), int64(p.Days), types.DaysPerMonth)
		return types.NewPeriod(months, days, p.Micros)
	}))
	Define("justify_interval(interval) interval", Checked1(func(p types.Period) (types.Period, error) {
		days, micros := carry(int64(p.Months)*types.DaysPerMonth+int64(p.Days), p.Micros, types.MicrosPerDay)
		return types.NewPeriod(days/types.DaysPerMonth, days%types.DaysPerMonth, micros)
	}))

	for _, ends := range []string{"$, $, $, $", "$, interval, $, interval", "$, $, $, interval", "$, interval, $, $"} {
		DefineFor("time timestamp", "overlaps("+ends+") bool nulls", Lift(overlaps))
		DefineFor("timestamptz", "overlaps("+ends+") bool nulls stable", Lift(overlaps))
	}
}

// carry moves whole units from small to large, and leaves both with one sign.
func carry(large, small, unit int64) (int64, int64) {
	switch large, small = large+small/unit, small%unit; {
	case large > 0 && small < 0:
		return large - 1, small + unit
	case large < 0 && small > 0:
		return large + 1, small - unit
	}
	return large, small
}

// age subtracts field by field. It borrows days from the month of the earlier time.
func age(zone *time.Location, later, earlier int64) (types.Period, error) {
	if !types.IsFiniteTimestamp(later) || !types.IsFiniteTimestamp(earlier) {
		return types.Period{}, types.ErrTimestampRange
	}
	if later < earlier {
		p, err := age(zone, earlier, later)
		return reversed(p), err
	}
	toDate, toClock := types.SplitTimestamp(types.ToLocal(zone, later))
	fromDate, fromClock := types.SplitTimestamp(types.ToLocal(zone, earlier))
	toYear, toMonth, toDay := types.Civil(toDate)
	year, month, day := types.Civil(fromDate)
	borrowed, micros := types.FloorDiv(toClock-fromClock, types.MicrosPerDay)
	months, days := (toYear-year)*12+toMonth-month, toDay-day+int(borrowed)
	if days < 0 {
		months, days = months-1, days+types.DaysInMonth(year, month)
	}
	return types.NewPeriod(int64(months), int64(days), micros)
}

// spanAt returns the span that two arguments give, its ends in order, and a NULL end last.
func spanAt(c *Call, first int) (start, end types.Value, err error) {
	start, end = c.Arg(first), c.Arg(first+1)
	if c.Args[first+1].Type.Base == types.IntervalOID {
		switch length := types.UnpackInterval(end.Bytes); {
		case start.Null || end.Null:
			end = types.Null
		case c.Args[first].Type.Base == types.TimeOID:
			end.Int = types.TimeOfDay(start.Int + length.Micros%types.MicrosPerDay)
		default:
			end.Int, err = length.AddToTimestamp(start.Int, c.zoneOf(first))
		}
	}
	if start.Null || !end.Null && end.Int < start.Int {
		start, end = end, start
	}
	return start, end, err
}

func overlaps(c *Call) (types.Value, error) {
	start, end, err := spanAt(c, 0)
	if err != nil {
		return types.Null, err
	}
	laterStart, laterEnd, err := spanAt(c, 2)
	if laterStart.Int < start.Int {
		start, end, laterStart, laterEnd = laterStart, laterEnd, start, end
	}
	switch {
	case start.Null || laterStart.Null || end.Null:
		return types.Null, err
	case laterStart.Int > start.Int && laterStart.Int < end.Int:
		return types.BoolValue(true), err
	case laterEnd.Null:
		return types.Null, err
	}
	return types.BoolValue(laterStart.Int == start.Int), err
}
