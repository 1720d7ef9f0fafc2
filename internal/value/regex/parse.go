package regex

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

const (
	// maxSize bounds an expression, with its counted repeats written out.
	maxSize    = 200_000
	maxDepth   = 1000
	maxRepeats = 255
)

var (
	errTooLarge    = invalid("regular expression is too complex")
	errParentheses = invalid("parentheses () not balanced")
	errOperand     = invalid("quantifier operand invalid")
	errCount       = invalid("invalid repetition count(s)")
	errOption      = invalid("invalid embedded option")
)

type parser struct {
	syntax
	rest           string
	depth, looking int
	// setIndex finds a set by how it was written.
	setIndex map[string]int
	// lookSize is that of all the lookarounds, which no other node counts.
	lookSize int
}

func (p *parser) parse(pattern string) (_ *syntax, err error) {
	p.rest, p.setIndex = pattern, map[string]int{}
	if err := p.prefixes(); err != nil {
		return nil, err
	}
	if p.root, err = p.choice(); err == nil && p.rest != "" {
		err = errParentheses
	}
	return &p.syntax, err
}

func (p *parser) prefixes() error {
	switch {
	case p.literal && (p.expanded || p.dotStopsAtLine || p.lineAnchors):
		return invalid("invalid argument to regex function")
	case p.literal:
		return nil
	case p.skip("***="):
		p.literal = true
		return nil
	}
	p.skip("***:")
	if rest, ok := strings.CutPrefix(p.rest, "(?"); ok && unicode.IsLetter(firstRune(rest)) {
		flags, rest, closed := strings.Cut(rest, ")")
		if p.rest = rest; !closed || strings.ContainsFunc(flags, func(flag rune) bool { return !p.set(flag) }) {
			return errOption
		}
	}
	if p.basic && !p.literal {
		return pgerr.Unsupported("the basic or extended syntax of regular expressions")
	}
	return nil
}

func firstRune(text string) rune {
	c, _ := utf8.DecodeRuneInString(text)
	return c
}

func startsWithDigit(text string) bool { return text != "" && text[0]-'0' < 10 }

func (p *parser) next() rune {
	c, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return c
}

