package function

import "github.com/winnowdb/winnow/internal/value/types"

// RowLocks knows which rows other transactions hold.
type RowLocks interface {
	// Unlocked sets free[i] to 1 if the row with id rows[i] can be locked at once, and otherwise to 0. strength is a plan.LockStrength.
	Unlocked(table types.OID, strength uint8, rows, free []int64)
}

// Unlocked is the test of SKIP LOCKED. Its arguments are a table's OID and a strength, which are constant, and a row's id.
var Unlocked = func() *Function {
	f := Batchwise(func(c *Call, rows int) error {
		c.Out.Resize(rows)
		c.RowLocks.Unlocked(types.OID(c.Args[0].Ints[0]), uint8(c.Args[1].Ints[0]), c.Args[2].Ints[:rows], c.Out.Ints)
		return nil
	})
	f.Name, f.Volatility = "unlocked", Volatile
	return &f
}()
