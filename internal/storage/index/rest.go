package index

import (
	"context"
	"time"

	"github.com/winnowdb/winnow/internal/base/objstore"
)

// statAtRest waits for a file that has just been written to get a stamp that it will keep.
func statAtRest(r objstore.Ref, ctx context.Context) (objstore.Entry, error) {
	for _, pause := range []time.Duration{0, 30 * time.Millisecond, 2 * time.Second} {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		first, err := r.Stat(ctx)
		if err != nil || first.Stamp == 0 {
			return first, err
		}
		if second, err := r.Stat(ctx); err != nil || second.Object == first.Object {
			return second, err
		}
	}
	return objstore.Entry{}, objstore.ErrChanged
}
