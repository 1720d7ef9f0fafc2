package function

import (
	"math"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	defineFor("text interval", "timezone($, timestamp) timestamptz", atTimeZone(instantIn))
	defineFor("text interval", "timezone($, timestamptz) timestamp", atTimeZone(localIn))
	define("date_add(timestamptz, interval, text) timestamptz", lift3(addInZone))
	define("date_subtract(timestamptz, interval, text) timestamptz", lift3(func(c *call, ts int64, p types.Period, zone []byte) (int64, error) {
		return addInZone(c, ts, reversed(p), zone)
	}))
	define("to_timestamp(float8) timestamptz", checked1(fromUnixSeconds))

	const day, clock = "year int4, month int4, mday int4", "hour int4, min int4, sec float8"
	define("make_date(year int4, month int4, day int4) date", lift3(makeDate))
	define("make_time("+clock+") time", lift3(makeTime))
	define("make_timestamp("+day+", "+clock+") timestamp", lift(makeTimestamp))
	define("make_timestamptz("+day+", "+clock+") timestamptz stable", lift(makeTimestamp))
	define("make_timestamptz("+day+", "+clock+", timezone text) timestamptz stable", lift(makeTimestamp))
	define("make_interval(years int4 = 0, months int4 = 0, weeks int4 = 0, days int4 = 0, hours int4 = 0, mins int4 = 0, secs float8 = 0) interval",
		lift(makeInterval))

	define("isfinite(date) bool", pure1(types.IsFiniteDate))
	defineFor("timestamp timestamptz", "isfinite($) bool", pure1(types.IsFiniteTimestamp))
	define("isfinite(interval) bool", pure1(func(types.Period) bool { return true }))
}

func atTimeZone(convert func(*time.Location, int64) (int64, error)) Function {
	return lift2(func(c *call, name []byte, ts int64) (int64, error) {
		if !types.IsFiniteTimestamp(ts) {
			return ts, nil
		}
		zone, err := compiledFrom(c, name, func(name string) (*time.Location, error) {
			if c.args[0].Type.Base != types.IntervalOID {
				return types.ZoneOrAbbreviation(name)
			}
			p := types.UnpackInterval(name)
			if p.Months != 0 || p.Days != 0 {
				return nil, invalidParameter(`interval time zone "%s" must not include months or days`, c.argText(0))
			}
			return time.FixedZone("", int(p.Micros/types.MicrosPerSecond)), nil
		})
		if err != nil {
			return 0, err
		}
		return convert(zone, ts)
	})
}

func addInZone(c *call, ts int64, p types.Period, name []byte) (int64, error) {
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

func makeDate(_ *call, written, month, day int64) (int64, error) {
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

func makeTime(_ *call, hour, minute int64, seconds float64) (int64, error) {
	micros := math.RoundToEven(seconds * types.MicrosPerSecond)
	clock := hour*types.MicrosPerHour + minute*types.MicrosPerMinute + int64(micros)
	if hour < 0 || hour > 24 || minute < 0 || minute > 59 || !(micros >= 0 && micros <= types.MicrosPerMinute) || clock > types.MicrosPerDay {
		return 0, errFieldOverflow("time field value out of range: %d:%02d:%02g", hour, minute, seconds)
	}
	return clock, nil
}

func makeTimestamp(c *call) (int64, error) {
	date, err := makeDate(c, c.arg(0).Int, c.arg(1).Int, c.arg(2).Int)
	if err != nil {
		return 0, err
	}
	clock, err := makeTime(c, c.arg(3).Int, c.arg(4).Int, c.arg(5).Float)
	zone := c.Zone()
	switch {
	case c.out.Type.Base == types.TimestampOID:
		zone = time.UTC
	case len(c.args) > 6 && err == nil:
		zone, err = compiledFrom(c, c.arg(6).Bytes, types.ZoneOrOffset)
	}
	if err != nil {
		return 0, err
	}
	return types.InstantOf(zone, date, clock)
}

func makeInterval(c *call) (types.Period, error) {
	ofSeconds := math.RoundToEven(c.arg(6).Float * types.MicrosPerSecond)
	micros, fits := types.Mul128(c.arg(4).Int*60+c.arg(5).Int, types.MicrosPerMinute).AddInt64(int64(ofSeconds)).Int64()
	if !fits || !(math.Abs(ofSeconds) < 1<<63) {
		return types.Period{}, types.ErrIntervalRange
	}
	return types.NewPeriod(c.arg(0).Int*12+c.arg(1).Int, c.arg(2).Int*7+c.arg(3).Int, micros)
}
