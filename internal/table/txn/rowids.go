package txn

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
)

// maxOrderEntries bounds the remembered orders of rewritten files, at four bytes each.
const maxOrderEntries = 8 << 20

// rowOrder gives the position in a rewritten file of its lowest id, its second lowest and so on.
// It is nil if the ids rise through the file, as they do unless the table is sorted.
type rowOrder []uint32

func (o rowOrder) position(rank int) uint32 {
	if o == nil {
		return uint32(rank)
	}
	return o[rank]
}

// rowOrders remembers the orders of some files, by file id.
type rowOrders struct {
	mu      sync.Mutex
	byFile  map[int64]rowOrder
	entries int
}

// orderOverhead is what remembering a file costs, counted in entries.
const orderOverhead = 32

func (c *rowOrders) get(file int64) (rowOrder, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	order, ok := c.byFile[file]
	return order, ok
}

// put makes room by forgetting files at random.
func (c *rowOrders) put(file int64, order rowOrder) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for other, forgotten := range c.byFile {
		if c.entries+len(order) <= maxOrderEntries {
			break
		}
		delete(c.byFile, other)
		c.entries -= len(forgotten) + orderOverhead
	}
	if c.byFile == nil {
		c.byFile = map[int64]rowOrder{}
	}
	if _, known := c.byFile[file]; !known {
		c.byFile[file] = order
		c.entries += len(order) + orderOverhead
	}
}

func (db *DB) orderOf(ctx context.Context, f *snapshot.File) (rowOrder, error) {
	order, ok := db.orders.get(f.ID)
	if ok {
		return order, nil
	}
	ids, err := db.config.ReadRowIDs(ctx, f)
	if err != nil {
		return nil, err
	}
	if uint64(len(ids)) != f.RowIDs.GetCardinality() {
		return nil, pgerr.New(pgerr.DataCorrupted, "file %s has %d row ids in place of %d", f.Data().Name(), len(ids), f.RowIDs.GetCardinality())
	}
	if !slices.IsSorted(ids) {
		order = make(rowOrder, len(ids))
		for position := range order {
			order[position] = uint32(position)
		}
		slices.SortFunc(order, func(a, b uint32) int { return cmp.Compare(ids[a], ids[b]) })
	}
	db.orders.put(f.ID, order)
	return order, nil
}

// rankRatio is about how many ids can be stepped over in the time that finding the rank of one takes.
const rankRatio = 64

// orderSource gives the order of a rewritten file.
type orderSource func(*snapshot.File) (rowOrder, error)

// locate is the snapshot.Locator of statements, which may read files.
func (s *Statement) locate(f *snapshot.File, ids *roaring64.Bitmap) (*roaring.Bitmap, error) {
	return orderSource(func(f *snapshot.File) (rowOrder, error) { return s.txn.db.orderOf(s.ctx, f) }).locate(f, ids)
}

func (orderOf orderSource) locate(f *snapshot.File, ids *roaring64.Bitmap) (*roaring.Bitmap, error) {
	order, err := orderOf(f)
	if err != nil {
		return nil, err
	}
	positions := make([]uint32, 0, ids.GetCardinality())
	if int64(cap(positions))*rankRatio < f.Rows {
		for id := range roaring64.Values(ids) {
			positions = append(positions, order.position(int(f.RowIDs.Rank(id))-1))
		}
	} else {
		all, rank := f.RowIDs.Iterator(), 0
		for id := range roaring64.Values(ids) {
			for all.Next() != id {
				rank++
			}
			positions, rank = append(positions, order.position(rank)), rank+1
		}
	}
	slices.Sort(positions)
	return roaring.BitmapOf(positions...), nil
}

// identify returns the ids of the rows at some positions of a file.
func (orderOf orderSource) identify(f *snapshot.File, positions *roaring.Bitmap) (*roaring64.Bitmap, error) {
	ids := roaring64.New()
	if f.RowIDs == nil {
		for position := range roaring.Values(positions) {
			ids.Add(uint64(f.FirstRowID) + uint64(position))
		}
		return ids, nil
	}
	order, err := orderOf(f)
	if err != nil {
		return nil, err
	}
	rank := 0
	for id := range roaring64.Values(f.RowIDs) {
		if positions.Contains(order.position(rank)) {
			ids.Add(id)
		}
		rank++
	}
	return ids, nil
}
