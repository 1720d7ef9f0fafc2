package encoding

import (
	"math"
	"sort"

	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// MiniblockValues is the smallest miniblock that Parquet allows. Larger ones are read as several.
const MiniblockValues = simd.MiniblockValues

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
	// ranges otherwise encloses each miniblock's values. It is empty if they are too wide to tell much.
	ranges []Range
	narrow bool
	// end is where the encoding ends in data.
	end int
	// wraps marks 32-bit values whose sums may leave 32 bits, and must be cut back before the shift.
	wraps bool
	shift int64
}

var unknown = Range{math.MinInt64, math.MaxInt64}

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
func (d *Delta) Skips() bool { return d.rising || len(d.ranges) > 0 }

// Rises reports whether no value is below the one before.
func (d *Delta) Rises() bool { return d.rising }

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
	if len(ranges) == 0 {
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
	if k == end || d.miniblocks[k].Start > wanted.High || d.rangeOf(end-1).High < wanted.Low {
		return dst, scanned
	}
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

// Detach returns a copy that shares no memory with d, or with the data that d was opened on.
func (d *Delta) Detach(loan *Loan) *Delta {
	own := *d
	own.data, own.miniblocks, own.ranges = Copy(loan, d.data, Padding), Copy(loan, d.miniblocks, 0), Copy(loan, d.ranges, 0)
	return &own
}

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

// DecodeAround returns every value as its distance from an origin, if the headers show that 32 bits hold those.
// They lie in *scratch, which it may grow.
func (d *Delta) DecodeAround(scratch *[]int32) (distances []int32, origin int64, ok bool) {
	if origin = d.shift; !d.narrow {
		all := d.looseEnclosure()
		if uint64(all.High-all.Low) > math.MaxUint32 {
			return nil, 0, false
		}
		origin = all.Low - math.MinInt32
	}
	*scratch = vector.Resized(*scratch, len(d.miniblocks)*MiniblockValues)
	simd.DecodeLowHalves(*scratch, d.miniblocks, d.data, origin)
	return (*scratch)[:d.count], origin, true
}

// looseEnclosure holds every value. It takes less work than the range of each miniblock.
func (d *Delta) looseEnclosure() Range {
	const safeBits = 56
	starts, least, widest := Range{math.MaxInt64, math.MinInt64}, Range{}, uint32(0)
	for k := range d.miniblocks {
		m := &d.miniblocks[k]
		starts = Range{min(starts.Low, m.Start), max(starts.High, m.Start)}
		least, widest = Range{min(least.Low, m.MinDelta), max(least.High, m.MinDelta)}, max(widest, m.Width)
	}
	if widest > safeBits || !(Range{-1 << safeBits, 1 << safeBits}).holds(least) || !(Range{math.MinInt64 / 4, math.MaxInt64 / 4}).holds(starts) {
		return unknown
	}
	return Range{starts.Low + MiniblockValues*least.Low, starts.High + MiniblockValues*(least.High+1<<widest)}
}
