// Package cell reads numbers, dates and times in the spellings that people and spreadsheets use.
//
// A spelling may have several readings. Each parser is told which convention to assume, so that its caller can find the
// conventions that fit a whole column. What it gives back is spelled as PostgreSQL expects. Nothing allocates in the usual case.
package cell

import (
	"bytes"
	"strconv"

	"golang.org/x/text/width"
)

// Number describes a number and how it was written.
type Number struct {
	// Whole and Scale count the digits written before and after the decimal mark.
	Whole, Scale int
	// Digits counts those from the first to the last that is not zero, and Last is the power of ten of that last.
	Digits, Last int

	// Grouped is set for marks between thousands, and Accounting for the negatives (12) and 12-.
	Grouped, Accounting bool
	// Code is set for a spelling that a number would not keep, as in 007 or +4912345678.
	Code bool
	// Exponent is set for any. With neither a sign nor a decimal mark, as in 12E3, it is also Terse, and may be a code.
	Exponent, Terse bool
	// Special is set for NaN and the infinities.
	Special bool
}

const (
	// minPhoneDigits is the length from which digits after a plus sign are taken for a telephone number.
	minPhoneDigits    = 7
	maxPlainDigits    = 18
	maxExponentDigits = 3
)

var groupMarks = []string{",", ".", " ", "\u00a0", "\u202f", "\u2009", "'", "’"}

// Plain reads the spelling that programs use, as in -12.50, as an integer and the digits on each side of its point.
// It declines all else, and what an int64 might not hold.
func Plain(text []byte) (unscaled int64, whole, scale int, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	whole = len(text)
	for i, c := range text {
		if isDigit(c) {
			unscaled = unscaled*10 + int64(c-'0')
			continue
		}
		if c != '.' || scale > 0 || i == len(text)-1 {
			return 0, 0, 0, false
		}
		whole, scale = i, len(text)-i-1
	}
	if negative {
		unscaled = -unscaled
	}
	return unscaled, whole, scale, whole > 0 && whole+scale <= maxPlainDigits && (text[0] != '0' || whole == 1)
}

// AppendNumber reads text, whose decimal mark is '.' or ',', and appends it with a point and no grouping.
func AppendNumber(dst, text []byte, mark byte) (_ []byte, n Number, ok bool) {
	if len(text) > 0 && text[0] == 0xef {
		text = width.Narrow.Bytes(text) // the full-width forms of East Asian keyboards
	}
	rest, sign, accounting := splitSign(text)
	if len(rest) == 0 {
		return dst, n, false
	}
	if rest[0] > '9' {
		dst, ok = appendSpecial(dst, rest, sign)
		return dst, Number{Special: true}, ok && !accounting
	}
	if sign == '-' {
		dst = append(dst, '-')
	}
	start := len(dst)
	if dst, rest, n.Grouped, ok = appendWhole(dst, rest, mark); !ok {
		return dst, n, false
	}
	n.Whole, n.Accounting = len(dst)-start, accounting
	if len(rest) > 0 && rest[0] == mark {
		if n.Scale = countDigits(rest[1:]); n.Scale == 0 {
			return dst, n, false
		}
		dst, rest = append(append(dst, '.'), rest[1:1+n.Scale]...), rest[1+n.Scale:]
	}
	n.Code = n.Whole > 1 && dst[start] == '0' || sign == '+' && n.Scale == 0 && n.Whole >= minPhoneDigits
	n.measure(dst[start:])
	if len(rest) > 0 && !n.readExponent(rest) {
		return dst, n, false
	}
	return append(dst, rest...), n, n.Whole+n.Scale > 0
}

// splitSign also knows the typographic minus, and the two forms of accounts.
func splitSign(text []byte) (body []byte, sign byte, accounting bool) {
	switch last := len(text) - 1; {
	case last < 0:
	case text[0] == '-' || text[0] == '+':
		return text[1:], text[0], false
	case hasPrefix(text, "−"):
		return text[len("−"):], '-', false
	case text[0] == '(' && text[last] == ')':
		return text[1:last], '-', true
	case text[last] == '-':
		return text[:last], '-', true
	}
	return text, 0, false
}

func appendSpecial(dst, word []byte, sign byte) ([]byte, bool) {
	if equalFold(word, "nan") {
		return append(dst, "NaN"...), true
	}
	if sign == '-' {
		dst = append(dst, '-')
	}
	return append(dst, "Infinity"...), equalFold(word, "inf") || equalFold(word, "infinity")
}

