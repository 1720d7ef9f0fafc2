// Package encoding holds Parquet's value encodings, over the stored vectors of package form.
//
// A decoder is told how many values to expect, and checks the input's length before it allocates.
// Its input must have Padding bytes of spare capacity.
package encoding

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sys/cpu"

	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Padding is how far past the end of its input the unpacking of bits may read.
const Padding = bitpack.PaddingInt64

// Clone returns a copy of data with Padding.
func Clone(data []byte) []byte { return Copy(nil, data, Padding) }

// lengthBytes precede each plain BYTE_ARRAY.
const lengthBytes = 4

var errLength = errors.New("encoded values have the wrong length")

// errLongValue refuses a length past that of any value. It is damage only if the page does not have so many bytes.
func errLongValue(isInPage bool) error {
	if !isInPage {
		return errLength
	}
	return pgerr.New(pgerr.ProgramLimitExceeded, "a value is longer than the limit of %d bytes", vector.MaxValueBytes)
}

// PlainBytes returns the size of stored in the plain encoding.
func PlainBytes(f form.Form, stored *vector.Vector) int {
	if f.Physical == format.Boolean {
		return bitpack.ByteCount(uint(stored.Len()))
	}
	size := f.Width * stored.Len()
	if f.Physical == format.ByteArray {
		for _, span := range stored.Spans {
			size += lengthBytes + span.Len()
		}
	}
	return size
}

// AppendPlain appends the plain encoding of stored.
func AppendPlain(dst []byte, f form.Form, stored *vector.Vector) []byte {
	dst = slices.Grow(dst, PlainBytes(f, stored))
	switch {
	case f.Physical == format.Boolean:
		for i, bit := range stored.Ints {
			if i%8 == 0 {
				dst = append(dst, 0)
			}
			dst[len(dst)-1] |= byte(bit) << (i % 8)
		}
	case f.IsBytes():
		for _, span := range stored.Spans {
			if f.Width == 0 {
				dst = binary.LittleEndian.AppendUint32(dst, uint32(span.Len()))
			}
			dst = append(dst, span.In(stored.Data)...)
		}
	case f.Width == 4:
		for _, word := range stored.Ints {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(word))
		}
	default:
		for _, word := range stored.Ints {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(word))
		}
	}
	return dst
}

// PlainWords returns n plain integers, or the bits of floats, where they lie. They must not be changed.
func PlainWords[W simd.Word | float32 | float64](data []byte, n int) (_ []W, ok bool) {
	words := unsafecast.Slice[W](data)
	return words[:min(n, len(words))], n <= len(words) && !cpu.IsBigEndian
}

// decodePlain leaves byte arrays where they are.
func decodePlain(f form.Form, data []byte, n int, loan *Loan) (*vector.Vector, error) {
	switch {
	case f.Physical == format.ByteArray:
		return decodeByteArrays(data, n, loan)
	case f.Physical == format.Boolean && len(data) < bitpack.ByteCount(uint(n)),
		f.Physical != format.Boolean && len(data) < n*f.Width:
		return nil, errLength
	case f.IsBytes():
		spans := Take[vector.Span](loan, n)
		for i := range spans {
			spans[i] = vector.NewSpan(i*f.Width, f.Width)
		}
		return storedBytes(spans, data), nil
	}
	words := Take[int64](loan, n)
	switch f.Width {
	case 0:
		for i := range words {
			words[i] = int64(data[i/8] >> (i % 8) & 1)
		}
	case 4:
		for i := range words {
			words[i] = int64(int32(binary.LittleEndian.Uint32(data[4*i:])))
		}
	default:
		for i := range words {
			words[i] = int64(binary.LittleEndian.Uint64(data[8*i:]))
		}
	}
	return storedWords(words), nil
}

func decodeByteArrays(data []byte, n int, loan *Loan) (*vector.Vector, error) {
	if n > len(data)/lengthBytes {
		return nil, errLength
	}
	spans, offset := Take[vector.Span](loan, n), 0
	for i := range spans {
		if offset+lengthBytes > len(data) {
			return nil, errLength
		}
		length := int(binary.LittleEndian.Uint32(data[offset:]))
		if length > vector.MaxValueBytes {
			return nil, errLongValue(length <= len(data)-offset-lengthBytes)
		}
		spans[i] = vector.NewSpan(offset+lengthBytes, length)
		offset += lengthBytes + length
	}
	if offset > len(data) {
		return nil, errLength
	}
	return storedBytes(spans, data), nil
}
