package lint_test

import (
	"go/ast"
	"slices"
	"strings"
	"testing"
)

// outsideStatements lists the code whose goroutines serve no one statement, and so may start them as it likes.
var outsideStatements = []string{
	"internal/base/task/", "pgwire/", "cmd/", "internal/testkit/", "scripts/", "tests/",
	"internal/table/maintain/maintain.go", // the background loops
	"internal/table/txn/db.go",            // the committer
	"internal/table/retain/collector.go",  // the removal of files
	"metastore/metastore.go",              // the care of the witness and the log
}

// A panic on a goroutine that package task did not start ends the server.
func TestStatementsStartGoroutinesThroughTask(t *testing.T) {
	for path, file := range sources(t) {
		if slices.ContainsFunc(outsideStatements, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
			continue
		}
		if slices.Contains(importsOf(file), "golang.org/x/sync/errgroup") {
			t.Errorf("%s: use package task in place of errgroup", path)
		}
		for node := range ast.Preorder(file) {
			switch node := node.(type) {
			case *ast.GoStmt:
				t.Errorf("%s: use package task in place of a go statement", path)
			case *ast.SelectorExpr:
				if node.Sel.Name == "WaitGroup" {
					t.Errorf("%s: use task.Group in place of sync.WaitGroup", path)
				}
			}
		}
	}
}
