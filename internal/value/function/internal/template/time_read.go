package template

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// timeReader collects what a text gives, under one key for each thing: YYYY for every form of the year, and so on.
type timeReader struct {
	rest   string
	fields map[string]int
	// exact is set by FX. skipped counts white space that was passed over and that no separator has yet claimed.
	exact      bool
	skipped    int
	afterMinus bool
	yearDigits int
	// iso and gregorian say which calendars the template has drawn on.
	iso, gregorian, twelveHours bool
}

func badFormat(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.InvalidDatetimeFormat, format, args...)
}

// Read returns the local time in a text. Its Zone is not empty if the text gave an Offset.
func (t Time) Read(text string) (Moment, error) {
	r := timeReader{rest: text, fields: map[string]int{}}
	for i := 0; i < len(t) && r.rest != ""; i++ {
		if i == 0 && t[i].key != "FX" || t[i].key != "" && t[i].key != "FX" {
			r.skipSpace()
		}
		if t[i].key == "" {
			r.skipLiteral(t[i])
			continue
		}
		if err := r.readField(t[i:]); err != nil {
			return Moment{}, err
		}
		r.skipped, r.afterMinus = 0, false
		r.skipSpace()
	}
	return r.moment(text)
}

// readField reads the first of some items.
func (r *timeReader) readField(t Time) error {
	// A number has a fixed width only if the template lets digits follow it directly.
	crowded := len(t) > 1 && t[0].ordinal == "" && !t[0].fill && t[1].startsWithDigit()
	err := r.readItem(t[0], crowded)
	if t[0].ordinal != "" {
		r.rest = r.rest[types.RuneOffset(r.rest, 2):]
	}
	return err
}

func (item timeItem) startsWithDigit() bool {
	if item.key == "" {
		return item.written[0]-'0' < 10
	}
	_, _, isNumber := (&Moment{}).number(item.key, &calendar{month: 1})
	return isNumber || item.key == "TZM"
}

func (r *timeReader) skipSpace() {
	for ; !r.exact && r.rest != "" && types.IsSpace(r.rest[0]); r.rest = r.rest[1:] {
		r.skipped++
	}
}

func isSeparator(c byte) bool { return c < 0x7f && c-'0' >= 10 && c|0x20-'a' >= 26 }

func (r *timeReader) skipLiteral(item timeItem) {
	_, size := utf8.DecodeRuneInString(r.rest)
	switch {
	case r.exact || size == 0:
	case !item.quoted && isSeparator(item.written[0]):
		if !isSeparator(r.rest[0]) {
			r.skipped--
			return
		}
		r.afterMinus = r.rest[0] == '-' && r.skipped > 0
	case r.skipped > 0:
		r.skipped--
		return
	}
	r.rest = r.rest[size:]
}

func (r *timeReader) set(item timeItem, field string, value int) error {
	if old := r.fields[field]; old != 0 && old != value {
		return badFormat(`conflicting values for "%s" field in formatting string`, item.written)
	}
	r.fields[field] = value
	return nil
}

// readWord takes the longest of some words, cut to a length, and stores its position counted from first.
func (r *timeReader) readWord(item timeItem, field string, first, length int, words ...string) error {
	found, longest := 0, 0
	for i, word := range words {
		if word = word[:min(length, len(word))]; len(word) > longest && len(word) <= len(r.rest) && strings.EqualFold(word, r.rest[:len(word)]) {
			found, longest = i, len(word)
		}
	}
	if word, _, _ := strings.Cut(r.rest, " "); longest == 0 {
		return badFormat(`invalid value "%s" for "%s"`, word, item.written).WithDetail("The given value did not match any of the allowed values for this field.")
	}
	r.rest = r.rest[longest:]
	return r.set(item, field, first+found)
}

func (r *timeReader) readInt(item timeItem, width int, crowded bool) (n, length int, err error) {
	text := strings.TrimLeft(r.rest, " ")
	if crowded && len(text) < width {
		return 0, 0, badFormat(`source string too short for "%s" formatting field`, item.written)
	} else if crowded {
		text = text[:width]
	}
	length = len(text) - len(strings.TrimLeft(strings.TrimPrefix(strings.TrimPrefix(text, "-"), "+"), "0123456789"))
	value, err := strconv.ParseInt(text[:length], 10, 32)
	switch {
	case err != nil && length > 1 && value != 0:
		return 0, 0, pgerr.New(pgerr.DatetimeFieldOverflow, `value for "%s" in source string is out of range`, item.written)
	case err != nil || crowded && length < width:
		return 0, 0, badFormat(`invalid value "%s" for "%s"`, strings.ToValidUTF8(text[:min(width, len(text))], ""), item.written).WithDetail("Value must be an integer.")
	}
	r.rest = strings.TrimLeft(r.rest, " ")[length:]
	return int(value), length, nil
}

