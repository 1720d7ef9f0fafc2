package form

import (
	"math"
	"slices"
	"time"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// ratio turns a count of a stored unit into one of the type's own, rounding down. One of its parts is 1.
type ratio struct{ multiplier, divisor int64 }

// ratio compares the unit in which times are stored with the day of a date, or the microsecond of other types.
func (f Form) ratio() ratio {
	own := time.Microsecond
	if f.Type.Base == types.DateOID {
		own = 24 * time.Hour
	}
	if f.conversion != fromUnit {
		return ratio{1, 1}
	}
	return ratio{int64(max(f.unit/own, 1)), int64(max(own/f.unit, 1))}
}

func (r ratio) apply(count int64) (_ int64, fits bool) {
	count, _ = types.FloorDiv(count, r.divisor)
	return types.MulInt64(count, r.multiplier)
}

// Convert applies the ratio in place, to counts whose results fit.
func (r ratio) Convert(counts []int64) {
	const nanosPerMicro = 1000
	switch {
	case r.multiplier > 1:
		for i := range counts {
			counts[i] *= r.multiplier
		}
	case r.divisor == nanosPerMicro: // the compiler multiplies in place of dividing by a constant
		for i, count := range counts {
			counts[i], _ = types.FloorDiv(count, nanosPerMicro)
		}
	case r.divisor > 1:
		for i, count := range counts {
			counts[i], _ = types.FloorDiv(count, r.divisor)
		}
	}
}

// counting returns the form whose integers count a unit of time.
func (f Form) counting(t types.Type, unit time.Duration) Form {
	f.Type, f.conversion, f.unit = t, fromUnit, unit
	if unit == time.Microsecond && t.Base != types.IntervalOID {
		f.conversion, f.unit = asStored, 0
	}
	return f
}

// Counting returns the form of integers that count a unit of time, though Parquet's own schema does not say so.
// The result can still be read [Form.As] the types that f can.
func (f Form) Counting(t types.Type, unit time.Duration) Form {
	if f.Width < 8 && t.Base != types.TimeOID {
		return f
	}
	noted := f.counting(t, unit)
	noted.unnoted = &f
	return noted
}

// InNanoseconds reports times that are stored more finely than they are loaded.
func (f Form) InNanoseconds() bool {
	return f.conversion == fromInt96 || f.conversion == fromUnit && f.unit == time.Nanosecond
}

// IsPlainInteger reports signed integers that Parquet's schema gives no other meaning.
func (f Form) IsPlainInteger() bool {
	return f.IsInteger() && f.conversion == asStored && !f.unordered && !f.Untyped && (f.Type == types.Int4 || f.Type == types.Int8)
}

// beyondRange is a stored time that no type can hold.
const beyondRange = -math.MaxInt64 + 1

func isInfinite(stored int64) bool { return stored == math.MaxInt64 || stored <= -math.MaxInt64 }

// convertUnit changes the unit of times in place.
func (f Form) convertUnit(counts []int64) {
	r := f.ratio()
	if limit := math.MaxInt64 / r.multiplier; len(counts) == 0 || -limit < slices.Min(counts) && slices.Max(counts) < limit {
		r.Convert(counts)
		return
	}
	for i, count := range counts {
		switch converted, fits := r.apply(count); {
		case isInfinite(count):
		case fits:
			counts[i] = converted
		default:
			counts[i] = beyondRange
		}
	}
}

// loadDurations gives intervals without days, since a day need not last 24 hours.
func (f Form) loadDurations(counts []int64) (*vector.Vector, error) {
	v, r := vector.New(types.Interval), f.ratio()
	for _, count := range counts {
		micros, fits := r.apply(count)
		if !fits {
			return nil, types.ErrIntervalRange
		}
		v.AppendBuilt(types.Period{Micros: micros}.Append(v.Data))
	}
	return v, nil
}
