package function

import (
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	Define("enum_first(anyenum) anyenum stable nulls", endOfEnum(func([]types.Label) int { return 0 }))
	Define("enum_last(anyenum) anyenum stable nulls", endOfEnum(func(labels []types.Label) int { return len(labels) - 1 }))
	Define("enum_range(anyenum) anyarray stable nulls", Lift(func(c *Call) (types.Value, error) { return enumRange(c, types.Null, types.Null), nil }))
	Define("enum_range(anyenum, anyenum) anyarray stable nulls", Lift(func(c *Call) (types.Value, error) { return enumRange(c, c.Arg(0), c.Arg(1)), nil }))
}

func endOfEnum(position func([]types.Label) int) Function {
	return Lift(func(c *Call) (int64, error) {
		labels := c.Out.Type.Labels()
		if len(labels) == 0 {
			return 0, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "enum %s contains no values", c.Out.Type)
		}
		return labels[position(labels)].Rank, nil
	})
}

// enumRange takes NULL for no bound.
func enumRange(c *Call, low, high types.Value) types.Value {
	var members []types.Value
	for _, label := range c.Out.Type.Element().Labels() {
		if (low.Null || label.Rank >= low.Int) && (high.Null || label.Rank <= high.Int) {
			members = append(members, types.IntValue(label.Rank))
		}
	}
	return types.PackArray(c.Out.Type, members...)
}