func (p *parser) skip(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

// skipLayout passes the white space and comments of the expanded syntax.
func (p *parser) skipLayout() {
	for p.expanded {
		if p.rest = strings.TrimLeftFunc(p.rest, p.class("space")); !p.skip("#") {
			return
		}
		_, p.rest, _ = strings.Cut(p.rest, "\n")
	}
}

func (p *parser) skipComments() {
	for !p.literal {
		if p.skipLayout(); !p.skip("(?#") {
			return
		}
		_, p.rest, _ = strings.Cut(p.rest, ")")
	}
}

func (p *parser) choice() (*node, error) {
	choice := compound(opChoice)
	for more := true; more; more = p.skip("|") {
		branch := compound(opSequence)
		for p.skipComments(); p.rest != "" && (p.literal || p.rest[0] != '|' && p.rest[0] != ')'); p.skipComments() {
			piece, err := p.piece()
			if err != nil {
				return nil, err
			}
			if branch.parts, branch.size = append(branch.parts, piece), branch.size+piece.size; choice.size+branch.size+p.lookSize > maxSize {
				return nil, errTooLarge
			}
		}
		choice.parts, choice.size = append(choice.parts, branch), choice.size+branch.size
	}
	if len(choice.parts) == 1 {
		return choice.parts[0], nil
	}
	return choice, nil
}

// piece reads a constraint, or an atom with its quantifier.
func (p *parser) piece() (*node, error) {
	if p.literal {
		return p.character(p.next()), nil
	}
	atom, err := p.atom()
	if err != nil || atom.op == opConstraint {
		return atom, err
	}
	p.skipComments()
	least, most, prefers := 0, unbounded, longer
	switch {
	case p.skip("*"):
	case p.skip("+"):
		least = 1
	case p.skip("?"):
		most = 1
	case p.opensBound():
		var exact bool
		if least, most, exact, err = p.bound(); exact {
			p.skip("?")
			return repeated(atom, least, most, 0), err
		}
	default:
		return atom, nil
	}
	if p.skip("?") {
		prefers = shorter
	}
	return repeated(atom, least, most, prefers), err
}

// opensBound passes a brace that a digit follows. Any other is an ordinary character.
func (p *parser) opensBound() bool {
	before := p.rest
	if p.skip("{") {
		if p.skipLayout(); startsWithDigit(p.rest) {
			return true
		}
	}
	p.rest = before
	return false
}

func (p *parser) bound() (least, most int, exact bool, err error) {
	least = p.count()
	if most, exact = least, !p.skip(","); !exact {
		if p.skipLayout(); startsWithDigit(p.rest) {
			most = p.count()
		} else {
			most = unbounded
		}
	}
	switch {
	case p.rest == "":
		err = invalid("braces {} not balanced")
	case !p.skip("}") || max(least, most) > maxRepeats || most != unbounded && most < least:
		err = errCount
	}
	return least, most, exact, err
}

func (p *parser) count() (n int) {
	for ; startsWithDigit(p.rest); p.skipLayout() {
		n = min(10*n+int(p.next()-'0'), maxRepeats+1)
	}
	return n
}

func (p *parser) atom() (*node, error) {
	if p.opensBound() {
		return nil, errOperand
	}
	written := p.rest
	switch c := p.next(); c {
	case '*', '+', '?':
		return nil, errOperand
	case '^', '$':
		if !p.lineAnchors {
			c = map[rune]rune{'^': 'A', '$': 'Z'}[c]
		}
		return p.constrain(constraint{edge: c}), nil
	case '.':
		return p.oneOf(".", p.complement(charSet{})), nil
	case '(':
		return p.parenthesized()
	case '[':
		switch {
		case p.skip("[:<:]]"):
			return p.constrain(constraint{edge: 'm'}), nil
		case p.skip("[:>:]]"):
			return p.constrain(constraint{edge: 'M'}), nil
		}
		set, err := p.bracket()
		return p.oneOf(strings.TrimSuffix(written, p.rest), set), err
	case '\\':
		return p.escapedAtom()
	default:
		return p.character(c), nil
	}
}

func (p *parser) parenthesized() (n *node, err error) {
	if p.depth++; p.depth > maxDepth {
		return nil, errTooLarge
	}
	before, index := p.rest, len(p.groups)
	switch {
	case p.skip("?=") || p.skip("?!") || p.skip("?<=") || p.skip("?<!"):
		operator := strings.TrimSuffix(before, p.rest)
		p.looking++
		if n, err = p.choice(); err == nil {
			p.lookSize += n.size
			n = p.constrain(constraint{look: n, behind: strings.Contains(operator, "<"), negated: strings.Contains(operator, "!")})
		}
		p.looking--
	case p.skip("?:") || p.looking > 0:
		n, err = p.choice()
	default:
		p.groups = append(p.groups, nil)
		if n, err = p.choice(); err == nil {
			n = compound(opGroup, n)
			n.index, p.groups[index] = index, n
		}
	}
	if p.depth--; err == nil && !p.skip(")") {
		err = errParentheses
	}
	return n, err
}

func (p *parser) constrain(c constraint) *node {
	index := -1
	if c.look == nil {
		index = slices.Index(p.constraints, c)
	}
	if index < 0 {
		index, p.constraints = len(p.constraints), append(p.constraints, c)
	}
	return &node{op: opConstraint, index: index, size: 1, isStart: c.edge == 'A'}
}

func (p *parser) oneOf(written string, set charSet) *node {
	index, known := p.setIndex[written]
	if !known {
		index, p.setIndex[written], p.sets = len(p.sets), len(p.sets), append(p.sets, set)
	}
	return &node{op: opCharacter, index: index, size: 1}
}

func (p *parser) character(c rune) *node {
	if !utf8.ValidRune(c) {
		return p.oneOf("", charSet{})
	}
	n := p.oneOf("="+string(c), charSet{spans: p.spell(c, c)})
	if lower, upper := p.cases(c); lower == c && upper == c {
		n.only = c
	}
	return n
}
