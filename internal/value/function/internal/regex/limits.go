package regex

import (
	"context"
	"io"
	"regexp/syntax"
)

const (
	// maxSize bounds an expression, with its counted repeats written out. Each unit takes some 300 bytes.
	maxSize = 200_000
	// maxPositions bounds its size times its groups: a search keeps where each group is for each state.
	maxPositions = 2_000_000
	// longSteps take about a tenth of a second.
	longSteps = 10_000_000
)

var errTooLarge = invalid("regular expression is too complex")

func sizeOf(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, part := range tree.Sub {
		size += sizeOf(part)
	}
	return size * max(tree.Min, tree.Max, 1)
}

func (r *Regex) mayRunLong(ctx context.Context, length int) bool {
	return ctx != nil && r.size*length > longSteps
}

// cancelable is a text that ends when a context does. Package regexp has no other way to stop.
type cancelable struct {
	ctx  context.Context
	text io.RuneReader
}

func (c cancelable) ReadRune() (rune, int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, 0, err
	}
	return c.text.ReadRune()
}
