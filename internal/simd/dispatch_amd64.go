//go:build !purego

package simd

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasPOPCNT

// setBits lists, for each byte, the positions of its set bits. The select kernels read it.
var setBits [256][8]uint8

func init() {
	for mask := range setBits {
		positions := setBits[mask][:0]
		for bit := range uint8(8) {
			if mask>>bit&1 != 0 {
				positions = append(positions, bit)
			}
		}
	}
}

// selectRangeWide handles the first done values, and writes found rows.
func selectRangeWide[T Element](dst []uint32, values []T, low, high T, first uint32) (found, done int) {
	done = len(values) &^ 7
	if !hasAVX2 || done == 0 {
		return 0, 0
	}
	switch values := any(values[:done]).(type) {
	case []int64:
		return selectInt64AVX2(dst, values, int64(low), int64(high), first), done
	case []uint8:
		return selectUint8AVX2(dst, values, uint32(low), uint32(high), first), done
	case []uint16:
		return selectUint16AVX2(dst, values, uint32(low), uint32(high), first), done
	}
	return 0, 0
}

// skipToPair returns a position of heads before which no head has tail at the same position of tails.
func skipToPair(heads, tails []byte, head, tail byte) (at int, found bool) {
	whole := len(tails) &^ 31
	if !hasAVX2 || whole == 0 {
		return 0, false
	}
	at = findPairAVX2(heads[:whole], tails, uint32(head), uint32(tail))
	return at, at < whole
}
