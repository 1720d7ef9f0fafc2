package page

import (
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// These decoders take the usual numbers straight to the form that is kept. They leave any other page undone, for form.Load.

// decodeDeltas keeps the encoding if it lets miniblocks be skipped. Scattered values take no more room as offsets,
// where any one of them can be fetched alone, and those that wander within a byte take less than the miniblocks' ranges.
func (c *Chunk) decodeDeltas(p *Page, in contents, rule form.Linear, scratch *Scratch) (done bool, err error) {
	stream := &scratch.stream
	if rule.Unsigned {
		err = stream.OpenUnsigned(in.data, in.values)
	} else {
		err = stream.Open(in.data, in.values, c.Form.Width, rule.Shift)
	}
	if err != nil {
		return false, err
	}
	if p.shape.ResetScaled(c.Form.Type, rule.Scale); !stream.Skips() {
		if distances, origin, ok := stream.DecodeAround(&scratch.levels); ok {
			return holdWords(p, distances, origin, rule, scratch), nil
		}
		return holdWords(p, stream.Decode(0, in.values, &scratch.words), 0, rule, scratch), nil
	}
	all := stream.Enclosure()
	// Headers overstate the span of the values by up to twice a miniblock's deltas.
	if !stream.Rises() && uint64(all.High-all.Low) <= 4*encoding.MiniblockValues*math.MaxUint8 {
		if distances, origin, ok := stream.DecodeAround(&scratch.levels); ok {
			if least, greatest := simd.Extent(distances); int64(greatest)-int64(least) <= math.MaxUint8 {
				return holdWords(p, distances, origin, rule, scratch), nil
			}
		}
	}
	if !rule.Covers(all.Low, all.High) {
		if all.Low, all.High = simd.Extent(stream.Decode(0, in.values, &scratch.words)); !rule.Covers(all.Low, all.High) {
			return false, nil
		}
	}
	p.values = newDeltas(stream.Detach(p.loan), rule, encoding.Range{Low: rule.Value(all.Low), High: rule.Value(all.High)}, in.nulls, in.values)
	return true, nil
}

func (c *Chunk) decodePlainIntegers(p *Page, in contents, rule form.Linear, scratch *Scratch) (done bool) {
	if p.shape.ResetScaled(c.Form.Type, rule.Scale); c.Form.Width == 4 {
		stored, ok := encoding.PlainWords[int32](in.data, in.values)
		return ok && !rule.Unsigned && holdWords(p, stored, rule.Shift, rule, scratch)
	}
	stored, ok := encoding.PlainWords[int64](in.data, in.values)
	return ok && holdWords(p, stored, rule.Shift, rule, scratch)
}

func (c *Chunk) decodePlainDoubles(p *Page, in contents) (done bool) {
	stored, ok := encoding.PlainWords[float64](in.data, in.values)
	if done = ok && c.Form.Physical == format.Double && !c.Form.IsRecast(); done {
		p.hold(&vector.Vector{Type: c.Form.Type, Kind: types.Float, Floats: encoding.Copy(p.loan, stored, int(p.End-p.First)-len(stored))})
	}
	return done
}

// holdWords keeps the values of the words that lie at some distances from an origin, if the rule covers them.
func holdWords[W simd.Word](p *Page, distances []W, origin int64, rule form.Linear, scratch *Scratch) (done bool) {
	least, greatest := simd.Extent(distances)
	low, lowFits := types.AddInt64(origin, int64(least))
	high, highFits := types.AddInt64(origin, int64(greatest))
	switch {
	case !lowFits || !highFits || !rule.Covers(low, high):
		return false
	case rule.KeepsUnit():
		holdIntegers(p, distances, least, greatest, origin)
	default:
		scratch.spread = vector.Resized(scratch.spread, len(distances))
		addTo(scratch.spread, distances, origin)
		rule.Convert(scratch.spread)
		holdIntegers(p, scratch.spread, rule.Value(low), rule.Value(high), 0)
	}
	return true
}

// holdIntegers keeps the values that lie at some distances from an origin, given the least and the greatest of those.
func holdIntegers[W simd.Word](p *Page, distances []W, least, greatest W, origin int64) {
	switch base, span := origin+int64(least), uint64(int64(greatest)-int64(least)); {
	case span <= math.MaxUint8:
		p.values = &offsets[uint8]{narrowed[uint8](p, distances, least), base}
	case span <= math.MaxUint16:
		p.values = &offsets[uint16]{narrowed[uint16](p, distances, least), base}
	case span <= math.MaxUint32:
		p.values = &offsets[uint32]{narrowed[uint32](p, distances, least), base}
	default:
		all := &vector.Vector{}
		all.ResetLike(&p.shape)
		all.Ints = encoding.Take[int64](p.loan, int(p.End-p.First))[:len(distances)]
		addTo(all.Ints, distances, origin)
		all.Ints = spread(all.Ints, p.nulls)
		p.values = flat{all}
	}
}

func addTo[W simd.Word](dst []int64, distances []W, origin int64) {
	if words, ok := any(distances).([]int64); ok && origin == 0 {
		copy(dst, words)
		return
	}
	dst = dst[:len(distances)]
	for i, distance := range distances {
		dst[i] = origin + int64(distance)
	}
}

// narrowed returns each value less base, with an entry for each row of the page.
func narrowed[T simd.Narrow, W simd.Word](p *Page, values []W, base W) []T {
	entries := encoding.Take[T](p.loan, int(p.End-p.First))[:len(values)]
	simd.Reduce(entries, values, base)
	return spread(entries, p.nulls)
}
