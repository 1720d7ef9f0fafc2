package types

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/jsonb"
)

// AppendText appends the text form of a value that is not NULL.
func AppendText(dst []byte, env *Env, t Type, v Value) []byte {
	switch t.Kind() {
	case Int:
		return AppendIntText(dst, env, t, v.Int)
	case Float:
		return AppendFloatText(dst, env, t, v.Float)
	}
	if t.Verbatim() {
		return append(dst, v.Bytes...)
	}
	return AppendBytesText(dst, env, t, []byte(v.Bytes))
}

// Format returns the text form of a value, or "NULL".
func Format(env *Env, t Type, v Value) string {
	if v.Null {
		return "NULL"
	}
	return string(AppendText(nil, env, t, v))
}

// Verbatim reports whether a value of the type is held as its text form.
func (t Type) Verbatim() bool {
	return t.Base == NumericOID || t.Base == CharOID || t.Bytewise() && t.Base != ByteaOID && t.Base != UUIDOID && !t.IsNetwork()
}

// AppendIntText is AppendText for a type of kind Int.
func AppendIntText(dst []byte, env *Env, t Type, i int64) []byte {
	switch t.Base {
	case BoolOID:
		return append(dst, "ft"[i&1])
	case DateOID:
		return appendDate(dst, env, i)
	case TimeOID:
		return appendClock(dst, uint64(i))
	case TimestampOID:
		return appendTimestamp(dst, env, nil, i)
	case TimestampTZOID:
		return appendTimestamp(dst, env, env.Zone(), i)
	case SingleCharOID:
		switch c := byte(i); {
		case c >= 0x80:
			return fmt.Appendf(dst, `\%03o`, c)
		case c != 0:
			return append(dst, c)
		}
		return dst
	case AnyEnumOID:
		return appendLabel(dst, env, t, i)
	case TidOID:
		return fmt.Appendf(dst, "(%d,%d)", i>>16, i&0xffff)
	case RegProcOID, RegProcedureOID, RegClassOID, RegTypeOID, RegNamespaceOID, RegRoleOID, RegCollationOID:
		if name, ok := objectName(env.orDefault(), t.Base, OID(i)); ok {
			return append(dst, name...)
		}
	}
	return strconv.AppendInt(dst, i, 10)
}

func objectName(env *Env, class, object OID) (string, bool) {
	switch builtIn, err := Lookup(object); {
	case object == 0:
		return "-", true
	case class == RegTypeOID && err == nil:
		return env.TypeName(builtIn), true
	case env.Names == nil:
		return "", false
	}
	return env.Names.ObjectName(class, object)
}

