package objstore

import (
	"context"
	"math/rand/v2"
	"time"
)

// The longest that a file system gives one time to several changes. FAT counts in twos of seconds; those that keep
// fractions take them from a clock that moves every few milliseconds.
const (
	coarseTick = 2 * time.Second
	fineTick   = 30 * time.Millisecond
)

// stamp returns [Object.Stamp] for an inode that last changed at some time. Unlike the time of modification, no
// program can set that one.
func stamp(inode uint64, changed, now time.Time, isFolder bool) uint64 {
	tick := fineTick
	if changed.Nanosecond() == 0 {
		tick = coarseTick
	}
	switch {
	case now.Sub(changed).Abs() > tick:
		const goldenRatio = 0x9e3779b97f4a7c15
		return max(1, inode*goldenRatio^uint64(changed.UnixNano()))
	case isFolder:
		return 0
	}
	return rand.Uint64() | 1 // the next change may leave the time as it is
}

// StatAtRest is Stat with a stamp that the file keeps until it changes, for which one that has just been written must wait.
// It fails with ErrChanged if the file does not rest.
func (r Ref) StatAtRest(ctx context.Context) (Entry, error) {
	for _, pause := range []time.Duration{0, fineTick, coarseTick} {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		first, err := r.Stat(ctx)
		if err != nil || r.IsRemote() {
			return first, err
		}
		if second, err := r.Stat(ctx); err != nil || second.Object == first.Object {
			return second, err
		}
	}
	return Entry{}, Changed(r.Name())
}