// appendWhole takes the digits before the decimal mark. Their groups must be thousands, or India's lakhs, all marked alike.
func appendWhole(dst, text []byte, mark byte) (_, rest []byte, grouped, ok bool) {
	first := countDigits(text)
	dst, rest = append(dst, text[:first]...), text[first:]
	if len(rest) == 0 || rest[0] == mark {
		return dst, rest, false, true
	}
	for _, separator := range groupMarks {
		if !hasPrefix(rest, separator) {
			continue
		}
		var pairs, triples int
		for hasPrefix(rest, separator) {
			rest = rest[len(separator):]
			size := countDigits(rest)
			switch {
			case size == 2 && triples == 0:
				pairs++
			case size == 3:
				triples++
			default:
				return dst, rest, true, false
			}
			dst, rest = append(dst, rest[:size]...), rest[size:]
		}
		return dst, rest, true, first > 0 && text[0] != '0' && (pairs == 0 && first <= 3 || triples == 1 && first <= 2)
	}
	return dst, rest, false, true
}

func (n *Number) measure(digits []byte) {
	first, last := 0, len(digits)-1
	for first <= last && digits[first] <= '0' {
		first++
	}
	for last >= first && digits[last] <= '0' {
		last--
	}
	if first > last {
		return
	}
	power := func(i int) int {
		if i < n.Whole {
			return n.Whole - 1 - i
		}
		return n.Whole - i
	}
	n.Digits, n.Last = power(first)-power(last)+1, power(last)
}

func (n *Number) readExponent(text []byte) bool {
	digits := text[1:]
	signed := len(digits) > 0 && (digits[0] == '-' || digits[0] == '+')
	if signed {
		digits = digits[1:]
	}
	if text[0]|0x20 != 'e' || len(digits) == 0 || len(digits) > maxExponentDigits || countDigits(digits) < len(digits) {
		return false
	}
	n.Exponent, n.Terse = true, !signed && n.Scale == 0
	if power := atoi(digits); n.Digits > 0 && text[1] == '-' {
		n.Last -= power
	} else if n.Digits > 0 {
		n.Last += power
	}
	return true
}

// AppendInteger appends as digits alone a number that has no fraction. text is what AppendNumber made of it.
func (n Number) AppendInteger(dst, text []byte) []byte {
	if n.Digits == 0 {
		return append(dst, '0')
	}
	if text[0] == '-' {
		dst = append(dst, '-')
	}
	dst = appendSignificant(dst, text)
	for range n.Last {
		dst = append(dst, '0')
	}
	return dst
}

// appendSignificant appends the digits of a number, less its exponent and the zeros at both ends.
func appendSignificant(dst, text []byte) []byte {
	start := len(dst)
	for _, c := range text {
		if c|0x20 == 'e' {
			break
		}
		if isDigit(c) && (c != '0' || len(dst) > start) {
			dst = append(dst, c)
		}
	}
	for len(dst) > start && dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
}

// The digits that any float of each size keeps, and the powers of ten between which it does.
const (
	DoubleDigits, doubleRange = 15, 300
	singleDigits, singleRange = 6, 36
)

// Survives reports whether a float of so many bits would print the digits of text, which AppendNumber made.
// With padded set, they may also be the float's own digits, written out further than it takes to tell it from the next.
func (n Number) Survives(text []byte, bits int, padded bool) bool {
	digits, reach := DoubleDigits, doubleRange
	if bits == 32 {
		digits, reach = singleDigits, singleRange
	}
	if n.Digits <= digits && n.Last > -reach && n.Last+n.Digits < reach {
		return true
	}
	f, err := strconv.ParseFloat(string(text), bits)
	var own, printed, theirs [32]byte
	want := appendSignificant(own[:0], text)
	return err == nil && (bytes.Equal(want, appendSignificant(theirs[:0], strconv.AppendFloat(printed[:0], f, 'e', -1, bits))) ||
		padded && bytes.Equal(want, appendSignificant(theirs[:0], strconv.AppendFloat(printed[:0], f, 'e', n.Digits-1, 64))))
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

func countDigits(text []byte) (n int) {
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return n
}

func atoi(digits []byte) (n int) {
	for _, c := range digits {
		n = n*10 + int(c-'0')
	}
	return n
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// equalFold compares text with a word of ASCII letters.
func equalFold(text []byte, word string) bool {
	if len(text) != len(word) {
		return false
	}
	for i, c := range text {
		if c|0x20 != word[i]|0x20 {
			return false
		}
	}
	return true
}
