package types

import (
	"math"
	"strings"
	"time"
)

// dateParts is a set of the things that a text can give, each at most once.
type dateParts uint16

const (
	hasYear dateParts = 1 << iota
	hasMonth
	hasDay
	hasClock
	hasZone
	hasEra
	hasMeridiem
	hasWeekday
	hasSpecial
	hasDate = hasYear | hasMonth | hasDay
)

// dateReader gathers a date and a time from fields in any order, by the rules of the manual's appendix B.
type dateReader struct {
	env *Env
	// timeOnly reads a bare number as a time of day.
	timeOnly bool

	has                         dateParts
	repeated                    bool
	year, month, day, dayOfYear int
	clock                       clock
	zone                        *time.Location
	offset                      int64
	// label is the word, t or j, that says how to read the next field.
	label, special, meridiem          string
	namedMonth, shortYear, julian, bc bool
	// needsDate is set by the zone of a place, whose offset has changed over time.
	needsDate bool
}

func parseDateTime(env *Env, t Type, text string) (int64, error) {
	if date, ok := ParseISODate([]byte(text)); ok && t.Base == DateOID {
		return date, nil
	}
	if ts, ok := ParseISOTimestamp(env, t, []byte(text)); ok && t.Base != DateOID && t.Base != TimeOID {
		return ts, nil
	}
	r := dateReader{env: env, timeOnly: t.Base == TimeOID}
	value, err := r.parse(t, text)
	return value, explainTimeFault(err, t, text)
}

func (r *dateReader) parse(t Type, text string) (int64, error) {
	fields, err := splitTimeFields(text)
	for i := 0; err == nil && i < len(fields); i++ {
		if err = r.read(fields[i], fields[i+1:]); err == nil && r.repeated {
			err = errTimeSyntax
		}
	}
	if err == nil {
		err = r.settle()
	}
	if err != nil {
		return 0, err
	}
	clock, _ := r.clock.total()
	switch {
	case r.timeOnly && (r.has&hasClock == 0 || r.special != "" || r.has&hasDate != 0 && r.has&hasDate != hasDate):
		return 0, errTimeSyntax
	case r.timeOnly && r.needsDate && r.has&hasDate == 0:
		return 0, errTimeSyntax
	case r.timeOnly:
		return clock, nil
	case r.special != "":
		return specialDateTime(t, r.special), nil
	case r.has&hasDate != hasDate:
		return 0, errTimeSyntax
	}
	date := DateOf(r.year, r.month, r.day)
	switch {
	case t.Base == DateOID && (date < MinDate || date > MaxDate):
		return 0, ErrDateRange
	case t.Base == DateOID:
		return date, nil
	case t.Base == TimestampOID:
		return JoinTimestamp(date, clock)
	case r.has&hasZone == 0:
		return InstantOf(r.env.Zone(), date, clock)
	case r.zone != nil:
		return InstantOf(r.zone, date, clock-r.offset)
	}
	return JoinTimestamp(date, clock-r.offset)
}

func specialDateTime(t Type, word string) int64 {
	values := [...]int64{-UnixEpochMicros, TimestampNegativeInfinity, TimestampInfinity}
	if t.Base == DateOID {
		values = [...]int64{-UnixEpochDays, DateNegativeInfinity, DateInfinity}
	}
	switch word {
	case "epoch":
		return values[0]
	case "-infinity":
		return values[1]
	}
	return values[2]
}

func (r *dateReader) claim(parts dateParts) {
	r.repeated = r.repeated || r.has&parts != 0
	r.has |= parts
}

func (r *dateReader) read(field timeField, following []timeField) (err error) {
	label := r.label
	r.label = ""
	switch {
	case label == "j" && (field.kind == numberField || field.kind == compoundField):
		return r.readJulian(field.text)
	case label == "j", label == "t" && (field.kind == wordField || field.kind == signedField):
		return errTimeSyntax
	case field.kind == clockField:
		r.claim(hasClock)
		if r.clock, err = parseClock(field.text, false); err == nil && r.clock.hour > 24 {
			err = errTimeField
		}
		return err
	case field.kind == signedField:
		return r.readOffset(field.text)
	case field.kind == wordField:
		return r.readWord(field.text)
	}
	clockExpected := label == "t" || r.timeOnly && (r.has != 0 || len(following) == 0 ||
		following[0].kind != clockField && following[len(following)-1].kind != compoundField)
	switch {
	case field.kind == numberField && (clockExpected || r.timeOnly && !strings.Contains(field.text, ".")):
		return r.readRun(field.text, true)
	case field.kind == numberField:
		return r.readLoneNumber(field.text)
	case !clockExpected && r.has&(hasMonth|hasDay) != hasMonth|hasDay:
		return r.readDate(field.text)
	case !isDigit(field.text[0]):
		r.claim(hasZone)
		r.zone, err = zoneByName(field.text)
		r.needsDate = strings.Contains(field.text, "/") && !strings.HasPrefix(field.text, "etc/")
		return err
	}
	at := strings.IndexByte(field.text, '-')
	if at < 0 {
		return errTimeSyntax
	}
	if err := r.readOffset(field.text[at:]); err != nil {
		return err
	}
	return r.readRun(field.text[:at], true)
}

