package diskcache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/task"
)

// These are counts of blocks. A request to S3 takes about as long as 2 MB do to arrive.
const (
	// missBlocks are fetched around a miss that nobody foretold, and tailBlocks for one at the end of a file, where footers lie.
	missBlocks, tailBlocks = 16, 4
	// maxGapBlocks are fetched unasked to save a request.
	maxGapBlocks = 8
	// maxRequestBlocks keeps a request short, so that a long span arrives on several connections.
	maxRequestBlocks = 64
	// maxAheadBlocks is how far a reader that takes a file in turn is read ahead.
	maxAheadBlocks = 512
)

const (
	// maxFlights is from how many requests under way no more are made for what is only expected.
	maxFlights = 64
	// One reader may fetch ahead the inverse of roomShare of the cache, and at most maxRoomBytes.
	roomShare    = 8
	maxRoomBytes = 128 << 20
)

// Origin is where files come from.
type Origin interface {
	objstore.Store
	// Download writes a span of the file to out, or fails with objstore.ErrChanged if that is not the version.
	Download(ctx context.Context, file objstore.Object, span objstore.Span, out io.Writer) error
}

// File is one version of a remote file.
type File struct {
	cache  *Cache
	origin Origin
	object objstore.Object
	id     fileID
}

// File returns a file of an origin. One without a Stamp or a Version is not cached.
func (c *Cache) File(origin Origin, object objstore.Object) File {
	f := File{cache: c, origin: origin, object: object}
	if object.Stamp != 0 || object.Version != 0 {
		f.id = xxh3.HashString128(fmt.Sprint(origin.Name(object.Key), "\x00", object.Size, " ", cmp.Or(object.Stamp, uint64(object.Version))))
	}
	return f
}

// Room is [objstore.Remote.Room].
func (c *Cache) Room() int64 { return min(c.limit/roomShare, maxRoomBytes) }

// blocks returns those of a span, from first up to end, or none if the span cannot be cached.
func (f File) blocks(span objstore.Span) (first, end int64) {
	if f.id == (fileID{}) || span.Offset < 0 || span.Length <= 0 || span.Length > f.object.Size-span.Offset {
		return 0, 0
	}
	return span.Offset / blockBytes, (span.Offset + span.Length + blockBytes - 1) / blockBytes
}

// Holds is [objstore.Remote.Holds].
func (f File) Holds(span objstore.Span) bool {
	first, end := f.blocks(span)
	f.cache.mutex.Lock()
	defer f.cache.mutex.Unlock()
	for block := first; block < end; block++ {
		if _, at := f.cache.find(f.id, block); at == nil || at.checksum == 0 {
			return false
		}
	}
	return first < end
}

// isAbsent reports whether a block is neither stored nor on its way. The mutex is held.
func (f File) isAbsent(block int64) bool {
	_, at := f.cache.find(f.id, block)
	return at == nil || at.checksum == 0 && at.flight == nil
}

// Fetch is [objstore.Remote.Fetch].
func (f File) Fetch(ctx context.Context, spans ...objstore.Span) {
	spans = slices.SortedFunc(slices.Values(spans), func(a, b objstore.Span) int { return cmp.Compare(a.Offset, b.Offset) })
	f.cache.mutex.Lock()
	defer f.cache.mutex.Unlock()
	// The blocks from first up to end are absent, and make the next request.
	var first, end int64
	for _, span := range spans {
		from, to := f.blocks(span)
		for block := max(from, end); block < to; block++ {
			if !f.isAbsent(block) {
				continue
			}
			isNear := first < end && block-end <= maxGapBlocks && block-first < maxRequestBlocks
			for between := end; isNear && between < block; between++ {
				isNear = f.isAbsent(between)
			}
			if !isNear {
				if first < end && !f.expect(ctx, first, end) {
					return
				}
				first = block
			}
			end = block + 1
		}
	}
	if first < end {
		f.expect(ctx, first, end)
	}
}

// expect is launch for what nobody waits for yet. It reports whether there is room for more.
func (f File) expect(ctx context.Context, first, end int64) bool {
	return f.cache.inFlight < maxFlights && f.cache.promised < f.cache.limit/2 && f.launch(ctx, first, end) != nil
}

// flight is one request. It ends with the context of whoever began it, and others who need its blocks wait for it.
type flight struct {
	cache *Cache
	// claims are the blocks that have not arrived, and pending the start of the first.
	claims  []claim
	pending []byte
	// err is set before done is closed.
	err  error
	done chan struct{}
}

var buffers = sync.Pool{New: func() any { return new([blockBytes]byte) }}

