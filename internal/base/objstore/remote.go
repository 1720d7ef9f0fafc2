package objstore

import (
	"context"
	"errors"
)

// ErrUnavailable is in the chain of an error that says nothing of the file: its store could not be reached, or refused
// the request. Such a file must not be taken for missing or damaged, and nothing may be remembered of the failure.
var ErrUnavailable = errors.New("object storage is unavailable")

// Span is a stretch of a file.
type Span struct{ Offset, Length int64 }

// Remote is a store where each request takes long, so that callers should say early what they will read.
type Remote interface {
	Store
	// Walk is [Ref.Walk], with a request for many files and not for each folder.
	Walk(ctx context.Context, folder string) ([]Entry, error)
	// Holds reports whether a span can be read without waiting for a request.
	Holds(file Object, span Span) bool
	// Fetch begins to bring spans near, and returns at once. It may do less, and gives up when ctx ends.
	Fetch(ctx context.Context, file Object, spans ...Span)
	// Room returns how many bytes one reader may fetch before it reads them.
	Room() int64
}

// IsRemote reports whether the store is a [Remote].
func (r Ref) IsRemote() bool {
	_, ok := r.Store.(Remote)
	return ok
}

// Fetch is [Remote.Fetch]. In any other store it does nothing.
func (o Object) Fetch(ctx context.Context, spans ...Span) {
	if remote, ok := o.Store.(Remote); ok {
		remote.Fetch(ctx, o, spans...)
	}
}
