package nested

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/columnstore/internal/page"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func groupOf(name string, repetition format.FieldRepetitionType, children int32, logical format.LogicalTypeValue) meta.Element {
	e := meta.Element{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(children)}
	if logical != nil {
		e.LogicalType.Set(format.LogicalType{Value: logical})
	}
	return e
}

func scalarOf(name string, repetition format.FieldRepetitionType, physical format.Type) meta.Element {
	return meta.Element{Name: name, RepetitionType: thrift.New(repetition), Type: thrift.New(physical)}
}

func mustParse(t testing.TB, elements ...meta.Element) *Column {
	t.Helper()
	c, err := Parse(elements)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func assembleOne(c *Column, leaves ...page.Entries) (string, error) {
	held, all := memory.NewBudget(1<<30).NewReservation(), make([]Entries, len(leaves))
	defer held.Release()
	for i, entries := range leaves {
		all[i] = Entries{entries}
	}
	values, err := c.Assemble(all, 1, nil, &held)
	if err != nil {
		return "", err
	}
	return types.Format(nil, values.Type, values.Value(0)), nil
}

// Of all the levels that two leaves could have, just those that stand for a value are taken, and each for another.
func TestOnlyLevelsThatAgreeGiveAValue(t *testing.T) {
	c := mustParse(t, groupOf("items", format.Optional, 1, &format.ListType{}), groupOf("list", format.Repeated, 1, nil),
		groupOf("element", format.Optional, 2, nil), scalarOf("a", format.Optional, format.Int32), scalarOf("b", format.Optional, format.Int32))
	ones := vector.FromValues(types.Int4, types.IntValue(1), types.IntValue(1))
	candidates := []page.Entries{{}}
	for first := range uint8(10) {
		candidates = append(candidates, page.Entries{Repetitions: []uint8{first % 2}, Definitions: []uint8{first / 2}, Values: ones})
		for second := range uint8(10) {
			candidates = append(candidates, page.Entries{Repetitions: []uint8{first % 2, second % 2}, Definitions: []uint8{first / 2, second / 2}, Values: ones})
		}
	}
	seen := map[string]bool{}
	for _, a := range candidates {
		for _, b := range candidates {
			switch text, err := assembleOne(c, a, b); {
			case errors.Is(err, errLevels):
			case err != nil || seen[text]:
				t.Fatalf("%v and %v give %s, %v", a, b, text, err)
			default:
				seen[text] = true
			}
		}
	}
	// A list is NULL, empty, or has one or two items. An item is NULL or one of four structs.
	if len(seen) != 2+5+5*5 || !seen[`[null, {"a": 1, "b": null}]`] {
		t.Errorf("the values are %v", seen)
	}
}

func TestOnlyLevelsOfAListGiveAnArray(t *testing.T) {
	c := mustParse(t, groupOf("items", format.Optional, 1, &format.ListType{}), groupOf("list", format.Repeated, 1, nil), scalarOf("n", format.Optional, format.Int32))
	values, seen := vector.FromValues(types.Int4, types.IntValue(1), types.IntValue(2)), []string{}
	for levels := range uint8(8 + 8*8) {
		entries := page.Entries{Repetitions: []uint8{levels & 1}, Definitions: []uint8{levels >> 1 & 3}, Values: values}
		if second := levels/8 - 1; levels >= 8 {
			entries.Repetitions, entries.Definitions = append(entries.Repetitions, second&1), append(entries.Definitions, second>>1)
		}
		if text, err := assembleOne(c, entries); !errors.Is(err, errLevels) {
			seen = append(seen, text)
		}
	}
	if want := "NULL {} {NULL} {1} {NULL,NULL} {1,NULL} {NULL,1} {1,2}"; strings.Join(seen, " ") != want {
		t.Errorf("the values are %v, want %s", seen, want)
	}
}

func TestSchemasPastTheLimitsAreRefused(t *testing.T) {
	number := scalarOf("n", format.Optional, format.Int32)
	for _, elements := range [][]meta.Element{
		append(slices.Repeat([]meta.Element{groupOf("deep", format.Optional, 1, nil)}, MaxDepth), number),
		{groupOf("twice", format.Optional, 2, nil), number, number},
		{groupOf("hollow", format.Optional, 2, nil), number, groupOf("empty", format.Optional, 0, nil)},
		{groupOf("variant", format.Optional, 1, &format.VariantType{}), number},
	} {
		if _, err := Parse(elements); !pgerr.Is(err, pgerr.FeatureNotSupported) {
			t.Errorf("%s gives %v", elements[0].Name, err)
		}
	}
}

const twoKeys = "\x01\x02\x00\x01\x03abb"

func readVariant(t testing.TB, metadata, value string) (string, error) {
	c := mustParse(t, groupOf("v", format.Required, 2, &format.VariantType{}),
		scalarOf(metadataField, format.Required, format.ByteArray), scalarOf(encodedField, format.Required, format.ByteArray))
	entry := func(data string) page.Entries {
		return page.Entries{Repetitions: []uint8{0}, Definitions: []uint8{0}, Values: vector.FromValues(types.Bytea, types.BytesValue(data))}
	}
	return assembleOne(c, entry(metadata), entry(value))
}

var variants = map[string]string{
	"\x00":                                                  "null",
	"\x10\xfe\xff":                                          "-2",
	"\x20\x02\x96\x00\x00\x00":                              "1.50",
	"\x28\x14" + strings.Repeat("\xff", 16):                 "-0.00000000000000000001",
	"\x1c\x00\x00\x00\x00\x00\x00\xf0\x7f":                  `"Infinity"`,
	"\x2c\x01\x00\x00\x00":                                  `"1970-01-02"`,
	"\x30\x01\x00\x00\x00\x00\x00\x00\x00":                  `"1970-01-01T00:00:00.000001+00:00"`,
	"\x3c\x01\x00\x00\x00\xff":                              `"\\xff"`,
	"\x02\x02\x00\x01\x02\x00\x07\x05x\x03\x01\x00\x01\x04": `{"a": [true], "bb": "x"}`,
}

func TestVariants(t *testing.T) {
	for value, want := range variants {
		if got, err := readVariant(t, twoKeys, value); got != want || err != nil {
			t.Errorf("%q gives %s, %v; want %s", value, got, err, want)
		}
		if got, err := readVariant(t, twoKeys, value[:len(value)-1]); err == nil {
			t.Errorf("%q gives %s without its last byte", value, got)
		}
	}
}

func TestVariantsCannotExplode(t *testing.T) {
	// Both elements of each array are the same bytes.
	doubling := "\x00"
	for range 45 {
		doubling = "\x03\x02\x00\x00" + string([]byte{byte(len(doubling))}) + doubling
	}
	if _, err := readVariant(t, twoKeys, doubling); !errors.Is(err, errVariant) {
		t.Errorf("values that overlap give %v", err)
	}
	var deep []byte
	for left := jsonb.MaxDepth + 10; left >= 0; left-- {
		deep = binary.LittleEndian.AppendUint32(append(deep, 0x0f, 1, 0, 0, 0, 0), uint32(10*left+1))
	}
	if _, err := readVariant(t, twoKeys, string(append(deep, 0))); !pgerr.Is(err, pgerr.StatementTooComplex) {
		t.Errorf("deep arrays give %v", err)
	}
}

func FuzzVariant(f *testing.F) {
	for value := range variants {
		f.Add(twoKeys, value)
	}
	f.Fuzz(func(t *testing.T, metadata, value string) {
		if text, err := readVariant(t, metadata, value); err == nil && jsonb.Check([]byte(text)) != nil {
			t.Errorf("%s is not JSON", text)
		}
	})
}
