package jsonpath

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	symbolToken
	wordToken
	stringToken
	variableToken
	integerToken
	decimalToken
)

type token struct {
	kind tokenKind
	// text has its escapes replaced, and written is as it stands.
	text, written string
}

// scanner keeps its first error, and gives only the end after one.
type scanner struct {
	rest  string
	token token
	err   error
}

const (
	blanks  = " \t\n\r\f"
	symbols = "?%$.[]{}()|&!=<>@#,*:-+/"
	// wordEnders are the characters that a word holds only if they are escaped.
	wordEnders = blanks + symbols + `"\`
)

func (s *scanner) report(err error) {
	if s.err == nil {
		s.err = err
	}
	s.rest, s.token = "", token{}
}

func (s *scanner) fail(what, near string) {
	if near == "" {
		s.report(pgerr.New(pgerr.SyntaxError, "%s at end of jsonpath input", what))
	} else {
		s.report(pgerr.New(pgerr.SyntaxError, `%s at or near "%s" of jsonpath input`, what, near))
	}
}

func (s *scanner) skipBlanks() {
	for s.rest = strings.TrimLeft(s.rest, blanks); strings.HasPrefix(s.rest, "/*"); s.rest = strings.TrimLeft(s.rest, blanks) {
		var closed bool
		if _, s.rest, closed = strings.Cut(s.rest[2:], "*/"); !closed {
			s.fail("unexpected end of comment", "")
		}
	}
}

func wordLength(text string) int {
	if length := strings.IndexAny(text, wordEnders); length >= 0 {
		return length
	}
	return len(text)
}

func (s *scanner) take(length int) string {
	text := s.rest[:length]
	s.rest = s.rest[length:]
	return text
}

// advance reads the next token.
func (s *scanner) advance() {
	s.skipBlanks()
	start := s.rest
	kind, text := s.scan()
	if s.err == nil {
		s.token = token{kind, text, start[:len(start)-len(s.rest)]}
	}
}

func (s *scanner) scan() (tokenKind, string) {
	if s.rest == "" {
		return endToken, ""
	}
	if kind, text := s.number(); text != "" {
		return kind, text
	}
	switch c := s.rest[0]; {
	case c == '"':
		return stringToken, s.quoted()
	case strings.HasPrefix(s.rest, `$"`):
		s.take(1)
		return variableToken, s.quoted()
	case c == '$' && wordLength(s.rest[1:]) > 0:
		return variableToken, s.take(1 + wordLength(s.rest[1:]))[1:]
	case strings.IndexByte(symbols, c) < 0:
		return wordToken, s.escaped(wordEnders)
	}
	switch s.rest[:min(len(s.rest), 2)] {
	case "&&", "||", "**", "<=", ">=", "==", "!=", "<>":
		return symbolToken, strings.Replace(s.take(2), "<>", "!=", 1)
	}
	return symbolToken, s.take(1)
}

const digitRun = `\d(?:_?\d)*`

// numberPattern captures a fraction, an exponent, and an exponent that lacks its digits.
var numberPattern = regexp.MustCompile(`^(?:0[xX][[:xdigit:]](?:_?[[:xdigit:]])*|0[oO][0-7](?:_?[0-7])*|0[bB][01](?:_?[01])*|` +
	`(?:(?:0|[1-9](?:_?\d)*)(\.(?:` + digitRun + `)?)?|(\.` + digitRun + `))(?:([eE][-+]?` + digitRun + `)|([eE][-+]))?)`)

// number returns no text unless a number comes next.
func (s *scanner) number() (tokenKind, string) {
	if c := s.rest[0]; c != '.' && c-'0' > 9 {
		return endToken, ""
	}
	parts := numberPattern.FindStringSubmatch(s.rest)
	if parts == nil {
		return endToken, ""
	}
	switch length := len(parts[0]); {
	case parts[4] != "":
		s.fail("invalid numeric literal", parts[0])
	case wordLength(s.rest) > length+1:
		return endToken, ""
	case wordLength(s.rest[length:]) > 0:
		_, size := utf8.DecodeRuneInString(s.rest[length:])
		s.fail("trailing junk after numeric literal", s.rest[:length+size])
	case parts[1]+parts[2]+parts[3] == "":
		return integerToken, s.take(length)
	default:
		return decimalToken, s.take(length)
	}
	return endToken, parts[0]
}

