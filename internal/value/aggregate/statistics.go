package aggregate

import (
	"math"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	for names, kind := range map[string]dispersion{
		"var_pop": {}, "var_samp variance": {sample: 1}, "stddev_pop": {root: true}, "stddev_samp stddev": {sample: 1, root: true},
	} {
		function.DefineFor(function.IntegerTypes+" numeric", names+"($) numeric", fold[powerSums]{(*powerSums).add, (*powerSums).merge, kind.exact}.body())
		function.DefineFor("float4 float8", names+"($) float8", fold[moments]{(*moments).add, (*moments).merge, kind.inexact}.body())
	}
	for name, formula := range map[string]func(m *moments) (value float64, defined bool){
		"regr_sxx":       func(m *moments) (float64, bool) { return m.xx, true },
		"regr_syy":       func(m *moments) (float64, bool) { return m.yy, true },
		"regr_sxy":       func(m *moments) (float64, bool) { return m.xy, true },
		"regr_avgx":      func(m *moments) (float64, bool) { return m.x / m.n, true },
		"regr_avgy":      func(m *moments) (float64, bool) { return m.y / m.n, true },
		"covar_pop":      func(m *moments) (float64, bool) { return m.xy / m.n, true },
		"covar_samp":     func(m *moments) (float64, bool) { return m.xy / (m.n - 1), m.n > 1 },
		"corr":           func(m *moments) (float64, bool) { return m.xy / math.Sqrt(m.xx*m.yy), m.xx != 0 && m.yy != 0 },
		"regr_slope":     func(m *moments) (float64, bool) { return m.xy / m.xx, m.xx != 0 },
		"regr_intercept": func(m *moments) (float64, bool) { return (m.y - m.x*m.xy/m.xx) / m.n, m.xx != 0 },
		"regr_r2": func(m *moments) (float64, bool) {
			if m.yy == 0 {
				return 1, m.xx != 0
			}
			return m.xy * m.xy / (m.xx * m.yy), m.xx != 0
		},
	} {
		function.Define(name+"(float8, float8) float8", fold[moments]{(*moments).add, (*moments).merge, func(m *moments, _ *function.Call) (types.Value, error) {
			if value, defined := formula(m); defined && m.n > 0 {
				return types.FloatValue(value), nil
			}
			return types.Null, nil
		}}.body())
	}
}

// moments holds sums, and sums of products of deviations, updated as Youngs and Cramer (1971) describe.
// With one argument, x and y are the same.
type moments struct {
	n, x, y, xx, yy, xy float64
}

func (m *moments) add(c *function.Call) (int, error) {
	y, x := c.Args[0].Floats[c.Row], c.Args[len(c.Args)-1].Floats[c.Row]
	before := *m
	m.n, m.x, m.y = m.n+1, m.x+x, m.y+y
	// An input that is not finite makes these NaN, from the first row on.
	dx, dy, weight := float64(x*m.n)-m.x, float64(y*m.n)-m.y, 1/(m.n*max(before.n, 1))
	m.xx, m.yy, m.xy = m.xx+float64(dx*dx*weight), m.yy+float64(dy*dy*weight), m.xy+float64(dx*dy*weight)
	overflowed := func(value, sumBefore, sum, squares float64) bool {
		return (math.IsInf(sum, 0) || math.IsInf(squares, 0)) && !math.IsInf(value, 0) && !math.IsInf(sumBefore, 0)
	}
	if overflowed(x, before.x, m.x, m.xx) || overflowed(y, before.y, m.y, m.yy) {
		return 0, function.ErrFloatOverflow
	}
	return 0, nil
}

func (m *moments) merge(o *moments) int {
	switch {
	case m.n == 0:
		*m = *o
	case o.n > 0:
		dx, dy, n := m.x/m.n-o.x/o.n, m.y/m.n-o.y/o.n, m.n+o.n
		*m = moments{n, m.x + o.x, m.y + o.y, m.xx + o.xx + m.n*o.n*dx*dx/n, m.yy + o.yy + m.n*o.n*dy*dy/n, m.xy + o.xy + m.n*o.n*dx*dy/n}
	}
	return 0
}

// powerSums holds the exact sum of some numbers, and that of their squares.
type powerSums struct {
	count     int64
	notFinite bool
	// Numbers below 2^32 at the given scale go to the small sums, and all others to the large.
	scale                  int
	smallSum, smallSquares types.Int128
	sum, squares           types.Decimal
}

func (s *powerSums) add(c *function.Call) (int, error) {
	unscaled, scale, ok := function.ScaledAt(c.Args[0], c.Row)
	if s.count++; s.count == 1 && ok {
		s.scale = scale
	}
	if ok && scale == s.scale && (unscaled^unscaled>>63)>>32 == 0 {
		s.smallSum, s.smallSquares = s.smallSum.AddInt64(unscaled), s.smallSquares.Add(types.Mul128(unscaled, unscaled))
	} else if numeric := c.ArgText(0); types.IsFiniteNumeric(numeric) {
		d := types.DecimalOf(numeric)
		s.sum, s.squares = plusOptional(d, s.sum), plusOptional(d.Mul(d), s.squares)
	} else {
		s.notFinite = true
	}
	return 0, nil
}

func plusOptional(d, optional types.Decimal) types.Decimal {
	if optional.Unscaled == nil {
		return d
	}
	return d.Add(optional)
}

func (s *powerSums) totals() (sum, squares types.Decimal) {
	return plusOptional(types.Decimal{Unscaled: s.smallSum.Big(), Scale: s.scale}, s.sum),
		plusOptional(types.Decimal{Unscaled: s.smallSquares.Big(), Scale: 2 * s.scale}, s.squares)
}

func (s *powerSums) merge(other *powerSums) int {
	if s.count == 0 {
		*s = *other
		return 0
	}
	sum, squares := other.totals()
	s.count, s.notFinite = s.count+other.count, s.notFinite || other.notFinite
	s.sum, s.squares = plusOptional(sum, s.sum), plusOptional(squares, s.squares)
	return 0
}

// dispersion is a variance or, if root is set, a standard deviation. sample is 1 for that of a sample.
type dispersion struct {
	sample int64
	root   bool
}

func (d dispersion) exact(s *powerSums, _ *function.Call) (types.Value, error) {
	switch {
	case s.count <= d.sample:
		return types.Null, nil
	case s.notFinite:
		return types.BytesValue(types.NumericNaN), nil
	}
	sum, squares := s.totals()
	n := types.DecimalOfInt(s.count)
	result := n.Mul(squares).Sub(sum.Mul(sum))
	if result.Sign() == 0 {
		return types.BytesValue("0"), nil
	}
	if result = result.Div(n.Mul(types.DecimalOfInt(s.count - d.sample))); d.root {
		result = function.SqrtDecimal(result, result.Scale)
	}
	numeric, err := result.Numeric()
	return types.BytesValue(numeric), err
}

func (d dispersion) inexact(m *moments, _ *function.Call) (types.Value, error) {
	variance := m.xx / (m.n - float64(d.sample))
	switch {
	case m.n <= float64(d.sample):
		return types.Null, nil
	case d.root:
		return types.FloatValue(math.Sqrt(variance)), nil
	}
	return types.FloatValue(variance), nil
}
