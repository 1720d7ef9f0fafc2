package meta

import (
	"math"

	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// fields goes through those of one struct. Each getter takes the value of the current field. Next skips one that was not taken,
// or that has another type than its getter's. After a fault the input is empty, and so ends every struct too soon.
type fields struct {
	in    *measurer
	id    int
	kind  byte
	taken bool
	// seen has a bit for each id that was taken.
	seen uint32
}

func (m *measurer) begin() fields { return fields{in: m, taken: true} }

func (f *fields) next() bool {
	if !f.taken && f.kind != boolTrue && f.kind != boolFalse && !f.in.value(f.kind, 0) {
		f.in.Fail()
	}
	header := f.in.Take(1)
	if header == nil || header[0] == stop {
		return false
	}
	if f.id, f.kind, f.taken = f.id+int(header[0]>>4), header[0]&0xf, false; header[0]>>4 == 0 {
		f.id = int(f.in.Varint())
	}
	return true
}

// require fails unless the fields with some ids have been taken.
func (f *fields) require(ids ...int) {
	for _, id := range ids {
		if f.seen>>id&1 == 0 {
			f.in.Fail()
		}
	}
}

// take takes the field if it is of a kind from first to last.
func (f *fields) take(first, last byte) bool {
	if f.taken = first <= f.kind && f.kind <= last; f.taken {
		f.seen |= 1 << f.id
	}
	return f.taken
}

func (f *fields) int64() int64 {
	if !f.take(varint16, varint64) {
		return 0
	}
	return f.in.Varint()
}

func (f *fields) int32() int32 {
	value := f.int64()
	if value < math.MinInt32 || value > math.MaxInt32 {
		f.in.Fail()
	}
	return int32(value)
}

func (f *fields) bool() bool { return f.take(boolTrue, boolFalse) && f.kind == boolTrue }

func (f *fields) bytes() []byte {
	if !f.take(byteString, byteString) {
		return nil
	}
	return f.in.Bytes()
}

func (f *fields) string() string { return unsafecast.String(f.bytes()) }

// optional wraps the value that a getter of f has just given.
func optional[T any](f *fields, value T) thrift.Null[T] {
	return thrift.Null[T]{V: value, Valid: f.taken}
}

// nested reads a field that is a struct.
func nested[T any](f *fields, read func(*T, *measurer)) (value T) {
	if f.take(structure, structure) {
		read(&value, f.in)
	}
	return value
}

// listOf reads a field that is a list, whose elements are of a kind from first to last.
func listOf[T any](f *fields, first, last byte, read func(*T, *measurer)) []T {
	if !f.take(list, list) {
		return nil
	}
	header := f.in.Take(1)
	if header == nil {
		return nil
	}
	count := int(header[0] >> 4)
	if count == 0xf {
		count = f.in.Count()
	}
	if kind := header[0] & 0xf; count > 0 && (kind < first || kind > last) {
		f.in.Fail()
		return nil
	}
	values := make([]T, count)
	for i := range values {
		read(&values[i], f.in)
	}
	return values
}

func structs[T any](f *fields, read func(*T, *measurer)) []T {
	return listOf(f, structure, structure, read)
}

func integers[T ~int32 | ~int64](f *fields) []T {
	return listOf(f, varint16, varint64, func(value *T, in *measurer) { *value = T(in.Varint()) })
}

func byteStrings(f *fields) [][]byte {
	return listOf(f, byteString, byteString, func(value *[]byte, in *measurer) { *value = in.Bytes() })
}

// reflected leaves a struct to the library.
func reflected[T any](value *T, in *measurer) {
	data := in.Rest()
	if !in.fields(0) || thrift.NewDecoder(protocol.NewReaderFromBytes(data[:len(data)-in.Len()])).Decode(value) != nil {
		in.Fail()
	}
}
