// These tests hold the rules for the source that no linter knows.
package lint_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"
)

const root = "../.."

// sources parses the main module's Go files, less its tests, and keys them by their paths from its root.
func sources(t *testing.T) map[string]*ast.File {
	repository, files := os.DirFS(root), map[string]*ast.File{}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if _, err := fs.Stat(repository, path.Join(name, "go.mod")); err == nil && name != "." {
			return fs.SkipDir
		}
		if !entry.IsDir() && strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
			files[name], err = parser.ParseFile(token.NewFileSet(), path.Join(root, name), nil, parser.SkipObjectResolution)
		}
		return err
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d source files: %v", len(files), err)
	}
	return files
}

func importsOf(file *ast.File) (paths []string) {
	for _, spec := range file.Imports {
		paths = append(paths, strings.Trim(spec.Path.Value, `"`))
	}
	return paths
}
