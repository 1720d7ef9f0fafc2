package types

import (
	"fmt"
	"time"
)

// This file prints dates in the formats of DateStyle other than ISO.

// yearAndEra returns a year as it is written.
func yearAndEra(year int) (int, string) {
	if year <= 0 {
		return 1 - year, " BC"
	}
	return year, ""
}

// appendStyledDay appends a date without its era, which it returns.
func appendStyledDay(dst []byte, env *Env, date int64) (_ []byte, era string) {
	year, first, second := Civil(date)
	if env.DateOrder == DMY || env.DateFormat == GermanDates {
		first, second = second, first
	}
	year, era = yearAndEra(year)
	separator := [...]byte{SQLDates: '/', PostgresDates: '-', GermanDates: '.'}[env.DateFormat]
	return fmt.Appendf(dst, "%02d%c%02d%c%04d", first, separator, second, separator, year), era
}

// appendStyledTimestamp shows the abbreviation of a zone, if given one.
func appendStyledTimestamp(dst []byte, env *Env, zone *time.Location, ts int64) []byte {
	var abbreviation, era string
	if zone != nil {
		abbreviation, _ = TimeFromTimestamp(ts).In(zone).Zone()
		abbreviation, ts = " "+abbreviation, ToLocal(zone, ts)
	}
	date, clock := SplitTimestamp(ts)
	if env.DateFormat != PostgresDates {
		dst, era = appendStyledDay(dst, env, date)
		return append(appendClock(append(dst, ' '), uint64(clock)), abbreviation+era...)
	}
	year, month, day := Civil(date)
	first, second := MonthNames[month-1][:3], fmt.Sprintf("%02d", day)
	if env.DateOrder == DMY {
		first, second = second, first
	}
	year, era = yearAndEra(year)
	dst = fmt.Appendf(dst, "%s %s %s ", DayNames[TimeFromTimestamp(ts).UTC().Weekday()][:3], first, second)
	return fmt.Appendf(appendClock(dst, uint64(clock)), " %04d%s%s", year, abbreviation, era)
}
