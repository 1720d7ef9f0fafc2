//go:build !purego

package simd

import (
	"math"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"
)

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
	for i := range longUnpackers {
		longUnpackers[i] = newLongUnpacker(len(unpackers) + i)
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

// longUnpacker is an unpacker to 64-bit lanes, which takes two registers for eight values. starts has the byte at which each half begins.
type longUnpacker struct {
	shuffle [8][8]uint8
	shifts  [8]uint64
	starts  [4]uint32
	mask    uint64
	_       [104]byte
}

// longUnpackers goes on from there up to 57, the last width at which every value lies within eight bytes.
var longUnpackers [58 - len(unpackers)]longUnpacker

func newLongUnpacker(width int) (u longUnpacker) {
	u.mask = 1<<width - 1
	for lane := range 8 {
		start := lane &^ 1 * width / 8
		bit := lane*width - 8*start
		for i := range 8 {
			u.shuffle[lane][i] = uint8(bit/8 + i)
		}
		u.shifts[lane], u.starts[lane/2] = uint64(bit%8), uint32(start)
	}
	return u
}

func (m *Miniblock) isLong() bool { return m.Width >= uint32(len(unpackers)) }

// chainWide and decodeWide stop at a miniblock that needs another kernel than the first, and return how many they did.

func chainWide(miniblocks []Miniblock, data []byte) int {
	switch {
	case !hasAVX2:
		return 0
	case miniblocks[0].isLong():
		return chainLongAVX2(&miniblocks[0].Start, len(miniblocks)-1, data)
	}
	return chainAVX2(&miniblocks[0].Start, len(miniblocks)-1, data)
}

func decodeWide(dst []int64, miniblocks []Miniblock, data []byte) int {
	switch {
	case !hasAVX2:
		return 0
	case miniblocks[0].isLong():
		return decodeLongAVX2(dst, &miniblocks[0].Start, len(miniblocks), data)
	}
	return decodeAVX2(dst, &miniblocks[0].Start, len(miniblocks), data)
}

func decodeLowWide(dst []int32, miniblocks []Miniblock, data []byte, origin int64) int {
	if !hasAVX2 {
		return 0
	}
	return decodeLowAVX2(dst, &miniblocks[0].Start, len(miniblocks), data, uint32(origin))
}

// readBlocksWide reads whole blocks of four miniblocks, up to one that is unusual or near the end of data.
func readBlocksWide(miniblocks []Miniblock, data []byte, seen *Blocks) (done int) {
	const longestHeader = 12
	if !hasAVX2 || len(miniblocks) < 4 || len(data) < longestHeader {
		return 0
	}
	var widths [4]uint32
	done, seen.End, seen.MinDeltas = readBlocksAVX2(&miniblocks[0].Start, len(miniblocks)&^3, data[:len(data)-longestHeader], seen.End, &widths)
	seen.Widest = int(slices.Max(widths[:]))
	return done
}

// extentWide handles the first done words.
func extentWide[W Word](words []W) (least, greatest W, done int) {
	if done = len(words) &^ 31; !hasAVX2 || done == 0 {
		return words[0], words[0], 0
	}
	switch words := any(words[:done]).(type) {
	case []int32:
		var lanes [32]int32
		extentInt32AVX2(&lanes, words)
		least, greatest = W(slices.Min(lanes[:16])), W(slices.Max(lanes[16:]))
	case []int64:
		var lanes [16]int64
		extentInt64AVX2(&lanes, words)
		least, greatest = W(slices.Min(lanes[:8])), W(slices.Max(lanes[8:]))
	}
	return least, greatest, done
}

// reduceWide handles the first done words.
func reduceWide[T Narrow, W Word](dst []T, words []W, base W) (done int) {
	if done = len(words) &^ 31; !hasAVX2 || done == 0 {
		return 0
	}
	start, kernel := (*byte)(unsafe.Pointer(&dst[0])), unsafe.Sizeof(dst[0])/2
	switch words := any(words[:done]).(type) {
	case []int32:
		[...]func(*byte, []int32, uint32){reduceInt32To8AVX2, reduceInt32To16AVX2, reduceInt32To32AVX2}[kernel](start, words, uint32(base))
	case []int64:
		[...]func(*byte, []int64, uint32){reduceInt64To8AVX2, reduceInt64To16AVX2, reduceInt64To32AVX2}[kernel](start, words, uint32(base))
	}
	return done
}

// lookUpWide handles the first done codes, if the table is small enough for shuffles.
func lookUpWide[T Narrow](dst []T, codes []int32, table []T) (done int) {
	const most = 128
	if done = len(codes) &^ 31; !hasAVX2 || done == 0 || len(table) > most {
		return 0
	}
	// Each sixteen entries hold what they differ by from the sixteen before, so that a code's entry is all up to its own together.
	var planes [2][most]uint8
	for i, entry := range table {
		if i >= 16 {
			entry ^= table[i-16]
		}
		planes[0][i], planes[1][i] = uint8(entry), uint8(uint32(entry)>>8)
	}
	switch dst := any(dst).(type) {
	case []uint8:
		lookUpUint8AVX2(dst, codes[:done], &planes[0][0], len(table))
	case []uint16:
		lookUpUint16AVX2(dst, codes[:done], &planes[0][0], len(table))
	default:
		return 0
	}
	return done
}

// presenceWide handles the first done codes.
func presenceWide(codes []int32) (seen uint32, done int) {
	if done = len(codes) &^ 31; !hasAVX2 || done == 0 {
		return 0, 0
	}
	var lanes [8]uint32
	presenceAVX2(&lanes, codes[:done])
	for _, lane := range lanes {
		seen |= lane
	}
	return seen, done
}

// selectRangeWide handles the first done values, and writes found rows.
func selectRangeWide[T Element](dst []uint32, values []T, low, high T, first uint32, outside bool) (found, done int) {
	done = len(values) &^ 31
	if !hasAVX2 || done == 0 {
		return 0, 0
	}
	var flip uint32
	if outside {
		flip = math.MaxUint32
	}
	switch values := any(values[:done]).(type) {
	case []int64:
		return selectInt64AVX2(dst, values, int64(low), int64(high), first, flip), done
	case []uint8:
		return selectUint8AVX2(dst, values, uint32(low), uint32(high), first, flip), done
	case []uint16:
		return selectUint16AVX2(dst, values, uint32(low), uint32(high), first, flip), done
	case []uint32:
		return selectUint32AVX2(dst, values, uint32(low), uint32(high), first, flip), done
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
