package form

import (
	"math"

	"github.com/winnowdb/winnow/internal/value/types"
)

// Linear is the simple case of Load for integers, which keeps their order, so that they can be filtered as they are stored.
// A stored integer plus Shift is a word. A word in the type's own unit is a value, which is read at Scale if it is a numeric.
type Linear struct {
	Shift int64
	Scale int
	// Unsigned marks 32-bit integers whose top bit is no sign.
	Unsigned bool

	ratio
	// The rule holds for the values from least to greatest. Others are infinite, NaN or out of range, and need Load.
	least, greatest int64
}

// Linear returns the rule for a form, if it has one.
func (f Form) Linear() (Linear, bool) {
	if !f.IsInteger() || f.source != nil || f.Type.Base == types.IntervalOID {
		return Linear{}, false
	}
	l := Linear{Scale: f.scale, Unsigned: f.conversion == fromUnsigned32, ratio: f.ratio()}
	l.least, l.greatest = f.finiteRange()
	switch {
	case f.conversion == fromUnsigned64:
		l.least = 0
	case f.precision > 0:
		l.greatest = min(l.greatest, f.narrowNaN()-1)
	case f.Type.Base == types.DateOID:
		l.Shift = -epochDays * l.divisor
	case f.isTimestamp():
		l.Shift, l.greatest = -epochMicros/l.multiplier*l.divisor, min(l.greatest, firstFarTimestamp-1)
	}
	if l.divisor > 1 {
		// Past these, a word would overflow or stand for an infinity.
		l.least, l.greatest = max(l.least, math.MinInt64/l.divisor+1), min(l.greatest, (math.MaxInt64+l.Shift)/l.divisor-1)
	}
	return l, true
}

// KeepsUnit reports whether each covered word is its own value.
func (l *Linear) KeepsUnit() bool { return l.ratio == ratio{1, 1} }

// Covers reports whether the rule holds for the words from low to high.
func (l *Linear) Covers(low, high int64) bool {
	first, last := l.Words(l.least, l.greatest)
	return first <= low && high <= last
}

// Words returns the covered words whose values lie from low to high. If there are none, first is above last.
func (l *Linear) Words(low, high int64) (first, last int64) {
	if low, high = max(low, l.least), min(high, l.greatest); low > high {
		return 1, 0
	}
	first, rest := types.FloorDiv(low*l.divisor, l.multiplier)
	last, _ = types.FloorDiv(high*l.divisor+l.divisor-1, l.multiplier)
	return first + min(rest, 1), last
}

// Value returns that of a covered word.
func (l *Linear) Value(word int64) int64 {
	value, _ := l.apply(word)
	return value
}
