package cell

import (
	"bytes"
	"time"

	"github.com/winnowdb/winnow/internal/value/types"
)

// FirstShortYear is the earliest that two digits can mean, as in PostgreSQL.
const FirstShortYear = 1970

// Moment is a date, a time of day, or both, whose day and month may be yet to be told apart.
type Moment struct {
	HasDate, HasTime bool
	// Zone is an offset, or a name such as CET. NamedZone is set for any name but those of UTC.
	Zone      []byte
	NamedZone bool
	// Fraction holds the decimals of the second, without zeros at their end.
	Fraction []byte
	// ShortYear says that the century was not written.
	ShortYear bool
	// DayFirst is set for the spellings that by custom start with the day: 01.02.2024 and 01-Feb-24.
	DayFirst bool

	parts                [3]part
	hour, minute, second int
}

// part is a third of a date. A month's name has no digits.
type part struct{ value, digits int }

// Date is a day of the calendar.
type Date struct{ Year, Month, Day int }

// ISO recognizes the spellings that programs use, which PostgreSQL reads as they are.
func ISO(text []byte) (hasTime, hasZone, ok bool) {
	if len(text) == len(time.DateOnly) {
		_, ok = types.ParseISODate(text)
		return false, false, ok
	}
	if _, ok = types.ParseISOTimestamp(nil, types.Timestamp, text); !ok {
		return false, false, false
	}
	rest := text[len(time.DateTime):]
	if len(rest) > 0 && rest[0] == '.' {
		rest = rest[1+countDigits(rest[1:]):]
	}
	return true, len(rest) > 0, true
}

// Scan reads text, to which the moment then refers.
func (m *Moment) Scan(text []byte) bool {
	*m = Moment{}
	if n := countDigits(text); n < len(text) && text[n] == ':' {
		return m.scanClock(text) && m.Zone == nil
	}
	rest, ok := m.scanDate(skipWeekday(text))
	if m.HasDate = true; !ok || len(rest) == 0 {
		return ok
	}
	if rest[0] == 'T' {
		return m.scanClock(rest[1:])
	}
	rest = bytes.TrimPrefix(rest, []byte(","))
	return hasPrefix(rest, " ") && m.scanClock(bytes.TrimLeft(rest, " "))
}

func countLetters(text []byte) (n int) {
	for n < len(text) && isLetter(text[n]) {
		n++
	}
	return n
}

// named returns the place from 1 of the English name that word is the first three or more letters of, or 0.
func named(word []byte, names []string) int {
	for i, name := range names {
		if len(word) >= 3 && len(word) <= len(name) && equalFold(word, name[:len(word)]) {
			return i + 1
		}
	}
	return 0
}

func skipWeekday(text []byte) []byte {
	if n := countLetters(text); n > 0 && named(text[:n], types.DayNames) > 0 {
		return bytes.TrimLeft(text[n:], ", ")
	}
	return text
}

func scanPart(text []byte) (p part, rest []byte, ok bool) {
	if n := countLetters(text); n > 0 {
		p.value = named(text[:n], types.MonthNames)
		return p, text[n:], p.value > 0
	}
	p.digits = countDigits(text)
	if p.value, rest = atoi(text[:p.digits]), text[p.digits:]; len(rest) >= 2 && p.digits <= 2 {
		switch string(rest[:2]) {
		case "st", "nd", "rd", "th":
			rest = rest[2:]
		}
	}
	return p, rest, p.digits == 1 || p.digits == 2 || p.digits == 4
}

func (m *Moment) scanDate(text []byte) (rest []byte, ok bool) {
	var separators [2]byte
	for i := range m.parts {
		if m.parts[i], text, ok = scanPart(text); !ok || i == len(separators) {
			break
		}
		if len(text) == 0 || bytes.IndexByte([]byte("-/. ,")[:4+i], text[0]) < 0 {
			return nil, false
		}
		separators[i], text = text[0], bytes.TrimPrefix(text[1:], []byte(" "))
	}
	first, second, third := m.parts[0].digits, m.parts[1].digits, m.parts[2].digits
	dotted := separators[0] == '.'
	m.ShortYear, m.DayFirst = first != 4 && third != 4, second == 0 || dotted && third == 4
	if first == 0 || second == 0 {
		return text, ok
	}
	isVersion := dotted && m.ShortYear && first+second < 4 // as in 1.2.10
	return text, ok && separators[0] == separators[1] && separators[0] != ' ' && !isVersion
}

