package jsonb

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// plainEnd returns the offset, from at, of the first quote, backslash or control character, or else the length.
func plainEnd(text []byte, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		// A borrow may mark later bytes too, but never an earlier one.
		if found := ((word ^ ones*'"' - ones) | (word ^ ones*'\\' - ones) | (word - ones*' ')) &^ word & highs; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] >= ' ' && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

// quoted reads the string whose quote is at an offset. The content holds until the next one is read.
func (p *parser) quoted(at int) (content []byte, end int, err error) {
	if end = plainEnd(p.text, at+1); p.peek(end) == '"' {
		return p.text[at+1 : end], end + 1, nil
	}
	p.unescaped, end, err = p.appendUnescaped(p.unescaped[:0], at)
	return p.unescaped, end, err
}

// The letters of the short escapes, and what each stands for.
const escapeLetters, escapedBytes = `"\/bfnrt`, "\"\\/\b\f\n\r\t"

const missingSurrogate = "Unicode low surrogate must follow a high surrogate."

func (p *parser) appendUnescaped(dst []byte, quote int) (_ []byte, end int, err error) {
	var high rune
	for at := quote + 1; ; {
		end = plainEnd(p.text, at)
		switch c := p.peek(end); {
		case high != 0 && (end > at || c == '"'):
			return dst, 0, p.invalid(p.charEnd(at), missingSurrogate)
		case end == len(p.text), c == '\\' && end+1 == len(p.text):
			return dst, 0, p.invalidToken(quote, len(p.text))
		case c < ' ':
			return dst, 0, p.invalid(end, "Character with value 0x%02x must be escaped.", c)
		}
		if dst = append(memory.Grow(dst, end-at+utf8.UTFMax), p.text[at:end]...); p.text[end] == '"' {
			return dst, end + 1, nil
		}
		letter := strings.IndexByte(escapeLetters, p.text[end+1])
		switch at = p.charEnd(end + 1); {
		case p.text[end+1] == 'u':
			var unit rune
			if unit, err = p.codeUnit(quote, at); err == nil && p.decodes {
				dst, high, err = p.appendCodeUnit(dst, high, unit, at+4)
			}
			if at += 4; err != nil {
				return dst, 0, err
			}
		case high != 0:
			return dst, 0, p.invalid(at, missingSurrogate)
		case letter < 0:
			return dst, 0, p.invalid(at, `Escape sequence "%s" is invalid.`, p.text[end:at])
		default:
			dst = append(dst, escapedBytes[letter])
		}
	}
}

func (p *parser) charEnd(at int) int {
	_, size := utf8.DecodeRune(p.text[at:])
	return at + size
}

// codeUnit reads four hexadecimal digits.
func (p *parser) codeUnit(quote, at int) (unit rune, _ error) {
	for i := at; i < at+4; i++ {
		switch c := p.peek(i); {
		case i == len(p.text):
			return 0, p.invalidToken(quote, i)
		case isDigit(c):
			unit = unit<<4 | rune(c-'0')
		case c|0x20-'a' < 6:
			unit = unit<<4 | rune(c|0x20-'a'+10)
		default:
			return 0, p.invalid(p.charEnd(i), `"\u" must be followed by four hexadecimal digits.`)
		}
	}
	return unit, nil
}

// ErrNUL refuses the one character that text cannot hold.
var ErrNUL = pgerr.New(pgerr.UntranslatableCharacter, "unsupported Unicode escape sequence").WithDetail(`\u0000 cannot be converted to text.`)

