package diskcache

import (
	"errors"
	"math/rand/v2"
	"os"
)

// fillShare is the inverse of the share of the cache that a file may take just for having been written.
const fillShare = 4

// Filler caches a file while it is being uploaded. The version is known only afterwards, so until then its segments have
// another id. It ends with Keep or Drop.
type Filler struct {
	cache *Cache
	id    fileID
	// size counts the bytes that are stored, and pending holds those that follow.
	size      int64
	pending   []byte
	isDropped bool
}

// NewFiller returns an empty filler.
func (c *Cache) NewFiller() *Filler {
	return &Filler{cache: c, id: fileID{Hi: rand.Uint64(), Lo: rand.Uint64()}}
}

// Add takes the file's next bytes.
func (f *Filler) Add(data []byte) {
	for len(data) > 0 && !f.isDropped {
		n := min(len(data), blockBytes-len(f.pending))
		if f.pending, data = append(f.pending, data[:n]...), data[n:]; len(f.pending) == blockBytes {
			f.flush()
		}
	}
}

func (f *Filler) flush() {
	c, block := f.cache, f.size/blockBytes
	var claims []claim
	if f.size += int64(len(f.pending)); f.size <= c.limit/fillShare {
		c.mutex.Lock()
		claims = c.promise(f.id, f.size, block, block+1)
		c.mutex.Unlock()
	}
	if claims == nil || c.store(claims[0], f.pending) != nil {
		f.Drop()
	}
	f.pending = f.pending[:0]
}

// Keep makes what was added the contents of a file.
func (f *Filler) Keep(as File) {
	if len(f.pending) > 0 && !f.isDropped {
		f.flush()
	}
	c := f.cache
	f.end(func(s *segment) {
		id := segmentID{as.id, s.id.number}
		if as.object.Size != f.size || c.segments[id] != nil || c.rename(s, id) != nil {
			c.evict(s)
		}
	})
}

// rename gives a segment to another file. The mutex is held.
func (c *Cache) rename(s *segment, id segmentID) error {
	header := make([]byte, 0, headerBytes)
	for i := range s.slots {
		at := &s.slots[i]
		if at.checksum != 0 {
			at.checksum ^= s.id.file.Lo ^ id.file.Lo
		}
		header = at.append(header)
	}
	file, err := os.OpenFile(c.path(s.id), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(header)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(c.path(s.id), c.path(id))
	}
	if err == nil {
		delete(c.segments, s.id)
		s.id, c.segments[id] = id, s
	}
	return err
}

// Drop discards what was added. It does nothing after Keep.
func (f *Filler) Drop() { f.end(f.cache.evict) }

func (f *Filler) end(finish func(*segment)) {
	c := f.cache
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for number := int64(0); !f.isDropped && number*segmentBlocks*blockBytes < f.size; number++ {
		if s := c.segments[segmentID{f.id, number}]; s != nil {
			finish(s)
		}
	}
	f.isDropped = true
}

// Forget evicts a file that is gone.
func (f File) Forget() {
	c := f.cache
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for number := int64(0); number*segmentBlocks*blockBytes < f.object.Size; number++ {
		if s := c.segments[segmentID{f.id, number}]; s != nil && s.writers == 0 {
			c.evict(s)
		}
	}
}
