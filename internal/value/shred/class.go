// Package shred takes documents and arrays apart into typed columns, and puts their values together again.
//
// The value at a path has one [Class], and each class has its home in a [Form]. A [Leaf] is a path and a form: a column
// that has the value where it is of that form, and NULL elsewhere. So a leaf is a function of the document that cannot fail,
// and means the same whether it is read from a file or computed by [Leaf.Read].
//
//	doc                  Kind      Integer  Float  Scale  String
//	{"a": 1}             Integer   1
//	{"a": 1.50}          Fraction           1.5    2
//	{"a": "1"}           Text                             1
//	{"a": null}          Null
//	{}
//
// [Shred] makes the leaves of some rows, and their [Shape], which proves what they do not hold.
// An SQL array is taken as a document that is one array.
package shred

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Class is a finer kind of JSON value. Files store these numbers.
type Class uint8

// The classes.
const (
	Null Class = iota
	Boolean
	Whole     // a number without a point that fits an int8
	Fraction  // one with a point that a float8 prints back, but for trailing zeros
	Number    // any other
	Text      // a string that is none of the next three
	UTCTime   // a timestamp in ISO 8601, in UTC
	ZonedTime // one with another offset
	LocalTime // one without any, or a date
	List      // an array of scalars
	Nested    // any other array
	Object
	classCount
)

// Classes is a set of classes.
type Classes uint16

// The classes of each kind of JSON value.
const (
	Numbers    Classes = 1<<Whole | 1<<Fraction | 1<<Number
	Strings    Classes = 1<<Text | 1<<UTCTime | 1<<ZonedTime | 1<<LocalTime
	Arrays     Classes = 1<<List | 1<<Nested
	AllClasses Classes = 1<<classCount - 1
)

// Has reports whether a class is in the set.
func (s Classes) Has(c Class) bool { return s>>c&1 != 0 }

// List returns the members in order.
func (s Classes) List() (classes []Class) {
	for c := range classCount {
		if s.Has(c) {
			classes = append(classes, c)
		}
	}
	return classes
}

// Kind returns the kind of the values of a class.
func (c Class) Kind() jsonb.Kind {
	switch {
	case c == Null:
		return jsonb.Null
	case c == Boolean:
		return jsonb.Bool
	case Numbers.Has(c):
		return jsonb.Number
	case Strings.Has(c):
		return jsonb.String
	case Arrays.Has(c):
		return jsonb.Array
	}
	return jsonb.Object
}

// scalar is what classifying a value finds out.
type scalar struct {
	class Class
	scale uint8
	// word is a boolean, an integer, the bits of a float or the microseconds of a time.
	word int64
}

// classify takes a value that is not missing.
func classify(v jsonb.Value) scalar {
	switch v.Kind() {
	case jsonb.String:
		return classifyString(v.Bytes())
	case jsonb.Number:
		return classifyNumber(v.Bytes())
	case jsonb.Bool:
		return scalar{class: Boolean, word: types.BoolInt(v.IsTrue())}
	case jsonb.Object:
		return scalar{class: Object}
	case jsonb.Array:
		if v.Depth() > 1 {
			return scalar{class: Nested}
		}
		return scalar{class: List}
	}
	return scalar{class: Null}
}

const (
	// exactDigits is how many decimal digits always survive a float8.
	exactDigits = 15
	// maxFractionBytes keeps a Fraction's scale small. A longer number is hardly ever a float8.
	maxFractionBytes = 40
)

func classifyNumber(text []byte) scalar {
	digits, sign := text, int64(1)
	if text[0] == '-' {
		digits, sign = text[1:], -1
	}
	unscaled, point := int64(0), -1
	for i, c := range digits {
		if c == '.' {
			point = i
		} else {
			unscaled = unscaled*10 + int64(c-'0')
		}
	}
	scale := len(digits) - 1 - point
	switch {
	case point < 0 && len(digits) <= types.MaxScale:
		return scalar{class: Whole, word: sign * unscaled}
	case len(text) > maxFractionBytes:
	case point < 0:
		if whole, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return scalar{class: Whole, word: whole}
		}
	case len(digits) <= exactDigits+1:
		return fraction(float64(sign*unscaled)/float64(types.Pow10[scale]), scale)
	default:
		var printed [maxFractionBytes]byte
		if f, err := strconv.ParseFloat(string(text), 64); err == nil && bytes.Equal(appendFraction(printed[:0], f, scale), text) {
			return fraction(f, scale)
		}
	}
	return scalar{class: Number}
}

