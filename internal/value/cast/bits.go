package cast

import (
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	define("bit", "varbit", Implicit, relabel)
	define("varbit", "bit", Implicit, relabel)
	define("int4 int8", "bit", Explicit, function.Lift1(func(c *function.Call, i int64) ([]byte, error) {
		length := max(int(c.Out.Type.Mod), 1)
		if err := c.Reserve(int64(length)); err != nil {
			return nil, err
		}
		return types.AppendBits(nil, i, length), nil
	}))
	define("bit", "int4 int8", Explicit, function.Lift1(func(c *function.Call, digits []byte) (i int64, _ error) {
		width := int(function.IntegerBits(c.Out.Type))
		if len(digits) > width {
			return 0, function.ErrOutOfRange(c.Out.Type)
		}
		for _, digit := range digits {
			i = i<<1 | int64(digit&1)
		}
		return i << (64 - width) >> (64 - width), nil
	}))
}

// ReadsModifier reports whether the function of a cast must be called with the modifier of its target.
func ReadsModifier(source, target types.Type) bool {
	if source.IsArray() && target.IsArray() {
		source, target = source.Element(), target.Element()
	}
	return source.IsInteger() && target.Base == types.BitOID
}
