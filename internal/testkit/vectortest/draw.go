// Package vectortest draws columns for property tests: values at the edges of every column type, in the
// patterns that encodings and pruning treat differently.
package vectortest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// ColumnTypes has each type that a column can have, and each way in which one is stored.
var ColumnTypes = []types.Type{
	types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8,
	types.Numeric, types.NumericOf(9, 2), types.NumericOf(18, 4), types.NumericOf(38, 6), types.NumericOf(50, 20),
	types.Text, types.Varchar, types.Char, types.Of(types.CharOID).WithMod(4 + 40), types.Bytea,
	types.Date, types.Time, types.Timestamp, types.TimestampTZ, types.Interval, types.UUID,
	types.Of(types.InetOID), types.Of(types.VarbitOID), types.Of(types.NumRangeOID), types.Of(types.TSTZRangeOID), types.Of(types.TSVectorOID), enum,
	types.Of(types.Int4ArrayOID), types.Of(types.TextArrayOID), arrayOf(types.NumericOf(9, 2)),
	types.JSONB,
}

// enum has labels whose order is not that of their letters.
var enum = func() types.Type {
	def := types.Definition{OID: 1 << 20, Name: "drawn", Base: types.AnyEnumOID}
	for i := range 300 {
		rank, _ := types.RankAt(def.Labels, i)
		def.Labels = append(def.Labels, types.Label{Name: strconv.Itoa(i * 7 % 300), Rank: rank})
	}
	return types.Intern(def)
}()

var edges = map[types.OID][]string{
	types.AnyEnumOID:   {"0", "293"},
	types.InetOID:      {"0.0.0.0/0", "255.255.255.255", "10.1.2.3/8", "10.0.0.0/9", "::/0", "::ffff:1.2.3.4", "::1.2.3.4/120", "ffff::1/16"},
	types.VarbitOID:    {"", "0", "00", "1", strings.Repeat("1", 300)},
	types.NumRangeOID:  {"empty", "(,)", "[1.0,1.00]", "[1,1]", "(1,2)", "[1,2)", "(,0]", "[0,NaN]", "[-Infinity,)"},
	types.TSTZRangeOID: {"empty", "(,)", "[-infinity,infinity]", `["4714-11-24 00:00:00+00 BC",)`, "(2000-01-01,2000-01-02]"},
	types.TSVectorOID:  {"", "a:1A b", "'it''s':2,3"},
	types.BoolOID:      {"t", "f"},
	types.Int2OID:      {"0", "32767", "-32768"},
	types.Int4OID:      {"0", "2147483647", "-2147483648"},
	types.Int8OID:      {"0", "9223372036854775807", "-9223372036854775808", "4294967296"},
	types.Float4OID:    {"0", "-0", "NaN", "Infinity", "-Infinity", "1e-40"},
	types.Float8OID:    {"0", "-0", "NaN", "Infinity", "-Infinity", "1e308"},
	types.NumericOID:   {"0", "1.0", "1.00", "NaN", "Infinity", "-9999999.99", "99999999999999.9999", "-1e31", "1e29", "1e300"},
	types.TextOID: {
		"", " ", "a", "a ", "a\t", "é", strings.Repeat("é", 20), strings.Repeat("\U0010ffff", 9), strings.Repeat("\x1f", 30),
		strings.Repeat("\ud7ff", 12), strings.Repeat("long ", 60),
	},
	types.ByteaOID:     {`\x`, `\x00`, `\x` + strings.Repeat("ff", 40), `\x01` + strings.Repeat("ff", 40)},
	types.JSONBOID:     {"null", "[]", "{}", "1", "1.0", "-0.5", `""`, "true", `[1, "a"]`, `{"a": {"c": null}, "bb": [[]]}`},
	types.TimeOID:      {"00:00:00", "24:00:00"},
	types.IntervalOID:  {"0", "1 day", "24 hours", "-1 month", "30 days"},
	types.UUIDOID:      {"00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff"},
	types.DateOID:      {"infinity", "-infinity", "4714-11-24 BC", "5874897-12-31"},
	types.TimestampOID: {"infinity", "-infinity", "4714-11-24 00:00:00 BC", "294276-12-31 23:59:59"},
}

