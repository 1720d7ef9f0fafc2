package snapshot

import (
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/persistent"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Table is the rows of one table. The zero value is an empty table.
type Table struct {
	partitions persistent.Map[string, *Partition]
	totals     Totals
}

// Totals adds up the contents of a table or partition.
type Totals struct {
	// Rows counts live rows, intraday ones included.
	Rows int64
	// DeletedRows counts rows that are still in files.
	DeletedRows  int64
	Files        int64
	FileBytes    int64
	IntradayRows int64
	// IntradayBytes is the memory that the intraday rows take.
	IntradayBytes int64
}

// Partition is the rows that share the values of the partition expressions. It is never empty of
// both files and batches. A table that is not partitioned has at most one, with no values.
type Partition struct {
	// Key identifies the partition within its table, and orders it: the canonical bytes of Values.
	Key string
	// Name is what users see, as in venue=XNYS.
	Name   string
	Values []types.Value
	// Files and then Batches hold the rows, in storage order.
	Files   []*File
	Batches []*Batch
}

// File is a Parquet file, with the rows that have been deleted from it.
type File struct {
	// ID is never given to other content. Only the copies of a table in databases made from a template share it.
	ID int64
	// Path is the file's key. That of a foreign one counts from its table's path.
	Path string
	// Folder is that of the file's table. It is not set for a foreign file.
	Folder objstore.Ref
	// Rows includes the deleted ones.
	Rows  int64
	Bytes int64
	// FirstRowID is the id of the first row of a fresh file; the others follow in order.
	FirstRowID int64
	// RowIDs is nil for a fresh file. A rewritten file has its ids in a hidden column, and their set here.
	RowIDs *roaring64.Bitmap
	// Bounds has an entry for every column that the file holds, in order of field id.
	Bounds []FileColumn
	// Deleted holds positions, counted from 0. It is nil if there are none.
	Deleted *roaring.Bitmap
	// Foreign is nil for a file of the store. Modified is the time of a foreign one, in Unix nanoseconds.
	Foreign  *Foreign
	Modified int64
	// Stamp is the [objstore.Object.Stamp] of a foreign one.
	Stamp uint64
}

// Batch is intraday rows, all of them live.
type Batch struct {
	// Fields has the id of each column of Data. A column added since reads as its missing value.
	Fields []schema.FieldID
	Data   *vector.Batch
	RowIDs []int64
}

// TableOf returns the table of some partitions, which are in order of key and not empty.
func TableOf(partitions []*Partition) *Table {
	t := &Table{partitions: persistent.FromSorted(partitions, func(p *Partition) string { return p.Key })}
	for _, p := range partitions {
		t.totals.add(p.Totals(), 1)
	}
	return t
}

// Totals returns the table's totals.
func (t *Table) Totals() Totals { return t.totals }

// PartitionCount returns the number of partitions.
func (t *Table) PartitionCount() int { return t.partitions.Len() }

// Partitions yields the partitions in order of key.
func (t *Table) Partitions() iter.Seq[*Partition] { return t.partitions.Values() }

// Files yields the files of all partitions.
func (t *Table) Files() iter.Seq[*File] {
	return func(yield func(*File) bool) {
		for p := range t.Partitions() {
			for _, f := range p.Files {
				if !yield(f) {
					return
				}
			}
		}
	}
}

// Partition returns the partition with the given key, or nil.
func (t *Table) Partition(key string) *Partition { return t.partitions.Get(key) }

// Includes reports whether the table has the very partitions of another.
func (t *Table) Includes(other *Table) bool {
	if t == other {
		return true
	}
	for p := range other.Partitions() {
		if t.Partition(p.Key) != p {
			return false
		}
	}
	return true
}

// Diff returns the partitions that differ in next.
func (t *Table) Diff(next *Table) []persistent.Change[string, *Partition] {
	return t.partitions.Diff(next.partitions)
}

// With returns the table with p in place of the partition of the same key. An empty p removes it.
func (t *Table) With(p *Partition) *Table {
	next := *t
	if old := t.Partition(p.Key); old != nil {
		next.totals.add(old.Totals(), -1)
	}
	next.totals.add(p.Totals(), 1)
	if len(p.Files)+len(p.Batches) == 0 {
		next.partitions = t.partitions.Delete(p.Key)
	} else {
		next.partitions = t.partitions.Set(p.Key, p)
	}
	return &next
}

// Append returns the table with the files and batches of added after those that its partition has.
func (t *Table) Append(added *Partition) *Table {
	p := Partition{Key: added.Key, Name: added.Name, Values: added.Values}
	if old := t.Partition(added.Key); old != nil {
		p = *old
	}
	p.Files = append(slices.Clip(p.Files), added.Files...)
	next := &Table{totals: t.totals.Plus(added.Totals())}
	p.Batches = coalesce(slices.Concat(p.Batches, added.Batches), &next.totals.IntradayBytes)
	if len(p.Files)+len(p.Batches) == 0 {
		return t
	}
	next.partitions = t.partitions.Set(p.Key, &p)
	return next
}

// Plus returns the sum of two totals.
func (t Totals) Plus(other Totals) Totals {
	t.add(other, 1)
	return t
}

func (t *Totals) add(other Totals, sign int64) {
	t.Rows += sign * other.Rows
	t.DeletedRows += sign * other.DeletedRows
	t.Files += sign * other.Files
	t.FileBytes += sign * other.FileBytes
	t.IntradayRows += sign * other.IntradayRows
	t.IntradayBytes += sign * other.IntradayBytes
}

// Totals returns the partition's totals.
func (p *Partition) Totals() Totals {
	t := Totals{Files: int64(len(p.Files))}
	for _, f := range p.Files {
		live := f.LiveRows()
		t.Rows += live
		t.DeletedRows += f.Rows - live
		t.FileBytes += f.Bytes
	}
	for _, b := range p.Batches {
		t.IntradayRows += int64(len(b.RowIDs))
		t.IntradayBytes += b.Data.Size()
	}
	t.Rows += t.IntradayRows
	return t
}

// LiveRows returns the number of rows that are not deleted.
func (f *File) LiveRows() int64 {
	if f.Deleted == nil {
		return f.Rows
	}
	return f.Rows - int64(f.Deleted.GetCardinality())
}

// Column returns the vector of a column, or nil if the column was added after the batch.
func (b *Batch) Column(field schema.FieldID) *vector.Vector {
	if i := slices.Index(b.Fields, field); i >= 0 {
		return b.Data.Columns[i]
	}
	return nil
}

// Values returns those of any column or leaf.
func (b *Batch) Values(column *schema.Column) *vector.Vector {
	if values := b.Column(column.Field); values != nil {
		return values
	}
	values := &vector.Vector{}
	if column.Leaf != nil {
		column.Leaf.Read(values, b.Values(column.Leaf.Whole))
	} else {
		values.Fill(column.Type, column.MissingValue(), b.Data.Rows)
	}
	return values
}

// Coalescing keeps single-row writes from leaving a scan thousands of batches to visit.
const (
	// coalesceRun is the fewest trailing batches that are joined at once.
	coalesceRun = 8
	// coalesceBytes stops the joining, and so bounds the copy that deleting one row costs.
	coalesceBytes = 256 << 10
)

// coalesce joins the last batches once there are enough of similar size, so that a row is copied
// a logarithmic number of times. It reuses the slice, and keeps up to date a sum of the batches' sizes.
func coalesce(batches []*Batch, bytes *int64) []*Batch {
	for {
		start := lastRun(batches)
		if len(batches)-start < coalesceRun {
			return batches
		}
		joined := &Batch{Fields: batches[start].Fields, Data: batches[start].Data.Clone(), RowIDs: slices.Clone(batches[start].RowIDs)}
		*bytes -= batches[start].Data.Size()
		for _, b := range batches[start+1:] {
			joined.Data.Append(b.Data)
			joined.RowIDs = append(joined.RowIDs, b.RowIDs...)
			*bytes -= b.Data.Size()
		}
		*bytes += joined.Data.Size()
		batches = append(batches[:start], joined)
	}
}

// lastRun returns where the last batches start that could be joined, or their end if they are too few.
func lastRun(batches []*Batch) int {
	start, rows := len(batches), 0
	for ; start > 0; start-- {
		more := len(batches[start-1].RowIDs)
		if rows > 0 && (more > 2*rows || rows+more > vector.BatchRows) {
			break
		}
		rows += more
	}
	if len(batches)-start < coalesceRun {
		return len(batches) // most calls end here, and have looked at no vector
	}
	var size int64
	for i, b := range slices.Backward(batches[start:]) {
		if size += b.Data.Size(); size > coalesceBytes || !slices.Equal(b.Fields, batches[len(batches)-1].Fields) {
			return start + i + 1
		}
	}
	return start
}
