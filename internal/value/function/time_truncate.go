package function

import (
	"strings"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	named := func(args []types.Value) types.Unit { return types.UnitNamed(strings.ToLower(args[0].Bytes)) }
	inOwnZone := Batchwise(truncateTimestamps).Trending(Rising, 1, nil).flooring(named)
	Define("date_trunc(text, timestamp) timestamp", inOwnZone)
	Define("date_trunc(text, timestamptz) timestamptz stable", inOwnZone)
	Define("date_trunc(text, timestamptz, text) timestamptz", Lift3(func(c *Call, unit []byte, ts int64, name string) (int64, error) {
		zone, err := types.ZoneOrAbbreviation(name)
		if err != nil {
			return 0, err
		}
		return truncateTimestamp(c, unit, ts, zone)
	}).takingZone(2).flooring(func(args []types.Value) types.Unit { return inUTC(args[2], named(args)) }))
	Define("date_trunc(text, interval) interval", Lift2(truncateInterval))
	DefineFor("timestamp timestamptz", "date_bin(interval, $, $) $", Lift3(binTimestamp))
}

func truncationUnit(c *Call, name []byte) (types.Unit, error) {
	return compiledFrom(c, name, func(name string) (types.Unit, error) {
		name = strings.ToLower(name)
		if unit := types.UnitNamed(name); unit != types.NoUnit {
			return unit, nil
		}
		if fieldsByName[name].ofTimeZone != nil {
			return 0, errUnsupportedUnit(name, c.Out.Type)
		}
		return 0, errUnknownUnit(name, c.Out.Type)
	})
}

func truncateTimestamps(c *Call, rows int) (err error) {
	names, zone := c.Args[0], c.zoneOf(1)
	c.Out.Resize(rows)
	// In UTC, all the instants from start up to end are known to give start.
	var start, end int64
	for row, ts := range c.Args[1].Ints {
		if ts < start || ts >= end {
			if start, err = truncateTimestamp(c, names.Bytes(row), ts, zone); err != nil {
				return err
			}
			if end = start; names.Constant && zone == time.UTC && types.IsFiniteTimestamp(ts) {
				unit, _ := truncationUnit(c, names.Bytes(row))
				if end = start + unit.Length().Micros; unit >= types.Day {
					date, _ := types.SplitTimestamp(ts)
					end = (date + 1) * types.MicrosPerDay
				}
			}
		}
		c.Out.Ints[row] = start
	}
	return nil
}

func truncateTimestamp(c *Call, name []byte, ts int64, zone *time.Location) (int64, error) {
	if !types.IsFiniteTimestamp(ts) {
		return ts, nil
	}
	unit, err := truncationUnit(c, name)
	if err != nil {
		return 0, err
	}
	date, clock := types.SplitTimestamp(types.ToLocal(zone, ts))
	if unit < types.Day {
		// The offset stays, so that an hour which comes twice is two hours.
		return types.CheckTimestamp(ts - clock%unit.Length().Micros)
	}
	return types.InstantOf(zone, truncateDate(date, unit), 0)
}

func truncateDate(date int64, unit types.Unit) int64 {
	switch unit {
	case types.Day:
		return date
	case types.Week:
		return date - isoWeekday(date) + 1
	}
	year, month, _ := types.Civil(date)
	length := int(unit.Length().Months)
	if unit <= types.Year {
		return types.DateOf(year, month-(month-1)%length, 1)
	}
	_, surplus := types.FloorDiv(int64(year)-types.BoolInt(unit > types.Decade), int64(length/12))
	return types.DateOf(year-int(surplus), 1, 1)
}

func truncateInterval(c *Call, name []byte, p types.Period) (types.Period, error) {
	unit, err := truncationUnit(c, name)
	switch length := unit.Length(); {
	case err != nil:
	case unit == types.Week:
		err = errUnsupportedUnit("week", types.Interval).WithDetail("Months usually have fractional weeks.")
	case unit < types.Day:
		p.Micros -= p.Micros % length.Micros
	case unit == types.Day:
		p.Micros = 0
	default:
		p = types.Period{Months: p.Months - p.Months%length.Months}
	}
	return p, err
}

func binTimestamp(_ *Call, stride types.Period, ts, origin int64) (int64, error) {
	width, widthFits := types.Mul128(int64(stride.Days), types.MicrosPerDay).AddInt64(stride.Micros).Int64()
	distance, distanceFits := types.SubInt64(ts, origin)
	switch {
	case !types.IsFiniteTimestamp(ts):
		return ts, nil
	case !types.IsFiniteTimestamp(origin):
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "origin out of range")
	case stride.Months != 0:
		return 0, pgerr.New(pgerr.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years")
	case widthFits && width <= 0:
		return 0, pgerr.New(pgerr.DatetimeFieldOverflow, "stride must be greater than zero")
	case !widthFits || !distanceFits:
		return 0, types.ErrIntervalRange
	}
	_, surplus := types.FloorDiv(distance, width)
	return types.JoinTimestamp(ts/types.MicrosPerDay, ts%types.MicrosPerDay-surplus)
}
