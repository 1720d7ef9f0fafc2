package meta

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/internal/base/frame"
)

// Struct is a piece of metadata that is stored by itself.
type Struct interface {
	File | ColumnIndex | format.OffsetIndex | OwnBounds | PageHeader | BloomHeader
}

var protocol thrift.CompactProtocol

// Encode returns the Thrift form of value.
func Encode[T Struct](value *T) ([]byte, error) {
	var out bytes.Buffer
	err := thrift.NewEncoder(boolListWriter{protocol.NewWriter(&out)}).Encode(value)
	return out.Bytes(), err
}

// boolListWriter writes a list of booleans as Apache Thrift does: with the type 1, and false as 2. The library follows
// an older text of the specification, with the type 2 and false as 0, which some readers refuse.
type boolListWriter struct{ compactWriter }

// compactWriter can be embedded: its method Writer would clash with a field of that name.
type compactWriter = thrift.Writer

func (w boolListWriter) WriteList(l thrift.List) error {
	if l.Type == thrift.BOOL {
		l.Type = thrift.TRUE
	}
	return w.compactWriter.WriteList(l)
}

// WriteBool is called only for the elements of a list: the value of a field is in its header.
func (w boolListWriter) WriteBool(value bool) error {
	if value {
		return w.WriteInt8(boolTrue)
	}
	return w.WriteInt8(boolFalse)
}

// Decode reads a value from the start of data, and returns its length. reserve is asked for the memory that its lists
// take, and may be nil for a struct that has none.
func Decode[T Struct](data []byte, value *T, reserve func(bytes int64) error) (int, error) {
	if reserve != nil {
		size, err := measure(data)
		if err == nil {
			err = reserve(size)
		}
		if err != nil {
			return 0, err
		}
	}
	in := &measurer{Reader: *frame.NewReader(data)}
	switch value := any(value).(type) {
	case *File:
		value.read(in)
	case *ColumnIndex:
		value.read(in)
	case *format.OffsetIndex:
		readOffsetIndex(value, in)
	case *PageHeader:
		value.read(in)
	case *OwnBounds:
		reflected(value, in)
	case *BloomHeader:
		reflected(value, in)
	}
	length := len(data) - in.Len()
	if in.Take(in.Len()); in.Close() != nil {
		return 0, errThrift
	}
	return length, nil
}

// ChecksumBytes is the length of what Seal puts first.
const ChecksumBytes = 4

// Seal returns the CRC-32 of value's Thrift form, followed by that form. Parquet has checksums for
// pages only, but allows stray bytes before an index or the footer, and damaged bounds would lose rows.
func Seal[T Struct](value *T) ([]byte, error) {
	encoded, err := Encode(value)
	return append(binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(encoded)), encoded...), err
}

// CheckSeal checks the output of Seal.
func CheckSeal(data []byte) error {
	if len(data) < ChecksumBytes || binary.LittleEndian.Uint32(data) != crc32.ChecksumIEEE(data[ChecksumBytes:]) {
		return errors.New("metadata does not match its checksum")
	}
	return nil
}
