package function

import (
	"bytes"
	"math"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	Define("length bit_length(bit) int4", Pure1(func(digits []byte) int64 { return int64(len(digits)) }))
	Define("octet_length(bit) int4", Pure1(func(digits []byte) int64 { return int64(len(digits)+7) / 8 }))
	Define("bit_count(bit) int8", Pure1(func(digits []byte) int64 { return int64(bytes.Count(digits, []byte("1"))) }))
	Define("||(varbit, varbit) varbit infallible", Batchwise(concatenate))
	Define("&(bit, bit) bit", combiningBits("AND", func(a, b byte) byte { return a & b }))
	Define("|(bit, bit) bit", combiningBits("OR", func(a, b byte) byte { return a | b }))
	Define("#(bit, bit) bit", combiningBits("XOR", func(a, b byte) byte { return a ^ b }))
	Define("~(bit) bit", Pure1(func(digits []byte) []byte { return bytes.Map(func(digit rune) rune { return digit ^ 1 }, digits) }))
	Define("<<(bit, int4) bit", Pure2(shiftBits))
	Define(">>(bit, int4) bit", Pure2(func(digits string, by int64) string { return shiftBits(digits, -by) }))
	Define("position(bit, bit) int4", Pure2(func(digits, sought []byte) int64 {
		return int64(min(bytes.Index(digits, sought)+1, len(digits)))
	}))
	Define("substring(bit, int4) bit", Pure2(func(digits string, from int64) string { return bitsBetween(digits, from, math.MaxInt64) }))
	Define("substring(bit, int4, int4) bit", Lift3(func(_ *Call, digits string, from, count int64) (string, error) {
		if count < 0 {
			return "", errNegativeBits
		}
		return bitsBetween(digits, from, from+count), nil
	}))
	Define("overlay(bit, bit, int4) bit", Lift3(func(c *Call, digits, placed string, from int64) (string, error) {
		return overlayBits(c, digits, placed, from, int64(len(placed)))
	}))
	Define("overlay(bit, bit, int4, int4) bit", Lift4(overlayBits))
	Define("get_bit(bit, int4) int4", Checked2(func(digits []byte, index int64) (int64, error) {
		if err := checkBitIndex(index, len(digits)); err != nil {
			return 0, err
		}
		return int64(digits[index] & 1), nil
	}))
	Define("set_bit(bit, int4, int4) bit", Lift3(func(_ *Call, digits string, index, bit int64) (string, error) {
		if err := checkBitIndex(index, len(digits)); err != nil {
			return "", err
		}
		if bit != 0 && bit != 1 {
			return "", invalidParameter("new bit must be 0 or 1")
		}
		return digits[:index] + "01"[bit:bit+1] + digits[index+1:], nil
	}))
}

var errNegativeBits = pgerr.New(pgerr.SubstringError, "negative substring length not allowed")

func checkBitIndex(index int64, length int) error {
	if index < 0 || index >= int64(length) {
		return pgerr.New(pgerr.ArraySubscriptError, "bit index %d out of valid range (0..%d)", index, length-1)
	}
	return nil
}

func combiningBits(name string, combine func(a, b byte) byte) Function {
	return Lift2(func(c *Call, a, b []byte) ([]byte, error) {
		if len(a) != len(b) {
			return nil, pgerr.New(pgerr.StringDataLengthMismatch, "cannot %s bit strings of different sizes", name)
		}
		result := append(c.scratch[:0], a...)
		for i := range result {
			result[i] = '0' | combine(a[i], b[i])
		}
		return c.Built(result)
	})
}

// shiftBits moves the digits to the left, or for a negative count to the right.
func shiftBits(digits string, by int64) string {
	moved := int(min(max(by, -by), int64(len(digits))))
	if by < 0 {
		return strings.Repeat("0", moved) + digits[:len(digits)-moved]
	}
	return digits[moved:] + strings.Repeat("0", moved)
}

// bitsBetween returns the digits from a position up to another, which count from 1.
func bitsBetween(digits string, from, to int64) string {
	within := func(position int64) int64 { return min(max(position-1, 0), int64(len(digits))) }
	return digits[within(from):within(to)]
}

func overlayBits(_ *Call, digits, placed string, from, count int64) (string, error) {
	switch {
	case from < 1:
		return "", errNegativeBits
	case from+count > math.MaxInt32:
		return "", ErrOutOfRange(types.Int4)
	}
	return bitsBetween(digits, 1, from) + placed + bitsBetween(digits, from+count, math.MaxInt64), nil
}
