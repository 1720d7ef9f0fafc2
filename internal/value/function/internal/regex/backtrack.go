package regex

import (
	"cmp"
	"context"
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// A search may take this many steps, and a few more for each byte of its text.
const (
	baseSteps    = 1 << 22
	stepsPerByte = 8
)

var errTooComplex = pgerr.New(pgerr.InvalidRegularExpression, "regular expression is too complex for this text").
	WithDetail("Back-references, lookaround and word boundaries are matched by backtracking, in a limited number of steps.")

// extension is a construct that package regexp lacks. In the translated source an empty group, named by
// the extension's number, holds its place.
type extension struct {
	// Exactly one of edge, group and look is set. edge is the letter of \m, \M, \y or \Y.
	edge rune
	// group is the number that a back-reference refers to.
	group     int
	onlyTests bool
	look      *program
	negated   bool
}

// program is a compiled source, which a lookbehind reads backward.
type program struct {
	*syntax.Prog
	backward bool
	// groupOf gives each capture's number as the user counts them or, if negative, the complement of its extension's.
	groupOf []int
	groups  int
}

func compileProgram(source string, backward bool) (*program, error) {
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	p := &program{backward: backward, groupOf: []int{0}}
	for _, name := range tree.CapNames()[1:] {
		if number, err := strconv.Atoi(name); err == nil {
			p.groupOf = append(p.groupOf, ^number)
		} else {
			p.groups++
			p.groupOf = append(p.groupOf, p.groups)
		}
	}
	if backward {
		reverse(tree)
	}
	p.Prog, err = syntax.Compile(tree.Simplify())
	return p, err
}

func reverse(node *syntax.Regexp) {
	switch node.Op {
	case syntax.OpLiteral:
		slices.Reverse(node.Rune)
	case syntax.OpConcat:
		slices.Reverse(node.Sub)
	}
	for _, sub := range node.Sub {
		reverse(sub)
	}
}

// backtracker searches one text.
type backtracker struct {
	*Regex
	// ctx may be nil.
	ctx   context.Context
	text  string
	steps int
}

// fork is all that decides what can match from a choice in a program onward.
type fork struct {
	pc, at int32
	// referred has the offsets of the groups that back-references read.
	referred string
}

// task is what to do when the present path fails: try another, or give a slot its old value.
type task struct {
	restores bool
	pc, at   int32
}

func (r *Regex) backtrack(ctx context.Context, text string, from int, longest bool) ([]int, error) {
	b := backtracker{Regex: r, ctx: ctx, text: text, steps: baseSteps + stepsPerByte*len(text)}
	slots, seen := slices.Repeat([]int{-1}, 2*r.program.groups+2), map[fork]bool{}
	for start := from; start <= len(text); {
		match := b.run(r.program, start, slots, seen, longest)
		if b.steps < 0 {
			return nil, cmp.Or[error](b.canceled(), errTooComplex)
		} else if match != nil {
			return match, nil
		}
		_, size := utf8.DecodeRuneInString(text[start:])
		start += max(size, 1)
	}
	return nil, nil
}

// run returns the first match that starts at an offset or, of the longest, the first.
// It passes no fork twice.
func (b *backtracker) run(p *program, start int, slots []int, seen map[fork]bool, longest bool) (match []int) {
	pending := append(make([]task, 0, 16), task{pc: int32(p.Start), at: int32(start)})
	for len(pending) > 0 && b.steps >= 0 {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if next.restores {
			slots[next.pc] = int(next.at)
			continue
		}
		for pc, at, alive := next.pc, int(next.at), true; alive && b.steps >= 0; pc = int32(p.Inst[pc].Out) {
			b.steps--
			switch inst := &p.Inst[pc]; inst.Op {
			case syntax.InstMatch:
				if alive = false; match == nil || at > match[1] {
					match = append([]int{start, at}, slots[2:]...)
				}
				if !longest || at == len(b.text) {
					return match
				}
			case syntax.InstFail:
				alive = false
			case syntax.InstAlt, syntax.InstAltMatch:
				here := fork{pc, int32(at), b.referred(slots)}
				if alive = !seen[here]; alive {
					seen[here], pending = true, append(pending, task{pc: int32(inst.Arg), at: int32(at)})
					if len(seen)%forksPerPause == 0 {
						b.pause(len(seen))
					}
				}
			case syntax.InstEmptyWidth:
				alive = inst.MatchEmptyWidth(b.around(at))
			case syntax.InstCapture:
				if group, side := p.groupOf[inst.Arg/2], int(inst.Arg%2); group > 0 {
					slot := 2*group + side
					pending, slots[slot] = append(pending, task{true, int32(slot), int32(slots[slot])}), at
				} else if side == 0 {
					at, alive = b.extend(b.extensions[^group], at, slots)
				}
			case syntax.InstNop:
			default:
				at, alive = b.consume(inst, at, p.backward)
			}
		}
	}
	return match
}

const (
	forksPerPause = 1 << 15
	// forkBytes is about what a fork takes in the set and among the tasks, when those grow.
	forkBytes = 64
)

// pause ends a long search that has been canceled, or that has no room to remember as many forks again.
func (b *backtracker) pause(forks int) {
	if memory.Expect(forks * forkBytes); b.canceled() != nil {
		b.steps = -1
	}
}

func (b *backtracker) canceled() error {
	if b.ctx == nil {
		return nil
	}
	return b.ctx.Err()
}

func (b *backtracker) referred(slots []int) string {
	var offsets []byte
	for _, group := range b.referredGroups {
		offsets = binary.AppendVarint(binary.AppendVarint(offsets, int64(slots[2*group])), int64(slots[2*group+1]))
	}
	b.steps -= len(offsets)
	return string(offsets)
}

// around returns the characters on both sides of an offset, or -1 at an end of the text.
func (b *backtracker) around(at int) (before, after rune) {
	before, after = -1, -1
	if at > 0 {
		before, _ = utf8.DecodeLastRuneInString(b.text[:at])
	}
	if at < len(b.text) {
		after, _ = utf8.DecodeRuneInString(b.text[at:])
	}
	return before, after
}

func (b *backtracker) consume(inst *syntax.Inst, at int, backward bool) (int, bool) {
	c, size := utf8.DecodeRuneInString(b.text[at:])
	if backward {
		c, size = utf8.DecodeLastRuneInString(b.text[:at])
		size = -size
	}
	return at + size, size != 0 && inst.MatchRune(c)
}

func inWord(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) }

// extend matches an extension at an offset, and returns where it ends.
func (b *backtracker) extend(e extension, at int, slots []int) (int, bool) {
	switch {
	case e.look != nil:
		return at, (b.run(e.look, at, slots, map[fork]bool{}, false) != nil) != e.negated
	case e.onlyTests:
		return at, slots[2*e.group+1] >= 0
	case e.group > 0:
		return b.repeatGroup(slots[2*e.group], slots[2*e.group+1], at)
	}
	before, after := b.around(at)
	starts, ends := !inWord(before) && inWord(after), inWord(before) && !inWord(after)
	return at, e.edge == 'm' && starts || e.edge == 'M' && ends || e.edge == 'y' && (starts || ends) || e.edge == 'Y' && !starts && !ends
}

func (b *backtracker) repeatGroup(from, to, at int) (int, bool) {
	if to < from {
		return at, false
	}
	for _, wanted := range b.text[from:to] {
		b.steps--
		c, size := utf8.DecodeRuneInString(b.text[at:])
		if size == 0 || c != wanted && (!b.foldCase || unicode.ToLower(c) != unicode.ToLower(wanted)) {
			return at, false
		}
		at += size
	}
	return at, true
}
