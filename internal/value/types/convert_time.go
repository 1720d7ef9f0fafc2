package types

import (
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

var errDateForTimestamp = pgerr.New(pgerr.DatetimeFieldOverflow, "date out of range for timestamp")

// StartOfDate returns the instant at which a day begins in a zone.
func StartOfDate(zone *time.Location, date int64) (int64, error) {
	switch date {
	case DateInfinity:
		return TimestampInfinity, nil
	case DateNegativeInfinity:
		return TimestampNegativeInfinity, nil
	}
	ts, err := InstantOf(zone, date, 0)
	if err != nil {
		return 0, errDateForTimestamp
	}
	return ts, nil
}

// DateAt returns a zone's date at an instant.
func DateAt(zone *time.Location, ts int64) int64 {
	switch ts {
	case TimestampInfinity:
		return DateInfinity
	case TimestampNegativeInfinity:
		return DateNegativeInfinity
	}
	date, _ := SplitTimestamp(ToLocal(zone, ts))
	return date
}

// ClockAt returns a zone's time of day at an instant, or NULL if that is infinite.
func ClockAt(zone *time.Location, ts int64) Value {
	if !IsFiniteTimestamp(ts) {
		return Null
	}
	return IntValue(TimeOfDay(ToLocal(zone, ts)))
}

// TimeOfDay drops the whole days.
func TimeOfDay(micros int64) int64 {
	_, clock := SplitTimestamp(micros)
	return clock
}

// InstantIn returns when a zone's clocks show a timestamp.
func InstantIn(zone *time.Location, local int64) (int64, error) {
	if !IsFiniteTimestamp(local) {
		return local, nil
	}
	return FromLocal(zone, local)
}

// LocalIn returns what a zone's clocks show at an instant.
func LocalIn(zone *time.Location, instant int64) (int64, error) {
	if !IsFiniteTimestamp(instant) {
		return instant, nil
	}
	return CheckTimestamp(ToLocal(zone, instant))
}
