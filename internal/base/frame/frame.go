// Package frame frames stored bytes with a kind, a version and a checksum, and reads their fields.
//
//	kind (1) | version (1) | payload | CRC-32C of all that precedes (4, little-endian)
//
// A [Reader] never panics and never allocates from a stored length: after the first field that
// does not fit, every read gives zero and [Reader.Close] reports the damage.
package frame

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// ErrCorrupt is in the chain of every error for bytes that cannot be read.
var ErrCorrupt = errors.New("damaged data")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Format names one stored layout.
type Format struct{ Kind, Version byte }

// Start returns the header, to which the payload is appended.
func (f Format) Start() []byte { return []byte{f.Kind, f.Version} }

// Seal appends the checksum to a header and its payload.
func Seal(data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli))
}

// Open checks the frame and returns a reader of the payload, which aliases data.
func (f Format) Open(data []byte) (*Reader, error) {
	end := len(data) - crc32.Size
	switch {
	case end < 2 || crc32.Checksum(data[:end], castagnoli) != binary.LittleEndian.Uint32(data[end:]):
		return nil, fmt.Errorf("%w: checksum mismatch", ErrCorrupt)
	case data[0] != f.Kind:
		return nil, fmt.Errorf("%w: kind is %q, not %q", ErrCorrupt, data[0], f.Kind)
	case data[1] != f.Version:
		return nil, fmt.Errorf("%w: unknown version %d", ErrCorrupt, data[1])
	}
	return NewReader(data[2:end]), nil
}

// AppendBytes appends value after its length.
func AppendBytes[T ~string | ~[]byte](data []byte, value T) []byte {
	return append(binary.AppendUvarint(data, uint64(len(value))), value...)
}

// Reader takes fields from the front of a payload.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader reads fields that have no frame of their own.
func NewReader(payload []byte) *Reader { return &Reader{rest: payload} }

// Fail marks the payload as damaged.
func (r *Reader) Fail() { r.rest, r.failed = nil, true }

// Len returns the number of bytes left.
func (r *Reader) Len() int { return len(r.rest) }

// Rest returns what is left, without taking it.
func (r *Reader) Rest() []byte { return r.rest }

// Take returns the next n bytes, or nil if there are fewer.
func (r *Reader) Take(n int) []byte {
	if n < 0 || n > len(r.rest) {
		r.Fail()
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

// Uint32 reads four little-endian bytes.
func (r *Reader) Uint32() uint32 {
	if field := r.Take(4); field != nil {
		return binary.LittleEndian.Uint32(field)
	}
	return 0
}

// Uint64 reads eight little-endian bytes.
func (r *Reader) Uint64() uint64 {
	if field := r.Take(8); field != nil {
		return binary.LittleEndian.Uint64(field)
	}
	return 0
}

// Uvarint reads what [binary.AppendUvarint] wrote.
func (r *Reader) Uvarint() uint64 {
	value, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[n:]
	return value
}

// Varint reads what [binary.AppendVarint] wrote.
func (r *Reader) Varint() int64 {
	zigzag := r.Uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// Count reads the length of a list whose elements each take at least one byte.
func (r *Reader) Count() int {
	n := r.Uvarint()
	if n > uint64(len(r.rest)) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Bytes reads what [AppendBytes] wrote.
func (r *Reader) Bytes() []byte { return r.Take(r.Count()) }

// Close reports a field that did not fit, or bytes left over.
func (r *Reader) Close() error {
	if r.failed || len(r.rest) > 0 {
		return fmt.Errorf("%w: malformed contents", ErrCorrupt)
	}
	return nil
}
