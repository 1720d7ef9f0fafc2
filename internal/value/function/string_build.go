package function

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Running out of memory does not count against Infallible: no filter could have been relied on to prevent it.

func init() {
	DefineFor("text bytea", "||($, $) $ infallible", Batchwise(concatenate))
	Define("||(text, anynonarray) text stable infallible", Lift(concatenateCast))
	Define("||(anynonarray, text) text stable infallible", Lift(concatenateCast))
	Define("concat(any...) text stable nulls infallible", Lift(func(c *Call) ([]byte, error) { return joinArgs(c, 0, nil) }))
	Define("concat_ws(text, any...) text stable nulls infallible", Lift(func(c *Call) (types.Value, error) {
		if c.Args[0].IsNull(c.Row) {
			return types.Null, nil
		}
		joined, err := joinArgs(c, 1, c.Args[0].Bytes(c.Row))
		return types.BytesValue(string(joined)), err
	}))

	Define("reverse(text) text", Pure1(func(text string) string {
		runes := []rune(text)
		slices.Reverse(runes)
		return string(runes)
	}))
	Define("replace(text, text, text) text infallible", Lift3(replace))
	Define("translate(text, text, text) text infallible", Lift3(translate))
	Define("repeat(text, int4) text", Lift2(func(c *Call, text []byte, count int64) ([]byte, error) {
		if err := c.Reserve(int64(len(text)) * max(count, 0)); err != nil {
			return nil, err
		}
		return bytes.Repeat(text, int(max(count, 0))), nil
	}))
	for name, left := range map[string]bool{"lpad": true, "rpad": false} {
		Define(name+"(text, int4, text = _) text", Lift3(func(c *Call, text []byte, width int64, fill []byte) ([]byte, error) {
			return pad(c, text, width, fill, left)
		}))
	}

	Define("ascii(text) int4", Pure1(func(text []byte) int64 {
		r, size := utf8.DecodeRune(text)
		return int64(r) * types.BoolInt(size > 0)
	}))
	Define("chr(int4) text", Checked1(character))
	Define("to_hex(int4) text", Pure1(func(i int64) string { return strconv.FormatUint(uint64(uint32(i)), 16) }))
	Define("to_hex(int8) text", Pure1(func(i int64) string { return strconv.FormatUint(uint64(i), 16) }))
	Define("normalize(text, text = NFC) text", Checked2(normalize))
	Define("is_normalized(text, text = NFC) bool", Checked2(func(text, form string) (bool, error) {
		normal, err := normalize(text, form)
		return normal == text, err
	}))

	Define("string_to_array(text, text) text[] nulls", Batchwise(stringsToArrays))
	Define("string_to_array(text, text, text) text[] nulls", Batchwise(stringsToArrays))
	for _, args := range []string{"text, text", "text, text, text"} {
		Define("string_to_table("+args+") text nulls", ListOf(func(_ *Call, _ []types.Type, args []types.Value) ([]types.Value, error) {
			return splitString(args), nil
		}))
	}
}

func concatenate(c *Call, rows int) error {
	for row := range rows {
		a, b := c.Args[0].Bytes(row), c.Args[1].Bytes(row)
		if err := c.Reserve(int64(len(a) + len(b))); err != nil {
			return err
		}
		c.Out.AppendBuilt(append(append(c.Out.Data, a...), b...))
	}
	return nil
}

// appendCastText appends an argument as its cast to text gives it, which for three types is not as it prints.
func (c *Call) appendCastText(dst []byte, i int) []byte {
	switch arg := c.Args[i]; arg.Type.Base {
	case types.BoolOID:
		return strconv.AppendBool(dst, arg.Ints[c.Row] != 0)
	case types.InetOID:
		return types.AppendBytesText(dst, nil, types.Of(types.CIDROID), arg.Bytes(c.Row))
	case types.CharOID:
		return append(dst, types.TrimPadding(arg.Bytes(c.Row))...)
	}
	return AppendEntryText(dst, c.Env, c.Args[i], c.Row)
}

func concatenateCast(c *Call) ([]byte, error) {
	return c.Built(c.appendCastText(c.appendCastText(c.scratch[:0], 0), 1))
}

func joinArgs(c *Call, first int, separator []byte) ([]byte, error) {
	joined, before := c.scratch[:0], []byte(nil)
	for _, arg := range c.Args[first:] {
		if !arg.IsNull(c.Row) {
			joined, before = AppendEntryText(append(joined, before...), c.Env, arg, c.Row), separator
			if err := c.Reserve(int64(len(joined))); err != nil {
				return nil, err
			}
		}
	}
	return c.Built(joined)
}

func replace(c *Call, text, old, replacement []byte) ([]byte, error) {
	if len(old) == 0 {
		return text, nil
	}
	count := bytes.Count(text, old)
	if err := c.Reserve(int64(len(text) + count*(len(replacement)-len(old)))); err != nil || count == 0 {
		return text, err
	}
	return bytes.Replace(text, old, replacement, count), nil
}

