package function

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// The functions here measure strings and take parts of them. Text counts in characters, and bytea in bytes.

func init() {
	Define("length char_length character_length(text) int4", Pure1(runeCount))
	Define("length char_length character_length(bpchar) int4", Pure1(func(text []byte) int64 { return runeCount(types.TrimPadding(text)) }))
	byteCount := Pure1(func(value []byte) int64 { return int64(len(value)) })
	Define("length(bytea) int4", byteCount)
	DefineFor("text bpchar bytea", "octet_length($) int4", byteCount)
	DefineFor("text bytea", "bit_length($) int4", Pure1(func(value []byte) int64 { return 8 * int64(len(value)) }))

	slice := partOf(substring).Trending(Rising, 0, func(args []types.Value) bool { return args[1].Int == 1 })
	DefineFor("text bytea", "substring substr($, int4) $", slice.AsInfallible())
	DefineFor("text bytea", "substring substr($, int4, int4) $", slice.Guarded(2, func(n types.Value) bool { return n.Int >= 0 }))
	Define("left(text, int4) text", partOf(func(text []byte, args []*vector.Vector, row int) (int, int, error) {
		return 0, signedOffset(text, args[1].Ints[row]), nil
	}).AsInfallible().Trending(Rising, 0, func(args []types.Value) bool { return args[1].Int >= 0 }))
	Define("right(text, int4) text", partOf(func(text []byte, args []*vector.Vector, row int) (int, int, error) {
		if n := args[1].Ints[row]; n != 0 {
			return signedOffset(text, -n), len(text), nil
		}
		return 0, 0, nil
	}).AsInfallible())
	for name, sides := range map[string]trimSides{"btrim": {true, true}, "ltrim": {left: true}, "rtrim": {right: true}} {
		Define(name+"(text) text", partOf(sides.trim).AsInfallible())
		DefineFor("text bytea", name+"($, $) $", partOf(sides.trim).AsInfallible())
	}
	Define("split_part(text, text, int4) text", Lift3(splitPart).Guarded(2, func(n types.Value) bool { return n.Int != 0 }))

	Define("position strpos(text, text) int4", Pure2(func(text, part []byte) int64 {
		at := bytes.Index(text, part)
		return runeCount(text[:max(at, 0)]) + types.BoolInt(at >= 0)
	}))
	Define("position(bytea, bytea) int4", Pure2(func(value, part []byte) int64 { return int64(bytes.Index(value, part)) + 1 }))
	DefineFor("text bytea", "overlay($, $, int4) $", Lift3(overlay))
	DefineFor("text bytea", "overlay($, $, int4, int4) $", Lift3(overlay))
}

// runeCount takes away the bytes that start with the bits 10, eight at a time.
func runeCount(text []byte) int64 {
	const topBits = 0x8080808080808080
	count := len(text)
	for ; len(text) >= 8; text = text[8:] {
		if word := binary.LittleEndian.Uint64(text); word&topBits != 0 {
			count -= bits.OnesCount64(word &^ (word << 1) & topBits)
		}
	}
	for _, c := range text {
		count -= int(types.BoolInt(!utf8.RuneStart(c)))
	}
	return int64(count)
}

// partOf is the body of a function whose result lies within its first argument. It copies no bytes.
func partOf(bounds func(value []byte, args []*vector.Vector, row int) (from, to int, err error)) Function {
	return Vectorized(func(args []*vector.Vector, rows int, out *vector.Vector) error {
		out.Resize(rows)
		out.Borrow(args[0].Data)
		for row, span := range args[0].Spans {
			from, to, err := bounds(span.In(out.Data), args, row)
			if err != nil {
				return err
			}
			out.Spans[row] = vector.NewSpan(span.Offset()+from, to-from)
		}
		return nil
	})
}

// offsetOf returns the bytes in the first n characters of a value of type t.
func offsetOf(t types.Type, value []byte, n int64) int {
	if t.Base == types.ByteaOID || n <= 0 {
		return int(max(0, min(n, int64(len(value)))))
	}
	return types.RuneOffset(value, int(n))
}

// signedOffset counts characters from the end if n is negative.
func signedOffset(text []byte, n int64) int {
	if n < 0 {
		n += runeCount(text)
	}
	return offsetOf(types.Text, text, n)
}

var errNegativeLength = pgerr.New(pgerr.SubstringError, "negative substring length not allowed")

func substring(value []byte, args []*vector.Vector, row int) (from, to int, err error) {
	skipped := args[1].Ints[row] - 1
	from = offsetOf(args[0].Type, value, skipped)
	if len(args) == 2 {
		return from, len(value), nil
	}
	length := args[2].Ints[row]
	if length < 0 {
		return 0, 0, errNegativeLength
	}
	return from, from + offsetOf(args[0].Type, value[from:], length+min(skipped, 0)), nil
}

type trimSides struct {
	left, right bool
}

var space = []byte(" ")

func (sides trimSides) trim(value []byte, args []*vector.Vector, row int) (from, to int, _ error) {
	set, bytewise := space, args[0].Type.Base == types.ByteaOID
	if len(args) > 1 {
		set = args[1].Bytes(row)
	}
	inSet := func(character []byte) bool { return bytes.Contains(set, character) }
	if len(set) > longSet {
		inSet = remembering(inSet)
	}
	for to = len(value); sides.left && from < to; {
		size := offsetOf(args[0].Type, value[from:], 1)
		if !inSet(value[from : from+size]) {
			break
		}
		from += size
	}
	for sides.right && from < to {
		last := to - 1
		for !bytewise && last > from && !utf8.RuneStart(value[last]) {
			last--
		}
		if !inSet(value[last:to]) {
			break
		}
		to = last
	}
	return from, to, nil
}

func remembering(test func([]byte) bool) func([]byte) bool {
	passed := map[string]bool{}
	return func(character []byte) bool {
		if !passed[string(character)] && test(character) {
			passed[string(character)] = true
		}
		return passed[string(character)]
	}
}

func splitPart(_ *Call, text, separator []byte, n int64) ([]byte, error) {
	switch {
	case n == 0:
		return nil, invalidParameter("field position must not be zero")
	case len(separator) == 0:
		return text[:len(text)*int(types.BoolInt(n == 1 || n == -1))], nil
	case n < 0:
		n += int64(bytes.Count(text, separator)) + 2
	}
	for part := range bytes.SplitSeq(text, separator) {
		if n--; n == 0 {
			return part, nil
		}
	}
	return nil, nil
}

func overlay(c *Call, value, insert []byte, start int64) ([]byte, error) {
	t, length := c.Out.Type, int64(len(insert))
	if len(c.Args) > 3 {
		length = c.Arg(3).Int
	} else if t.Base == types.TextOID {
		length = runeCount(insert)
	}
	switch {
	case start <= 0:
		return nil, errNegativeLength
	case start+length > math.MaxInt32:
		return nil, ErrOutOfRange(types.Int4)
	}
	result := append(append(c.scratch[:0], value[:offsetOf(t, value, start-1)]...), insert...)
	return c.Built(append(result, value[offsetOf(t, value, start+length-1):]...))
}
