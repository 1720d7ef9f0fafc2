package function

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

func init() { Define("unistr(text) text", Checked1(unistr)) }

var (
	unicodeEscape    = regexp.MustCompile(`^(?:u?[[:xdigit:]]{4}|\+[[:xdigit:]]{6}|U[[:xdigit:]]{8})`)
	errSurrogatePair = pgerr.New(pgerr.SyntaxError, "invalid Unicode surrogate pair")
)

func unistr(text string) (string, error) {
	var result strings.Builder
	// firstHalf is that of a surrogate pair whose second must come next.
	var firstHalf rune
	for {
		literal, rest, escaped := strings.Cut(text, `\`)
		doubled := strings.HasPrefix(rest, `\`)
		if result.WriteString(literal); firstHalf != 0 && (literal != "" || !escaped || doubled) {
			return "", errSurrogatePair
		} else if !escaped {
			return result.String(), nil
		} else if doubled {
			result.WriteByte('\\')
			text = rest[1:]
			continue
		}
		escape := unicodeEscape.FindString(rest)
		code, err := strconv.ParseUint(strings.TrimLeft(escape, "u+U"), 16, 32)
		if err != nil {
			return "", pgerr.New(pgerr.SyntaxError, "invalid Unicode escape").
				WithHint(`Unicode escapes must be \XXXX, \+XXXXXX, \uXXXX, or \UXXXXXXXX.`)
		} else if code == 0 || code > unicode.MaxRune {
			return "", invalidParameter("invalid Unicode code point: %04X", code)
		}
		c := rune(code)
		switch text = rest[len(escape):]; {
		case firstHalf != 0:
			if c, firstHalf = utf16.DecodeRune(firstHalf, c), 0; c == unicode.ReplacementChar {
				return "", errSurrogatePair
			}
		case utf16.IsSurrogate(c):
			firstHalf = c
			continue
		}
		result.WriteRune(c)
	}
}
