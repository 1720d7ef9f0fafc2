package filetable

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

func TestRefusalsNameArguments(t *testing.T) {
	got := pgerr.From(refusal(pgerr.New(pgerr.BadCopyFileFormat,
		`a.csv: "x; --round \" y" is odd; pass --decimal point, --skip-footer 2 or --no-quotes (see --type and --header LINE)`)))
	if got.Message != `a.csv: "x; --round \" y" is odd` ||
		got.Hint != "Pass decimal_mark => 'point', skip_footer => 2 or no_quotes => true (see types and header => LINE)." {
		t.Errorf("got %q and %q", got.Message, got.Hint)
	}
}

// Whatever flag a message of package infer tells the user to pass, read_csv must take.
func TestEveryFlagHasAnArgument(t *testing.T) {
	sources, setters, found := os.DirFS("../infer"), new(options).setters(), 0
	err := fs.WalkDir(sources, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(sources, path)
		for _, flag := range regexp.MustCompile(`--[a-z][a-z-]+`).FindAllString(string(text), -1) {
			name := strings.Fields(inSQL(" " + flag))[0]
			if found++; setters[name] == nil && name != "sheet" { // read_csv refuses a workbook
				t.Errorf("%s names %s", path, flag)
			}
		}
		return err
	})
	if err != nil || found == 0 {
		t.Errorf("found %d flags: %v", found, err)
	}
}