func (r *dateReader) setDate(date int64) {
	r.claim(hasDate)
	r.year, r.month, r.day = Civil(date)
	r.julian = true
}

func (r *dateReader) readJulian(text string) error {
	day, rest, ok := cutNumber(text)
	if !ok || day > math.MaxInt32 {
		return errTimeField
	}
	r.setDate(day - JulianEpoch)
	if strings.HasPrefix(rest, "-") {
		return r.readOffset(rest)
	}
	fraction, err := parseFraction(rest)
	if rest != "" {
		r.claim(hasClock)
		r.clock.micros = int64(fraction * MicrosPerDay)
	}
	return err
}

func (r *dateReader) readOffset(text string) error {
	r.claim(hasZone)
	hours, rest, ok := cutNumber(text[1:])
	var smaller [2]int64
	if rest == "" && len(text) > len("+00") {
		hours, smaller[0] = hours/100, hours%100
	}
	for i := 0; i < len(smaller) && ok && strings.HasPrefix(rest, ":"); i++ {
		smaller[i], rest, ok = cutNumber(rest[1:])
	}
	switch {
	case !ok || hours > maxOffsetHours || smaller[0] > 59 || smaller[1] > 59:
		return errDisplacement
	case rest != "":
		return errTimeSyntax
	}
	if r.offset = (hours*3600 + smaller[0]*60 + smaller[1]) * MicrosPerSecond; text[0] == '-' {
		r.offset = -r.offset
	}
	return nil
}

func (r *dateReader) readWord(word string) (err error) {
	now := TimestampFromTime(r.env.Now)
	today, clockNow := SplitTimestamp(ToLocal(r.env.Zone(), now))
	switch word {
	case "at", "on":
	case "t", "j", "jd", "julian":
		r.label = word[:1]
	case "am", "pm":
		r.claim(hasMeridiem)
		r.meridiem = word
	case "ad", "bc":
		r.claim(hasEra)
		r.bc = word == "bc"
	case "dst":
		r.repeated = r.repeated || r.has&hasZone == 0
		r.offset += MicrosPerHour
	case "epoch", "infinity", "+infinity", "-infinity":
		r.claim(hasSpecial)
		r.special = word
	case "now":
		r.setDate(today)
		r.claim(hasClock | hasZone)
		r.clock.micros, r.offset = clockNow, ZoneOffset(r.env.Zone(), now)
	case "yesterday", "today", "tomorrow":
		r.setDate(today + BoolInt(word == "tomorrow") - BoolInt(word == "yesterday"))
	case "allballs":
		r.claim(hasClock | hasZone)
	default:
		if month := nameNumber(MonthNames, word); month > 0 {
			r.setNamedMonth(month)
		} else if nameNumber(DayNames, word) > 0 || word == "weds" {
			r.claim(hasWeekday)
		} else if r.zone, err = ZoneOrAbbreviation(word); err == nil {
			r.claim(hasZone)
		} else {
			return errTimeSyntax
		}
	}
	return nil
}

func (r *dateReader) setNamedMonth(month int) {
	// A number that was taken for the month must have been the day.
	if r.has&(hasMonth|hasDay) == hasMonth && !r.namedMonth && r.month >= 1 && r.month <= 31 {
		r.day, r.has = r.month, r.has^(hasMonth|hasDay)
	}
	r.claim(hasMonth)
	r.month, r.namedMonth = month, true
}

