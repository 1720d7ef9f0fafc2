package plan

import (
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// ModifyKind says what is done to the rows.
type ModifyKind uint8

// The kinds of change.
const (
	Insert ModifyKind = iota
	Update
	Delete
	// Lock claims the rows, for SELECT FOR UPDATE.
	Lock
)

// LockStrength says how firmly a Lock holds its rows. Of two, the later one wins.
type LockStrength uint8

// The strengths.
const (
	ForKeyShare LockStrength = iota
	ForShare
	ForNoKeyUpdate
	ForUpdate
)

// String returns the clause that asks for the strength.
func (s LockStrength) String() string {
	return [...]string{"FOR KEY SHARE", "FOR SHARE", "FOR NO KEY UPDATE", "FOR UPDATE"}[s]
}

// WaitPolicy says what a Lock does about a row that another transaction holds. Of two, the later one wins.
type WaitPolicy uint8

// The policies.
const (
	Wait WaitPolicy = iota
	// SkipLocked comes with a filter that leaves such rows out. If one is taken after that, the statement runs again.
	SkipLocked
	NoWait
)

// Modify changes a table. Each input row starts with the row id, except for Insert, and then, for Insert and Update,
// has a value for each column of the table, already of its type. Any further columns pass through.
//
// With Returning it gives out the input rows that took effect, holding the values that were stored. Otherwise it gives none.
type Modify struct {
	Estimate
	Kind       ModifyKind
	Table      *schema.Table
	Input      Node
	OnConflict *OnConflict
	Returning  bool
	// Strength and Policy are those of a Lock.
	Strength LockStrength
	Policy   WaitPolicy
	// Assigned lists the positions of the columns that an Update sets. Nil stands for all.
	Assigned []int
	// FormerKeys lists those of them that belong to a key. Their old values follow the new row.
	FormerKeys []int
	// Counted marks the statement's own change, whose rows the command tag counts.
	Counted bool
}

// OnConflict is the ON CONFLICT clause of an INSERT. The sink evaluates its expressions.
type OnConflict struct {
	// Arbiters are the keys whose conflicts the clause handles.
	Arbiters []schema.Constraint
	// Existing and Excluded each name the table's columns: of the stored row, and of the row proposed.
	Existing, Excluded []expr.Column
	// Set has the new value of each column, and is nil for DO NOTHING. Where may be nil.
	Set   []*expr.Expr
	Where *expr.Expr
}

// Output implements Node.
func (n *Modify) Output() []expr.Column { return n.Input.Output() }

// Inputs implements Node.
func (n *Modify) Inputs() []Node { return []Node{n.Input} }

// Map implements Node.
func (n Modify) Map(input func(Node) Node, each func(*expr.Expr) *expr.Expr) Node {
	n.Input = input(n.Input)
	if n.OnConflict != nil {
		clause := *n.OnConflict
		clause.Set, clause.Where = expr.Map(clause.Set, each), mapOptional(clause.Where, each)
		n.OnConflict = &clause
	}
	return &n
}

// Sink carries out one Modify. If the statement fails, the transaction undoes what the sink did.
type Sink interface {
	// NewWriter returns a writer for one goroutine.
	NewWriter() (Writer, error)
	// Finish is called once every morsel has ended, and returns how many rows took effect.
	Finish() (int64, error)
	// Abort is called in place of Finish when the statement has failed, after the writers have stopped.
	Abort()
}

// Writer takes the input of a Modify. Morsels are numbered in the order of the input, from 0 and without gaps.
// Each goes whole to one writer, and each writer gets its morsels in rising order.
type Writer interface {
	// Write takes some rows of a morsel. For a Modify with Returning, it returns those that took effect, valid until
	// the next call. A row id that was given before takes no effect, except for Lock.
	Write(morsel int, rows *vector.Batch) (*vector.Batch, error)
	// EndMorsel is called for every morsel, with rows or without.
	EndMorsel(morsel int) error
}
