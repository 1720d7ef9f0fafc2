package function

import (
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	define("nextval(regclass) int8 volatile", batchwise(func(c *call, rows int) error {
		if c.Sequences == nil {
			return errNoSequences
		}
		c.out.Resize(rows)
		for from, sequences := 0, c.args[0].Ints; from < rows; {
			to := from + 1
			for to < rows && sequences[to] == sequences[from] {
				to++
			}
			if err := c.Sequences.Next(types.OID(sequences[from]), c.out.Ints[from:to]); err != nil {
				return err
			}
			from = to
		}
		return nil
	}))
	define("currval(regclass) int8 volatile", withSequences(func(c *call) (int64, error) { return c.Sequences.Current(types.OID(c.arg(0).Int)) }))
	define("lastval() int8 volatile", withSequences(func(c *call) (int64, error) { return c.Sequences.Last() }))
	set := withSequences(func(c *call) (int64, error) {
		return c.arg(1).Int, c.Sequences.Set(types.OID(c.arg(0).Int), c.arg(1).Int, len(c.args) == 2 || c.arg(2).IsTrue())
	})
	define("setval(regclass, int8) int8 volatile", set)
	define("setval(regclass, int8, bool) int8 volatile", set)
}

var errNoSequences = pgerr.Unsupported("using a sequence here")

func withSequences(compute func(*call) (int64, error)) Function {
	return lift(func(c *call) (int64, error) {
		if c.Sequences == nil {
			return 0, errNoSequences
		}
		return compute(c)
	})
}
