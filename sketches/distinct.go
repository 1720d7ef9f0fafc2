package sketches

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
	"sync"

	"github.com/apache/datasketches-go/hll"
	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/frame"
)

const (
	// log2Registers is fixed, because the library merges sketches of different sizes wrongly.
	log2Registers = 12
	registers     = 1 << log2Registers
	// listedValues is over twice as many values as the library lists before it starts to keep registers.
	listedValues = registers / 4
	// boundDeviations is the distance of the bounds from the estimate, in standard errors.
	boundDeviations = 3
)

var distinctFormat = frame.Format{Kind: 'd', Version: 1}

// Distinct is a HyperLogLog sketch of 4,096 registers. It is all but exact up to a few hundred
// values; beyond that its standard error is 1.6%. The zero value is an empty sketch.
type Distinct struct {
	// mu makes reads safe: the library refreshes a merged sketch when it is first read.
	mu    sync.Mutex
	union hll.Union
	// floors holds a lower bound of each register. Most values of a long stream cannot raise
	// theirs, and checking here is several times faster than asking the library.
	floors *[registers]uint8
	added  int
}

// AddInt counts an integer.
func (d *Distinct) AddInt(value int64) {
	if d.floors != nil {
		register, rank := libraryCoupon(uint64(value))
		if rank <= d.floors[register] {
			return
		}
		d.floors[register] = rank
	}
	check(d.sketch().UpdateInt64(value))
	// A small sketch lists hashes instead of keeping registers, and must see every value.
	if d.added++; d.floors == nil && d.added%listedValues == 0 && d.Estimate() > listedValues {
		d.floors = new([registers]uint8)
	}
}

// AddString counts a string, the empty one included.
func (d *Distinct) AddString(value string) { d.AddInt(int64(xxh3.HashString(value))) }

// Merge adds everything that other has seen.
func (d *Distinct) Merge(other *Distinct) { check(d.sketch().UpdateSketch(other.result())) }

// Estimate returns the likely number of distinct values.
func (d *Distinct) Estimate() float64 { return must(d.result().GetEstimate()) }

// Bounds returns a range that holds the true number with 99.7% confidence.
func (d *Distinct) Bounds() (lower, upper float64) {
	result := d.result()
	return must(result.GetLowerBound(boundDeviations)), must(result.GetUpperBound(boundDeviations))
}

// Bytes returns the stored form.
func (d *Distinct) Bytes() []byte {
	return frame.Seal(append(distinctFormat.Start(), must(d.result().ToCompactSlice())...))
}

// ParseDistinct reads what [Distinct.Bytes] wrote.
func ParseDistinct(data []byte) (parsed *Distinct, err error) {
	r, err := distinctFormat.Open(data)
	if err != nil {
		return nil, err
	}
	defer func() {
		// The library panics on short input.
		if failure := recover(); failure != nil {
			parsed, err = nil, fmt.Errorf("%w: %v", ErrCorrupt, failure)
		}
	}()
	stored := bytes.Clone(r.Take(r.Len()))
	if !isAsWritten(stored) {
		return nil, fmt.Errorf("%w: distinct-count sketch of another size", ErrCorrupt)
	}
	sketch := must(hll.NewHllSketchFromSlice(stored, true))
	parsed = new(Distinct)
	check(parsed.sketch().UpdateSketch(sketch))
	return parsed, nil
}

// isAsWritten holds the library's header against the length, since the library allocates whatever the header asks for.
func isAsWritten(stored []byte) bool {
	const (
		log2RegistersAt, flagsAt, listedAt, modeAt, hashedAt = 3, 5, 6, 7, 8
		compact, list, set, full                             = 8, 0, 1, 2
	)
	if len(stored) <= modeAt || stored[log2RegistersAt] != log2Registers || hll.TgtHllType(stored[modeAt]>>2) != hll.TgtHllTypeHll8 {
		return false
	}
	switch isCompact := stored[flagsAt]&compact != 0; stored[modeAt] & 3 {
	case list:
		return isCompact && len(stored) == 8+4*int(stored[listedAt])
	case set:
		return isCompact && len(stored) >= 12 && len(stored) == 12+4*int(binary.LittleEndian.Uint32(stored[hashedAt:]))
	case full:
		return len(stored) == 40+registers
	}
	return false
}

func (d *Distinct) sketch() hll.Union {
	if d.union == nil {
		d.union = must(hll.NewUnion(log2Registers))
	}
	return d.union
}

// result returns a copy whose estimate is current. A union's own estimate is stale after a merge.
func (d *Distinct) result() hll.HllSketch {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.union == nil {
		return must(hll.NewHllSketch(log2Registers, hll.TgtHllTypeHll8))
	}
	return must(d.union.GetResult(hll.TgtHllTypeHll8))
}

// libraryCoupon returns the register and rank that the library derives for value: those of its
// 128-bit MurmurHash3 under the DataSketches seed, written out for an input of eight bytes.
func libraryCoupon(value uint64) (register uint64, rank uint8) {
	const seedWithLength = 9001 ^ 8
	low := bits.RotateLeft64(value*0x87c37b91114253d5, 31)*0x4cf5ad432745937f ^ seedWithLength + seedWithLength
	low, high := avalanche(low), avalanche(low+seedWithLength)
	low += high
	high += low
	return low % registers, uint8(min(bits.LeadingZeros64(high), 62) + 1)
}

// avalanche is MurmurHash3's finalizer.
func avalanche(x uint64) uint64 {
	x = (x ^ x>>33) * 0xff51afd7ed558ccd
	x = (x ^ x>>33) * 0xc4ceb9fe1a85ec53
	return x ^ x>>33
}
