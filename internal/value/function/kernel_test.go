package function

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func run(env *Env, name string, args ...*vector.Vector) (*vector.Vector, error) {
	argTypes := make([]types.Type, len(args))
	for i, arg := range args {
		argTypes[i] = arg.Type
	}
	f := Exact(name, argTypes...)
	out := vector.New(f.Result)
	return out, f.NewKernel(env)(args, args[0].Len(), out)
}

func constant(t types.Type, value types.Value, rows int) *vector.Vector {
	v := &vector.Vector{}
	v.Fill(t, value, rows)
	return v
}

func randomNumerics(random *rand.Rand, rows int) *vector.Vector {
	v, scale, shift := vector.New(types.Numeric), random.IntN(19), random.IntN(64)
	for range rows {
		v.AppendScaled(int64(random.Uint64())>>shift|1, scale)
	}
	switch random.IntN(4) {
	case 0:
		v.Repeat(rows)
	case 1:
		v.ToText()
	case 2:
		v.TryWide()
	}
	return v
}

func TestScaledArithmeticIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for name, exact := range map[string]func(a, b string) (string, error){
		"+": types.AddNumeric, "-": types.SubNumeric, "*": types.MulNumeric, "/": types.DivNumeric, "%": remainderNumeric,
	} {
		for range 5000 {
			a, b := randomNumerics(random, 3), randomNumerics(random, 3)
			out, err := run(nil, name, a, b)
			if err != nil {
				t.Fatal(err)
			}
			for row := range a.Len() {
				if want, _ := exact(a.Value(row).Bytes, b.Value(row).Bytes); out.Value(row).Bytes != want {
					t.Fatalf("%s %s %s = %s, want %s", a.Value(row).Bytes, name, b.Value(row).Bytes, out.Value(row).Bytes, want)
				}
			}
		}
	}
}

func TestLikeAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	spell := func(alphabet []rune, most int) string {
		text := make([]rune, random.IntN(most))
		for i := range text {
			text[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(text)
	}
	for range 3000 {
		pattern, texts := spell([]rune("aabé%%_"), 7), vector.New(types.Text)
		for range 30 {
			texts.AppendString(spell([]rune("abé"), 8))
		}
		oracle := regexp.MustCompile("^" + strings.NewReplacer("%", ".*", "_", ".").Replace(pattern) + "$")
		out, err := run(nil, "~~", texts, constant(types.Text, types.BytesValue(pattern), texts.Len()))
		for row := range texts.Len() {
			if want := oracle.Match(texts.Bytes(row)); err != nil || out.Value(row).IsTrue() != want {
				t.Fatalf("%q LIKE %q is not %v (%v)", texts.Bytes(row), pattern, want, err)
			}
		}
	}
}

func TestYearOfEveryNearDate(t *testing.T) {
	dates := vector.New(types.Date)
	for date := int64(-nearDates); date < nearDates; date++ {
		dates.AppendInt(date)
	}
	years, err := run(nil, "extract", constant(types.Text, types.BytesValue("year"), dates.Len()), dates)
	for row, date := range dates.Ints {
		if want := types.TimeFromTimestamp(date * types.MicrosPerDay).Year(); err != nil || years.Ints[row] != int64(want) {
			t.Fatalf("the year of day %d is not %d (%v)", date, want, err)
		}
	}
}

func TestLargeResultsDrawOnTheBudget(t *testing.T) {
	text, count := constant(types.Text, types.BytesValue("ab"), 100), constant(types.Int4, types.IntValue(500_000), 100)
	if _, err := run(&Env{Memory: memory.NewBudget(8 << 20)}, "repeat", text, count); !pgerr.Is(err, pgerr.OutOfMemory) {
		t.Fatalf("got %v, want the budget's refusal", err)
	}
}

func BenchmarkKernels(b *testing.B) {
	const rows = 2048
	random := rand.New(rand.NewPCG(3, 3))
	prices, counts, dates, comments := vector.New(types.Numeric), vector.New(types.Numeric), vector.New(types.Date), vector.New(types.Text)
	words := strings.Fields("carefully final deposits sleep slyly special pending requests among the ironic furious packages wake")
	for range rows {
		prices.AppendScaled(1+random.Int64N(200_000), 2)
		counts.AppendScaled(1+random.Int64N(20), 0)
		dates.AppendInt(-random.Int64N(2500))
		comment := ""
		for range 6 {
			comment += words[random.IntN(len(words))] + " "
		}
		comments.AppendString(comment)
	}
	text := func(s string) *vector.Vector { return constant(types.Text, types.BytesValue(s), rows) }
	for name, args := range map[string][]*vector.Vector{
		"-": {constant(types.Numeric, types.BytesValue("1"), rows), prices}, "*": {prices, prices}, "/": {prices, counts},
		"sqrt": {prices}, "ln": {prices}, "log": {prices}, "power": {prices, constant(types.Numeric, types.BytesValue("1.5"), rows)},
		"round": {prices}, "extract": {text("year"), dates},
		"~~":        {comments, text("%special%requests%")},
		"substring": {comments, constant(types.Int4, types.IntValue(1), rows), constant(types.Int4, types.IntValue(2), rows)},
	} {
		b.Run(name, func(b *testing.B) {
			argTypes := make([]types.Type, len(args))
			for i, arg := range args {
				argTypes[i] = arg.Type
			}
			f := Exact(name, argTypes...)
			kernel, out := f.NewKernel(nil), &vector.Vector{}
			for b.Loop() {
				if out.Reset(f.Result); kernel(args, rows, out) != nil {
					b.Fatal("the kernel failed")
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
		})
	}
}
