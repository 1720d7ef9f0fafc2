package vectortest

import (
	"math/rand/v2"

	"github.com/winnowdb/winnow/internal/value/types"
)

func arrayOf(element types.Type) types.Type {
	array, _ := types.ArrayOf(element)
	return array
}

// edgeArray returns an array that may be empty, hold NULL, have several dimensions or start at another subscript.
func edgeArray(random *rand.Rand, t types.Type) types.Value {
	dimensions, size := make([]types.Dimension, 1+random.IntN(3)), int64(1)
	for i := range dimensions {
		dimensions[i] = types.Dimension{Lower: 1 - random.Int64N(3)/2*5, Length: random.Int64N(3)}
		size *= dimensions[i].Length
	}
	elements := make([]types.Value, size)
	for i := range elements {
		if elements[i] = types.Null; random.IntN(4) > 0 {
			elements[i] = Edge(random, t.Element())
		}
	}
	return types.Shaped(dimensions, elements).Pack(t)
}

func nthArray(t types.Type, n int64) types.Value {
	elements := make([]types.Value, 1+n&1)
	for i := range elements {
		elements[i] = Nth(t.Element(), n+int64(i))
	}
	return types.PackArray(t, elements...)
}
