package modify

import (
	"bytes"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/value/vector"
)

// keyNumbers numbers distinct values of a key from 0, without an allocation for each. The zero keyNumbers is empty.
type keyNumbers struct {
	data  []byte
	spans []vector.Span
	// A slot has 32 bits of a hash above one more than a number.
	slots []uint64
}

// noNumber is that of a value which is absent.
const noNumber = -1

func (k *keyNumbers) len() int { return len(k.spans) }

func (k *keyNumbers) value(number int) []byte { return k.spans[number].In(k.data) }

func (k *keyNumbers) clear() {
	k.data, k.spans = k.data[:0], k.spans[:0]
	clear(k.slots)
}

func (k *keyNumbers) find(value []byte) int {
	if k.len() == 0 {
		return noNumber
	}
	return int(uint32(*k.slot(value, xxh3.Hash(value)>>32))) - 1
}

// add returns the number of a value, and whether it is new.
func (k *keyNumbers) add(value []byte) (number int, isNew bool) {
	if k.len() >= len(k.slots)/2 {
		k.grow()
	}
	hash := xxh3.Hash(value) >> 32
	slot := k.slot(value, hash)
	if isNew = *slot == 0; isNew {
		k.spans, k.data = append(k.spans, vector.NewSpan(len(k.data), len(value))), append(k.data, value...)
		*slot = hash<<32 | uint64(k.len())
	}
	return int(uint32(*slot)) - 1, isNew
}

// slot returns that of a value, or else the empty one that it would take.
func (k *keyNumbers) slot(value []byte, hash uint64) *uint64 {
	for at := hash; ; at++ {
		slot := &k.slots[at&uint64(len(k.slots)-1)]
		if *slot == 0 || *slot>>32 == hash && bytes.Equal(k.value(int(uint32(*slot))-1), value) {
			return slot
		}
	}
}

func (k *keyNumbers) grow() {
	old := k.slots
	k.slots = make([]uint64, max(4, 2*len(old)))
	for _, entry := range old {
		if at, mask := entry>>32, uint64(len(k.slots)-1); entry != 0 {
			for k.slots[at&mask] != 0 {
				at++
			}
			k.slots[at&mask] = entry
		}
	}
}
