package function

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// drawNumeric favours runs of 0 and 9, which make carries, halves and exact results.
func drawNumeric(random *rand.Rand, mostWhole, mostScale int) string {
	scale, alphabet := random.IntN(mostScale+1), []string{"0123456789", "0123456789", "09", "0005", "001"}[random.IntN(5)]
	digits := make([]byte, 1+random.IntN(scale+mostWhole))
	for i := range digits {
		digits[i] = alphabet[random.IntN(len(alphabet))]
	}
	d := types.DecimalOf(string(digits))
	if d.Scale = scale; random.IntN(4) == 0 {
		d = d.Neg()
	}
	return d.String()
}

func TestWideNumericsAgreeWithDecimals(t *testing.T) {
	type (
		wide  = func(a, b types.Wide) (types.Wide, bool)
		exact = func(a, b string) (string, error)
	)
	first := func(f func(types.Wide) (types.Wide, bool)) wide {
		return func(a, _ types.Wide) (types.Wide, bool) { return f(a) }
	}
	exactFirst := func(f func(string) (string, error)) exact { return func(a, _ string) (string, error) { return f(a) } }
	cutting := func(mode types.Rounding) wide {
		return func(a, b types.Wide) (types.Wide, bool) { return a.At(b.Scale, mode) }
	}
	exactCutting := func(f func(types.Decimal, int) types.Decimal) exact {
		return func(a, b string) (string, error) { return f(types.DecimalOf(a), types.DecimalOf(b).Scale).Numeric() }
	}
	for _, c := range []struct {
		name                string
		wide                wide
		exact               exact
		whole, scale, draws int
	}{
		{"+", types.Wide.Add, types.AddNumeric, 20, 22, 4000},
		{"*", types.Wide.Mul, types.MulNumeric, 12, 20, 4000},
		{"/", types.Wide.Div, types.DivNumeric, 18, 22, 10000},
		{"%", types.Wide.Rem, remainderNumeric, 20, 20, 4000},
		{"round", cutting(types.ToNearest), exactCutting(types.Decimal.Round), 18, 22, 3000},
		{"floor", cutting(types.Downward), exactCutting(floorDecimal), 18, 22, 3000},
		{"ceil", cutting(types.Upward), exactCutting(ceilDecimal), 18, 22, 1000},
		{"trunc", cutting(types.TowardZero), exactCutting(types.Decimal.Trunc), 18, 22, 1000},
		{"/ of words", types.Wide.Div, types.DivNumeric, 10, 9, 10000},
		{"sum", func(a, b types.Wide) (types.Wide, bool) { return types.SumOf([]types.Wide{a, b, b, b.Neg()}) }, types.AddNumeric, 20, 22, 4000},
		{"compare", func(a, b types.Wide) (types.Wide, bool) { return types.WideOf(int64(a.Compare(b)), 0), true }, func(a, b string) (string, error) {
			return strconv.Itoa(types.DecimalOf(a).Compare(types.DecimalOf(b))), nil
		}, 12, 34, 6000},
		{"ln near 1", first(lnWide), exactFirst(lnNumeric), 1, 3, 1000},
		{"sqrt", first(sqrtWide), exactFirst(sqrtNumeric), 18, 24, 4000},
		{"ln", first(lnWide), exactFirst(lnNumeric), 6, 24, 1000},
		{"log10", first(log10Wide), func(a, _ string) (string, error) { return logNumeric("10", a) }, 6, 22, 400},
		{"log", logWide, logNumeric, 4, 6, 400},
		{"exp", first(expWide), exactFirst(expNumeric), 2, 24, 1000},
		{"power", powerWide, powerNumeric, 2, 3, 2000},
	} {
		random, taken := rand.New(rand.NewPCG(2, 3)), 0
		for range c.draws {
			a, b := drawNumeric(random, c.whole, c.scale), drawNumeric(random, c.whole, c.scale)
			x, xFits := types.ParseWide([]byte(a))
			y, yFits := types.ParseWide([]byte(b))
			if got, ok := c.wide(x, y); ok && xFits && yFits {
				if want, err := c.exact(a, b); err != nil || got.String() != want {
					t.Fatalf("%s of %s and %s is %s, want %s, %v", c.name, a, b, got, want, err)
				}
				taken++
			}
		}
		if taken < c.draws/4 {
			t.Errorf("%s took only %d of %d", c.name, taken, c.draws)
		}
	}
}

func TestNumericsCompareAndConvertAsDecimals(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 5))
	for range 5000 {
		a, b := drawNumeric(random, 3, 3), drawNumeric(random, 3, 3)
		if got, want := types.CompareBytes(types.Numeric, []byte(a), []byte(b)), types.DecimalOf(a).Compare(types.DecimalOf(b)); got != want {
			t.Fatalf("%s compares with %s as %d, want %d", a, b, got, want)
		}
		f, digits := types.NumericToFloat(drawNumeric(random, 20, 3))*math.Pow10(-random.IntN(20)), 6+9*random.IntN(2)
		if w, ok := types.FloatToWide(f, digits); ok {
			out := vector.New(types.Numeric)
			if out.AppendWide(w); out.Value(0).Bytes != types.FloatToNumeric(f, digits) {
				t.Fatalf("%g is %s, want %s", f, w, types.FloatToNumeric(f, digits))
			}
		}
	}
}

func TestLogarithmsKeepWithinTheirError(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 7))
	for i := range 1500 {
		x := math.Ldexp(1+random.Float64(), random.IntN(250)-125)
		if i%3 == 0 {
			x = 1 + math.Ldexp(random.Float64()-0.5, -random.IntN(40))
		}
		got, want := preciseLn(x), bigLn(types.DecimalOf(strconv.FormatFloat(x, 'f', 180, 64)), 200)
		missed, _ := want.Sub(want, big.NewFloat(got.high)).Sub(want, big.NewFloat(got.low)).Float64()
		if math.Abs(missed) > min(twofoldError/2, 1e-22*math.Abs(got.high)) {
			t.Fatalf("ln(%g) is out by %g", x, missed)
		}
	}
}
