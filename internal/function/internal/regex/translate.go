package regex

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/pgerr"
)

// translator rewrites an expression in the syntax of package regexp.
type translator struct {
	foldCase, literal, expanded, dotStopsAtLine, lineAnchors, basic bool

	pattern, rest string
	// bounded is set once a word boundary is met.
	bounded bool
	out     []byte
	// lazy is set if the first quantifier prefers short matches, which decides for the whole expression.
	lazy, decided bool
	// opened holds where each open group starts in out, and atom where the last atom does, or -1.
	opened []int
	atom   int
}

func (t *translator) setOption(flag rune) bool {
	switch flag {
	case 'i', 'c':
		t.foldCase = flag == 'i'
	case 'm', 'n', 'p', 'w', 's':
		t.dotStopsAtLine, t.lineAnchors = flag != 'w' && flag != 's', flag != 'p' && flag != 's'
	case 'x', 't':
		t.expanded = flag == 'x'
	case 'q':
		t.literal = true
	case 'b', 'e':
		t.basic = true
	default:
		return false
	}
	return true
}

func (t *translator) translate(pattern string) (string, error) {
	if t.basic {
		return "", pgerr.Unsupported("the basic or extended syntax of regular expressions")
	}
	if t.foldCase {
		t.out = append(t.out, "(?i)"...)
	}
	if t.lineAnchors {
		t.out = append(t.out, "(?m)"...)
	}
	for t.pattern, t.rest, t.atom = pattern, pattern, -1; t.rest != ""; {
		if err := t.step(); err != nil {
			return "", err
		}
	}
	if len(t.opened) > 0 {
		return "", errParentheses
	}
	return string(t.out), nil
}

var (
	errParentheses = invalid("parentheses () not balanced")
	errBrackets    = invalid("brackets [] not balanced")
	errEscape      = invalid(`invalid escape \ sequence`)
	bound          = regexp.MustCompile(`^(\d+)(,(\d*))?\}`)
	codePoint      = regexp.MustCompile(`^(?:x([[:xdigit:]]+)|u([[:xdigit:]]{4})|U([[:xdigit:]]{8})|(0[0-7]{0,2}|[1-3][0-7]{2}))`)
)

func (t *translator) next() rune {
	c, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return c
}

func (t *translator) skip(prefix string) (ok bool) {
	t.rest, ok = strings.CutPrefix(t.rest, prefix)
	return ok
}

func (t *translator) addAtom(text string)       { t.atom, t.out = len(t.out), append(t.out, text...) }
func (t *translator) addConstraint(text string) { t.atom, t.out = -1, append(t.out, text...) }

func (t *translator) step() error {
	switch c := t.next(); {
	case t.literal:
		t.addAtom("[" + span(c, c) + "]")
	case t.expanded && c < utf8.RuneSelf && unicode.IsSpace(c):
	case t.expanded && c == '#':
		_, t.rest, _ = strings.Cut(t.rest, "\n")
	case c == '(':
		return t.open()
	case c == ')':
		if len(t.opened) == 0 {
			return errParentheses
		}
		t.out, t.atom, t.opened = append(t.out, ')'), t.opened[len(t.opened)-1], t.opened[:len(t.opened)-1]
	case c == '*' || c == '+' || c == '?' || c == '{' && t.rest != "" && t.rest[0]-'0' < 10:
		return t.quantify(c)
	case c == '^' || c == '$' || c == '|':
		t.decided = t.decided || c == '|'
		t.addConstraint(string(c))
	case c == '.' && t.dotStopsAtLine:
		t.addAtom(".")
	case c == '.':
		t.addAtom("(?s:.)")
	case c == '[':
		return t.bracket()
	case c == '\\':
		return t.escape()
	default:
		t.addAtom("[" + span(c, c) + "]")
	}
	return nil
}

