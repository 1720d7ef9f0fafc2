package types

import (
	"errors"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// The faults of a date, time or interval, which explainTimeFault turns into errors for the user.
var (
	errTimeSyntax   = errors.New("syntax")
	errTimeField    = errors.New("field")
	errMonthOrDay   = errors.New("month or day")
	errDisplacement = errors.New("displacement")
)

func explainTimeFault(err error, t Type, text string) error {
	name := strings.TrimSuffix(t.Bare().String(), " without time zone")
	switch {
	case errors.Is(err, errTimeSyntax):
		return pgerr.New(pgerr.InvalidDatetimeFormat, `invalid input syntax for type %s: "%s"`, name, text)
	case errors.Is(err, errTimeField) && t.Base == IntervalOID:
		return pgerr.New(pgerr.IntervalFieldOverflow, `interval field value out of range: "%s"`, text)
	case errors.Is(err, errTimeField):
		return pgerr.New(pgerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, text)
	case errors.Is(err, errMonthOrDay):
		return pgerr.New(pgerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, text).
			WithHint(`Perhaps you need a different "datestyle" setting.`)
	case errors.Is(err, errDisplacement):
		return pgerr.New(pgerr.InvalidTimeZoneDisplacementValue, `time zone displacement out of range: "%s"`, text)
	case errors.Is(err, ErrDateRange), errors.Is(err, ErrTimestampRange):
		return pgerr.New(pgerr.DatetimeFieldOverflow, `%s: "%s"`, err, text)
	}
	return err
}

type fieldKind uint8

const (
	numberField    fieldKind = iota // 12, 1.5, .5
	clockField                      // 12:30:05.5
	compoundField                   // 1999-01-08, 8-jan-99, europe/paris, utc+3
	signedField                     // +02, -03:30, -1.5
	wordField                       // january, pm, -infinity
	maxTimeFields  = 25
	maxTimeTextLen = 256
	decimalDigits  = "0123456789"
	lowerLetters   = "abcdefghijklmnopqrstuvwxyz"
)

// timeField is a part of the text of a date, time or interval, in lower case.
type timeField struct {
	kind fieldKind
	text string
}

func splitTimeFields(text string) ([]timeField, error) {
	var fields []timeField
	for text = strings.ToLower(text); text != ""; {
		c, field, rest := text[0], timeField{}, ""
		switch {
		case isDigit(c):
			field.kind, rest = cutNumericField(text)
		case c == '.':
			rest = strings.TrimLeft(text[1:], decimalDigits)
		case isLetter(c):
			field.kind, rest = cutWordField(text)
		case c == '+' || c == '-':
			text = text[:1] + strings.TrimLeft(text[1:], spaces)
			switch {
			case len(text) > 1 && isDigit(text[1]):
				field.kind, rest = signedField, strings.TrimLeft(text[1:], decimalDigits+":.-")
			case len(text) > 1 && isLetter(text[1]):
				field.kind, rest = wordField, strings.TrimLeft(text[1:], lowerLetters)
			default:
				return nil, errTimeSyntax
			}
		case IsSpace(c) || c > ' ' && c < 0x7f:
			text = text[1:]
			continue
		default:
			return nil, errTimeSyntax
		}
		field.text, text = text[:len(text)-len(rest)], rest
		if fields = append(fields, field); len(fields) > maxTimeFields || len(field.text) > maxTimeTextLen {
			return nil, errTimeSyntax
		}
	}
	return fields, nil
}

func isLetter(c byte) bool { return c-'a' < 26 }

func cutNumericField(text string) (fieldKind, string) {
	rest := strings.TrimLeft(text, decimalDigits)
	switch {
	case strings.HasPrefix(rest, ":"):
		return clockField, strings.TrimLeft(rest, decimalDigits+":.")
	case rest == "" || strings.IndexByte("-/.", rest[0]) < 0:
		return numberField, rest
	}
	delimiter := rest[:1]
	if len(rest) == 1 || !isDigit(rest[1]) {
		return compoundField, strings.TrimLeft(rest, decimalDigits+lowerLetters+delimiter)
	}
	switch rest = strings.TrimLeft(rest[1:], decimalDigits); {
	case strings.HasPrefix(rest, delimiter):
		return compoundField, strings.TrimLeft(rest, decimalDigits+delimiter)
	case delimiter == ".":
		return numberField, rest
	}
	return compoundField, rest
}

func cutWordField(text string) (fieldKind, string) {
	rest := strings.TrimLeft(text, lowerLetters)
	word := text[:len(text)-len(rest)]
	if rest != "" && (strings.IndexByte("-/.", rest[0]) >= 0 || (rest[0] == '+' || isDigit(rest[0])) && !isDateWord(word)) {
		return compoundField, strings.TrimLeft(rest, decimalDigits+lowerLetters+"+-/_.:")
	}
	return wordField, rest
}

// MonthNames and DayNames are in English. Days start on Sunday.
var (
	MonthNames = strings.Fields("January February March April May June July August September October November December")
	DayNames   = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
)

// nameNumber returns the position, from 1, of the name that a word spells in full or in short, or else 0.
func nameNumber(names []string, word string) int {
	short := len(word) == 3 || strings.Contains(" sept tues thur thurs ", " "+word+" ")
	for i, name := range names {
		if strings.EqualFold(name, word) || short && len(name) >= len(word) && strings.EqualFold(name[:len(word)], word) {
			return i + 1
		}
	}
	return 0
}

func isDateWord(word string) bool {
	return nameNumber(MonthNames, word) > 0 || nameNumber(DayNames, word) > 0 ||
		strings.Contains(" t j jd julian y m d h mm s am pm ad bc at on dst today tomorrow yesterday ", " "+word+" ")
}

// cutNumber reads the digits that text starts with, and reports whether they fit an int64. None count as 0.
func cutNumber(text string) (n int64, rest string, ok bool) {
	for ok = true; text != "" && isDigit(text[0]); text = text[1:] {
		tens, tensFit := MulInt64(n, 10)
		sum, sumFits := AddInt64(tens, int64(text[0]-'0'))
		n, ok = sum, ok && tensFit && sumFits
	}
	return n, text, ok
}

// parseFraction reads nothing, or a point and any digits.
func parseFraction(text string) (float64, error) {
	if text != "" && (text[0] != '.' || strings.TrimLeft(text[1:], decimalDigits) != "") {
		return 0, errTimeSyntax
	}
	return NumericToFloat("0" + text), nil
}

// clock is a time of day as written, whose hour may be any.
type clock struct {
	hour, minute, second, micros int64
}

// parseClock reads H:M, H:M:S[.F] or M:S.F. If noHours is set, two parts are M:S.
func parseClock(text string, noHours bool) (c clock, err error) {
	parts := strings.Split(text, ":")
	var numbers [3]int64
	var rest string
	for i, part := range parts {
		if rest != "" || i == len(numbers) {
			return c, errTimeSyntax
		}
		var ok bool
		if numbers[i], rest, ok = cutNumber(part); !ok {
			return c, errTimeField
		}
	}
	if len(parts) == 2 && (noHours || rest != "") {
		numbers = [3]int64{0, numbers[0], numbers[1]}
	}
	fraction, err := parseFraction(rest)
	if err == nil && (numbers[1] > 59 || numbers[2] > 60) {
		err = errTimeField
	}
	return clock{numbers[0], numbers[1], numbers[2], roundedMicros(fraction)}, err
}

func (c clock) total() (micros int64, ok bool) {
	return Mul128(c.hour, MicrosPerHour).AddInt64(c.minute*MicrosPerMinute + c.second*MicrosPerSecond + c.micros).Int64()
}
