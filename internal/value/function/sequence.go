package function

import (
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	Define("nextval(regclass) int8 volatile", Batchwise(func(c *Call, rows int) error {
		if c.Sequences == nil {
			return errNoSequences
		}
		c.Out.Resize(rows)
		for from, sequences := 0, c.Args[0].Ints; from < rows; {
			to := from + 1
			for to < rows && sequences[to] == sequences[from] {
				to++
			}
			if err := c.Sequences.Next(types.OID(sequences[from]), c.Out.Ints[from:to]); err != nil {
				return err
			}
			from = to
		}
		return nil
	}).Using(NamedState))
	Define("currval(regclass) int8 volatile", withSequences(func(c *Call) (int64, error) { return c.Sequences.Current(types.OID(c.Arg(0).Int)) }))
	Define("lastval() int8 volatile", withSequences(func(c *Call) (int64, error) { return c.Sequences.Last() }).Using(AnyState))
	set := withSequences(func(c *Call) (int64, error) {
		return c.Arg(1).Int, c.Sequences.Set(types.OID(c.Arg(0).Int), c.Arg(1).Int, len(c.Args) == 2 || c.Arg(2).IsTrue())
	})
	Define("setval(regclass, int8) int8 volatile", set)
	Define("setval(regclass, int8, bool) int8 volatile", set)
}

var errNoSequences = pgerr.Unsupported("using a sequence here")

func withSequences(compute func(*Call) (int64, error)) Function {
	return Lift(func(c *Call) (int64, error) {
		if c.Sequences == nil {
			return 0, errNoSequences
		}
		return compute(c)
	}).Using(NamedState)
}
