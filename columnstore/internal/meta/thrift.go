package meta

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Struct is a piece of metadata that is stored by itself.
type Struct interface {
	File | ColumnIndex | format.OffsetIndex | OwnBounds | PageHeader | BloomHeader
}

var protocol thrift.CompactProtocol

// Encode returns the Thrift form of value.
func Encode[T Struct](value *T) ([]byte, error) { return thrift.Marshal(&protocol, value) }

// Decode reads a value from the start of data, and returns its length.
func Decode[T Struct](data []byte, value *T) (int, error) {
	reader := &boundedReader{BytesReader: protocol.NewReaderFromBytes(data), size: len(data)}
	err := thrift.NewDecoder(reader).Decode(value)
	return reader.BytesRead(), err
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

// boundedReader refuses a list longer than its input, for which the decoder would allocate.
type boundedReader struct {
	thrift.BytesReader
	size int
}

func (r *boundedReader) ReadList() (thrift.List, error) {
	list, err := r.BytesReader.ReadList()
	if err == nil && int(list.Size) > r.size-r.BytesRead() {
		return thrift.List{}, io.ErrUnexpectedEOF
	}
	return list, err
}

// Discard is how the decoder skips an unknown string. Without it the position would not advance.
func (r *boundedReader) Discard(n int) (int, error) {
	for i := range n {
		if _, err := r.ReadInt8(); err != nil {
			return i, err
		}
	}
	return n, nil
}
