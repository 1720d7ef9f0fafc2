package function

import (
	"math"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	DefineFor("text interval", "timezone($, timestamp) timestamptz", atTimeZone(types.InstantIn))
	DefineFor("text interval", "timezone($, timestamptz) timestamp", atTimeZone(types.LocalIn))
	Define("date_add(timestamptz, interval, text) timestamptz", Lift3(addInZone).takingZone(2))
	Define("date_subtract(timestamptz, interval, text) timestamptz", Lift3(func(c *Call, ts int64, p types.Period, zone []byte) (int64, error) {
		return addInZone(c, ts, reversed(p), zone)
	}).takingZone(2))
	Define("to_timestamp(float8) timestamptz", Checked1(fromUnixSeconds))

	const day, clock = "year int4, month int4, mday int4", "hour int4, min int4, sec float8"
	Define("make_date(year int4, month int4, day int4) date", Lift3(makeDate))
	Define("make_time("+clock+") time", Lift3(makeTime))
	Define("make_timestamp("+day+", "+clock+") timestamp", Lift(makeTimestamp))
	Define("make_timestamptz("+day+", "+clock+") timestamptz stable", Lift(makeTimestamp))
	Define("make_timestamptz("+day+", "+clock+", timezone text) timestamptz stable", Lift(makeTimestamp))
	Define("make_interval(years int4 = 0, months int4 = 0, weeks int4 = 0, days int4 = 0, hours int4 = 0, mins int4 = 0, secs float8 = 0) interval",
		Lift(makeInterval))

	Define("isfinite(date) bool", Pure1(types.IsFiniteDate))
	DefineFor("timestamp timestamptz", "isfinite($) bool", Pure1(types.IsFiniteTimestamp))
	Define("isfinite(interval) bool", Pure1(func(types.Period) bool { return true }))
}

func atTimeZone(convert func(*time.Location, int64) (int64, error)) Function {
	return Lift2(func(c *Call, name []byte, ts int64) (int64, error) {
		if !types.IsFiniteTimestamp(ts) {
			return ts, nil
		}
		zone, err := compiledFrom(c, name, func(name string) (*time.Location, error) {
			if c.Args[0].Type.Base != types.IntervalOID {
				return types.ZoneOrAbbreviation(name)
			}
			p := types.UnpackInterval(name)
			if p.Months != 0 || p.Days != 0 {
				return nil, invalidParameter(`interval time zone "%s" must not include months or days`, c.ArgText(0))
			}
			return time.FixedZone("", int(p.Micros/types.MicrosPerSecond)), nil
		})
		if err != nil {
			return 0, err
		}
		return convert(zone, ts)
	}).takingZone(0).flooring(func(args []types.Value) types.Unit { return inUTC(args[0], types.Microsecond) })
}

func addInZone(c *Call, ts int64, p types.Period, name []byte) (int64, error) {
	zone, err := compiledFrom(c, name, types.ZoneOrAbbreviation)
	if err != nil {
		return 0, err
	}
	return p.AddToTimestamp(ts, zone)
}

func errFieldOverflow(format string, args ...any) error {
	return pgerr.New(pgerr.DatetimeFieldOverflow, format, args...)
}

func fromUnixSeconds(seconds float64) (int64, error) {
	micros := math.RoundToEven((seconds - types.UnixEpochSeconds) * types.MicrosPerSecond)
	switch {
	case math.IsNaN(seconds):
		return 0, errFieldOverflow("timestamp cannot be NaN")
	case math.IsInf(seconds, 1):
		return types.TimestampInfinity, nil
	case math.IsInf(seconds, -1):
		return types.TimestampNegativeInfinity, nil
	case micros < types.MinTimestamp || micros >= types.MaxTimestamp:
		return 0, errFieldOverflow(`timestamp out of range: "%.6g"`, seconds)
	}
	return int64(micros), nil
}

func makeDate(_ *Call, written, month, day int64) (int64, error) {
	year := int(written + types.BoolInt(written < 0))
	if written == 0 || month < 1 || month > 12 || day < 1 || int(day) > types.DaysInMonth(year, int(month)) {
		return 0, errFieldOverflow("date field value out of range: %d-%02d-%02d", year, month, day)
	}
	date := types.DateOf(year, int(month), int(day))
	if date < types.MinDate || date > types.MaxDate {
		return 0, errFieldOverflow("date out of range: %d-%02d-%02d", year, month, day)
	}
	return date, nil
}

func makeTime(_ *Call, hour, minute int64, seconds float64) (int64, error) {
	micros := math.RoundToEven(seconds * types.MicrosPerSecond)
	clock := hour*types.MicrosPerHour + minute*types.MicrosPerMinute + int64(micros)
	if hour < 0 || hour > 24 || minute < 0 || minute > 59 || !(micros >= 0 && micros <= types.MicrosPerMinute) || clock > types.MicrosPerDay {
		return 0, errFieldOverflow("time field value out of range: %d:%02d:%02g", hour, minute, seconds)
	}
	return clock, nil
}

func makeTimestamp(c *Call) (int64, error) {
	date, err := makeDate(c, c.Arg(0).Int, c.Arg(1).Int, c.Arg(2).Int)
	if err != nil {
		return 0, err
	}
	clock, err := makeTime(c, c.Arg(3).Int, c.Arg(4).Int, c.Arg(5).Float)
	zone := c.Zone()
	switch {
	case c.Out.Type.Base == types.TimestampOID:
		zone = time.UTC
	case len(c.Args) > 6 && err == nil:
		zone, err = compiledFrom(c, c.Arg(6).Bytes, types.ZoneOrOffset)
	}
	if err != nil {
		return 0, err
	}
	return types.InstantOf(zone, date, clock)
}

func makeInterval(c *Call) (types.Period, error) {
	ofSeconds := math.RoundToEven(c.Arg(6).Float * types.MicrosPerSecond)
	micros, fits := types.Mul128(c.Arg(4).Int*60+c.Arg(5).Int, types.MicrosPerMinute).AddInt64(int64(ofSeconds)).Int64()
	if !fits || !(math.Abs(ofSeconds) < 1<<63) {
		return types.Period{}, types.ErrIntervalRange
	}
	return types.NewPeriod(c.Arg(0).Int*12+c.Arg(1).Int, c.Arg(2).Int*7+c.Arg(3).Int, micros)
}
