package regex

import (
	"context"
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

func mustCompile(tb testing.TB, pattern string) *Regex {
	tb.Helper()
	r, err := Compile(pattern, "", false)
	if err != nil {
		tb.Fatalf("%s: %v", pattern, err)
	}
	return r
}

func randomText(random *rand.Rand, length int, words ...string) string {
	var text strings.Builder
	for range length {
		text.WriteString(words[random.IntN(len(words))])
	}
	return text.String()
}

// Package regexp can find the longest match too, though it divides it otherwise.
func TestGreedyMatchesAreThoseOfPackageRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var expression func(depth int) string
	expression = func(depth int) string {
		atom := randomText(random, 1, "a", "b", "é", ".", "[^a]")
		switch roll := random.IntN(4); {
		case depth > 0 && roll == 0:
			atom = "(" + expression(depth-1) + "|" + expression(depth-1) + ")"
		case depth > 0:
			return expression(depth-1) + randomText(random, 1, "", "", "", "", "", "^", "$") + expression(depth-1)
		}
		return atom + randomText(random, 1, "", "", "*", "+", "?", "{2}", "{1,3}", "{2,}")
	}
	for range 1000 {
		pattern := expression(random.IntN(4))
		ours, theirs := mustCompile(t, pattern), regexp.MustCompile(pattern)
		theirs.Longest()
		for range 5 {
			text := []byte(randomText(random, random.IntN(9), "a", "a", "b", "é"))
			want := theirs.FindIndex(text)
			match, err := ours.Search(t.Context(), text).Find(0)
			if found, _ := ours.Match(t.Context(), text); err != nil || !slices.Equal(match[:min(len(match), 2)], want) || found != (want != nil) {
				t.Fatalf("%s in %q: %v, %v, %v; want %v", pattern, text, match, found, err, want)
			}
		}
	}
}

func TestStepsGrowWithTheTextAlone(t *testing.T) {
	text := []byte(strings.Repeat("aaaa bbb ", 5000))
	for _, pattern := range []string{`(a*)*c`, `(?=.*c)(?=.*b)`, `\m\w+\M`, `(\w+ )*`, `(?<=a.*) (b+)`, `^(.*) (.*) (.*)$`, `(\w+) \1`} {
		s := mustCompile(t, pattern).Search(t.Context(), text)
		match, err := s.Find(0)
		for match != nil {
			match, err = s.Next(match)
		}
		if err != nil || s.steps > stepsPerByte*len(text) {
			t.Errorf("%s took %d steps for each byte: %v", pattern, s.steps/len(text), err)
		}
	}
}

func TestForgettingStatesChangesNoAnswer(t *testing.T) {
	r, text := mustCompile(t, `a[ab]{20}$`), []byte(randomText(rand.New(rand.NewPCG(1, 1)), 40_000, "a", "b"))
	for _, letter := range []byte("ab") {
		text[len(text)-21] = letter
		if found, err := r.Match(t.Context(), text); err != nil || found != (letter == 'a') || len(r.all[0].states) > len(text)/2 {
			t.Errorf("with %c: %v, %v, and %d states", letter, found, err, len(r.all[0].states))
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := r.Match(ctx, text); !errors.Is(err, context.Canceled) {
		t.Errorf("a canceled search gave %v", err)
	}
}

// FuzzMatch checks that an expression is refused with a SQLSTATE, or that finding and testing agree on it.
func FuzzMatch(f *testing.F) {
	f.Add(`(?i)^(a|b*?){2,3}\1(?<=[[:alpha:]\d-])\y\x41`, "abAB", uint8(0))
	f.Add(`(\w+)* # words`, "é a", uint8(1))
	f.Fuzz(func(t *testing.T, pattern, text string, mode uint8) {
		if !utf8.ValidString(pattern) || !utf8.ValidString(text) {
			return
		}
		if mode%5 == 4 {
			pattern, _ = FromSimilar(pattern, '#')
		}
		r, err := Compile(pattern, []string{"", "x", "i", "n", ""}[mode%5], mode > 127)
		if err != nil {
			if pgerr.Is(err, pgerr.InternalError) {
				t.Fatal(err)
			}
			return
		}
		found, matchErr := r.Match(t.Context(), []byte(text))
		match, err := r.Search(t.Context(), []byte(text)).Find(0)
		if err == nil && matchErr == nil && found != (match != nil) {
			t.Fatalf("Match gives %v, and Find %v", found, match)
		}
		for group := range slices.Chunk(match, 2) {
			if group[0] >= 0 && (group[0] < match[0] || group[1] > match[1] || !utf8.ValidString(text[group[0]:group[1]])) {
				t.Fatalf("the groups are %v", match)
			}
		}
	})
}

func BenchmarkBesidePackageRegexp(b *testing.B) {
	text := []byte("https://www.example.org/shop/shoes/running?size=42&colour=blue")
	for name, pattern := range map[string]string{"test": `[a-z]+=\d+&`, "groups": `^https?://(?:www\.)?([^/]+)/.*$`} {
		ours, theirs := mustCompile(b, pattern), regexp.MustCompile(pattern)
		run := map[string]func(){"winnow": func() { _, _ = ours.Match(b.Context(), text) }, "go": func() { theirs.Match(text) }}
		if ours.Groups() > 0 {
			run = map[string]func(){"winnow": func() { _, _ = ours.Search(b.Context(), text).Find(0) }, "go": func() { theirs.FindSubmatchIndex(text) }}
		}
		for engine, search := range run {
			b.Run(name+"/"+engine, func(b *testing.B) {
				for b.Loop() {
					search()
				}
			})
		}
	}
}
