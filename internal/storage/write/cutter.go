package write

import (
	"cmp"
	"math"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// A file ends with the row group that reaches one of these. The bytes are those of the rows in memory.
const (
	fileRows  = 1 << 20
	fileBytes = 1 << 30
)

// A file also ends once it has both fileChunks and FullFileValues, so that the footer of a table of many columns
// stays small enough to write and to read.
const (
	fileChunks = 8 << 10
	// FullFileValues counts rows times columns. Merging such a file with others would gain nothing.
	FullFileValues = 8 << 20
	// chunkBytes is about the memory that describing one column of a row group takes, until its file ends.
	chunkBytes = 1 << 10
)

const (
	// maxGroupBytes ends a row group of wide rows early.
	maxGroupBytes = 96 << 20
	// groupShare is how many row groups for each worker fit the budget.
	groupShare = 8
	// scratchFactor is the memory that encoding and summarising a column take, against that of its values.
	scratchFactor = 3
	// While memory is short, a row group ends at so small a part of its size.
	shortGroupShare = 4
	// Rows reach the cutter in pieces of a quarter of a row group, within these sizes.
	minPieceBytes, maxPieceBytes = 256 << 10, 4 << 20
)

// cutter takes rows in their final order, and cuts them into row groups and files. One goroutine uses it at a time.
type cutter struct {
	writer     *Writer
	budget     *memory.Budget
	groupRows  int
	groupBytes int64
	pieceBytes int64
	intraday   bool
	// sliverRows and sliverBytes add up the partitions that have stayed intraday for being small.
	sliverRows, sliverBytes int64

	partition *snapshot.Partition
	file      *dataFile
	// next is the row group being filled.
	next    *job
	ready   []*job
	written []*snapshot.Partition
}

// job is a row group to encode, the end of a file, or both.
type job struct {
	file     *dataFile
	ordinal  int
	firstRow int64
	rows     *buffer
	bytes    int64
	endsFile bool
}

// buffer holds and encodes the rows of one row group after another.
type buffer struct {
	*vector.Batch
	// encoder is nil until it is first needed.
	encoder *columnstore.Encoder
	// scratch is the most that the encoder has had to work with.
	scratch  int64
	reserved memory.Reservation
	// isLast says that memory was short, so that the buffer is not kept for another.
	isLast bool
	// appends counts the pieces that it has ever taken. After the first it may have room to spare.
	appends int
}

func newCutter(w *Writer) cutter {
	budget := w.options.Env.Memory
	groupBytes := min(maxGroupBytes, budget.Limit()/groupShare/int64(w.workers.Count))
	return cutter{
		writer:     w,
		budget:     budget.Child(),
		groupRows:  cmp.Or(w.options.Table.Options.RowGroupRows, columnstore.DefaultRowGroupRows),
		groupBytes: groupBytes,
		pieceBytes: min(max(groupBytes/4, minPieceBytes), maxPieceBytes),
	}
}

// stayIntraday keeps all rows out of files, unless some are already in one.
func (c *cutter) stayIntraday() {
	if len(c.written) == 0 {
		c.intraday, c.groupRows, c.groupBytes = true, math.MaxInt, math.MaxInt64
	}
}

// add copies in a batch of size bytes.
func (c *cutter) add(batch *vector.Batch, size int64) error {
	for rows := vector.All(batch.Rows); len(rows) > 0; {
		if c.next == nil {
			c.next = &job{rows: c.writer.takeBuffer()}
		}
		j := c.next
		n := min(len(rows), c.groupRows-j.rows.Rows)
		j.bytes += size * int64(n) / int64(batch.Rows)
		j.rows.AppendSelected(batch, rows[:n])
		j.rows.appends++
		mostBytes, err := c.reserve(j, size)
		if err != nil {
			return err
		}
		if rows = rows[n:]; j.rows.Rows == c.groupRows || j.bytes >= mostBytes {
			if err := c.cut(false); err != nil {
				return err
			}
		}
	}
	return nil
}

// reserve counts the rows of a row group, the room to encode them and the result. It returns the size at which the group should end.
func (c *cutter) reserve(j *job, added int64) (mostBytes int64, _ error) {
	for _, column := range j.rows.Columns {
		j.rows.scratch = max(j.rows.scratch, scratchFactor*min(int64(8*j.rows.Rows+len(column.Data)), c.budget.Limit()/groupShare))
	}
	needed := j.rows.Size() + j.rows.scratch + j.bytes
	if j.rows.reserved.TryResize(needed) {
		return c.groupBytes, nil
	}
	j.rows.isLast, mostBytes = true, c.groupBytes/shortGroupShare
	if j.bytes < mostBytes || added > c.pieceBytes {
		return mostBytes, j.rows.reserved.Resize(needed)
	}
	j.rows.reserved.Force(needed) // encoding it frees more than waiting would
	return mostBytes, nil
}

// cut makes a job of the rows gathered so far.
func (c *cutter) cut(endsPartition bool) (err error) {
	j := cmp.Or(c.next, &job{})
	if c.file == nil {
		// Ids are needed before the file's length is known, so a file that may grow takes as many as it could need.
		ids := int64(j.rows.Rows)
		if !endsPartition {
			ids = fileRows + int64(c.groupRows)
		}
		if c.file, err = c.writer.newFile(c.partition, ids); err != nil {
			return err
		}
		if len(c.partition.Files) == 0 {
			c.written = append(c.written, c.partition)
		}
		c.partition.Files = append(c.partition.Files, c.file.entry)
	}
	f := c.file
	j.file, j.ordinal, j.firstRow = f, f.cutGroups, f.cutRows
	if j.rows != nil {
		f.cutGroups, f.cutRows, f.cutBytes = f.cutGroups+1, f.cutRows+int64(j.rows.Rows), f.cutBytes+j.bytes
	}
	columns := len(c.writer.options.Table.Columns)
	f.footer.Force(chunkBytes * int64(f.cutGroups*columns))
	isWide := f.cutGroups*columns >= fileChunks && f.cutRows*int64(columns) >= FullFileValues
	if j.endsFile = endsPartition || isWide || f.cutRows >= fileRows || f.cutBytes >= fileBytes; j.endsFile {
		c.file = nil
	}
	c.next, c.ready = nil, append(c.ready, j)
	return nil
}

func (c *cutter) endPartition() error {
	switch {
	case c.next == nil && c.file == nil:
		return nil
	case !c.intraday && !c.admitSliver():
		return c.cut(true)
	}
	rows := c.keep(c.next.rows)
	ids := consecutive(c.writer.options.Target.ReserveRows(int64(rows.Rows)), rows.Rows)
	c.partition.Batches = []*snapshot.Batch{{Fields: c.writer.options.Table.Fields(), Data: c.writer.place(rows, ids[0]), RowIDs: ids}}
	c.next, c.written = nil, append(c.written, c.partition)
	if !index.MayFail(c.writer.options.Table) {
		return nil
	}
	indexes, err := c.writer.indexes()
	if err != nil {
		return err
	}
	return indexes.In(c.partition).CheckIntraday(c.partition.Batches)
}

// keep returns the rows of a buffer in no more memory than they need, and is done with the buffer.
func (c *cutter) keep(b *buffer) *vector.Batch {
	if b.appends == 1 {
		b.reserved.Release()
		return b.Batch
	}
	defer c.writer.giveBackBuffer(b)
	return b.Clone()
}

// admitSliver reports whether the partition, which has all its rows, may stay out of a file.
func (c *cutter) admitSliver() bool {
	if !c.writer.options.Intraday || len(c.partition.Files) > 0 || c.next.rows.Rows > maxSliverRows || c.next.bytes > maxSliverBytes {
		return false
	}
	rows := c.sliverRows + int64(c.next.rows.Rows)
	bytes := c.sliverBytes + c.next.bytes + vectorOverhead*int64(len(c.next.rows.Columns))
	if rows > maxSliversRows || bytes > min(maxSliversBytes, c.writer.options.Env.Memory.Limit()/sliversShare) {
		return false
	}
	c.sliverRows, c.sliverBytes = rows, bytes
	return true
}

// take returns the oldest job, or nil.
func (c *cutter) take() *job {
	if len(c.ready) == 0 {
		return nil
	}
	j := c.ready[0]
	c.ready[0], c.ready = nil, c.ready[1:]
	return j
}

func consecutive(first int64, n int) []int64 {
	ids := make([]int64, n)
	for i := range ids {
		ids[i] = first + int64(i)
	}
	return ids
}
