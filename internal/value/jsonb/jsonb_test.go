package jsonb_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
)

func parse(t testing.TB, text string) jsonb.Value {
	t.Helper()
	v, err := jsonb.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%.100s: %v", text, err)
	}
	return v
}

func keyOf(v jsonb.Value) string { return string(types.AppendBytesKey(nil, types.JSONB, []byte(v))) }

// draw spells a document from so few parts that two often have some in common.
func draw(random *rand.Rand, depth, widest int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	if depth == 0 || random.IntN(4) == 0 {
		return pick("null", "true", "false", "0", "-0.0", "1", "1.0", "10", "1e1", "-1.5", "-15e-1", "1e-30", `""`, `"a"`, `"\u0061"`, `"ab"`, `"é\n"`)
	}
	members, isObject := make([]string, random.IntN(widest)), random.IntN(2) == 0
	for i := range members {
		if members[i] = draw(random, depth-1, 4); isObject {
			members[i] = fmt.Sprintf(`"%s%s" :%s`, pick("", "same start", strings.Repeat("k", 300)), pick("", "a", "b", "aa", "é"), members[i])
		}
	}
	if isObject {
		return "{" + strings.Join(members, ",") + " }"
	}
	return "[ " + strings.Join(members, ",\n") + "]"
}

func TestKeysKeepOrderAndValue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 3000 {
		widest := 3
		if i%100 == 0 {
			widest = 400
		}
		a, b := parse(t, draw(random, 2, widest)), parse(t, draw(random, 2, widest))
		if order := types.CompareBytes(types.JSONB, a, b); cmp.Compare(order, 0) != strings.Compare(keyOf(a), keyOf(b)) {
			t.Fatalf("%s and %s compare as %d, unlike their keys", a, b, order)
		}
		if back := jsonb.Value(types.FromKey(types.JSONB, keyOf(a)).Bytes); types.CompareBytes(types.JSONB, a, back) != 0 {
			t.Fatalf("the key of %s gives %s", a, back)
		}
	}
}

// contains is the definition of @>, below the top level.
func contains(whole, part jsonb.Value) bool {
	for key, value := range part.Members() {
		if !contains(whole.Get(key), value) {
			return false
		}
	}
	for i := 0; part.Index(i) != nil; i++ {
		if !slices.ContainsFunc(slices.Collect(whole.Elements()), func(element jsonb.Value) bool { return contains(element, part.Index(i)) }) {
			return false
		}
	}
	return whole.Kind() == part.Kind() && (part.Kind().IsContainer() || keyOf(whole) == keyOf(part))
}

func TestContainmentOfLongArrays(t *testing.T) {
	random, outcomes := rand.New(rand.NewPCG(2, 2)), map[bool]int{}
	for range 100 {
		elements := make([]string, 50)
		for i := range elements {
			elements[i] = draw(random, 2, 4)
		}
		whole := parse(t, "["+strings.Join(elements, ",")+"]")
		part := parse(t, "["+strings.Join(elements[random.IntN(40):], ",")+","+draw(random, 2, 2)+"]")
		got, _ := jsonb.Contains(whole, part, nil)
		if outcomes[got]++; got != contains(whole, part) {
			t.Fatalf("%s @> %s is not %v", whole, part, got)
		}
	}
	if min(outcomes[true], outcomes[false]) < 10 {
		t.Errorf("the cases are one-sided: %v", outcomes)
	}
}

