package function

import (
	"context"
	"errors"
	"time"

	"golang.org/x/text/language"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Env is what a function may depend on besides its arguments. One serves a whole statement, in all its goroutines.
type Env struct {
	types.Env
	// Context ends when the statement is canceled. A kernel that can run long checks it.
	Context context.Context
	Memory  *memory.Budget
	// StatementTime is when the statement arrived.
	StatementTime time.Time
	// Arguments are the values of the parameters that are still in the plan.
	Arguments []types.Value
	// Sequences is nil where no sequence may be used.
	Sequences Sequences
	// RowLocks is set for a statement of a session.
	RowLocks RowLocks
	// Domains is set for a statement of a session.
	Domains Domains
	// Random is the session's. Without one, setseed has no effect.
	Random *Random

	// Divisible, if it points to true, says that the evaluator can try again with fewer rows. It is set only in
	// a copy that serves one goroutine.
	Divisible *bool

	// ascii is set for a collated function under a collation such as "C", in which no other character has a case or a class.
	ascii bool
	// language is set for one under a linguistic collation.
	language *language.Tag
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

// ErrBatchFull asks the evaluator for fewer rows at a time.
var ErrBatchFull = errors.New("the results are too wide for one batch")

// IsFull reports whether a kernel that is partway through some rows should give up with [ErrBatchFull].
func (e *Env) IsFull(out *vector.Vector, rows int) bool {
	return out.CopiedBytes() > vector.BatchBytes && e != nil && e.Divisible != nil && *e.Divisible && out.Len() < rows
}