func fraction(f float64, scale int) scalar {
	return scalar{class: Fraction, word: int64(math.Float64bits(f)), scale: uint8(scale)}
}

// appendFraction prints the shortest digits of a float, and then zeros up to a scale.
func appendFraction(dst []byte, f float64, scale int) []byte {
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'f', -1, 64)
	point := bytes.IndexByte(dst[start:], '.')
	if point < 0 {
		point, dst = len(dst)-start, append(dst, '.')
	}
	for len(dst) <= start+point+scale {
		dst = append(dst, '0')
	}
	return dst
}

// twoDigits returns a negative number for anything else.
func twoDigits(text []byte, at int) int {
	if at+1 >= len(text) || text[at]-'0' > 9 || text[at+1]-'0' > 9 {
		return -1 << 16
	}
	return int(text[at]-'0')*10 + int(text[at+1]-'0')
}

const (
	dateBytes     = len("2000-01-01")
	dateTimeBytes = len("2000-01-01T00:00:00")
)

// classifyString takes as a time only what every session reads alike, and what needs no rounding that could go either way.
func classifyString(text []byte) scalar {
	other := scalar{class: Text}
	if len(text) < dateBytes || text[4] != '-' || text[7] != '-' {
		return other
	}
	year, month, day := 100*twoDigits(text, 0)+twoDigits(text, 2), twoDigits(text, 5), twoDigits(text, 8)
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if year < 1 || month < 1 || month > 12 || day < 1 || day > 28 && date.Day() != day {
		return other
	}
	micros := (date.Unix() - types.UnixEpochSeconds) * types.MicrosPerSecond
	if len(text) == dateBytes {
		return scalar{class: LocalTime, word: micros}
	}
	hour, minute, second := uint(twoDigits(text, 11)), uint(twoDigits(text, 14)), uint(twoDigits(text, 17))
	if hour > 23 || minute > 59 || second > 59 || text[10] != 'T' && text[10] != ' ' || text[13] != ':' || text[16] != ':' {
		return other
	}
	part, zone, ok := cutMicros(text[dateTimeBytes:])
	micros += int64(hour*3600+minute*60+second)*types.MicrosPerSecond + part
	offset, zoned := offsetSeconds(zone)
	switch {
	case ok && len(zone) == 0:
		return scalar{class: LocalTime, word: micros}
	case !ok || !zoned:
		return other
	case offset == 0:
		return scalar{class: UTCTime, word: micros}
	}
	return scalar{class: ZonedTime, word: micros - offset*types.MicrosPerSecond}
}

// cutMicros reads any fraction of a second, of up to nine digits.
func cutMicros(text []byte) (micros int64, rest []byte, ok bool) {
	const nanoDigits, half = 9, 500
	if len(text) == 0 || text[0] != '.' {
		return 0, text, true
	}
	nanos, digits := int64(0), 0
	for text = text[1:]; digits < min(len(text), nanoDigits) && text[digits]-'0' <= 9; digits++ {
		nanos = nanos*10 + int64(text[digits]-'0')
	}
	nanos *= types.Pow10[nanoDigits-digits]
	micros = (nanos + half) / (2 * half)
	return micros, text[digits:], digits > 0 && nanos%(2*half) != half && micros < types.MicrosPerSecond
}

func offsetSeconds(zone []byte) (seconds int64, ok bool) {
	const maxHours = 15
	if string(zone) == "Z" {
		return 0, true
	}
	hours, minutes := uint(twoDigits(zone, 1)), uint(0)
	if len(zone) == len("+00:00") && zone[3] == ':' || len(zone) == len("+0000") {
		minutes = uint(twoDigits(zone, len(zone)-2))
	} else if len(zone) != len("+00") {
		return 0, false
	}
	if seconds = int64(hours*3600 + minutes*60); zone[0] == '-' {
		seconds = -seconds
	}
	return seconds, hours <= maxHours && minutes < 60 && (zone[0] == '+' || zone[0] == '-')
}
