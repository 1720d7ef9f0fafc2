package form

import (
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Portable returns the form that Iceberg's readers take for the same values: a document is a plain string, char(n) has no
// padding, and an interval is its text in ISO 8601. It is that of [Of] for all other types.
func Portable(t types.Type) Form {
	f := Of(t)
	if f.portable = HasPortable(t); t.Base == types.IntervalOID {
		f.Physical, f.Width = format.ByteArray, 0
	}
	return f
}

// HasPortable reports whether a type's portable form is not its usual one.
func HasPortable(t types.Type) bool { return t.IsJSON() || isPadded(t) || t.Base == types.IntervalOID }

func isPadded(t types.Type) bool {
	_, limited := t.MaxLength()
	return limited && t.Base == types.CharOID
}

var isoStyle = &types.Env{IntervalStyle: types.ISOIntervals}

// AppendPortableText appends the string that the portable form of a type has for a value.
func AppendPortableText(dst []byte, t types.Type, value types.Value) []byte {
	switch {
	case isPadded(t):
		return append(dst, types.TrimPadding(value.Bytes)...)
	case t.Base == types.IntervalOID:
		return types.AppendText(dst, isoStyle, t, value)
	}
	return types.AppendText(dst, nil, t, value)
}

func (f Form) storePortable(dst, src *vector.Vector) {
	if !isPadded(f.Type) {
		for i := range src.Len() {
			dst.AppendBuilt(AppendPortableText(dst.Data, f.Type, src.Value(i)))
		}
		return
	}
	for i, span := range src.Spans {
		dst.Spans = append(dst.Spans, vector.NewSpan(span.Offset(), len(types.TrimPadding(src.Bytes(i)))))
	}
	dst.Borrow(src.Data)
}

func (f Form) loadPortable(stored *vector.Vector) (*vector.Vector, error) {
	length, padded := f.Type.MaxLength()
	if !padded {
		v, err := loadSpelled(stored, types.Interval) // a modifier could round it
		if err == nil {
			v.Type = f.Type
		}
		return v, err
	}
	v := vector.New(f.Type)
	for i := range stored.Spans {
		text := stored.Bytes(i)
		padding := max(0, length-utf8.RuneCount(text))
		v.Expect(len(text) + padding)
		data := append(v.Data, text...)
		for range padding {
			data = append(data, ' ')
		}
		v.AppendBuilt(data)
	}
	if f.foreign {
		return v, f.check(v)
	}
	return v, nil
}
