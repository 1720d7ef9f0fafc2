// Package regex runs PostgreSQL's regular expressions on package regexp, which takes time linear in the text.
//
// What that package lacks is matched by backtracking, in a limited number of steps: back-references, lookaround,
// and word boundaries, which it knows only for ASCII.
package regex

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Regex is a compiled expression.
type Regex struct {
	plain *regexp.Regexp
	// resumed is the expression after one character of context, as a group.
	resumed *regexp.Regexp
	// size is about how many steps a character of text can take.
	size int
	// Global reports the flag g.
	Global bool

	// program is set in place of plain and resumed if the expression has extensions.
	program        *program
	extensions     []extension
	referredGroups []int
	lazy, foldCase bool
}

func invalid(reason string) error {
	return pgerr.New(pgerr.InvalidRegularExpression, "invalid regular expression: %s", reason)
}

var embeddedOptions = regexp.MustCompile(`^(?:\*\*\*:)?(?:\(\?([a-z]+)\))?`)

// Compile reads an expression under the flags that the regexp functions take.
func Compile(pattern, flags string) (*Regex, error) {
	if len(pattern) > maxSize {
		return nil, errTooLarge
	}
	t := translator{}
	for _, flag := range flags {
		if flag != 'g' && !t.setOption(flag) {
			return nil, pgerr.New(pgerr.InvalidParameterValue, `invalid regular expression option: "%c"`, flag)
		}
	}
	if rest, ok := strings.CutPrefix(pattern, "***="); ok && !t.literal {
		pattern, t.literal = rest, true
	}
	if !t.literal {
		options := embeddedOptions.FindStringSubmatch(pattern)
		pattern = pattern[len(options[0]):]
		if strings.IndexFunc(options[1], func(flag rune) bool { return !t.setOption(flag) }) >= 0 {
			return nil, invalid("invalid embedded option")
		}
	}
	source, err := t.translate(pattern)
	if err != nil {
		return nil, err
	}
	r := &Regex{Global: strings.Contains(flags, "g"), extensions: t.extensions, lazy: t.lazy, foldCase: t.foldCase, referredGroups: t.referredGroups}
	if tree, err := syntax.Parse(source, syntax.Perl); err == nil {
		if r.size = sizeOf(tree); r.size > maxSize || r.size*tree.MaxCap() > maxPositions {
			return nil, errTooLarge
		}
		// A lazy expression wants the shortest match as a whole, unless it must reach the end.
		if t.lazy && !strings.HasSuffix(source, "$") {
			preferShort(tree)
			source = tree.String()
		}
	}
	if r.Backtracks() {
		r.program, err = compileProgram(source, false)
		return r, rejected(err)
	}
	if r.plain, err = regexp.Compile(source); err == nil {
		r.resumed, err = regexp.Compile(`(?s:.)(` + source + `)`)
	}
	if err == nil && !t.lazy {
		r.plain.Longest()
		r.resumed.Longest()
	}
	return r, rejected(err)
}

// rejected puts an error of package regexp in PostgreSQL's terms.
func rejected(err error) error {
	if fault, ok := errors.AsType[*syntax.Error](err); ok {
		return invalid(fault.Code.String())
	}
	return err
}

// Backtracks reports whether a search can be slow, and fail for it.
func (r *Regex) Backtracks() bool { return len(r.extensions) > 0 }

// Groups returns the number of capturing groups.
func (r *Regex) Groups() int {
	if r.Backtracks() {
		return r.program.groups
	}
	return r.plain.NumSubexp()
}

// Match reports whether the expression matches anywhere in text. ctx may be nil.
func (r *Regex) Match(ctx context.Context, text []byte) (bool, error) {
	if r.Backtracks() {
		match, err := r.backtrack(ctx, string(text), 0, false)
		return match != nil, err
	}
	if !r.mayRunLong(ctx, len(text)) {
		return r.plain.Match(text), nil
	}
	return r.plain.MatchReader(cancelable{ctx, bytes.NewReader(text)}), ctx.Err()
}

// Find returns the offsets of the first match that starts at from or later, then of its groups, or nil.
func (r *Regex) Find(ctx context.Context, text string, from int) ([]int, error) {
	switch {
	case from > len(text):
		return nil, nil
	case r.Backtracks():
		return r.backtrack(ctx, text, from, !r.lazy)
	case from == 0:
		return r.find(ctx, r.plain, text)
	}
	_, before := utf8.DecodeLastRuneInString(text[:from])
	match, err := r.find(ctx, r.resumed, text[from-before:])
	if match == nil {
		return nil, err
	}
	for i, offset := range match {
		if offset >= 0 {
			match[i] += from - before
		}
	}
	return match[2:], err
}

func (r *Regex) find(ctx context.Context, re *regexp.Regexp, text string) ([]int, error) {
	if !r.mayRunLong(ctx, len(text)) {
		return re.FindStringSubmatchIndex(text), nil
	}
	return re.FindReaderSubmatchIndex(cancelable{ctx, strings.NewReader(text)}), ctx.Err()
}

// Next returns the match after another. It may be empty, and touch one that is not.
func (r *Regex) Next(ctx context.Context, text string, match []int) ([]int, error) {
	from := match[1]
	if match[0] == from {
		_, size := utf8.DecodeRuneInString(text[from:])
		from += max(size, 1)
	}
	return r.Find(ctx, text, from)
}

// FromSimilar returns the expression for a pattern of SIMILAR TO. An escape of -1 means none.
func FromSimilar(pattern string, escape rune) (string, error) {
	result := []byte("^(?:")
	escaped, inClass, quotes := false, false, 0
	for _, c := range pattern {
		text := string(c)
		switch {
		case escaped && c == '"' && !inClass:
			if quotes++; quotes > 2 {
				return "", pgerr.New(pgerr.InvalidUseOfEscapeCharacter, "SQL regular expression may not contain more than two escape-double-quote separators")
			}
			text = [...]string{"){1,1}?(", "){1,1}(?:"}[quotes-1]
		case escaped, c != escape && (c == '\\' || !inClass && strings.ContainsRune(".^$", c)):
			text = `\` + text
		case c == escape:
			text = ""
		case inClass || c == '[':
			inClass = c != ']'
		case c == '%':
			text = ".*"
		case c == '_':
			text = "."
		case c == '(':
			text = "(?:"
		}
		result, escaped = append(result, text...), text == ""
	}
	return string(result) + ")$", nil
}
