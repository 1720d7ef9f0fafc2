package function

import "testing"

func TestNoSignatureIsRegisteredTwice(t *testing.T) {
	for f := range All() {
		if first := Exact(f.Name, f.Args...); first != f {
			t.Errorf("%s%v is registered twice", f.Name, f.Args)
		}
	}
}
