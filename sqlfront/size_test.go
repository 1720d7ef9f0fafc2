package sqlfront

import (
	"strings"
	"testing"

	pg "github.com/pganalyze/pg_query_go/v5"
	"pgregory.net/rapid"

	"github.com/winnowdb/winnow/internal/testkit/seeded"
)

// Text that hides tokens from the count would take memory that nobody has reserved.
func TestNoTokenEscapesTheCount(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"'", "'", `"`, "e'", "E", "u&", `\`, "$", "$$", "$a$", "$é$", "a", "1", "--", "/*", "*/", "\n", " ", ",", "+", ".", "x'"})
	seeded.Check(t, func(t *rapid.T) {
		for range 50 {
			sql := strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "pieces"), "") + strings.Repeat(",", 20)
			if scanned, err := pg.Scan(sql); err == nil && countTokens(sql) < len(scanned.Tokens) {
				t.Fatalf("counted %d of the %d tokens in %q", countTokens(sql), len(scanned.Tokens), sql)
			}
		}
	})
	if got := countTokens("e'' --\n'\\', 1, '"); got != 7 {
		t.Errorf("counted %d where a comment parts two strings", got)
	}
	if got := countTokens(`SELECT 'a b', E'\' c', $x$ d e $x$ /* f /* g */ h */ "i j" -- k l`); got != 9 {
		t.Errorf("counted %d", got)
	}
}
