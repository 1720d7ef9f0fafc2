package function

import (
	"context"
	"time"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Env is what a function may depend on besides its arguments. One serves a whole statement, in all its goroutines.
type Env struct {
	types.Env
	// Context ends when the statement is canceled. A kernel that can run long checks it.
	Context context.Context
	Memory  *memory.Budget
	// StatementTime is when the statement arrived.
	StatementTime time.Time
	// Sequences is nil where no sequence may be used.
	Sequences Sequences
	// RowLocks is set for a statement of a session.
	RowLocks RowLocks
	// Random is the session's. Without one, setseed has no effect.
	Random *Random

	// ascii is set for a collated function under a collation such as "C", in which no other character has a case or a class.
	ascii bool
}

// Sequences serves nextval, setval, currval and lastval.
type Sequences interface {
	Next(sequence types.OID, out []int64) error
	Set(sequence types.OID, value int64, used bool) error
	Current(sequence types.OID) (int64, error)
	Last() (int64, error)
}

// Canceled returns an error once the statement is canceled.
func (e *Env) Canceled() error {
	if e == nil || e.Context == nil {
		return nil
	}
	return e.Context.Err()
}
