package jsonb

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// The limits of a document. Its text is at most six times its packed size, and so always fits a value.
const (
	MaxDepth = 8192
	MaxBytes = 160 << 20
)

// The refusals of a document past a limit.
var (
	ErrTooDeep = pgerr.New(pgerr.StatementTooComplex, "stack depth limit exceeded").
			WithDetail("JSON may be nested at most %d levels deep.", MaxDepth)
	ErrTooLarge = pgerr.New(pgerr.ProgramLimitExceeded, "total size of a jsonb value exceeds the maximum of %d bytes", MaxBytes)
)

// Builder packs one document at a time, from its values in order. Within an object a Key comes before each value.
// Past a limit it ignores what it is given, and Finish returns the error. The zero Builder is ready.
type Builder struct {
	data []byte
	// start is where the document begins in data.
	start int
	open  []container
	// members has those of every open container, the innermost last.
	members []member
	// inArray says that the next value is an element.
	inArray bool
	// repeated is a key that some object was given twice.
	repeated  []byte
	unescaped []byte
	err       error
}

type container struct {
	at, firstMember int
	// deepest is the greatest depth of its members.
	deepest int
}

type member struct {
	// rank orders most keys without a look at their bytes.
	rank uint64
	at   int
}

// Reset starts a document that will be appended to dst.
func (b *Builder) Reset(dst []byte) {
	*b = Builder{data: dst, start: len(dst), open: b.open[:0], members: b.members[:0], unescaped: b.unescaped}
}

// Finish returns the buffer that Reset was given, with the document appended.
func (b *Builder) Finish() ([]byte, error) {
	if b.err != nil {
		return b.data[:b.start], b.err
	}
	return b.data, nil
}

// Err returns the error that Finish will.
func (b *Builder) Err() error { return b.err }

// Repeated returns a key that an object was given more than once, if there is one.
func (b *Builder) Repeated() (key []byte, found bool) { return b.repeated, b.repeated != nil }

// makeRoom reports whether so many more bytes may be appended.
func (b *Builder) makeRoom(size int) bool {
	if b.err == nil && len(b.data)-b.start+size+4*len(b.members) > MaxBytes {
		b.err = ErrTooLarge
	}
	if b.err != nil {
		return false
	}
	if size > cap(b.data)-len(b.data) {
		b.data = memory.Grow(b.data, size)
	}
	return true
}

func (b *Builder) addMember() {
	if len(b.members) == cap(b.members) {
		b.members = memory.Grow(b.members, 1)
	}
	b.members = append(b.members, member{at: len(b.data)})
}

// startValue is makeRoom for the next value.
func (b *Builder) startValue(size int) bool {
	if !b.makeRoom(size) {
		return false
	}
	if b.inArray {
		b.addMember()
	}
	return true
}

// scalarSize is exact, so that the text of any document that fits can be parsed again.
func scalarSize(content []byte) int {
	if len(content) < longLength {
		return 1 + len(content)
	}
	return 5 + len(content)
}

// Key names the next value of an object.
func (b *Builder) Key(key []byte) {
	if b.makeRoom(scalarSize(key)) {
		b.addMember()
		b.data = appendScalar(b.data, String, key)
	}
}

// String adds a string, which is UTF-8 without NUL.
func (b *Builder) String(text []byte) {
	if b.startValue(scalarSize(text)) {
		b.data = appendScalar(b.data, String, text)
	}
}

// Number adds a number, given as the text that PostgreSQL prints for a finite numeric. Parse takes any other spelling.
func (b *Builder) Number(numeric []byte) {
	if b.startValue(scalarSize(numeric)) {
		b.data = appendScalar(b.data, Number, numeric)
	}
}

// Null adds a null.
func (b *Builder) Null() { b.Value(NullValue) }

// Bool adds true or false.
func (b *Builder) Bool(value bool) { b.Value(BoolValue(value)) }

// Value adds a copy of a whole value.
func (b *Builder) Value(v Value) {
	if b.startValue(len(v)) {
		b.data = append(b.data, v...)
		b.noteDepth(v.Depth())
	}
}

func (b *Builder) noteDepth(depth int) {
	if depth+len(b.open) > MaxDepth {
		b.err = ErrTooDeep
	} else if last := len(b.open) - 1; last >= 0 {
		b.open[last].deepest = max(b.open[last].deepest, depth)
	}
}

// Begin opens an Array or an Object, which End closes.
func (b *Builder) Begin(kind Kind) {
	if b.noteDepth(1); b.startValue(containerHeader) {
		b.open, b.inArray = append(b.open, container{at: len(b.data), firstMember: len(b.members)}), kind == Array
		b.data = append(b.data, byte(kind), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
	}
}

// End closes the innermost container.
func (b *Builder) End() {
	if b.err != nil {
		return
	}
	c := b.open[len(b.open)-1]
	members := b.members[c.firstMember:]
	b.open, b.members = b.open[:len(b.open)-1], b.members[:c.firstMember]
	if !b.inArray && len(members) > 1 {
		members = b.sorted(members)
	}
	if !b.makeRoom(4 * len(members)) {
		return
	}
	data := b.data
	for _, m := range members {
		data = binary.LittleEndian.AppendUint32(data, uint32(m.at-c.at))
	}
	header := data[c.at:]
	binary.LittleEndian.PutUint32(header[sizeAt:], uint32(len(header)))
	binary.LittleEndian.PutUint32(header[countAt:], uint32(len(members)))
	binary.LittleEndian.PutUint16(header[depthAt:], uint16(c.deepest+1))
	b.data, b.inArray = data, len(b.open) > 0 && Kind(data[b.open[len(b.open)-1].at]) == Array
	b.noteDepth(c.deepest + 1)
}

func (b *Builder) keyOf(m member) []byte {
	key, _ := Value(b.data).contentAt(m.at)
	return key
}

// rankOf packs a key's length and its first bytes. Long keys all have the greatest rank.
func rankOf(key []byte) uint64 {
	if len(key) >= 0xff {
		return 0xff << 56
	}
	var start uint64
	if cap(key) >= 8 {
		start = binary.BigEndian.Uint64(key[:8]) &^ (math.MaxUint64 >> (8 * len(key)))
	} else {
		for i, c := range key {
			start |= uint64(c) << (56 - 8*i)
		}
	}
	return uint64(len(key))<<56 | start>>8
}

// fewMembers is how many an insertion sort is faster for.
const fewMembers = 32

// sorted puts an object's members in order, and keeps the last of each key.
func (b *Builder) sorted(members []member) []member {
	for i, m := range members {
		members[i].rank = rankOf(b.keyOf(m))
	}
	if len(members) > fewMembers {
		slices.SortFunc(members, func(x, y member) int {
			if x.rank != y.rank {
				return cmp.Compare(x.rank, y.rank)
			}
			return cmp.Or(CompareKeys(b.keyOf(x), b.keyOf(y)), cmp.Compare(x.at, y.at))
		})
	} else {
		for i, m := range members {
			for ; i > 0 && (members[i-1].rank > m.rank || members[i-1].rank == m.rank && CompareKeys(b.keyOf(members[i-1]), b.keyOf(m)) > 0); i-- {
				members[i] = members[i-1]
			}
			members[i] = m
		}
	}
	kept := members[:0]
	for i, m := range members {
		if i+1 < len(members) && m.rank == members[i+1].rank && CompareKeys(b.keyOf(m), b.keyOf(members[i+1])) == 0 {
			b.repeated = b.keyOf(m)
		} else {
			kept = append(kept, m)
		}
	}
	return kept
}