// AppendFloatText is AppendText for a type of kind Float: the fewest digits that read back as f.
func AppendFloatText(dst []byte, env *Env, t Type, f float64) []byte {
	if math.IsInf(f, 0) || f != f {
		return append(dst, FloatToNumeric(f, 1)...)
	}
	bits, digits, plainBelow, exactBelow := 64, 15, 1e15, float64(1<<53)
	if t.Base == Float4OID {
		bits, digits, plainBelow, exactBelow = 32, 6, 1e6, 1<<24
	}
	switch magnitude := math.Abs(f); {
	case env != nil && env.RoundFloats:
		return strconv.AppendFloat(dst, f, 'g', max(digits+env.ExtraFloatDigits, 1), 64)
	case magnitude >= exactBelow:
		return appendLargeFloat(dst, f, bits)
	case f == 0 || magnitude < plainBelow && (magnitude >= 1e-4 || bits == 32 && float32(magnitude) == 1e-4):
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
	return strconv.AppendFloat(dst, f, 'e', -1, bits)
}

// appendLargeFloat avoids digits that lie exactly halfway between two floats, as 1e23 does.
// strconv allows them and PostgreSQL does not.
func appendLargeFloat(dst []byte, f float64, bits int) []byte {
	mantissaBits := uint(53)
	if bits == 32 {
		mantissaBits = 24
	}
	text := strconv.FormatFloat(f, 'e', -1, bits)
	for decimals := max(strings.IndexByte(text, 'e')-strings.IndexByte(text, '.')-1, 0); ; text = strconv.FormatFloat(f, 'e', decimals, 64) {
		exact, _, err := big.ParseFloat(text, 10, 1100, big.ToNearestEven)
		readBack, _ := strconv.ParseFloat(text, bits)
		if err != nil || readBack == f && exact.MinPrec() != mantissaBits+1 {
			return append(dst, text...)
		}
		if strings.Contains(text, ".") {
			decimals++
		} else {
			decimals = 1
		}
	}
}

// AppendBytesText is AppendText for a type of kind Bytes.
func AppendBytesText(dst []byte, env *Env, t Type, value []byte) []byte {
	switch {
	case t.Verbatim():
		return append(dst, value...)
	case t.Base == ByteaOID && env != nil && env.EscapeBytea:
		return AppendEscapedBytea(dst, value, true)
	case t.Base == ByteaOID:
		return hex.AppendEncode(append(dst, `\x`...), value)
	case t.Base == JSONBOID:
		return jsonb.Value(value).AppendText(dst)
	case t.Base == UUIDOID:
		for _, length := range [...]int{4, 2, 2, 2} {
			dst, value = append(hex.AppendEncode(dst, value[:length]), '-'), value[length:]
		}
		return hex.AppendEncode(dst, value)
	case t.IsNetwork():
		return UnpackNetwork(value).appendText(dst, t.Base == CIDROID)
	case t.IsRange():
		return UnpackRange(t, value).appendText(dst, env, t.Subtype())
	case t.Base == IntervalOID:
		return UnpackInterval(value).appendText(dst, env.orDefault().IntervalStyle)
	case t.Base == RecordOID:
		return appendRecordText(dst, env, UnpackRecord(value))
	}
	return appendArrayText(dst, env, t, UnpackArray(t, value))
}

// AppendEscapedBytea appends the escape format of bytes. Control characters other than NUL are escaped only on request.
func AppendEscapedBytea(dst, value []byte, controls bool) []byte {
	for _, c := range value {
		switch {
		case c == '\\':
			dst = append(dst, `\\`...)
		case c == 0 || c >= 0x80 || controls && (c < ' ' || c == 0x7f):
			dst = append(dst, '\\', '0'+c>>6, '0'+c>>3&7, '0'+c&7)
		default:
			dst = append(dst, c)
		}
	}
	return dst
}

func (t Type) isCatalogVector() bool { return t.Base == Int2VectorOID || t.Base == OIDVectorOID }

func appendArrayText(dst []byte, env *Env, t Type, array Array) []byte {
	element := t.Element()
	if t.isCatalogVector() {
		for i, member := range array.Elements {
			if i > 0 {
				dst = append(dst, ' ')
			}
			dst = AppendText(dst, env, element, member)
		}
		return dst
	}
	if array.Lower != 1 || slices.ContainsFunc(array.Inner, func(d Dimension) bool { return d.Lower != 1 }) {
		dst = append(AppendDimensions(dst, array.Dimensions()), '=')
	}
	var text []byte
	return array.AppendNested(dst, '{', '}', func(dst []byte, member Value) []byte {
		if member.Null {
			return append(dst, "NULL"...)
		}
		text = AppendText(text[:0], env, element, member)
		quoted := len(text) == 0 || bytes.ContainsAny(text, `{},"\`+spaces) || bytes.EqualFold(text, []byte("null"))
		return appendMemberText(dst, text, quoted, '\\')
	})
}

// AppendQuotedElement appends any text as an element of an array's text.
func AppendQuotedElement(dst, text []byte) []byte { return appendMemberText(dst, text, true, '\\') }

// AppendDimensions appends the bounds of an array, as in [0:1][1:3].
func AppendDimensions(dst []byte, dimensions []Dimension) []byte {
	for _, d := range dimensions {
		dst = fmt.Appendf(dst, "[%d:%d]", d.Lower, d.Upper())
	}
	return dst
}

func appendRecordText(dst []byte, env *Env, fields []Field) []byte {
	dst = append(dst, '(')
	for i, field := range fields {
		if i > 0 {
			dst = append(dst, ',')
		}
		if !field.Value.Null {
			text := AppendText(nil, env, field.Type, field.Value)
			dst = appendMemberText(dst, text, len(text) == 0 || bytes.ContainsAny(text, `(),"\`+spaces), '"')
		}
	}
	return append(dst, ')')
}

func appendMemberText(dst, text []byte, quoted bool, beforeQuote byte) []byte {
	// Each level of nesting can double the text.
	if dst = memory.Grow(dst, 2*len(text)+2); !quoted {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for _, c := range text {
		switch c {
		case '"':
			dst = append(dst, beforeQuote)
		case '\\':
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}
