package jsonb

import (
	"bytes"
	"sync"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Parse adds the value that some UTF-8 text spells. An error is also the one that Finish returns.
func (b *Builder) Parse(text []byte) error {
	p := parser{text: text, to: b, decodes: true, unescaped: b.unescaped}
	if err := p.document(); err != nil {
		b.err = err
	}
	b.unescaped = p.unescaped
	return b.err
}

var builders = sync.Pool{New: func() any { return new(Builder) }}

// AppendParsed appends the document that some UTF-8 text spells.
func AppendParsed(dst, text []byte) ([]byte, error) {
	b := builders.Get().(*Builder)
	b.Reset(dst)
	_ = b.Parse(text) // Finish returns it
	dst, err := b.Finish()
	b.Reset(nil)
	builders.Put(b)
	return dst, err
}

// Parse returns the document that some UTF-8 text spells.
func Parse(text []byte) (Value, error) {
	return AppendParsed(make([]byte, 0, min(len(text)+len(text)/2+containerHeader, 1<<16)), text)
}

// Check refuses UTF-8 text that is not of the type json, whose escapes need not stand for characters.
func Check(text []byte) error {
	p := parser{text: text}
	return p.document()
}

// CheckEscapes refuses a value of the type json with an escape that text cannot hold, as PostgreSQL does to look into one.
func CheckEscapes(text Text) error {
	if !bytes.Contains(text, []byte(`\u`)) {
		return nil
	}
	p := parser{text: text, decodes: true}
	return p.document()
}

// RepeatedKey returns a key that some object of a value of the type json has twice, if there is one.
func RepeatedKey(text Text) (key []byte, found bool, err error) {
	p := parser{text: text, to: &Builder{}, decodes: true, keysOnly: true}
	if err := p.document(); err != nil {
		return nil, false, err
	}
	key, found = p.to.Repeated()
	return key, found, p.to.err
}

type parser struct {
	text []byte
	// to is nil when the text is only checked.
	to *Builder
	// decodes says that escapes must stand for characters that text can hold.
	decodes bool
	// keysOnly leaves numbers unread.
	keysOnly  bool
	depth     int
	unescaped []byte
}

func (p *parser) document() error {
	at, err := p.value(skipSpace(p.text, 0))
	if at = skipSpace(p.text, at); err == nil && at < len(p.text) {
		return p.expected("end of input", at)
	}
	return err
}

func skipSpace(text []byte, at int) int {
	for at < len(text) && text[at] <= ' ' && isSpace(text[at]) {
		at++
	}
	return at
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func isDigit(c byte) bool { return c-'0' <= 9 }

// peek returns NUL past the end.
func (p *parser) peek(at int) byte {
	if at < len(p.text) {
		return p.text[at]
	}
	return 0
}

// value reads the value that starts at an offset, and returns where it ends.
func (p *parser) value(at int) (int, error) {
	switch c := p.peek(at); {
	case c == '"':
		content, end, err := p.quoted(at)
		if p.to != nil {
			p.to.String(content)
		}
		return end, err
	case c == '{':
		return p.container(at, Object, '}')
	case c == '[':
		return p.container(at, Array, ']')
	case c == '-' || isDigit(c):
		return p.number(at)
	}
	end := wordEnd(p.text, at)
	value := keyword(p.text[at:end])
	if value == nil {
		return 0, p.expected("JSON value", at)
	}
	if p.to != nil {
		p.to.Value(value)
	}
	return end, nil
}

func keyword(word []byte) Value {
	switch string(word) {
	case "true":
		return TrueValue
	case "false":
		return FalseValue
	case "null":
		return NullValue
	}
	return nil
}

func wordEnd(text []byte, at int) int {
	for at < len(text) && (text[at]|0x20-'a' < 26 || isDigit(text[at]) || text[at] == '_' || text[at] >= 0x80) {
		at++
	}
	return at
}

func (p *parser) container(at int, kind Kind, closer byte) (_ int, err error) {
	if p.depth++; p.depth > MaxDepth {
		return 0, ErrTooDeep
	}
	if p.to != nil {
		p.to.Begin(kind)
	}
	at = skipSpace(p.text, at+1)
	if kind == Object && p.peek(at) != closer && p.peek(at) != '"' {
		return 0, p.expected(`string or "}"`, at)
	}
	for more := p.peek(at) != closer; more; {
		if kind == Object {
			if at, err = p.key(at); err != nil {
				return 0, err
			}
		}
		if at, err = p.value(at); err != nil {
			return 0, err
		}
		if p.to != nil && p.to.err != nil {
			return 0, p.to.err
		}
		at = skipSpace(p.text, at)
		if more = p.peek(at) == ','; more {
			at = skipSpace(p.text, at+1)
		} else if p.peek(at) != closer {
			return 0, p.expected(`"," or "`+string(closer)+`"`, at)
		}
	}
	if p.depth--; p.to != nil {
		p.to.End()
	}
	return at + 1, nil
}

// key reads up to the start of a member's value.
func (p *parser) key(at int) (int, error) {
	if p.peek(at) != '"' {
		return 0, p.expected("string", at)
	}
	key, at, err := p.quoted(at)
	if err != nil {
		return 0, err
	}
	if p.to != nil {
		p.to.Key(key)
	}
	if at = skipSpace(p.text, at); p.peek(at) != ':' {
		return 0, p.expected(`":"`, at)
	}
	return skipSpace(p.text, at+1), nil
}

// expected returns the error for the token at an offset, unless that is itself at fault.
func (p *parser) expected(what string, at int) error {
	end, valid := at+1, true
	switch c := p.peek(at); {
	case at == len(p.text):
		return p.invalid(at, "The input string ended unexpectedly.")
	case c == '"':
		var err error
		if _, end, err = p.quoted(at); err != nil {
			return err
		}
	case c == '-' || isDigit(c):
		end, _, valid = scanNumber(p.text, at)
	case bytes.IndexByte([]byte("{}[],:"), c) < 0:
		end = max(wordEnd(p.text, at), end)
		valid = keyword(p.text[at:end]) != nil
	}
	if !valid {
		return p.invalidToken(at, end)
	}
	return p.invalid(end, `Expected %s, but found "%s".`, what, shortened(p.text[at:end]))
}

func (p *parser) invalidToken(at, end int) error {
	return p.invalid(end, `Token "%s" is invalid.`, shortened(p.text[at:end]))
}

// shortened keeps an error small, when a quote that is never closed makes the rest of a document one token.
func shortened(token []byte) []byte {
	const longest = 1024
	if len(token) <= longest {
		return token
	}
	return append(bytes.ToValidUTF8(token[:longest], nil), "..."...)
}

var errSyntax = pgerr.New(pgerr.InvalidTextRepresentation, "invalid input syntax for type json")

func (p *parser) invalid(end int, detail string, args ...any) error {
	return p.placed(errSyntax.WithDetail(detail, args...), end)
}

// placed adds to an error the line's text up to an offset.
func (p *parser) placed(err *pgerr.Error, end int) error {
	const shown, ellipsis = 50, "..."
	lineStart := bytes.LastIndexByte(p.text[:end], '\n') + 1
	start, before, after := max(lineStart, end-shown+1), ellipsis, ""
	for start < end && p.text[start]&0xc0 == 0x80 {
		start++
	}
	if start-lineStart <= len(ellipsis) {
		start, before = lineStart, ""
	}
	if end < len(p.text) && p.text[end] != '\n' && p.text[end] != '\r' {
		after = ellipsis
	}
	return err.WithWhere("JSON data, line %d: %s%s%s", 1+bytes.Count(p.text[:end], []byte("\n")), before, p.text[start:end], after)
}
