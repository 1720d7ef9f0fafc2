package simd

import (
	"bytes"
	"math/rand/v2"
	"testing"
)

func TestIndexAgreesWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	letters := func(n, alphabet int) []byte {
		text := make([]byte, n)
		for i := range text {
			text[i] = 'a' + byte(random.IntN(alphabet))
		}
		return text
	}
	for range 20000 {
		alphabet := 1 + random.IntN(8)
		text, needle := letters(random.IntN(300), alphabet), letters(random.IntN(6), alphabet)
		if got, want := Index(text, needle), bytes.Index(text, needle); got != want {
			t.Fatalf("Index(%q, %q) = %d, want %d", text, needle, got, want)
		}
	}
}
