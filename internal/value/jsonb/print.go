package jsonb

import (
	"strings"

	"github.com/winnowdb/winnow/internal/base/memory"
)

// AppendText appends the text that PostgreSQL prints for the value.
func (v Value) AppendText(dst []byte) []byte {
	return v.appendText(memory.Grow(dst, len(v)+len(v)/4))
}

func (v Value) String() string { return string(v.AppendText(nil)) }

func (v Value) appendText(dst []byte) []byte {
	switch kind := v.Kind(); kind {
	case String:
		return AppendQuoted(dst, v.Bytes())
	case Number:
		return append(dst, v.Bytes()...)
	case Array, Object:
		dst = append(dst, "[{"[kind-Array])
		offsets := len(v) - 4*v.word(countAt)
		for offset := offsets; offset < len(v); offset += 4 {
			if offset > offsets {
				dst = append(dst, ',', ' ')
			}
			at := v.word(offset)
			if kind == Object {
				var key []byte
				key, at = v.contentAt(at)
				dst = append(AppendQuoted(dst, key), ':', ' ')
			}
			dst = v.valueAt(at).appendText(dst)
		}
		return append(dst, "]}"[kind-Array])
	case Bool:
		if v.IsTrue() {
			return append(dst, "true"...)
		}
		return append(dst, "false"...)
	}
	return append(dst, "null"...)
}

// AppendUnquoted is AppendText, except that a string gives its content, as ->> does.
func (v Value) AppendUnquoted(dst []byte) []byte {
	if v.Kind() == String {
		return append(memory.Grow(dst, len(v)), v.Bytes()...)
	}
	return v.AppendText(dst)
}

// AppendQuoted appends text as a JSON string.
func AppendQuoted(dst, text []byte) []byte {
	const hexDigits, longestEscape = "0123456789abcdef", 6
	dst = append(dst, '"')
	for {
		end := plainEnd(text, 0)
		if end == len(text) {
			return append(append(dst, text...), '"')
		}
		dst = append(memory.Grow(dst, len(text)+longestEscape), text[:end]...)
		c := text[end]
		if letter := strings.IndexByte(escapedBytes, c); letter >= 0 {
			dst = append(dst, '\\', escapeLetters[letter])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[c>>4], hexDigits[c&0xf])
		}
		text = text[end+1:]
	}
}

// AppendPretty appends the value over several lines, as jsonb_pretty does. It stops once dst is longer than limit,
// since indentation can make the text thousands of times the size of the value.
func (v Value) AppendPretty(dst []byte, limit int) []byte { return v.appendPretty(dst, 0, limit) }

func (v Value) appendPretty(dst []byte, level, limit int) []byte {
	kind := v.Kind()
	if !kind.IsContainer() {
		return v.AppendText(dst)
	}
	dst = append(dst, "[{"[kind-Array])
	for i := range v.Len() {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendLine(dst, level+1)
		value := v.Index(i)
		if kind == Object {
			var key []byte
			key, value = v.Member(i)
			dst = append(AppendQuoted(dst, key), ':', ' ')
		}
		if dst = value.appendPretty(dst, level+1, limit); len(dst) > limit {
			return dst
		}
	}
	return append(appendLine(dst, level), "]}"[kind-Array])
}

func appendLine(dst []byte, level int) []byte {
	const indent = "    "
	dst = append(memory.Grow(dst, 1+level*len(indent)), '\n')
	for range level {
		dst = append(dst, indent...)
	}
	return dst
}
