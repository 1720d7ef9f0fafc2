package memory

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

const testLimit = 1 << 20

// holding returns a statement that holds some hundredths of the limit.
func holding(t *testing.T, root *Budget, percent int64) (*Budget, context.Context) {
	b, ctx := root.ForStatement(t.Context())
	if err := b.Reserve(testLimit * percent / 100); err != nil {
		t.Fatal(err)
	}
	return b, ctx
}

// work shows signs of life for a while.
func work(ctx context.Context, length time.Duration) {
	for end := time.Now().Add(length); time.Now().Before(end) && ctx.Err() == nil; {
		time.Sleep(idleAfter / 10)
	}
}

func TestStatementsThatFitAloneAllFinish(t *testing.T) {
	for seed := range uint64(10) {
		synctest.Test(t, func(t *testing.T) {
			root := NewBudget(testLimit)
			var running sync.WaitGroup
			for i := range uint64(36) {
				running.Go(func() {
					random := rand.New(rand.NewPCG(seed, i))
					b, ctx := root.ForStatement(t.Context())
					defer b.Close()
					held, most := b.NewReservation(), 1+random.Int64N(testLimit)
					for range 6 {
						if size := random.Int64N(most); !held.TryResize(size) {
							if err := held.Resize(size); err != nil {
								t.Errorf("seed %d: %v", seed, err)
							}
						}
						// Small statements take no turns.
						if used := root.Used(); used > testLimit*3/2+36*testLimit/smallShare {
							t.Errorf("seed %d: %d bytes are in use", seed, used)
						}
						work(ctx, time.Duration(random.Int64N(int64(idleAfter/2))))
					}
				})
			}
			if running.Wait(); root.Used() != 0 {
				t.Errorf("seed %d: %d bytes are still reserved", seed, root.Used())
			}
		})
	}
}

func TestLargeRequestIsNotStarved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, began := NewBudget(testLimit), time.Now()
		var running sync.WaitGroup
		for i := range 12 {
			running.Go(func() {
				for time.Sleep(time.Duration(i) * 70 * time.Millisecond); time.Since(began) < time.Minute; {
					b, ctx := holding(t, root, 9)
					work(ctx, time.Second)
					b.Close()
				}
			})
		}
		time.Sleep(time.Second)
		b, _ := holding(t, root, 95)
		if b.Close(); time.Since(began) > 10*time.Second {
			t.Errorf("it waited for %v", time.Since(began))
		}
		running.Wait()
	})
}

func TestWaitEndsWithItsStatement(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := NewBudget(testLimit)
		var running sync.WaitGroup
		defer running.Wait()
		for _, percent := range []int64{50, 45} {
			_, ctx := holding(t, root, percent)
			running.Go(func() { work(ctx, time.Hour) })
		}
		timed, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		b, _ := root.ForStatement(timed)
		began := time.Now()
		if b.ReserveSpare(testLimit / 10) {
			t.Error("what can spill was given the last of the memory")
		}
		if err := b.Reserve(testLimit + 1); !pgerr.Is(err, pgerr.OutOfMemory) || time.Since(began) > 0 {
			t.Errorf("what can never fit gave %v after %v", err, time.Since(began))
		}
		if err := b.Reserve(testLimit / 10); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != time.Minute || b.Used() != 0 {
			t.Errorf("got %v after %v, with %d bytes", err, time.Since(began), b.Used())
		}
	})
}

// An idle statement may be waiting for a lock that the other holds.
func TestIdleStatementsAreNotAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, began := NewBudget(testLimit), time.Now()
		holding(t, root, 40)
		holding(t, root, 30)
		b, _ := holding(t, root, 25)
		if err := b.Reserve(testLimit / 10); !pgerr.Is(err, pgerr.OutOfMemory) || time.Since(began) > 2*abandonedAfter {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}
