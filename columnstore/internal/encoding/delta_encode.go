package encoding

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/bitpack"

	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	blockMiniblocks = 4
	blockValues     = blockMiniblocks * MiniblockValues
)

// DeltaEncoder writes the delta encodings. It keeps its scratch space.
//
// parquet-go's encoder lets the padding of the last block into its least delta, which widens that
// block's miniblocks so far that none can be skipped.
type DeltaEncoder struct {
	lengths []int64
	deltas  [blockValues]int64
}

// Encode returns integers that are width bytes wide, at least one, in DELTA_BINARY_PACKED. It reuses buffer.
func (e *DeltaEncoder) Encode(buffer []byte, values []int64, width int) []byte {
	buffer = binary.AppendUvarint(binary.AppendUvarint(buffer[:0], blockValues), blockMiniblocks)
	buffer = binary.AppendVarint(binary.AppendUvarint(buffer, uint64(len(values))), values[0])
	for previous, rest := values[0], values[1:]; len(rest) > 0; {
		block, least := rest[:min(len(rest), blockValues)], int64(math.MaxInt64)
		deltas := e.deltas[:len(block)]
		for i, value := range block {
			delta := value - previous
			if width == 4 {
				delta = int64(int32(delta))
			}
			deltas[i], previous, least = delta, value, min(least, delta)
		}
		for i := len(block); i < blockValues; i++ {
			e.deltas[i] = least
		}
		buffer, rest = e.appendBlock(buffer, least), rest[len(block):]
	}
	return buffer
}

func (e *DeltaEncoder) appendBlock(dst []byte, least int64) []byte {
	dst = binary.AppendVarint(dst, least)
	widths := len(dst)
	dst = slices.Grow(dst, blockMiniblocks+8*blockValues+Padding)[:widths+blockMiniblocks]
	for k := range blockMiniblocks {
		deltas := (*[MiniblockValues]int64)(e.deltas[k*MiniblockValues:])
		var all int64
		for i := range deltas {
			deltas[i] -= least
			all |= deltas[i]
		}
		width := bits.Len64(uint64(all))
		if dst[widths+k] = byte(width); width > 0 {
			bitpack.Pack(dst[len(dst):cap(dst)], deltas[:], uint(width))
			dst = dst[:len(dst)+width*MiniblockValues/8]
		}
	}
	return dst
}

// EncodeLengthsFirst returns byte arrays, at least one, in DELTA_LENGTH_BYTE_ARRAY. It reuses buffer.
func (e *DeltaEncoder) EncodeLengthsFirst(buffer []byte, stored *vector.Vector) []byte {
	e.lengths = vector.Resized(e.lengths, len(stored.Spans))
	for i, span := range stored.Spans {
		e.lengths[i] = int64(span.Len())
	}
	buffer = e.Encode(buffer, e.lengths, lengthBytes)
	// Values that lie end to end are copied at once.
	start, end := 0, 0
	for _, span := range stored.Spans {
		if span.Offset() != end {
			buffer, start = append(buffer, stored.Data[start:end]...), span.Offset()
		}
		end = span.Offset() + span.Len()
	}
	return append(buffer, stored.Data[start:end]...)
}
