package modify

import (
	"slices"
	"sync"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/txn"
)

// Aftermath is what the changes of one statement leave to be done when all have been made. Each key that has gone is followed
// to the rows that refer to it, which may be changed in turn. Then the rows that are [txn.Unchecked] are tested, unless that
// is deferred. The zero value is ready, and must be closed.
//
// A writer of a child claims its parents FOR KEY SHARE, and one who removes a key has claimed its row against that. Each looks at the
// newest rows only after its claim, so of two that would leave an orphan between them, the second sees what the first has done.
type Aftermath struct {
	mu      sync.Mutex
	losses  []loss
	buffers []plan.Buffer
	// begun is set once the statement's own changes have been made.
	begun bool
}

func (a *Aftermath) add(l loss) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.losses = append(a.losses, l)
}

func (a *Aftermath) own(buffer plan.Buffer) plan.Buffer {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.buffers = append(a.buffers, buffer)
	return buffer
}

// Close frees what it holds.
func (a *Aftermath) Close() {
	for _, buffer := range a.buffers {
		buffer.Close()
	}
	a.losses, a.buffers, a.begun = nil, nil, false
}

// maxRekeyings bounds how many rounds of a cascade may change keys. Rows that exchange the keys by which they refer to
// each other would do so for ever.
const maxRekeyings = 5000

// Settle does all that is left of env's aftermath.
func Settle(env *Env) error {
	a := env.Aftermath
	a.begun = true
	for rekeyings := 0; len(a.losses) > 0; {
		round, buffers := a.losses, len(a.buffers)
		if a.losses = nil; slices.ContainsFunc(round, func(l loss) bool { return l.keys.updated }) {
			rekeyings++
		}
		if rekeyings > maxRekeyings {
			return pgerr.New(pgerr.StatementTooComplex, "foreign keys have changed keys in turn more than %d times", maxRekeyings)
		}
		for _, l := range round {
			if err := l.follow(); err != nil {
				return err
			}
		}
		for _, buffer := range a.buffers[:buffers] {
			buffer.Close()
		}
		a.buffers = a.buffers[buffers:]
	}
	for _, due := range env.Changes.TakeUnchecked() {
		if err := env.test(due); err != nil {
			return err
		}
	}
	return nil
}

func (e *Env) test(due txn.Unchecked) error {
	table, found := e.Changes.Catalog().Enforcing(due.Table, due.Constraint)
	c := *found
	written, err := e.Changes.Only(e.Changes.OwnRows(table), due.Written)
	switch {
	case err != nil:
		return err
	case c.IsKey():
		return checkKey(e, table, c, written)
	}
	r := e.referenceOf(table, c)
	if err := r.requireParentsOf(due.Abandoned); err != nil {
		return err
	}
	return r.requireParents(written, r.notPresent)
}
