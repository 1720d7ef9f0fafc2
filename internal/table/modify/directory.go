package modify

import (
	"iter"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// minDirectedPartitions is from how many a search of them all costs more than keeping a directory.
	minDirectedPartitions = 16
	// A table of fewer has one only to prove new values unique. It then has at most maxSimpleRows, since one write waits
	// while it is made, and serves up to maxSimpleValues at a time.
	maxSimpleRows, maxSimpleValues = 4 << 20, 256
	// listingTime is about what reading a row's key and listing it take. A directory is made once searches without one
	// have taken as long as making it will, so a table that is seldom searched never pays for one.
	listingTime = 50 * time.Nanosecond
	// maxCatchUp is how many new rows a search will list first.
	maxCatchUp = 64 << 10
	// A directory starts with slotsPerRow, and is given up at maxFill percent. It takes at most one part in directoryShare of memory.
	slotsPerRow, minSlots = 2, 16 << 10
	maxFill               = 85
	directoryShare        = 16
	// A slot has the number of a partition, counted from 1, then sharedBit if it stands for several rows, and then some bits of a key's hash.
	partitionBits = 19
	sharedBit     = 1 << partitionBits
	slotBytes     = 4
)

// Directories remembers, for the keys of tables, which partitions may hold a value, and whether more than one row may.
// It lies in the cache, and is safe for concurrent use.
type Directories struct {
	entries *cache.Map[[2]types.OID, *directoryEntry]
	// isRemote says that files lie in a bucket, where a small write should read none that bounds rule out.
	isRemote bool
}

// NewDirectories returns directories that are kept in c.
func NewDirectories(c *cache.Cache, isRemote bool) *Directories {
	return &Directories{cache.NewMap[[2]types.OID, *directoryEntry](c), isRemote}
}

// directoryEntry is for one key under one definition of its table, since a change of that can change values or move rows.
type directoryEntry struct {
	table *schema.Table

	mu sync.Mutex
	// directory is nil until searches have wasted enough time.
	directory *directory
	wasted    time.Duration
}

// directory is a hash table from values to partitions. It only grows, so it serves any transaction's view of the rows once it has
// listed them all. A row keeps its id, its key and its partition for life, and so is listed once.
type directory struct {
	slots  []uint32
	filled int
	// partitions has the key of each by its number less one.
	partitions []string
	numbers    map[string]uint32
	// listed has the ids of the rows that have been. All of last are among them, deleted or not.
	listed *roaring64.Bitmap
	last   *snapshot.Table
}

// searchFor calls search with at least those of the partitions that have a value with one of the hashes. It returns their keys,
// or nil if they were all.
func (k *keyScanner) searchFor(hashes map[uint64]bool, stored *snapshot.Table, search func(*snapshot.Table) error) (within []string, _ error) {
	if !isFewAmongPartitions(hashes, stored) {
		return nil, search(stored)
	}
	return k.searchDirected(hashes, 1, stored, search)
}

func isFewAmongPartitions(hashes map[uint64]bool, stored *snapshot.Table) bool {
	return stored.PartitionCount() >= max(minDirectedPartitions, len(hashes)+1)
}

// searchRepeated is searchFor, for the values that more than one row has. It need not call search if there are none.
func (k *keyScanner) searchRepeated(hashes map[uint64]bool, stored *snapshot.Table, search func(*snapshot.Table) error) error {
	all := k.env.Directories
	if !isFewAmongPartitions(hashes, stored) && (all == nil || all.isRemote || len(hashes) > maxSimpleValues || storedRows(stored) > maxSimpleRows) {
		return search(stored)
	}
	_, err := k.searchDirected(hashes, 2, stored, search)
	return err
}

// searchDirected is for the values that at least so many rows have, which is one or two.
func (k *keyScanner) searchDirected(hashes map[uint64]bool, least int, stored *snapshot.Table, search func(*snapshot.Table) error) (within []string, _ error) {
	all, table := k.env.Directories, k.node.Table
	if all == nil || table.Only != nil || !k.key.IsPlainKey() {
		return nil, search(stored)
	}
	name := [2]types.OID{table.OID, k.key.OID}
	entry, ok := all.entries.Get(name)
	if !ok || entry.table != table {
		entry = &directoryEntry{table: table}
		all.entries.Put(name, entry, 0)
	}
	if within, known := entry.find(k, stored, hashes, least); known && within == nil && least > 1 {
		return nil, nil
	} else if known {
		return within, search(stored.Among(within))
	}
	began := time.Now()
	if err := search(stored); err != nil {
		return nil, err
	}
	slots := max(minSlots, slotsPerRow*storedRows(stored))
	if slots*slotBytes > k.env.Exprs.Memory.Limit()/directoryShare || !entry.waste(time.Since(began), time.Duration(slots/slotsPerRow)*listingTime) {
		return nil, nil
	}
	held := k.env.Exprs.Memory.NewReservation()
	defer held.Release()
	if !held.TryResize(slots * slotBytes) {
		return nil, nil
	}
	made := &directory{slots: make([]uint32, slots), numbers: map[string]uint32{}, listed: roaring64.New(), last: snapshot.Empty}
	if made.catchUp(k, stored) {
		all.entries.Put(name, &directoryEntry{table: table, directory: made}, slots*slotBytes)
	}
	return nil, nil
}

