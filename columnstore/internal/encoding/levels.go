package encoding

import (
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

// AppendNestedLevels appends levels of at most greatest, after their length.
func AppendNestedLevels(dst, levels []uint8, greatest uint8) ([]byte, error) {
	encoded, err := (&rle.Encoding{BitWidth: bits.Len8(greatest)}).EncodeLevels(nil, levels)
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(encoded))), encoded...), err
}

// CutNestedLevels is DecodeNestedLevels for a page of version 1. It also returns what follows the levels.
func CutNestedLevels(data []byte, how format.Encoding, greatest uint8, scratch []int32) (levels []uint8, rest []byte, err error) {
	width := bits.Len8(greatest)
	switch {
	case greatest == 0:
		return make([]uint8, len(scratch)), data, nil
	case how != format.BitPacked:
		if data, rest, err = CutPrefixed(data); err == nil {
			levels, err = DecodeNestedLevels(data, greatest, scratch)
		}
		return levels, rest, err
	case len(scratch)*width > 8*len(data):
		return nil, nil, errLength
	}
	clear(scratch)
	for bit := range len(scratch) * width {
		scratch[bit/width] = scratch[bit/width]<<1 | int32(data[bit/8]>>(7-bit%8)&1)
	}
	levels, err = narrowLevels(scratch, greatest)
	return levels, data[(len(scratch)*width+7)/8:], err
}

// DecodeNestedLevels reads as many levels as scratch has entries, and refuses one above greatest.
func DecodeNestedLevels(data []byte, greatest uint8, scratch []int32) ([]uint8, error) {
	if greatest == 0 {
		return make([]uint8, len(scratch)), nil
	}
	if err := decodeRuns(scratch, data, uint(bits.Len8(greatest))); err != nil {
		return nil, err
	}
	return narrowLevels(scratch, greatest)
}

func narrowLevels(wide []int32, greatest uint8) ([]uint8, error) {
	levels := make([]uint8, len(wide))
	for i, level := range wide {
		if level > int32(greatest) {
			return nil, errors.New("a level is greater than the schema allows")
		}
		levels[i] = uint8(level)
	}
	return levels, nil
}
