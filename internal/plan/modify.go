package plan

import (
	"slices"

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
	// Merge takes for each row one of the first three.
	Merge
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

// Modify changes a table. Each input row is an action with old and new values: see [Modify.Layout]. Any further columns pass through.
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
	// Assigned lists the positions of the columns that an update may change, be it that of ON CONFLICT or of a Merge.
	Assigned []int
	// Former lists those whose old values are needed: see [schema.Table.FormerPositions].
	Former []int
	// Checks are the conditions of the views that rows are written through, over Checked, which names the table's columns.
	Checks  []ViewCheck
	Checked []expr.Column
	// Counted marks the statement's own change, whose rows the command tag counts.
	Counted bool
}

// Layout says where the parts of a change lie among the columns of a Modify's input. The first, unless the kind is Insert,
// is the id of the row.
type Layout struct {
	// From New on there is a value of its type for each column of the table, if the change can store rows. The sink computes
	// those that are generated.
	New int
	// From Old on there is one for each of Former, unless the kind is Insert.
	Old int
	// Action is a ModifyKind as an int4, if the kind is Merge.
	Action int
}

// Stores reports whether the change can add rows.
func (n *Modify) Stores() bool { return n.Kind != Delete && n.Kind != Lock }

// Layout returns that of the input.
func (n *Modify) Layout() (l Layout) {
	if n.Kind != Insert {
		l.New = 1
	}
	if l.Old = l.New; n.Stores() {
		l.Old += len(n.Table.Columns)
	}
	l.Action = l.Old + len(n.Former)
	return l
}

// ViewCheck is a condition that WITH CHECK OPTION demands of each row that is stored.
type ViewCheck struct {
	View      string
	Condition *expr.Expr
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
	n.Checks = slices.Clone(n.Checks)
	for i := range n.Checks {
		n.Checks[i].Condition = each(n.Checks[i].Condition)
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
	// the next call. A row id that was given before takes no effect, except for Lock, and in a Merge is an error.
	Write(morsel int, rows *vector.Batch) (*vector.Batch, error)
	// EndMorsel is called for every morsel, with rows or without.
	EndMorsel(morsel int) error
}

// Buffer keeps rows for later plans to scan, on disk if memory is short. One goroutine at a time adds, before any reads.
type Buffer interface {
	Source
	Add(rows *vector.Batch) error
	Close()
}
