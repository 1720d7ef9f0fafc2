// Package sequence gives out the values of sequences.
//
// A sequence lies outside transactions: a value once given is not given again, whether or not its
// transaction commits. As in PostgreSQL, a position is saved when a transaction that moved it
// commits, so after a crash no committed value is given out again.
//
// All types are safe for concurrent use.
package sequence

import (
	"maps"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Counters holds the positions of the sequences used since startup. The zero value is ready.
type Counters struct {
	mu sync.Mutex
	// positions has several generations of a sequence while a RESTART may still be rolled back.
	positions map[types.OID]map[int64]snapshot.SequencePosition
}

// All returns the sequences that have been used.
func (c *Counters) All() []types.OID {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.positions))
}

// Forget drops what is known of a sequence that has been dropped.
func (c *Counters) Forget(oid types.OID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.positions, oid)
}

// Record puts the present positions of some sequences in a snapshot.
func (c *Counters) Record(state *snapshot.Snapshot, sequences []types.OID) {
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

// Copy puts a new sequence where another of the same definition stands. saved is where that stood at startup or later.
func (c *Counters) Copy(copied, original *schema.Table, saved snapshot.SequencePosition) {
	// Neither step can fail.
	_ = c.move(original, saved, func(p *snapshot.SequencePosition) error {
		saved = *p
		return nil
	})
	_ = c.move(copied, saved, func(*snapshot.SequencePosition) error { return nil })
}

// move replaces the position of a sequence with what step makes of it. saved is where it stood at startup or later.
func (c *Counters) move(sequence *schema.Table, saved snapshot.SequencePosition, step func(*snapshot.SequencePosition) error) error {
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