func (r *timeReader) readItem(item timeItem, crowded bool) error {
	key := item.key
	r.iso = r.iso || key[0] == 'I'
	r.gregorian = r.gregorian || key[0] == 'Y' || strings.Contains(" D DD DDD MM MON MONTH RM W WW ", " "+key+" ")
	if r.iso && r.gregorian {
		return badFormat("invalid combination of date conventions").WithHint("Do not mix Gregorian and ISO week date conventions in a formatting template.")
	}
	switch key {
	case "FX":
		r.exact = true
		return nil
	case "TZ", "OF":
		return pgerr.New(pgerr.FeatureNotSupported, `formatting field "%s" is only supported in to_char`, item.written)
	case "AM", "PM", "A.M.", "P.M.":
		r.twelveHours = true
		return r.readWord(item, "PM", 0, 4, "A"+key[1:], "P"+key[1:])
	case "AD", "BC":
		return r.readWord(item, "BC", 0, 2, "AD", "BC")
	case "A.D.", "B.C.":
		return r.readWord(item, "BC", 0, 4, "A.D.", "B.C.")
	case "MON", "MONTH":
		return r.readWord(item, "MM", 1, 3*len(key)-6, types.MonthNames...)
	case "DY", "DAY":
		return r.readWord(item, "D", 1, 6*len(key)-9, types.DayNames...)
	case "RM":
		return r.readWord(item, "MM", 1, 4, strings.Fields("I II III IV V VI VII VIII IX X XI XII")...)
	case "TZH":
		r.fields["sign"] = 1 - 2*int(types.BoolInt(r.afterMinus || strings.HasPrefix(r.rest, "-")))
		if r.rest != "" && strings.IndexByte("+- ", r.rest[0]) >= 0 {
			r.rest = r.rest[1:]
		}
	case "Y,YYY":
		r.rest = strings.Replace(r.rest, ",", "", 1)
	}
	return r.readNumber(item, crowded)
}

func (r *timeReader) readNumber(item timeItem, crowded bool) error {
	field := item.key
	_, width, _ := (&Moment{}).number(field, &calendar{month: 1})
	if field == "TZH" || field == "TZM" {
		width = 2
	}
	n, length, err := r.readInt(item, max(width, 1), crowded)
	if err != nil {
		return err
	}
	switch field {
	case "MS", "US", "FF1", "FF2", "FF3", "FF4", "FF5", "FF6":
		field, n = "US", n*int(types.Pow10[6-min(length, fractionDigits(field))])
	case "HH", "HH12":
		field, r.twelveHours = "HH24", true
	case "YYYY", "IYYY", "Y,YYY", "YYY", "YY", "Y", "IYY", "IY", "I":
		// A short year is the one nearest to 2020.
		if short := len(field) < 4 && length < 4; short && n < 1000 {
			n += [...]int{2000, 1900, 2000, 1000}[types.BoolInt(n >= 70)+types.BoolInt(n >= 100)+types.BoolInt(n >= 520)]
		}
		field, r.yearDigits = "YYYY", len(field)
	case "ID":
		field, n = "D", n%7+1
	case "IW":
		field = "WW"
	case "IDDD":
		field = "DDD"
	case "SSSSS":
		field = "SSSS"
	}
	return r.set(item, field, n)
}

func (r *timeReader) year() int {
	year, century := r.fields["YYYY"], r.fields["CC"]
	if century > 0 && r.yearDigits <= 2 {
		year = (century-1)*100 + (year+99)%100 + 1
		if r.yearDigits == 0 {
			year -= 99
		}
	}
	if r.fields["BC"] == 1 {
		year = -year
	}
	return year + int(types.BoolInt(year < 0))
}

func (r *timeReader) date() (date int64, valid bool, err error) {
	f, year := r.fields, r.year()
	month, day, dayOfYear := f["MM"], f["DD"], f["DDD"]
	if f["W"] != 0 {
		day = 7*f["W"] - 6
	}
	if f["WW"] != 0 {
		dayOfYear = 7*f["WW"] - 6
	}
	switch {
	case f["J"] != 0:
		return int64(f["J"]) - types.JulianEpoch, true, nil
	case dayOfYear == 0 || month > 1 && day > 1:
		valid = month >= 0 && month <= 12 && day >= 0 && day <= types.DaysInMonth(year, max(month, 1))
		return types.DateOf(year, max(month, 1), max(day, 1)), valid, nil
	case year == 0 && f["BC"] == 0:
		return 0, false, badFormat("cannot calculate day of year without year information")
	case r.iso && f["WW"] != 0 && f["D"] != 0:
		return isoYearStart(year) + int64(dayOfYear-1+(f["D"]+5)%7), true, nil
	case r.iso:
		return isoYearStart(year) + int64(dayOfYear-1), true, nil
	}
	date = types.DateOf(year, 1, dayOfYear)
	return date, dayOfYear > 0 && date < types.DateOf(year+1, 1, 1), nil
}

func (r *timeReader) moment(text string) (m Moment, err error) {
	f := r.fields
	hour, minute, second := f["SSSS"]/3600, f["SSSS"]/60%60, f["SSSS"]%60
	for field, target := range map[string]*int{"HH24": &hour, "MI": &minute, "SS": &second} {
		if f[field] != 0 {
			*target = f[field]
		}
	}
	if r.twelveHours {
		if hour < 1 || hour > 12 {
			return m, badFormat(`hour "%d" is invalid for the 12-hour clock`, hour).WithHint("Use the 24-hour clock, or give an hour between 1 and 12.")
		}
		hour = hour%12 + 12*f["PM"]
	}
	date, valid, err := r.date()
	switch {
	case err != nil:
		return m, err
	case !valid || min(hour, minute, second, f["US"]) < 0 || hour > 23 || minute > 59 || second > 59 || f["US"] >= types.MicrosPerSecond:
		return m, pgerr.New(pgerr.DatetimeFieldOverflow, `date/time field value out of range: "%s"`, text)
	case f["TZH"] > 15 || f["TZM"] > 59 || min(f["TZH"], f["TZM"]) < 0:
		return m, pgerr.New(pgerr.InvalidTimeZoneDisplacementValue, `time zone displacement out of range: "%s"`, text)
	}
	m = Moment{Date: date, Clock: int64(hour*3600+minute*60+second)*types.MicrosPerSecond + int64(f["US"])}
	if f["sign"] != 0 || f["TZM"] != 0 {
		m.Offset, m.Zone = int64((f["sign"]|1)*(f["TZH"]*3600+f["TZM"]*60)), "offset"
	}
	return m, nil
}
