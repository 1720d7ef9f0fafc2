package jsonb

import (
	"bytes"
	"iter"
	"strings"

	"github.com/winnowdb/winnow/internal/base/memory"
)

// Text is a view of a value of the type json: text that [Check] accepts. To read its strings or keys, [CheckEscapes] must too.
// Its methods are those of a Value, but each reads through the text, and keys come as they were written.
type Text []byte

// Kind returns the type of the value.
func (t Text) Kind() Kind {
	at := skipSpace(t, 0)
	if at == len(t) {
		return Missing
	}
	switch t[at] {
	case '{':
		return Object
	case '[':
		return Array
	case '"':
		return String
	case 't', 'f':
		return Bool
	case 'n':
		return Null
	}
	return Number
}

// Trimmed returns the value without the white space around it.
func (t Text) Trimmed() Text { return bytes.Trim(t, " \t\n\r") }

func (t Text) stringEnd(quote int) int {
	at := plainEnd(t, quote+1)
	for t[at] != '"' {
		at = plainEnd(t, at+2)
	}
	return at + 1
}

// valueEnd returns the end of the value that starts at an offset.
func (t Text) valueEnd(at int) int {
	for depth := 0; ; {
		switch t[at] {
		case '"':
			at = t.stringEnd(at)
		case '{', '[':
			at, depth = at+1, depth+1
		case '}', ']':
			at, depth = at+1, depth-1
		default:
			if at++; depth == 0 {
				for at < len(t) && t[at] > ' ' && t[at] != ',' && t[at] != ']' && t[at] != '}' {
					at++
				}
			}
		}
		if depth == 0 {
			return at
		}
	}
}

// Elements yields those of an array, or each key of an object and then its value.
func (t Text) Elements() iter.Seq[Text] {
	return func(yield func(Text) bool) {
		for cursor := t.Cursor(); ; {
			if element := cursor.Next(); element == nil || !yield(element) {
				return
			}
		}
	}
}

// Cursor gives what Elements yields, one at a time.
type Cursor struct {
	text Text
	// at is the punctuation before the next value, or negative at the end.
	at int
}

// Cursor returns one before the first element.
func (t Text) Cursor() Cursor {
	if !t.Kind().IsContainer() {
		return Cursor{at: -1}
	}
	return Cursor{text: t, at: skipSpace(t, 0)}
}

// Next returns nil at the end.
func (c *Cursor) Next() Text {
	isCloser := func(at int) bool { return c.text[at] == ']' || c.text[at] == '}' }
	if c.at < 0 || isCloser(c.at) {
		return nil
	}
	start := skipSpace(c.text, c.at+1)
	if isCloser(start) {
		return nil
	}
	end := c.text.valueEnd(start)
	c.at = skipSpace(c.text, end)
	return c.text[start:end]
}

// Items returns the Next of a Cursor.
func (t Text) Items() (next func() Text) { return new(t.Cursor()).Next }

// Scalars yields every scalar and every key, in the order in which they are written. The kind of a key is Missing.
func (t Text) Scalars() iter.Seq2[Kind, Text] {
	return func(yield func(Kind, Text) bool) {
		for at := skipSpace(t, 0); at < len(t); {
			if strings.IndexByte("{}[],:", t[at]) >= 0 {
				at = skipSpace(t, at+1)
				continue
			}
			scalar := t[at:t.valueEnd(at)]
			kind := scalar.Kind()
			if at = skipSpace(t, at+len(scalar)); at < len(t) && t[at] == ':' {
				kind = Missing
			}
			if !yield(kind, scalar) {
				return
			}
		}
	}
}

// Members yields the keys and values of an object, repeats included.
func (t Text) Members() iter.Seq2[[]byte, Text] {
	return func(yield func([]byte, Text) bool) {
		for cursor := t.Cursor(); t.Kind() == Object; {
			if key := cursor.Next(); key == nil || !yield(key.Bytes(), cursor.Next()) {
				return
			}
		}
	}
}

// Bytes returns the content of a string, and the text of any other value.
func (t Text) Bytes() []byte {
	if t.Kind() != String {
		return t
	}
	p := parser{text: t, decodes: true}
	content, _, _ := p.quoted(skipSpace(t, 0)) // its escapes were checked
	return content
}

// AppendText appends the value as it was written.
func (t Text) AppendText(dst []byte) []byte { return append(memory.Grow(dst, len(t)), t...) }

// AppendUnquoted is AppendText, except that a string gives its content, as ->> does.
func (t Text) AppendUnquoted(dst []byte) []byte {
	return append(memory.Grow(dst, len(t)), t.Bytes()...)
}

// Len returns the number of an array's elements, or of an object's members.
func (t Text) Len() (count int) {
	for range t.Elements() {
		count++
	}
	if t.Kind() == Object {
		return count / 2
	}
	return count
}

// Index returns an element of an array. A negative index counts from the end.
func (t Text) Index(i int) Text {
	if t.Kind() != Array {
		return nil
	}
	if i < 0 {
		i += t.Len()
	}
	for element := range t.Elements() {
		if i == 0 {
			return element
		}
		i--
	}
	return nil
}

// Get returns the last value that an object has for a key.
func (t Text) Get(key []byte) (found Text) {
	for name, value := range t.Members() {
		if bytes.Equal(name, key) {
			found = value
		}
	}
	return found
}

// Step takes one step of a path, as #> does.
func (t Text) Step(step []byte) Text {
	if t.Kind() != Array {
		return t.Get(step)
	}
	if i, ok := ParseIndex(step); ok {
		return t.Index(i)
	}
	return nil
}

// AppendWithoutNulls appends the value without white space, and without the members of objects that are null.
func (t Text) AppendWithoutNulls(dst []byte) []byte {
	dst = memory.Grow(dst, len(t))
	start := len(dst)
	for at := skipSpace(t, 0); at < len(t); at = skipSpace(t, at) {
		switch c := t[at]; {
		case c == '"':
			text := t[at:t.stringEnd(at)]
			at = skipSpace(t, at+len(text))
			if at < len(t) && t[at] == ':' && t[at+1:].Kind() == Null {
				at = skipSpace(t, at+1) + len("null")
			} else {
				dst = AppendQuoted(dst, text.Bytes())
			}
			continue
		case c == ',' && (dst[len(dst)-1] == '{' || dst[len(dst)-1] == ','):
		case c == '}' && len(dst) > start && dst[len(dst)-1] == ',':
			dst[len(dst)-1] = c
		default:
			dst = append(dst, c)
		}
		at++
	}
	return dst
}

// Document is a value of either type, for code that treats them alike.
type Document[D any] interface {
	Value | Text
	Kind() Kind
	Len() int
	Bytes() []byte
	Index(i int) D
	Get(key []byte) D
	Step(step []byte) D
	Items() (next func() D)
	Elements() iter.Seq[D]
	Members() iter.Seq2[[]byte, D]
	AppendText(dst []byte) []byte
	AppendUnquoted(dst []byte) []byte
}
