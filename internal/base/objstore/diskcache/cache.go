// Package diskcache keeps parts of remote files in a local folder, across restarts, and fetches those that it lacks.
//
// A file is found by its name and version, and is cut into blocks of 64 kB. Each 64 of those that follow one another
// have a segment, which is a file in the folder and the unit of eviction:
//
//	for each of the 64: its XXH3 (8 bytes, or zero if it is absent) | where it lies (4 bytes)
//	the blocks, in the order in which they came
//
// The checksum also covers the file and the block's number, and is tested at each read. Nothing is synced, and no failure of
// the disk is an error: a block that cannot be stored or read back is fetched from the origin.
//
// A Cache is safe for concurrent use.
package diskcache

import (
	"container/list"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/task"
)

const (
	blockBytes    = 64 << 10
	segmentBlocks = 64
	slotBytes     = 12
	headerBytes   = segmentBlocks * slotBytes

	// segmentName ends in the version of the format.
	segmentName = "%016x%016x-%d.blocks1"
	lockFile    = "winnow-cache.lock"

	// The cache leaves free a tenth of its disk, or maxSpareBytes if that is less: the metastore may lie there too.
	spareShare    = 10
	maxSpareBytes = 2 << 30
	// failurePause is how long nothing is stored after the disk has failed.
	failurePause = 5 * time.Second
)

// anySegment matches the files of every version, and nothing else that the folder may hold.
var anySegment = regexp.MustCompile(`^[0-9a-f]{32}-\d+\.blocks\d+$`)

// Cache is an open folder. It must be closed.
type Cache struct {
	dir     string
	limit   int64
	lock    io.Closer
	flights task.Group

	mutex    sync.Mutex
	segments map[segmentID]*segment
	// byUse has the segments, the least recently used first.
	byUse list.List
	// used counts the bytes of all segments, with the promised ones that are yet to be written.
	used, promised int64
	inFlight       int
	failedAt       time.Time
}

type fileID = xxh3.Uint128

type segmentID struct {
	file   fileID
	number int64
}

type segment struct {
	id      segmentID
	size    int64
	element *list.Element
	// slots is nil until the header of a segment from an earlier run has been read.
	slots *[segmentBlocks]slot
	// writers keep it from being evicted.
	writers int
}

type slot struct {
	checksum uint64
	offset   uint32
	// flight is set while the block is on its way.
	flight *flight
}

// Open takes a folder, which it makes if need be, to fill up to a limit. It fails only if another process has it.
// In a folder that cannot be used the cache keeps nothing, and warning says why.
func Open(dir string, limit int64) (c *Cache, warning, err error) {
	c = &Cache{dir: dir, segments: map[segmentID]*segment{}}
	folder, warning := objstore.NewLocal(dir)
	if warning == nil {
		warning = os.MkdirAll(dir, 0o700)
	}
	if warning == nil {
		c.lock, warning = folder.Lock(lockFile)
	}
	if errors.Is(warning, objstore.ErrLocked) {
		return nil, nil, fmt.Errorf("cache directory %s is in use by another server", dir)
	}
	if warning == nil {
		warning = c.adopt(limit)
	}
	return c, warning, nil
}

// adopt takes over what an earlier run has left.
func (c *Cache) adopt(limit int64) error {
	entries, err := os.ReadDir(c.dir)
	if err != nil {
		return err
	}
	var found []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && anySegment.MatchString(entry.Name()) {
			found = append(found, info)
		}
	}
	slices.SortFunc(found, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, info := range found {
		s := &segment{size: info.Size()}
		_, err := fmt.Sscanf(info.Name(), segmentName, &s.id.file.Hi, &s.id.file.Lo, &s.id.number)
		if name := filepath.Join(c.dir, info.Name()); err != nil || name != c.path(s.id) || s.size <= headerBytes || s.size > maxSegmentBytes {
			_ = os.Remove(name) // it is of no use, wherever it stays
			continue
		}
		c.insert(s)
	}
	c.limit = limit
	c.makeRoom(0)
	return nil
}

// maxSegmentBytes leaves room for blocks that were damaged and have come again.
const maxSegmentBytes = headerBytes + 2*segmentBlocks*blockBytes

// Close waits for the requests under way, whose contexts must have ended.
func (c *Cache) Close() {
	_ = c.flights.Wait() // their readers have been told
	if c.lock != nil {
		_ = c.lock.Close() // nothing was written to it
	}
}

// Used returns the bytes that the cache takes.
func (c *Cache) Used() int64 {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.used
}

func (c *Cache) path(id segmentID) string {
	return filepath.Join(c.dir, fmt.Sprintf(segmentName, id.file.Hi, id.file.Lo, id.number))
}

// The methods from here to promise need the mutex held.

func (c *Cache) insert(s *segment) {
	c.segments[s.id], c.used, s.element = s, c.used+s.size, c.byUse.PushBack(s)
}

func (c *Cache) evict(s *segment) {
	delete(c.segments, s.id)
	c.byUse.Remove(s.element)
	c.used -= s.size
	_ = os.Remove(c.path(s.id)) // if it stays, the next start counts it
}

