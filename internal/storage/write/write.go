// Package write turns the rows of a statement into Parquet files with their indexes, or into intraday batches when they are few.
//
// It knows nothing of transactions, and checks no constraint. Rows take one of two ways to the cutter,
// which makes row groups and files of them:
//
//	workers ─ queue   in the order of their morsels, as they arrive     ┬ cutter ─ encoders ─ files
//	workers ─ sorter  by partition, group_by and sort_by, at the end    ┘
//
// Either way partitions are written one after another, so memory and open files do not grow with their number.
package write

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/extsort"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Target gives out the names of files and the ids of rows. It removes the files of a write that fails.
type Target interface {
	// NewFile returns a file that has only its id and name. The target syncs it when it commits.
	NewFile() *snapshot.File
	// ReserveRows returns the first of n consecutive ids.
	ReserveRows(n int64) int64
}

// Observer sees the contents of one file as it is written.
type Observer interface {
	// RowGroup may be called from several goroutines at once, in any order. There is a chunk for each column
	// of the table. The arguments are valid during the call.
	RowGroup(ordinal int, rowIDs []int64, chunks []columnstore.Chunk) error
	// Leaf and then Shape are called before RowGroup, for the column at each position that has leaves.
	Leaf(ordinal, position, rows int, part *shred.Part) error
	Shape(ordinal, position int, shape *shred.Shape)
	// Finish is called once the file is complete.
	Finish() error
	// Close is called last, whether or not the file was completed.
	Close()
}

// Options describes a write.
type Options struct {
	Table    *schema.Table
	Compiler schema.Compiler
	Env      *expr.Env
	Settings *settings.Values
	Target   Target
	TempDir  string
	// Intraday lets a small write, and the small parts of a large one, come back as batches.
	Intraday bool
	// KeepRowIDs says that each batch has one more column, the ids that its rows already have.
	KeepRowIDs bool
	// Replaced, unless nil, says that each batch has one more column, which is not stored: the id of the row that each one
	// replaces. It is called, from any goroutine, with some of those and the new id of the first. The rest follow in order.
	Replaced func(ids []int64, first int64)
	// Observe, unless nil, is called for each new file, whose ID and Path are set by then.
	Observe func(*snapshot.File) Observer
}

// A write of at most this size stays intraday, where each row is a record of the metastore.
const (
	maxIntradayRows  = 2048
	maxIntradayBytes = 1 << 20
)

// Of a larger write, the partitions that get at most this much stay intraday: it costs about what a file does.
const (
	maxSliverRows  = 128
	maxSliverBytes = 64 << 10
)

// The slivers of one write add up to no more than this, nor to more than a share of the memory budget. The rest go to files.
const (
	maxSliversRows  = 64 << 10
	maxSliversBytes = 16 << 20
	sliversShare    = 64
	// vectorOverhead is about the bytes that a column of a batch takes, apart from its values.
	vectorOverhead = 160
)

// Writer is one write to one table.
type Writer struct {
	options      Options
	columns      []columnstore.Column
	partitioning *partitioning
	workers      flow.Workers
	cutter       cutter
	// One of sorter and queue is nil.
	sorter      *extsort.Sorter
	queue       *queue
	rows, bytes atomic.Int64
	// indexes compiles them when first asked, which most small writes never do.
	indexes func() (*index.Builders, error)
	// storing is the small files on their way to a bucket, and storeFailure the first error of those.
	storing      *task.Group
	storeFailure atomic.Pointer[error]

	mutex sync.Mutex
	// buffers are idle, and kept for their memory.
	buffers []*buffer
	open    map[*dataFile]bool
}

