package task

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

func TestPanicFailsAndCancelsTheGroup(t *testing.T) {
	group, ctx := NewGroup(t.Context(), 2)
	group.Go(func() error {
		<-ctx.Done()
		return ctx.Err()
	})
	group.Go(func() error { panic("a bug") })
	var cause *pgerr.Panic
	if err := group.Wait(); !errors.As(err, &cause) {
		t.Fatalf("got %v", err)
	}
}

func TestEachReturnsTheErrorOfTheLowestJob(t *testing.T) {
	var done atomic.Int64
	err := Each(t.Context(), 4, 1000, func(job int) error {
		if job >= 100 {
			return fmt.Errorf("job %d", job)
		}
		done.Add(1)
		return nil
	})
	if err == nil || err.Error() != "job 100" || done.Load() != 100 {
		t.Fatalf("got %v after %d jobs", err, done.Load())
	}
}
