// Package template prints and reads times and numbers by the templates of to_char, to_date and to_number.
// Names and punctuation are those of the locale C.
package template

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Time is a compiled template for dates and times.
type Time []timeItem

// timeItem is a pattern or, if key is empty, one literal character.
type timeItem struct {
	// key is in upper case, and written is as the template has it.
	key, written string
	fill, quoted bool
	// ordinal is "TH", "th" or empty.
	ordinal string
}

// timeKeys has each key before those that it starts with.
var timeKeys = strings.Fields(`A.D. A.M. AD AM B.C. BC CC DAY DDD DD DY D FF1 FF2 FF3 FF4 FF5 FF6 FX HH24 HH12 HH IDDD ID IW IYYY IYY IY I
	J MI MM MONTH MON MS OF P.M. PM Q RM SSSSS SSSS SS TZH TZM TZ US WW W Y,YYY YYYY YYY YY Y`)

func isName(key string) bool { return key == "DAY" || key == "DY" || key == "MONTH" || key == "MON" }

// cutKey reads a key in upper or lower case.
func cutKey(text, key string) (string, bool) {
	if rest, ok := strings.CutPrefix(text, key); ok {
		return rest, true
	}
	return strings.CutPrefix(text, strings.ToLower(key))
}

// cutLiteral reads one character or a quoted run of them.
func cutLiteral(text string) (literal, rest string) {
	if text[0] != '"' {
		if strings.HasPrefix(text, `\"`) {
			text = text[1:]
		}
		_, size := utf8.DecodeRuneInString(text)
		return text[:size], text[size:]
	}
	var quoted []byte
	for text = text[1:]; text != "" && text[0] != '"'; text = text[1:] {
		if text[0] == '\\' && len(text) > 1 {
			text = text[1:]
		}
		quoted = append(quoted, text[0])
	}
	return string(quoted), strings.TrimPrefix(text, `"`)
}

// CompileTime reads a template.
func CompileTime(text string) (t Time) {
	for text != "" {
		var item timeItem
		var translated bool
		if text, item.fill = cutKey(text, "FM"); !item.fill {
			text, translated = cutKey(text, "TM")
		}
		for _, key := range timeKeys {
			if _, ok := cutKey(text, key); ok || isName(key) && strings.HasPrefix(text, key[:1]+strings.ToLower(key[1:])) {
				item.key, item.written, text = key, text[:len(key)], text[len(key):]
				break
			}
		}
		if item.key != "" {
			if rest, ok := cutKey(text, "TH"); ok {
				item.ordinal, text = text[:2], rest
			}
			item.fill = item.fill || translated && isName(item.key)
			t = append(t, item)
		} else if text != "" {
			literal, rest := cutLiteral(text)
			for _, c := range literal {
				t = append(t, timeItem{written: string(c), quoted: text[0] == '"'})
			}
			text = rest
		}
	}
	return t
}

// Moment is what a template prints: a local time, or an interval.
type Moment struct {
	Date     int64
	Interval *types.Period
	// Clock is in microseconds, and Offset in seconds.
	Clock, Offset int64
	Zone          string
}

func ordinalSuffix(digits, style string) string {
	suffix := "th"
	if n := len(digits); (n < 2 || digits[n-2] != '1') && digits[n-1] >= '1' && digits[n-1] <= '3' {
		suffix = [...]string{"st", "nd", "rd"}[digits[n-1]-'1']
	}
	return inCaseOf(style, suffix)
}

// inCaseOf returns a word in upper or lower case if the model is, and otherwise as it stands.
func inCaseOf(model, word string) string {
	switch model {
	case strings.ToUpper(model):
		return strings.ToUpper(word)
	case strings.ToLower(model):
		return strings.ToLower(word)
	}
	return word
}

// Append prints a moment.
func (t Time) Append(dst []byte, m Moment) ([]byte, error) {
	usual := m.calendar(false)
	for i := range t {
		item := &t[i]
		if item.key == "" {
			dst = append(dst, item.written...)
			continue
		}
		if m.Interval != nil && strings.Contains(" A.D. AD B.C. BC D ID DAY DY MON MONTH OF TZ TZH TZM ", " "+item.key+" ") {
			return nil, pgerr.New(pgerr.InvalidDatetimeFormat, "invalid format specification for an interval value").
				WithHint("Intervals are not tied to specific calendar dates.")
		}
		days := &usual
		if item.key[0] == 'I' {
			iso := m.calendar(true)
			days = &iso
		}
		n, width, isNumber := m.number(item.key, days)
		if !isNumber {
			dst = append(dst, m.word(*item)...)
			continue
		}
		switch {
		case item.key == "Y,YYY":
			dst = fmt.Appendf(dst, "%d,%03d", n/1000, n%1000)
		case item.key == "MS" || item.key == "US" || item.key[0] == 'F' || item.key == "DD" && !item.fill:
			dst = appendPadded(dst, n, width-int(types.BoolInt(n < 0)))
		case !item.fill:
			dst = appendPadded(dst, n, width)
		default:
			dst = appendPadded(dst, n, 0)
		}
		if item.ordinal != "" {
			dst = append(dst, ordinalSuffix(fmt.Sprint(n), item.ordinal)...)
		}
	}
	return dst, nil
}

// appendPadded prints at least some digits, after any sign.
func appendPadded(dst []byte, n int64, digits int) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	if digits == 2 && n < 100 {
		return append(dst, '0'+byte(n/10), '0'+byte(n%10))
	}
	for ; digits > 1 && n < types.Pow10[digits-1]; digits-- {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, n, 10)
}