// New starts a write. It must be closed.
func New(options Options) (*Writer, error) {
	table := options.Table
	partitioning, err := newPartitioning(table, options.Compiler)
	if err != nil {
		return nil, err
	}
	w := &Writer{options: options, partitioning: partitioning, columns: fileColumns(table, options.KeepRowIDs), open: map[*dataFile]bool{}}
	w.indexes = sync.OnceValues(w.compileIndexes)
	w.workers = flow.Workers{Context: options.Env.Context, Count: options.Settings.Workers, Memory: options.Env.Memory}.For(len(w.columns))
	w.cutter, w.storing = newCutter(w), task.NewLimited(concurrentStores)

	var keys []extsort.Key
	sorted := w.columnTypes()
	for _, e := range partitioning.exprs {
		keys, sorted = append(keys, extsort.Key{Column: len(sorted)}), append(sorted, e.Type)
	}
	for _, position := range table.Positions(table.Options.Order()) {
		keys = append(keys, extsort.Key{Column: position})
	}
	if len(keys) > 0 {
		w.sorter = extsort.New(options.Env.Context, extsort.Options{Types: sorted, Keys: keys, Memory: options.Env.Memory, TempDir: options.TempDir})
	} else {
		w.queue = newQueue(w)
		w.cutter.partition = &snapshot.Partition{}
	}
	return w, nil
}

func (w *Writer) compileIndexes() (*index.Builders, error) {
	o := &w.options
	return index.Access{Table: o.Table, Compiler: o.Compiler, Env: o.Env}.NewBuilders(index.Definitions(o.Table), o.TempDir)
}

func fileColumns(table *schema.Table, withRowIDs bool) []columnstore.Column {
	columns := make([]columnstore.Column, len(table.Columns))
	for i, column := range table.Columns {
		columns[i] = columnstore.Column{Name: column.Name, Field: int32(column.Field), Type: column.Type, Portable: table.Options.Iceberg}
	}
	for name := "_row_id"; withRowIDs; name = "_" + name {
		if _, taken := table.Position(name); !taken {
			return append(columns, columnstore.Column{Name: name, Field: columnstore.RowIDField, Type: types.Int8, Portable: table.Options.Iceberg})
		}
	}
	return columns
}

// columnTypes returns those of the batches that the writer takes.
func (w *Writer) columnTypes() []types.Type {
	columnTypes := make([]types.Type, len(w.columns))
	for i, column := range w.columns {
		columnTypes[i] = column.Type
	}
	if w.options.Replaced != nil {
		columnTypes = append(columnTypes, types.Int8)
	}
	return columnTypes
}

// place returns the columns to store of rows whose ids count from first.
func (w *Writer) place(rows *vector.Batch, first int64) *vector.Batch {
	if w.options.Replaced == nil {
		return rows
	}
	w.options.Replaced(rows.Columns[len(w.columns)].Ints, first)
	return &vector.Batch{Columns: slices.Clone(rows.Columns[:len(w.columns)]), Rows: rows.Rows}
}

// Worker takes the rows of one goroutine. Morsels are numbered from 0 without gaps, and each goes whole to one worker.
type Worker struct {
	writer     *Writer
	run        *extsort.Run
	partitions *expr.Program
	keyed      vector.Batch
}

// NewWorker returns a worker. It may be called from any goroutine.
func (w *Writer) NewWorker() (*Worker, error) {
	if w.sorter == nil {
		return &Worker{writer: w}, nil
	}
	program, err := w.partitioning.compile(w.options.Env)
	return &Worker{writer: w, run: w.sorter.NewRun(), partitions: program}, err
}