// find returns the segment and the slot of a block, or nil for both.
func (c *Cache) find(file fileID, block int64) (*segment, *slot) {
	s := c.segments[segmentID{file, block / segmentBlocks}]
	if s == nil {
		return nil, nil
	}
	if s.slots == nil {
		c.readHeader(s)
	}
	c.byUse.MoveToBack(s.element)
	return s, &s.slots[block%segmentBlocks]
}

func (c *Cache) readHeader(s *segment) {
	s.slots = new([segmentBlocks]slot)
	file, err := os.Open(c.path(s.id))
	if err != nil {
		return
	}
	defer file.Close()
	var header [headerBytes]byte
	if _, err := file.ReadAt(header[:], 0); err != nil {
		return
	}
	for i := range s.slots {
		s.slots[i] = slot{checksum: binary.LittleEndian.Uint64(header[i*slotBytes:]), offset: binary.LittleEndian.Uint32(header[i*slotBytes+8:])}
	}
	_ = os.Chtimes(file.Name(), time.Time{}, time.Now()) // it only orders the segments at the next start
}

// makeRoom evicts until so many more bytes fit, and reports whether they do.
func (c *Cache) makeRoom(bytes int64) bool {
	limit := c.limit
	if disk := new(syscall.Statfs_t); syscall.Statfs(c.dir, disk) == nil && disk.Blocks > 0 {
		unit := int64(disk.Bsize) //nolint:unconvert // its type differs among systems
		limit = min(limit, c.used-c.promised+int64(disk.Bavail)*unit-min(int64(disk.Blocks)*unit/spareShare, maxSpareBytes))
	}
	for next := c.byUse.Front(); next != nil && c.used+bytes > limit && (bytes <= limit || c.used > limit); {
		s := next.Value.(*segment)
		if next = next.Next(); s.writers == 0 {
			c.evict(s)
		}
	}
	return c.used+bytes <= limit
}

// claim is the room for one block that is about to be stored. It ends with [Cache.settle].
type claim struct {
	segment       *segment
	block, length int64
	offset        uint32
}

// promise makes room for the blocks from first up to end of a file of some size, or returns nil.
func (c *Cache) promise(file fileID, size, first, end int64) (claims []claim) {
	if time.Since(c.failedAt) < failurePause || !c.makeRoom(min(end*blockBytes, size)-first*blockBytes+headerBytes*((end-first)/segmentBlocks+2)) {
		return nil
	}
	for block := first; block < end; block++ {
		s, _ := c.find(file, block)
		if s == nil {
			s = &segment{id: segmentID{file, block / segmentBlocks}, size: headerBytes, slots: new([segmentBlocks]slot)}
			c.insert(s)
		}
		length := min(blockBytes, size-block*blockBytes)
		claims = append(claims, claim{s, block, length, uint32(s.size)})
		s.size, s.writers, c.used, c.promised = s.size+length, s.writers+1, c.used+length, c.promised+length
	}
	return claims
}

// checksumOf adds the file in a way that can be undone, for a [Filler].
func checksumOf(file fileID, block int64, data []byte) uint64 {
	return xxh3.HashSeed(data, uint64(block)) ^ file.Lo
}

func (at slot) append(header []byte) []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(header, at.checksum), at.offset)
}

// store writes a block, and settles its claim.
func (c *Cache) store(k claim, data []byte) error {
	checksum := checksumOf(k.segment.id.file, k.block, data)
	err := c.write(k, data, checksum)
	if err != nil {
		checksum = 0
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.settle(k, checksum); err != nil {
		c.failedAt = time.Now()
	}
	return err
}

func (c *Cache) write(k claim, data []byte, checksum uint64) error {
	open := func() (*os.File, error) { return os.OpenFile(c.path(k.segment.id), os.O_WRONLY|os.O_CREATE, 0o600) }
	file, err := open()
	if errors.Is(err, fs.ErrNotExist) && os.MkdirAll(c.dir, 0o700) == nil {
		file, err = open()
	}
	if err != nil {
		return err
	}
	if _, err = file.WriteAt(data, int64(k.offset)); err == nil {
		_, err = file.WriteAt(slot{checksum: checksum, offset: k.offset}.append(nil), k.block%segmentBlocks*slotBytes)
	}
	return errors.Join(err, file.Close())
}

// settle ends a claim, with a checksum of zero if the block was not stored. The mutex is held.
func (c *Cache) settle(k claim, checksum uint64) {
	s := k.segment
	s.slots[k.block%segmentBlocks] = slot{checksum: checksum, offset: k.offset}
	c.promised -= k.length
	if checksum == 0 && int64(k.offset)+k.length == s.size {
		s.size, c.used = s.size-k.length, c.used-k.length
	}
	if s.writers--; s.writers == 0 && (s.size == headerBytes || s.size > maxSegmentBytes) {
		c.evict(s)
	}
}

// load reads a block that is stored into data, and reports whether it is sound. One that is not is forgotten.
func (c *Cache) load(s *segment, at slot, block int64, data []byte) bool {
	file, err := os.Open(c.path(s.id))
	if err == nil {
		_, err = file.ReadAt(data, int64(at.offset))
		_ = file.Close() // it was only read
	}
	if err == nil && checksumOf(s.id.file, block, data) == at.checksum {
		return true
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch {
	case c.segments[s.id] != s:
	case s.writers == 0:
		c.evict(s)
	case s.slots[block%segmentBlocks] == at:
		s.slots[block%segmentBlocks] = slot{}
	}
	return false
}
