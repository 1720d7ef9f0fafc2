package copyio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/winnowdb/winnow/internal/value/vector"
)

// The binary format, in which every number is big-endian:
//
//	signature  int32 flags  int32 length  extension
//	int16 fields, then for each: int32 length (-1 for NULL)  bytes      once for each row
//	int16 -1
const (
	binarySignature = "PGCOPY\n\xff\r\n\x00"
	binaryHeader    = binarySignature + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	binaryTrailer   = "\xff\xff"
	nullLength      = -1
)

// binaryFramer finds the rows of the binary format.
type binaryFramer struct {
	columns int
	started bool
	rows    int64
}

func (b *binaryFramer) line() int64 { return b.rows + 1 }

func (b *binaryFramer) frame(rows []row, data []byte, last bool) (_ []row, used int, err error) {
	if !b.started {
		used, err = headerLength(data, last)
		b.started = err == nil
	}
	for err == nil {
		var length int
		if length, err = b.rowLength(data[used:], last); err == nil {
			b.rows++
			rows = append(rows, row{vector.NewSpan(used, length), b.rows})
			used += length
		}
	}
	switch {
	case !errors.Is(err, errUnfinished):
		return rows, used, err
	case last:
		return rows, used, badFormat("unexpected EOF in COPY data")
	}
	return rows, used, nil
}

func int32At(data []byte, offset int) int { return int(int32(binary.BigEndian.Uint32(data[offset:]))) }

func headerLength(data []byte, last bool) (int, error) {
	if len(data) < len(binaryHeader) && !last {
		return 0, errUnfinished
	}
	if !bytes.HasPrefix(data, []byte(binarySignature)) {
		return 0, badFormat("COPY file signature not recognized")
	}
	if len(data) < len(binaryHeader) {
		return 0, errUnfinished
	}
	flags, extension := int32At(data, len(binarySignature)), int32At(data, len(binarySignature)+4)
	switch {
	case flags>>16 != 0:
		return 0, badFormat("unrecognized critical flags in COPY file header")
	case extension < 0:
		return 0, badFormat("invalid COPY file header (missing length)")
	case len(data) < len(binaryHeader)+extension:
		return 0, errUnfinished
	}
	return len(binaryHeader) + extension, nil
}

func (b *binaryFramer) rowLength(data []byte, last bool) (int, error) {
	if last && (len(data) == 0 || string(data) == binaryTrailer) {
		return 0, io.EOF
	}
	if len(data) < 2 || string(data) == binaryTrailer {
		return 0, errUnfinished
	}
	switch count := int(int16(binary.BigEndian.Uint16(data))); {
	case count == -1:
		return 0, badFormat("received copy data after EOF marker")
	case count != b.columns:
		return 0, badFormat("row field count is %d, expected %d", count, b.columns)
	}
	length := 2
	for range b.columns {
		if len(data) < length+4 {
			return 0, errUnfinished
		}
		size := int32At(data, length)
		if size < nullLength {
			return 0, badFormat("invalid field size")
		}
		length += 4 + max(size, 0)
	}
	if len(data) < length {
		return 0, errUnfinished
	}
	return length, nil
}

// splitBinary cuts a row that the framer has checked.
func (s *splitter) splitBinary(data []byte) []field {
	s.fields = s.fields[:0]
	for data = data[2:]; len(data) > 0; {
		size := int32At(data, 0)
		if data = data[4:]; size == nullLength {
			s.fields = append(s.fields, field{kind: nullField})
		} else {
			s.fields, data = append(s.fields, field{data: data[:size]}), data[size:]
		}
	}
	return s.fields
}
