package lint_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Under -trimpath the build cache gives every checkout the cgo output of the first, with that one's paths, and go vet fails once
// it is gone. A flag that names the folder keeps them apart.
func TestCgoIsCachedForEachCheckout(t *testing.T) {
	for path, file := range sources(t) {
		if !slices.Contains(importsOf(file), "C") {
			continue
		}
		text, err := os.ReadFile(filepath.Join(root, path))
		if err != nil {
			t.Fatal(err)
		}
		if flag := "#cgo CFLAGS: -I."; !strings.Contains(string(text), flag) {
			t.Errorf("%s lacks the line %s", path, flag)
		}
	}
}
