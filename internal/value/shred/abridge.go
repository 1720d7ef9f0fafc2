package shred

import (
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/value/jsonb"
)

// The most that Abridged keeps of a string and of an array.
const (
	abridgedStringBytes = 256
	abridgedElements    = 16
)

// Abridged appends a document of about size bytes that has as many of the paths of a longer one as fit.
func Abridged(dst []byte, document jsonb.Value, size int) []byte {
	var b jsonb.Builder
	b.Reset(dst)
	abridge(&b, document, size)
	dst, _ = b.Finish() // it is smaller than the document
	return dst
}

// abridge gives each member of a container at most half of the room that is left, and returns how much it took.
func abridge(b *jsonb.Builder, v jsonb.Value, room int) (taken int) {
	const overhead = 8
	switch kind := v.Kind(); {
	case kind == jsonb.String:
		text := v.Bytes()
		end := min(len(text), abridgedStringBytes)
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		b.String(text[:end])
		return end + overhead
	case len(v) <= max(room/2, abridgedStringBytes):
		b.Value(v)
		return len(v) + overhead
	case !kind.IsContainer():
		b.Null()
		return overhead
	}
	b.Begin(v.Kind())
	for i := 0; i < v.Len() && taken < room && (v.Kind() == jsonb.Object || i < abridgedElements); i++ {
		value := v.Index(i)
		if v.Kind() == jsonb.Object {
			var key []byte
			if key, value = v.Member(i); len(key) > abridgedStringBytes {
				break
			}
			b.Key(key)
			taken += len(key)
		}
		taken += abridge(b, value, (room-taken)/2)
	}
	b.End()
	return taken + overhead
}
