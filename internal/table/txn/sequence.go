package txn

import (
	"maps"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// sequenceCounters holds the positions of the sequences used since startup. As in PostgreSQL, a
// position is saved when a transaction that moved it commits, so no committed value is given out again.
type sequenceCounters struct {
	mu sync.Mutex
	// positions has several generations of a sequence while a RESTART may still be rolled back.
	positions map[types.OID]map[int64]snapshot.SequencePosition
}

func (c *sequenceCounters) all() []types.OID {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.positions))
}

func (c *sequenceCounters) forget(oid types.OID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.positions, oid)
}

// record puts the present positions of some sequences in a snapshot.
func (c *sequenceCounters) record(state *snapshot.Snapshot, sequences []types.OID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, oid := range sequences {
		if sequence := state.Catalog.Relation(oid); sequence != nil {
			if p := c.positions[oid][sequence.Sequence.Generation]; p.Set {
				state.Sequences = state.Sequences.Set(oid, p)
			}
		}
	}
}

// move replaces the position of a sequence with what step makes of it. saved is where it stood at startup or later.
func (c *sequenceCounters) move(sequence *schema.Table, saved snapshot.SequencePosition, step func(*snapshot.SequencePosition) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	generation := sequence.Sequence.Generation
	p := c.positions[sequence.OID][generation]
	if !p.Set {
		if p = saved; !p.Set || p.Generation != generation {
			p = snapshot.SequencePosition{Generation: generation, Last: sequence.Sequence.First, Set: true}
		}
	}
	err := step(&p)
	if c.positions == nil {
		c.positions = map[types.OID]map[int64]snapshot.SequencePosition{}
	}
	if c.positions[sequence.OID] == nil {
		c.positions[sequence.OID] = map[int64]snapshot.SequencePosition{}
	}
	c.positions[sequence.OID][generation] = p
	return err
}

// Sequences serves nextval, currval, lastval and setval for one statement.
type Sequences struct{ s *Statement }

// Sequences returns the statement's access to sequences.
func (s *Statement) Sequences() Sequences { return Sequences{s} }

// find returns the newest definition, since a sequence lies outside snapshots.
func (q Sequences) find(oid types.OID) (*schema.Table, error) {
	t := q.s.txn
	t.mu.Lock()
	defer t.mu.Unlock()
	sequence := t.changes.catalogOver(t.db.Catalog()).Relation(oid)
	switch {
	case sequence == nil || sequence.Database != q.s.Database():
		return nil, pgerr.New(pgerr.UndefinedTable, "relation with OID %d does not exist", oid)
	case sequence.Kind != schema.Sequence:
		return nil, pgerr.New(pgerr.WrongObjectType, "%q is not a sequence", sequence.Name)
	}
	return sequence, nil
}

// change moves a sequence on behalf of a function, and notes the value for currval.
func (q Sequences) change(function string, oid types.OID, needed schema.Privileges, step func(*schema.Table, *snapshot.SequencePosition) error) error {
	sequence, err := q.findFor(oid, needed)
	if err == nil && !sequence.Temporary {
		err = q.s.RequireWritable(function)
	}
	if err != nil {
		return err
	}
	t := q.s.txn
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.advanced == nil {
		t.advanced = map[types.OID]bool{}
	}
	t.advanced[oid] = true
	return t.db.sequences.move(sequence, q.s.base.Sequences.Get(oid), func(p *snapshot.SequencePosition) error {
		err := step(sequence, p)
		if err == nil && p.Used {
			t.session.currentValues[oid] = p.Last
		}
		return err
	})
}

// Next fills out with the next values of a sequence.
func (q Sequences) Next(oid types.OID, out []int64) error {
	return q.change("nextval()", oid, toAdvance, func(sequence *schema.Table, p *snapshot.SequencePosition) error {
		for i := range out {
			if err := advance(sequence, p); err != nil {
				return err
			}
			out[i] = p.Last
		}
		q.s.txn.session.lastSequence = oid
		return nil
	})
}

func advance(sequence *schema.Table, p *snapshot.SequencePosition) error {
	o := sequence.Sequence
	next := p.Last + o.Increment
	switch rising := o.Increment > 0; {
	case !p.Used:
		p.Used = true
	case (next > p.Last) == rising && next >= o.Min && next <= o.Max:
		p.Last = next
	case o.Cycle && rising:
		p.Last = o.Min
	case o.Cycle:
		p.Last = o.Max
	case rising:
		return pgerr.New(pgerr.SequenceGeneratorLimitExceeded, "nextval: reached maximum value of sequence %q (%d)", sequence.Name, o.Max)
	default:
		return pgerr.New(pgerr.SequenceGeneratorLimitExceeded, "nextval: reached minimum value of sequence %q (%d)", sequence.Name, o.Min)
	}
	return nil
}

// Set puts a sequence at a value, which with used has been given out and otherwise comes next.
func (q Sequences) Set(oid types.OID, value int64, used bool) error {
	return q.change("setval()", oid, toSet, func(sequence *schema.Table, p *snapshot.SequencePosition) error {
		if o := sequence.Sequence; value < o.Min || value > o.Max {
			return pgerr.New(pgerr.NumericValueOutOfRange, "setval: value %d is out of bounds for sequence %q (%d..%d)", value, sequence.Name, o.Min, o.Max)
		}
		p.Last, p.Used = value, used
		return nil
	})
}

// Position returns where a sequence stands.
func (q Sequences) Position(oid types.OID) (position snapshot.SequencePosition, err error) {
	sequence, err := q.find(oid)
	if err != nil {
		return position, err
	}
	err = q.s.txn.db.sequences.move(sequence, q.s.base.Sequences.Get(oid), func(p *snapshot.SequencePosition) error {
		position = *p
		return nil
	})
	return position, err
}

// Current returns the value that the session last got from a sequence.
func (q Sequences) Current(oid types.OID) (int64, error) {
	sequence, err := q.findFor(oid, toRecall)
	if err != nil {
		return 0, err
	}
	t := q.s.txn
	t.mu.Lock()
	defer t.mu.Unlock()
	value, ok := t.session.currentValues[oid]
	if !ok {
		return 0, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "currval of sequence %q is not yet defined in this session", sequence.Name)
	}
	return value, nil
}

// Last returns the value that the session last got from any sequence.
func (q Sequences) Last() (int64, error) {
	t := q.s.txn
	t.mu.Lock()
	oid := t.session.lastSequence
	t.mu.Unlock()
	if value, err := q.Current(oid); err == nil || pgerr.Is(err, pgerr.InsufficientPrivilege) {
		return value, err
	}
	return 0, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "lastval is not yet defined in this session")
}
