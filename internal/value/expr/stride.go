package expr

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// stride says how many rows are evaluated at once, so that no vector of results grows far past [vector.BatchBytes].
//
// A kernel whose results do gives up, and the evaluation starts again with fewer rows. What has side effects cannot
// start again, so it starts with one row and takes more as long as the results stay narrow.
type stride struct {
	// widens is set if some node makes values of no fixed size.
	widens, volatile bool
	rows             int
	// divisible is whether this evaluation may give up, and widest the most bytes that one of its nodes has made.
	divisible bool
	widest    int
	// env is the statement's, with a pointer to divisible.
	env *function.Env
}

// strideGrowth is how many times as many rows one step may take as the one before.
const strideGrowth = 8

// kernelEnv returns the environment for the kernel of a call.
func (c *compiler) kernelEnv(e *Expr) *function.Env {
	if e.Type.Kind() != types.Bytes {
		return c.env.Env
	}
	if c.stride.env == nil {
		own := *cmp.Or(c.env.Env, &function.Env{})
		own.Divisible, c.stride.env = &c.stride.divisible, &own
	}
	return c.stride.env
}

func (s *stride) start(exprs []*Expr) {
	s.rows = math.MaxInt32
	if s.volatile = s.widens && slices.ContainsFunc(exprs, (*Expr).IsVolatile); s.volatile {
		s.rows = 1
	}
}

// step calls eval for some of the first of rows rows of a batch, and returns for how many.
func (in *input) step(batch *vector.Batch, rows int, eval func(count int) error) (int, error) {
	for {
		count := min(rows, in.rows)
		in.advance(batch)
		in.divisible, in.widest = count > 1 && !in.volatile, 0
		err := eval(count)
		if in.divisible && errors.Is(err, function.ErrBatchFull) {
			in.rows = max(1, count/strideGrowth)
			continue
		}
		if in.widens && count > 0 {
			// A quarter is left for rows that are wider than these.
			fitting := int64(count) * (vector.BatchBytes / 4 * 3) / int64(max(in.widest, 1))
			in.rows = int(max(1, min(fitting, int64(in.rows)*strideGrowth, math.MaxInt32)))
		}
		return count, err
	}
}
