package icetable

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"

	"github.com/winnowdb/winnow/internal/base/memory"
)

// keySet holds keys, each with the number that it was first added with. It has no pointer for each, and takes some
// 25 bytes for an integer. Once it is filled, any number of goroutines may look keys up.
type keySet struct {
	// entries has length | key | number, with both as varints.
	entries []byte
	// A slot is zero, or has the top bits of a key's hash and then one more than the offset of its entry.
	slots []uint64
	count int
}

const offsetBits = 40

var keySeed = maphash.MakeSeed()

func (s *keySet) size() int64 { return int64(cap(s.entries) + 8*len(s.slots)) }

func (s *keySet) entryAt(slot uint64) (key, rest []byte) {
	entry := s.entries[slot&(1<<offsetBits-1)-1:]
	length, n := binary.Uvarint(entry)
	return entry[n:][:length], entry[n:][length:]
}

// slotOf returns the slot that has a key, or else the free one where it belongs, and the bits that mark it.
func (s *keySet) slotOf(key []byte) (slot *uint64, mark uint64) {
	hash, mask := maphash.Bytes(keySeed, key), uint64(len(s.slots)-1)
	mark = hash >> offsetBits << offsetBits
	for at := hash; ; at++ {
		if slot = &s.slots[at&mask]; *slot == 0 {
			return slot, mark
		}
		if *slot>>offsetBits<<offsetBits == mark {
			if held, _ := s.entryAt(*slot); bytes.Equal(held, key) {
				return slot, mark
			}
		}
	}
}

func (s *keySet) find(key []byte) (number int, found bool) {
	if s.count == 0 {
		return 0, false
	}
	slot, _ := s.slotOf(key)
	if *slot == 0 {
		return 0, false
	}
	_, rest := s.entryAt(*slot)
	stored, _ := binary.Uvarint(rest)
	return int(stored), true
}

func (s *keySet) add(key []byte, number int, reserved *memory.Reservation) error {
	if err := s.makeRoom(len(key)+2*binary.MaxVarintLen64, reserved); err != nil {
		return err
	}
	if slot, mark := s.slotOf(key); *slot == 0 {
		*slot, s.count = mark|uint64(len(s.entries)+1), s.count+1
		s.entries = binary.AppendUvarint(append(binary.AppendUvarint(s.entries, uint64(len(key))), key...), uint64(number))
	}
	return nil
}

// makeRoom reserves for the old arrays and the new ones together.
func (s *keySet) makeRoom(entryBytes int, reserved *memory.Reservation) error {
	if needed := len(s.entries) + entryBytes; needed > cap(s.entries) {
		needed += needed / 2
		if err := reserved.Resize(s.size() + int64(needed)); err != nil {
			return err
		}
		s.entries = append(make([]byte, 0, needed), s.entries...)
	}
	if 4*s.count < 3*len(s.slots) {
		return nil
	}
	old, length := s.slots, max(16, 2*len(s.slots))
	if err := reserved.Resize(s.size() + int64(8*length)); err != nil {
		return err
	}
	s.slots = make([]uint64, length)
	for _, held := range old {
		if held != 0 {
			key, _ := s.entryAt(held)
			slot, _ := s.slotOf(key)
			*slot = held
		}
	}
	return nil
}
