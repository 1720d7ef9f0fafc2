package regex

import (
	"bytes"
	"context"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

const (
	// With back-references a search may take this many steps, and some more for each byte of its text.
	baseSteps    = 1 << 28
	stepsPerByte = 1 << 10
	// A step is the reading of one byte. These are the costs of the other things that a search does.
	stepsPerScan        = 32
	stepsPerInstruction = 8
	// stepsPerCheck take about a millisecond.
	stepsPerCheck = 1 << 19
)

var errTooComplex = pgerr.New(pgerr.InvalidRegularExpression, "regular expression is too complex for this text").
	WithDetail("Back-references are matched by trial, in a limited number of steps.")

// Search finds the matches of an expression in one text.
type Search struct {
	*Regex
	// ctx may be nil.
	ctx  context.Context
	text []byte
	// starts has the places where a match may start, and looks those where each lookaround's expression matches.
	starts *places
	looks  []*places
	// match has the offsets of the match, and then of each group or -1.
	match []int

	steps, checked int
	// err ends the search: nothing matches once it is set.
	err error
}

// Search starts on a text. ctx may be nil.
func (r *Regex) Search(ctx context.Context, text []byte) *Search {
	if r.whole == nil {
		r.whole = divisionOf(r.root)
	}
	return &Search{Regex: r, ctx: ctx, text: text}
}

// Find returns the offsets of the first match that starts at from or later, then of its groups, or nil.
func (s *Search) Find(from int) ([]int, error) {
	if s.starts == nil {
		switch s.starts = newPlaces(0, 0); {
		case s.anchored:
			s.starts.add(0)
		case bytes.Contains(s.text, s.required):
			s.starts = s.mark(s.root, direction{backward: true, anywhere: true}, len(s.text), 0)
		}
	}
	for start := s.starts.next(from); start >= 0 && s.err == nil; start = s.starts.next(start + 1) {
		s.match = slices.Repeat([]int{-1}, 2*len(s.groups)+2)
		for end := range s.ends(s.whole, start, len(s.text), nil) {
			if s.divide(s.whole, start, end) && s.err == nil {
				s.match[0], s.match[1] = start, end
				return s.match, nil
			}
		}
	}
	return nil, s.err
}

// Next returns the match after another. It may be empty, and touch one that is not.
func (s *Search) Next(match []int) ([]int, error) {
	if match[0] == match[1] {
		return s.Find(match[1] + 1)
	}
	return s.Find(match[1])
}

// spend counts steps, and reports whether the search may go on.
func (s *Search) spend(steps int) bool {
	if s.steps += steps; s.steps-s.checked > stepsPerCheck && s.err == nil {
		if s.checked = s.steps; s.refersBack && s.steps > baseSteps+stepsPerByte*len(s.text) {
			s.err = errTooComplex
		} else if s.ctx != nil {
			s.err = s.ctx.Err()
		}
	}
	return s.err == nil
}

// scan reads from one offset toward another, and gives each at which a node has matched, until visit returns false.
func (s *Search) scan(n *node, d direction, from, to int, visit func(at int) bool) {
	m, err := s.of(n, d)
	if err != nil {
		s.err = err
		return
	}
	state := s.firstState(m)
	for at, cost := from, stepsPerScan; s.spend(cost); {
		before := at
		state, at = s.passOrdinary(state, d.backward, at, to)
		for state.asks >= 0 && s.spend(1) {
			state = s.answer(m, state, s.holds(state.asks, at))
		}
		if !s.spend(max(at-before, before-at)) || state.accepts && !visit(at) || len(state.live) == 0 || at == to {
			return
		}
		c, size := utf8.DecodeRune(s.text[at:])
		if d.backward {
			c, size = utf8.DecodeLastRune(s.text[:at])
			size = -size
		}
		l := s.alphabet.letterOf(c)
		if at, cost = at+size, 4; int(l) < len(state.next) && state.next[l] != nil {
			state = state.next[l]
		} else {
			state, cost = s.step(m, state, l), stepsPerScan+stepsPerInstruction*len(state.live)
		}
	}
}

// passOrdinary is the inner loop of scan: it goes on through ASCII for as long as the states are known and ordinary.
func (s *Search) passOrdinary(from *state, backward bool, at, to int) (*state, int) {
	step, behind := 1, 0
	if backward {
		step, behind = -1, 1
	}
	for text, letters := s.text, &s.alphabet.ascii; from.ordinary && at != to; at += step {
		c := text[at-behind]
		if c >= utf8.RuneSelf || int(letters[c]) >= len(from.next) || from.next[letters[c]] == nil {
			break
		}
		from = from.next[letters[c]]
	}
	return from, at
}

// mark returns all the places that scan gives.
func (s *Search) mark(n *node, d direction, from, to int) *places {
	found := newPlaces(min(from, to), max(from, to))
	s.spend(len(found.words))
	s.scan(n, d, from, to, func(at int) bool { found.add(at); return true })
	return found
}

func (s *Search) holds(index int32, at int) bool {
	c := &s.constraints[index]
	switch c.edge {
	case 0:
		return s.lookaround(index).has(at) != c.negated
	case 'A', '^':
		return at == 0 || c.edge == '^' && s.text[at-1] == '\n'
	case 'Z', '$':
		return at == len(s.text) || c.edge == '$' && s.text[at] == '\n'
	}
	before, _ := utf8.DecodeLastRune(s.text[:at])
	after, _ := utf8.DecodeRune(s.text[at:])
	inWord := at < len(s.text) && s.isWord(after)
	if changes := inWord != (at > 0 && s.isWord(before)); c.edge == 'y' || c.edge == 'Y' {
		return changes == (c.edge == 'y')
	} else {
		return changes && inWord == (c.edge == 'm')
	}
}

// lookaround decides one for all places in a single pass, which for a lookahead goes backward.
func (s *Search) lookaround(index int32) *places {
	if s.looks == nil {
		s.looks = make([]*places, len(s.constraints))
	}
	if c := s.constraints[index]; s.looks[index] == nil && c.behind {
		s.looks[index] = s.mark(c.look, direction{anywhere: true}, 0, len(s.text))
	} else if s.looks[index] == nil {
		s.looks[index] = s.mark(c.look, direction{backward: true, anywhere: true}, len(s.text), 0)
	}
	return s.looks[index]
}

// places is a set of offsets within a range.
type places struct {
	first int
	words []uint64
}

func newPlaces(first, last int) *places {
	words := (last-first)/64 + 1
	memory.Expect(8 * words)
	return &places{first, make([]uint64, words)}
}

func (p *places) add(at int)      { p.words[(at-p.first)/64] |= 1 << ((at - p.first) % 64) }
func (p *places) has(at int) bool { return p.words[(at-p.first)/64]>>((at-p.first)%64)&1 != 0 }

// next returns the first place at or after an offset, or -1.
func (p *places) next(at int) int {
	for i := at - p.first; i/64 < len(p.words); i += 64 - i%64 {
		if rest := p.words[i/64] >> (i % 64); rest != 0 {
			return p.first + i + bits.TrailingZeros64(rest)
		}
	}
	return -1
}
