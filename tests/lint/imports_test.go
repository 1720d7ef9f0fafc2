package lint_test

import (
	"strings"
	"testing"
)

const module = "github.com/winnowdb/winnow/"

// groups lists the folders from the bottom up. A package may import from its own folder and from earlier groups.
// Folders that share a group may not import each other. Test files are free to import anything.
var groups = [][]string{
	{"internal/base"},
	{"sketches", "histogram"},
	{"internal/value"},
	{"columnstore"},
	{"internal/catalog"},
	{"metastore"},
	{"internal/plan"},
	{"internal/storage"},
	{"internal/table"},
	{"sqlfront", "optimizer", "internal/exec"},
	{"internal/command"},
	{"internal/server"},
	{"pgwire"},
	{"cmd/winnow"},
	{"internal/testkit"},
	{"examples", "scripts", "tests"},
}

// place returns the listed folder that a path lies in, and the rank of its group, which is -1 if there is none.
func place(path string) (folder string, rank int) {
	for rank, group := range groups {
		for _, folder := range group {
			if strings.HasPrefix(path+"/", folder+"/") {
				return folder, rank
			}
		}
	}
	return "", -1
}

func TestImportsPointDown(t *testing.T) {
	for path, file := range sources(t) {
		from, fromRank := place(path)
		if fromRank < 0 {
			t.Errorf("%s is in no group", path)
			continue
		}
		for _, imported := range importsOf(file) {
			if ours, ok := strings.CutPrefix(imported, module); ok {
				if to, toRank := place(ours); to != from && toRank >= fromRank {
					t.Errorf("%s: %s may not import %s", path, from, to)
				}
			}
		}
	}
}
