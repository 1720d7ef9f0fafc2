// Package seeded makes a property test draw the same cases in every run. -rapid.seed=0 draws new ones, and -rapid.checks more.
package seeded

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

// Check is [rapid.Check].
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}
