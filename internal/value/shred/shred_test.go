package shred

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func documentsOf(t testing.TB, texts ...string) *vector.Vector {
	documents := vector.New(types.JSONB)
	for _, text := range texts {
		value, err := types.ParseText(nil, types.JSONB, text)
		if err != nil {
			t.Fatal(text, err)
		}
		documents.AppendValue(value)
	}
	return documents
}

func TestNumbersComeBackAsTheyWereWritten(t *testing.T) {
	r, classes := rand.New(rand.NewPCG(1, 2)), map[Class]int{}
	digits := func(most int) string { return fmt.Sprintf("%020d", r.Uint64())[20-1-r.IntN(most):] }
	for range 5000 {
		text := []string{
			"1" + digits(19), digits(1) + "." + digits(19) + strings.Repeat("0", r.IntN(3)), "-9" + digits(12) + "." + digits(6),
			strconv.FormatFloat(r.NormFloat64(), 'g', -1, 64), "1.5e" + strconv.Itoa(r.IntN(80)-40),
		}[r.IntN(5)]
		document := documentsOf(t, text)
		class, want := classify(document.Bytes(0)).class, string(jsonb.Value(document.Bytes(0)).Bytes())
		args := []*vector.Vector{{}, {}}
		restorers := map[*function.Function]types.Type{AsText: types.Text}
		switch classes[class]++; class {
		case Whole:
			Leaf{Form: Integer}.Read(args[0], document)
		case Fraction:
			Leaf{Form: Float}.Read(args[0], document)
			Leaf{Form: Scale}.Read(args[1], document)
			restorers[AsNumeric] = types.Numeric
		default:
			continue
		}
		for f, result := range restorers {
			out := vector.New(result)
			if err := f.NewKernel(&function.Env{Context: t.Context()})(args, 1, out); err != nil || out.Value(0).Bytes != want {
				t.Fatalf("%s gives %v, %v for %s", f, out.Value(0), err, want)
			}
		}
	}
	if min(classes[Whole], classes[Fraction], classes[Number]) < 300 {
		t.Errorf("the classes drawn were %v", classes)
	}
}

func TestTimesAreThoseOfTheCast(t *testing.T) {
	r, times := rand.New(rand.NewPCG(3, 4)), 0
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	for range 5000 {
		text := pick("0000", "0001", "1900", "2024", "9999") + pick("-01", "-02", "-12", "-13") + pick("-00", "-01", "-29", "-31") +
			pick("", "T00:00:00", " 23:59:59", "T24:00:00", "T10:00:60", "T10:00", "t10:00:00") +
			pick("", "", ".", ".5", ".0000005", ".123456789", ".9999999", ".1234567891") + pick("", "Z", "+00", "-0830", "+15:59", "+16:00", "+5", "Z ")
		found, as := classifyString([]byte(text)), types.TimestampTZ
		if found.class == Text {
			continue
		} else if found.class == LocalTime {
			as = types.Timestamp
		}
		if want, err := types.ParseText(&types.Env{}, as, text); err != nil || want.Int != found.word {
			t.Fatalf("%s is taken as %d, but the cast gives %d, %v", text, found.word, want.Int, err)
		}
		times++
	}
	if times < 100 {
		t.Errorf("only %d were times", times)
	}
}

func randomDocuments(t testing.TB, r *rand.Rand, keys int) *vector.Vector {
	var value func(depth int) string
	value = func(depth int) string {
		if depth > 0 && r.IntN(3) > 0 || depth > 2 {
			return []string{`1`, `-5`, `1.50`, `1e30`, `"x"`, `"2024-01-02"`, `"2024-01-02T03:04:05Z"`, `null`, `true`, `[1, "x", 1.0]`, `[[2]]`}[r.IntN(11)]
		}
		members := make([]string, r.IntN(5))
		for i := range members {
			members[i] = fmt.Sprintf(`"k%d": %s`, r.IntN(1+r.IntN(keys)), value(depth+1))
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	texts := make([]string, 1+r.IntN(300))
	for i := range texts {
		texts[i] = value(0)
	}
	return documentsOf(t, texts...)
}

func TestShapesAndLeavesAgreeWithTheDocuments(t *testing.T) {
	for seed := range uint64(12) {
		r, all, merged := rand.New(rand.NewPCG(seed, 5)), vector.New(types.JSONB), &Shape{}
		keys := []int{3, 20, 1000}[seed%3]
		for range 3 {
			documents := randomDocuments(t, r, keys)
			shredded := Shred(documents)
			err := shredded.Each(func(part *Part) error {
				var want vector.Vector
				if part.Form == Elements {
					return checkLists(part, documents)
				}
				part.Read(&want, documents)
				for row := range documents.Len() {
					if part.Values.Value(row) != want.Value(row) {
						return fmt.Errorf("%s has %v for %s", part.Name(), part.Values.Value(row), jsonb.Value(documents.Bytes(row)))
					}
				}
				return nil
			})
			if parsed, _ := ParseShape(shredded.Shape.Bytes()); err != nil || !reflect.DeepEqual(parsed, shredded.Shape) {
				t.Fatalf("seed %d: %v, or the stored shape differs", seed, err)
			}
			merged = Merge(merged, shredded.Shape)
			all.Append(documents)
		}
		for range 100 {
			path := Path{fmt.Sprint("k", r.IntN(keys+1)), fmt.Sprint("k", r.IntN(3))}[:1+r.IntN(2)]
			if at := merged.Find(path); at != nil && at.Counts != path.ShapeIn(all).Counts {
				t.Fatalf("seed %d: %s has %v, and not %v", seed, path, path.ShapeIn(all).Counts, at.Counts)
			}
		}
	}
}

func checkLists(part *Part, documents *vector.Vector) error {
	var held vector.Vector
	for i, key := range part.Lists.Keys {
		Leaf{part.Path, Holds, key}.Read(&held, documents)
		want := slices.DeleteFunc(slices.Clone(vector.All(held.Len())), func(row uint32) bool { return held.Ints[row] == 0 })
		if got := part.Lists.Rows[part.Lists.Starts[i]:part.Lists.Starts[i+1]]; !slices.Equal(got, want) {
			return fmt.Errorf("%s lists %v for %q, and not %v", part.Name(), got, key, want)
		}
	}
	return nil
}

func TestAbridgedKeepsThePathsAfterALongValue(t *testing.T) {
	long := fmt.Sprintf(`{"a": %q, "b": [%s1], "last": {"n": 1}}`, strings.Repeat("é", 9000), strings.Repeat(`{"x": 1}, `, 9000))
	short := jsonb.Value(Abridged(nil, documentsOf(t, long).Bytes(0), 1000))
	if len(short) > 1500 || short.Get([]byte("last")).String() != `{"n": 1}` {
		t.Errorf("it is %s", short)
	}
}

func FuzzShape(f *testing.F) {
	stored := Shred(randomDocuments(f, rand.New(rand.NewPCG(0, 0)), 3)).Shape.Bytes()
	f.Add(stored[:len(stored)-4])
	f.Fuzz(func(t *testing.T, payload []byte) {
		shape, err := ParseShape(frame.Seal(payload))
		if err != nil {
			return
		}
		if again, err := ParseShape(shape.Bytes()); err != nil || !slices.Equal(again.Bytes(), shape.Bytes()) {
			t.Errorf("it does not read back: %v", err)
		}
		Merge(shape, shape).Leaves()
	})
}
