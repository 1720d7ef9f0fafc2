package simd

import "github.com/parquet-go/bitpack"

// MiniblockValues is the number of packed deltas in a Miniblock.
const MiniblockValues = 32

// Miniblock describes 32 values. The first is Start, and each next one is higher by MinDelta plus a
// packed delta. Arithmetic wraps. The last delta leads to the start of the next miniblock.
type Miniblock struct {
	Start, MinDelta int64
	// Offset is where the deltas begin in the data, and Width their size in bits, at most 64.
	Offset, Width uint32
}

// ChainMiniblocks sets the Start of each miniblock after the first.
// The deltas must lie within data, which must have bitpack.PaddingInt64 bytes of spare capacity.
func ChainMiniblocks(miniblocks []Miniblock, data []byte) {
	for k := 0; k+1 < len(miniblocks); k++ {
		if k += chainWide(miniblocks[k:], data); k+1 < len(miniblocks) {
			miniblocks[k+1].Start = nextStartPlain(miniblocks[k], data)
		}
	}
}

func nextStartPlain(m Miniblock, data []byte) int64 {
	next := m.Start + MiniblockValues*m.MinDelta
	if m.Width > 0 {
		var deltas [MiniblockValues]int64
		bitpack.Unpack(deltas[:], data[m.Offset:], uint(m.Width))
		for _, delta := range &deltas {
			next += delta
		}
	}
	return next
}

// DecodeMiniblocks writes 32 values to dst for each miniblock. data is as for ChainMiniblocks.
func DecodeMiniblocks(dst []int64, miniblocks []Miniblock, data []byte) {
	dst = dst[:len(miniblocks)*MiniblockValues]
	for k := 0; k < len(miniblocks); k++ {
		if k += decodeWide(dst[k*MiniblockValues:], miniblocks[k:], data); k < len(miniblocks) {
			decodePlain((*[MiniblockValues]int64)(dst[k*MiniblockValues:]), miniblocks[k], data)
		}
	}
}

func decodePlain(dst *[MiniblockValues]int64, m Miniblock, data []byte) {
	if m.Width == 0 {
		clear(dst[:])
	} else {
		bitpack.Unpack(dst[:], data[m.Offset:], uint(m.Width))
	}
	value := m.Start
	for i, delta := range dst {
		dst[i] = value
		value += m.MinDelta + delta
	}
}