func storedRows(t *snapshot.Table) int64 { return t.Totals().Rows + t.Totals().DeletedRows }

// waste reports, to one caller, that the time spent without a directory has reached a price.
func (e *directoryEntry) waste(took, price time.Duration) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.wasted += took; e.wasted < price {
		return false
	}
	e.wasted = -price // the others go on without while it is made
	return true
}

func (e *directoryEntry) find(k *keyScanner, stored *snapshot.Table, hashes map[uint64]bool, least int) (within []string, known bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	d := e.directory
	if d == nil || storedRows(stored) > storedRows(d.last)+maxCatchUp {
		return nil, false
	}
	if !d.catchUp(k, stored) {
		e.directory = nil
		return nil, false
	}
	for hash := range hashes {
		if d.count(hash) < least {
			continue
		}
		for slot := range d.slotsOf(hash) {
			within = append(within, d.partitions[slot&^sharedBit-1])
		}
	}
	slices.Sort(within)
	return slices.Compact(within), true
}

// slotsOf yields, without their marks, the slots that may stand for a hash.
func (d *directory) slotsOf(hash uint64) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for at := d.home(hash); d.slots[at] != 0; at = d.after(at) {
			if slot := d.slots[at] ^ markOf(hash); slot < 2*sharedBit && !yield(slot) {
				return
			}
		}
	}
}

// count is at least the number of rows that have a hash, or else at least two.
func (d *directory) count(hash uint64) (rows int) {
	for slot := range d.slotsOf(hash) {
		rows += 1 + int(slot/sharedBit)
	}
	return rows
}

func markOf(hash uint64) uint32 { return uint32(hash) << (partitionBits + 1) }

func (d *directory) home(hash uint64) int {
	at, _ := bits.Mul64(hash, uint64(len(d.slots)))
	return int(at)
}

func (d *directory) after(at int) int {
	if at++; at == len(d.slots) {
		return 0
	}
	return at
}

// catchUp lists the rows that it lacks, and reports whether it could. If not it is of no further use. It has no error
// to report: a search that needs the same file meets that.
func (d *directory) catchUp(k *keyScanner, stored *snapshot.Table) bool {
	for _, change := range d.last.Diff(stored) {
		if change.New == nil {
			continue
		}
		unlisted := d.unlisted(change.Old, change.New)
		if len(unlisted.Files)+len(unlisted.Batches) == 0 {
			continue
		}
		if d.numbers[change.Key] == 0 {
			d.partitions = append(d.partitions, change.Key)
			d.numbers[change.Key] = uint32(len(d.partitions))
		}
		added, number := rows.RowsOf(unlisted), d.numbers[change.Key]
		if number >= 1<<partitionBits || (int64(d.filled)+added.Totals().Rows)*100 > int64(len(d.slots))*maxFill {
			return false
		}
		err := k.each(added, nil, func(value []byte, batch *vector.Batch, row int) error {
			if !d.listed.Contains(k.rowID(batch, row)) {
				d.add(xxh3.Hash(value), number)
			}
			return nil
		})
		if err != nil {
			return false
		}
		unlisted.AddRowIDs(d.listed)
	}
	d.last = stored
	return true
}

// unlisted returns the files and batches that have a row which is not listed. old, unless nil, has none.
func (d *directory) unlisted(old, now *snapshot.Partition) *snapshot.Partition {
	if old == nil {
		old = &snapshot.Partition{}
	}
	p := &snapshot.Partition{Key: now.Key, Name: now.Name, Values: now.Values}
	for _, f := range now.Files {
		if slices.ContainsFunc(old.Files, func(known *snapshot.File) bool { return known.ID == f.ID }) || f.RowIDs != nil && int64(d.listed.AndCardinality(f.RowIDs)) == f.Rows {
			continue
		}
		// A row that is deleted here may be live to another transaction.
		whole := *f
		whole.Deleted = nil
		p.Files = append(p.Files, &whole)
	}
	for _, b := range now.Batches {
		if !slices.Contains(old.Batches, b) && slices.ContainsFunc(b.RowIDs, func(id int64) bool { return !d.listed.Contains(uint64(id)) }) {
			p.Batches = append(p.Batches, b)
		}
	}
	return p
}

func (d *directory) add(hash uint64, partition uint32) {
	at, slot := d.home(hash), markOf(hash)|partition
	for ; d.slots[at] != 0; at = d.after(at) {
		if d.slots[at]&^sharedBit == slot {
			d.slots[at] |= sharedBit
			return
		}
	}
	d.slots[at] = slot
	d.filled++
}
