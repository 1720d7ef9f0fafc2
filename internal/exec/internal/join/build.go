package join

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/exec/internal/spill"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// memoryShare is the inverse of the share of the budget that the built rows may take. They are copied once more.
	// Rows that cannot be split may take twice that, since each further round reads the other side again.
	memoryShare = 8
	// These are about the most that an index, and a limit of a band, need for a row.
	indexBytesPerRow, limitBytesPerRow = 64, 24
)

// builder collects the built side.
type builder struct {
	spec       *Spec
	depth      int
	splittable bool
	// bytesPerRow is about the most that the table will need for a row, besides its values.
	bytesPerRow int64

	mutex sync.Mutex
	// kept holds rows of keptBytes. With the table that will be made of them they need needed, which is reserved.
	kept              []piece
	keptBytes, needed int64
	reserved          memory.Reservation
	// table is the one last made of them.
	table *table

	// Once the rows do not fit they go to split, with probeSplit beside it, or else to unsplit, in store.
	full              atomic.Bool
	split, probeSplit *spill.Split
	writers           []*spill.Writer
	store             *spill.Store
	unsplit           *spill.Buffer
}

type piece struct {
	morsel int
	rows   *vector.Batch
}

func (s *Spec) newBuilder(depth int) *builder {
	b := &builder{spec: s, depth: depth, splittable: len(s.KeyTypes) > 0 && depth < spill.MaxDepth, reserved: s.Env.Memory.NewReservation()}
	if b.bytesPerRow = indexBytesPerRow; len(s.Conditions) > 0 {
		b.bytesPerRow += max(indexBytesPerRow*int64(len(s.armKeys())), limitBytesPerRow*int64(len(s.limits())))
	}
	return b
}

func (b *builder) close() {
	b.dropTable()
	if b.split != nil {
		b.split.Close()
		b.probeSplit.Close()
	}
	if b.store != nil {
		b.store.Close()
	}
	b.reserved.Release()
}

func (b *builder) dropTable() {
	b.table.recycle()
	b.table = nil
}

// keep takes over some rows, and reports whether they fit.
func (b *builder) keep(morsel int, rows *vector.Batch) bool {
	size, most := rows.Footprint(), b.spec.Env.Memory.Limit()/memoryShare
	if !b.splittable {
		most *= 2
	}
	needed := size + b.bytesPerRow*int64(rows.Rows)
	for _, key := range b.spec.Build.Keys {
		needed += 2 * int64(len(rows.Columns[key].Data))
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.keptBytes >= most || !b.reserved.TryResize(b.needed+needed) {
		return false
	}
	b.kept, b.keptBytes, b.needed = append(b.kept, piece{morsel, rows}), b.keptBytes+size, b.needed+needed
	return true
}

// take returns the kept rows in the order of their morsels, and forgets them.
func (b *builder) take() []*vector.Batch {
	slices.SortStableFunc(b.kept, func(x, y piece) int { return cmp.Compare(x.morsel, y.morsel) })
	batches := make([]*vector.Batch, len(b.kept))
	for i, piece := range b.kept {
		batches[i] = piece.rows
	}
	b.kept, b.keptBytes, b.needed = nil, 0, 0
	return batches
}

func (b *builder) newConsumer() (flow.Consumer, error) {
	var writer *spill.Writer
	return flow.Consumer{Add: func(morsel int, batch *vector.Batch) error {
		return batch.EachPiece(vector.BatchBytes, func(rows *vector.Batch) error {
			if !b.full.Load() && b.keep(morsel, rows.Keep()) {
				return nil
			}
			if b.full.Store(true); !b.splittable {
				return b.addUnsplit(rows)
			}
			if writer == nil {
				writer = b.newWriter()
			}
			return writer.Add(rows)
		})
	}}, nil
}

func (b *builder) addUnsplit(rows *vector.Batch) error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.store == nil {
		b.store = spill.NewStore(b.spec.Env.Memory, b.spec.TempDir)
		b.unsplit = b.store.NewBuffer(expr.Types(b.spec.Build.Columns))
	}
	return b.unsplit.Add(rows)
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

func (b *builder) flushWriters() (err error) {
	for _, writer := range b.writers {
		err = cmp.Or(err, writer.Flush())
	}
	b.writers = nil
	return err
}

func (b *builder) joinByParts(openProbe OpenProbe) (plan.Morsels, error) {
	if err := cmp.Or(flow.Over(b.take()...).Each(b.writers[0].Add), b.flushWriters()); err != nil {
		return nil, err
	}
	b.reserved.Release()
	probe, err := openProbe(nil)
	if err != nil {
		return nil, err
	}
	err = b.spec.Workers.Drain(probe, func() (flow.Consumer, error) {
		writer := b.probeSplit.NewWriter()
		b.writers = append(b.writers, writer)
		return flow.Consumer{Add: func(_ int, batch *vector.Batch) error { return writer.Add(batch) }}, nil
	})
	if err == nil {
		err = b.flushWriters()
	}
	var rows int64
	for part := range spill.Parts {
		rows += b.split.Part(part).Rows()
	}
	return b.spec.Workers.Chain(spill.Parts, func(part int) (plan.Morsels, error) {
		built, probe, depth := b.split.Part(part), b.probeSplit.Part(part), b.depth+1
		if built.Rows() > rows/2 {
			depth = spill.MaxDepth // most of its rows share a key
		}
		return b.spec.run(flow.Serial(built.Drain(), func() {}), func([]*expr.Expr) (plan.Morsels, error) {
			return flow.Serial(probe.Drain(), func() {}), nil
		}, depth)
	}), err
}