// appendCodeUnit takes the high surrogate that waits for its other half, or 0, and returns the one that waits now.
func (p *parser) appendCodeUnit(dst []byte, high, unit rune, end int) ([]byte, rune, error) {
	switch isHigh, isLow := unit&^0x3ff == 0xd800, unit&^0x3ff == 0xdc00; {
	case isHigh && high != 0:
		return dst, 0, p.invalid(end, "Unicode high surrogate must not follow a high surrogate.")
	case isHigh:
		return dst, unit, nil
	case isLow != (high != 0):
		return dst, 0, p.invalid(end, missingSurrogate)
	case isLow:
		unit = utf16.DecodeRune(high, unit)
	case unit == 0:
		return dst, 0, p.placed(ErrNUL, end)
	}
	return utf8.AppendRune(dst, unit), 0, nil
}

func digitsEnd(text []byte, at int) int {
	for at < len(text) && isDigit(text[at]) {
		at++
	}
	return at
}

// scanNumber returns the end of the token at an offset, and that of its part before any exponent.
func scanNumber(text []byte, at int) (end, mantissaEnd int, valid bool) {
	if text[at] == '-' {
		at++
	}
	if end = digitsEnd(text, at); end > at && text[at] == '0' {
		end = at + 1
	}
	if valid = end > at; end < len(text) && text[end] == '.' {
		at, end = end+1, digitsEnd(text, end+1)
		valid = valid && end > at
	}
	if mantissaEnd = end; end < len(text) && text[end]|0x20 == 'e' {
		if at = end + 1; at < len(text) && (text[at] == '+' || text[at] == '-') {
			at++
		}
		end = digitsEnd(text, at)
		valid = valid && end > at
	}
	at, end = end, wordEnd(text, end)
	return end, mantissaEnd, valid && end == at
}

// IsNumber reports whether text is a number as JSON spells them.
func IsNumber(text []byte) bool {
	if len(text) == 0 {
		return false
	}
	end, _, valid := scanNumber(text, 0)
	return valid && end == len(text)
}

// The most digits that a numeric has before its point, and after it.
const maxWholeDigits, maxScale = 131072, 16383

var errNumericOverflow = pgerr.New(pgerr.NumericValueOutOfRange, "value overflows numeric format")

func (p *parser) number(at int) (_ int, err error) {
	end, mantissaEnd, valid := scanNumber(p.text, at)
	switch text := p.text[at:end]; {
	case !valid:
		return 0, p.invalidToken(at, end)
	case p.to == nil:
	case p.keysOnly:
		p.to.Null()
	case end == mantissaEnd && len(text) <= maxScale && (text[0] != '-' || text[1] != '0'):
		p.to.Number(text)
	default:
		p.unescaped, err = appendNumeric(p.unescaped[:0], p.text[at:mantissaEnd], p.text[min(mantissaEnd+1, end):end])
		p.to.Number(p.unescaped)
	}
	return end, err
}

// appendNumeric spells a number as a numeric prints, without an exponent or the sign of a zero.
func appendNumeric(dst, mantissa, exponentText []byte) ([]byte, error) {
	exponent, err := strconv.ParseInt(string(exponentText), 10, 31)
	if err != nil && len(exponentText) > 0 {
		return dst, errNumericOverflow
	}
	unsigned, negative := bytes.CutPrefix(mantissa, []byte("-"))
	whole, fraction, _ := bytes.Cut(unsigned, []byte("."))
	var buffer [32]byte
	digits, scale := bytes.TrimLeft(append(append(buffer[:0], whole...), fraction...), "0"), len(fraction)-int(exponent)
	if len(digits) == 0 {
		negative, scale = false, max(scale, 0)
	}
	if scale > maxScale || len(digits)-scale > maxWholeDigits {
		return dst, errNumericOverflow
	}
	if negative {
		dst = append(dst, '-')
	}
	// Places count from the first digit, and those outside the digits are zeros.
	point := len(digits) - scale
	for place := min(point-1, 0); place < max(point, len(digits)); place++ {
		if place == point {
			dst = append(dst, '.')
		}
		if place >= 0 && place < len(digits) {
			dst = append(dst, digits[place])
		} else {
			dst = append(dst, '0')
		}
	}
	return dst, nil
}