// readDate reads a whole date whose parts are joined by punctuation.
func (r *dateReader) readDate(text string) error {
	var numbers []string
	named := false
	for text != "" {
		text = strings.TrimLeft(text, "+-/_.:")
		rest := strings.TrimLeft(text, decimalDigits)
		if rest != text {
			numbers = append(numbers, text[:len(text)-len(rest)])
		} else {
			rest = strings.TrimLeft(text, lowerLetters)
			r.claim(hasMonth)
			if r.month, named = nameNumber(MonthNames, text[:len(text)-len(rest)]), true; r.month == 0 {
				return errTimeSyntax
			}
		}
		text = rest[min(1, len(rest)):]
	}
	for _, number := range numbers {
		if err := r.readNumber(number, named); err != nil {
			return err
		}
	}
	if r.has&^hasZone != hasDate {
		return errTimeSyntax
	}
	return nil
}

func (r *dateReader) readLoneNumber(text string) error {
	point := strings.IndexByte(text, '.')
	switch {
	case point >= 0 && r.has&hasDate == 0:
		return r.readDate(text)
	case point > 2, len(text) >= 6 && (r.has&hasDate == 0 || r.has&hasClock == 0):
		return r.readRun(text, r.has&hasDate == hasDate)
	}
	return r.readNumber(text, r.namedMonth)
}

// readRun reads digits that are run together: [YY]YYMMDD, HHMMSS[.F] or HHMM.
func (r *dateReader) readRun(text string, isClock bool) error {
	n, rest, ok := cutNumber(text)
	digits := len(text) - len(rest)
	fraction, err := parseFraction(rest)
	switch {
	case !isClock && rest == "" && digits >= 6:
		if !ok || n/10000 > math.MaxInt32 {
			return errTimeField
		}
		r.claim(hasDate)
		r.year, r.month, r.day, r.shortYear = int(n/10000), int(n/100%100), int(n%100), digits == 6
		return nil
	case digits == 4:
		n *= 100
	case digits != 6:
		return errTimeSyntax
	}
	r.claim(hasClock)
	if r.clock = (clock{n / 10000, n / 100 % 100, n % 100, roundedMicros(fraction)}); r.clock.minute > 59 || r.clock.second > 60 {
		return errTimeField
	}
	return err
}

func roundedMicros(seconds float64) int64 { return int64(math.RoundToEven(seconds * MicrosPerSecond)) }

// readNumber takes a number for the part of the date that comes next.
func (r *dateReader) readNumber(text string, namedMonth bool) error {
	wide, rest, ok := cutNumber(text)
	if !ok || wide > math.MaxInt32 {
		return errTimeField
	}
	n, long, order := int(wide), len(text) >= 3, r.env.DateOrder
	var next dateParts
	switch has := r.has & hasDate; {
	case has == hasDate:
		return r.readRun(text, true)
	case rest != "", has == hasYear|hasDay:
		return errTimeSyntax
	case has == hasYear && len(text) == 3 && n >= 1 && n <= 366:
		r.claim(hasMonth | hasDay)
		r.dayOfYear = n
		return nil
	case has == hasYear|hasMonth && namedMonth && long && r.shortYear:
		r.claim(hasDay)
		r.day, r.year, r.shortYear = r.year, n, false
		return nil
	case has == hasMonth|hasDay, (has == 0 || has == hasMonth && namedMonth) && (long || order == YMD):
		next, r.year, r.shortYear = hasYear, n, !long
	case has&hasMonth != 0, has == 0 && order == DMY:
		next, r.day = hasDay, n
	default:
		next, r.month = hasMonth, n
	}
	r.claim(next)
	return nil
}

// settle applies the era and AM or PM, and checks the ranges.
func (r *dateReader) settle() error {
	switch {
	case r.label != "", r.special != "" && r.has != hasSpecial:
		return errTimeSyntax
	case r.has&hasYear == 0 || r.julian:
	case r.shortYear && !r.bc:
		r.year += 1900 + 100*int(BoolInt(r.year < 70))
	case r.year <= 0:
		return errTimeField
	case r.bc:
		r.year = 1 - r.year
	}
	if r.dayOfYear > 0 {
		r.year, r.month, r.day = Civil(DateOf(r.year, 1, r.dayOfYear))
	}
	switch {
	case r.has&hasMonth != 0 && (r.month < 1 || r.month > 12), r.has&hasDay != 0 && (r.day < 1 || r.day > 31):
		return errMonthOrDay
	case r.has&hasDate == hasDate && r.day > DaysInMonth(r.year, r.month), r.meridiem != "" && r.clock.hour > 12:
		return errTimeField
	case r.meridiem != "":
		r.clock.hour = r.clock.hour%12 + 12*BoolInt(r.meridiem == "pm")
	}
	if micros, _ := r.clock.total(); micros > MicrosPerDay {
		return errTimeField
	}
	return nil
}
