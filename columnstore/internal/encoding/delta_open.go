package encoding

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"

	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/vector"
)

var errDeltaHeader = errors.New("delta encoding has an invalid header")

// Open reads the headers of count values that are width bytes wide. Shift is added to each value. It reuses d's memory.
func (d *Delta) Open(data []byte, count, width int, shift int64) error {
	return d.open(data, count, width == 4, shift, 0)
}

// OpenUnsigned is Open for unsigned 32-bit values. Each is read as the signed one 2^31 below it, and shifted back.
func (d *Delta) OpenUnsigned(data []byte, count int) error {
	return d.open(data, count, true, 1<<31, -1<<31)
}

// open adds bias to the values before they are cut to their width.
func (d *Delta) open(data []byte, count int, narrow bool, shift, bias int64) error {
	*d = Delta{data: data, count: count, narrow: narrow, shift: shift, miniblocks: d.miniblocks[:0], ranges: d.ranges[:0]}
	if err := d.readHeaders(bias); err != nil {
		return err
	}
	simd.ChainMiniblocks(d.miniblocks, d.data)
	if last := d.rangeOf(len(d.miniblocks) - 1); !d.rising || last == unknown || d.narrow && last.High > math.MaxInt32+d.shift {
		d.rising = false
		d.deriveRanges()
	}
	return nil
}

// varints reads a header's numbers, and remembers whether one was cut short.
type varints struct {
	data   []byte
	offset int
	failed bool
}

func (v *varints) unsigned() uint64 {
	value, n := binary.Uvarint(v.data[min(v.offset, len(v.data)):])
	v.offset += max(n, 0)
	v.failed = v.failed || n <= 0
	return value
}

func fromZigzag(zigzag uint64) int64 { return int64(zigzag>>1) ^ -int64(zigzag&1) }

func (d *Delta) readHeaders(bias int64) error {
	in := varints{data: d.data}
	blockSize, perBlock, total, first := in.unsigned(), in.unsigned(), in.unsigned(), fromZigzag(in.unsigned())+bias
	if in.failed || total != uint64(d.count) || d.count == 0 || blockSize == 0 || blockSize > math.MaxInt32 ||
		perBlock == 0 || perBlock > blockSize || blockSize%(perBlock*MiniblockValues) != 0 {
		return errDeltaHeader
	}
	if d.narrow {
		first = int64(int32(first))
	}
	d.miniblocks = vector.Resized(d.miniblocks, (d.count+MiniblockValues-1)/MiniblockValues)
	d.miniblocks[len(d.miniblocks)-1] = simd.Miniblock{} // it has no header if its start is its only value
	pending := d.miniblocks[:(d.count-1+MiniblockValues-1)/MiniblockValues]
	seen, ok := simd.ReadBlocks(pending, d.data, in.offset, int(perBlock), int(blockSize/perBlock/MiniblockValues))
	if !ok {
		return errLength
	}
	// Under these limits the sum of all deltas stays below 2^62, so rising values cannot wrap.
	const startBits, sumBits = 62, 61
	deltaBits := sumBits - bits.Len(uint(d.count))
	d.miniblocks[0].Start, d.end = first+d.shift, seen.End
	d.rising = d.miniblocks[0].Start < 1<<startBits && seen.MinDeltas>>deltaBits == 0 && seen.Widest <= deltaBits
	return nil
}

// deriveRanges bounds each miniblock from its header and start.
func (d *Delta) deriveRanges() {
	starts := Range{math.MaxInt64, math.MinInt64}
	for k := range d.miniblocks {
		m := &d.miniblocks[k]
		if d.narrow {
			m.Start = int64(int32(m.Start-d.shift)) + d.shift
		}
		starts = Range{min(starts.Low, m.Start), max(starts.High, m.Start)}
	}
	if d.areScattered(starts) {
		d.wraps = d.narrow
		return
	}
	d.ranges = vector.Resized(d.ranges, len(d.miniblocks))
	widest := 0
	for k := range d.ranges {
		r := d.rangeOf(k)
		if d.narrow && (r.Low < math.MinInt32+d.shift || r.High > math.MaxInt32+d.shift) {
			r, d.wraps = unknown, true
		}
		if d.ranges[k] = r; r.exceeds(starts) {
			widest++
		}
	}
	if widest > len(d.ranges)/2 {
		d.ranges = d.ranges[:0]
	}
}

// areScattered tells from a few miniblocks that their ranges are not worth working out.
func (d *Delta) areScattered(starts Range) bool {
	const tried = 8
	for i := range tried {
		if !d.rangeOf(i * len(d.miniblocks) / tried).exceeds(starts) {
			return false
		}
	}
	return true
}
