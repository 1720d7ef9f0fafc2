package extsort

import (
	"container/heap"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const benchRows = 1 << 22

// fill deals random rows of a group, a time and a value to some runs, each on its own goroutine.
func fill(b *testing.B, rows *vector.Batch, runs int) *Sorter {
	s := New(b.Context(), Options{Types: []types.Type{types.Int4, types.Timestamp, types.Int8}, Keys: []Key{{Column: 0}, {Column: 1}}})
	var adding sync.WaitGroup
	for worker := range runs {
		run := s.NewRun()
		adding.Go(func() {
			for morsel := worker; morsel < benchRows/vector.BatchRows; morsel += runs {
				if err := run.Add(morsel, rows.Slice(morsel*vector.BatchRows, (morsel+1)*vector.BatchRows)); err != nil {
					b.Error(err)
				}
			}
		})
	}
	adding.Wait()
	return s
}

func benchInput() *vector.Batch {
	random, rows := rand.New(rand.NewPCG(1, 1)), vector.NewBatch([]types.Type{types.Int4, types.Timestamp, types.Int8})
	for i := range benchRows {
		rows.AppendRow(types.IntValue(random.Int64N(1000)), types.IntValue(random.Int64N(1<<44)), types.IntValue(int64(i)))
	}
	return rows
}

func startMerge(b *testing.B, s *Sorter) *Merge {
	m, err := s.Sorted()
	if err != nil {
		b.Fatal(err)
	}
	return m
}

// BenchmarkWorkers reports the time of a whole sort by two workers on two cores: as a share of the same on one core,
// and of that by one worker, which has nothing to merge.
func BenchmarkWorkers(b *testing.B) {
	rows := benchInput()
	timeSort := func(workers, cores int) float64 {
		runtime.GC()
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		start := time.Now()
		s := fill(b, rows, workers)
		defer s.Close()
		for m := startMerge(b, s); ; {
			if batch, err := m.Next(); batch == nil || err != nil {
				return time.Since(start).Seconds()
			}
		}
	}
	var alone, oneCore, twoCores float64
	for b.Loop() {
		alone, oneCore, twoCores = alone+timeSort(1, 1), oneCore+timeSort(2, 1), twoCores+timeSort(2, 2)
	}
	b.ReportMetric(twoCores/oneCore, "two/one-core")
	b.ReportMetric(twoCores/alone, "two/one-worker")
}

// cursorHeap lets container/heap run the textbook merge.
type cursorHeap []*cursor

func (h cursorHeap) Len() int           { return len(h) }
func (h cursorHeap) Less(i, j int) bool { return h[i].before(h[j]) }
func (h cursorHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursorHeap) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursorHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// pickByPopAndPush is pickRows as the textbook has it.
func (m *Merge) pickByPopAndPush() {
	m.sources, m.place = m.sources[:0], m.place[:0]
	for runs := (*cursorHeap)(&m.heap); len(m.sources) < vector.BatchRows; {
		top := m.heap[0]
		m.sources, m.place = append(m.sources, top), append(m.place, uint32(top.taken-top.given))
		if top.taken++; top.taken == top.current.rows.Rows {
			return
		}
		heap.Pop(runs)
		top.key = top.current.keys.Bytes(top.taken)
		heap.Push(runs, top)
	}
}

// BenchmarkMerge reports the time that choosing rows from 16 runs takes, as a share of that by popping and pushing.
func BenchmarkMerge(b *testing.B) {
	rows := benchInput()
	var spent [2]time.Duration
	for b.Loop() {
		for i, pick := range []func(*Merge){(*Merge).pickRows, (*Merge).pickByPopAndPush} {
			s := fill(b, rows, 16)
			for m := startMerge(b, s); m.refillTop() == nil && len(m.heap) > 1; m.gatherRows() {
				start := time.Now()
				pick(m)
				spent[i] += time.Since(start)
			}
			s.Close()
		}
	}
	b.ReportMetric(spent[0].Seconds()/spent[1].Seconds(), "sift/pop-push")
}
