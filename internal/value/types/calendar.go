package types

import (
	"math"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Lengths of time. Comparison of intervals counts a month as 30 days.
const (
	MicrosPerSecond = 1_000_000
	MicrosPerMinute = 60 * MicrosPerSecond
	MicrosPerHour   = 60 * MicrosPerMinute
	MicrosPerDay    = 24 * MicrosPerHour
	SecondsPerDay   = 86400
	DaysPerMonth    = 30
)

// The epoch, 2000-01-01, counted from the Unix epoch and as a Julian day.
const (
	UnixEpochDays    = 10957
	UnixEpochSeconds = UnixEpochDays * SecondsPerDay
	UnixEpochMicros  = UnixEpochDays * MicrosPerDay
	JulianEpoch      = 2451545
)

// The infinities, and the finite ranges: from 4714-11-24 BC to the years 5874897 and 294276.
const (
	DateInfinity              = math.MaxInt32
	DateNegativeInfinity      = math.MinInt32
	TimestampInfinity         = math.MaxInt64
	TimestampNegativeInfinity = math.MinInt64

	MinDate          = -JulianEpoch
	MaxDate          = 2145031948
	MaxTimestampDate = 106751982
	MinTimestamp     = MinDate * MicrosPerDay
	MaxTimestamp     = (MaxTimestampDate+1)*MicrosPerDay - 1
)

// The errors for a result outside its type.
var (
	ErrDateRange      = pgerr.New(pgerr.DatetimeFieldOverflow, "date out of range")
	ErrTimestampRange = pgerr.New(pgerr.DatetimeFieldOverflow, "timestamp out of range")
	ErrIntervalRange  = pgerr.New(pgerr.DatetimeFieldOverflow, "interval out of range")
)

// IsFiniteDate reports whether a date is neither infinity.
func IsFiniteDate(date int64) bool { return date != DateInfinity && date != DateNegativeInfinity }

// IsFiniteTimestamp reports whether a timestamp is neither infinity.
func IsFiniteTimestamp(ts int64) bool {
	return ts != TimestampInfinity && ts != TimestampNegativeInfinity
}

// CheckTimestamp returns ts, and an error unless it is finite and in range.
func CheckTimestamp(ts int64) (int64, error) {
	if ts < MinTimestamp || ts > MaxTimestamp {
		return 0, ErrTimestampRange
	}
	return ts, nil
}

// The calendar is counted in years that start on 1 March, from a point far enough back that all is unsigned.
const (
	daysPer400Years = 146097
	shiftCycles     = 1 << 24
	shiftYears      = 400 * shiftCycles
	shiftDays       = daysPer400Years*shiftCycles + 730425
)

// DateOf returns the date of a day in the Gregorian calendar, where year 0 is 1 BC. The day may pass the month's end.
func DateOf(year, month, day int) int64 {
	y, m := uint64(year+shiftYears), uint64(month)
	if month <= 2 {
		y, m = y-1, m+12
	}
	return int64(y*365+y/4-y/100+y/400+(153*(m-3)+2)/5) + int64(day-1) - shiftDays
}

// Civil is the inverse of DateOf.
func Civil(date int64) (year, month, day int) {
	quarters := 4*uint64(date+shiftDays) + 3
	century, inCentury := quarters/daysPer400Years, uint32(quarters%daysPer400Years)|3
	dayOfYear := inCentury % 1461 / 4
	m := (5*dayOfYear + 2) / 153
	nextYear := int(BoolInt(m >= 10))
	return int(100*century) + int(inCentury/1461) - shiftYears + nextYear, int(m) + 3 - 12*nextYear, int(dayOfYear-(153*m+2)/5) + 1
}

// DaysInMonth returns the length of a month.
func DaysInMonth(year, month int) int {
	if month == 2 {
		return 28 + int(BoolInt(year%4 == 0 && (year%100 != 0 || year%400 == 0)))
	}
	return 30 + (month+month>>3)&1
}

// Weekday returns the day of the week, from 0 for Sunday.
func Weekday(date int64) int {
	_, day := FloorDiv(date+6, 7)
	return int(day)
}

// SplitTimestamp returns the date and time of a finite timestamp.
func SplitTimestamp(ts int64) (date, micros int64) { return FloorDiv(ts, MicrosPerDay) }

// JoinTimestamp returns the timestamp some microseconds after the start of a date.
func JoinTimestamp(date, micros int64) (int64, error) {
	ts, ok := Mul128(date, MicrosPerDay).AddInt64(micros).Int64()
	if !ok {
		return 0, ErrTimestampRange
	}
	return CheckTimestamp(ts)
}

// TimestampFromTime returns the instant t as a timestamptz.
func TimestampFromTime(t time.Time) int64 {
	return (t.Unix()-UnixEpochSeconds)*MicrosPerSecond + int64(t.Nanosecond()/1000)
}

// TimeFromTimestamp returns a finite timestamp as a time in UTC.
func TimeFromTimestamp(ts int64) time.Time {
	seconds, micros := FloorDiv(ts, MicrosPerSecond)
	return time.Unix(seconds+UnixEpochSeconds, micros*1000).UTC()
}

// ZoneOffset returns the microseconds by which a zone is ahead of UTC at an instant.
func ZoneOffset(zone *time.Location, instant int64) int64 {
	if zone == time.UTC {
		return 0
	}
	_, seconds := TimeFromTimestamp(instant).In(zone).Zone()
	return int64(seconds) * MicrosPerSecond
}

// ToLocal returns what a zone's clocks show at a finite instant.
func ToLocal(zone *time.Location, instant int64) int64 { return instant + ZoneOffset(zone, instant) }

// LocalOffset returns the offset under which to read a zone's clock.
// A time that was skipped takes the offset before the change, and one that came twice the offset after it.
func LocalOffset(zone *time.Location, local int64) int64 {
	before, after := ZoneOffset(zone, local-MicrosPerDay), ZoneOffset(zone, local+MicrosPerDay)
	if before == after || ZoneOffset(zone, local-after) == after {
		return after
	}
	return before
}

// FromLocal returns the instant at which a zone's clocks show a finite timestamp.
func FromLocal(zone *time.Location, local int64) (int64, error) {
	return CheckTimestamp(local - LocalOffset(zone, local))
}

// InstantOf is FromLocal for a date and a time of day, which need not be in range themselves.
func InstantOf(zone *time.Location, date, clock int64) (int64, error) {
	if date < MinDate-1 || date > MaxTimestampDate+1 {
		return 0, ErrTimestampRange
	}
	return FromLocal(zone, date*MicrosPerDay+clock)
}
