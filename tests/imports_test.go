package tests

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/winnowdb/winnow/"

// floors lists the packages from the bottom up. A package, with those beneath its folder,
// may import from its own floor and from lower ones. Test files are free to import anything.
var floors = [][]string{
	{"pgerr", "textsearch", "types", "vector", "simd", "memory", "settings", "blob", "cache", "persistent", "durable", "lock", "progress"},
	{"columnstore", "sketches", "histogram", "prune", "expr", "function", "schema", "extsort", "backend"},
	{"metastore", "index", "location", "stats", "snapshot", "auth"},
	{"plan", "txn", "scan", "write", "maintain", "modify", "tableio", "backup", "monitor"},
	{"sqlfront", "optimizer", "exec"},
	{"importer", "ddl", "pgcatalog", "copyio"},
	{"engine"},
	{"pgwire"},
	{"cmd", "scripts", "tests", "servertest"},
}

// On this floor, no package may import another: binding, planning and running meet only in plans.
var separateFloor = floorOf("exec")

// owner returns the name under which floors lists the package in a folder.
func owner(folder string) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(folder, "internal/"), "/")
	return name
}

func floorOf(name string) int {
	return slices.IndexFunc(floors, func(floor []string) bool { return slices.Contains(floor, name) })
}

func TestImportsPointDown(t *testing.T) {
	repository := os.DirFS("..")
	checked := 0
	err := fs.WalkDir(repository, ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if _, err := fs.Stat(repository, path.Join(file, "go.mod")); err == nil && file != "." {
			return fs.SkipDir
		}
		if !entry.IsDir() && strings.HasSuffix(file, ".go") && !strings.HasSuffix(file, "_test.go") {
			checked += checkImports(t, file)
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d imports: %v", checked, err)
	}
}

// checkImports returns how many of the file's imports are of our own packages.
func checkImports(t *testing.T, file string) (checked int) {
	parsed, err := parser.ParseFile(token.NewFileSet(), path.Join("..", file), nil, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	from := owner(path.Dir(file))
	if floorOf(from) < 0 {
		t.Errorf("%s: package %s is on no floor", file, from)
		return 0
	}
	for _, spec := range parsed.Imports {
		imported, err := strconv.Unquote(spec.Path.Value)
		if err != nil {
			t.Fatal(err)
		}
		folder, isOurs := strings.CutPrefix(imported, module)
		if to := owner(folder); isOurs && to != from {
			checked++
			if floorOf(to) > floorOf(from) || floorOf(to) == separateFloor && floorOf(from) == separateFloor {
				t.Errorf("%s: %s (floor %d) may not import %s (floor %d)", file, from, floorOf(from), to, floorOf(to))
			}
		}
	}
	return checked
}
