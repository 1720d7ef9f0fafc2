package regex

import "unicode/utf8"

// syntax is an expression as it was written.
type syntax struct {
	root *node
	// groups holds each capturing group, or nil until it has been read to its end.
	groups      []*node
	sets        []charSet
	constraints []constraint
	refersBack  bool
	options
}

type op uint8

const (
	opCharacter op = iota
	opConstraint
	opSequence
	opChoice
	opRepeat
	opGroup
	opReference
)

// preference is for long or for short matches. A part of an expression can have neither, or both.
type preference uint8

const (
	longer preference = 1 << iota
	shorter
)

const unbounded = -1

type node struct {
	op op
	// index is that of a set, of a constraint, or of a group counted from 0.
	index int
	// parts has one for a repeat, a group, and a reference, whose part is its group.
	parts       []*node
	least, most int
	prefers     preference
	// size is about the number of instructions in its program.
	size int
	// only is the character that opCharacter matches, if it matches no other.
	only rune
	// isStart marks the constraint that holds only where the text starts.
	isStart bool

	automata [directions]*automaton
}

func compound(op op, parts ...*node) *node {
	n := &node{op: op, parts: parts, size: 1}
	for _, part := range parts {
		n.size += part.size
	}
	return n
}

func repeated(atom *node, least, most int, prefers preference) *node {
	return &node{op: opRepeat, parts: []*node{atom}, least: least, most: most, prefers: prefers, size: 1 + atom.size*max(least, most, 1)}
}

// isAnchored reports whether a match can start only where the text does.
func (n *node) isAnchored() bool {
	switch n.op {
	case opSequence, opGroup:
		return len(n.parts) > 0 && n.parts[0].isAnchored()
	case opChoice:
		for _, part := range n.parts {
			if !part.isAnchored() {
				return false
			}
		}
		return true
	}
	return n.isStart
}

// requiredText returns the longest run of plain characters that it can tell every match contains.
func (n *node) requiredText() (longest []byte) {
	if n.op != opSequence && n.op != opGroup {
		return nil
	}
	var run []byte
	for _, part := range n.parts {
		if part.only != 0 {
			run = utf8.AppendRune(run, part.only)
		} else {
			run = part.requiredText()
		}
		if len(run) > len(longest) {
			longest = run
		}
		if part.only == 0 {
			run = nil
		}
	}
	return longest
}

// constraint is a condition on a place between two characters.
type constraint struct {
	// edge is ^ or $ for those of a line, or the letter of \A, \Z, \m, \M, \y or \Y. It is 0 for a lookaround.
	edge            rune
	look            *node
	behind, negated bool
}

type options struct {
	foldCase, literal, expanded, dotStopsAtLine, lineAnchors, basic, ascii bool
}

func (o *options) set(flag rune) bool {
	switch flag {
	case 'i', 'c':
		o.foldCase = flag == 'i'
	case 'm', 'n', 'p', 'w', 's':
		o.dotStopsAtLine, o.lineAnchors = flag != 'w' && flag != 's', flag != 'p' && flag != 's'
	case 'x', 't':
		o.expanded = flag == 'x'
	case 'q':
		o.literal = true
	case 'b', 'e':
		o.basic = true
	default:
		return false
	}
	return true
}
