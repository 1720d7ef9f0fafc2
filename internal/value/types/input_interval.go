package types

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strings"
)

// periodSum adds up the parts of an interval, and remembers whether one did not fit.
type periodSum struct {
	years, months, days, micros int64
	overflow                    bool
}

func (s *periodSum) add(total *int64, n, factor, limit int64) {
	sum, fits := Mul128(n, factor).AddInt64(*total).Int64()
	*total, s.overflow = sum, s.overflow || !fits || sum > limit || sum < -limit-1
}

// addUnits adds a number of some unit. A fraction of a year becomes months, and any other days and microseconds.
func (s *periodSum) addUnits(whole int64, fraction float64, unit Unit) {
	length := unit.Length()
	switch {
	case unit >= Year:
		s.add(&s.years, whole, int64(length.Months/12), math.MaxInt32)
		s.add(&s.months, int64(math.RoundToEven(fraction*float64(length.Months))), 1, math.MaxInt32)
		return
	case unit >= Day:
		s.add(&s.months, whole, int64(length.Months), math.MaxInt32)
		s.add(&s.days, whole, int64(length.Days), math.MaxInt32)
		days, rest := math.Modf(fraction * float64(length.Days+length.Months*DaysPerMonth))
		s.add(&s.days, int64(days), 1, math.MaxInt32)
		whole, fraction, length.Micros = 0, rest, MicrosPerDay
	}
	micros, rest := math.Modf(fraction * float64(length.Micros))
	s.add(&s.micros, whole, length.Micros, math.MaxInt64)
	s.add(&s.micros, int64(micros)+int64(math.RoundToEven(rest)), 1, math.MaxInt64)
}

func parseInterval(env *Env, t Type, text string) (Period, error) {
	r := intervalReader{}
	err := r.parse(env, t, text)
	if errors.Is(err, errTimeSyntax) {
		r = intervalReader{}
		err = r.parseISO(text)
	}
	if err == nil && r.overflow {
		err = errTimeField
	}
	if err != nil {
		return Period{}, explainTimeFault(err, t, text)
	}
	return NewPeriod(r.years*12+r.months, r.days, r.micros)
}

type intervalReader struct {
	periodSum
	// seen has a bit for each unit that was given.
	seen     uint16
	repeated bool
	// unit applies to the next number.
	unit Unit
}

func (r *intervalReader) claim(units ...Unit) {
	for _, unit := range units {
		r.repeated = r.repeated || r.seen&(1<<unit) != 0
		r.seen |= 1 << unit
	}
}

// lastUnit returns the smallest unit that a modifier names, which is that of a bare number.
func lastUnit(fields int) Unit {
	for i, field := range [...]int{secondField, minuteField, hourField, dayField, monthField} {
		if fields&field != 0 {
			return [...]Unit{Second, Minute, Hour, Day, Month}[i]
		}
	}
	return Year
}

// parse reads the fields from the last, since a unit follows its number.
func (r *intervalReader) parse(env *Env, t Type, text string) error {
	fields, err := splitTimeFields(text)
	if err != nil {
		return err
	}
	declared, _ := t.intervalModifier()
	// In the standard's style a leading minus covers all fields, if none has a sign of its own.
	allNegative := env.IntervalStyle == StandardIntervals && len(fields) > 0 && fields[0].text[0] == '-' &&
		!slices.ContainsFunc(fields[1:], func(f timeField) bool { return f.kind == signedField })
	ago := false
	r.unit = lastUnit(declared)
	for _, field := range slices.Backward(fields) {
		negative, body := cutSign(field.text)
		sign := 1 - 2*BoolInt(negative || allNegative)
		switch {
		case field.text == "ago":
			ago, r.unit = true, NoUnit
		case field.kind == wordField:
			if r.unit = UnitNamed(field.text); r.unit == NoUnit || r.unit == Quarter {
				err = errTimeSyntax
			}
		case field.kind != compoundField && strings.Contains(body, ":"):
			err = r.readClock(sign, body, declared == minuteField|secondField)
		default:
			err = r.readNumber(sign, body)
		}
		if err != nil {
			return err
		}
	}
	if r.seen == 0 || r.repeated {
		return errTimeSyntax
	}
	if ago {
		r.overflow = r.overflow || r.micros == math.MinInt64 || min(r.years, r.months, r.days) == math.MinInt32
		r.years, r.months, r.days, r.micros = -r.years, -r.months, -r.days, -r.micros
	}
	return nil
}

