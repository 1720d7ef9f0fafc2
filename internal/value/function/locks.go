package function

import "github.com/winnowdb/winnow/internal/value/types"

// RowLocks knows which rows other transactions hold.
type RowLocks interface {
	// Unlocked sets free[i] to 1 if no other transaction holds the row with id rows[i], and otherwise to 0.
	Unlocked(table types.OID, rows, free []int64)
}

// Unlocked is the test of SKIP LOCKED. Its arguments are a table's OID, which is constant, and a row's id.
var Unlocked = func() *Function {
	f := Batchwise(func(c *Call, rows int) error {
		c.Out.Resize(rows)
		c.RowLocks.Unlocked(types.OID(c.Args[0].Ints[0]), c.Args[1].Ints[:rows], c.Out.Ints)
		return nil
	})
	f.Name, f.Volatility = "unlocked", Volatile
	return &f
}()
