package types

// twoDigits returns the number at text[at:at+2], or a large one if those are not digits.
func twoDigits(text []byte, at int) int {
	tens, ones := text[at]-'0', text[at+1]-'0'
	if tens > 9 || ones > 9 {
		return 1 << 20
	}
	return int(tens)*10 + int(ones)
}

// ParseISODate reads YYYY-MM-DD, and declines anything else.
func ParseISODate(text []byte) (date int64, ok bool) {
	if len(text) != len("2000-01-01") || text[4] != '-' || text[7] != '-' {
		return 0, false
	}
	year, month, day := twoDigits(text, 0)*100+twoDigits(text, 2), twoDigits(text, 5), twoDigits(text, 8)
	if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 || day > DaysInMonth(year, month) {
		return 0, false
	}
	return DateOf(year, month, day), true
}

// ParseISOTimestamp reads YYYY-MM-DD HH:MM:SS[.FFFFFF][Z|±HH[:MM]] as a value of t, and declines anything else.
func ParseISOTimestamp(env *Env, t Type, text []byte) (ts int64, ok bool) {
	if len(text) < len("2000-01-01 00:00:00") || text[10] != ' ' && text[10] != 'T' || text[13] != ':' || text[16] != ':' {
		return 0, false
	}
	date, ok := ParseISODate(text[:10])
	hour, minute, second := twoDigits(text, 11), twoDigits(text, 14), twoDigits(text, 17)
	if !ok || hour > 23 || minute > 59 || second > 59 {
		return 0, false
	}
	ts, text = date*MicrosPerDay+int64(hour*3600+minute*60+second)*MicrosPerSecond, text[19:]
	if len(text) > 1 && text[0] == '.' && isDigit(text[1]) {
		text = text[1:]
		for place := MaxTimePrecision - 1; place >= 0 && len(text) > 0 && isDigit(text[0]); place-- {
			ts, text = ts+int64(text[0]-'0')*Pow10[place], text[1:]
		}
	}
	offset, ok := parseISOOffset(text)
	switch {
	case t.Base != TimestampTZOID:
		offset = 0
	case len(text) == 0:
		offset = LocalOffset(env.Zone(), ts)
	}
	return ts - offset, ok
}

func parseISOOffset(text []byte) (offset int64, ok bool) {
	if len(text) == 0 || string(text) == "Z" {
		return 0, true
	}
	minutes := 0
	if len(text) == len("+00:00") && text[3] == ':' {
		minutes, text = twoDigits(text, 4), text[:3]
	}
	if len(text) != len("+00") || text[0] != '+' && text[0] != '-' || twoDigits(text, 1) > maxOffsetHours || minutes > 59 {
		return 0, false
	}
	offset = int64(twoDigits(text, 1)*60+minutes) * MicrosPerMinute
	if text[0] == '-' {
		offset = -offset
	}
	return offset, true
}

// maxOffsetHours bounds a zone written as a number.
const maxOffsetHours = 15