func (r *intervalReader) readClock(sign int64, text string, noHours bool) error {
	c, err := parseClock(text, noHours)
	micros, fits := c.total()
	r.claim(Hour, Minute, Second, Millisecond, Microsecond)
	r.add(&r.micros, micros, sign, math.MaxInt64)
	r.unit, r.overflow = Day, r.overflow || !fits
	return err
}

func (r *intervalReader) readNumber(sign int64, text string) error {
	whole, rest, fits := cutNumber(text)
	if !fits && (sign > 0 || strings.TrimSuffix(text, rest) != "9223372036854775808") {
		return errTimeField
	}
	if months, isYearAndMonth := strings.CutPrefix(rest, "-"); isYearAndMonth {
		var month int64
		if month, rest, fits = cutNumber(months); !fits || month > 11 || whole > math.MaxInt32 {
			return errTimeField
		}
		if whole, r.unit = whole*12+month, Month; rest != "" {
			return errTimeSyntax
		}
	}
	fraction, err := parseFraction(rest)
	if err != nil || r.unit == NoUnit {
		return errTimeSyntax
	}
	r.addUnits(sign*whole, float64(sign)*fraction, r.unit)
	if r.claim(r.unit); r.unit == Second && fraction != 0 {
		r.claim(Millisecond, Microsecond)
	}
	if r.unit == Hour {
		r.unit = Day
	}
	return nil
}

var isoNumber = regexp.MustCompile(`^-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`)

// parseISO reads the durations of ISO 8601: P1Y2M3DT4H5M6S, P0001-02-03T04:05:06 and P00010203T040506.
func (r *intervalReader) parseISO(text string) error {
	body, ok := strings.CutPrefix(text, "P")
	if !ok || body == "" {
		return errTimeSyntax
	}
	date, clock, _ := strings.Cut(body, "T")
	if err := r.readISOPart(date, "YMDW", []Unit{Year, Month, Day, Week}, '-', len("00010203")); err != nil {
		return err
	}
	return r.readISOPart(clock, "HMS", []Unit{Hour, Minute, Second}, ':', len("040506"))
}

func (r *intervalReader) readISOPart(text, letters string, units []Unit, separator byte, basicDigits int) error {
	for position, lettered := 0, false; text != ""; position++ {
		number := isoNumber.FindString(text)
		value := NumericToFloat(number)
		if number == "" || math.IsInf(value, 0) {
			return errTimeSyntax
		}
		if math.Abs(value) > 1e15 {
			return errTimeField
		}
		wholeFloat, fraction := math.Modf(value)
		whole, digits := int64(wholeFloat), len(number)-len(strings.TrimLeft(number, "-"+decimalDigits))
		text = text[len(number):]
		switch {
		case text != "" && strings.IndexByte(letters, text[0]) >= 0 && (lettered || position == 0):
			r.addUnits(whole, fraction, units[strings.IndexByte(letters, text[0])])
			lettered = true
		case lettered || position > 2 || text != "" && (text[0] != separator || len(text) == 1):
			return errTimeSyntax
		case position == 0 && text == "" && digits-int(BoolInt(value < 0)) == basicDigits:
			r.addUnits(whole/10000, 0, units[0])
			r.addUnits(whole/100%100, 0, units[1])
			r.addUnits(whole%100, fraction, units[2])
		default:
			r.addUnits(whole, fraction, units[position])
		}
		text = text[min(1, len(text)):]
	}
	return nil
}
