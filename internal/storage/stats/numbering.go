package stats

import (
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Numbering gives the distinct keys of a sample numbers from 1, so that a join of samples can work on arrays.
// Number 0 stands for NULL, and for a key that is not there.
type Numbering struct {
	// OfRow has the number of each row's key.
	OfRow []int32
	// Hashes and Sampled, by number, have each key's hash and how many rows of the sample have it.
	Hashes  []uint64
	Sampled []uint32
	// Counted, by number, has the table's rows for the keys that a sketch counts closely, and is 0 for the others.
	// Keys that only the sketch knows are numbered too.
	Counted []float32
	// Repeats describes Sampled.
	Repeats Repeats

	slots []int32
}

// NumberKeys numbers the hashes of some rows.
func NumberKeys(hashes []uint64) *Numbering { return numberKeys(hashes, 0) }

func numberKeys(hashes []uint64, room int) *Numbering {
	room += len(hashes)
	n := &Numbering{OfRow: make([]int32, len(hashes)), Hashes: []uint64{NullHash}, Sampled: []uint32{0}, slots: make([]int32, 1<<bits.Len(uint(room+room/2)))}
	for row, hash := range hashes {
		if hash != NullHash {
			number := n.add(hash)
			n.OfRow[row] = number
			n.Sampled[number]++
		}
	}
	n.Counted, n.Repeats = make([]float32, len(n.Hashes)), RepeatsOf(n.Sampled, 1)
	return n
}

// Repeats has at k the number of keys that a sample has k times, up to 4, and at 0 that of all.
type Repeats [5]float64

// RepeatsOf describes the counts of some keys, each of which stands for a number of keys. A count of 0 is of none.
func RepeatsOf(counts []uint32, weight float64) (seen Repeats) {
	var keys [len(seen) + 1]int
	for _, count := range counts {
		keys[min(count, uint32(len(seen)))]++
	}
	keys[0] = len(counts) - keys[0]
	for k := range seen {
		seen[k] = weight * float64(keys[k])
	}
	return seen
}

// CombineHashes makes each of some hashes that of a key with one more part. Unless nullsMatch, a key with a NULL in it is NULL.
func CombineHashes(keys, parts []uint64, nullsMatch bool) {
	for i, part := range parts {
		if nullsMatch || part != NullHash && keys[i] != NullHash {
			keys[i] = (bits.RotateLeft64(keys[i]&^NoParts, 23)*0x9e3779b97f4a7c15 + part) | 1
		} else {
			keys[i] = NullHash
		}
	}
}

// NoParts is the hash to start from. A key of one part then has the hash of that part.
const NoParts = 2

func (n *Numbering) slot(hash uint64) *int32 {
	mask := len(n.slots) - 1
	slot := int(hash>>20) & mask
	for n.slots[slot] != 0 && n.Hashes[n.slots[slot]] != hash {
		slot = (slot + 1) & mask
	}
	return &n.slots[slot]
}

func (n *Numbering) add(hash uint64) int32 {
	slot := n.slot(hash)
	if *slot == 0 {
		*slot, n.Hashes, n.Sampled = int32(len(n.Hashes)), append(n.Hashes, hash), append(n.Sampled, 0)
	}
	return *slot
}

// Find returns the number of a key.
func (n *Numbering) Find(hash uint64) int32 { return *n.slot(hash) }

// Len returns how many keys there are.
func (n *Numbering) Len() int { return len(n.Hashes) - 1 }

func (n *Numbering) size() int64 {
	return int64(4*len(n.OfRow) + 16*cap(n.Hashes) + 4*len(n.slots))
}

// Numbering returns that of the column at a position, or nil if some of its values cannot be read.
func (s *Sample) Numbering(position int) *Numbering {
	t, version := s.table, s.version
	definition := &t.Definition.Columns[position]
	version.addType(definition.Type)
	version.add(int64(t.state.saves))
	numbering, _ := load(t.store, t.key(numberingEntry, definition.Field), uint64(version), func() (*Numbering, error) {
		sampled := s.Column(position)
		if sampled == nil {
			return nil, errOtherType
		}
		values, counts := t.Column(position).counted()
		n := numberKeys(sampled.Hashes, len(counts))
		for i, hash := range HashValues(values) {
			if number := n.add(hash); int(number) < len(n.Counted) {
				n.Counted[number] += counts[i]
			} else {
				n.Counted = append(n.Counted, counts[i])
			}
		}
		return n, nil
	})
	return numbering
}

// JointNumbering is Numbering for a key of several columns, of which no sketch counts any.
func (s *Sample) JointNumbering(positions []int, nullsMatch bool) *Numbering {
	t, version := s.table, s.version
	slot := cacheKey{kind: jointNumberingEntry, table: t.Definition.OID}
	var fields fingerprint
	fields.add(types.BoolInt(nullsMatch))
	for _, position := range positions {
		fields.add(int64(t.Definition.Columns[position].Field))
		version.addType(t.Definition.Columns[position].Type)
	}
	slot.field = schema.FieldID(fields)
	numbering, _ := load(t.store, slot, uint64(version), func() (*Numbering, error) {
		keys := slices.Repeat([]uint64{NoParts}, s.Rows)
		for _, position := range positions {
			sampled := s.Column(position)
			if sampled == nil {
				return nil, errOtherType
			}
			CombineHashes(keys, sampled.Hashes, nullsMatch)
		}
		return NumberKeys(keys), nil
	})
	return numbering
}

// counted returns the values that stand out in each part, with their rows there.
func (c *Column) counted() (values *vector.Vector, counts []float32) {
	values = vector.New(c.Type)
	if len(c.parts) > 1 {
		c = &Column{Type: c.Type, Rows: c.Rows, excess: c.excess, missing: c.missing, parts: []*Summary{merge(c.Type, c.mapSize, c.parts)}}
	}
	for _, part := range c.parts {
		digest := part.digest()
		for _, item := range digest.items[:digest.frequent] {
			if len(item.key.Bytes) <= maxKeyBytes {
				rows := float64(item.lower) + float64(part.MaxError())/2
				values.AppendValue(vector.FromCanonical(c.Type, item.key))
				counts = append(counts, float32(rows*float64(c.Rows)/float64(max(1, c.summarized()))))
			}
		}
	}
	return values, counts
}
