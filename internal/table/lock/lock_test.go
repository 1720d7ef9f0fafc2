package lock

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

var table, rows = Resource{Object: 1}, Resource{Object: 1, Part: "rows"}

func TestConflictsAreThoseOfPostgreSQL(t *testing.T) {
	matrix := strings.Fields(`.......X ......XX ....XXXX ...XXXXX ..XX.XXX ..XXXXXX .XXXXXXX XXXXXXXX`)
	for held := AccessShare; held <= AccessExclusive; held++ {
		for wanted := AccessShare; wanted <= AccessExclusive; wanted++ {
			var m Manager
			if err := m.NewOwner().Lock(t.Context(), table, held, NoWait); err != nil {
				t.Fatal(err)
			}
			err := m.NewOwner().Lock(t.Context(), table, wanted, NoWait)
			if pgerr.Is(err, pgerr.LockNotAvailable) != (matrix[held-1][wanted-1] == 'X') {
				t.Errorf("mode %d then %d: %v", held, wanted, err)
			}
		}
	}
}

func TestCycleThroughLockAndClaimFailsOneOwner(t *testing.T) {
	var m Manager
	a, b := m.NewOwner(), m.NewOwner()
	if err := errors.Join(a.Lock(t.Context(), table, RowExclusive, 0), b.Claim(t.Context(), rows, roaring64.BitmapOf(7), ForUpdate, 0)); err != nil {
		t.Fatal(err)
	}
	results := make(chan error)
	finish := func(o *Owner, err error) { o.ReleaseTo(0); results <- err }
	go func() { finish(a, a.Claim(t.Context(), rows, roaring64.BitmapOf(6, 7), ForUpdate, 0)) }()
	go func() { finish(b, b.Lock(t.Context(), table, AccessExclusive, 0)) }()
	first, second := <-results, <-results
	if (first == nil) == (second == nil) || !pgerr.Is(errors.Join(first, second), pgerr.DeadlockDetected) || len(m.resources) != 0 {
		t.Fatalf("got %v and %v, with %d resources left", first, second, len(m.resources))
	}
}

func TestReleaseToMarkKeepsEarlierClaims(t *testing.T) {
	var m Manager
	a, b := m.NewOwner(), m.NewOwner()
	first := a.Claim(t.Context(), rows, roaring64.BitmapOf(1), ForUpdate, 0)
	mark := a.Mark()
	if err := errors.Join(first, a.Claim(t.Context(), rows, roaring64.BitmapOf(1, 2), ForUpdate, 0)); err != nil {
		t.Fatal(err)
	}
	a.ReleaseTo(mark)
	if err := b.Claim(t.Context(), rows, roaring64.BitmapOf(2), ForUpdate, NoWait); err != nil {
		t.Fatal(err)
	}
	if err := b.Await(t.Context(), rows, roaring64.BitmapOf(1), ForUpdate, Patience(time.Millisecond)); !pgerr.Is(err, pgerr.LockNotAvailable) {
		t.Fatalf("timeout gave %v", err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if err := b.Claim(ctx, rows, roaring64.BitmapOf(1), ForUpdate, 0); !pgerr.Is(err, pgerr.QueryCanceled) {
		t.Fatalf("cancel gave %v", err)
	}
}

func TestRowConflictsAreThoseOfPostgreSQL(t *testing.T) {
	// The four clauses, an update that keeps the keys, and a delete. The last column is a check of a key.
	matrix := strings.Fields(`...X.X. ..XXXX. .XXXXX. XXXXXX. .XXXXXX XXXXXXX`)
	for held := range Observing {
		for wanted := range Observing + 1 {
			var m Manager
			if err := m.NewOwner().Claim(t.Context(), rows, roaring64.BitmapOf(1), held, NoWait); err != nil {
				t.Fatal(err)
			}
			err := m.NewOwner().Await(t.Context(), rows, roaring64.BitmapOf(1), wanted, NoWait)
			if pgerr.Is(err, pgerr.LockNotAvailable) != (matrix[held][wanted] == 'X') {
				t.Errorf("intent %d then %d: %v", held, wanted, err)
			}
		}
	}
}
