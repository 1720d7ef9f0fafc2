package encoding

import (
	"errors"
	"fmt"
	"sync"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Decode returns the n stored values in data, in any encoding but a dictionary's. They may refer to data, and lie in loan.
// reserve is asked before an allocation that neither n nor the length of data bounds.
func Decode(f form.Form, encoding format.Encoding, data []byte, n int, reserve func(bytes int64) error, loan *Loan) (*vector.Vector, error) {
	switch {
	case encoding == format.Plain || n == 0:
		return decodePlain(f, data, n, loan)
	case encoding == format.RLE && f.Physical == format.Boolean:
		return decodeBooleanRuns(data, n)
	case encoding == format.DeltaBinaryPacked && f.IsInteger():
		words, _, err := decodeDeltas(data, n, f.Width)
		return storedWords(words), err
	case encoding == format.DeltaLengthByteArray && f.Physical == format.ByteArray:
		return decodeLengthsFirst(data, n, loan)
	case encoding == format.DeltaByteArray && f.IsBytes():
		return decodeSharedPrefixes(data, n, f.Width, reserve)
	case encoding == format.ByteStreamSplit && f.Width > 0:
		return decodeStreams(f, data, n)
	case encoding > format.ByteStreamSplit:
		return nil, pgerr.Unsupported("Parquet encoding number %d", int(encoding))
	}
	return nil, fmt.Errorf("encoding %s does not apply to %s", encoding, f.Physical)
}

// IsCoded reports whether a data page in this encoding holds dictionary codes.
func IsCoded(encoding format.Encoding) bool {
	return encoding == format.RLEDictionary || encoding == format.PlainDictionary //nolint:staticcheck // older writers use it
}

// DecodeOne returns the stored value of a bound, which is plain but has no length before it.
func DecodeOne(f form.Form, data []byte) (*vector.Vector, error) {
	switch {
	case f.Physical == format.ByteArray:
		return storedBytes([]vector.Span{vector.NewSpan(0, len(data))}, data), nil
	case len(data) != max(f.Width, 1):
		return nil, errLength
	}
	return decodePlain(f, data, 1, nil)
}

// EncodeOne reverses DecodeOne.
func EncodeOne(f form.Form, stored *vector.Vector) []byte {
	if f.IsBytes() {
		return append([]byte{}, stored.Bytes(0)...)
	}
	return AppendPlain(nil, f, stored)
}

func storedWords(words []int64) *vector.Vector {
	return &vector.Vector{Type: types.Int8, Kind: types.Int, Ints: words}
}

func storedBytes(spans []vector.Span, data []byte) *vector.Vector {
	return &vector.Vector{Type: types.Bytea, Kind: types.Bytes, Spans: spans, Data: data}
}

func decodeDeltas(data []byte, n, width int) (words []int64, rest []byte, err error) {
	var d Delta
	if err := d.Open(data, n, width, 0); err != nil {
		return nil, nil, err
	}
	var buffer []int64
	return d.Decode(0, n, &buffer), data[min(d.end, len(data)):], nil
}

// lengthReader is the working memory of decodeLengthsFirst.
type lengthReader struct {
	Delta
	lengths []int32
}

var lengthReaders = sync.Pool{New: func() any { return &lengthReader{} }}

func decodeLengthsFirst(data []byte, n int, loan *Loan) (*vector.Vector, error) {
	r := lengthReaders.Get().(*lengthReader)
	defer lengthReaders.Put(r)
	if err := r.Open(data, n, lengthBytes, 0); err != nil {
		return nil, err
	}
	lengths, _, _ := r.DecodeAround(&r.lengths)
	if least, greatest := simd.Extent(lengths); least < 0 || greatest > vector.MaxValueBytes {
		return nil, errLongValue(least >= 0 && int(greatest) <= len(data))
	}
	spans, offset := Take[vector.Span](loan, len(lengths)), r.end
	for i, length := range lengths {
		spans[i] = vector.NewSpan(offset, int(length))
		offset += int(length)
	}
	if offset > len(data) {
		return nil, errLength
	}
	return storedBytes(spans, data), nil
}

func decodeSharedPrefixes(data []byte, n, width int, reserve func(bytes int64) error) (*vector.Vector, error) {
	prefixes, data, err := decodeDeltas(data, n, lengthBytes)
	if err != nil {
		return nil, err
	}
	suffixes, err := decodeLengthsFirst(data, n, nil)
	if err != nil {
		return nil, err
	}
	var length, total int64
	for i, prefix := range prefixes {
		if prefix < 0 || prefix > length {
			return nil, errors.New("a value shares more than the whole of the one before")
		}
		length = prefix + int64(suffixes.Spans[i].Len())
		if total += length; total > vector.MaxDataBytes || width > 0 && length != int64(width) {
			return nil, errLength
		} else if length > vector.MaxValueBytes {
			return nil, errLongValue(true)
		}
	}
	if err := reserve(total); err != nil {
		return nil, err
	}
	values, previous := storedBytes(make([]vector.Span, 0, n), make([]byte, 0, total)), []byte(nil)
	for i, prefix := range prefixes {
		values.AppendBuilt(append(append(values.Data, previous[:prefix]...), suffixes.Bytes(i)...))
		previous = values.Bytes(i)
	}
	return values, nil
}

func decodeStreams(f form.Form, data []byte, n int) (*vector.Vector, error) {
	if len(data) != n*f.Width {
		return nil, errLength
	}
	plain := make([]byte, len(data))
	for stream := range f.Width {
		for i, b := range data[stream*n:][:n] {
			plain[i*f.Width+stream] = b
		}
	}
	return decodePlain(f, plain, n, nil)
}
