package types

import (
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// A bit string is held as its digits, whose order as bytes is that of the type.

// maxBits is the longest declared length.
const maxBits = 8 * maxCharLength

// IsBits reports whether the type is bit or varbit.
func (t Type) IsBits() bool { return t.Base == BitOID || t.Base == VarbitOID }

func parseBits(text string) (string, error) {
	if text != "" && text[0]|0x20 == 'x' {
		digits := memory.Grow([]byte(nil), 4*len(text))
		for _, r := range text[1:] {
			nibble, err := strconv.ParseUint(string(r), 16, 4)
			if err != nil {
				return "", pgerr.New(pgerr.InvalidTextRepresentation, `"%c" is not a valid hexadecimal digit`, r)
			}
			digits = AppendBits(digits, int64(nibble), 4)
		}
		return string(digits), nil
	}
	if text != "" && text[0]|0x20 == 'b' {
		text = text[1:]
	}
	for _, r := range strings.TrimLeft(text, "01") {
		return "", pgerr.New(pgerr.InvalidTextRepresentation, `"%c" is not a valid binary digit`, r)
	}
	return text, nil
}

// AppendBits appends the lowest bits of an integer, and copies of its sign if they are more than it has.
func AppendBits(dst []byte, i int64, count int) []byte {
	for count--; count >= 0; count-- {
		dst = append(dst, '0'+byte(i>>count&1))
	}
	return dst
}

func fitBits(t Type, digits string, explicit bool) (Value, error) {
	switch length := int(t.Mod); {
	case len(digits) == length, len(digits) < length && t.Base == VarbitOID:
		return BytesValue(digits), nil
	case explicit:
		memory.Expect(length)
		return BytesValue(digits[:min(length, len(digits))] + strings.Repeat("0", max(length-len(digits), 0))), nil
	case t.Base == BitOID:
		return Null, pgerr.New(pgerr.StringDataLengthMismatch, "bit string length %d does not match type %s", len(digits), t.Plain())
	}
	return Null, pgerr.New(pgerr.StringDataRightTruncation, "bit string too long for type %s", t.Plain())
}

func appendBitsBinary[S Text8](dst []byte, digits S) []byte {
	dst = appendWords(dst, len(digits))
	for i := range len(digits) {
		if i%8 == 0 {
			dst = append(dst, 0)
		}
		dst[len(dst)-1] |= digits[i] & 1 << (7 - i%8)
	}
	return dst
}

func parseBitsBinary(data []byte) (Value, error) {
	if len(data) < 4 {
		return Null, errShortBinary
	}
	count := int(int32(uint32At(data, 0)))
	if count < 0 || count > maxBits {
		return Null, pgerr.New(pgerr.InvalidBinaryRepresentation, "invalid length in external bit string")
	}
	if err := checkLength(data[4:], (count+7)/8); err != nil {
		return Null, err
	}
	digits := memory.Grow([]byte(nil), count+7)
	for _, c := range data[4:] {
		digits = AppendBits(digits, int64(c), 8)
	}
	return BytesValue(string(digits[:count])), nil
}
