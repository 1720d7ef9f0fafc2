package pathquery

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/jsonpath"
	"github.com/winnowdb/winnow/internal/value/types"
)

func parse(t testing.TB, text string) jsonb.Value {
	t.Helper()
	v, err := jsonb.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestLimits(t *testing.T) {
	for _, text := range []string{strings.Repeat("(", 100_000), strings.Repeat("-", 100_000), "$" + strings.Repeat("+1", 100_000), strings.Repeat("$[", 100_000)} {
		if _, err := Compile(text); !pgerr.Is(err, pgerr.StatementTooComplex) {
			t.Errorf("%.10s... gave %v", text, err)
		}
	}
	if _, err := Compile("$[" + strings.Repeat("1e100000,", 1000) + "1]"); !pgerr.Is(err, pgerr.ProgramLimitExceeded) {
		t.Errorf("many long numbers gave %v", err)
	}
	deepest, err := jsonpath.Normalize(strings.Repeat("-", jsonpath.MaxHeight) + "$")
	if _, again := Compile(deepest); err != nil || again != nil {
		t.Errorf("the deepest path gave %v, and then %v", err, again)
	}
	q, _ := Compile("$" + strings.Repeat("[0]", maxDepth))
	if _, err := q.Exists(Input{Document: jsonb.TrueValue, Silent: true}); !pgerr.Is(err, pgerr.StatementTooComplex) || q.StaysSilent() {
		t.Errorf("a long chain gave %v", err)
	}
}

func TestEndlessPathsObeyCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	document := parse(t, strings.Repeat("[1,", 200)+"1"+strings.Repeat("]", 200))
	for _, text := range []string{"$.**.**.**.**.**.** ? (@ == 2)", "$ ? (exists ($.** ? (exists ($.** ? (exists ($.** ? ($.** == 2)))))))"} {
		q, _ := Compile(text)
		if _, err := q.Exists(Input{Document: document, Silent: true, Context: ctx}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

func results(q *Query, in Input) (string, error) {
	values, err := q.AppendResults(nil, in)
	var text []byte
	for _, v := range values {
		text = append(v.AppendText(text), ' ')
	}
	return string(text), err
}

// FuzzPath checks that a path means the same once it is printed, since a value is held as that text.
func FuzzPath(f *testing.F) {
	for _, text := range []string{
		`strict $.a[0, 1 to last] ? (@ > 1 && !(@ == $x) || (@.b < 2) is unknown)`, `(1 * 2).abs() + -(-$.n).floor() % 0x1F`,
		`$[($.n - 1).ceiling()].**{1 to last}.*`, `(exists($.s)).type()`, `($.s like_regex "^\\d" flag "iq").type() starts with "b"`,
		`$.s.datetime() < "1:2 +3".datetime("HH24:MI TZH")`, `$.keyvalue().value.size().double() /* c */ / 1_0.e-1`, `$.\u{61}."\x62"`, `"\ud83d`, `1e+`,
	} {
		f.Add(text, `{"a": [1, 2, {"b": 1}], "n": 1.5, "s": "12:30:00"}`)
	}
	f.Fuzz(func(t *testing.T, text, documentText string) {
		document, err := jsonb.Parse([]byte(documentText))
		q, pathErr := Compile(text)
		if err != nil || pathErr != nil || types.CheckUTF8([]byte(text+" "+documentText)) != nil || len(q.String()) > jsonpath.MaxBytes {
			return
		}
		printed, err := Compile(q.String())
		if err != nil || printed.String() != q.String() {
			t.Fatalf("%s is printed as %s, which gives %v", text, q, err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		in := Input{Document: document, Silent: true, Context: ctx}
		want, wantErr := results(q, in)
		got, gotErr := results(printed, in)
		if ctx.Err() == nil && (got != want || (gotErr == nil) != (wantErr == nil) || wantErr != nil && q.StaysSilent()) {
			t.Fatalf("%s gives %s %v, and %s gives %s %v", text, want, wantErr, printed, got, gotErr)
		}
	})
}
