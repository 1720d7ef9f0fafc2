package function

import (
	"context"
	"time"

	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	ofNow := func(convert func(c *call, now int64) int64) Function {
		return lift(func(c *call) (int64, error) { return convert(c, types.TimestampFromTime(c.Now)), nil }).stable().infallible()
	}
	define("now transaction_timestamp() timestamptz", ofNow(func(_ *call, now int64) int64 { return now }))
	define("current_date() date", ofNow(func(c *call, now int64) int64 { return dateAt(c.Zone(), now) }))
	define("localtimestamp() timestamp", ofNow(func(c *call, now int64) int64 { return types.ToLocal(c.Zone(), now) }))
	define("localtime() time", ofNow(func(c *call, now int64) int64 { return clockAt(c.Zone(), now).Int }))
	define("statement_timestamp() timestamptz", ofNow(func(c *call, _ int64) int64 { return types.TimestampFromTime(c.StatementTime) }))
	define("clock_timestamp() timestamptz volatile", ofNow(func(*call, int64) int64 { return types.TimestampFromTime(time.Now()) }))
	define("timeofday() text volatile infallible", lift(func(c *call) (string, error) {
		return time.Now().In(c.Zone()).Format("Mon Jan 02 15:04:05.000000 2006 MST"), nil
	}))

	define("pg_sleep(float8) void volatile", lift1(sleep))
	define("pg_sleep_for(interval) void volatile", lift1(func(c *call, p types.Period) (string, error) {
		return sleep(c, (float64(p.Months)*types.DaysPerMonth+float64(p.Days))*types.SecondsPerDay+float64(p.Micros)/types.MicrosPerSecond)
	}))
	define("pg_sleep_until(timestamptz) void volatile", lift1(func(c *call, until int64) (string, error) {
		return sleep(c, (float64(until)-float64(types.TimestampFromTime(time.Now())))/types.MicrosPerSecond)
	}))
}

const longestSleepSeconds = 1 << 32

func sleep(c *call, seconds float64) (string, error) {
	if !(seconds > 0) {
		return "", nil
	}
	statement := c.Context
	if statement == nil {
		statement = context.Background()
	}
	select {
	case <-time.After(time.Duration(min(seconds, longestSleepSeconds) * float64(time.Second))):
	case <-statement.Done():
	}
	return "", statement.Err()
}
