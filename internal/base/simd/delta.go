package simd

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"
)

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
	for k, done := 0, 0; k+1 < len(miniblocks); k += done {
		if done = chainWide(miniblocks[k:], data); done == 0 {
			miniblocks[k+1].Start, done = nextStartPlain(miniblocks[k], data), 1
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
	for k, done := 0, 0; k < len(miniblocks); k += done {
		if done = decodeWide(dst[k*MiniblockValues:], miniblocks[k:], data); done == 0 {
			decodePlain((*[MiniblockValues]int64)(dst[k*MiniblockValues:]), miniblocks[k], data)
			done = 1
		}
	}
}

// DecodeLowHalves is DecodeMiniblocks for the low 32 bits of each value less origin.
func DecodeLowHalves(dst []int32, miniblocks []Miniblock, data []byte, origin int64) {
	dst = dst[:len(miniblocks)*MiniblockValues]
	for k := 0; k < len(miniblocks); k++ {
		if k += decodeLowWide(dst[k*MiniblockValues:], miniblocks[k:], data, origin); k < len(miniblocks) {
			decodeLowPlain((*[MiniblockValues]int32)(dst[k*MiniblockValues:]), miniblocks[k], data, origin)
		}
	}
}

func decodeLowPlain(dst *[MiniblockValues]int32, m Miniblock, data []byte, origin int64) {
	var values [MiniblockValues]int64
	decodePlain(&values, m, data)
	for i, value := range &values {
		dst[i] = int32(value - origin)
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

// Blocks sums up the headers of DELTA_BINARY_PACKED blocks.
type Blocks struct {
	// End is where the last miniblock that was wanted ends, with its padding.
	End int
	// MinDeltas has the bits of every MinDelta, and Widest is the greatest Width.
	MinDeltas uint64
	Widest    int
}

// ReadBlocks sets all but the Start of each of miniblocks, from the blocks that begin at an offset. A block has perBlock widths,
// each of which stands for parts miniblocks. It fails if a header is invalid, or if the deltas do not lie within data.
func ReadBlocks(miniblocks []Miniblock, data []byte, offset, perBlock, parts int) (seen Blocks, ok bool) {
	seen.End = offset
	if perBlock == 4 && parts == 1 {
		miniblocks = miniblocks[readBlocksWide(miniblocks, data, &seen):]
	}
	ok = readBlocksPlain(miniblocks, data, perBlock, parts, &seen)
	return seen, ok
}

func readBlocksPlain(miniblocks []Miniblock, data []byte, perBlock, parts int, seen *Blocks) bool {
	for offset := seen.End; len(miniblocks) > 0; {
		minDelta, n := binary.Varint(data[offset:])
		if offset += n; n <= 0 || perBlock > len(data)-offset {
			return false
		}
		widths := data[offset:][:perBlock]
		offset, seen.MinDeltas = offset+perBlock, seen.MinDeltas|uint64(minDelta)
		for i := 0; i < len(widths) && len(miniblocks) > 0; i++ {
			width := int(widths[i])
			seen.End, seen.Widest = offset+parts*width*MiniblockValues/8, max(seen.Widest, width)
			for part := 0; part < parts && len(miniblocks) > 0; part++ {
				miniblocks[0].MinDelta, miniblocks[0].Offset, miniblocks[0].Width = minDelta, uint32(offset), uint32(width)
				miniblocks, offset = miniblocks[1:], offset+width*MiniblockValues/8
			}
		}
		if offset > len(data) {
			return false
		}
	}
	return seen.Widest <= 64
}
