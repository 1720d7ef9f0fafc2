package sequence

import (
	"sync"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Statement is what the functions need of the statement that calls them.
type Statement interface {
	Database() types.OID
	Rights() auth.Rights
	RequireWritable(command string) error
	// NewestCatalog returns the newest committed definitions under the transaction's own.
	NewestCatalog() snapshot.Catalog
	// SavedPosition returns where a sequence stood at startup or at some later commit.
	SavedPosition(sequence types.OID) snapshot.SequencePosition
	// SaveAtCommit makes the transaction's commit save where a sequence then stands.
	SaveAtCommit(sequence types.OID)
}

// History is what one session has got from sequences, for currval and lastval. The zero value is nothing.
type History struct {
	mu     sync.Mutex
	values map[types.OID]int64
	// last is the sequence that nextval was last called on.
	last types.OID
}

// Clear forgets all values.
func (h *History) Clear() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.values, h.last = nil, 0
}

// Functions serves nextval, currval, lastval and setval for one statement.
type Functions struct {
	Statement Statement
	Counters  *Counters
	History   *History
}

// find returns the newest definition, since a sequence lies outside snapshots.
func (q *Functions) find(oid types.OID) (*schema.Table, error) {
	sequence := q.Statement.NewestCatalog().Relation(oid)
	switch {
	case sequence == nil || sequence.Database != q.Statement.Database():
		return nil, pgerr.New(pgerr.UndefinedTable, "relation with OID %d does not exist", oid)
	case sequence.Kind != schema.Sequence:
		return nil, pgerr.New(pgerr.WrongObjectType, "%q is not a sequence", sequence.Name)
	}
	return sequence, nil
}

// findFor is find, for a role that has any of the privileges. The sequence of an identity column
// also serves whoever may write its table.
func (q *Functions) findFor(oid types.OID, anyOf schema.Privileges) (*schema.Table, error) {
	rights := q.Statement.Rights()
	sequence, err := q.find(oid)
	if err != nil {
		return nil, err
	}
	if table := q.Statement.NewestCatalog().Relation(sequence.Sequence.OwnerTable); table != nil && anyOf == toAdvance {
		position := table.FieldPosition(sequence.Sequence.OwnerField)
		if position >= 0 && table.Columns[position].Identity != "" && rights.Has(table, schema.Insert|schema.Update) {
			return sequence, nil
		}
	}
	return sequence, rights.Require(sequence, anyOf)
}

// Any of these privileges on a sequence allows nextval, setval and currval.
const (
	toAdvance = schema.Usage | schema.Update
	toSet     = schema.Update
	toRecall  = schema.Usage | schema.Select
)

// change moves a sequence on behalf of a function, and notes the value for currval.
func (q *Functions) change(function string, oid types.OID, needed schema.Privileges, step func(*schema.Table, *snapshot.SequencePosition) error) error {
	sequence, err := q.findFor(oid, needed)
	if err == nil && !sequence.Temporary {
		err = q.Statement.RequireWritable(function)
	}
	if err != nil {
		return err
	}
	q.Statement.SaveAtCommit(oid)
	q.History.mu.Lock()
	defer q.History.mu.Unlock()
	if q.History.values == nil {
		q.History.values = map[types.OID]int64{}
	}
	return q.Counters.move(sequence, q.Statement.SavedPosition(oid), func(p *snapshot.SequencePosition) error {
		err := step(sequence, p)
		if err == nil && p.Used {
			q.History.values[oid] = p.Last
		}
		return err
	})
}

// Next fills out with the next values of a sequence.
func (q *Functions) Next(oid types.OID, out []int64) error {
	return q.change("nextval()", oid, toAdvance, func(sequence *schema.Table, p *snapshot.SequencePosition) error {
		for i := range out {
			if err := advance(sequence, p); err != nil {
				return err
			}
			out[i] = p.Last
		}
		q.History.last = oid
		return nil
	})
}

// Set puts a sequence at a value, which with used has been given out and otherwise comes next.
func (q *Functions) Set(oid types.OID, value int64, used bool) error {
	return q.change("setval()", oid, toSet, func(sequence *schema.Table, p *snapshot.SequencePosition) error {
		if o := sequence.Sequence; value < o.Min || value > o.Max {
			return pgerr.New(pgerr.NumericValueOutOfRange, "setval: value %d is out of bounds for sequence %q (%d..%d)", value, sequence.Name, o.Min, o.Max)
		}
		p.Last, p.Used = value, used
		return nil
	})
}

// Position returns where a sequence stands.
func (q *Functions) Position(oid types.OID) (position snapshot.SequencePosition, err error) {
	sequence, err := q.find(oid)
	if err != nil {
		return position, err
	}
	err = q.Counters.move(sequence, q.Statement.SavedPosition(oid), func(p *snapshot.SequencePosition) error {
		position = *p
		return nil
	})
	return position, err
}

// Current returns the value that the session last got from a sequence.
func (q *Functions) Current(oid types.OID) (int64, error) {
	sequence, err := q.findFor(oid, toRecall)
	if err != nil {
		return 0, err
	}
	q.History.mu.Lock()
	defer q.History.mu.Unlock()
	value, ok := q.History.values[oid]
	if !ok {
		return 0, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "currval of sequence %q is not yet defined in this session", sequence.Name)
	}
	return value, nil
}

// Last returns the value that the session last got from any sequence.
func (q *Functions) Last() (int64, error) {
	q.History.mu.Lock()
	oid := q.History.last
	q.History.mu.Unlock()
	if value, err := q.Current(oid); err == nil || pgerr.Is(err, pgerr.InsufficientPrivilege) {
		return value, err
	}
	return 0, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "lastval is not yet defined in this session")
}
