package page

import (
	"errors"
	"math"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

var errCode = errors.New("a code lies outside the dictionary")

func (c *Chunk) decodeCodes(p *Page, in contents, scratch *Scratch) error {
	dictionary, err := c.Dictionary()
	if err != nil {
		return err
	}
	codes := scratch.levels[:in.values]
	if err := encoding.DecodeCodes(codes, in.data); err != nil {
		return err
	}
	lowest, highest := simd.Extent(codes)
	if lowest < 0 || int(highest) >= dictionary.Len() {
		return errCode
	}
	p.shape.ResetLike(dictionary)
	p.codes = codeSummary{lowest: lowest, highest: highest}
	// Integers that lie close together are as small without the dictionary, and faster to read.
	least, greatest := int64(math.MinInt64), int64(math.MaxInt64)
	if dictionary.Kind == types.Int && dictionary.Len() <= min(len(codes), tableEntries) {
		least, greatest = simd.Extent(dictionary.Ints)
	}
	switch span := uint64(greatest - least); {
	case span <= math.MaxUint8:
		holdEntries(p, codes, dictionary.Ints, least, &scratch.table8)
	case span <= math.MaxUint16:
		holdEntries(p, codes, dictionary.Ints, least, &scratch.table16)
	case dictionary.Len() <= 1<<8:
		holdCodes[uint8](p, codes, dictionary)
	case dictionary.Len() <= 1<<16:
		holdCodes[uint16](p, codes, dictionary)
	default:
		holdCodes[uint32](p, codes, dictionary)
	}
	return nil
}

// tableEntries is the length of a table that any code of 16 bits can index without a check.
const tableEntries = 1 << 16

// holdEntries keeps what the codes stand for, as offsets from base.
func holdEntries[T simd.Narrow](p *Page, codes []int32, dictionary []int64, base int64, room **[tableEntries]T) {
	if *room == nil {
		*room = new([tableEntries]T)
	}
	table, entries := *room, encoding.Take[T](p.loan, int(p.End-p.First))
	simd.Reduce(table[:], dictionary, base)
	simd.LookUp(entries, codes, table, len(dictionary))
	p.values = &offsets[T]{spread(entries[:len(codes)], p.nulls), base}
}

// codeSummary says which codes a page has. Most pages lack a rare value, which their bounds seldom show.
type codeSummary struct {
	lowest, highest int32
	// present has a bit for each, if all are below presentCodes.
	present uint32
}

const presentCodes = 32

func (s codeSummary) mayMeet(wanted encoding.Range) bool {
	low, high := max(wanted.Low, int64(s.lowest)), min(wanted.High, int64(s.highest))
	return low <= high && (s.highest >= presentCodes || s.present>>low<<(presentCodes-1-high+low) != 0)
}

func holdCodes[T simd.Narrow](p *Page, codes []int32, dictionary *vector.Vector) {
	if p.codes.highest < presentCodes {
		p.codes.present = simd.Presence(codes)
	}
	p.Dictionary, p.values = dictionary, &coded[T]{offsets[T]{entries: narrowed[T](p, codes, 0)}, dictionary}
}
