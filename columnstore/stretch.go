package columnstore

import (
	"errors"
	"io"
	"math/bits"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// stretch is the bytes of one read. Any reader of the file that misses within it uses it, from before it has arrived until
// the last of them lets go. Only a reader that keeps it may look at data, and nobody changes that.
type stretch struct {
	extent
	file *File
	// data is nil if the read failed. It is set before arrived is closed.
	data    *[]byte
	arrived chan struct{}
	// keepers is guarded by the mutex of the file's stretches.
	keepers int
}

// stretches is those of a file that some reader keeps.
type stretches struct {
	mutex sync.Mutex
	kept  []*stretch
}

// maxStretchBytes is the longest read of several pages.
const maxStretchBytes = 1 << maxStretchBits

const maxStretchBits = 22

// buffers has a pool for each power of two.
var buffers [maxStretchBits + 1]sync.Pool

func (e extent) end() int64 { return e.offset + e.length }

func (e extent) holds(part extent) bool {
	return part.length > 0 && part.offset >= e.offset && part.length <= e.length && part.offset-e.offset <= e.length-part.length
}

// through returns the extent that runs from the start of e to the end of last.
func (e extent) through(last extent) extent { return extent{e.offset, last.end() - e.offset} }

func (f *File) has(e extent) bool { return extent{0, f.location.Size}.holds(e) }

func (s *stretch) has(f *File, e extent) bool { return s != nil && s.file == f && s.holds(e) }

// at returns some of its bytes, with the spare capacity that decoders need.
func (s *stretch) at(e extent) []byte { return (*s.data)[e.offset-s.offset:][:e.length] }

// share adds a keeper.
func (s *stretch) share() *stretch {
	s.file.stretches.mutex.Lock()
	defer s.file.stretches.mutex.Unlock()
	s.keepers++
	return s
}

func (s *stretch) release() {
	if s == nil {
		return
	}
	all := &s.file.stretches
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if s.keepers--; s.keepers > 0 {
		return
	}
	all.kept = slices.DeleteFunc(all.kept, func(other *stretch) bool { return other == s })
	if s.data != nil {
		buffers[sizeClass(s.length)].Put(s.data)
	}
}

func sizeClass(length int64) int { return bits.Len64(uint64(length - 1)) }

// fetch returns a stretch that has the bytes needed, and that the caller must release. Unless another reader keeps one, it reads
// those wanted, which include them. It returns nil if that cannot be done, and the caller then reads for itself.
func (r *Reader) fetch(f *File, needed, wanted extent) (*stretch, error) {
	all := &f.stretches
	all.mutex.Lock()
	if i := slices.IndexFunc(all.kept, func(s *stretch) bool { return s.holds(needed) }); i >= 0 {
		s := all.kept[i]
		s.keepers++
		all.mutex.Unlock()
		return r.await(s)
	}
	if !f.has(wanted) || !wanted.holds(needed) || wanted.length > maxStretchBytes {
		all.mutex.Unlock()
		return nil, nil
	}
	s := &stretch{extent: wanted, file: f, arrived: make(chan struct{}), keepers: 1}
	all.kept = append(all.kept, s)
	all.mutex.Unlock()
	err := task.Do(func() error { return r.fill(s) })
	if close(s.arrived); s.data == nil {
		s.release()
		return nil, err
	}
	return s, nil
}

func (r *Reader) fill(s *stretch) error {
	class := sizeClass(s.length)
	data, pooled := buffers[class].Get().(*[]byte)
	if !pooled {
		data = new(make([]byte, 1<<class+encoding.Padding))
	}
	err := r.readAt(s.file, (*data)[:s.length], s.offset)
	if err == nil {
		s.data = data
	}
	return err
}

func (r *Reader) await(s *stretch) (*stretch, error) {
	select {
	case <-s.arrived:
		if s.data != nil {
			return s, nil
		}
	case <-r.ctx.Done():
	}
	s.release()
	return nil, r.ctx.Err()
}

func (r *Reader) readAt(f *File, data []byte, offset int64) (err error) {
	if r.file != f {
		r.closeFile()
		if r.handle, err = f.location.open(r.ctx); err != nil {
			return err
		}
		r.file = f
	}
	r.Traffic.BytesRead += int64(len(data))
	if err = r.handle.ReadAt(r.ctx, data, offset); errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it has been cut short")
	}
	return err
}

// read returns part of a file in a new buffer, with the spare capacity that decoders need.
func (r *Reader) read(f *File, e extent) ([]byte, error) { return r.readInto(nil, f, e) }

// readInto is read that reuses a buffer.
func (r *Reader) readInto(buffer []byte, f *File, e extent) ([]byte, error) {
	if !f.has(e) {
		return nil, errors.New("it refers to bytes that it does not have")
	}
	reserved := f.cache.Budget().NewReservation()
	defer reserved.Release()
	if err := reserved.Grow(e.length); err != nil {
		return nil, err
	}
	data := vector.Resized(buffer[:0], int(e.length)+encoding.Padding)[:e.length]
	return data, r.readAt(f, data, e.offset)
}

// blockBytes is how much is read at once of the footer, page indexes and bloom filters, which are small and lie together.
const blockBytes = 32 << 10

// readMetadata is read for those. Blocks are counted from the end of the file, so the first has the footer, if that is short.
func (r *Reader) readMetadata(f *File, e extent) ([]byte, error) {
	if !f.has(e) || e.length > blockBytes {
		return r.read(f, e)
	}
	if !r.blocks[0].has(f, e) {
		r.blocks[0], r.blocks[1] = r.blocks[1], r.blocks[0]
	}
	if !r.blocks[0].has(f, e) {
		size := f.location.Size
		start, end := max(0, size-(size-e.offset+blockBytes-1)/blockBytes*blockBytes), size-(size-e.end())/blockBytes*blockBytes
		s, err := r.fetch(f, e, extent{start, end - start})
		if err != nil {
			return nil, err
		}
		if r.blocks[0].release(); s == nil {
			r.blocks[0] = nil
			return r.read(f, e)
		}
		r.blocks[0] = s
	}
	return encoding.Clone(r.blocks[0].at(e)), nil
}
