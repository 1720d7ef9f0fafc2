package write

import (
	"cmp"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// dataFile is a file being written. Its row groups are encoded in any order, and written in the right one.
type dataFile struct {
	entry   *snapshot.File
	indexes *index.Builder
	// observer may be nil.
	observer Observer
	// These belong to the cutter.
	cutGroups         int
	cutRows, cutBytes int64
	footer            memory.Reservation

	mutex   sync.Mutex
	handle  objstore.Writer
	out     *columnstore.Writer
	written int
	waiting map[int]encodedJob
}

type encodedJob struct {
	group    *columnstore.RowGroup
	endsFile bool
}

func (w *Writer) newFile(partition *snapshot.Partition, ids int64) (_ *dataFile, err error) {
	indexes, err := w.indexes()
	if err != nil {
		return nil, err
	}
	f := &dataFile{entry: w.options.Target.NewFile(), waiting: map[int]encodedJob{}, footer: w.cutter.budget.NewReservation()}
	if w.options.KeepRowIDs {
		f.entry.RowIDs = roaring64.New()
	} else {
		f.entry.FirstRowID = w.options.Target.ReserveRows(ids)
	}
	if w.options.Observe != nil {
		f.observer = w.options.Observe(f.entry)
	}
	if f.handle, err = f.entry.Data().Create(w.options.Env.Context, objstore.Batched); err != nil {
		return nil, err
	}
	f.out, f.indexes = columnstore.NewWriter(f.handle, w.columns), indexes.In(partition).Start(f.entry)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.open[f] = true
	return f, nil
}

// run carries out a job, on any goroutine.
func (w *Writer) run(j *job) error {
	if err := w.options.Env.Context.Err(); err != nil {
		return err
	}
	if failure := w.storeFailure.Load(); failure != nil {
		return *failure
	}
	done := encodedJob{endsFile: j.endsFile}
	if j.rows != nil {
		err := w.equip(j.rows)
		if err != nil {
			return err
		}
		if done.group, err = j.rows.encoder.Encode(w.place(j.rows.Batch, j.file.entry.FirstRowID+j.firstRow)); err != nil {
			return err
		}
		if err := w.shred(j, done.group); err != nil {
			return err
		}
		if err := w.observe(j, done.group.Chunks); err != nil {
			return err
		}
		w.giveBackBuffer(j.rows)
		j.rows, done.group.Chunks = nil, nil
	}
	complete, err := j.file.put(j.ordinal, done)
	if err != nil || !complete {
		return err
	}
	return w.finishFile(j.file)
}

func (w *Writer) observe(j *job, chunks []columnstore.Chunk) error {
	f, visible := j.file, len(w.options.Table.Columns)
	var ids []int64
	if w.options.KeepRowIDs {
		ids = j.rows.Columns[visible].Ints
		f.noteRowIDs(ids)
	} else if f.observer != nil {
		ids = consecutive(f.entry.FirstRowID+j.firstRow, j.rows.Rows)
	}
	if err := f.indexes.Add(j.ordinal, j.firstRow, j.rows.Batch); err != nil || f.observer == nil {
		return err
	}
	return f.observer.RowGroup(j.ordinal, ids, chunks[:visible])
}

func (f *dataFile) noteRowIDs(ids []int64) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, id := range ids {
		f.entry.RowIDs.Add(uint64(id))
	}
}

// put writes a row group once those before it are written, and reports whether the file now has them all.
func (f *dataFile) put(ordinal int, done encodedJob) (complete bool, err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.waiting[ordinal] = done
	for next, ok := f.waiting[f.written]; ok && err == nil; next, ok = f.waiting[f.written] {
		delete(f.waiting, f.written)
		if next.group != nil {
			err = f.out.Append(next.group)
		}
		f.written, complete = f.written+1, next.endsFile
	}
	return complete, err
}

func (w *Writer) finishFile(f *dataFile) error {
	size, bounds, err := f.out.Finish()
	if err != nil {
		return err
	}
	w.mutex.Lock()
	delete(w.open, f)
	w.mutex.Unlock()
	if !f.entry.Folder.IsRemote() || f.cutBytes > min(maxStoringBytes, w.options.Env.Memory.Limit()/storingShare)/concurrentStores {
		return w.store(f, size, bounds)
	}
	w.storing.Go(func() error {
		err := w.store(f, size, bounds)
		if err != nil {
			w.storeFailure.CompareAndSwap(nil, &err)
		}
		return err
	})
	return nil
}

// A small file spends most of its time waiting for a bucket, so no worker waits with it. Up to concurrentStores are stored at once,
// whose rows together are at most maxStoringBytes and the inverse of storingShare of the budget.
const (
	concurrentStores = 16
	maxStoringBytes  = 128 << 20
	storingShare     = 16
)

// store makes a file appear, with its indexes and its statistics.
func (w *Writer) store(f *dataFile, size int64, bounds []columnstore.Bounds) error {
	defer f.close()
	if err := f.handle.Finish(); err != nil {
		return err
	}
	f.entry.Rows, f.entry.Bytes = f.cutRows, size
	if f.entry.RowIDs != nil {
		f.entry.RowIDs.RunOptimize()
	}
	order := w.options.Table.Options.Order()
	for i, column := range w.options.Table.Columns {
		key := uint16(slices.Index(order, column.Field) + 1)
		f.entry.Bounds = append(f.entry.Bounds, snapshot.FileColumn{Field: column.Field, SortKey: key, Bounds: bounds[i], Shape: f.out.Shape(i)})
	}
	slices.SortFunc(f.entry.Bounds, func(a, b snapshot.FileColumn) int { return cmp.Compare(a.Field, b.Field) })
	if err := f.indexes.Finish(); err != nil || f.observer == nil {
		return err
	}
	return f.observer.Finish()
}

func (f *dataFile) close() {
	f.indexes.Close()
	f.footer.Release()
	if f.observer != nil {
		f.observer.Close()
	}
}

func (w *Writer) takeBuffer() *buffer {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if last := len(w.buffers) - 1; last >= 0 {
		idle := w.buffers[last]
		w.buffers[last], w.buffers = nil, w.buffers[:last]
		idle.Reset()
		return idle
	}
	return &buffer{Batch: vector.NewBatch(w.columnTypes()), reserved: w.cutter.budget.NewReservation()}
}

// equip gives a buffer an encoder, unless it has one.
func (w *Writer) equip(b *buffer) (err error) {
	if b.encoder != nil {
		return nil
	}
	table, defaults := w.options.Table.Options, w.options.Settings
	b.encoder, err = columnstore.NewEncoder(w.columns, columnstore.Options{
		PageRows:       table.PageRows,
		MaxBoundLength: cmp.Or(table.MinMaxMaxLength, defaults.MinMaxMaxLength),
		OmitLongBounds: cmp.Or(table.MinMaxLongValues, defaults.MinMaxLongValues) == "omit",
		Compression:    table.Compression,
	})
	return err
}

func (w *Writer) giveBackBuffer(used *buffer) {
	if used.isLast {
		used.reserved.Release()
		return
	}
	used.reserved.Force(used.Size() + used.scratch)
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.buffers = append(w.buffers, used)
}
