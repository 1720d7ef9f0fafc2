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
	for width := range unpackers {
		unpackers[width] = newUnpacker(width)
	}
}

// unpacker moves eight packed values to 32-bit lanes. Each half of a register is loaded from the byte
// in which its first value begins; shuffle brings each lane four bytes, and shifts and mask do the rest.
type unpacker struct {
	shuffle      [8][4]uint8
	shifts, mask [8]uint32
	_            [32]byte
}

// unpackers has an entry for each width up to 26, the last at which every value lies within four
// bytes. The sum of 32 such values also fits a lane.
var unpackers [27]unpacker

func newUnpacker(width int) (u unpacker) {
	for lane := range 8 {
		bit := lane*width - lane/4*(width/2)*8
		for i := range 4 {
			u.shuffle[lane][i] = uint8(bit/8 + i)
		}
		u.shifts[lane], u.mask[lane] = uint32(bit%8), 1<<width-1
	}
	return u
}

// chainWide and decodeWide stop at a miniblock that is too wide for them, and return how many they did.

func chainWide(miniblocks []Miniblock, data []byte) int {
	if !hasAVX2 {
		return 0
	}
	return chainAVX2(&miniblocks[0].Start, len(miniblocks)-1, data)
}

func decodeWide(dst []int64, miniblocks []Miniblock, data []byte) int {
	if !hasAVX2 {
		return 0
	}
	return decodeAVX2(dst, &miniblocks[0].Start, len(miniblocks), data)
}

// selectRangeWide handles the first done values, and writes found rows.
func selectRangeWide[T Element](dst []uint32, values []T, low, high T, first uint32) (found, done int) {
	done = len(values) &^ 31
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
	case []uint32:
		return selectUint32AVX2(dst, values, uint32(low), uint32(high), first), done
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

// widenWide handles the first done offsets.
func widenWide[T Narrow](dst []int64, offsets []T, base int64) (done int) {
	done = len(offsets) &^ 15
	if !hasAVX2 || done == 0 {
		return 0
	}
	switch offsets := any(offsets[:done]).(type) {
	case []uint8:
		widenUint8AVX2(dst, offsets, base)
	case []uint16:
		widenUint16AVX2(dst, offsets, base)
	case []uint32:
		widenUint32AVX2(dst, offsets, base)
	}
	return done
}
