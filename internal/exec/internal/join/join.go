// Package join joins two streams of rows by hashing one of them.
//
// A join without keys is the same loop with one key that every row has. Inequalities between the sides narrow the
// rows of a key by binary search. When the built side outgrows its share of memory, both sides are split by hash and
// joined a part at a time.
package join

import (
	"sync"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/exec/internal/spill"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Spec describes a join.
type Spec struct {
	Env     *expr.Env
	Workers flow.Workers
	TempDir string
	// Join gives the kind, the built side, the output and the flags of the keys.
	Join         *plan.Join
	Build, Probe Side
	KeyTypes     []types.Type
	Conditions   []*expr.Expr
}

// Side describes the batches of one input. Keys are positions in Columns.
type Side struct {
	Columns []expr.Column
	Keys    []int
}

// OpenProbe opens the streamed side. It need not give the rows that fail filters, which are over its key columns.
type OpenProbe func(filters []*expr.Expr) (plan.Morsels, error)

// Run reads all of build, and returns the joined rows.
func Run(spec *Spec, build plan.Morsels, probe OpenProbe) (plan.Morsels, error) {
	return spec.run(build, probe, 0)
}

// existenceOnly reports whether the join asks only if a left row has a match.
func (s *Spec) existenceOnly() bool { return !s.Join.Kind.HasRightColumns() }

// keepsUnmatched reports whether rows of the left, or else the right, side come out without a match.
func (s *Spec) keepsUnmatched(left bool) bool {
	kind := s.Join.Kind
	return kind == plan.FullJoin || left && kind != plan.InnerJoin && kind != plan.SemiJoin
}

func (s *Spec) run(build plan.Morsels, openProbe OpenProbe, depth int) (_ plan.Morsels, err error) {
	b := &builder{spec: s, depth: depth, store: flow.Store{Memory: s.Env.Memory.Child()}}
	defer func() {
		if err != nil {
			b.close()
		}
	}()
	if err := s.Workers.Drain(build, b.newConsumer); err != nil {
		return nil, err
	}
	var joined plan.Morsels
	if b.split != nil {
		joined, err = b.joinByParts(openProbe)
	} else {
		joined, err = s.joinInMemory(b.store.Take(), b.store.Memory, openProbe)
	}
	return flow.OnClose(joined, b.close), err
}

func (s *Spec) joinInMemory(pieces []*vector.Batch, budget *memory.Budget, openProbe OpenProbe) (plan.Morsels, error) {
	if len(pieces) == 0 && !s.keepsUnmatched(!s.Join.BuildLeft) {
		return flow.Empty(), nil
	}
	piecesSize := budget.Used()
	t, err := s.newTable(pieces)
	if err != nil {
		return nil, err
	}
	if err := s.addBand(t); err != nil {
		return nil, err
	}
	t.addDictionaries()
	budget.Release(piecesSize)
	if err := budget.Reserve(t.size()); err != nil {
		return nil, err
	}
	probe, err := openProbe(s.runtimeFilters(t))
	if err != nil {
		return nil, err
	}

	var matched marks
	marksBuilt := s.Join.BuildLeft && s.existenceOnly()
	if marksBuilt || s.keepsUnmatched(s.Join.BuildLeft) {
		matched = newMarks(t.rows.Rows)
	}
	joined := flow.Through(s.Env.Context, probe, func() (flow.Stage, error) { return s.newProber(t, matched) })
	switch {
	case marksBuilt:
		err := s.Workers.Drain(joined, func() (flow.Consumer, error) { return flow.Consumer{}, nil })
		return flow.Tasks((t.rows.Rows+morselRows-1)/morselRows, func(morsel int) (flow.Next, error) {
			return s.builtRows(t, matched, morsel*morselRows, min((morsel+1)*morselRows, t.rows.Rows)), nil
		}), err
	case matched != nil:
		return flow.Then(joined, s.builtRows(t, matched, 0, t.rows.Rows)), nil
	}
	return joined, nil
}

var morselRows = 16 * vector.BatchRows

const (
	// memoryShare is the inverse of the share of the budget that the built rows may take.
	// They are copied once more, and the table of keys may be as large again.
	memoryShare = 8
)

// builder collects the built side.
type builder struct {
	spec  *Spec
	depth int
	store flow.Store

	mutex sync.Mutex
	// split is set once the rows do not fit, and probeSplit with it.
	split, probeSplit *spill.Split
	writers           []*spill.Writer
}

func (b *builder) close() {
	if b.split != nil {
		b.split.Close()
		b.probeSplit.Close()
	}
	b.store.Memory.Close()
}

func (b *builder) newConsumer() (flow.Consumer, error) {
	var writer *spill.Writer
	budget, splittable := b.store.Memory, len(b.spec.KeyTypes) > 0 && b.depth < spill.MaxDepth
	return flow.Consumer{Add: func(morsel int, batch *vector.Batch) error {
		if writer == nil {
			if !splittable || budget.Used() < budget.Limit()/memoryShare {
				if err := b.store.Add(morsel, batch); err == nil || !splittable {
					return err
				}
			}
			writer = b.newWriter()
		}
		return writer.Add(batch)
	}}, nil
}

func (b *builder) newWriter() *spill.Writer {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.split == nil {
		b.split, b.probeSplit = b.newSplit(b.spec.Build), b.newSplit(b.spec.Probe)
	}
	b.writers = append(b.writers, b.split.NewWriter())
	return b.writers[len(b.writers)-1]
}

func (b *builder) newSplit(side Side) *spill.Split {
	s := b.spec
	return spill.New(spill.Options{
		Types: expr.Types(side.Columns), Keys: side.Keys, KeyTypes: s.KeyTypes, Depth: b.depth, Writers: s.Workers.Count,
		Memory: s.Env.Memory, TempDir: s.TempDir,
	})
}

func (b *builder) joinByParts(openProbe OpenProbe) (plan.Morsels, error) {
	if err := flow.Over(b.store.Take()...).Each(b.writers[0].Add); err != nil {
		return nil, err
	}
	b.store.Memory.Close()
	probe, err := openProbe(nil)
	if err != nil {
		return nil, err
	}
	err = b.spec.Workers.Drain(probe, func() (flow.Consumer, error) {
		writer := b.probeSplit.NewWriter()
		b.writers = append(b.writers, writer)
		return flow.Consumer{Add: func(_ int, batch *vector.Batch) error { return writer.Add(batch) }}, nil
	})
	for i := 0; i < len(b.writers) && err == nil; i++ {
		err = b.writers[i].Flush()
	}
	b.writers = nil
	return b.spec.Workers.Chain(spill.Parts, func(part int) (plan.Morsels, error) {
		return b.spec.run(flow.Serial(b.split.Part(part).Drain(), func() {}), func([]*expr.Expr) (plan.Morsels, error) {
			return flow.Serial(b.probeSplit.Part(part).Drain(), func() {}), nil
		}, b.depth+1)
	}), err
}
