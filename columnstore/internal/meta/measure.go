package meta

import (
	"errors"

	"github.com/winnowdb/winnow/internal/base/frame"
)

// The types of Thrift's compact protocol. In a field's header, a boolean's type is its value.
const (
	stop = iota
	boolTrue
	boolFalse
	oneByte
	varint16
	varint32
	varint64
	double
	byteString
	list
	set
	dictionary
	structure
	uuid
)

// maxDepth is several times as deep as parquet.thrift nests.
const maxDepth = 32

var errThrift = errors.New("its metadata is malformed or cut short")

// measurer walks a value without keeping it. The decoder trusts the lengths of lists and recurses without limit,
// so that a few bytes could exhaust the heap or the stack.
type measurer struct {
	frame.Reader
	// size is about how much memory the decoded value takes.
	size int64
}

// measure checks that data starts with a whole struct, and returns about how much memory it takes once decoded.
func measure(data []byte) (size int64, err error) {
	m := measurer{Reader: *frame.NewReader(data)}
	if !m.fields(0) {
		return 0, errThrift
	}
	return m.size, nil
}

func (m *measurer) fields(depth int) bool {
	for {
		header := m.Take(1)
		if header == nil || header[0] == stop {
			return header != nil
		}
		if header[0]>>4 == 0 {
			m.Uvarint() // the field's id
		}
		if kind := header[0] & 0xf; kind != boolTrue && kind != boolFalse && !m.value(kind, depth) {
			return false
		}
	}
}

// value may report true for a value that is cut short, but then the next header cannot be read.
func (m *measurer) value(kind byte, depth int) bool {
	switch kind {
	case boolTrue, boolFalse, oneByte:
		m.Take(1)
	case varint16, varint32, varint64:
		m.Uvarint()
	case double:
		m.Take(8)
	case uuid:
		m.Take(16)
	case byteString:
		m.Bytes()
	case list, set:
		header := m.Take(1)
		if header == nil {
			return false
		}
		count := int(header[0] >> 4)
		if count == 0xf {
			count = m.Count()
		}
		return m.elements(count, depth, header[0]&0xf)
	case dictionary:
		if count := m.Count(); count > 0 {
			kinds := m.Take(1)
			return kinds != nil && m.elements(count, depth, kinds[0]>>4, kinds[0]&0xf)
		}
	case structure:
		return depth < maxDepth && m.fields(depth+1)
	default:
		return false
	}
	return true
}

func (m *measurer) elements(count, depth int, kinds ...byte) bool {
	const structBytes, otherBytes = 256, 24
	for range count {
		for _, kind := range kinds {
			if depth >= maxDepth || !m.value(kind, depth+1) {
				return false
			}
			if m.size += otherBytes; kind == structure {
				m.size += structBytes
			}
		}
	}
	return true
}
