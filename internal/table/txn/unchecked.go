package txn

import (
	"cmp"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/base/persistent"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Unchecked is the rows of a table that are yet to be tested by one of its keys or foreign keys. No other transaction
// can change them meanwhile: they are the transaction's own, or it has claimed them. The bitmaps never change.
type Unchecked struct {
	Table, Constraint types.OID
	// Parent is the table that a foreign key refers to.
	Parent types.OID
	// Written are rows that have been given their values, and Abandoned rows whose parent has gone.
	Written, Abandoned *roaring64.Bitmap
}

// checks is what a transaction owes to constraints, and when. The zero value is nothing, at the declared times.
type checks struct {
	unchecked persistent.Map[types.OID, *Unchecked]
	// timings has what SET CONSTRAINTS has said of each, and under allConstraints of the others.
	timings persistent.Map[types.OID, timing]
}

type timing uint8

const (
	asDeclared timing = iota
	immediate
	deferred
)

const allConstraints types.OID = 0

// Unchecked returns the rows that are yet to be tested by a constraint, which may be none.
func (s *Statement) Unchecked(table *schema.Table, c schema.Constraint) Unchecked {
	s.txn.mu.Lock()
	defer s.txn.mu.Unlock()
	return s.txn.checks.of(table, c)
}

func (c checks) of(table *schema.Table, constraint schema.Constraint) Unchecked {
	if u := c.unchecked.Get(constraint.OID); u != nil {
		return *u
	}
	return Unchecked{table.OID, constraint.OID, constraint.References, roaring64.New(), roaring64.New()}
}

// AddUnchecked notes more such rows.
func (s *Statement) AddUnchecked(table *schema.Table, c schema.Constraint, written, abandoned *roaring64.Bitmap) {
	if written.IsEmpty() && abandoned.IsEmpty() {
		return
	}
	s.txn.mu.Lock()
	defer s.txn.mu.Unlock()
	u := s.txn.checks.of(table, c)
	u.Written, u.Abandoned = roaring64.Or(u.Written, written), roaring64.Or(u.Abandoned, abandoned)
	u.Written.RunOptimize()
	s.txn.checks.unchecked = s.txn.checks.unchecked.Set(c.OID, &u)
}

// TakeUnchecked returns, oldest constraint first, the rows whose test is not deferred, for the caller to test.
// It forgets those of constraints that have been dropped.
func (s *Statement) TakeUnchecked() (due []Unchecked) {
	c := &s.txn.checks
	for oid, u := range c.unchecked.All() {
		_, constraint := s.catalog.Enforcing(u.Table, oid)
		if constraint != nil && s.Defers(*constraint) {
			continue
		}
		if c.unchecked = c.unchecked.Delete(oid); constraint != nil {
			due = append(due, *u)
		}
	}
	return due
}

// Defers reports whether a constraint is now tested at commit.
func (s *Statement) Defers(c schema.Constraint) bool {
	timings := s.txn.checks.timings
	when := cmp.Or(timings.Get(c.OID), timings.Get(allConstraints))
	return c.Rules.Deferrable && (when == deferred || when == asDeclared && c.Rules.Deferred)
}

// SetConstraints says whether some constraints, or with nil all, are to be deferred if they can be.
func (t *Txn) SetConstraints(oids []types.OID, defers bool) {
	when := immediate
	if defers {
		when = deferred
	}
	if oids == nil {
		t.checks.timings, oids = persistent.Map[types.OID, timing]{}, []types.OID{allConstraints}
	}
	for _, oid := range oids {
		t.checks.timings = t.checks.timings.Set(oid, when)
	}
}

// HasUnchecked reports whether any test is outstanding.
func (t *Txn) HasUnchecked() bool { return t.checks.unchecked.Len() > 0 }

// AwaitsCheck reports whether a change of a table is yet to be tested, or one that will be by the ids of its rows.
func (s *Statement) AwaitsCheck(table types.OID) bool {
	for u := range s.txn.checks.unchecked.Values() {
		if u.Table == table || u.Parent == table && !u.Abandoned.IsEmpty() {
			return true
		}
	}
	return false
}
