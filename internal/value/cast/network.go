package cast

import (
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	define("cidr", "inet", Implicit, relabel)
	define("inet", "cidr", Assignment, function.Pure1(func(packed []byte) types.Value {
		return types.Network{Prefix: types.UnpackNetwork(packed).Masked()}.Value()
	}))
	// Unlike the text form of an inet, this always shows the mask.
	define("inet cidr", "text varchar bpchar", Assignment, function.Pure1(func(packed string) string {
		return types.Format(nil, types.Of(types.CIDROID), types.BytesValue(packed))
	}))
}
