// Package like matches the patterns of LIKE, in which a backslash escapes.
//
// A pattern is a run of segments with a % between each two. The first must match at the start and the last
// at the end. Each other is taken where it first matches, which never loses a match, so nothing backtracks.
package like

import (
	"bytes"
	"unicode/utf8"
)

// Pattern is a compiled pattern.
type Pattern struct {
	segments []segment
	// bytewise makes _ match a byte and not a character.
	bytewise bool
	// Dangling reports that the pattern ends in a backslash. It then matches the texts that reach that fault.
	Dangling bool
	// Canceled, if set, is asked during a search that may run long. Once it fails, nothing matches.
	Canceled func() error
}

// segment is a run of pieces that matches a fixed number of characters.
type segment struct {
	pieces []piece
	length int
}

// piece is a literal, and then skip characters of any kind.
type piece struct {
	literal []byte
	skip    int
}

// longSegment is the length from which trying a segment at each place of a text can take long.
const longSegment = 64

// Compile reads a pattern for text or, if bytewise, for bytea.
func Compile(pattern string, bytewise bool) *Pattern {
	p := &Pattern{segments: []segment{{pieces: make([]piece, 1)}}, bytewise: bytewise}
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '%':
			p.addGap()
		case c == '_':
			p.addSkip()
		case c != '\\':
			p.addByte(c)
		case i+1 < len(pattern):
			i++
			p.addByte(pattern[i])
		default:
			p.Dangling = true
			p.addSkip()
			p.addGap()
		}
	}
	return p
}

func (p *Pattern) last() *segment { return &p.segments[len(p.segments)-1] }

func (p *Pattern) addGap() {
	if len(p.segments) == 1 || p.last().length > 0 {
		p.segments = append(p.segments, segment{pieces: make([]piece, 1)})
	}
}

func (p *Pattern) addSkip() {
	s := p.last()
	s.pieces[len(s.pieces)-1].skip++
	s.length++
}

func (p *Pattern) addByte(c byte) {
	s := p.last()
	if s.pieces[len(s.pieces)-1].skip > 0 {
		s.pieces = append(s.pieces, piece{})
	}
	tail := &s.pieces[len(s.pieces)-1]
	tail.literal = append(tail.literal, c)
	if p.startsCharacter(c) {
		s.length++
	}
}

func (p *Pattern) startsCharacter(c byte) bool { return p.bytewise || utf8.RuneStart(c) }

func (s *segment) isLiteral() bool { return s.pieces[0].skip == 0 }

// Prefix returns what every match starts with, and whether that is the only match.
func (p *Pattern) Prefix() (prefix []byte, exact bool) {
	return p.segments[0].pieces[0].literal, len(p.segments) == 1 && p.segments[0].isLiteral()
}

// Needle returns the longest literal that every match holds, if the pattern starts with %.
func (p *Pattern) Needle() (needle []byte) {
	if p.segments[0].length > 0 || len(p.segments) < 3 {
		return nil
	}
	for _, s := range p.segments {
		for _, piece := range s.pieces {
			if len(piece.literal) > len(needle) {
				needle = piece.literal
			}
		}
	}
	return needle
}

// Match reports whether the whole text matches.
func (p *Pattern) Match(text []byte) bool {
	text, ok := p.cutStart(&p.segments[0], text)
	if !ok || len(p.segments) == 1 {
		return ok && len(text) == 0
	}
	if last := p.last(); last.length > 0 {
		text, ok = p.cutEnd(last, text)
	}
	for i := 1; ok && i < len(p.segments)-1; i++ {
		text, ok = p.cutFirst(&p.segments[i], text)
	}
	return ok
}

func (p *Pattern) cutStart(s *segment, text []byte) (rest []byte, ok bool) {
	for i := range s.pieces {
		if text, ok = bytes.CutPrefix(text, s.pieces[i].literal); !ok {
			return nil, false
		}
		for range s.pieces[i].skip {
			if len(text) == 0 {
				return nil, false
			}
			text = p.afterCharacter(text)
		}
	}
	return text, true
}

func (p *Pattern) afterCharacter(text []byte) []byte {
	text = text[1:]
	for len(text) > 0 && !p.startsCharacter(text[0]) {
		text = text[1:]
	}
	return text
}

func (p *Pattern) cutEnd(s *segment, text []byte) (rest []byte, ok bool) {
	if s.isLiteral() {
		return bytes.CutSuffix(text, s.pieces[0].literal)
	}
	start := len(text)
	for wanted := s.length; wanted > 0 && start > 0; {
		if start--; p.startsCharacter(text[start]) {
			wanted--
		}
	}
	_, ok = p.cutStart(s, text[start:])
	return text[:start], ok
}

// cutFirst returns what follows the first match of a segment that is not empty.
func (p *Pattern) cutFirst(s *segment, text []byte) (rest []byte, ok bool) {
	for len(text) > 0 {
		at := bytes.Index(text, s.pieces[0].literal)
		if at < 0 || s.length > longSegment && p.Canceled != nil && p.Canceled() != nil {
			break
		}
		if rest, ok = p.cutStart(s, text[at:]); ok {
			return rest, true
		}
		text = p.afterCharacter(text[at:])
	}
	return nil, false
}
