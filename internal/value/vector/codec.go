package vector

import (
	"encoding/binary"
	"strconv"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Encoder writes entries in the text or binary form of their type.
type Encoder struct {
	Env    *types.Env
	Binary bool
}

// Append appends entry i of v, which is not NULL.
func (e Encoder) Append(dst []byte, v *Vector, i int) []byte {
	switch {
	case e.Binary:
		return appendBinary(dst, v, i)
	case v.IsScaled():
		return types.AppendScaled(dst, v.Ints[i], v.Scale)
	case v.Kind == types.Int:
		return types.AppendIntText(dst, e.Env, v.Type, v.Ints[i])
	case v.Kind == types.Float:
		return types.AppendFloatText(dst, e.Env, v.Type, v.Floats[i])
	}
	return types.AppendBytesText(dst, e.Env, v.Type, v.Bytes(i))
}

// AppendSized appends entry i of v after its length, as rows on the wire have it. A NULL is the length -1.
func (e Encoder) AppendSized(dst []byte, v *Vector, i int) []byte {
	if dst = append(dst, 0xff, 0xff, 0xff, 0xff); v.IsNull(i) {
		return dst
	}
	start := len(dst)
	dst = e.Append(dst, v, i)
	binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst
}

func appendBinary(dst []byte, v *Vector, i int) []byte {
	switch {
	case v.IsScaled():
		var buffer [24]byte
		return types.AppendBytesBinary(dst, v.Type, types.AppendScaled(buffer[:0], v.Ints[i], v.Scale))
	case v.Kind == types.Int:
		return types.AppendIntBinary(dst, v.Type, v.Ints[i])
	case v.Kind == types.Float:
		return types.AppendFloatBinary(dst, v.Type, v.Floats[i])
	}
	return types.AppendBytesBinary(dst, v.Type, v.Bytes(i))
}

// Decoder reads values in the text or binary form of their type.
type Decoder struct {
	Env    *types.Env
	Binary bool
}

// Append parses data and adds it to v, applying the modifier of v's type as an assignment does.
// It keeps no reference to data, and adds nothing if it fails.
func (d Decoder) Append(v *Vector, data []byte) error {
	var value types.Value
	var err error
	switch oid := v.Type.Base; {
	case oid == types.TextOID || oid == types.VarcharOID || oid == types.CharOID:
		return appendString(v, data)
	case d.Binary:
		value, err = types.ParseBinary(v.Type, data)
	case d.appendCommon(v, data):
		return nil
	default:
		value, err = types.ParseText(d.Env, v.Type, string(data))
	}
	if err == nil {
		v.AppendValue(value)
	}
	return err
}

// NullSpan, given to AppendAll, stands for a NULL.
const NullSpan = ^Span(0)

// AppendAll is Append for many texts within data, which has been checked to be UTF-8. It stops at the first that fails.
func (d Decoder) AppendAll(v *Vector, data []byte, texts []Span) (err error) {
	asItIs := v.Type == types.Text || v.Type == types.Varchar
	for _, span := range texts {
		switch {
		case span == NullSpan:
			v.AppendNull()
		case asItIs:
			v.AppendBytes(span.In(data))
		case !d.appendCommon(v, span.In(data)):
			if err = d.Append(v, span.In(data)); err != nil {
				return err
			}
		}
	}
	return nil
}

func appendString(v *Vector, text []byte) error {
	if err := types.CheckUTF8(text); err != nil {
		return err
	}
	fitted, err := types.AppendFitted(v.Data, v.Type, text, false)
	if err == nil {
		v.AppendBuilt(fitted)
	}
	return err
}

// appendCommon takes the usual spellings without allocating. It declines all else, errors included.
func (d Decoder) appendCommon(v *Vector, text []byte) (ok bool) {
	var i int64
	switch v.Type.Base {
	case types.Int2OID, types.Int4OID, types.Int8OID:
		var scale int
		i, scale, ok = types.ParseScaled(text)
		ok = ok && scale == 0 && text[len(text)-1] != '.' && (v.Type.Base == types.Int8OID || i == int64(int16(i)) || v.Type.Base == types.Int4OID && i == int64(int32(i)))
	case types.BoolOID:
		i = types.BoolInt(string(text) == "t" || string(text) == "true")
		ok = i == 1 || string(text) == "f" || string(text) == "false"
	case types.AnyEnumOID:
		i, ok = types.RankOf(v.Type, text)
	case types.DateOID:
		i, ok = types.ParseISODate(text)
	case types.TimestampOID, types.TimestampTZOID:
		if i, ok = types.ParseISOTimestamp(d.Env, v.Type, text); v.Type.Mod >= 0 {
			i = types.RoundMicros(i, int(v.Type.Mod))
		}
	case types.JSONBOID:
		return appendDocument(v, text)
	case types.NumericOID:
		return appendPlainNumeric(v, text)
	case types.Float4OID, types.Float8OID:
		return appendPlainFloat(v, text)
	}
	if ok {
		v.AppendInt(i)
	}
	return ok
}

// appendDocument leaves a NUL to the parser, which takes none.
func appendDocument(v *Vector, text []byte) bool {
	if !utf8.Valid(text) {
		return false
	}
	data, err := jsonb.AppendParsed(v.Data, text)
	if err == nil {
		v.AppendBuilt(data)
	}
	return err == nil
}

func appendPlainNumeric(v *Vector, text []byte) bool {
	unscaled, scale, ok := types.ParseScaled(text)
	if precision, declared, limited := v.Type.PrecisionScale(); ok && limited {
		if declared < 0 || declared > types.MaxScale {
			return false
		}
		if scale != declared {
			unscaled, ok = types.Rescale(unscaled, scale, declared)
		}
		ok = ok && (precision > types.MaxScale || unscaled < types.Pow10[precision] && unscaled > -types.Pow10[precision])
		scale = declared
	}
	if ok && v.Kind == types.Int && v.Scale == scale {
		v.AppendInt(unscaled)
	} else if ok {
		v.AppendScaled(unscaled, scale)
	}
	return ok
}

func appendPlainFloat(v *Vector, text []byte) bool {
	unscaled, scale, ok := types.ParseScaled(text)
	if !ok {
		return false
	}
	// A quotient of two exact floats is correctly rounded.
	f := float64(unscaled) / float64(types.Pow10[scale])
	var err error
	if v.Type.Base == types.Float4OID {
		f, err = strconv.ParseFloat(string(text), 32)
	} else if unscaled == 0 && text[0] == '-' || max(unscaled, -unscaled) > 1<<53 {
		f, err = strconv.ParseFloat(string(text), 64)
	}
	if err == nil {
		v.AppendFloat(f)
	}
	return err == nil
}
