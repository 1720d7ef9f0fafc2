package nested

import (
	"cmp"
	"errors"
	"math/big"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The encoding of a Variant, whose numbers are little-endian. The low two bits of a value's first byte give its sort,
// and the rest a primitive's type, a short string's length, or the widths of a container's numbers.
//
//	metadata  version and width | count | offset... | key...
//	object    header | count | key number... | offset... | value...
//	array     header | count | offset... | value...
//
// parquet-go's decoder builds a tree, with no limit on its depth or on the values that share their bytes.
const (
	primitiveSort = iota
	shortStringSort
	objectSort
	arraySort
)

// The primitive types that need more than a form.
const (
	nullType, trueType, falseType        = 0, 1, 2
	int8Type, int64Type                  = 3, 6
	decimal4Type, decimal16Type          = 8, 10
	binaryType, stringType               = 15, 16
	doubleType, floatType, uuidType      = 7, 14, 20
	dateType, timeType                   = 11, 17
	instantType, timestampType           = 12, 13
	instantNanosType, timestampNanosType = 18, 19
)

// variantForms has the primitive types whose bytes are those of a plain Parquet value.
var variantForms = func() map[byte]form.Form {
	of := func(physical format.Type, logical format.LogicalTypeValue) form.Form {
		f, _ := form.OfElement(meta.Element{
			Type: thrift.New(physical), TypeLength: thrift.New[int32](16), LogicalType: thrift.New(format.LogicalType{Value: logical}),
		})
		return f
	}
	micros, nanos := format.TimeUnit{Value: &format.MicroSeconds{}}, format.TimeUnit{Value: &format.NanoSeconds{}}
	return map[byte]form.Form{
		doubleType:         of(format.Double, nil),
		floatType:          of(format.Float, nil),
		uuidType:           of(format.FixedLenByteArray, &format.UUIDType{}),
		dateType:           of(format.Int32, &format.DateType{}),
		timeType:           of(format.Int64, &format.TimeType{Unit: micros}),
		instantType:        of(format.Int64, &format.TimestampType{IsAdjustedToUTC: true, Unit: micros}),
		timestampType:      of(format.Int64, &format.TimestampType{Unit: micros}),
		instantNanosType:   of(format.Int64, &format.TimestampType{IsAdjustedToUTC: true, Unit: nanos}),
		timestampNanosType: of(format.Int64, &format.TimestampType{Unit: nanos}),
	}
}()

var errVariant = errors.New("a Variant is not validly encoded")

// numbers is a run of unsigned integers of one width.
type numbers struct {
	data  []byte
	width int
}

func cutNumbers(data []byte, count, width int) (_ numbers, rest []byte, ok bool) {
	if count*width > len(data) {
		return numbers{}, nil, false
	}
	return numbers{data[:count*width], width}, data[count*width:], true
}

func (n numbers) at(i int) (number int) {
	for place, b := range n.data[i*n.width:][:n.width] {
		number |= int(b) << (8 * place)
	}
	return number
}

type variantKeys struct {
	count   int
	offsets numbers
	text    []byte
}

func openKeys(metadata []byte) (keys variantKeys, _ error) {
	if len(metadata) == 0 {
		return keys, errVariant
	}
	if version := metadata[0] & 0x0f; version != 1 {
		return keys, pgerr.Unsupported("version %d of Variant", version)
	}
	width := int(metadata[0]>>6) + 1
	count, rest, ok := cutNumbers(metadata[1:], 1, width)
	if ok && count.at(0) > 0 {
		keys.count = count.at(0)
		keys.offsets, keys.text, ok = cutNumbers(rest, keys.count+1, width)
	}
	if !ok {
		return keys, errVariant
	}
	return keys, nil
}

func (k variantKeys) at(i int) ([]byte, error) {
	if i >= k.count || k.offsets.at(i) > k.offsets.at(i+1) || k.offsets.at(i+1) > len(k.text) {
		return nil, errVariant
	}
	key := k.text[k.offsets.at(i):k.offsets.at(i+1)]
	return key, types.CheckUTF8(key)
}

// variantDecoder adds one encoded value to the document.
type variantDecoder struct {
	*assembler
	keys variantKeys
	// budget is the bytes that no value has yet accounted for. It runs out only if values overlap.
	budget int
}

func (d *variantDecoder) value(data []byte, depth int) {
	if d.budget--; len(data) == 0 || d.budget < 0 {
		d.fail(errVariant)
		return
	}
	if depth > jsonb.MaxDepth {
		d.fail(jsonb.ErrTooDeep)
		return
	}
	switch data[0] & 3 {
	case primitiveSort:
		d.primitive(data[0]>>2, data[1:])
	case shortStringSort:
		d.string(d.prefix(data[1:], int(data[0]>>2)))
	case objectSort:
		d.builder.Begin(jsonb.Object)
		d.members(data, depth, nil)
		d.endContainer()
	case arraySort:
		d.builder.Begin(jsonb.Array)
		d.members(data, depth, nil)
		d.endContainer()
	}
}

// otherMembers adds the members of an object for which a shredded one has no field.
func (d *variantDecoder) otherMembers(data []byte, shredded *node) {
	if len(data) == 0 || data[0]&3 != objectSort {
		d.fail(errShredding)
		return
	}
	d.members(data, 0, shredded)
}

// members adds those of an object or an array.
func (d *variantDecoder) members(data []byte, depth int, shredded *node) {
	header, isObject := int(data[0]>>2), data[0]&3 == objectSort
	offsetWidth, keyWidth, isLarge := header&3+1, 0, header>>2&1
	if isObject {
		keyWidth, isLarge = header>>2&3+1, header>>4&1
	}
	counted, data, ok := cutNumbers(data[1:], 1, 1+3*isLarge)
	if !ok {
		d.fail(errVariant)
		return
	}
	count := counted.at(0)
	keys, data, hasKeys := cutNumbers(data, count, keyWidth)
	offsets, data, hasOffsets := cutNumbers(data, count+1, offsetWidth)
	if !hasKeys || !hasOffsets || offsets.at(count) > len(data) {
		d.fail(errVariant)
		return
	}
	data = data[:offsets.at(count)]
	for i := 0; i < count && d.err == nil; i++ {
		if isObject {
			key, err := d.keys.at(keys.at(i))
			if d.fail(cmp.Or(err, d.builder.Err())); shredded != nil && shredded.child(string(key)) != nil {
				continue
			}
			d.builder.Key(key)
		}
		d.value(data[min(offsets.at(i), len(data)):], depth+1)
	}
}

// prefix returns so many bytes, or nil after an error.
func (d *variantDecoder) prefix(data []byte, length int) []byte {
	if d.budget -= length; length > len(data) || d.budget < 0 {
		d.fail(errVariant)
		return nil
	}
	return data[:length]
}

func (d *variantDecoder) string(text []byte) {
	d.fail(types.CheckUTF8(text))
	d.builder.String(text)
}

func (d *variantDecoder) primitive(primitive byte, data []byte) {
	switch {
	case primitive == nullType:
		d.builder.Null()
	case primitive == trueType || primitive == falseType:
		d.builder.Bool(primitive == trueType)
	case primitive >= int8Type && primitive <= int64Type:
		d.number(d.prefix(data, 1<<(primitive-int8Type)), 0)
	case primitive >= decimal4Type && primitive <= decimal16Type:
		if data = d.prefix(data, 1+4<<(primitive-decimal4Type)); data != nil {
			d.number(data[1:], int(data[0]))
		}
	case primitive == binaryType || primitive == stringType:
		if length := d.prefix(data, 4); length == nil {
			return
		} else if data = d.prefix(data[4:], numbers{length, 4}.at(0)); primitive == stringType {
			d.string(data)
		} else {
			d.addScalar(types.Bytea, types.BytesValue(string(data)))
		}
	default:
		d.plain(primitive, data)
	}
}

func (d *variantDecoder) plain(primitive byte, data []byte) {
	f, known := variantForms[primitive]
	if !known {
		d.fail(pgerr.Unsupported("type number %d of Variant", primitive))
		return
	}
	v, err := encoding.DecodeOne(f, d.prefix(data, f.Width))
	if err == nil {
		v, err = f.Load(v)
	}
	if d.fail(err); err == nil {
		d.addEntry(v, 0)
	}
}

// number adds a signed integer over a power of ten.
func (d *variantDecoder) number(data []byte, scale int) {
	switch {
	case data == nil:
		return
	case len(data) <= 8 && scale <= types.MaxScale:
		spare := 64 - 8*len(data)
		d.text = types.AppendScaled(d.text[:0], int64(numbers{data, len(data)}.at(0))<<spare>>spare, scale)
	default:
		bigEndian := slices.Clone(data)
		slices.Reverse(bigEndian)
		unscaled := new(big.Int).SetBytes(bigEndian)
		if bigEndian[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
		}
		d.text = append(d.text[:0], types.Decimal{Unscaled: unscaled, Scale: scale}.String()...)
	}
	d.builder.Number(d.text)
}
