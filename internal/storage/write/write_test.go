package write

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// store is the target, the compiler and the observer of a table with an int8 column n and a text column key.
type store struct {
	dir              string
	files            objstore.Memory
	lastFile, lastID atomic.Int64

	mutex    sync.Mutex
	observed []int64
	finished int
}

func (s *store) NewFile() *snapshot.File {
	return snapshot.NewFile(objstore.Ref{Store: &s.files}, s.lastFile.Add(1))
}

func (s *store) ReserveRows(n int64) int64 { return s.lastID.Add(n) - n + 1 }

func (s *store) CompileExpr(_ schema.StoredExpr, _ *schema.Table, columns []expr.Column, _ types.Type) (*expr.Expr, error) {
	return columns[1].Ref(), nil
}

func (s *store) Leaf(int, int, int, *shred.Part) error { return nil }

func (s *store) Shape(int, int, *shred.Shape) {}

func (s *store) RowGroup(_ int, rowIDs []int64, _ []columnstore.Chunk) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.observed = append(s.observed, rowIDs...)
	return nil
}

func (s *store) Finish() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.finished++
	return nil
}

func (*store) Close() {}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// load writes morsels of 10,000 numbers. Each worker runs on a goroutine of its own, and takes the morsels listed for it.
func load(t *testing.T, table schema.Table, limit int64, key func(n int64) types.Value, workers ...[]int) (*store, []*snapshot.Partition) {
	table.Columns = []schema.Column{{Field: 1, Name: "n", Type: types.Int8}, {Field: 2, Name: "key", Type: types.Text}}
	s, budget, values := &store{dir: t.TempDir()}, memory.NewBudget(limit), *settings.Default()
	values.Workers = len(workers)
	w, err := New(Options{
		Table: &table, Compiler: s, Target: s, Settings: &values, TempDir: s.dir, Intraday: true,
		Env: &expr.Env{Env: &function.Env{Context: context.Background(), Memory: budget}}, Observe: func(*snapshot.File) Observer { return s },
	})
	check(t, err)
	var group task.Group
	for _, morsels := range workers {
		worker, err := w.NewWorker()
		check(t, err)
		group.Go(func() (err error) {
			for _, morsel := range morsels {
				batch := vector.NewBatch(table.Types())
				for n := int64(morsel) * 10_000; batch.Rows < 10_000; n++ {
					batch.AppendRow(types.IntValue(n), key(n))
				}
				err = errors.Join(err, worker.Add(morsel, batch), worker.EndMorsel(morsel))
			}
			return err
		})
	}
	check(t, group.Wait())
	partitions, err := w.Finish()
	check(t, err)
	if w.Close(); budget.Used() != 0 {
		t.Errorf("%d bytes are still reserved", budget.Used())
	}
	return s, partitions
}

func numbers(t *testing.T, p *snapshot.Partition) (all []int64) {
	reader := columnstore.NewReader(t.Context())
	defer reader.Close()
	for _, entry := range p.Files {
		f, err := columnstore.Open(t.Context(), nil, entry.Location())
		check(t, err)
		check(t, reader.Each(f, 0, func(_ int64, values *vector.Vector) error {
			all = append(all, values.Ints...)
			return nil
		}))
	}
	return all
}

func every(step, first, end int) (morsels []int) {
	for morsel := first; morsel < end; morsel += step {
		morsels = append(morsels, morsel)
	}
	return morsels
}

func noKey(int64) types.Value { return types.Null }

func TestArrivalOrderIsKeptAcrossWorkersAndFiles(t *testing.T) {
	s, partitions := load(t, schema.Table{}, 64<<20, noKey, every(3, 0, 120), every(3, 1, 120), every(3, 2, 120))
	files := partitions[0].Files
	if !slices.Equal(numbers(t, partitions[0]), consecutive(0, 1_200_000)) || len(files) != 2 || s.finished != 2 {
		t.Fatalf("the rows are out of order, or %d files and %d finished are not 2", len(files), s.finished)
	}
	ids := slices.Concat(consecutive(files[0].FirstRowID, int(files[0].Rows)), consecutive(files[1].FirstRowID, int(files[1].Rows)))
	if slices.Sort(s.observed); !slices.Equal(slices.Compact(s.observed), ids) {
		t.Error("the observer did not see each row's id")
	}
}

func TestRowsThatWaitLongGoToDisk(t *testing.T) {
	_, partitions := load(t, schema.Table{}, 1<<20, noKey, append(every(1, 1, 30), 0))
	if !slices.Equal(numbers(t, partitions[0]), consecutive(0, 300_000)) {
		t.Fatal("the rows are out of order")
	}
}

func TestPartitionsAreNamedAndKeepArrivalOrder(t *testing.T) {
	keys := []types.Value{types.BytesValue(""), types.BytesValue("NULL"), types.BytesValue("a"), types.BytesValue("a/b"), types.Null}
	_, partitions := load(t, schema.Table{Storage: schema.Storage{PartitionBy: []schema.StoredExpr{{Text: "key"}}}}, 8<<20, func(n int64) types.Value { return keys[n%5] }, every(2, 0, 10), every(2, 1, 10))
	var names []string
	for i, p := range partitions {
		names = append(names, p.Name)
		if got := numbers(t, p); len(got) != 20_000 || !slices.IsSorted(got) || slices.ContainsFunc(got, func(n int64) bool { return n%5 != int64(i) }) {
			t.Errorf("partition %s has the wrong rows", p.Name)
		}
	}
	if want := []string{"key=", "key='NULL'", "key=a", "key='a/b'", "key=NULL"}; !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
}

func TestGroupsComeAheadOfTheSortKey(t *testing.T) {
	table := schema.Table{Storage: schema.Storage{Options: schema.Options{GroupBy: []schema.FieldID{2}, SortBy: []schema.FieldID{1}, RowGroupRows: 1000}}}
	_, partitions := load(t, table, 1<<30, func(n int64) types.Value { return types.BytesValue(fmt.Sprint(1 - n/15_000)) }, []int{1}, []int{0, 2})
	if !slices.Equal(numbers(t, partitions[0]), slices.Concat(consecutive(15_000, 15_000), consecutive(0, 15_000))) {
		t.Fatal("the rows are out of order")
	}
}
