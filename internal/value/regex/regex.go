// Package regex matches PostgreSQL's regular expressions. Go's own differ in which match they take, and in how they
// divide it among the groups.
//
// Automata find a match in time linear in the text: it starts as early as it can, and is the longest, or the shortest
// if the expression prefers that. Only then is it divided, from the outside in, each part taking as much or as little
// as it prefers and as lets the rest match. An automaton takes a back-reference for whatever its group could match,
// so with those a division can fail, and the search goes on to the next.
package regex

import (
	"bytes"
	"context"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Regex is a compiled expression. It learns as it matches, so it serves one goroutine at a time.
type Regex struct {
	*syntax
	// Global reports the flag g.
	Global bool

	// required is a text that every match contains.
	required []byte
	anchored bool
	// whole is made when a match is first to be located.
	whole *part
	automata
}

func invalid(reason string) *pgerr.Error {
	return pgerr.New(pgerr.InvalidRegularExpression, "invalid regular expression: %s", reason)
}

// Compile reads an expression under the flags that the regexp functions take.
// With ascii, no other character has a class or a case, as under the collation "C".
func Compile(pattern, flags string, ascii bool) (*Regex, error) {
	r, p := &Regex{}, parser{}
	p.ascii = ascii
	for _, flag := range flags {
		if flag == 'g' {
			r.Global = true
		} else if !p.set(flag) {
			return nil, pgerr.New(pgerr.InvalidParameterValue, `invalid regular expression option: "%c"`, flag)
		}
	}
	var err error
	if r.syntax, err = p.parse(pattern); err != nil {
		return nil, err
	}
	r.alphabet.sets, r.required, r.anchored = r.sets, r.root.requiredText(), r.root.isAnchored()
	return r, nil
}

// MayFail reports whether Match can fail for another reason than a cancel.
func (r *Regex) MayFail() bool { return r.refersBack }

// Groups returns the number of capturing groups.
func (r *Regex) Groups() int { return len(r.groups) }

// Match reports whether the expression matches anywhere in text. ctx may be nil.
func (r *Regex) Match(ctx context.Context, text []byte) (bool, error) {
	if !bytes.Contains(text, r.required) {
		return false, nil
	}
	if r.refersBack {
		match, err := r.Search(ctx, text).Find(0)
		return match != nil, err
	}
	s, found := Search{Regex: r, ctx: ctx, text: text}, false
	s.scan(r.root, direction{anywhere: !r.anchored}, 0, len(text), true, func(int, int) bool { found = true; return false })
	return found, s.err
}
