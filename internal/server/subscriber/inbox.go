package subscriber

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/jackc/pglogrepl"
)

// transactionOverhead is about the memory of a transaction, apart from its changes.
const transactionOverhead = 192

// inbox holds the committed transactions that wait to be applied, in order.
type inbox struct {
	limit          int64
	status         *status
	arrived, taken chan struct{}

	mu      sync.Mutex
	waiting []*transaction
	bytes   int64
	// reached is a position before which no other transaction committed, or zero.
	reached pglogrepl.LSN
	// late says that the last thing heard was of a transaction that committed long before.
	late bool
	err  error
}

// add then waits while the inbox is full.
func (in *inbox) add(ctx context.Context, t *transaction, sentAt time.Time) error {
	now, age := time.Now(), max(0, sentAt.Sub(t.committedAt))
	t.committedAt = now.Add(-age) // by our own clock
	in.mu.Lock()
	in.waiting, in.bytes, in.late = append(in.waiting, t), in.bytes+t.size()+transactionOverhead, age > farBehind
	first, full := len(in.waiting) == 1, in.bytes >= in.limit
	in.mu.Unlock()
	in.status.change(func(s *status) {
		s.Received, s.SentAt, s.ReceivedAt = uint64(t.end), sentAt, now
		if s.behindSince.IsZero() {
			s.behindSince = t.committedAt
		}
	})
	if first {
		signal(in.arrived)
	}
	for full {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-in.taken:
		}
		in.mu.Lock()
		full = in.bytes >= in.limit
		in.mu.Unlock()
	}
	return nil
}

func (in *inbox) reach(position pglogrepl.LSN, sentAt time.Time) {
	in.mu.Lock()
	in.reached = max(in.reached, position)
	in.mu.Unlock()
	in.status.change(func(s *status) {
		s.Received, s.SentAt, s.ReceivedAt = max(s.Received, uint64(position)), sentAt, time.Now()
	})
	signal(in.arrived)
}

func (in *inbox) fail(err error) {
	in.mu.Lock()
	in.err = cmp.Or(in.err, err)
	in.mu.Unlock()
	signal(in.arrived)
}

// linger lets a backlog add up to a large batch, for as long as more of it keeps coming.
func (in *inbox) linger(ctx context.Context) {
	for began, had := time.Now(), 0; time.Since(began) < maxLinger && ctx.Err() == nil; time.Sleep(commitInterval / 2) {
		in.mu.Lock()
		has, worthwhile := len(in.waiting), in.late && in.bytes < in.limit
		in.mu.Unlock()
		if !worthwhile || has == had {
			return
		}
		had = has
	}
}

// take returns all that waits. An error comes only once nothing does.
func (in *inbox) take() (batch []*transaction, reached pglogrepl.LSN, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if batch, in.waiting, in.bytes = in.waiting, nil, 0; len(batch) == 0 {
		return nil, in.reached, in.err
	}
	if signal(in.taken); in.err != nil {
		signal(in.arrived)
	}
	in.status.change(func(s *status) { s.behindSince = batch[0].committedAt })
	return batch, in.reached, nil
}

// showLag is called when all that was taken has been applied. heard says that the publisher has spoken at all.
func (in *inbox) showLag(heard bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.status.change(func(s *status) {
		if len(in.waiting) > 0 {
			s.behindSince = in.waiting[0].committedAt
		} else if heard {
			s.behindSince = time.Time{}
		}
	})
}
