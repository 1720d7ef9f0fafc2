package types

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

func appendTwoDigits(dst []byte, n uint64) []byte { return append(dst, '0'+byte(n/10), '0'+byte(n%10)) }

func appendInfinity(dst []byte, sign int64) []byte {
	if sign < 0 {
		dst = append(dst, '-')
	}
	return append(dst, "infinity"...)
}

// appendDay appends a date without its era, which it returns.
func appendDay(dst []byte, date int64) (_ []byte, era string) {
	year, month, day := Civil(date)
	if year <= 0 {
		year, era = 1-year, " BC"
	}
	if year > 9999 {
		dst = strconv.AppendInt(dst, int64(year/10000), 10)
	}
	dst = appendTwoDigits(appendTwoDigits(dst, uint64(year)/100%100), uint64(year)%100)
	dst = appendTwoDigits(append(dst, '-'), uint64(month))
	return appendTwoDigits(append(dst, '-'), uint64(day)), era
}

func appendDate(dst []byte, env *Env, date int64) []byte {
	if !IsFiniteDate(date) {
		return appendInfinity(dst, date)
	}
	if env != nil && env.DateFormat != ISODates {
		dst, era := appendStyledDay(dst, env, date)
		return append(dst, era...)
	}
	dst, era := appendDay(dst, date)
	return append(dst, era...)
}

func appendClock(dst []byte, micros uint64) []byte {
	seconds := micros / MicrosPerSecond
	if seconds >= 100*3600 {
		dst = strconv.AppendUint(dst, seconds/(100*3600), 10)
	}
	dst = append(appendTwoDigits(dst, seconds/3600%100), ':')
	dst = append(appendTwoDigits(dst, seconds/60%60), ':')
	return appendFraction(appendTwoDigits(dst, seconds%60), micros%MicrosPerSecond)
}

func appendFraction(dst []byte, micros uint64) []byte {
	if micros == 0 {
		return dst
	}
	dst = appendTwoDigits(appendTwoDigits(appendTwoDigits(append(dst, '.'), micros/10000), micros/100%100), micros%100)
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

// appendTimestamp shows an offset only if given a zone.
func appendTimestamp(dst []byte, env *Env, zone *time.Location, ts int64) []byte {
	if !IsFiniteTimestamp(ts) {
		return appendInfinity(dst, ts)
	}
	if env != nil && env.DateFormat != ISODates {
		return appendStyledTimestamp(dst, env, zone, ts)
	}
	var offset int64
	if zone != nil {
		offset = ZoneOffset(zone, ts)
	}
	date, clock := SplitTimestamp(ts + offset)
	dst, era := appendDay(dst, date)
	dst = appendClock(append(dst, ' '), uint64(clock))
	if zone != nil {
		dst = AppendZoneOffset(dst, offset)
	}
	return append(dst, era...)
}

// AppendZoneOffset appends an offset in microseconds as +05, +05:30 or -00:25:21.
func AppendZoneOffset(dst []byte, offset int64) []byte {
	dst = appendClock(append(dst, "+-"[BoolInt(offset < 0)]), magnitudeOf(offset))
	for _, unit := range [...]int64{MicrosPerMinute, MicrosPerHour} {
		if offset%unit == 0 {
			dst = dst[:len(dst)-len(":00")]
		}
	}
	return dst
}

func magnitudeOf(i int64) uint64 { return uint64(max(i, -i)) }

// parts returns the years, months, days, hours, minutes and microseconds.
func (p Period) parts() [6]int64 {
	return [...]int64{int64(p.Months / 12), int64(p.Months % 12), int64(p.Days),
		p.Micros / MicrosPerHour, p.Micros % MicrosPerHour / MicrosPerMinute, p.Micros % MicrosPerMinute}
}

var intervalPartNames = [...]string{"year", "mon", "day", "hour", "min", "sec"}

func partText(index int, value int64) string {
	if index < len(intervalPartNames)-1 {
		return strconv.FormatInt(value, 10)
	}
	return strings.TrimSuffix(strings.TrimRight(string(AppendScaled(nil, value, MaxTimePrecision)), "0"), ".")
}

func (p Period) appendText(dst []byte, style IntervalStyle) []byte {
	switch style {
	case ISOIntervals:
		return p.appendISO(dst)
	case VerboseIntervals:
		return p.appendVerbose(dst)
	case StandardIntervals:
		return p.appendStandard(dst)
	}
	parts, previous := p.parts(), int64(0)
	separate := func(value int64) {
		if previous != 0 {
			dst = append(dst, ' ')
		}
		if previous < 0 && value > 0 {
			dst = append(dst, '+')
		}
		previous = value
	}
	for i, value := range parts[:3] {
		if value != 0 {
			separate(value)
			dst = append(append(strconv.AppendInt(dst, value, 10), ' '), intervalPartNames[i]...)
			dst = append(dst, "s"[:BoolInt(value != 1)]...)
		}
	}
	if previous == 0 || p.Micros != 0 {
		separate(p.Micros)
		dst = appendClock(append(dst, "-"[:BoolInt(p.Micros < 0)]...), magnitudeOf(p.Micros))
	}
	return dst
}

func (p Period) appendISO(dst []byte) []byte {
	if p == (Period{}) {
		return append(dst, "PT0S"...)
	}
	dst = append(dst, 'P')
	for i, value := range p.parts() {
		if i == 3 && p.Micros != 0 {
			dst = append(dst, 'T')
		}
		if value != 0 {
			dst = append(append(dst, partText(i, value)...), "YMDHMS"[i])
		}
	}
	return dst
}

func (p Period) appendVerbose(dst []byte) []byte {
	dst = append(dst, '@')
	var sign int64
	for i, value := range p.parts() {
		if value == 0 {
			continue
		}
		if sign == 0 {
			sign = 1 | value>>63
		}
		text := partText(i, value*sign)
		singular := text == "1" || text == "-1" && intervalPartNames[i] == "sec"
		dst = fmt.Appendf(dst, " %s %s%s", text, intervalPartNames[i], "s"[BoolInt(singular):])
	}
	return append(dst, [...]string{" ago", " 0", ""}[sign+1]...)
}

func (p Period) appendStandard(dst []byte) []byte {
	negative, positive := p.Months < 0 || p.Days < 0 || p.Micros < 0, p.Months > 0 || p.Days > 0 || p.Micros > 0
	months, days := magnitudeOf(int64(p.Months)), magnitudeOf(int64(p.Days))
	clock := strings.TrimPrefix(string(appendClock(nil, magnitudeOf(p.Micros))), "0")
	minus := "-"[:BoolInt(negative)]
	switch {
	case !negative && !positive:
		return append(dst, '0')
	case negative && positive || months != 0 && (days != 0 || p.Micros != 0):
		return fmt.Appendf(dst, "%c%d-%d %+d %c%s", "+-"[BoolInt(p.Months < 0)], months/12, months%12, p.Days, "+-"[BoolInt(p.Micros < 0)], clock)
	case months != 0:
		return fmt.Appendf(dst, "%s%d-%d", minus, months/12, months%12)
	case days != 0:
		return fmt.Appendf(dst, "%s%d %s", minus, days, clock)
	}
	return append(dst, minus+clock...)
}
