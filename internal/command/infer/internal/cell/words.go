package cell

import (
	"bytes"
	"net/netip"
	"regexp"

	"github.com/winnowdb/winnow/internal/value/types"
)

// Trim drops the white space around a value.
func Trim(text []byte) []byte {
	if len(text) == 0 || text[0]-'!' < 0x5f && text[len(text)-1]-'!' < 0x5f {
		return text
	}
	return bytes.TrimSpace(text)
}

// IsFilled is a quick test that text has no space around it and is no marker. It may fail text that is neither.
func IsFilled(text []byte) bool {
	return len(text) > 0 && text[0]-'!' < 0x5f && text[len(text)-1]-'!' < 0x5f && (len(text) > len("NULL") || isDigit(text[len(text)-1]))
}

// IsMarker reports whether text is one of the words that programs write for a missing value.
func IsMarker(text []byte) bool {
	switch string(text) {
	case "NA", "N/A", "n/a", "#N/A", "NULL", "null", "Null", "None", `\N`, "-":
		return true
	}
	return false
}

// IsBool reports whether text is true or false, in any case.
func IsBool(text []byte) bool { return equalFold(text, "true") || equalFold(text, "false") }

// IsUUID reports whether text is a UUID with its hyphens.
func IsUUID(text []byte) bool {
	if len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return false
	}
	var digits byte
	for _, c := range text {
		digits += hexDigit[c]
	}
	return digits == 32
}

var hexDigit = func() (table [256]byte) {
	for _, c := range "0123456789abcdefABCDEF" {
		table[c] = 1
	}
	return table
}()

// IsAddress reports whether text is an IPv4 address.
func IsAddress(text []byte) bool {
	if bytes.Count(text, []byte(".")) != 3 {
		return false
	}
	_, err := netip.ParseAddr(string(text))
	return err == nil
}

// IsCode reports whether text is plainly no number, though it has only digits and marks.
func IsCode(text []byte) bool {
	_, n, ok := AppendNumber(nil, text, '.')
	return ok && n.Code || IsAddress(text)
}

var amounts = regexp.MustCompile(`^[-(]?\p{Sc} ?-?\d[\d.,]*\)?$|^-?\d[\d.,]*([ \x{a0}]?[%\p{Sc}]|[ \x{a0}][\pL°/]{1,4})$`)

// IsAmount reports whether text is a number with a currency or a unit.
func IsAmount(text []byte) bool { return amounts.Match(text) }

// IsValue reports whether text is a number, a date, a time, a boolean, an address or a UUID, in some convention.
func IsValue(text []byte) bool {
	var scratch [48]byte
	for _, mark := range []byte(".,") {
		if _, n, ok := AppendNumber(scratch[:0], text, mark); ok && !n.Special {
			return true
		}
	}
	var m Moment
	if m.Scan(text) {
		for _, order := range []types.DateOrder{types.MDY, types.DMY} {
			if _, ok := m.Date(order); ok {
				return true
			}
		}
	}
	return IsBool(text) || IsUUID(text) || IsAddress(text)
}