// longestInteger is more characters than any base needs for the greatest numeric. Converting takes more than linear time.
const longestInteger = 1 << 19

func numberOf(t token) (jsonb.Value, error) {
	text := strings.ReplaceAll(strings.ToLower(t.text), "_", "")
	if t.kind == integerToken && text[0] == '0' {
		whole, _ := new(big.Int).SetString(text[:min(len(text), longestInteger)], 0)
		text = whole.String()
	}
	if text[0] == '.' {
		text = "0" + text
	}
	return jsonb.Parse([]byte(strings.TrimSuffix(strings.Replace(text, ".e", "e", 1), ".")))
}

func (s *scanner) quoted() string {
	s.take(1)
	text := s.escaped(`"\`)
	if s.rest == "" {
		s.fail("unexpected end of quoted string", "")
	} else {
		s.take(1)
	}
	return text
}

// escaped reads up to one of some characters, other than the backslash among them.
func (s *scanner) escaped(enders string) string {
	var text []byte
	for {
		length := strings.IndexAny(s.rest, enders)
		if length < 0 {
			length = len(s.rest)
		}
		if text = append(text, s.take(length)...); !strings.HasPrefix(s.rest, `\`) {
			return string(text)
		}
		text = utf8.AppendRune(text, s.escape())
	}
}

var (
	escapePattern = regexp.MustCompile(`^\\(?:u[[:xdigit:]]{4}|u\{[[:xdigit:]]{1,6}\}|x[[:xdigit:]]{2})`)
	brokenEscape  = regexp.MustCompile(`^\\(?:u\{[[:xdigit:]]{0,6}|u[[:xdigit:]]{0,3}|x[[:xdigit:]]?)`)
	errInput      = pgerr.New(pgerr.InvalidTextRepresentation, "invalid input syntax for type jsonpath")
)

func (s *scanner) escape() rune {
	c, size := utf8.DecodeRuneInString(s.rest[1:])
	if size == 0 || c == '\n' {
		s.fail("unexpected end after backslash", `\`)
		return 0
	}
	if c != 'u' && c != 'x' {
		if s.take(1 + size); strings.ContainsRune("bfnrtv", c) {
			return rune("\b\f\n\r\t\v"[strings.IndexRune("bfnrtv", c)])
		}
		return c
	}
	c = s.codePoint()
	if utf16.IsSurrogate(c) {
		var low rune
		if c < 0xdc00 && strings.HasPrefix(s.rest, `\u`) {
			low = s.codePoint()
		}
		if low&^0x3ff == 0xd800 {
			s.report(errInput.WithDetail("Unicode high surrogate must not follow a high surrogate."))
		} else if low&^0x3ff != 0xdc00 {
			s.report(errInput.WithDetail("Unicode low surrogate must follow a high surrogate."))
		}
		return utf16.DecodeRune(c, low)
	}
	if c == 0 {
		s.report(jsonb.ErrNUL)
	} else if c > utf8.MaxRune {
		s.report(pgerr.New(pgerr.SyntaxError, "invalid Unicode code point"))
	}
	return c
}

func (s *scanner) codePoint() rune {
	written := escapePattern.FindString(s.rest)
	switch {
	case written != "":
		code, _ := strconv.ParseInt(strings.Trim(s.take(len(written)), `\ux{}`), 16, 32)
		return rune(code)
	case s.rest[1] == 'u':
		s.fail("invalid Unicode escape sequence", brokenEscape.FindString(s.rest))
	default:
		s.fail("invalid hexadecimal character sequence", brokenEscape.FindString(s.rest))
	}
	return 0
}
