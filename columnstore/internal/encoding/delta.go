package encoding

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"sort"

	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/vector"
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
	// rising says that no value is below the one before, so that miniblocks are found by a search of their starts.
	rising bool
	// ranges otherwise encloses each miniblock's values, unless they are too wide to tell much.
	ranges []Range
	narrow bool
	// end is where the encoding ends in data.
	end int
	// wraps marks 32-bit values whose sums may leave 32 bits, and must be cut back before the shift.
	wraps bool
	shift int64
}

var unknown = Range{math.MinInt64, math.MaxInt64}

// OpenDelta reads the headers of count values that are width bytes wide. Shift is added to each value.
func OpenDelta(data []byte, count, width int, shift int64) (*Delta, error) {
	return (&Delta{data: data, count: count, narrow: width == 4, shift: shift}).open(0)
}

// OpenUnsignedDelta is OpenDelta for unsigned 32-bit values. Each is read as the signed one 2^31 below it, and shifted back.
func OpenUnsignedDelta(data []byte, count int) (*Delta, error) {
	return (&Delta{data: data, count: count, narrow: true, shift: 1 << 31}).open(-1 << 31)
}

// open adds bias to the values before they are cut to their width.
func (d *Delta) open(bias int64) (*Delta, error) {
	if err := d.readHeaders(bias); err != nil {
		return nil, err
	}
	simd.ChainMiniblocks(d.miniblocks, d.data)
	if last := d.rangeOf(len(d.miniblocks) - 1); !d.rising || last == unknown || d.narrow && last.High > math.MaxInt32+d.shift {
		d.rising = false
		d.deriveRanges()
	}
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

func (d *Delta) readHeaders(bias int64) error {
	in := varints{data: d.data}
	blockSize, perBlock, total, first := in.unsigned(), in.unsigned(), in.unsigned(), in.signed()+bias
	if in.failed || total != uint64(d.count) || d.count == 0 || blockSize == 0 || blockSize > math.MaxInt32 ||
		perBlock == 0 || perBlock > blockSize || blockSize%(perBlock*MiniblockValues) != 0 {
		return errDeltaHeader
	}
	parts := int(blockSize / perBlock / MiniblockValues)
	d.miniblocks = make([]simd.Miniblock, (d.count+MiniblockValues-1)/MiniblockValues)
	d.miniblocks[0].Start, d.end = first+d.shift, in.offset
	if d.narrow {
		d.miniblocks[0].Start = int64(int32(first)) + d.shift
	}
	// Under these limits the sum of all deltas stays below 2^62, so rising values cannot wrap.
	const startBits, sumBits = 62, 61
	deltaBits := sumBits - bits.Len(uint(d.count))
	d.rising = d.miniblocks[0].Start < 1<<startBits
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
				d.rising = d.rising && uint64(minDelta)>>deltaBits == 0 && int(width) <= deltaBits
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

// deriveRanges bounds each miniblock from its header and start.
func (d *Delta) deriveRanges() {
	ranges := make([]Range, len(d.miniblocks))
	starts, widest := Range{math.MaxInt64, math.MinInt64}, 0
	for k := range d.miniblocks {
		m := &d.miniblocks[k]
		if d.narrow {
			m.Start = int64(int32(m.Start-d.shift)) + d.shift
		}
		starts = Range{min(starts.Low, m.Start), max(starts.High, m.Start)}
	}
	for k := range ranges {
		r := d.rangeOf(k)
		if d.narrow && (r.Low < math.MinInt32+d.shift || r.High > math.MaxInt32+d.shift) {
			r, d.wraps = unknown, true
		}
		if ranges[k] = r; r.Low < starts.Low && starts.High < r.High {
			widest++
		}
	}
	if widest <= len(ranges)/2 {
		d.ranges = ranges
	}
}

func (d *Delta) rangeOf(k int) Range {
	const safeBits = 56 // 32 deltas of this size, and as many minimums, cannot overflow
	m, steps := &d.miniblocks[k], int64(min(MiniblockValues, d.count-k*MiniblockValues)-1)
	if m.Width > safeBits || m.MinDelta > 1<<safeBits || m.MinDelta < -1<<safeBits {
		return unknown
	}
	greatestDelta := m.MinDelta + 1<<m.Width - 1
	r := Range{m.Start + steps*min(m.MinDelta, 0), m.Start + steps*max(greatestDelta, 0)}
	if r.Low > m.Start || r.High < m.Start {
		return unknown
	}
	// Values that never fall end no higher than the next start. If they wrapped on the way, that lies below this one,
	// unless they can have gone all the way round.
	if m.MinDelta >= 0 && k+1 < len(d.miniblocks) && (d.rising || !d.narrow || MiniblockValues*greatestDelta <= math.MaxUint32) {
		if next := d.miniblocks[k+1].Start; next >= m.Start {
			r.High = min(r.High, next)
		}
	}
	return r
}

// Skips reports whether the miniblocks' ranges are narrow enough to be of use.
func (d *Delta) Skips() bool { return d.rising || d.ranges != nil }

// Enclosure returns a range that holds every value, by the headers alone. The reader must be one that Skips.
func (d *Delta) Enclosure() Range {
	if d.rising {
		return Range{d.miniblocks[0].Start, d.rangeOf(len(d.miniblocks) - 1).High}
	}
	all := d.ranges[0]
	for _, r := range d.ranges {
		all = Range{min(all.Low, r.Low), max(all.High, r.High)}
	}
	return all
}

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
	if d.rising {
		return d.scanRising(dst, from, to, wanted, first, scratch)
	}
	if ranges == nil {
		scanned.Emitted = scanned.Consumed
		return d.filter(dst, from, to, wanted, first, scratch), scanned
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

// ScanRanges is ScanFiltered for any set of values. The reader must be one that Skips.
func (d *Delta) ScanRanges(dst []uint32, from, to int, wanted Ranges, first uint32, scratch *[]int64) ([]uint32, Scanned) {
	k, end := from/MiniblockValues, (to+MiniblockValues-1)/MiniblockValues
	scanned := Scanned{Consumed: int64(end - k)}
	for k < end {
		start, r := k, d.knownRange(k)
		meeting := wanted.Meeting(r)
		whole := len(meeting) == 1 && meeting[0].holds(r)
		for k++; whole && k < end && meeting[0].holds(d.knownRange(k)); {
			k++
		}
		low, high := max(from, start*MiniblockValues), min(to, k*MiniblockValues)
		switch {
		case len(meeting) == 0:
			continue
		case whole:
			dst = simd.AppendRun(dst, first+uint32(low), high-low)
		default:
			dst = meeting.selectIn(dst, d.Decode(low, high, scratch), first+uint32(low))
		}
		scanned.Emitted += int64(k - start)
	}
	return dst, scanned
}

func (d *Delta) knownRange(k int) Range {
	if d.rising {
		return d.rangeOf(k)
	}
	return d.ranges[k]
}

// scanRising decodes only the two miniblocks in which the wanted values begin and end.
func (d *Delta) scanRising(dst []uint32, from, to int, wanted Range, first uint32, scratch *[]int64) ([]uint32, Scanned) {
	k, end := from/MiniblockValues, (to+MiniblockValues-1)/MiniblockValues
	scanned := Scanned{Consumed: int64(end - k)}
	k += sort.Search(end-k, func(i int) bool { return d.rangeOf(k+i).High >= wanted.Low })
	end = k + sort.Search(end-k, func(i int) bool { return d.miniblocks[k+i].Start > wanted.High })
	if scanned.Emitted = int64(end - k); k == end {
		return dst, scanned
	}
	from, to = max(from, k*MiniblockValues), min(to, end*MiniblockValues)
	innerFrom := min(to, (k+1)*MiniblockValues)
	innerTo := max(innerFrom, (end-1)*MiniblockValues)
	dst = d.filter(dst, from, innerFrom, wanted, first, scratch)
	dst = simd.AppendRun(dst, first+uint32(innerFrom), innerTo-innerFrom)
	return d.filter(dst, innerTo, to, wanted, first, scratch), scanned
}

func (d *Delta) filter(dst []uint32, from, to int, wanted Range, first uint32, scratch *[]int64) []uint32 {
	for ; from < to; from += vector.BatchRows {
		values := d.Decode(from, min(to, from+vector.BatchRows), scratch)
		dst = simd.SelectRange(dst, values, wanted.Low, wanted.High, first+uint32(from))
	}
	return dst
}

// Detach makes the reader independent of the memory that it was opened on.
func (d *Delta) Detach() { d.data = Clone(d.data) }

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
