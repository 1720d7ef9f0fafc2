package types

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

var testedTypes = []Type{Bool, Int2, Int8, Float4, Float8, Numeric, Text, Char, Bytea, Date, Time, Timestamp, TimestampTZ, Interval, UUID,
	Of(Int4ArrayOID), Of(TextArrayOID), Of(Float8ArrayOID), Of(TSVectorOID), Of(TSQueryOID)}

func randomValue(random *rand.Rand, t Type) Value {
	anySize := func() int64 { return int64(random.Uint64()) >> random.IntN(64) }
	spell := func(length int, alphabet ...string) (text string) {
		for range length {
			text += alphabet[random.IntN(len(alphabet))]
		}
		return text
	}
	switch t.Base {
	case BoolOID:
		return IntValue(anySize() & 1)
	case Int2OID, Int4OID, Int8OID:
		return IntValue(anySize() >> (64 - 8*t.Info().Length))
	case Float4OID:
		return FloatValue(float64(math.Float32frombits(random.Uint32())))
	case Float8OID:
		return FloatValue([]float64{math.Float64frombits(random.Uint64()), float64(anySize()) / 8, math.NaN(), math.Inf(-1), 0}[random.IntN(5)])
	case NumericOID:
		finite := Decimal{new(big.Int).Mul(big.NewInt(anySize()), big.NewInt(anySize())), random.IntN(30)}.String()
		return BytesValue([]string{finite, finite, finite, NumericNaN, NumericInfinity, "0.00"}[random.IntN(6)])
	case DateOID:
		return IntValue(max(MinDate, min(anySize()>>32, MaxDate)))
	case TimeOID:
		return IntValue(random.Int64N(MicrosPerDay + 1))
	case TimestampOID, TimestampTZOID:
		return IntValue(max(MinTimestamp, min(anySize(), MaxTimestamp)))
	case IntervalOID:
		return Period{int32(anySize() >> 33), int32(anySize() >> 33), anySize() >> 1}.Value()
	case ByteaOID:
		return BytesValue(spell(random.IntN(5), "\x00", "\x01", "\xff", `\`))
	case UUIDOID:
		return BytesValue(spell(16, "\x00", "\x9a", "\xff"))
	case TSVectorOID:
		value, _ := ParseText(nil, t, spell(random.IntN(4), "a ", "é:1,5B ", `'x\\ ''y':16383A `, "cat:2C "))
		return value
	case TSQueryOID:
		value, _ := ParseText(nil, t, "é:*AD"+spell(random.IntN(4), " & b", " | !c:B", " <-> (d | e)", " <300> f"))
		return value
	case TextOID, CharOID:
		return BytesValue(spell(random.IntN(4), "a", " ", "é", `"`, `\`, ",", "{", "NULL", "\t"))
	}
	elements := make([]Value, random.IntN(4))
	for i := range elements {
		if elements[i] = Null; random.IntN(4) > 0 {
			elements[i] = randomValue(random, t.Element())
		}
	}
	array := Array{Lower: random.Int32N(3), Elements: elements}
	for len(elements) > 0 && random.IntN(3) == 0 && len(array.Inner) < 2 {
		array.Inner = append(array.Inner, Dimension{Lower: random.Int64N(3) - 1, Length: 1 + random.Int64N(2)})
	}
	array.Elements = slices.Repeat(elements, array.Stride())
	return array.Pack(t)
}

func TestTextFormsReadBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	zone, err := LoadZone("europe/dublin")
	if err != nil {
		t.Fatal(err)
	}
	for _, env := range []*Env{{}, {Location: zone, IntervalStyle: ISOIntervals, EscapeBytea: true, DateOrder: DMY},
		{IntervalStyle: VerboseIntervals, DateOrder: YMD}, {IntervalStyle: StandardIntervals}} {
		for _, typ := range testedTypes {
			for range 500 {
				value := randomValue(random, typ)
				text := Format(env, typ, value)
				if back, err := ParseText(env, typ, text); err != nil || Compare(typ, value, back) != 0 || Format(env, typ, back) != text {
					t.Fatalf("%s %q read back as %q (%v)", typ, text, Format(env, typ, back), err)
				}
			}
		}
	}
}

func TestKeysSortAsValuesCompare(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, typ := range testedTypes {
		for range 2000 {
			a, b := randomValue(random, typ), randomValue(random, typ)
			if order := bytes.Compare(AppendKey(nil, typ, a), AppendKey(nil, typ, b)); order != Compare(typ, a, b) {
				t.Fatalf("%s: the keys of %s and %s are out of order", typ, Format(nil, typ, a), Format(nil, typ, b))
			}
			if typ.Base == NumericOID && IsFiniteNumeric(a.Bytes) && IsFiniteNumeric(b.Bytes) &&
				Compare(typ, a, b) != DecimalOf(a.Bytes).Compare(DecimalOf(b.Bytes)) {
				t.Fatalf("%s and %s compare wrongly", a.Bytes, b.Bytes)
			}
		}
	}
}

// FuzzParseText checks that any text is either refused with a SQLSTATE, or gives a value that reads back.
func FuzzParseText(f *testing.F) {
	for _, seed := range []string{"Jan 8 99 04:05 PM PST", "1999-01-08T04:05:06.7+03:30 BC", "J2451187.5", "P1Y2M3DT4H5M6.5S", "-1-2 +3 4:05 ago",
		`[0:1]={"a\"",NULL}`, "1_0.5e-3", `\x00ff`, "a:1A,2 'b c'", "!(a | b:*) <2> c", "1999.008 utc+3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, typ := range testedTypes {
			value, err := ParseText(nil, typ, text)
			if pgerr.Is(err, pgerr.InternalError) {
				t.Fatalf("%s %q: %v", typ, text, err)
			} else if err != nil {
				continue
			}
			if back, err := ParseText(nil, typ, Format(nil, typ, value)); err != nil || Compare(typ, value, back) != 0 {
				t.Fatalf("%s %q does not read back (%v)", typ, text, err)
			}
		}
	})
}

// FuzzParseBinary checks that any bytes are either refused with a SQLSTATE, or give a value that reads back in both forms.
func FuzzParseBinary(f *testing.F) {
	for typ, text := range map[Type]string{
		Numeric: "-12345.678", Interval: "1 mon 2 days 3:04", Date: "2020-01-02", Float8: "1.5", Of(TSVectorOID): "a:1A b", Of(TSQueryOID): "!a <2> b:*",
		Text: "é", Of(Int4ArrayOID): "{1,NULL}", Of(TextArrayOID): "{a}",
	} {
		value, err := ParseText(nil, typ, text)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(AppendBinary(nil, typ, value))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, typ := range testedTypes {
			value, err := ParseBinary(typ, data)
			if pgerr.Is(err, pgerr.InternalError) {
				t.Fatalf("%s %q: %v", typ, data, err)
			} else if err != nil {
				continue
			}
			if back, err := ParseBinary(typ, AppendBinary(nil, typ, value)); err != nil || Compare(typ, value, back) != 0 {
				t.Fatalf("%s %q does not read back (%v)", typ, data, err)
			}
			if back, err := ParseText(nil, typ, Format(nil, typ, value)); err != nil || Compare(typ, value, back) != 0 {
				t.Fatalf("%s %q does not read back from %s (%v)", typ, data, Format(nil, typ, value), err)
			}
		}
	})
}
