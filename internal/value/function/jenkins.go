package function

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
)

// These hashes give PostgreSQL's very values, since its dumps load each row straight into its hash partition,
// and applications derive advisory locks from hashtext. They are Bob Jenkins's lookup3, with PostgreSQL's starting state.

func init() {
	Define("hashtext(text) int4", Pure1(func(text []byte) int64 { return int64(int32(lookup3(text, 0))) }))
	Define("hashtextextended(text, int8) int8", Pure2(func(text []byte, seed int64) int64 { return int64(lookup3(text, uint64(seed))) }))
	for _, signature := range []string{"hashint2(int2) int4", "hashint4(int4) int4", "hashint8(int8) int4"} {
		Define(signature, Pure1(func(n int64) int64 { return int64(int32(hashInteger(n, 0))) }))
	}
}

// hashState is lookup3's a, b and c.
type hashState [3]uint32

func (s *hashState) mix() {
	for i, rotation := range [...]int{4, 6, 8, 16, 19, 4} {
		this, next, last := &s[i%3], &s[(i+1)%3], &s[(i+2)%3]
		*this = (*this - *last) ^ bits.RotateLeft32(*last, rotation)
		*last += *next
	}
}

func (s *hashState) finish() uint64 {
	for i, rotation := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		this, last := &s[(i+2)%3], s[(i+1)%3]
		*this = (*this ^ last) - bits.RotateLeft32(last, rotation)
	}
	return uint64(s[1])<<32 | uint64(s[2])
}

func lookup3(data []byte, seed uint64) uint64 {
	const block = 12
	start := 0x9e3779b9 + uint32(len(data)) + 3923095
	s := hashState{start, start, start}
	if seed != 0 {
		s[0], s[1] = s[0]+uint32(seed>>32), s[1]+uint32(seed)
		s.mix()
	}
	for ; len(data) >= block; data = data[block:] {
		for i := range s {
			s[i] += binary.LittleEndian.Uint32(data[4*i:])
		}
		s.mix()
	}
	var tail [block]byte
	copy(tail[:], data)
	s[0] += binary.LittleEndian.Uint32(tail[:])
	s[1] += binary.LittleEndian.Uint32(tail[4:])
	s[2] += binary.LittleEndian.Uint32(tail[8:]) << 8
	return s.finish()
}

// hashInteger gives a number the same hash at every width.
func hashInteger(n int64, seed uint64) uint64 {
	var folded [4]byte
	binary.LittleEndian.PutUint32(folded[:], uint32(n)^uint32(n>>32)^uint32(n>>63))
	return lookup3(folded[:], seed)
}

func hashFloat(f float64, seed uint64) uint64 {
	const quietNaN = 0x7ff8 << 48
	pattern := math.Float64bits(f)
	if f == 0 {
		return seed
	} else if math.IsNaN(f) {
		pattern = quietNaN
	}
	return lookup3(binary.LittleEndian.AppendUint64(nil, pattern), seed)
}

// hashNumeric hashes the significant digits in base 10,000, and the place of the first.
func hashNumeric(numeric string, seed uint64) uint64 {
	if !types.IsFiniteNumeric(numeric) {
		return seed
	}
	whole, fraction, _ := strings.Cut(strings.TrimPrefix(numeric, "-"), ".")
	decimals := "000"[:-len(whole)&3] + whole + fraction + "000"[:-len(fraction)&3]
	weight := (len(whole)+3)/4 - 1
	for ; strings.HasPrefix(decimals, "0000"); weight-- {
		decimals = decimals[4:]
	}
	for strings.HasSuffix(decimals, "0000") {
		decimals = decimals[:len(decimals)-4]
	}
	if decimals == "" {
		return seed - 1
	}
	var digits []byte
	for ; decimals != ""; decimals = decimals[4:] {
		var digit uint16
		for _, c := range decimals[:4] {
			digit = 10*digit + uint16(c-'0')
		}
		digits = binary.LittleEndian.AppendUint16(digits, digit)
	}
	return lookup3(digits, seed) ^ uint64(weight)
}

// SeededHash returns PostgreSQL's extended hash function for a type, or nil if we lack it.
func SeededHash(t types.Type) func(v types.Value, seed uint64) uint64 {
	switch t.Base {
	case types.BoolOID, types.Int2OID, types.Int4OID, types.Int8OID, types.ObjectIDOID, types.DateOID, types.TimeOID, types.TimestampOID, types.TimestampTZOID:
		return func(v types.Value, seed uint64) uint64 { return hashInteger(v.Int, seed) }
	case types.Float4OID, types.Float8OID:
		return func(v types.Value, seed uint64) uint64 { return hashFloat(v.Float, seed) }
	case types.TextOID, types.VarcharOID, types.NameOID, types.ByteaOID, types.UUIDOID:
		return func(v types.Value, seed uint64) uint64 { return lookup3([]byte(v.Bytes), seed) }
	case types.CharOID:
		return func(v types.Value, seed uint64) uint64 { return lookup3([]byte(strings.TrimRight(v.Bytes, " ")), seed) }
	case types.NumericOID:
		return func(v types.Value, seed uint64) uint64 { return hashNumeric(v.Bytes, seed) }
	}
	return nil
}
