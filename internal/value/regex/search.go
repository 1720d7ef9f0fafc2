package regex

import (
	"bytes"
	"context"
	"math/bits"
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
	starts  places
	started bool
	looks   []*places
	// marks holds the places of the divisions under way, up to marked, and then spare ones.
	marks  []*places
	marked int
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

// Restart goes on to another text, with the same memory.
func (s *Search) Restart(text []byte) {
	s.text, s.started, s.looks, s.marked, s.steps, s.checked, s.err = text, false, nil, 0, 0, 0, nil
}

// Find returns the offsets of the first match that starts at from or later, then of its groups, or nil.
// They are valid until the next call.
func (s *Search) Find(from int) ([]int, error) {
	if !s.started {
		s.started = true
		switch s.starts.reset(0, 0); {
		case s.anchored:
			s.starts.add(0, 0)
		case bytes.Contains(s.text, s.required):
			s.mark(&s.starts, s.root, direction{backward: true, anywhere: true}, len(s.text), 0)
		}
	}
	for start := s.starts.next(from); start >= 0 && s.err == nil; start = s.starts.next(start + 1) {
		s.match = s.match[:0]
		for range 2*len(s.groups) + 2 {
			s.match = append(s.match, -1)
		}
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
	if s.steps += steps; s.steps-s.checked > stepsPerCheck {
		s.check()
	}
	return s.err == nil
}

func (s *Search) check() {
	switch s.checked = s.steps; {
	case s.err != nil:
	case s.refersBack && s.steps > baseSteps+stepsPerByte*len(s.text):
		s.err = errTooComplex
	case s.ctx != nil:
		s.err = s.ctx.Err()
	}
}

// scan reads from one offset toward another, and gives the ranges of those at which a node has matched, until visit
// returns false. If eager, it gives each offset before it reads on.
func (s *Search) scan(n *node, d direction, from, to int, eager bool, visit func(low, high int) bool) {
	m, err := s.of(n, d)
	if err != nil {
		s.err = err
		return
	}
	current := s.firstState(m)
	var previous *state
	var via letter
	for at, cost := from, stepsPerScan; s.spend(cost); {
		steady := previous != nil && at > 0 && at < len(s.text)
		for current.asks >= 0 && s.spend(1) {
			edge := s.constraints[current.asks].edge
			steady, current = steady && (edge == 'A' || edge == 'Z'), s.answer(m, current, s.holds(current.asks, at))
		}
		if steady && s.err == nil && current.accepts == previous.accepts && len(current.live) > 0 {
			previous.steady[via] = current
		}
		before := at
		if !eager || !current.accepts {
			current, at = s.passSteady(current, d.backward, at, to)
		}
		low, high := min(before, at), max(before, at)
		if !s.spend(high-low) || current.accepts && !visit(low, high) || len(current.live) == 0 || at == to {
			return
		}
		c, size := utf8.DecodeRune(s.text[at:])
		if d.backward {
			c, size = utf8.DecodeLastRune(s.text[:at])
			size = -size
		}
		previous, via = current, s.alphabet.letterOf(c)
		if at, cost = at+size, 4; int(via) < len(current.next) && current.next[via] != nil {
			current = current.next[via]
		} else {
			current, cost = s.step(m, current, via), stepsPerScan+stepsPerInstruction*len(current.live)
		}
	}
}

// passSteady is the inner loop of scan: it goes on through ASCII for as long as the steps are known and steady.
// It stops short of the text's edge.
func (s *Search) passSteady(from *state, backward bool, at, to int) (*state, int) {
	step, behind, count := 1, 0, min(to, len(s.text)-1)-at
	if backward {
		step, behind, count = -1, 1, at-max(to, 1)
	}
	for text, letters, steps := s.text, &s.alphabet.ascii, from.steady; count > 0; count, at = count-1, at+step {
		c := text[at-behind]
		if c >= utf8.RuneSelf || int(letters[c]) >= len(steps) {
			break
		}
		// While the state stays the same, no read waits for the one before.
		if next := steps[letters[c]]; next != from {
			if next == nil {
				break
			}
			from, steps = next, next.steady
		} else if from.blind && !from.accepts {
			// It would stay the same whatever the characters, so go to the furthest.
			for at += step * count; !utf8.RuneStart(text[at]); {
				at -= step
			}
			break
		}
	}
	return from, at
}

// mark sets found to all the places that scan gives, and returns it.
func (s *Search) mark(found *places, n *node, d direction, from, to int) *places {
	found.reset(min(from, to), max(from, to))
	s.spend(len(found.words))
	s.scan(n, d, from, to, false, func(low, high int) bool { found.add(low, high); return true })
	return found
}

// markStarts returns the places from which a node matches up to an offset. They are valid until marked is set back.
func (s *Search) markStarts(n *node, from, to int) *places {
	if s.marked++; s.marked > len(s.marks) {
		s.marks = append(s.marks, &places{})
	}
	return s.mark(s.marks[s.marked-1], n, direction{backward: true}, to, from)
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
		s.looks[index] = s.mark(&places{}, c.look, direction{anywhere: true}, 0, len(s.text))
	} else if s.looks[index] == nil {
		s.looks[index] = s.mark(&places{}, c.look, direction{backward: true, anywhere: true}, len(s.text), 0)
	}
	return s.looks[index]
}

// places is a set of offsets within a range.
type places struct {
	first int
	words []uint64
}

func (p *places) reset(first, last int) {
	words := (last-first)/64 + 1
	p.first, p.words = first, memory.Grow(p.words[:0], words)[:words]
	clear(p.words)
}

// add adds the offsets from low to high.
func (p *places) add(low, high int) {
	for i, last := low-p.first, high-p.first; i <= last; i += 64 - i%64 {
		p.words[i/64] |= ^uint64(0) >> max(63-(last-i), 0) << (i % 64)
	}
}

// last returns the last place from low to high, or -1.
func (p *places) last(low, high int) int {
	for i := high - p.first; i >= low-p.first; i -= i%64 + 1 {
		if rest := p.words[i/64] << (63 - i%64); rest != 0 {
			if at := p.first + i - bits.LeadingZeros64(rest); at >= low {
				return at
			}
			break
		}
	}
	return -1
}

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
