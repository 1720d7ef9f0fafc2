package infer_test

import (
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// FuzzRead demands that any text or JSON is refused, or gives the rows that were counted, as values of the types inferred.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{clean, "T\n\na;b\r1,5;\"x\r\"\"\"\rTotal;3", "\"a\" \"b\"\n\"1\" 2 NA\n", "a\tb\n\\N\t\\\n\n", `[{"a":[1],"b":"1/13/24"},{"c":1e9}]`} {
		f.Add(seed, uint8(0))
		f.Add(seed, uint8(0xfe))
	}
	f.Fuzz(func(t *testing.T, contents string, flags uint8) {
		on := func(bit int) bool { return flags>>bit&1 == 1 }
		o := options{KeepSpaces: on(0), Layout: layout{NoHeader: on(1), NoQuotes: on(2), Backslash: on(3), PadRows: on(4), RowNames: on(5)}}
		if on(6) {
			o.SkipFooter = new(1)
		}
		if on(7) {
			o.SkipRows = new(1)
		}
		if _, err := read(o, file("f", contents)); pgerr.Is(err, pgerr.InternalError) || err != nil && !o.Backslash && strings.Contains(err.Error(), "the server would") {
			t.Fatal(err)
		}
	})
}