// Edge returns one of the awkward values of a type.
func Edge(random *rand.Rand, t types.Type) types.Value {
	if t.IsArray() {
		return edgeArray(random, t)
	}
	texts := edges[t.Base]
	switch {
	case t.IsString():
		texts = edges[types.TextOID]
	case t.Base == types.TimestampTZOID:
		texts = edges[types.TimestampOID]
	}
	for range 100 {
		if value, err := types.ParseText(nil, t, texts[random.IntN(len(texts))]); err == nil {
			return value
		}
	}
	panic(fmt.Sprintf("no edge value is a %s", t))
}

// Nth returns an ordinary value. Most types keep the order of n.
func Nth(t types.Type, n int64) types.Value {
	if t.IsArray() {
		return nthArray(t, n)
	}
	var text string
	switch t.Base {
	case types.BoolOID:
		return types.IntValue(n & 1)
	case types.Int2OID:
		return types.IntValue(int64(int16(n)))
	case types.Int4OID:
		return types.IntValue(int64(int32(n)))
	case types.Int8OID:
		return types.IntValue(n)
	case types.DateOID:
		return types.IntValue(n % 100_000)
	case types.TimeOID:
		return types.IntValue(n & math.MaxInt32)
	case types.TimestampOID, types.TimestampTZOID:
		return types.IntValue(n % 1_000_000 * 600_000_000)
	case types.Float4OID, types.Float8OID:
		return types.FloatValue(float64(float32(n) / 8))
	case types.NumericOID:
		text = string(types.AppendScaled(nil, n%1e9, 2))
	case types.IntervalOID:
		return types.Period{Micros: n}.Value()
	case types.JSONBOID:
		text = fmt.Sprintf(`{"n": %d}`, n)
	case types.AnyEnumOID:
		return types.IntValue(t.Labels()[uint64(n)%uint64(len(t.Labels()))].Rank)
	case types.InetOID:
		text = fmt.Sprintf("%d.%d.%d.%d", byte(n>>24), byte(n>>16), byte(n>>8), byte(n))
	case types.VarbitOID:
		text = fmt.Sprintf("x%08x", uint32(n))
	case types.NumRangeOID, types.TSTZRangeOID:
		low := types.Bound{Value: Nth(t.Subtype(), n), Included: true}
		return types.Range{Lower: low, Upper: types.Bound{Value: types.Value{Null: n%3 == 0, Int: low.Int, Bytes: low.Bytes}, Included: true}}.Pack(t)
	case types.UUIDOID:
		text = fmt.Sprintf("%032x", uint64(n))
	default:
		text = fmt.Sprintf("item-%06d", n)
	}
	value, err := types.ParseText(nil, t, text)
	if err != nil {
		panic(err)
	}
	return value
}

// Column returns a column that rises, wanders, repeats or scatters, with stretches of NULLs and of edge values.
func Column(random *rand.Rand, t types.Type, rows int) *vector.Vector {
	pick := func(choices ...int64) int64 { return choices[random.IntN(len(choices))] }
	n, stride, noise := pick(0, -500, 1e6, math.MaxInt32-3000), pick(0, 0, 1, 3, 200, -2), pick(1, 1, 4, 300, 1<<20, 1<<50)
	spacing, edgeOdds, nullOdds := pick(1, 1, 100_003), pick(math.MaxInt32, math.MaxInt32, 400, 3), pick(math.MaxInt32, 200, 2)
	v := vector.New(t)
	for v.Len() < rows {
		value, repeats := Nth(t, n+spacing*random.Int64N(noise)), 1
		switch n += stride; {
		case random.Int64N(nullOdds) == 0:
			value = types.Null
		case random.Int64N(edgeOdds) == 0:
			value = Edge(random, t)
		}
		if random.IntN(300) == 0 || value.Null && random.IntN(50) == 0 {
			repeats = random.IntN(300)
		}
		for range min(repeats, rows-v.Len()) {
			v.AppendValue(value)
		}
	}
	return v
}

// Texts spells each entry so that values that differ in any way, as 0 and -0 do, differ in their text.
func Texts(v *vector.Vector) []string {
	texts := slices.Repeat([]string{"(null)"}, v.Len())
	for i := range texts {
		if value := v.Value(i); !value.Null {
			texts[i] = types.Format(nil, v.Type, value)
		}
	}
	return texts
}