// launch requests some absent blocks, unless there is no room for them. The mutex is held.
func (f File) launch(ctx context.Context, first, end int64) *flight {
	c := f.cache
	fl := &flight{cache: c, claims: c.promise(f.id, f.object.Size, first, end), done: make(chan struct{})}
	if fl.claims == nil {
		return nil
	}
	for _, k := range fl.claims {
		k.segment.slots[k.block%segmentBlocks].flight = fl
	}
	c.inFlight++
	c.flights.Go(func() error {
		defer close(fl.done)
		buffer := buffers.Get().(*[blockBytes]byte)
		defer buffers.Put(buffer)
		span := objstore.Span{Offset: first * blockBytes, Length: min(end*blockBytes, f.object.Size) - first*blockBytes}
		fl.pending = buffer[:0]
		fl.err = task.Do(func() error { return f.origin.Download(ctx, f.object, span, fl) })
		c.mutex.Lock()
		defer c.mutex.Unlock()
		for _, k := range slices.Backward(fl.claims) {
			c.settle(k, 0)
		}
		c.inFlight--
		return nil
	})
	return fl
}

var errNotStored = errors.New("the cache cannot be written")

func (fl *flight) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		k := fl.claims[0]
		n := min(len(rest), int(k.length)-len(fl.pending))
		if fl.pending, rest = append(fl.pending, rest[:n]...), rest[n:]; len(fl.pending) == int(k.length) {
			if fl.claims = fl.claims[1:]; fl.cache.store(k, fl.pending) != nil {
				return 0, errNotStored
			}
			fl.pending = fl.pending[:0]
		}
	}
	return len(data), nil
}

// Open returns a reader. It makes no request.
func (f File) Open(ctx context.Context) (objstore.Reader, error) {
	direct, err := f.origin.Open(ctx, f.object)
	if err != nil {
		return nil, err
	}
	return &reader{File: f, direct: direct}, nil
}

type reader struct {
	File
	direct objstore.Reader
	// Its last miss fetched window blocks, up to fetchedTo. The cache's mutex guards both.
	window, fetchedTo int64
}

func (r *reader) Close() { r.direct.Close() }

func (r *reader) ReadAt(ctx context.Context, data []byte, offset int64) error {
	first, end := r.blocks(objstore.Span{Offset: offset, Length: int64(len(data))})
	buffer := buffers.Get().(*[blockBytes]byte)
	defer buffers.Put(buffer)
	for block := first; block < end; block++ {
		within, into := offset-block*blockBytes, buffer[:min(blockBytes, r.object.Size-block*blockBytes)]
		isWhole := within == 0 && len(data) >= len(into)
		if isWhole {
			into = data[:len(into)]
		}
		found, err := r.readBlock(ctx, block, end, into)
		if err != nil {
			return err
		}
		if !found {
			break
		}
		n := len(into)
		if !isWhole {
			n = copy(data, into[within:])
		}
		data, offset = data[n:], offset+int64(n)
	}
	if len(data) == 0 {
		return ctx.Err()
	}
	return r.direct.ReadAt(ctx, data, offset)
}

// readBlock reports false if the cache cannot serve a block. Those up to end are needed next.
func (r *reader) readBlock(ctx context.Context, block, end int64, into []byte) (found bool, _ error) {
	// A block may be damaged, its request be canceled by another statement, or it be evicted as soon as it has come.
	const maxRounds = 6
	c := r.cache
	for range maxRounds {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		c.mutex.Lock()
		if r.isAbsent(block) {
			r.miss(ctx, block, end)
		}
		var at slot
		s, stored := c.find(r.id, block)
		if stored != nil {
			at = *stored
		}
		c.mutex.Unlock()
		switch {
		case at.checksum != 0:
			if c.load(s, at, block, into) {
				return true, nil
			}
		case at.flight == nil:
			return false, nil
		default:
			select {
			case <-at.flight.done:
			case <-ctx.Done():
				return false, ctx.Err()
			}
			err := at.flight.err
			if err != nil && !errors.Is(err, errNotStored) && !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
				return false, err
			}
		}
	}
	return false, nil
}

// miss requests an absent block, with those up to needed and as many more as are worth it. The mutex is held.
func (r *reader) miss(ctx context.Context, block, needed int64) {
	last, most := (r.object.Size+blockBytes-1)/blockBytes, max(1, r.cache.Room()/blockBytes)
	first := block
	switch {
	case r.window > 0 && block == r.fetchedTo:
		r.window = min(2*r.window, maxAheadBlocks, most)
	case block >= last-tailBlocks:
		for r.window = tailBlocks; first > max(0, last-1-tailBlocks) && r.isAbsent(first-1); {
			first--
		}
	default:
		r.window = min(missBlocks, most)
	}
	limit := min(last, max(block+r.window, min(needed, block+min(maxAheadBlocks, most))))
	for end := block; end < limit && r.isAbsent(end); first = end {
		for end < limit && end-first < maxRequestBlocks && r.isAbsent(end) {
			end++
		}
		if r.launch(ctx, first, end) == nil {
			return
		}
		r.fetchedTo = end
	}
}
