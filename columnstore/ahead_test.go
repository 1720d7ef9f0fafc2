package columnstore

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// meteredStore holds one file, and counts what is read of it. A read waits for gate, unless that is nil.
type meteredStore struct {
	objstore.Store
	data         []byte
	reads, bytes atomic.Int64
	gate         chan struct{}
}

func (m *meteredStore) Name(string) string { return "metered" }
func (m *meteredStore) Close()             {}

func (m *meteredStore) Open(context.Context, objstore.Object) (objstore.Reader, error) { return m, nil }

func (m *meteredStore) ReadAt(_ context.Context, data []byte, offset int64) error {
	if m.reads.Add(1); m.gate != nil {
		<-m.gate
	}
	m.bytes.Add(int64(copy(data, m.data[offset:])))
	return nil
}

const meteredGroups, meteredGroupRows, meteredPageRows = 8, 4096, 256

// meteredFile has columns of scattered integers, of a few, and of rising ones.
func meteredFile(t *testing.T, budget *memory.Budget) (*File, *meteredStore, []*vector.Vector) {
	random, values := rand.New(rand.NewPCG(1, 2)), []*vector.Vector{vector.New(types.Int8), vector.New(types.Int8), vector.New(types.Int8)}
	for row := range int64(meteredGroups * meteredGroupRows) {
		values[0].AppendInt(random.Int64())
		values[1].AppendInt(random.Int64N(5) << 40)
		values[2].AppendInt(row*row + random.Int64N(9))
	}
	store := &meteredStore{data: encodeFile(t, Options{PageRows: meteredPageRows}, meteredGroupRows, values...)}
	f, err := Open(t.Context(), NewCache(budget), Location{Object: objstore.Object{Ref: objstore.Ref{Store: store}, Size: int64(len(store.data))}})
	check(t, err)
	return f, store, values
}

// scanPlanned checks the pages that wanted picks, in morsels of so many rows.
func scanPlanned(t *testing.T, f *File, values []*vector.Vector, morselRows uint32, wanted func(column int, row uint32) bool) {
	r, columns := NewReader(t.Context()), []*ColumnReader{{}, {}, {}}
	defer r.Close()
	var got vector.Vector
	for start := uint32(0); start < meteredGroups*meteredGroupRows; start += morselRows {
		from := start % meteredGroupRows
		for i, c := range columns {
			*c = r.Column(f, int(start/meteredGroupRows), i)
		}
		r.Plan(f.cache.Budget(), columns, from, from+morselRows)
		for done := uint32(0); done < morselRows; done += meteredPageRows {
			for i, c := range columns {
				if !wanted(i, start+done) {
					continue
				}
				_, end, err := c.Seek(from + done)
				if err == nil {
					err = c.Load()
				}
				if err != nil {
					t.Error(err)
					return
				}
				if c.Read(&got, Selection{From: from + done, To: end}); !slices.Equal(got.Ints, values[i].Ints[start+done:][:meteredPageRows]) {
					t.Errorf("column %d is wrong from row %d", i, start+done)
				}
			}
		}
	}
}

func everyPage(int, uint32) bool { return true }

func TestSteadyColumnsAreReadTogether(t *testing.T) {
	f, store, values := meteredFile(t, memory.NewBudget(1<<30))
	scanPlanned(t, f, values, meteredGroupRows, everyPage)
	// The first row group takes some reads to show what is wanted.
	if reads, bytes := store.reads.Load(), store.bytes.Load(); reads > meteredGroups+14 || bytes > int64(len(store.data))*3/2 {
		t.Errorf("%d reads of %d bytes, from a file of %d", reads, bytes, len(store.data))
	}
	store.reads.Store(0)
	if scanPlanned(t, f, values, meteredGroupRows, everyPage); store.reads.Load() > 0 {
		t.Errorf("cached pages were read %d times", store.reads.Load())
	}
}

func TestScatteredPagesAreReadAlone(t *testing.T) {
	f, store, values := meteredFile(t, memory.NewBudget(1<<30))
	store.bytes.Store(0)
	scanPlanned(t, f, values, meteredGroupRows, func(column int, row uint32) bool { return column == 0 && row%(8*meteredPageRows) == 0 })
	if bytes := store.bytes.Load(); bytes > blockBytes+int64(len(store.data))/8 {
		t.Errorf("read %d bytes of %d", bytes, len(store.data))
	}
}

func TestMissesAtOnceShareARead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, store, values := meteredFile(t, memory.NewBudget(1<<30))
		store.reads.Store(0)
		store.gate = make(chan struct{})
		var readers sync.WaitGroup
		for range 4 {
			readers.Go(func() { scanPlanned(t, f, values, meteredGroupRows, everyPage) })
		}
		for step := int64(1); step <= 2; step++ {
			if synctest.Wait(); store.reads.Load() != step {
				t.Errorf("%d reads have begun at step %d", store.reads.Load(), step)
			}
			store.gate <- struct{}{}
		}
		close(store.gate)
		readers.Wait()
	})
}

func TestReadingAheadUnderAnyPatternAndBudget(t *testing.T) {
	for seed := range uint64(12) {
		budget := memory.NewBudget(256 << 10 << (seed % 6))
		f, _, values := meteredFile(t, budget)
		var readers sync.WaitGroup
		for reader := range uint64(3) {
			random := rand.New(rand.NewPCG(seed, reader))
			morselRows, skipped := uint32(meteredGroupRows>>random.IntN(4)), 2<<random.IntN(6)
			readers.Go(func() {
				scanPlanned(t, f, values, morselRows, func(int, uint32) bool { return random.IntN(skipped) > 0 })
			})
		}
		if readers.Wait(); len(f.stretches.kept) > 0 || budget.Reserve(budget.Limit()) != nil {
			t.Fatalf("seed %d: %d stretches and %d bytes are still held", seed, len(f.stretches.kept), budget.Used())
		}
	}
}
