package regex

import "slices"

type opcode uint8

const (
	accept opcode = iota
	// consume takes a character of the set arg.
	consume
	// require passes where the constraint arg holds.
	require
	// fork goes on at both next and arg.
	fork
)

type instruction struct {
	opcode    opcode
	arg, next int32
}

// direction says how an automaton reads a text.
type direction struct {
	backward bool
	// anywhere lets it pass any characters before its expression begins.
	anywhere bool
}

const directions = 4

func (d direction) index() (i int) {
	if d.backward {
		i++
	}
	if d.anywhere {
		i += 2
	}
	return i
}

// program is a nondeterministic automaton. Its first instruction accepts.
type program struct {
	code  []instruction
	start int32
	direction
}

func compile(n *node, d direction) program {
	p := program{code: []instruction{{opcode: accept}}, direction: d}
	p.start = p.emit(n, 0, false)
	return p
}

func (p *program) add(opcode opcode, arg, next int32) int32 {
	p.code = append(p.code, instruction{opcode, arg, next})
	return int32(len(p.code) - 1)
}

// emit returns where the code for a node starts, which goes on at next. The copy of a group that stands for a
// back-reference has no constraints, since those were on the place where the group matched.
func (p *program) emit(n *node, next int32, isCopy bool) int32 {
	switch n.op {
	case opCharacter:
		return p.add(consume, int32(n.index), next)
	case opConstraint:
		if isCopy {
			return next
		}
		return p.add(require, int32(n.index), next)
	case opSequence:
		parts := slices.Backward(n.parts)
		if p.backward {
			parts = slices.All(n.parts)
		}
		for _, part := range parts {
			next = p.emit(part, next, isCopy)
		}
		return next
	case opChoice:
		start := p.emit(n.parts[0], next, isCopy)
		for _, part := range n.parts[1:] {
			start = p.add(fork, p.emit(part, next, isCopy), start)
		}
		return start
	case opRepeat:
		return p.emitRepeat(n, next, isCopy)
	}
	return p.emit(n.parts[0], next, isCopy || n.op == opReference)
}

func (p *program) emitRepeat(n *node, next int32, isCopy bool) int32 {
	start, required := next, n.least
	if n.most == unbounded {
		start = p.add(fork, 0, next)
		body := p.emit(n.parts[0], start, isCopy)
		if p.code[start].arg = body; required > 0 {
			start, required = body, required-1
		}
	}
	for range n.most - n.least {
		start = p.add(fork, p.emit(n.parts[0], start, isCopy), next)
	}
	for range required {
		start = p.emit(n.parts[0], start, isCopy)
	}
	return start
}