func (t *translator) open() error {
	switch {
	case t.skip("?#"):
		_, t.rest, _ = strings.Cut(t.rest, ")")
		return nil
	case t.skip("?=") || t.skip("?!") || t.skip("?<=") || t.skip("?<!"):
		return pgerr.Unsupported("lookahead or lookbehind in a regular expression")
	}
	t.opened = append(t.opened, len(t.out))
	if t.addConstraint("("); t.skip("?:") {
		t.addConstraint("?:")
	}
	return nil
}

func (t *translator) quantify(c rune) error {
	if t.atom < 0 {
		return invalid("quantifier operand invalid")
	}
	text, exact := string(c), false
	if c == '{' {
		const maxRepeats = 255
		parts := bound.FindStringSubmatch(t.rest)
		if parts == nil {
			return invalid("braces {} not balanced")
		}
		least, _ := strconv.Atoi(parts[1])
		if most, _ := strconv.Atoi(parts[3]); max(least, most) > maxRepeats {
			return invalid("invalid repetition count(s)")
		}
		text, exact, t.rest = "{"+strconv.Itoa(least)+parts[2]+"}", parts[2] == "", t.rest[len(parts[0]):]
	}
	lazy := t.skip("?")
	if lazy && text == "{1,1}" {
		// This is how a whole group is made to prefer short matches.
		if group, err := syntax.Parse(string(t.out[t.atom:]), syntax.Perl); err == nil && !t.lineAnchors && !t.foldCase {
			preferShort(group)
			t.out = append(t.out[:t.atom], "(?:"+group.String()+")"...)
		}
	}
	if !t.decided && !exact {
		t.lazy, t.decided = lazy, true
	}
	if t.addConstraint(text); lazy {
		t.addConstraint("?")
	}
	return nil
}

func preferShort(node *syntax.Regexp) {
	node.Flags |= syntax.NonGreedy
	for _, sub := range node.Sub {
		preferShort(sub)
	}
}

// span returns a range of characters as members of a class.
func span(from, to rune) string { return fmt.Sprintf(`\x{%x}-\x{%x}`, from, to) }

const wordMembers = `\pL\p{Nd}_`

// notWordMembers spells out the complement, which a class cannot hold in any shorter way.
var notWordMembers = sync.OnceValue(func() string {
	class, _ := syntax.Parse("[^"+wordMembers+"]", syntax.Perl)
	var members []byte
	for pair := range slices.Chunk(class.Rune, 2) {
		members = append(members, span(pair[0], pair[1])...)
	}
	return string(members)
})

var (
	// unicodeClasses holds the named classes that reach beyond ASCII.
	unicodeClasses = map[string]string{"alpha": `\pL`, "alnum": `\pL\p{Nd}`, "word": wordMembers, "upper": `\p{Lu}`, "lower": `\p{Ll}`,
		"punct": `\pP\pS`, "print": `\PC`, "graph": `\pL\pM\pN\pP\pS`}
	classEscapes      = map[rune]string{'d': `\d`, 'D': `\D`, 'w': wordMembers, 's': `[:space:]`, 'S': `[:^space:]`}
	constraintEscapes = map[rune]string{'A': `\A`, 'Z': `\z`, 'y': `\b`, 'Y': `\B`}
	characterEscapes  = map[rune]rune{'a': 7, 'b': 8, 'B': '\\', 'e': 27, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}
)

// These match the text of an expression that starts, or ends, with a part of a word.
var (
	startsInWord = regexp.MustCompile(`^(?:\((?:\?:)?)*(?:[\pL\w]|\\[wd]|\[(?:\w|\w-\w|\[:(?:al|up|lo|di)\w+:\])+\])`)
	endsInWord   = regexp.MustCompile(`(?:(?:^|[^\\])[\pL\w]|\\[wd]|\[(?:\w|\w-\w|\[:(?:al|up|lo|di)\w+:\])+\])[-+*?)]*(?:\{[\d,]+\}\)*)?$`)
)

