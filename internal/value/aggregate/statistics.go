package aggregate

import (
	"math"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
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
		function.Define(name+"(float8, float8) float8", overMoments(func(m *moments) (float64, bool) {
			value, defined := formula(m)
			return value, defined && m.n > 0
		}))
	}
}

func overMoments(formula func(m *moments) (value float64, defined bool)) function.Function {
	return function.Function{Associative: true, NewAccumulator: func(*function.Env, []types.Type) function.Accumulator {
		return &momentsOfGroups{formula: formula}
	}}
}

type momentsOfGroups struct {
	formula func(m *moments) (value float64, defined bool)
	groups  []moments
}

func (a *momentsOfGroups) Grow(groups int) { a.groups = grownStates(a.groups, groups) }
func (a *momentsOfGroups) Clear()          { a.groups = cleared(a.groups) }
func (a *momentsOfGroups) Size() int64     { return 48 * int64(cap(a.groups)) }

func (a *momentsOfGroups) Update(groups []uint32, args []*vector.Vector) error {
	ys, xs := args[0].Floats[:len(groups)], args[len(args)-1].Floats[:len(groups)]
	for i, group := range groups {
		m, x, y := &a.groups[group], xs[i], ys[i]
		n, sumX, sumY := m.n+1, m.x+x, m.y+y
		// An input that is not finite makes these NaN, from the first row on.
		dx, dy, weight := float64(x*n)-sumX, float64(y*n)-sumY, 1/(n*(m.n+float64(types.BoolInt(m.n == 0))))
		xx, yy := m.xx+float64(dx*dx*weight), m.yy+float64(dy*dy*weight)
		if all := sumX + sumY + xx + yy; all-all != 0 && (overflowed(x, m.x, sumX, xx) || overflowed(y, m.y, sumY, yy)) {
			return function.ErrFloatOverflow
		}
		m.n, m.x, m.y, m.xx, m.yy, m.xy = n, sumX, sumY, xx, yy, m.xy+float64(dx*dy*weight)
	}
	return nil
}

func overflowed(value, sumBefore, sum, squares float64) bool {
	return (math.IsInf(sum, 0) || math.IsInf(squares, 0)) && !math.IsInf(value, 0) && !math.IsInf(sumBefore, 0)
}

func (a *momentsOfGroups) Merge(groups []uint32, other function.Accumulator, from []uint32) error {
	source := other.(*momentsOfGroups).groups
	for i, group := range groups {
		a.groups[group].merge(&source[from[i]])
	}
	return nil
}

func (a *momentsOfGroups) Results(groups []uint32, out *vector.Vector) error {
	for _, group := range groups {
		if value, defined := a.formula(&a.groups[group]); defined {
			out.AppendFloat(value)
		} else {
			out.AppendNull()
		}
	}
	return nil
}

// moments holds sums, and sums of products of deviations, updated as Youngs and Cramer (1971) describe.
// With one argument, x and y are the same.
type moments struct {
	n, x, y, xx, yy, xy float64
}

func (m *moments) merge(o *moments) {
	switch {
	case m.n == 0:
		*m = *o
	case o.n > 0:
		dx, dy, n := m.x/m.n-o.x/o.n, m.y/m.n-o.y/o.n, m.n+o.n
		*m = moments{n, m.x + o.x, m.y + o.y, m.xx + o.xx + m.n*o.n*dx*dx/n, m.yy + o.yy + m.n*o.n*dy*dy/n, m.xy + o.xy + m.n*o.n*dx*dy/n}
	}
}

func (d dispersion) inexact(m *moments) (float64, bool) {
	result := m.xx / (m.n - float64(d.sample))
	if d.root {
		result = math.Sqrt(result)
	}
	return result, m.n > float64(d.sample)
}
