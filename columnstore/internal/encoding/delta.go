package encoding

import (
	"encoding/binary"
	"errors"
	"math"
	"sort"

	"github.com/winnowdb/winnow/internal/simd"
	"github.com/winnowdb/winnow/internal/vector"
)

// MiniblockValues is the smallest miniblock that Parquet allows. Larger ones are read as several.
const MiniblockValues = simd.MiniblockValues

var errDeltaHeader = errors.New("delta encoding has an invalid header")

// Delta reads DELTA_BINARY_PACKED values in place, starting at any miniblock.
//
// The format stores no start value for a miniblock, so opening sums each one's deltas once. Miniblock
// k then gives the values from 32k on: its start, and one more for each of its deltas but the last.
type Delta struct {
	data       []byte
	count      int
	miniblocks []simd.Miniblock
	// ranges encloses each miniblock's values. It is nil when they are too wide to tell much.
	ranges []Range
	// rising says that both ends of the ranges never fall.
	rising bool
	// end is where the encoding ends in data.
	end int
	// wraps marks 32-bit values whose sums may leave 32 bits, and must be cut back before the shift.
	wraps bool
	shift int64
}

// Range is the integers from Low to High, both included.
type Range struct{ Low, High int64 }

// OpenDelta reads the headers of count values that are width bytes wide. Shift is added to each value.
func OpenDelta(data []byte, count, width int, shift int64) (*Delta, error) {
	d := &Delta{data: data, count: count}
	if err := d.readHeaders(); err != nil {
		return nil, err
	}
	simd.ChainMiniblocks(d.miniblocks, data)
	d.deriveRanges(width == 4, shift)
	return d, nil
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

func (v *varints) signed() int64 {
	zigzag := v.unsigned()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (d *Delta) readHeaders() error {
	in := varints{data: d.data}
	blockSize, perBlock, total, first := in.unsigned(), in.unsigned(), in.unsigned(), in.signed()
	if in.failed || total != uint64(d.count) || d.count == 0 || blockSize == 0 || blockSize > math.MaxInt32 ||
		perBlock == 0 || perBlock > blockSize || blockSize%(perBlock*MiniblockValues) != 0 {
		return errDeltaHeader
	}
	parts := int(blockSize / perBlock / MiniblockValues)
	d.miniblocks = make([]simd.Miniblock, (d.count+MiniblockValues-1)/MiniblockValues)
	d.miniblocks[0].Start, d.end = first, in.offset
	pending := d.miniblocks[:(d.count-1+MiniblockValues-1)/MiniblockValues]
	for len(pending) > 0 {
		minDelta := in.signed()
		if in.failed || int(perBlock) > len(d.data)-in.offset {
			return errLength
		}
		widths := d.data[in.offset:][:perBlock]
		in.offset += len(widths)
		for _, width := range widths {
			if len(pending) > 0 {
				d.end = in.offset + parts*int(width)*MiniblockValues/8
			}
			for part := 0; part < parts && len(pending) > 0; part++ {
				pending[0].MinDelta, pending[0].Offset, pending[0].Width = minDelta, uint32(in.offset), uint32(width)
				pending = pending[1:]
				if in.offset += int(width) * MiniblockValues / 8; width > 64 || in.offset > len(d.data) {
					return errLength
				}
			}
		}
	}
	return nil
}

// deriveRanges bounds each miniblock from its header and start, and applies the shift.
func (d *Delta) deriveRanges(narrow bool, shift int64) {
	ranges := make([]Range, len(d.miniblocks))
	starts, widest := Range{math.MaxInt64, math.MinInt64}, 0
	for k := range d.miniblocks {
		m := &d.miniblocks[k]
		if narrow {
			m.Start = int64(int32(m.Start))
		}
		m.Start += shift
		starts = Range{min(starts.Low, m.Start), max(starts.High, m.Start)}
	}
	d.rising = true
	for k := range ranges {
		r := d.rangeOf(k)
		if narrow && (r.Low < math.MinInt32+shift || r.High > math.MaxInt32+shift) {
			r, d.wraps = Range{math.MinInt64, math.MaxInt64}, true
		}
		if ranges[k] = r; r.Low < starts.Low && starts.High < r.High {
			widest++
		}
		d.rising = d.rising && (k == 0 || ranges[k-1].Low <= r.Low && ranges[k-1].High <= r.High)
	}
	if d.shift = shift; widest <= len(ranges)/2 {
		d.ranges = ranges
	}
}

func (d *Delta) rangeOf(k int) Range {
	const safeBits = 56 // 32 deltas of this size, and as many minimums, cannot overflow
	m, steps := d.miniblocks[k], int64(min(MiniblockValues, d.count-k*MiniblockValues)-1)
	if m.Width > safeBits || m.MinDelta > 1<<safeBits || m.MinDelta < -1<<safeBits {
		return Range{math.MinInt64, math.MaxInt64}
	}
	fall, rise := steps*min(m.MinDelta, 0), steps*max(m.MinDelta+1<<m.Width-1, 0)
	r := Range{m.Start + fall, m.Start + rise}
	if r.Low > m.Start || r.High < m.Start {
		return Range{math.MinInt64, math.MaxInt64}
	}
	// Values that never fall end no higher than the next start, unless the last delta wrapped.
	if m.MinDelta >= 0 && k+1 < len(d.miniblocks) {
		if next := d.miniblocks[k+1].Start; next >= m.Start && m.Width+5 < 31 && m.MinDelta < 1<<25 {
			r.High = min(r.High, next)
		}
	}
	return r
}

// Skips reports whether the miniblocks' ranges are narrow enough to be of use.
func (d *Delta) Skips() bool { return d.ranges != nil }

// Scanned reports the work of ScanFiltered.
type Scanned struct {
	// Consumed counts the miniblocks passed over, and Emitted those among them that were not ruled out.
	Consumed, Emitted int64
}

// ScanFiltered appends first+i to dst for each value i, from up to to, that lies in wanted. It decodes only the
// miniblocks whose range lies partly in wanted.
func (d *Delta) ScanFiltered(dst []uint32, from, to int, wanted Range, first uint32, scratch *[]int64) ([]uint32, Scanned) {
	k, end := from/MiniblockValues, (to+MiniblockValues-1)/MiniblockValues
	scanned, ranges := Scanned{Consumed: int64(end - k)}, d.ranges
	if ranges == nil {
		scanned.Emitted = scanned.Consumed
		return d.filter(dst, from, to, wanted, first, scratch), scanned
	}
	if d.rising {
		k += sort.Search(end-k, func(i int) bool { return ranges[k+i].High >= wanted.Low })
		end = k + sort.Search(end-k, func(i int) bool { return ranges[k+i].Low > wanted.High })
	}
	for k < end {
		if !wanted.meets(ranges[k]) {
			k++
			continue
		}
		start, whole := k, wanted.holds(ranges[k])
		for k < end && wanted.meets(ranges[k]) && wanted.holds(ranges[k]) == whole {
			k++
		}
		scanned.Emitted += int64(k - start)
		low, high := max(from, start*MiniblockValues), min(to, k*MiniblockValues)
		if whole {
			dst = simd.AppendRun(dst, first+uint32(low), high-low)
		} else {
			dst = d.filter(dst, low, high, wanted, first, scratch)
		}
	}
	return dst, scanned
}

func (d *Delta) filter(dst []uint32, from, to int, wanted Range, first uint32, scratch *[]int64) []uint32 {
	for ; from < to; from += vector.BatchRows {
		values := d.Decode(from, min(to, from+vector.BatchRows), scratch)
		dst = simd.SelectRange(dst, values, wanted.Low, wanted.High, first+uint32(from))
	}
	return dst
}

func (r Range) meets(other Range) bool { return other.High >= r.Low && other.Low <= r.High }

func (r Range) holds(other Range) bool { return other.Low >= r.Low && other.High <= r.High }

// Size returns the bytes of memory held.
func (d *Delta) Size() int64 {
	return int64(cap(d.data) + 24*len(d.miniblocks) + 16*len(d.ranges))
}

// Decode returns the values from up to to. They lie in *scratch, which it may grow.
func (d *Delta) Decode(from, to int, scratch *[]int64) []int64 {
	first, end := from/MiniblockValues, (to+MiniblockValues-1)/MiniblockValues
	*scratch = vector.Resized(*scratch, (end-first)*MiniblockValues)
	values := *scratch
	simd.DecodeMiniblocks(values, d.miniblocks[first:end], d.data)
	if d.wraps {
		for i, value := range values {
			values[i] = int64(int32(value-d.shift)) + d.shift
		}
	}
	return values[from%MiniblockValues:][:to-from]
}
