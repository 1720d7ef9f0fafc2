package regex

import (
	"iter"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/memory"
)

// ends gives the offsets up to a limit where a part that starts at from can end, in the order that it prefers.
// Unless allowed is nil, they must be in it.
func (s *Search) ends(p *part, from, limit int, allowed *places) iter.Seq[int] {
	return func(yield func(int) bool) {
		for low, high := from, limit; ; {
			end := s.bestEnd(p, from, low, high, allowed)
			if end < 0 || !yield(end) {
				return
			}
			low, high = p.after(end, low, high)
		}
	}
}

// after narrows a range of ends to those that a part likes less than one.
func (p *part) after(end, low, high int) (int, int) {
	if p.preference == shorter {
		return end + 1, high
	}
	return low, end - 1
}

// bestEnd returns the end that a part prefers between low and high, or -1.
func (s *Search) bestEnd(p *part, from, low, high int, allowed *places) int {
	for high >= low && high < len(s.text) && !utf8.RuneStart(s.text[high]) {
		high--
	}
	best := -1
	if low <= high {
		s.scan(p.node, direction{}, from, high, p.preference == shorter, func(first, last int) bool {
			if allowed != nil {
				last = allowed.last(max(first, low), last)
			}
			if last >= low {
				best = last
			}
			return best < 0 || p.preference != shorter
		})
	}
	return best
}

// favouriteEnd is bestEnd for any end up to a limit, and also reports whether it is known to be the only one.
func (s *Search) favouriteEnd(p *part, from, limit int) (best int, sole bool) {
	best = -1
	s.scan(p.node, direction{}, from, limit, p.preference == shorter, func(first, last int) bool {
		best, sole = last, best < 0 && first == last && p.preference != shorter
		return p.preference != shorter
	})
	return best, sole
}

// divide sets the groups of a part whose automaton matches from one offset to another.
// It fails only for a back-reference, and then leaves them unset.
func (s *Search) divide(p *part, from, to int) bool {
	if !p.matters() {
		return true
	}
	marked := s.marked
	divided := s.divideByKind(p, from, to)
	s.marked = marked
	return divided
}

func (s *Search) divideByKind(p *part, from, to int) bool {
	switch p.kind {
	case capture:
		if !s.divide(p.children[0], from, to) {
			return false
		}
		s.match[2*p.index+2], s.match[2*p.index+3] = from, to
		return true
	case pair:
		left, right := p.children[0], p.children[1]
		// Mostly the end that the left part likes best will do, which takes less to check than finding all that would.
		if !p.refersBack {
			if middle, sole := s.favouriteEnd(left, from, to); middle >= 0 && (sole || s.bestEnd(right, middle, to, to, nil) == to) {
				return s.divide(left, from, middle) && s.divide(right, middle, to)
			}
		}
		for middle := range s.ends(left, from, to, s.markStarts(right.node, from, to)) {
			if s.divide(left, from, middle) && s.divide(right, middle, to) {
				return true
			}
			s.unset(left)
		}
	case alternatives:
		for _, child := range p.children {
			if s.bestEnd(child, from, to, to, nil) == to && s.divide(child, from, to) {
				return true
			}
		}
	case iteration:
		return s.iterate(p, from, to)
	case reference:
		return s.repeatsGroup(p, from, to)
	}
	return false
}

func (s *Search) unset(p *part) {
	for i := 2*p.firstGroup + 2; i < 2*p.endGroup+2; i++ {
		s.match[i] = -1
	}
}

// turn is where a turn of an iteration starts, and the range of the ends that it has not yet tried.
type turn struct{ from, low, high int }

// iterate cuts a text into turns, each as long or as short as the atom prefers. The groups are those of the last.
func (s *Search) iterate(p *part, from, to int) bool {
	child := p.children[0]
	if from == to && p.least == 0 {
		// An atom that prefers long matches would rather match once than not at all.
		_ = child.preference != shorter && s.bestEnd(child, from, to, to, nil) == to && s.divide(child, from, to)
		return true
	}
	allowed := s.markStarts(p.rest, from, to)
	// failed has the starts from which a number of turns taken leads nowhere.
	failed := map[[2]int]bool{}
	key := func(taken, at int) [2]int {
		if p.most == unbounded {
			taken = min(taken, p.least)
		}
		return [2]int{taken, at}
	}
	for turns := []turn{s.startTurn(p, 1, from, to)}; len(turns) > 0 && s.err == nil; {
		taken, last := len(turns), &turns[len(turns)-1]
		end := s.bestEnd(child, last.from, last.low, last.high, allowed)
		if end < 0 {
			failed[key(taken-1, last.from)], turns = true, turns[:taken-1]
			continue
		}
		last.low, last.high = child.after(end, last.low, last.high)
		if end == to && taken < p.least || end < to && failed[key(taken, end)] {
			continue
		}
		if end == to || child.refersBack {
			if s.unset(child); !s.divide(child, last.from, end) {
				continue
			} else if end == to {
				return true
			}
		}
		turns = append(memory.Grow(turns, 1), s.startTurn(p, taken+1, end, to))
	}
	s.unset(child)
	return false
}

// startTurn allows an empty turn only where the least number could not be reached without it.
func (s *Search) startTurn(p *part, number, from, to int) turn {
	missing := p.least - number
	switch {
	case number == p.most || from == to:
		return turn{from, to, to}
	case missing > 0 && to-from <= utf8.UTFMax*missing && utf8.RuneCount(s.text[from:to]) <= missing:
		return turn{from, from, to}
	}
	return turn{from, from + 1, to}
}

// repeatsGroup reports whether a text is that of a group, as many times over as a back-reference allows.
func (s *Search) repeatsGroup(p *part, from, to int) bool {
	group := p.parts[0].index
	start, end := s.match[2*group+2], s.match[2*group+3]
	if start < 0 || start == end {
		return start >= 0 && from == to
	}
	count, at := 0, from
	for ; at < to; count++ {
		for i := start; i < end; {
			wanted, size := utf8.DecodeRune(s.text[i:])
			found, foundSize := utf8.DecodeRune(s.text[at:to])
			wanted, _ = s.cases(wanted)
			if found, _ = s.cases(found); foundSize == 0 || found != wanted || !s.spend(4) {
				return false
			}
			i, at = i+size, at+foundSize
		}
	}
	return count >= p.least && (p.most == unbounded || count <= p.most)
}
