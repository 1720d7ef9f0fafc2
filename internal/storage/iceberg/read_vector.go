package iceberg

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/RoaringBitmap/roaring/v2"
)

// A deletion vector. Its length and checksum are big-endian, and cover what lies between them.
//
//	length (4) | magic (4) | bitmaps (8) | (high half of the positions (4) | Roaring bitmap of the low halves)... | CRC-32 (4)
const vectorMagic = "\xd1\xd3\x39\x64"

// ReadDeletionVector returns the positions in one, of which its entry says how many there are.
func ReadDeletionVector(data []byte, count int64) (*roaring.Bitmap, error) {
	const frameBytes, headBytes = 8, len(vectorMagic) + 8
	if len(data) < frameBytes+headBytes || int(binary.BigEndian.Uint32(data)) != len(data)-frameBytes || string(data[4:8]) != vectorMagic {
		return nil, errors.New("it has no deletion vector where its manifest says")
	}
	body := data[4 : len(data)-4]
	if crc32.ChecksumIEEE(body) != binary.BigEndian.Uint32(data[len(data)-4:]) {
		return nil, errors.New("a deletion vector fails its checksum")
	}
	positions, rest, total := roaring.New(), bytes.NewReader(body[headBytes:]), int64(0)
	for range binary.LittleEndian.Uint64(body[len(vectorMagic):]) {
		var high uint32
		low := roaring.New()
		err := binary.Read(rest, binary.LittleEndian, &high)
		if err == nil {
			_, err = low.ReadFrom(rest)
		}
		if err == nil {
			err = low.Validate()
		}
		if err != nil {
			return nil, fmt.Errorf("a deletion vector cannot be read: %w", err)
		}
		// No file that can be read has rows beyond the first bitmap.
		if total += int64(low.GetCardinality()); high == 0 {
			positions.Or(low)
		}
	}
	if total != count || rest.Len() > 0 {
		return nil, fmt.Errorf("a deletion vector has %d positions, but is listed with %d", total, count)
	}
	return positions, nil
}
