package function

import (
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// IntegerTypes is for DefineFor.
const IntegerTypes = "int2 int4 int8"

// ErrOutOfRange returns the error for a number that a type cannot hold.
func ErrOutOfRange(t types.Type) error {
	return pgerr.New(pgerr.NumericValueOutOfRange, "%s out of range", t)
}

// IntegerBits returns the width of a type of fixed size.
func IntegerBits(t types.Type) uint { return 8 * uint(t.Info().Length) }

// CheckWidth refuses a vector of integers unless they all fit its type.
func CheckWidth(v *vector.Vector) error {
	if v.Type.Base != types.Int8OID && Magnitudes(v.Ints)>>(IntegerBits(v.Type)-1) != 0 {
		return ErrOutOfRange(v.Type)
	}
	return nil
}

// Magnitudes returns a number whose bits are enough for each of the values, apart from the sign.
func Magnitudes(values []int64) (all int64) {
	for _, value := range values {
		all |= value ^ value>>63
	}
	return all
}
