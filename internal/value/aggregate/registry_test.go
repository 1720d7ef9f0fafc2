package aggregate

import (
	"testing"

	"github.com/winnowdb/winnow/internal/value/function"
)

func TestNoSignatureIsRegisteredTwice(t *testing.T) {
	for f := range function.All() {
		if first := function.Exact(f.Name, f.Args...); first != f {
			t.Errorf("%s%v is registered twice", f.Name, f.Args)
		}
	}
}