// wordEdge adds the start or the end of a word, which was just read. Beside the word itself, either is a plain boundary.
func (t *translator) wordEdge(start bool, spelling string) error {
	const window = 256
	before := t.pattern[:len(t.pattern)-len(t.rest)-len(spelling)]
	if start && !startsInWord.MatchString(t.rest) || !start && !endsInWord.MatchString(before[max(len(before)-window, 0):]) {
		return pgerr.Unsupported("%s away from the letters of a word in a regular expression", spelling)
	}
	t.bounded = true
	t.addConstraint(`\b`)
	return nil
}

func (t *translator) escape() error {
	if start := t.skip("m"); start || t.skip("M") {
		return t.wordEdge(start, t.pattern[len(t.pattern)-len(t.rest)-2:][:2])
	}
	if first, size := utf8.DecodeRuneInString(t.rest); constraintEscapes[first] != "" {
		t.rest, t.bounded = t.rest[size:], t.bounded || first == 'y' || first == 'Y'
		t.addConstraint(constraintEscapes[first])
		return nil
	}
	c, class, err := t.escaped()
	if class == "" {
		class = span(c, c)
	}
	t.addAtom("[" + class + "]")
	return err
}

// escaped reads what follows a backslash: a character, or else a class.
func (t *translator) escaped() (c rune, class string, err error) {
	if parts := codePoint.FindStringSubmatch(t.rest); parts != nil {
		code, err := strconv.ParseInt(parts[1]+parts[2]+parts[3], 16, 32)
		if t.rest = t.rest[len(parts[0]):]; parts[4] != "" {
			code, err = strconv.ParseInt(parts[4], 8, 32)
		}
		if err != nil {
			return 0, "", errEscape
		}
		return rune(code), "", nil
	}
	if t.rest == "" {
		return 0, "", errEscape
	}
	switch c = t.next(); {
	case classEscapes[c] != "" || characterEscapes[c] != 0:
		return characterEscapes[c], classEscapes[c], nil
	case c == 'W':
		return 0, notWordMembers(), nil
	case c == 'c' && t.rest != "":
		return t.next() & 0x1f, "", nil
	case c >= '1' && c <= '9':
		return 0, "", pgerr.Unsupported("a back-reference in a regular expression")
	case c < utf8.RuneSelf && unicode.IsLetter(c):
		return 0, "", errEscape
	}
	return c, "", nil
}

func (t *translator) bracket() error {
	if start := t.skip("[:<:]]"); start || t.skip("[:>:]]") {
		return t.wordEdge(start, t.pattern[len(t.pattern)-len(t.rest)-7:][:7])
	}
	if t.addAtom("["); t.skip("^") {
		if t.out = append(t.out, '^'); t.dotStopsAtLine {
			t.out = append(t.out, `\n`...)
		}
	}
	for first := true; first || !t.skip("]"); first = false {
		from, class, err := t.member()
		to := from
		if err == nil && len(t.rest) > 1 && t.rest[1] != ']' && t.skip("-") {
			var endClass string
			if to, endClass, err = t.member(); err == nil && (class+endClass != "" || to < from) {
				err = invalid("invalid character range")
			}
		}
		if err != nil {
			return err
		}
		if class == "" {
			class = span(from, to)
		}
		t.out = append(t.out, class...)
	}
	t.out = append(t.out, ']')
	return nil
}

func (t *translator) member() (c rune, class string, err error) {
	switch {
	case t.rest == "":
		return 0, "", errBrackets
	case t.skip(`\`):
		return t.escaped()
	case t.skip("[:"):
		name, rest, closed := strings.Cut(t.rest, ":]")
		if t.rest = rest; !closed || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz") != "" {
			return 0, "", errBrackets
		}
		if class, ok := unicodeClasses[name]; ok {
			return 0, class, nil
		}
		return 0, "[:" + name + ":]", nil
	case t.skip("[.") || t.skip("[="):
		if c = t.next(); !t.skip(".]") && !t.skip("=]") {
			return 0, "", pgerr.Unsupported("a named collating element in a regular expression")
		}
		return c, "", nil
	}
	return t.next(), "", nil
}
