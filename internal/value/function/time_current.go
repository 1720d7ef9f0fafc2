package function

import (
	"context"
	"time"

	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	ofNow := func(convert func(c *Call, now int64) int64) Function {
		return Lift(func(c *Call) (int64, error) { return convert(c, types.TimestampFromTime(c.Now)), nil }).AsStable().AsInfallible()
	}
	Define("now transaction_timestamp() timestamptz", ofNow(func(_ *Call, now int64) int64 { return now }))
	Define("current_date() date", ofNow(func(c *Call, now int64) int64 { return types.DateAt(c.Zone(), now) }))
	Define("localtimestamp() timestamp", ofNow(func(c *Call, now int64) int64 { return types.ToLocal(c.Zone(), now) }))
	Define("localtime() time", ofNow(func(c *Call, now int64) int64 { return types.ClockAt(c.Zone(), now).Int }))
	Define("statement_timestamp() timestamptz", ofNow(func(c *Call, _ int64) int64 { return types.TimestampFromTime(c.StatementTime) }))
	Define("clock_timestamp() timestamptz volatile", ofNow(func(*Call, int64) int64 { return types.TimestampFromTime(time.Now()) }))
	Define("timeofday() text volatile infallible", Lift(func(c *Call) (string, error) {
		return time.Now().In(c.Zone()).Format("Mon Jan 02 15:04:05.000000 2006 MST"), nil
	}))

	Define("pg_sleep(float8) void volatile", Lift1(sleep))
	Define("pg_sleep_for(interval) void volatile", Lift1(func(c *Call, p types.Period) (string, error) {
		return sleep(c, (float64(p.Months)*types.DaysPerMonth+float64(p.Days))*types.SecondsPerDay+float64(p.Micros)/types.MicrosPerSecond)
	}))
	Define("pg_sleep_until(timestamptz) void volatile", Lift1(func(c *Call, until int64) (string, error) {
		return sleep(c, (float64(until)-float64(types.TimestampFromTime(time.Now())))/types.MicrosPerSecond)
	}))
}

const longestSleepSeconds = 1 << 32

func sleep(c *Call, seconds float64) (string, error) {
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
