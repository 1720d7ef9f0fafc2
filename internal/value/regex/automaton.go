package regex

import "slices"

const (
	// maxStateBytes bounds the states that one expression remembers. Past it they are forgotten, and made again.
	maxStateBytes = 2 << 20
	// maxInstructions bounds the programs for all the parts of an expression.
	maxInstructions = 10 * maxSize
)

// automata is what an expression has learned from the texts that it has seen.
type automata struct {
	alphabet                 alphabet
	all                      []*automaton
	instructions, stateBytes int
}

// automaton runs a program on all its paths at once. It makes each of its states when a text first leads there.
type automaton struct {
	program
	first  *state
	states map[string]*state

	// visited holds the instructions that the state being made has reached, as the number of its visit.
	visited       []uint32
	visit         uint32
	live, pending []int32
	key           []byte
}

// state is a set of instructions that paths have reached, forks aside.
type state struct {
	// live is in order. A constraint that has been decided at this place stands as its complement.
	live []int32
	// next is by letter.
	next []*state
	// asks is a constraint that is yet to be decided, or -1. answered has the state if it fails, and if it holds.
	asks     int32
	answered [2]*state
	accepts  bool
	// steady is next for a step that ends within the text, with the constraints on its two edges decided.
	// It has only states that are alive, ask nothing more, and accept if this one does.
	steady []*state
	// blind says that it takes any character alike, as for .*
	blind bool
}

func (a *automata) of(n *node, d direction) (*automaton, error) {
	known := &n.automata[d.index()]
	if *known == nil {
		if a.instructions += n.size; a.instructions > maxInstructions {
			return nil, errTooLarge
		}
		p := compile(n, d)
		*known = &automaton{program: p, states: map[string]*state{}, visited: make([]uint32, len(p.code))}
		a.all = append(a.all, *known)
	}
	return *known, nil
}

func (a *automata) firstState(m *automaton) *state {
	if m.first == nil {
		m.begin()
		m.follow(m.start)
		m.first = a.finish(m)
	}
	return m.first
}

// step makes the state after a letter.
func (a *automata) step(m *automaton, from *state, l letter) *state {
	m.begin()
	for _, pc := range from.live {
		if pc >= 0 && m.code[pc].opcode == consume && a.alphabet.contains(m.code[pc].arg, l) {
			m.follow(m.code[pc].next)
		}
	}
	if m.anywhere {
		m.follow(m.start)
	}
	if missing := int(l) + 1 - len(from.next); missing > 0 {
		from.next = append(from.next, make([]*state, missing)...)
		from.steady = append(from.steady, make([]*state, missing)...)
		a.stateBytes += 16 * missing
	}
	from.next[l] = a.finish(m)
	return from.next[l]
}

// answer returns the state after its constraint has been decided.
func (a *automata) answer(m *automaton, from *state, holds bool) *state {
	known := &from.answered[0]
	if holds {
		known = &from.answered[1]
	}
	if *known != nil {
		return *known
	}
	m.begin()
	for _, pc := range from.live {
		m.visited[max(pc, ^pc)] = m.visit
	}
	for _, pc := range from.live {
		if pc < 0 || m.code[pc].opcode != require || m.code[pc].arg != from.asks {
			m.live = append(m.live, pc)
		} else if m.live = append(m.live, ^pc); holds {
			m.follow(m.code[pc].next)
		}
	}
	*known = a.finish(m)
	return *known
}

func (m *automaton) begin() {
	if m.live, m.visit = m.live[:0], m.visit+1; m.visit == 0 {
		clear(m.visited)
		m.visit++
	}
}

// follow adds the instructions that can be reached from one through forks.
func (m *automaton) follow(pc int32) {
	for m.pending = append(m.pending, pc); len(m.pending) > 0; {
		pc, m.pending = m.pending[len(m.pending)-1], m.pending[:len(m.pending)-1]
		if m.visited[pc] == m.visit {
			continue
		}
		if m.visited[pc] = m.visit; m.code[pc].opcode == fork {
			m.pending = append(m.pending, m.code[pc].arg, m.code[pc].next)
		} else {
			m.live = append(m.live, pc)
		}
	}
}

func (a *automata) finish(m *automaton) *state {
	slices.Sort(m.live)
	if m.key = appendKey(m.key[:0], m.live); m.states[string(m.key)] != nil {
		return m.states[string(m.key)]
	}
	const overhead = 160
	if a.stateBytes += 2*len(m.key) + overhead; a.stateBytes > maxStateBytes {
		a.stateBytes = 0
		for _, other := range a.all {
			other.first = nil
			clear(other.states)
		}
	}
	s := &state{live: slices.Clone(m.live), asks: -1, blind: true}
	for _, pc := range s.live {
		if pc == 0 {
			s.accepts = true
		} else if pc > 0 && m.code[pc].opcode == require {
			s.asks = m.code[pc].arg
		} else if pc > 0 && !a.alphabet.sets[m.code[pc].arg].isAny() {
			s.blind = false
		}
	}
	m.states[string(m.key)] = s
	return s
}
