package like

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzMatch compares with the same pattern as a regular expression, and holds the prefix and the needle to the matches.
func FuzzMatch(f *testing.F) {
	f.Add(`a_%\%é%b_`, "aé-%ééxb.")
	f.Add(`%ab%_`, "aab")
	f.Add(`ab%`, "ab\n")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		p := Compile(pattern, false)
		if p.Dangling || len(pattern) > 500 || !utf8.ValidString(pattern) || !utf8.ValidString(text) {
			return
		}
		source, escaped := "(?s)^", false
		for _, c := range pattern {
			switch {
			case escaped || !strings.ContainsRune(`\%_`, c):
				source += regexp.QuoteMeta(string(c))
			case c == '%':
				source += ".*"
			case c == '_':
				source += "."
			}
			escaped = !escaped && c == '\\'
		}
		want := regexp.MustCompile(source + "$").MatchString(text)
		prefix, _ := p.Prefix()
		if p.Match([]byte(text)) != want || want && !(strings.HasPrefix(text, string(prefix)) && strings.Contains(text, string(p.Needle()))) {
			t.Fatalf("%q LIKE %q should be %v, with the prefix %q and the needle %q", text, pattern, want, prefix, p.Needle())
		}
	})
}
