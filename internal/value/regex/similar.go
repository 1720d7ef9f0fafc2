package regex

import (
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// FromSimilar returns the expression for a pattern of SIMILAR TO. An escape of -1 means none.
func FromSimilar(pattern string, escape rune) (string, error) {
	result := []byte("^(?:")
	var class bracketState
	escaped, quotes := false, 0
	for _, c := range pattern {
		text := string(c)
		switch {
		case escaped && c == '"' && class.depth == 0:
			if quotes++; quotes > 2 {
				return "", pgerr.New(pgerr.InvalidUseOfEscapeCharacter, "SQL regular expression may not contain more than two escape-double-quote separators")
			}
			text = [...]string{"){1,1}?(", "){1,1}(?:"}[quotes-1]
		case escaped:
			text, class.hasMembers = `\`+text, true
		case c == escape:
			text = ""
		case class.depth > 0 || c == '[':
			if class.pass(c); c == '\\' {
				text = `\\`
			}
		case strings.ContainsRune(`\.^$`, c):
			text = `\` + text
		case c == '%':
			text = ".*"
		case c == '_':
			text = "."
		case c == '(':
			text = "(?:"
		}
		result, escaped = append(result, text...), text == ""
	}
	return string(result) + ")$", nil
}

// bracketState follows a bracket expression to its end. A closing bracket that comes first is a member.
type bracketState struct {
	depth               int
	negated, hasMembers bool
}

func (b *bracketState) pass(c rune) {
	switch {
	case b.depth == 0:
		*b = bracketState{depth: 1}
	case c == '^' && !b.negated && !b.hasMembers:
		b.negated = true
	case c == ']' && b.hasMembers:
		b.depth--
	case c == '[':
		b.depth++
		fallthrough
	default:
		b.hasMembers = true
	}
}
