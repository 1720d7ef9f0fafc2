package lint_test

import (
	"go/ast"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// fileAccess matches the functions that reach a file by its name.
var fileAccess = regexp.MustCompile(`^(os\.(Open|Create|Read(File|Dir|link)|WriteFile|Mkdir|Remove|Rename|L?[sS]tat$|Truncate|L?[cC]h(mod|own|times)|Link$|Symlink|CopyFS|DirFS)` +
	`|filepath\.(Walk|Glob|EvalSymlinks)|ioutil\.|(syscall|unix)\.(Open|Creat|Unlink|Rename|Mkdir|Rmdir|L?[sS]tat$|Flock|Truncate))`)

// mayUseFiles lists what is not the server, and the server's ways to files.
var mayUseFiles = []string{
	"cmd/", "scripts/", "tests/", "internal/testkit/",
	"internal/base/objstore/",
	"internal/base/memory/spill.go", // spill files have no name, and are always local
}

func TestFilesAreReachedThroughObjstore(t *testing.T) {
	for path, file := range sources(t) {
		if slices.ContainsFunc(mayUseFiles, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
			continue
		}
		for node := range ast.Preorder(file) {
			if selector, ok := node.(*ast.SelectorExpr); ok {
				if from, ok := selector.X.(*ast.Ident); ok && fileAccess.MatchString(from.Name+"."+selector.Sel.Name) {
					t.Errorf("%s uses %s.%s: go through package objstore", path, from.Name, selector.Sel.Name)
				}
			}
		}
	}
}
