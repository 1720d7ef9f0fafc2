package form

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// numericNaN is stored in a DECIMAL as the greatest integer of its width. That has more digits than
// the precision allows, and keeps NaN above every number.
const numericNaN = "NaN"

var (
	wideNaN     = append([]byte{0x7f}, bytes.Repeat([]byte{0xff}, int128Bytes-1)...)
	wideModulus = new(big.Int).Lsh(big.NewInt(1), 8*int128Bytes)
)

func (f Form) narrowNaN() int64 {
	if f.Physical == format.Int32 {
		return math.MaxInt32
	}
	return math.MaxInt64
}

func (f Form) storeDecimals(dst, src *vector.Vector) error {
	if src.IsScaled() && src.Scale == f.scale && f.IsInteger() {
		limit := types.Pow10[f.precision]
		if !slices.ContainsFunc(src.Ints, func(unscaled int64) bool { return uint64(unscaled+limit-1) >= uint64(2*limit-1) }) {
			dst.Ints = append(dst.Ints, src.Ints...)
			return nil
		}
	}
	if src.IsScaled() && src.Scale == f.scale {
		for _, unscaled := range src.Ints {
			if !f.appendUnscaled(dst, unscaled) {
				return f.misfit(string(types.AppendScaled(nil, unscaled, f.scale)))
			}
		}
		return nil
	}
	for i := range src.Len() {
		if text := src.Value(i).Bytes; !f.appendText(dst, text) {
			return f.misfit(text)
		}
	}
	return nil
}

func (f Form) misfit(text string) error {
	return fmt.Errorf("%s is not a value of numeric(%d,%d)", text, f.precision, f.scale)
}

func (f Form) appendUnscaled(dst *vector.Vector, unscaled int64) bool {
	if f.IsInteger() {
		dst.Ints = append(dst.Ints, unscaled)
		return -types.Pow10[f.precision] < unscaled && unscaled < types.Pow10[f.precision]
	}
	high := binary.BigEndian.AppendUint64(dst.Data, uint64(unscaled>>63))
	dst.AppendBuilt(binary.BigEndian.AppendUint64(high, uint64(unscaled)))
	return true
}

func (f Form) appendText(dst *vector.Vector, text string) bool {
	switch unscaled, scale, ok := types.ParseScaled(text); {
	case ok && scale == f.scale:
		return f.appendUnscaled(dst, unscaled)
	case text == numericNaN && f.IsInteger():
		dst.AppendInt(f.narrowNaN())
		return true
	case text == numericNaN:
		dst.AppendBytes(wideNaN)
		return true
	}
	whole, fraction, _ := bytes.Cut([]byte(text), []byte("."))
	if len(fraction) > f.scale {
		return false
	}
	digits := slices.Concat(whole, fraction, bytes.Repeat([]byte("0"), f.scale-len(fraction)))
	unscaled, ok := new(big.Int).SetString(string(digits), 10)
	switch {
	case !ok || len(bytes.TrimLeft(digits, "-0")) > f.precision:
		return false
	case unscaled.IsInt64():
		return f.appendUnscaled(dst, unscaled.Int64())
	case unscaled.Sign() < 0:
		unscaled.Add(unscaled, wideModulus)
	}
	var wide [int128Bytes]byte
	dst.AppendBytes(unscaled.FillBytes(wide[:]))
	return true
}

// loadDecimals gives scaled integers if every value is one, and text otherwise.
func (f Form) loadDecimals(stored *vector.Vector) *vector.Vector {
	if f.IsInteger() && !slices.Contains(stored.Ints, f.narrowNaN()) {
		stored.Scale = f.scale
		return stored
	}
	v := vector.New(f.Type)
	for _, unscaled := range stored.Ints {
		if unscaled == f.narrowNaN() {
			v.AppendString(numericNaN)
		} else {
			v.AppendBuilt(types.AppendScaled(v.Data, unscaled, f.scale))
		}
	}
	for _, span := range stored.Spans {
		f.appendBigEndian(v, span.In(stored.Data))
	}
	return v
}

// appendBigEndian appends the decimal whose unscaled value is in two's complement, of any length.
func (f Form) appendBigEndian(v *vector.Vector, wide []byte) {
	unscaled, fits := int64(int8(wide[0])), true
	for _, b := range wide[1:] {
		fits = fits && unscaled<<8>>8 == unscaled
		unscaled = unscaled<<8 | int64(b)
	}
	if fits && f.scale <= types.MaxScale {
		v.AppendScaled(unscaled, f.scale)
		return
	}
	v.ToText()
	if bytes.Equal(wide, wideNaN) {
		v.AppendString(numericNaN)
		return
	}
	text, magnitude := v.Data, new(big.Int).SetBytes(wide)
	if int8(wide[0]) < 0 {
		text = append(text, '-')
		magnitude.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(wide))), magnitude)
	}
	v.AppendBuilt(types.AppendPointed(text, magnitude.Append(nil, 10), f.scale))
}

// scaledIfUniform turns numeric text into scaled integers when one scale serves it all.
func scaledIfUniform(text *vector.Vector) *vector.Vector {
	scaled := &vector.Vector{Type: text.Type, Kind: types.Int}
	for i := range text.Spans {
		unscaled, scale, ok := types.ParseScaled(text.Bytes(i))
		if i == 0 {
			scaled.Scale = scale
		}
		if !ok || scale != scaled.Scale {
			return text
		}
		scaled.Ints = append(scaled.Ints, unscaled)
	}
	return scaled
}
