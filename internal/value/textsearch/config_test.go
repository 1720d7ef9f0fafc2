package textsearch

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// FuzzWords checks that whatever is made of a text reads back as it prints.
func FuzzWords(f *testing.F) {
	f.Add("The well-known café's at x.org/a?b=1, or me@x.org: -1.5e3 <b>v1.2.3</b> &amp;")
	f.Add("running & !(cats | dog:*AB) <2> 'two words'")
	english, err := ConfigNamed("english")
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
			return
		}
		printed := english.Document(text).String()
		if back, err := ParseDocument(printed); err != nil || back.String() != printed {
			t.Fatalf("the document %s does not read back (%v)", printed, err)
		}
		query, err := english.Query(text)
		if pgerr.Is(err, pgerr.InternalError) {
			t.Fatal(err)
		} else if err != nil {
			return
		}
		if back, err := ParseQuery(query.String()); err != nil || back.String() != query.String() {
			t.Fatalf("the query %s does not read back (%v)", query, err)
		}
	})
}
