package index

import (
	"errors"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/parquet-go/parquet-go/bloom"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// hashOf hashes entry i of some keys.
func hashOf(keys *vector.Vector, i int) uint64 {
	if keys.Kind == types.Int {
		return bloom.XXH64{}.Sum64Uint64(uint64(keys.Ints[i]))
	}
	return bloom.XXH64{}.Sum64(keys.Bytes(i))
}

// newFilter returns a filter of the hashes, sized for how many of them differ.
func newFilter(hashes []uint64, falsePositives float64) []byte {
	perBlock := valuesPerBlock(falsePositives)
	fill := func(values float64) (filter bloom.SplitBlockFilter, added int) {
		filter = make(bloom.SplitBlockFilter, 1+int(values/perBlock))
		for _, hash := range hashes {
			if !filter.Check(hash) {
				filter.Insert(hash)
				added++
			}
		}
		return filter, added
	}
	filter, added := fill(float64(len(hashes)))
	if distinct := float64(added) / (1 - falsePositives); distinct < float64(len(hashes))/2 {
		filter, _ = fill(distinct)
	}
	return filter.Bytes()
}

// valuesPerBlock returns the mean load at which a filter errs at the given rate. The loads of blocks follow a Poisson
// distribution, and a value sets one of 32 bits in each of a block's eight words.
func valuesPerBlock(falsePositives float64) float64 {
	const most, least = 64.0, 1.0
	for load := most; load > least; load *= 0.95 {
		rate, chance := 0.0, math.Exp(-load)
		for n := 1.0; n < 4*most; n++ {
			chance *= load / n
			rate += chance * math.Pow(1-math.Pow(31.0/32, n), 8)
		}
		if rate <= falsePositives {
			return load
		}
	}
	return least
}

// bloomProbe finds the row groups that may hold one of some keys.
type bloomProbe struct {
	key    *key
	hashes []uint64
}

func (p *bloomProbe) rows(s *search) *roaring.Bitmap {
	return s.use(p.key, func(index *columnstore.File) (*roaring.Bitmap, error) {
		if index.Rows() != int64(s.data.RowGroups()) {
			return nil, errors.New("it does not have a filter for each row group")
		}
		found := roaring.New()
		return found, s.files.Each(index, 0, func(first int64, filters *vector.Vector) error {
			for i := range filters.Spans {
				bits := filters.Bytes(i)
				if len(bits) == 0 || len(bits)%bloom.BlockSize != 0 {
					return errors.New("a filter has an invalid length")
				}
				if slices.ContainsFunc(p.hashes, bloom.MakeSplitBlockFilter(bits).Check) {
					start, rows := s.data.RowGroup(int(first) + i)
					found.AddRange(uint64(start), uint64(start)+uint64(rows))
				}
			}
			return nil
		})
	})
}