// Add copies in some rows of a morsel. The batch has every column of the table.
func (k *Worker) Add(morsel int, batch *vector.Batch) error {
	size := int64(batch.Bytes())
	if batch.Rows > vector.BatchRows || size > k.writer.cutter.pieceBytes && batch.Rows > 1 {
		if err := k.Add(morsel, batch.Slice(0, batch.Rows/2)); err != nil {
			return err
		}
		return k.Add(morsel, batch.Slice(batch.Rows/2, batch.Rows))
	}
	k.writer.rows.Add(int64(batch.Rows))
	k.writer.bytes.Add(size)
	switch {
	case batch.Rows == 0:
		return nil
	case k.run == nil:
		return k.writer.queue.add(morsel, batch, size)
	}
	values, err := k.partitions.Eval(batch)
	if p, o := k.writer.partitioning, &k.writer.options; err == nil && p.router != nil {
		err = p.requireLeaves(o.Env, o.Table, batch, values.Columns[0])
	}
	if err != nil {
		return err
	}
	k.keyed.Columns, k.keyed.Rows = append(append(k.keyed.Columns[:0], batch.Columns...), values.Columns...), batch.Rows
	return k.run.Add(morsel, &k.keyed)
}

// EndMorsel must be called for every morsel, with rows or without.
func (k *Worker) EndMorsel(morsel int) error {
	if k.run != nil {
		return nil
	}
	return k.writer.queue.end(morsel)
}

// Finish writes what is left, after the workers have stopped. It returns the new files and batches.
func (w *Writer) Finish() ([]*snapshot.Partition, error) {
	if w.options.Intraday && w.rows.Load() <= maxIntradayRows && w.bytes.Load() <= maxIntradayBytes {
		w.cutter.stayIntraday()
	}
	if w.sorter != nil {
		if err := w.writeSorted(); err != nil {
			return nil, err
		}
		return w.cutter.written, w.storing.Wait()
	}
	if err := w.queue.finish(); err != nil {
		return nil, err
	}
	return w.cutter.written, w.storing.Wait()
}

// writeSorted has the workers take turns to merge, each until it has a row group to encode.
func (w *Writer) writeSorted() error {
	merge, err := w.sorter.Sorted()
	if err != nil {
		return err
	}
	workers, sorted := w.workers, sortedRows{merge: merge}
	if w.cutter.intraday {
		workers = workers.Alone()
	} else if workers.Count == w.options.Settings.Workers {
		workers.Count++ // one may be waiting for the disk
	}
	return workers.Each(-1, func(int) (flow.Job, error) {
		for len(w.cutter.ready) == 0 {
			if sorted.ended {
				return nil, nil
			}
			if err := w.cutSorted(&sorted); err != nil {
				return nil, err
			}
		}
		j := w.cutter.take()
		return func() error { return w.run(j) }, nil
	})
}

// sortedRows is a place among merged rows, which end in the partition values.
type sortedRows struct {
	merge        *extsort.Merge
	rows, values vector.Batch
	from         int
	ended        bool
}

// cutSorted hands the cutter the next rows that are of one batch and one partition.
func (w *Writer) cutSorted(s *sortedRows) error {
	if s.from == s.rows.Rows {
		batch, err := s.merge.Next()
		if err != nil {
			return err
		}
		if s.ended = batch == nil; s.ended {
			return w.cutter.endPartition()
		}
		width := len(batch.Columns) - len(w.partitioning.exprs)
		s.rows, s.values = vector.Batch{Columns: batch.Columns[:width], Rows: batch.Rows}, vector.Batch{Columns: batch.Columns[width:], Rows: batch.Rows}
		s.from = 0
	}
	key, to := w.partitioning.run(&s.values, s.from)
	if current := w.cutter.partition; current == nil || current.Key != key {
		if err := w.cutter.endPartition(); err != nil {
			return err
		}
		w.cutter.partition = w.partitioning.describe(key, s.values.Row(s.from))
	}
	piece := s.rows.Slice(s.from, to)
	s.from = to
	return w.cutter.add(piece, int64(piece.Bytes()))
}

// Close frees the memory and closes any file that is not finished.
func (w *Writer) Close() {
	_ = w.storing.Wait() // Finish reports it, unless the write has failed already
	if w.sorter != nil {
		w.sorter.Close()
	} else {
		w.queue.close()
	}
	for file := range w.open {
		file.handle.Abort()
		file.close()
	}
	w.cutter.budget.Close()
	w.open, w.buffers = nil, nil
}
