package cell

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/winnowdb/winnow/internal/value/types"
)

// Moment is a date, a time of day, or both.
type Moment struct {
	Text                      string
	HasDate, HasTime, HasZone bool
	// ShortYear says that the century was not written.
	ShortYear bool
}

const clockPattern = `(\d{1,2}):(\d\d)(?::(\d\d)([.,]\d{1,9})?)?\s?([AaPp][Mm])?\s?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?`

var (
	clocks = regexp.MustCompile(`^` + clockPattern + `$`)
	// dates matches three numbers or names, after an optional weekday, and then whatever may be a time.
	dates = regexp.MustCompile(`^(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?(\d{1,4}|[A-Za-z]{3,9})(?:st|nd|rd|th)?([-/. ]) ?` +
		`(\d{1,2}|[A-Za-z]{3,9})(?:st|nd|rd|th)?([-/. ,]) ?(\d{1,4})(?:(?:T|,? +)(.+))?$`)
)

// ParseMoment reads text, in which a date that does not show its order has the given one.
func ParseMoment(text string, order types.DateOrder) (m Moment, ok bool) {
	if _, ok := types.ParseISODate([]byte(text)); ok && len(text) == len(time.DateOnly) {
		return Moment{Text: text, HasDate: true}, true
	}
	if len(text) == len(time.DateTime) || len(text) == len(time.DateTime)+1 && strings.HasSuffix(text, "Z") {
		if _, ok := types.ParseISOTimestamp(nil, types.Timestamp, []byte(text[:len(time.DateTime)])); ok && text[16] == ':' && isDigits(text[17:19]) {
			return Moment{Text: text, HasDate: true, HasTime: true, HasZone: len(text) > len(time.DateTime)}, true
		}
	}
	parts := dates.FindStringSubmatch(text)
	if parts == nil {
		m, ok = parseClock(text)
		return m, ok && !m.HasZone
	}
	date, ok := parseDate([3]string{parts[1], parts[3], parts[5]}, parts[2], parts[4], order)
	shortYear := len(parts[5]) != 4 && (len(parts[1]) != 4 || !isDigits(parts[1]))
	if !ok || parts[6] == "" {
		return Moment{Text: date, HasDate: true, ShortYear: shortYear}, ok
	}
	m, ok = parseClock(parts[6])
	m.Text, m.HasDate, m.ShortYear = date+" "+m.Text, true, shortYear
	return m, ok
}

// FirstShortYear is the earliest that two digits can mean, as in PostgreSQL.
const FirstShortYear = 1970

func parseDate(parts [3]string, separator, second string, order types.DateOrder) (string, bool) {
	switch named := monthNamed(parts[0]) > 0 || monthNamed(parts[1]) > 0; {
	case len(parts[0]) == 4 && isDigits(parts[0]):
		order = types.YMD
		if !named && (separator != second || separator == " ") {
			return "", false
		}
	case monthNamed(parts[0]) > 0:
		order = types.MDY
	case named:
		order = types.DMY
	case separator != second || separator == " " || separator == "." && len(parts[2]) == 2 && len(parts[0]+parts[1]) < 4:
		return "", false // such as the version 1.2.10
	case separator == "." && len(parts[2]) == 4 && order == types.MDY && atoi(parts[1]) <= 12:
		return "", false // dots come from countries that put the day first
	}
	places := [...][3]int{types.MDY: {2, 0, 1}, types.DMY: {2, 1, 0}, types.YMD: {0, 1, 2}}[order]
	year, month, day := atoi(parts[places[0]]), max(atoi(parts[places[1]]), monthNamed(parts[places[1]])), atoi(parts[places[2]])
	switch len(parts[places[0]]) {
	case 2:
		year = FirstShortYear + (year+100-FirstShortYear%100)%100
	case 4:
	default:
		return "", false
	}
	if year < 1 || month < 1 || month > 12 || day < 1 || day > types.DaysInMonth(year, month) || len(parts[places[2]]) > 2 {
		return "", false
	}
	return fmt.Sprintf("%04d-%02d-%02d", year, month, day), true
}

// atoi returns 0 for what is not a number.
func atoi(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// monthNamed takes an English name, or its first three or more letters. It returns 0 for anything else.
func monthNamed(name string) int {
	for month := time.January; month <= time.December && len(name) >= 3 && !isDigit(name[0]); month++ {
		if full := month.String(); len(name) <= len(full) && strings.EqualFold(name, full[:len(name)]) {
			return int(month)
		}
	}
	return 0
}

func parseClock(text string) (Moment, bool) {
	parts := clocks.FindStringSubmatch(text)
	if parts == nil {
		return Moment{}, false
	}
	hour, minute, second, half, zone := atoi(parts[1]), atoi(parts[2]), atoi(parts[3]), strings.ToUpper(parts[5]), parts[6]
	if hour > 23 || minute > 59 || second > 59 || half != "" && (hour < 1 || hour > 12) {
		return Moment{}, false
	}
	if half != "" {
		hour = hour%12 + 12*int(types.BoolInt(half == "PM"))
	}
	text = fmt.Sprintf("%02d:%02d:%02d%s%s", hour, minute, second, strings.Replace(parts[4], ",", ".", 1), zone)
	return Moment{Text: text, HasTime: true, HasZone: zone != ""}, true
}

// IsNumberOrMoment reports whether text has digits, and is a number, a date or a time in some convention.
func IsNumberOrMoment(text string) bool {
	_, isPoint := ParseNumber(text, '.')
	_, isComma := ParseNumber(text, ',')
	_, isDayFirst := ParseMoment(text, types.DMY)
	_, isMonthFirst := ParseMoment(text, types.MDY)
	return (isPoint || isComma || isDayFirst || isMonthFirst) && strings.ContainsAny(text, "0123456789")
}
