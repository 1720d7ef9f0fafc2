package regex

import (
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

var (
	errEscape   = invalid(`invalid escape \ sequence`)
	errBrackets = invalid("brackets [] not balanced")
	errRange    = invalid("invalid character range")

	classEscapes     = map[rune]string{'d': "digit", 's': "space", 'w': "word"}
	characterEscapes = map[rune]rune{'a': 7, 'b': 8, 'B': '\\', 'e': 27, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}
)

// escapedAtom reads what follows a backslash outside brackets.
func (p *parser) escapedAtom() (*node, error) {
	first := firstRune(p.rest)
	if strings.ContainsRune("AZmMyY", first) {
		return p.constrain(constraint{edge: p.next()}), nil
	}
	if group, ok := p.reference(); ok {
		if group > len(p.groups) || p.groups[group-1] == nil || p.looking > 0 {
			return nil, invalid("invalid backreference number")
		}
		n := compound(opReference, p.groups[group-1])
		n.index, p.refersBack = group-1, true
		return n, nil
	}
	c, class, err := p.escaped()
	if class != nil {
		return p.oneOf(`\`+string(first), charSet{classes: []charClass{class}}), err
	}
	return p.character(c), err
}

// reference passes the number of a group. Several digits are an octal code, unless there is such a group.
func (p *parser) reference() (group int, ok bool) {
	digits := p.digits("0123456789", maxRepeats)
	group, err := strconv.Atoi(digits)
	if ok = err == nil && digits[0] != '0' && (len(digits) == 1 || group <= len(p.groups)); ok {
		p.rest = p.rest[len(digits):]
	}
	return group, ok
}

// digits returns the digits that come next, up to a number of them.
func (p *parser) digits(allowed string, most int) string {
	text := p.rest[:min(most, len(p.rest))]
	return text[:len(text)-len(strings.TrimLeft(text, allowed))]
}

// escaped reads what follows a backslash: a character, or else a class.
func (p *parser) escaped() (c rune, _ charClass, _ error) {
	if startsWithDigit(p.rest) {
		digits := p.digits("01234567", 3)
		if len(digits) == 3 && digits[0] > '3' {
			digits = digits[:2]
		}
		return p.code(digits, 8, 1)
	}
	if p.rest == "" {
		return 0, nil, errEscape
	}
	const hexadecimal = "0123456789abcdefABCDEF"
	switch c = p.next(); {
	case c >= utf8.RuneSelf || !unicode.IsLetter(c):
		return c, nil, nil
	case characterEscapes[c] != 0:
		return characterEscapes[c], nil, nil
	case classEscapes[c] != "":
		return 0, p.class(classEscapes[c]), nil
	case classEscapes[unicode.ToLower(c)] != "":
		class := p.class(classEscapes[unicode.ToLower(c)])
		return 0, func(c rune) bool { return !class(c) }, nil
	case c == 'c' && p.rest != "":
		return p.next() & 0x1f, nil, nil
	case c == 'x':
		return p.code(p.digits(hexadecimal, maxRepeats), 16, 1)
	case c == 'u':
		return p.code(p.digits(hexadecimal, 4), 16, 4)
	case c == 'U':
		return p.code(p.digits(hexadecimal, 8), 16, 8)
	}
	return 0, nil, errEscape
}

func (p *parser) code(digits string, base, least int) (rune, charClass, error) {
	code, err := strconv.ParseInt(digits, base, 32)
	if p.rest = p.rest[len(digits):]; err != nil || len(digits) < least || code == math.MaxInt32 {
		return 0, nil, errEscape
	}
	return rune(code), nil, nil
}

func (p *parser) bracket() (set charSet, _ error) {
	negated := p.skip("^")
	for first := true; first || !p.skip("]"); first = false {
		if !first && p.startsRange() {
			return set, errRange
		}
		isEquivalence := strings.HasPrefix(p.rest, "[=")
		from, class, err := p.member()
		to := from
		if err == nil && class == nil && !isEquivalence && p.startsRange() {
			p.next()
			isEquivalence = strings.HasPrefix(p.rest, "[=")
			if to, class, err = p.member(); err == nil && (class != nil || isEquivalence || to < from) {
				err = errRange
			}
		}
		switch {
		case err != nil:
			return set, err
		case class != nil:
			set.classes = append(set.classes, class)
		default:
			set.spans = append(set.spans, p.spell(from, to)...)
		}
	}
	if negated {
		return p.complement(set), nil
	}
	return set, nil
}

func (p *parser) startsRange() bool {
	return strings.HasPrefix(p.rest, "-") && !strings.HasPrefix(p.rest, "-]")
}

func (p *parser) member() (c rune, _ charClass, _ error) {
	if p.rest == "" {
		return 0, nil, errBrackets
	} else if p.skip(`\`) {
		if _, ok := p.reference(); ok {
			return 0, nil, errEscape
		}
		return p.escaped()
	}
	if c = p.next(); c != '[' || !strings.ContainsRune(":.=", firstRune(p.rest)) {
		return c, nil, nil
	}
	kind := p.next()
	name, rest, closed := strings.Cut(p.rest, string(kind)+"]")
	switch p.rest = rest; {
	case !closed:
		return 0, nil, errBrackets
	case kind == ':' && classes[name] == nil:
		return 0, nil, invalid("invalid character class")
	case kind == ':':
		return 0, p.class(name), nil
	case name == "":
		return 0, nil, invalid("invalid collating element")
	case utf8.RuneCountInString(name) > 1:
		return 0, nil, pgerr.Unsupported("a named collating element in a regular expression")
	}
	return firstRune(name), nil, nil
}
