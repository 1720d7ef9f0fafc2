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

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// translator rewrites an expression in the syntax of package regexp.
type translator struct {
	foldCase, literal, expanded, dotStopsAtLine, lineAnchors, basic bool

	pattern, rest  string
	out            []byte
	extensions     []extension
	referredGroups []int
	preference
	groups []capture
	opened []openGroup
	// atom is where the last atom starts in out, or -1.
	atom int
}

// preference is lazy if the first quantifier prefers short matches, which decides for the whole expression.
type preference struct{ lazy, decided bool }

// capture is a capturing group.
type capture struct {
	start            int
	closed, repeated bool
}

type openGroup struct {
	start int
	// number is 0 unless it captures.
	number int
	// look is the operator of a lookaround, which has no say in the preference of the whole.
	look  string
	outer preference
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
	t.out = []byte(t.modes())
	for t.pattern, t.rest, t.atom = pattern, pattern, -1; t.rest != ""; {
		if err := t.step(); err != nil {
			return "", err
		}
	}
	if len(t.opened) > 0 {
		return "", errParentheses
	}
	// PostgreSQL tries only some of the ways to divide a text among the repetitions.
	if slices.ContainsFunc(t.referredGroups, func(group int) bool { return t.groups[group-1].repeated }) {
		return "", pgerr.Unsupported("a back-reference to a repeated group")
	}
	return string(t.out), nil
}

func (t *translator) modes() (flags string) {
	if t.foldCase {
		flags += "(?i)"
	}
	if t.lineAnchors {
		flags += "(?m)"
	}
	return flags
}

var (
	errParentheses = invalid("parentheses () not balanced")
	errBrackets    = invalid("brackets [] not balanced")
	errEscape      = invalid(`invalid escape \ sequence`)
	bound          = regexp.MustCompile(`^(\d+)(,(\d*))?\}`)
	codePoint      = regexp.MustCompile(`^(?:x([[:xdigit:]]+)|u([[:xdigit:]]{4})|U([[:xdigit:]]{8})|(0[0-7]{0,2}|[1-3][0-7]{2}|[1-7][0-7]))`)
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
		return t.close()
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

func (t *translator) inLookaround() bool {
	return slices.ContainsFunc(t.opened, func(g openGroup) bool { return g.look != "" })
}

func (t *translator) open() error {
	// Go's parser refuses deeper nesting anyway.
	const maxDepth = 1000
	if t.skip("?#") {
		_, t.rest, _ = strings.Cut(t.rest, ")")
		return nil
	} else if len(t.opened) == maxDepth {
		return invalid("regular expression is too complex")
	}
	group, before := openGroup{start: len(t.out), outer: t.preference}, t.rest
	switch {
	case t.skip("?=") || t.skip("?!") || t.skip("?<=") || t.skip("?<!"):
		group.look = strings.TrimSuffix(before, t.rest)
		t.addConstraint("(?:")
	case t.skip("?:") || t.inLookaround():
		t.addConstraint("(?:")
	default:
		t.groups = append(t.groups, capture{start: group.start})
		group.number = len(t.groups)
		t.addConstraint("(")
	}
	t.opened = append(t.opened, group)
	return nil
}

func (t *translator) close() error {
	if len(t.opened) == 0 {
		return errParentheses
	}
	group := t.opened[len(t.opened)-1]
	t.out, t.atom, t.opened = append(t.out, ')'), group.start, t.opened[:len(t.opened)-1]
	if group.number > 0 {
		t.groups[group.number-1].closed = true
	}
	if group.look == "" {
		return nil
	}
	look, err := compileProgram(t.modes()+string(t.out[group.start:]), strings.Contains(group.look, "<"))
	t.out, t.preference = t.out[:group.start], group.outer
	t.addConstraint(t.placeholder(extension{look: look, negated: strings.Contains(group.look, "!")}))
	return rejected(err)
}

func (t *translator) placeholder(e extension) string {
	t.extensions = append(t.extensions, e)
	return fmt.Sprintf("(?P<%d>)", len(t.extensions)-1)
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
	for i := len(t.groups) - 1; i >= 0 && t.groups[i].start >= t.atom && c != '?'; i-- {
		t.groups[i].repeated = true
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
	constraintEscapes = map[rune]string{'A': `\A`, 'Z': `\z`}
	characterEscapes  = map[rune]rune{'a': 7, 'b': 8, 'B': '\\', 'e': 27, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}
)

func (t *translator) escape() error {
	switch first, size := utf8.DecodeRuneInString(t.rest); {
	case strings.ContainsRune("mMyY", first):
		t.addConstraint(t.placeholder(extension{edge: t.next()}))
		return nil
	case constraintEscapes[first] != "":
		t.rest = t.rest[size:]
		t.addConstraint(constraintEscapes[first])
		return nil
	case first >= '1' && first <= '9':
		// Several digits are an octal code, unless there is such a group.
		digits := t.rest[:len(t.rest)-len(strings.TrimLeft(t.rest, "0123456789"))]
		if group, err := strconv.Atoi(digits); err == nil && (len(digits) == 1 || group <= len(t.groups)) {
			t.rest = t.rest[len(digits):]
			return t.referBack(group)
		}
	}
	c, class, err := t.escaped()
	if class == "" {
		class = span(c, c)
	}
	t.addAtom("[" + class + "]")
	return err
}

func (t *translator) referBack(group int) error {
	if group > len(t.groups) || !t.groups[group-1].closed || t.inLookaround() {
		return invalid("invalid backreference number")
	}
	if !slices.Contains(t.referredGroups, group) {
		t.referredGroups = append(t.referredGroups, group)
	}
	// Even a reference that may be repeated no times needs its group to have matched.
	t.addConstraint(t.placeholder(extension{group: group, onlyTests: true}))
	t.addAtom(t.placeholder(extension{group: group}))
	return nil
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
	case c < utf8.RuneSelf && (unicode.IsLetter(c) || unicode.IsDigit(c)):
		return 0, "", errEscape
	}
	return c, "", nil
}

func (t *translator) bracket() error {
	for spelling, edge := range map[string]rune{"[:<:]]": 'm', "[:>:]]": 'M'} {
		if t.skip(spelling) {
			t.addConstraint(t.placeholder(extension{edge: edge}))
			return nil
		}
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
