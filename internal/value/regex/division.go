package regex

import "cmp"

type partKind uint8

const (
	// plain parts need no dividing.
	plain partKind = iota
	pair
	alternatives
	iteration
	capture
	reference
)

// part is how a match of a node is to be divided.
type part struct {
	kind partKind
	*node
	traits
	children []*part
	// rest matches whatever may follow one turn of an iteration.
	rest *node
}

type traits struct {
	preference preference
	// mixed says that both preferences are found within.
	mixed, refersBack bool
	// The groups within are those from firstGroup up to endGroup.
	firstGroup, endGroup int
}

// then returns the traits of one part followed by another. The first preference is that of the whole.
func (t traits) then(u traits) traits {
	if t.endGroup == 0 {
		t.firstGroup = u.firstGroup
	}
	return traits{cmp.Or(t.preference, u.preference), t.mixed || u.mixed || t.preference|u.preference == longer|shorter,
		t.refersBack || u.refersBack, t.firstGroup, max(t.endGroup, u.endGroup)}
}

// matters reports whether it makes any difference how a match is divided.
func (t traits) matters() bool { return t.endGroup > 0 || t.refersBack }

func divisionOf(n *node) *part {
	p := &part{node: n}
	switch n.op {
	case opSequence:
		return divisionOfSequence(n)
	case opChoice:
		p.kind, p.preference = alternatives, longer
		for _, branch := range n.parts {
			child := divisionOf(branch)
			p.children, p.traits = append(p.children, child), p.then(child.traits)
		}
	case opGroup:
		child := divisionOf(n.parts[0])
		p.kind, p.children, p.traits = capture, []*part{child}, traits{firstGroup: n.index, endGroup: n.index + 1}.then(child.traits)
	case opReference:
		return divisionOf(repeated(n, 1, 1, 0))
	case opRepeat:
		return divisionOfRepeat(n)
	}
	return p
}

// divisionOfSequence keeps neighbours together for as long as they have no groups and agree in their preference.
// Such a run takes its share as one.
func divisionOfSequence(n *node) *part {
	var runs []*part
	// starts has the position in n.parts of each run.
	var starts []int
	open := false
	for i, item := range n.parts {
		next := divisionOf(item)
		var before traits
		if open {
			before = runs[len(runs)-1].traits
		}
		joined := before.then(next.traits)
		if isPlain := !joined.mixed && !joined.matters(); isPlain && open {
			runs[len(runs)-1] = &part{node: n.slice(starts[len(starts)-1], i+1, runs[len(runs)-1].size+item.size), traits: joined}
		} else {
			runs, starts, open = append(runs, next), append(starts, i), isPlain
		}
	}
	if len(runs) == 0 {
		return &part{node: n}
	}
	whole := runs[len(runs)-1]
	for i := len(runs) - 2; i >= 0; i-- {
		whole = pairOf(n.slice(starts[i], len(n.parts), runs[i].size+whole.size), runs[i], whole)
	}
	return whole
}

func (n *node) slice(from, to, size int) *node {
	return &node{op: opSequence, parts: n.parts[from:to], size: size}
}

func pairOf(n *node, left, right *part) *part {
	return &part{kind: pair, node: n, traits: left.then(right.traits), children: []*part{left, right}}
}

func divisionOfRepeat(n *node) *part {
	p, atom := &part{node: n, traits: traits{preference: n.prefers}}, n.parts[0]
	if n.most == 0 {
		return &part{node: n}
	} else if atom.op == opReference {
		p.kind, p.refersBack = reference, true
		return p
	}
	child := divisionOf(atom)
	p.traits = p.then(child.traits)
	switch {
	case !child.matters():
	case n.least == 1 && n.most == 1 && (n.prefers == 0 || !child.mixed && cmp.Or(child.preference, n.prefers) == n.prefers):
		child.preference = p.preference
		return child
	case n.least > 0 && !child.refersBack:
		// Only the last turn is captured, so the others take their share as one.
		earlier := &part{node: repeated(atom, n.least-1, max(n.most-1, unbounded), 0), traits: traits{preference: p.preference}}
		return pairOf(n, earlier, child)
	default:
		p.kind, p.children, p.rest = iteration, []*part{child}, repeated(atom, 0, unbounded, 0)
	}
	return p
}