// longSet is the length of a set of characters from which searching it for each of a text can take long.
const longSet = 1 << 10

func translate(c *Call, text, from, to []byte) ([]byte, error) {
	result := c.scratch[:0]
	for len(text) > 0 {
		_, size := utf8.DecodeRune(text)
		character := text[:size]
		if at := bytes.Index(from, character); at >= 0 {
			character = to[types.RuneOffset(to, utf8.RuneCount(from[:at])):]
			character = character[:types.RuneOffset(character, 1)]
		}
		if result, text = append(result, character...), text[size:]; len(from) > longSet {
			if err := c.Canceled(); err != nil {
				return nil, err
			}
		}
	}
	return c.Built(result)
}

func pad(c *Call, text []byte, width int64, fill []byte, left bool) ([]byte, error) {
	missing, fillLength := width-runeCount(text), runeCount(fill)
	if missing <= 0 || fillLength == 0 {
		return text[:offsetOf(types.Text, text, width)], nil
	}
	if width >= 1<<30/utf8.UTFMax-1 {
		return nil, ErrTooLong
	}
	if err := c.Reserve(int64(len(text)) + (missing/fillLength+1)*int64(len(fill))); err != nil {
		return nil, err
	}
	result := c.scratch[:0]
	if !left {
		result = append(result, text...)
	}
	for range missing / fillLength {
		result = append(result, fill...)
	}
	if result = append(result, fill[:offsetOf(types.Text, fill, missing%fillLength)]...); left {
		result = append(result, text...)
	}
	return c.Built(result)
}

func character(code int64) (string, error) {
	switch {
	case code < 0:
		return "", invalidParameter("character number must be positive")
	case code == 0:
		return "", pgerr.New(pgerr.ProgramLimitExceeded, "null character not permitted")
	case code > unicode.MaxRune:
		return "", pgerr.New(pgerr.ProgramLimitExceeded, "requested character too large for encoding: %d", code)
	case !utf8.ValidRune(rune(code)):
		return "", pgerr.New(pgerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", code)
	}
	return string(rune(code)), nil
}

var normalForms = map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}

func normalize(text, name string) (string, error) {
	form, ok := normalForms[strings.ToUpper(name)]
	if !ok {
		return "", invalidParameter("invalid normalization form: %s", name)
	}
	return form.String(text), nil
}

// valueBytes is about what a types.Value takes while a list of them is built.
const valueBytes = 48

func stringsToArrays(c *Call, rows int) error {
	texts, separators, out := c.Args[0], c.Args[1], c.Out
	for c.Row = 0; c.Row < rows; c.Row++ {
		if len(c.Args) > 2 || texts.IsNull(c.Row) || separators.IsNull(c.Row) || texts.Spans[c.Row].Len() == 0 || separators.Spans[c.Row].Len() == 0 {
			array, err := stringToArray(c)
			if err != nil {
				return err
			}
			out.AppendValue(array)
			continue
		}
		// At worst each byte is a separator, and becomes the length of an element.
		text, separator := texts.Bytes(c.Row), separators.Bytes(c.Row)
		if len(out.Data)+4*len(text) > vector.BatchBytes {
			if err := c.Reserve(int64(len(text) + 4*bytes.Count(text, separator))); err != nil {
				return err
			}
		}
		array := append(out.Data, types.PlainArrayHeader...)
		for more := true; more; {
			var part []byte
			part, text, more = bytes.Cut(text, separator)
			array = append(binary.BigEndian.AppendUint32(memory.Grow(array, 4+len(part)), uint32(len(part))), part...)
		}
		out.AppendBuilt(array)
	}
	return nil
}

func stringToArray(c *Call) (types.Value, error) {
	args := make([]types.Value, len(c.Args))
	for i := range args {
		args[i] = c.Arg(i)
	}
	if args[0].Null {
		return types.Null, nil
	}
	if err := c.Reserve(int64(strings.Count(args[0].Bytes, args[1].Bytes)) * valueBytes / 2); err != nil {
		return types.Null, err
	}
	return types.PackArray(c.Out.Type, splitString(args)...), nil
}

// splitString takes a text, a separator, and perhaps the text that stands for NULL.
func splitString(args []types.Value) (parts []types.Value) {
	if args[0].Bytes == "" {
		return nil
	}
	pieces := strings.SplitSeq(args[0].Bytes, args[1].Bytes)
	if args[1] == types.BytesValue("") {
		pieces = slices.Values([]string{args[0].Bytes})
	}
	for piece := range pieces {
		part := types.BytesValue(piece)
		if len(args) > 2 && part == args[2] {
			part = types.Null
		}
		parts = append(memory.Grow(parts, 1), part)
	}
	return parts
}
