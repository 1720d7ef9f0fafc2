package modify

import (
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// maxHashPasses bounds how often a large check reads the table to stay within its memory.
	maxHashPasses = 256
	// Hashes are split by their first partBits, so that the table of one part stays in the processor's cache.
	partBits  = 8
	hashParts = 1 << partBits
)

// anyDuplicate looks for a duplicate of one of the suspects among any number of rows, which include them.
// It holds a hash for each row, or if memory is short for a share of them at a time.
func (k *keyScanner) anyDuplicate(rows *snapshot.Table, filters []*expr.Expr, suspects *snapshot.Table) (duplicate, error) {
	for share, shares := uint64(0), uint64(1); share < shares; share++ {
		repeated, err := k.repeatedHashes(rows, filters, share, shares)
		for pgerr.Is(err, pgerr.OutOfMemory) && shares < maxHashPasses {
			share, shares = 0, shares*2
			repeated, err = k.repeatedHashes(rows, filters, share, shares)
		}
		if err == nil && len(repeated) > 0 && suspects != rows {
			repeated, err = k.hashesWithin(suspects, repeated)
		}
		if err != nil {
			return duplicate{}, err
		}
		for some := range slices.Chunk(repeated, fewKeys) {
			hashes := make(map[uint64]bool, len(some))
			for _, hash := range some {
				hashes[hash] = true
			}
			if found, err := k.duplicateAmong(rows, filters, hashes); found.ids != nil || err != nil {
				return found, err
			}
		}
	}
	return duplicate{}, nil
}

// drainHashes gives the hashes of the rows that can conflict, a batch at a time, to a function for each worker.
func (k *keyScanner) drainHashes(rows *snapshot.Table, filters []*expr.Expr, newUser func() func(hashes []uint64) error) error {
	morsels, workers, err := k.env.scan(k.narrowed(filters), rows)
	if err != nil {
		return err
	}
	return workers.Drain(morsels, func() (flow.Consumer, error) {
		own, err := k.another()
		use := newUser()
		var hashes []uint64
		return flow.Consumer{Add: func(_ int, batch *vector.Batch) error {
			if err := own.load(batch); err != nil {
				return err
			}
			hashes = hashes[:0]
			for row := range batch.Rows {
				if value := own.value(row); value != nil {
					hashes = append(hashes, xxh3.Hash(value))
				}
			}
			return use(hashes)
		}}, err
	})
}

// hashesWithin returns those of some sorted hashes that the rows have.
func (k *keyScanner) hashesWithin(rows *snapshot.Table, sorted []uint64) (within []uint64, _ error) {
	seen := make([]atomic.Bool, len(sorted))
	mark := func(hashes []uint64) error {
		for _, hash := range hashes {
			if i, found := slices.BinarySearch(sorted, hash); found {
				seen[i].Store(true)
			}
		}
		return nil
	}
	err := k.drainHashes(rows, nil, func() func([]uint64) error { return mark })
	for i, hash := range sorted {
		if seen[i].Load() {
			within = append(within, hash)
		}
	}
	return within, err
}

// splitHashes is the hashes that one worker has met.
type splitHashes struct {
	parts    [hashParts][]uint64
	reserved memory.Reservation
}

// add keeps the hashes of one share. shares is a power of two.
func (s *splitHashes) add(hashes []uint64, share, shares uint64) error {
	for _, hash := range hashes {
		if hash&(shares-1) != share {
			continue
		}
		part := &s.parts[hash>>(64-partBits)]
		if held := len(*part); held == cap(*part) {
			more := max(held/2, 64)
			if err := s.reserved.Grow(8 * int64(more)); err != nil {
				return err
			}
			*part = append(make([]uint64, 0, held+more), *part...)
		}
		*part = append(*part, hash)
	}
	return nil
}

// repeatedHashes returns, in order, those of one share that several rows have.
func (k *keyScanner) repeatedHashes(rows *snapshot.Table, filters []*expr.Expr, share, shares uint64) ([]uint64, error) {
	budget := k.env.Exprs.Memory.Child()
	defer budget.Close()
	var met []*splitHashes
	err := k.drainHashes(rows, filters, func() func([]uint64) error {
		own := &splitHashes{reserved: budget.NewReservation()}
		met = append(met, own)
		return func(hashes []uint64) error { return own.add(hashes, share, shares) }
	})
	if err != nil {
		return nil, err
	}
	var repeated [hashParts][]uint64
	workers := k.env.workers()
	workers.Count = len(met)
	err = workers.Each(hashParts, func(part int) (flow.Job, error) {
		return func() (err error) {
			repeated[part], err = repeatsIn(met, part, budget)
			return err
		}, nil
	})
	return slices.Concat(repeated[:]...), err
}

// repeatsIn returns, in order, the hashes of a part that were met more than once.
func repeatsIn(met []*splitHashes, part int, budget *memory.Budget) (repeated []uint64, _ error) {
	count := 0
	for _, s := range met {
		count += len(s.parts[part])
	}
	size, reserved := 1<<bits.Len(uint(count+count/2)), budget.NewReservation()
	if err := reserved.Resize(8 * int64(size)); err != nil {
		return nil, err
	}
	defer reserved.Release()
	// The bits that all hashes of the part share make way for these marks.
	const taken, reported = 1, 2
	slots := make([]uint64, size)
	for _, s := range met {
		for _, hash := range s.parts[part] {
			entry, at := hash<<partBits|taken, int(hash>>partBits)&(size-1) // the lowest bits chose the share
			for slots[at] != 0 && slots[at]&^reported != entry {
				at = (at + 1) & (size - 1)
			}
			if slots[at] == entry {
				repeated, slots[at] = append(repeated, hash), entry|reported
			}
			slots[at] |= entry
		}
	}
	slices.Sort(repeated)
	return repeated, nil
}
