package types

import (
	"bytes"
	"cmp"
	"math"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// A range is held as the flags of its binary form, and then each bound that it has as a member of an array is.
const (
	emptyRange = 1 << iota
	lowerIncluded
	upperIncluded
	lowerUnbounded
	upperUnbounded
)

// Range is an unpacked range. The bounds of an empty one mean nothing.
type Range struct {
	Empty        bool
	Lower, Upper Bound
}

// Bound is an end of a range. Its value is NULL if the range has no end on that side.
type Bound struct {
	Value
	Included, IsUpper bool
}

// IsRange reports whether the type is one.
func (t Type) IsRange() bool { return t.described().Category == RangeCategory }

// Subtype returns the type of a range's bounds.
func (t Type) Subtype() Type {
	switch t.Base {
	case Int4RangeOID:
		return Int4
	case Int8RangeOID:
		return Int8
	case DateRangeOID:
		return Date
	case TSRangeOID:
		return Timestamp
	case TSTZRangeOID:
		return TimestampTZ
	}
	return Numeric
}

// Compare orders two bounds of a subtype by where they lie. One that leaves its value out lies just within its range.
func (b Bound) Compare(subtype Type, other Bound) int {
	side := func(b Bound) int { return 2*int(BoolInt(b.IsUpper)) - 1 }
	if b.Null || other.Null {
		return cmp.Compare(side(b)*int(BoolInt(b.Null)), side(other)*int(BoolInt(other.Null)))
	}
	return cmp.Or(Compare(subtype, b.Value, other.Value), cmp.Compare(-side(b)*int(BoolInt(!b.Included)), -side(other)*int(BoolInt(!other.Included))))
}

// Flipped returns the bound of the range that would touch this one from the other side.
func (b Bound) Flipped() Bound { return Bound{b.Value, !b.Included, !b.IsUpper} }

// MakeRange returns the range of type t between two bounds, in its canonical form.
func MakeRange(t Type, lower, upper Bound) (Value, error) {
	subtype := t.Subtype()
	lower.IsUpper, upper.IsUpper = false, true
	if !lower.Null && !upper.Null && Compare(subtype, lower.Value, upper.Value) > 0 {
		return Null, pgerr.New(pgerr.DataException, "range lower bound must be less than or equal to range upper bound")
	}
	if isDiscrete := subtype.IsInteger() || subtype == Date; isDiscrete && lower.Compare(subtype, upper) <= 0 {
		for _, b := range []*Bound{&lower, &upper} {
			if err := b.canonicalize(subtype); err != nil {
				return Null, err
			}
		}
	}
	return Range{lower.Compare(subtype, upper) > 0, lower, upper}.Pack(t), nil
}

// canonicalize moves a bound of a discrete type, so that a lower one is included and an upper one is not.
func (b *Bound) canonicalize(subtype Type) error {
	switch {
	case b.Null || b.Included != b.IsUpper || subtype == Date && !IsFiniteDate(b.Int):
		return nil
	case subtype == Date && b.Int == MaxDate:
		return ErrDateRange
	case subtype == Int4 && b.Int == math.MaxInt32, b.Int == math.MaxInt64:
		return pgerr.New(pgerr.NumericValueOutOfRange, "%s out of range", subtype)
	}
	b.Int, b.Included = b.Int+1, !b.Included
	return nil
}

func (r Range) flags() byte {
	if r.Empty {
		return emptyRange
	}
	return byte(lowerIncluded*BoolInt(r.Lower.Included && !r.Lower.Null) | upperIncluded*BoolInt(r.Upper.Included && !r.Upper.Null) |
		lowerUnbounded*BoolInt(r.Lower.Null) | upperUnbounded*BoolInt(r.Upper.Null))
}

// rangeOfFlags returns a range whose bounds have no values yet.
func rangeOfFlags(flags byte) Range {
	has := func(flag byte) bool { return flags&flag != 0 }
	return Range{
		has(emptyRange), Bound{Value{Null: has(emptyRange | lowerUnbounded)}, has(lowerIncluded), false},
		Bound{Value{Null: has(emptyRange | upperUnbounded)}, has(upperIncluded), true},
	}
}

// Pack returns a range whose bounds are in canonical form as a value of type t.
func (r Range) Pack(t Type) Value {
	packed := append(make([]byte, 0, 25), r.flags())
	for _, b := range [...]Bound{r.Lower, r.Upper} {
		if !r.Empty && !b.Null {
			packed = AppendMember(packed, t.Subtype().Kind(), b.Value)
		}
	}
	return BytesValue(string(packed))
}

// UnpackRange reads a value of the range type t.
func UnpackRange[S Text8](t Type, packed S) Range {
	if len(packed) == 0 {
		return rangeOfFlags(emptyRange)
	}
	r, rest := rangeOfFlags(packed[0]), packed[1:]
	for _, b := range [...]*Bound{&r.Lower, &r.Upper} {
		if b.Null {
			continue
		}
		var member S
		if member, _, rest = CutMember(rest); t.Base == NumRangeOID {
			b.Bytes = string(member)
		} else {
			b.Int = int64(uint64At(member, 0))
		}
	}
	return r
}

// A bound's key is one of these marks. boundedMark is followed by the key of its value, and by whether it lies after that.
const (
	emptyMark = iota
	belowAllMark
	boundedMark
	aboveAllMark
)

func (r Range) appendKey(dst []byte, subtype Type) []byte {
	if r.Empty {
		return append(dst, emptyMark)
	}
	var buffer [32]byte
	for _, b := range [...]Bound{r.Lower, r.Upper} {
		if b.Null {
			dst = append(dst, byte(belowAllMark+(aboveAllMark-belowAllMark)*BoolInt(b.IsUpper)))
		} else {
			dst = append(appendEscapedKey(append(dst, boundedMark), AppendKey(buffer[:0], subtype, b.Value)), byte(BoolInt(b.Included == b.IsUpper)))
		}
	}
	return dst
}

func rangeFromKey(t Type, key string) Value {
	r := rangeOfFlags(lowerUnbounded | upperUnbounded)
	if r.Empty = key[0] == emptyMark; r.Empty {
		return r.Pack(t)
	}
	for _, b := range [...]*Bound{&r.Lower, &r.Upper} {
		if key[0] == boundedMark {
			b.Value, key = cutEscapedKey(t.Subtype(), key[1:])
			b.Included = (key[0] == 1) == b.IsUpper
		}
		key = key[1:]
	}
	return r.Pack(t)
}

func (r Range) appendText(dst []byte, env *Env, subtype Type) []byte {
	if r.Empty {
		return append(dst, "empty"...)
	}
	bound := func(dst []byte, b Bound) []byte {
		if b.Null {
			return dst
		}
		text := AppendText(nil, env, subtype, b.Value)
		return appendMemberText(dst, text, bytes.ContainsAny(text, " ,"), '"')
	}
	dst = bound(append(dst, "(["[BoolInt(r.Lower.Included)]), r.Lower)
	return append(bound(append(dst, ','), r.Upper), ")]"[BoolInt(r.Upper.Included)])
}

func parseRange(env *Env, t Type, input string) (_ Value, err error) {
	malformed := func(detail string) (Value, error) {
		return Null, pgerr.New(pgerr.InvalidTextRepresentation, `malformed range literal: "%s"`, input).WithDetail("%s", detail)
	}
	text := TrimSpace(input)
	switch {
	case strings.EqualFold(text, "empty"):
		return Range{Empty: true}.Pack(t), nil
	case text == "" || text[0] != '[' && text[0] != '(':
		return malformed("Missing left parenthesis or bracket.")
	}
	lower, upper := Bound{Included: text[0] == '['}, Bound{}
	for _, b := range [...]*Bound{&lower, &upper} {
		var ok bool
		if b.Value, text, ok = cutQuotable(text[1:], ",)]"); !ok {
			return malformed("Unexpected end of input.")
		}
		if (text[0] == ',') != (b == &lower) {
			return malformed("There must be one comma, between the bounds.")
		}
	}
	if upper.Included = text[0] == ']'; len(text) > 1 {
		return malformed("Junk after right parenthesis or bracket.")
	}
	for _, b := range [...]*Bound{&lower, &upper} {
		if !b.Null {
			if b.Value, err = parseText(env, t.Subtype(), b.Bytes); err != nil {
				return Null, err
			}
		}
	}
	return MakeRange(t, lower, upper)
}

func (r Range) appendBinary(dst []byte, subtype Type) []byte {
	dst = append(dst, r.flags())
	for _, b := range [...]Bound{r.Lower, r.Upper} {
		if !b.Null {
			dst = appendMemberBinary(dst, subtype, b.Value)
		}
	}
	return dst
}

func parseRangeBinary(t Type, data []byte) (_ Value, err error) {
	if len(data) == 0 {
		return Null, errShortBinary
	}
	r, data := rangeOfFlags(data[0]), data[1:]
	for _, b := range [...]*Bound{&r.Lower, &r.Upper} {
		if !b.Null {
			if b.Value, data, err = cutBinaryMember(t.Subtype(), data); err != nil {
				return Null, err
			}
		}
	}
	if err := checkLength(data, 0); err != nil || r.Empty {
		return r.Pack(t), err
	}
	return MakeRange(t, r.Lower, r.Upper)
}
