package aggregate

import (
	"cmp"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	for names, kind := range map[string]dispersion{
		"var_pop": {}, "var_samp variance": {sample: 1}, "stddev_pop": {root: true}, "stddev_samp stddev": {sample: 1, root: true},
	} {
		function.DefineFor(function.IntegerTypes+" numeric", names+"($) numeric", function.Function{
			Associative: true, TakesWide: true,
			NewAccumulator: func(*function.Env, []types.Type) function.Accumulator { return &powerSums{dispersion: kind} },
		})
		function.DefineFor("float4 float8", names+"($) float8", overMoments(kind.inexact))
	}
}

// dispersion is a variance or, if root is set, a standard deviation. sample is 1 for that of a sample.
type dispersion struct {
	sample int64
	root   bool
}

// powerSums holds for each group the exact sum of some numbers, and that of their squares.
// Numbers below 2^32 at the scale that it first met go into the small sums, which cannot wrap. All others go into the rest.
type powerSums struct {
	dispersion
	firstScale
	small []smallPowers
	rest  []exactPowers
}

type smallPowers struct {
	count        int64
	sum, squares types.Int128
}

type exactPowers struct {
	count        int64
	sum, squares exactTotal
}

func (a *powerSums) Grow(groups int) { a.small = grownStates(a.small, groups) }

func (a *powerSums) Clear() {
	a.small, a.rest, a.firstScale = cleared(a.small), cleared(a.rest), firstScale{}
}

func (a *powerSums) Size() int64 {
	return 40*int64(cap(a.small)) + 104*int64(cap(a.rest))
}

func (a *powerSums) restOf(group uint32) *exactPowers {
	a.rest = grownStates(a.rest, int(group)+1)
	return &a.rest[group]
}

func (a *powerSums) Update(groups []uint32, args []*vector.Vector) error {
	values := args[0]
	if values.Kind == types.Int && function.Magnitudes(values.Ints)>>32 == 0 && a.takesScale(values.Scale) {
		for i, value := range values.Ints[:len(groups)] {
			s := &a.small[groups[i]]
			s.count, s.sum, s.squares = s.count+1, s.sum.AddInt64(value), s.squares.Add(types.Mul128(value, value))
		}
		return nil
	}
	for row, group := range groups {
		if err := a.restOf(group).addEntry(values, row); err != nil {
			return err
		}
	}
	return nil
}

func (p *exactPowers) addEntry(values *vector.Vector, row int) error {
	p.count++
	if w, ok := values.Wide(row); ok {
		if square, ok := w.Mul(w); ok {
			return cmp.Or(p.sum.add(w), p.squares.add(square))
		}
	}
	numeric := values.Value(row).Bytes
	if values.Kind == types.Int {
		numeric = types.WideOf(values.Ints[row], values.Scale).String()
	}
	square, err := types.MulNumeric(numeric, numeric)
	return cmp.Or(err, p.sum.addLarge(numeric), p.squares.addLarge(square))
}

// addTo adds all that a group holds to p.
func (a *powerSums) addTo(p *exactPowers, group uint32) (err error) {
	if s := &a.small[group]; s.count > 0 {
		p.count += s.count
		err = cmp.Or(p.sum.addInt128(s.sum, a.scale), p.squares.addInt128(s.squares, 2*a.scale))
	}
	if a.hasRest(group) {
		rest := &a.rest[group]
		p.count += rest.count
		err = cmp.Or(err, p.sum.addTotal(&rest.sum), p.squares.addTotal(&rest.squares))
	}
	return err
}

func (a *powerSums) hasRest(group uint32) bool {
	return int(group) < len(a.rest) && a.rest[group].count > 0
}

func (a *powerSums) Merge(groups []uint32, other function.Accumulator, from []uint32) error {
	source := other.(*powerSums)
	sameScale := !source.scaleKnown || a.takesScale(source.scale)
	for i, group := range groups {
		if sameScale && !source.hasRest(from[i]) {
			s, more := &a.small[group], &source.small[from[i]]
			s.count, s.sum, s.squares = s.count+more.count, s.sum.Add(more.sum), s.squares.Add(more.squares)
		} else if err := source.addTo(a.restOf(group), from[i]); err != nil {
			return err
		}
	}
	return nil
}

func (a *powerSums) Results(groups []uint32, out *vector.Vector) error {
	for _, group := range groups {
		var p exactPowers
		if err := a.addTo(&p, group); err != nil {
			return err
		}
		if p.count <= a.sample {
			out.AppendNull()
		} else if result, ok := a.wide(&p); ok {
			out.AppendWide(result)
		} else if numeric, err := a.exact(&p); err != nil {
			return err
		} else {
			out.AppendValue(types.BytesValue(numeric))
		}
	}
	return nil
}

func (d dispersion) wide(p *exactPowers) (result types.Wide, ok bool) {
	n := types.WideOf(p.count, 0)
	squares, squaresFit := n.Mul(p.squares.small)
	square, squareFits := p.sum.small.Mul(p.sum.small)
	if !squaresFit || !squareFits || p.sum.large != "" || p.squares.large != "" {
		return result, false
	}
	if result, ok = squares.Sub(square); !ok || result.Sign() == 0 {
		return types.Wide{}, ok
	}
	divisor, _ := n.Mul(types.WideOf(p.count-d.sample, 0)) // any two int64s fit
	if result, ok = result.Div(divisor); ok && d.root {
		return result.Sqrt(result.Scale)
	}
	return result, ok
}

func (d dispersion) exact(p *exactPowers) (string, error) {
	sumText, sumErr := p.sum.numeric()
	squaresText, squaresErr := p.squares.numeric()
	if err := cmp.Or(sumErr, squaresErr); err != nil || !types.IsFiniteNumeric(sumText) {
		return types.NumericNaN, err
	}
	n, sum := types.DecimalOfInt(p.count), types.DecimalOf(sumText)
	result := n.Mul(types.DecimalOf(squaresText)).Sub(sum.Mul(sum))
	if result.Sign() <= 0 {
		return "0", nil
	}
	if result = result.Div(n.Mul(types.DecimalOfInt(p.count - d.sample))); d.root {
		result = function.SqrtDecimal(result, result.Scale)
	}
	return result.Numeric()
}