func TestContainmentObeysCancel(t *testing.T) {
	long := parse(t, "["+strings.Repeat("0,", 10_000)+"1]")
	if _, err := jsonb.Contains(long, parse(t, "[1]"), func() error { return context.Canceled }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestLimits(t *testing.T) {
	nested := func(depth int) []byte { return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
	if err := jsonb.Check(nested(jsonb.MaxDepth + 1)); !errors.Is(err, jsonb.ErrTooDeep) {
		t.Errorf("text that is too deep gave %v", err)
	}
	var b jsonb.Builder
	b.Begin(jsonb.Array)
	b.Value(parse(t, string(nested(jsonb.MaxDepth))))
	b.End()
	if _, err := b.Finish(); !errors.Is(err, jsonb.ErrTooDeep) {
		t.Errorf("wrapping the deepest document gave %v", err)
	}
	b.Reset(nil)
	b.Edited(jsonb.EmptyArray, jsonb.Edit{Action: jsonb.Assign, Path: [][]byte{[]byte("2000000000")}, Value: jsonb.NullValue})
	if _, err := b.Finish(); !errors.Is(err, jsonb.ErrTooLarge) {
		t.Errorf("padding a huge array gave %v", err)
	}
}

func TestLookupAllocatesNothing(t *testing.T) {
	document, path := parse(t, `{"b": 1, "a": [0, {"k": "found"}]}`), bytes.Fields([]byte("a -1 k"))
	var found jsonb.Value
	allocations := testing.AllocsPerRun(10, func() { found = document.Step(path[0]).Step(path[1]).Step(path[2]) })
	if allocations > 0 || string(found.Bytes()) != "found" {
		t.Errorf("found %s with %v allocations", found, allocations)
	}
}

// agree walks the two types together.
func agree(t *testing.T, v jsonb.Value, text jsonb.Text, depth int) {
	if v.Kind() != text.Kind() || v.Kind() == jsonb.String && !bytes.Equal(v.Bytes(), text.Bytes()) || v.Kind() == jsonb.Array && v.Len() != text.Len() {
		t.Fatalf("%s is packed as %s", text, v)
	}
	for i := 0; i < min(v.Len(), 50) && depth > 0; i++ {
		if v.Kind() == jsonb.Array {
			agree(t, v.Index(i), text.Index(i), depth-1)
		} else {
			key, _ := v.Member(i)
			agree(t, v.Get(key), text.Get(key), depth-1)
		}
	}
}

func FuzzParse(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 60 {
		text := draw(random, 3, 45)
		f.Add([]byte(text))
		f.Add([]byte(text[:random.IntN(len(text))]))
	}
	for text := range strings.FieldsSeq(`"\ud83d\ude00" "\ud83d" "\u0000" 1e999999 01 - 1. [1,] {"a":null,"b":{"c":null}} "\`) {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		checked := jsonb.Check(text)
		v, err := jsonb.Parse(text)
		if !utf8.Valid(text) || errors.Is(checked, jsonb.ErrTooDeep) {
			return
		}
		if (checked == nil) != json.Valid(text) || checked != nil && (err == nil || !pgerr.Is(checked, pgerr.InvalidTextRepresentation)) {
			t.Fatalf("%q gave %v as json and %v as jsonb", text, checked, err)
		}
		if err != nil {
			return
		}
		agree(t, v, text, 10)
		if again := parse(t, v.String()); again.String() != v.String() || keyOf(again) != keyOf(v) {
			t.Fatalf("%s reads back as %s", v, again)
		}
		var b jsonb.Builder
		b.WithoutNulls(v)
		stripped, _ := b.Finish()
		if asText := jsonb.Text(v.AppendPretty(nil, 1<<30)).AppendWithoutNulls(nil); keyOf(parse(t, string(asText))) != keyOf(stripped) {
			t.Fatalf("without its nulls %s is %s, or as json %s", v, jsonb.Value(stripped), asText)
		}
	})
}

func BenchmarkDocuments(b *testing.B) {
	given := []byte(`{"id":"24883520391","type":"PushEvent","actor":{"id":1234567,"login":"someone","display_login":"someone",` +
		`"url":"https://example.com/users/someone"},"repo":{"id":555123456,"name":"someone/project"},"payload":{"push_id":11500123456,` +
		`"size":1,"ref":"refs/heads/main","commits":[{"sha":"5f3a9c1e7b2d4f6a8c0e1d3b5a7f9c2e4d6b8a0f","author":{"email":"someone@example.com",` +
		`"name":"Some One"},"message":"Fix the \"thing\"\n\nIt was broken.","distinct":true}]},"public":true,"created_at":"2026-01-31T09:30:00Z"}`)
	document := parse(b, string(given))
	stored, dst := document.AppendText(nil), make([]byte, 0, 4096)
	actor, login := []byte("actor"), []byte("login")
	for name, work := range map[string]func(){
		"parse":  func() { _, _ = jsonb.AppendParsed(dst, given) },
		"load":   func() { _, _ = jsonb.AppendParsed(dst, stored) },
		"check":  func() { _ = jsonb.Check(given) },
		"print":  func() { document.AppendText(dst) },
		"key":    func() { types.AppendBytesKey(dst, types.JSONB, []byte(document)) },
		"lookup": func() { document.Get(actor).Get(login) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(given)))
			for b.Loop() {
				work()
			}
		})
	}
}
