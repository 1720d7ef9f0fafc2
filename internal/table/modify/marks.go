package modify

import (
	"math/bits"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// blockBits is the logarithm of how many ids a block of marks covers.
const blockBits = 14

type markBlock [1 << blockBits / 64]uint64

// idMarks gathers row ids that come in any order and often repeat, many times faster than a compressed bitmap would.
type idMarks struct {
	// blocks has a bit for each id from first<<blockBits on. One without any is nil.
	blocks []*markBlock
	first  int64
}

func (m *idMarks) add(ids []int64) {
	if len(ids) == 0 {
		return
	}
	low, high := slices.Min(ids)>>blockBits, slices.Max(ids)>>blockBits
	if m.blocks == nil {
		m.first = low
	} else if low < m.first {
		m.blocks, m.first = slices.Insert(m.blocks, 0, make([]*markBlock, m.first-low)...), low
	}
	for high-m.first >= int64(len(m.blocks)) {
		m.blocks = append(m.blocks, nil)
	}
	for _, id := range ids {
		block := &m.blocks[id>>blockBits-m.first]
		if *block == nil {
			*block = new(markBlock)
		}
		(*block)[id&(1<<blockBits-1)>>6] |= 1 << (id & 63)
	}
}

func (m *idMarks) bitmap() *roaring64.Bitmap {
	all := roaring64.New()
	var ids []uint64
	for i, block := range m.blocks {
		if block == nil {
			continue
		}
		start := uint64(m.first+int64(i)) << blockBits
		for j, word := range block {
			for ; word != 0; word &= word - 1 {
				ids = append(ids, start+uint64(64*j+bits.TrailingZeros64(word)))
			}
		}
		all.AddMany(ids)
		ids = ids[:0]
	}
	return all
}
