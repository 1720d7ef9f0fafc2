package encoding

import (
	"encoding/binary"
	"errors"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/rle"

	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// EncodeCodes returns dictionary codes as a bit width and RLE/bit-packed runs. It reuses buffer.
func EncodeCodes(buffer []byte, codes []int32) ([]byte, error) {
	return new(rle.DictionaryEncoding).EncodeInt32(buffer, codes)
}

// DecodeCodes fills dst from the output of EncodeCodes.
func DecodeCodes(dst []int32, data []byte) error {
	if len(data) == 0 || data[0] > 32 {
		return errors.New("dictionary codes have no valid width")
	}
	return decodeRuns(dst, data[1:], uint(data[0]))
}

// LevelEncoder writes the definition levels of a flat column. It keeps its scratch space.
type LevelEncoder struct {
	levels, encoded []byte
}

// Append appends the levels of rows rows, after their length. An empty nulls means none.
func (e *LevelEncoder) Append(dst []byte, nulls []bool, rows int) (_ []byte, err error) {
	if len(nulls) == 0 {
		e.encoded = append(binary.AppendUvarint(e.encoded[:0], uint64(rows)<<1), 1)
	} else {
		e.levels = vector.Resized(e.levels, rows)
		for i, null := range nulls {
			e.levels[i] = 1
			if null {
				e.levels[i] = 0
			}
		}
		e.encoded, err = (&rle.Encoding{BitWidth: 1}).EncodeLevels(e.encoded, e.levels)
	}
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(e.encoded))), e.encoded...), err
}

// CutPrefixed splits data after a part that starts with its length.
func CutPrefixed(data []byte) (part, rest []byte, err error) {
	if len(data) < lengthBytes || int(binary.LittleEndian.Uint32(data)) > len(data)-lengthBytes {
		return nil, nil, errLength
	}
	end := lengthBytes + int(binary.LittleEndian.Uint32(data))
	return data[lengthBytes:end], data[end:], nil
}

// DecodeLevels reads the definition levels of a flat column, using scratch, which has an entry for each row.
// It returns which rows are NULL, or nil if none is, and the number of other rows.
func DecodeLevels(levels []byte, scratch []int32) (nulls []bool, values int, err error) {
	if header, n := binary.Uvarint(levels); n > 0 && header == uint64(len(scratch))<<1 && string(levels[n:]) == "\x01" {
		return nil, len(scratch), nil
	}
	if err := decodeRuns(scratch, levels, 1); err != nil {
		return nil, 0, err
	}
	nulls, values = nullsOf(scratch)
	return nulls, values, nil
}

// DecodeBitPackedLevels is DecodeLevels for the deprecated BIT_PACKED encoding. It also returns what follows the levels.
func DecodeBitPackedLevels(data []byte, scratch []int32) (nulls []bool, values int, rest []byte, err error) {
	size := bitpack.ByteCount(uint(len(scratch)))
	if size > len(data) {
		return nil, 0, nil, errLength
	}
	for i := range scratch {
		scratch[i] = int32(data[i/8] >> (7 - i%8))
	}
	nulls, values = nullsOf(scratch)
	return nulls, values, data[size:], nil
}

func nullsOf(levels []int32) (nulls []bool, values int) {
	if len(levels) == 0 {
		return nil, 0
	}
	if least, greatest := simd.Extent(levels); least == 1 && greatest == 1 {
		return nil, len(levels)
	}
	nulls = make([]bool, len(levels))
	for i, level := range levels {
		nulls[i] = level&1 == 0
		values += int(level & 1)
	}
	if values == len(levels) {
		return nil, values
	}
	return nulls, values
}

func decodeBooleanRuns(data []byte, n int) (*vector.Vector, error) {
	runs, _, err := CutPrefixed(data)
	if err != nil {
		return nil, err
	}
	bits, words := make([]int32, n), make([]int64, n)
	err = decodeRuns(bits, runs, 1)
	for i, bit := range bits {
		words[i] = int64(bit & 1)
	}
	return storedWords(words), err
}

// decodeRuns fills dst from RLE/bit-packed runs. Unlike parquet-go's decoder it never grows dst.
func decodeRuns(dst []int32, data []byte, width uint) error {
	for len(dst) > 0 {
		header, n := binary.Uvarint(data)
		if n <= 0 || header>>32 != 0 {
			return errLength
		}
		data = data[n:]
		count, size := int(header>>1), bitpack.ByteCount(width)
		packed := header&1 != 0
		if packed {
			// Some writers leave out the padding of the last run.
			count = min(8*count, len(dst))
			size = bitpack.ByteCount(uint(count) * width)
		}
		if size > len(data) {
			return errLength
		}
		run := dst[:min(count, len(dst))]
		if packed && width > 0 {
			bitpack.Unpack(run, data, width)
		} else {
			var word [4]byte
			copy(word[:], data[:size])
			value := int32(binary.LittleEndian.Uint32(word[:]))
			for i := range run {
				run[i] = value
			}
		}
		dst, data = dst[len(run):], data[size:]
	}
	return nil
}
