package keyset

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/extsort"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// run is a file of keys in the order of their hashes, each after its length as a uvarint.
type run struct {
	tier int
	file *memory.SpillFile
	// Page i starts with hash firsts[i], and lies from offsets[i] up to offsets[i+1]. Keys with one hash share a page.
	firsts, offsets []int64
	// bloom is empty if there was no memory for it.
	bloom    []uint64
	reserved memory.Reservation
}

const (
	minPageBytes = 512
	// The list of a run's pages may take the inverse of indexShare of the budget, and its Bloom filter that of bloomShare.
	indexShare, bloomShare = 256, 16
	indexBytesPerPage      = 16
	// keysPerWord, with four bits set for each, lets about one absent key in a hundred through.
	keysPerWord = 5
)

func hashOf(key []byte) int64 { return int64(xxh3.Hash(key)) }

func appendSized(dst, value []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(value))), value...)
}

func cutSized(data []byte) (value, rest []byte) {
	length, n := binary.Uvarint(data)
	return data[n:][:length], data[n:][length:]
}

func (r *run) bloomBits(hash int64) (word *uint64, mask uint64) {
	h := uint64(hash)
	at, _ := bits.Mul64(h, uint64(len(r.bloom)))
	return &r.bloom[at], 1<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63)
}

// addRun sorts the keys that each gives, and writes them.
func (s *Set) addRun(tier int, each func(add func(key []byte) error) error) error {
	entryTypes := []types.Type{types.Int8, types.Bytea}
	sorter := extsort.New(s.ctx, extsort.Options{Types: entryTypes, Keys: []extsort.Key{{Column: 0}}, Memory: s.memory, TempDir: s.dir})
	defer sorter.Close()
	unsorted, entries := sorter.NewRun(), vector.NewBatch(entryTypes)
	var keys, size int64
	err := each(func(key []byte) error {
		entries.Columns[0].AppendInt(hashOf(key))
		entries.Columns[1].AppendBytes(key)
		keys, size = keys+1, size+int64(len(key))+1
		if entries.Rows++; entries.Rows < vector.BatchRows && entries.CopiedBytes() < vector.BatchBytes {
			return nil
		}
		defer entries.Reset()
		return cmp.Or(unsorted.Add(0, entries), s.ctx.Err())
	})
	if err := cmp.Or(err, unsorted.Add(0, entries)); err != nil {
		return err
	}
	sorted, err := sorter.Sorted()
	if err != nil {
		return err
	}

	r := &run{tier: tier, reserved: s.memory.NewReservation()}
	if r.file, err = s.memory.NewSpillFile(s.dir); err != nil {
		return err
	}
	s.runs = append(s.runs, r)
	if words := keys/keysPerWord + 1; 8*words <= s.memory.Limit()/bloomShare && r.reserved.TryResize(8*words) {
		r.bloom = make([]uint64, words)
	}
	if err := r.write(sorted.Next, max(minPageBytes, size/max(1, s.memory.Limit()/indexShare/indexBytesPerPage))); err != nil {
		return err
	}
	return r.reserved.Grow(indexBytesPerPage * int64(len(r.firsts)))
}

func (r *run) write(sorted flow.Next, pageBytes int64) error {
	var (
		written, lastHash int64
		pending           []byte
	)
	err := sorted.Each(func(entries *vector.Batch) error {
		pending = pending[:0]
		for row, hash := range entries.Columns[0].Ints {
			if at := written + int64(len(pending)); r.firsts == nil || at-r.offsets[len(r.offsets)-1] >= pageBytes && hash != lastHash {
				r.firsts, r.offsets = append(r.firsts, hash), append(r.offsets, at)
			}
			if pending, lastHash = appendSized(pending, entries.Columns[1].Bytes(row)), hash; r.bloom != nil {
				word, mask := r.bloomBits(hash)
				*word |= mask
			}
		}
		written += int64(len(pending))
		_, err := r.file.Write(pending)
		return err
	})
	r.offsets = append(r.offsets, written)
	return err
}

func (r *run) read(page int, into *[]byte) error {
	*into = vector.Resized(*into, int(r.offsets[page+1]-r.offsets[page]))
	_, err := r.file.ReadAt(*into, r.offsets[page])
	return err
}

// has may overwrite scratch.
func (r *run) has(hash int64, key []byte, scratch *[]byte) (bool, error) {
	if r.bloom != nil {
		if word, mask := r.bloomBits(hash); *word&mask != mask {
			return false, nil
		}
	}
	page, starts := slices.BinarySearch(r.firsts, hash)
	if !starts {
		page--
	}
	if page < 0 {
		return false, nil
	}
	if err := r.read(page, scratch); err != nil {
		return false, err
	}
	for rest := *scratch; len(rest) > 0; {
		var stored []byte
		if stored, rest = cutSized(rest); bytes.Equal(stored, key) {
			return true, nil
		}
	}
	return false, nil
}

func (r *run) each(use func(key []byte) error) (err error) {
	var data []byte
	for page := 0; page < len(r.firsts) && err == nil; page++ {
		err = r.read(page, &data)
		for rest := data; len(rest) > 0 && err == nil; {
			var key []byte
			key, rest = cutSized(rest)
			err = use(key)
		}
	}
	return err
}

func (r *run) close() {
	r.reserved.Release()
	_ = r.file.Close() // nothing more will be read from it
}
