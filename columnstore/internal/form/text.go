package form

import (
	"bytes"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/value/vector"
)

// isAllText checks values together that lie in order, with at most a length between them. It is true only if each is UTF-8
// without a zero byte, and may be false even then.
func isAllText(v *vector.Vector) bool {
	if len(v.Spans) == 0 {
		return true
	}
	const lengthBytes = 4
	start, zeros := v.Spans[0].Offset(), 0
	end := start
	for _, span := range v.Spans {
		// The whole is checked below, so it is enough that no character reaches from one value into what follows.
		switch length := span.Len(); {
		case span.Offset() == end && (length == 0 || utf8.RuneStart(v.Data[end])):
		case span.Offset() == end+lengthBytes && length < utf8.RuneSelf && string(v.Data[end+1:][:3]) == "\x00\x00\x00" && v.Data[end] == byte(length):
			if zeros += 3; length == 0 {
				zeros++
			}
		default:
			return false
		}
		end = span.Offset() + span.Len()
	}
	return bytes.Count(v.Data[start:end], []byte{0}) == zeros && utf8.Valid(v.Data[start:end])
}
