package function

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/function/internal/like"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const matchedTypes = "text bpchar name"

func init() {
	DefineFor(matchedTypes, "~~($, text) bool", likeOperator{}.body())
	DefineFor(matchedTypes, "!~~($, text) bool", likeOperator{negated: true}.body())
	DefineFor(matchedTypes, "~~*($, text) bool", likeOperator{folded: true}.body().Collated())
	DefineFor(matchedTypes, "!~~*($, text) bool", likeOperator{folded: true, negated: true}.body().Collated())
	Define("~~(bytea, bytea) bool", likeOperator{}.body())
	Define("!~~(bytea, bytea) bool", likeOperator{negated: true}.body())
	DefineFor("text bytea", "like_escape($, $) $", Lift2(likeEscape))
	Define("^@ starts_with(text, text) bool", Pure2(bytes.HasPrefix).Testing(Pattern{Prefix: func(prefix string) (string, bool) { return prefix, true }}))
}

// likePrefix is the Prefix of a LIKE pattern.
func likePrefix(pattern string) (prefix string, suffices bool) {
	if len(pattern) > maxPatternBytes {
		return "", false
	}
	literal, _ := like.Compile(pattern, false).Prefix()
	prefix = string(literal)
	return prefix, pattern == prefix+"%" && !strings.ContainsAny(prefix, `\%`)
}

type likeOperator struct {
	negated, folded bool
}

func (op likeOperator) body() Function {
	test := Pattern{Negated: op.negated}
	if !op.folded {
		test.Prefix = likePrefix
	}
	return Batchwise(op.apply).Testing(test).Guarded(1, func(pattern types.Value) bool {
		return len(pattern.Bytes) <= maxPatternBytes && !like.Compile(pattern.Bytes, true).Dangling
	})
}

func (op likeOperator) apply(c *Call, rows int) error {
	texts, patterns := c.Args[0], c.Args[1]
	c.Out.Resize(rows)
	run := 1
	if patterns.Constant {
		run = rows
	}
	for from := 0; from < rows; from += run {
		pattern, err := compiledFrom(c, patterns.Bytes(from), func(source string) (*like.Pattern, error) {
			if op.folded {
				source = string(c.letters().appendLower(nil, []byte(source)))
			}
			pattern := like.Compile(source, texts.Type.Base == types.ByteaOID)
			pattern.Canceled = c.Canceled
			return pattern, nil
		})
		if err != nil {
			return err
		}
		results := c.Out.Ints[from : from+run]
		op.match(c, pattern, texts.Spans[from:from+run], results)
		if pattern.Dangling && Magnitudes(results) != 0 {
			return pgerr.New(pgerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
		}
	}
	if op.negated {
		for i := range c.Out.Ints {
			c.Out.Ints[i] ^= 1
		}
	}
	return c.Canceled()
}

func (op likeOperator) match(c *Call, pattern *like.Pattern, spans []vector.Span, results []int64) {
	data := c.Args[0].Data
	if op.folded {
		for i, span := range spans {
			c.scratch = c.letters().appendLower(c.scratch[:0], span.In(data))
			results[i] = types.BoolInt(pattern.Match(c.scratch))
		}
		return
	}
	if needle := pattern.Needle(); len(needle) > 0 && liesInOrder(spans) {
		matchAroundNeedle(pattern, needle, data, spans, results)
		return
	}
	for i, span := range spans {
		results[i] = types.BoolInt(pattern.Match(span.In(data)))
	}
}

// liesInOrder reports whether values follow each other in their buffer, and fill a fair part of it.
func liesInOrder(spans []vector.Span) bool {
	end, filled := 0, 0
	for _, span := range spans {
		if span.Offset() < end {
			return false
		}
		end, filled = span.Offset()+span.Len(), filled+span.Len()
	}
	return end-spans[0].Offset() <= 8*filled
}

// matchAroundNeedle searches the whole buffer at once, and tries the pattern only on values where the needle starts.
func matchAroundNeedle(pattern *like.Pattern, needle, data []byte, spans []vector.Span, results []int64) {
	clear(results)
	last := spans[len(spans)-1]
	data = data[:last.Offset()+last.Len()]
	for row := 0; row < len(spans); row++ {
		at := simd.Index(data[spans[row].Offset():], needle)
		if at < 0 {
			return
		}
		for at += spans[row].Offset(); spans[row].Offset()+spans[row].Len() <= at; {
			row++
		}
		results[row] = types.BoolInt(pattern.Match(spans[row].In(data)))
	}
}

var errEscapeString = pgerr.New(pgerr.InvalidEscapeSequence, "invalid escape string").
	WithHint("Escape string must be empty or one character.")

// likeEscape rewrites a pattern so that the backslash is its escape.
func likeEscape(c *Call, pattern, escape string) (string, error) {
	switch {
	case escape == "":
		return strings.ReplaceAll(pattern, `\`, `\\`), nil
	case utf8.RuneCountInString(escape) > 1 || len(escape) > 1 && c.Out.Type.Base == types.ByteaOID:
		return "", errEscapeString
	}
	var rewritten []byte
	for escaped := false; pattern != ""; {
		if rest, ok := strings.CutPrefix(pattern, escape); ok && !escaped {
			rewritten, pattern, escaped = append(rewritten, '\\'), rest, true
			continue
		}
		if pattern[0] == '\\' && !escaped {
			rewritten = append(rewritten, '\\')
		}
		rewritten, pattern, escaped = append(rewritten, pattern[0]), pattern[1:], false
	}
	return string(rewritten), nil
}