// Date returns the day that the moment falls on, if a date that does not show its order has the given one.
func (m *Moment) Date(order types.DateOrder) (d Date, ok bool) {
	switch {
	case !m.HasDate:
		return d, true
	case m.parts[0].digits == 4:
		order = types.YMD
	case m.parts[0].digits == 0:
		order = types.MDY
	case m.parts[1].digits == 0 && (order == types.MDY || m.parts[0].digits == 1 || !m.ShortYear):
		order = types.DMY
	}
	places := [...][3]int{types.MDY: {2, 0, 1}, types.DMY: {2, 1, 0}, types.YMD: {0, 1, 2}}[order]
	year, month, day := m.parts[places[0]], m.parts[places[1]], m.parts[places[2]]
	if d = (Date{year.value, month.value, day.value}); year.digits == 2 {
		d.Year = FirstShortYear + (d.Year+100-FirstShortYear%100)%100
	}
	return d, year.digits >= 2 && month.digits <= 2 && (day.digits == 1 || day.digits == 2) &&
		d.Year > 0 && d.Month >= 1 && d.Month <= 12 && d.Day >= 1 && d.Day <= types.DaysInMonth(d.Year, d.Month)
}

// sixtieths reads a colon and two digits.
func sixtieths(text []byte) (n int, rest []byte, ok bool) {
	if !hasPrefix(text, ":") || countDigits(text[1:]) != 2 || text[1] > '5' {
		return 0, text, false
	}
	return atoi(text[1:3]), text[3:], true
}

func skipSpace(text []byte) []byte {
	return bytes.TrimPrefix(bytes.TrimPrefix(text, []byte(" ")), []byte("\u202f"))
}

func (m *Moment) scanClock(text []byte) (ok bool) {
	n := countDigits(text)
	m.HasTime, m.hour = true, atoi(text[:n])
	if m.minute, text, ok = sixtieths(text[n:]); !ok || n == 0 || n > 2 || m.hour > 23 {
		return false
	}
	if m.second, text, ok = sixtieths(text); ok && len(text) > 1 && (text[0] == '.' || text[0] == ',') && isDigit(text[1]) {
		n = 1 + countDigits(text[1:])
		m.Fraction, text = bytes.TrimRight(text[1:n], "0"), text[n:]
	}
	text = skipSpace(text)
	if half := text[:countLetters(text)]; equalFold(half, "am") || equalFold(half, "pm") {
		if m.hour < 1 || m.hour > 12 {
			return false
		}
		m.hour, text = m.hour%12+12*int(types.BoolInt(equalFold(half, "pm"))), skipSpace(text[len(half):])
	}
	return len(text) == 0 || m.scanZone(text)
}

func (m *Moment) scanZone(text []byte) bool {
	const maxOffsetHours = 15
	switch m.Zone = text; {
	case string(text) == "Z" || string(text) == "UTC" || string(text) == "GMT":
		return true
	case isLetter(text[0]):
		m.NamedZone = true
		return countLetters(text) >= 2 && !equalFold(text, "bc") && !equalFold(text, "ad") && !bytes.ContainsAny(text, " .")
	case text[0] != '+' && text[0] != '-' || countDigits(text[1:]) < 2 || atoi(text[1:3]) > maxOffsetHours:
		return false
	}
	minutes := bytes.TrimPrefix(text[3:], []byte(":"))
	return len(text) == 3 || len(minutes) == 2 && countDigits(minutes) == 2 && minutes[0] <= '5'
}

// AtMidnight reports whether the time of day, if there is one, is zero.
func (m *Moment) AtMidnight() bool { return m.hour+m.minute+m.second+len(m.Fraction) == 0 }

// Append spells the moment, on a day that Date gave, in ISO's way.
func (m *Moment) Append(dst []byte, d Date) []byte {
	two := func(n int) { dst = append(dst, byte('0'+n/10), byte('0'+n%10)) }
	after := func(separator byte, n int) { dst = append(dst, separator); two(n) }
	if m.HasDate {
		two(d.Year / 100)
		two(d.Year % 100)
		after('-', d.Month)
		after('-', d.Day)
		if !m.HasTime {
			return dst
		}
		dst = append(dst, ' ')
	}
	two(m.hour)
	after(':', m.minute)
	after(':', m.second)
	if len(m.Fraction) > 0 {
		dst = append(append(dst, '.'), m.Fraction...)
	}
	if len(m.Zone) > 1 && isLetter(m.Zone[0]) {
		dst = append(dst, ' ')
	}
	return append(dst, m.Zone...)
}