func isoWeekday(date int64) int64 { return int64(types.Weekday(date-1)) + 1 }

// isoYearStart returns the Monday of the week that holds 4 January.
func isoYearStart(year int) int64 {
	fourth := types.DateOf(year, 1, 4)
	return fourth - isoWeekday(fourth) + 1
}

// calendar is what the keys show of a date.
type calendar struct {
	century, year, dayOfYear int64
	month, day               int
}

func (m *Moment) calendar(iso bool) calendar {
	year, month, day := types.Civil(m.Date)
	dayOfYear := m.Date - types.DateOf(year, 1, 0)
	if iso {
		year, _, _ = types.Civil(m.Date - isoWeekday(m.Date) + 4)
		dayOfYear = m.Date - isoYearStart(year) + 1
	}
	shown, century := int64(max(year, 1-year)), int64(year-1)/100+1
	if year <= 0 {
		century = int64(year)/100 - 1
	}
	if p := m.Interval; p != nil {
		shown, month, day, century = int64(p.Months/12), int(p.Months%12), int(p.Days), int64(p.Months/1200)
		dayOfYear = int64(p.Months)*types.DaysPerMonth + int64(p.Days)
	}
	return calendar{century, shown, dayOfYear, month, day}
}

// number returns the value of a key that prints as digits, and how many.
func (m *Moment) number(key string, c *calendar) (n int64, width int, ok bool) {
	century, shown, dayOfYear, month, day := c.century, c.year, c.dayOfYear, c.month, c.day
	hour, micros := m.Clock/types.MicrosPerHour, m.Clock%types.MicrosPerSecond
	switch key {
	case "HH24":
		return hour, 2, true
	case "HH", "HH12":
		return hour%12 + 12*types.BoolInt(hour%12 == 0), 2, true
	case "MI":
		return m.Clock / types.MicrosPerMinute % 60, 2, true
	case "SS":
		return m.Clock / types.MicrosPerSecond % 60, 2, true
	case "SSSS", "SSSSS":
		return m.Clock / types.MicrosPerSecond, 0, true
	case "MS", "US", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6":
		return micros / types.Pow10[6-fractionDigits(key)], fractionDigits(key), true
	case "YYYY", "IYYY", "Y,YYY":
		return shown, 4, true
	case "YYY", "YY", "Y", "IYY", "IY", "I":
		return shown % types.Pow10[len(key)], len(key), true
	case "CC":
		return century, 2, true
	case "Q":
		return int64(month-1)/3 + 1, 0, month != 0
	case "MM":
		return int64(month), 2, true
	case "DD":
		return int64(day), 2, true
	case "DDD", "IDDD":
		return dayOfYear, 3, true
	case "WW", "IW":
		return (dayOfYear-1)/7 + 1, 2, true
	case "W":
		return int64(day-1)/7 + 1, 0, true
	case "D":
		return int64(types.Weekday(m.Date)) + 1, 0, true
	case "ID":
		return isoWeekday(m.Date), 0, true
	}
	return m.Date + types.JulianEpoch, 0, key == "J"
}

func fractionDigits(key string) int {
	switch key {
	case "MS":
		return 3
	case "US":
		return 6
	}
	return int(key[2] - '0')
}

func (m *Moment) word(item timeItem) string {
	year, month, _ := types.Civil(m.Date)
	if m.Interval != nil {
		if month = (int(m.Interval.Months)%12+23)%12 + 1; m.Interval.Months < 0 {
			month = (int(m.Interval.Months)%12+12)%12 + 1
		}
	}
	word, width, minutes := "", 0, max(m.Offset, -m.Offset)/60
	sign := "+-"[types.BoolInt(m.Offset < 0)]
	switch item.key {
	case "AM", "PM", "A.M.", "P.M.":
		word = "AP"[types.BoolInt(m.Clock/types.MicrosPerHour%24 >= 12):][:1] + item.key[1:]
	case "AD", "BC":
		word = [...]string{"AD", "BC"}[types.BoolInt(year <= 0)]
	case "A.D.", "B.C.":
		word = [...]string{"A.D.", "B.C."}[types.BoolInt(year <= 0)]
	case "MONTH":
		word, width = types.MonthNames[month-1], 9
	case "MON":
		word = types.MonthNames[month-1][:3]
	case "DAY":
		word, width = types.DayNames[types.Weekday(m.Date)], 9
	case "DY":
		word = types.DayNames[types.Weekday(m.Date)][:3]
	case "RM":
		if m.Interval == nil || m.Interval.Months != 0 {
			word, width = roman(month), 4
		}
	case "TZ":
		word = m.Zone
	case "TZH":
		word = fmt.Sprintf("%c%02d", sign, minutes/60)
	case "TZM":
		word = fmt.Sprintf("%02d", minutes%60)
	case "OF":
		word = strings.TrimSuffix(fmt.Sprintf("%c%0*d:%02d", sign, 2-2*int(types.BoolInt(item.fill)), minutes/60, minutes%60), ":00")
	}
	if item.fill {
		width = 0
	}
	return inCaseOf(item.written, word) + strings.Repeat(" ", max(width-len(word), 0))
}

func roman(n int) (numeral string) {
	for i, letters := range strings.Fields("M CM D CD C XC L XL X IX V IV I") {
		value := [...]int{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1}[i]
		numeral, n = numeral+strings.Repeat(letters, n/value), n%value
	}
	return numeral
}
