package iceberg

import (
	"encoding/binary"
	"math"
	"math/big"
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
)

// This file has the form that a single value takes in bounds and in sketches.

// Iceberg counts from 1970, and PostgreSQL from 2000.
const (
	epochYear     = 1970
	monthsPerYear = 12
	epochDays     = 10957
	epochMicros   = epochDays * types.MicrosPerDay
	nanosPerMicro = 1000
	// firstDate and lastDate are the ends of a SQL date.
	firstDate, lastDate = -2451545, 2145031948
)

// AppendValue appends a value of the type [Type.SQL] that is not NULL. It reports false for one that Iceberg cannot hold,
// such as an infinite date.
func (t Type) AppendValue(dst []byte, v types.Value) ([]byte, bool) {
	little := binary.LittleEndian
	switch t.Kind {
	case Boolean:
		return append(dst, byte(v.Int)), true
	case Int:
		return little.AppendUint32(dst, uint32(v.Int)), v.Int == int64(int32(v.Int))
	case Date:
		return little.AppendUint32(dst, uint32(v.Int+epochDays)), types.IsFiniteDate(v.Int)
	case Long:
		return little.AppendUint64(dst, uint64(v.Int)), true
	case Time:
		return little.AppendUint64(dst, uint64(v.Int)), v.Int < types.MicrosPerDay
	case Timestamp, TimestampTZ:
		micros, fits := types.AddInt64(v.Int, epochMicros)
		return little.AppendUint64(dst, uint64(micros)), fits && types.IsFiniteTimestamp(v.Int)
	case Float:
		return little.AppendUint32(dst, math.Float32bits(float32(v.Float))), true
	case Double:
		return little.AppendUint64(dst, math.Float64bits(v.Float)), true
	case String, UUID, Fixed, Binary:
		return append(dst, v.Bytes...), true
	case Decimal:
		if unscaled, ok := t.unscaled(v.Bytes); ok {
			return appendTwosComplement(dst, unscaled), true
		}
	}
	return dst, false
}

// unscaled returns the digits of a numeric, unless it is not finite or is finer than the type.
func (t Type) unscaled(numeric string) (*big.Int, bool) {
	whole, fraction, _ := strings.Cut(numeric, ".")
	if fraction = strings.TrimRight(fraction, "0"); len(fraction) > t.Scale {
		return nil, false
	}
	return new(big.Int).SetString(whole+fraction+strings.Repeat("0", t.Scale-len(fraction)), 10)
}

// appendTwosComplement appends the fewest big-endian bytes that hold a number.
func appendTwosComplement(dst []byte, n *big.Int) []byte {
	magnitude, flip := n, byte(0)
	if n.Sign() < 0 {
		magnitude, flip = new(big.Int).Not(n), 0xff
	}
	for _, b := range magnitude.FillBytes(make([]byte, magnitude.BitLen()/8+1)) {
		dst = append(dst, b^flip)
	}
	return dst
}

func twosComplement(data []byte) *big.Int {
	n := new(big.Int).SetBytes(data)
	if len(data) > 0 && data[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return n
}

// Value reads a value as the type [Type.SQL], or reports false if that cannot hold it. The bytes may have been written before
// their field was promoted to this type. Nanoseconds are rounded down, as they are in data files. Text is not checked.
func (t Type) Value(data []byte) (types.Value, bool) {
	word, isWord := wordOf(data)
	switch t.Kind {
	case Boolean:
		return types.BoolValue(len(data) == 1 && data[0] != 0), len(data) == 1
	case Float, Double:
		if len(data) == 4 {
			return types.FloatValue(float64(math.Float32frombits(uint32(word)))), true
		}
		return types.FloatValue(math.Float64frombits(uint64(word))), isWord && t.Kind == Double
	case String, Fixed, Binary:
		return types.BytesValue(string(data)), true
	case UUID:
		return types.BytesValue(string(data)), len(data) == 16
	case Decimal:
		const maxBytes = 32
		if len(data) == 0 || len(data) > maxBytes {
			return types.Null, false
		}
		return t.decimal(twosComplement(data)), true
	case Timestamp, TimestampNanos:
		if len(data) == 4 {
			micros, fits := types.MulInt64(word, types.MicrosPerDay)
			v, ok := Type{Kind: Timestamp}.counted(micros)
			return v, ok && fits
		}
	}
	v, ok := t.counted(word)
	return v, ok && isWord
}

func wordOf(data []byte) (int64, bool) {
	switch len(data) {
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(data))), true
	case 8:
		return int64(binary.LittleEndian.Uint64(data)), true
	}
	return 0, false
}

// counted returns the value that an integer stands for.
func (t Type) counted(count int64) (types.Value, bool) {
	switch t.Kind {
	case Int:
		return types.IntValue(count), count == int64(int32(count))
	case Long:
		return types.IntValue(count), true
	case Time:
		return types.IntValue(count), 0 <= count && count <= types.MicrosPerDay
	case Date:
		return types.IntValue(count - epochDays), firstDate+epochDays <= count && count <= lastDate+epochDays
	case TimestampNanos, TimestampTZNanos:
		micros, _ := types.FloorDiv(count, nanosPerMicro)
		return types.IntValue(micros - epochMicros), -math.MaxInt64 < count && count < math.MaxInt64
	case Timestamp, TimestampTZ:
		// A data file's greatest count is read as infinity.
		return types.IntValue(count - epochMicros), types.MinTimestamp+epochMicros <= count && count < math.MaxInt64
	}
	return types.Null, false
}

func (t Type) decimal(unscaled *big.Int) types.Value {
	var text []byte
	if unscaled.Sign() < 0 {
		text = append(text, '-')
	}
	return types.BytesValue(string(types.AppendPointed(text, new(big.Int).Abs(unscaled).Append(nil, 10), t.Scale)))
}
