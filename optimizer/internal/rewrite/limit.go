package rewrite

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// PushLimits moves a LIMIT below the computing of columns and the locking of rows, which then see only the rows that are kept,
// and tells a sort below it how many rows are needed.
func PushLimits(env *expr.Env, root plan.Node) plan.Node {
	return BottomUp(env, root, func(n plan.Node) plan.Node {
		if limit, ok := n.(*plan.Limit); ok {
			return pushLimit(limit)
		}
		return n
	})
}

func pushLimit(limit *plan.Limit) plan.Node {
	switch input := limit.Input.(type) {
	case *plan.Project:
		// The rows that OFFSET skips still call volatile functions.
		if len(limit.Ties) > 0 || limit.Offset != nil && slices.ContainsFunc(input.Exprs, (*expr.Expr).IsVolatile) {
			break
		}
		limit.Input = input.Input
		input.Input = pushLimit(limit)
		return input
	case *plan.Modify:
		if input.Kind != plan.Lock {
			break
		}
		limit.Input = input.Input
		input.Input = pushLimit(limit)
		return input
	case *plan.Sort:
		if rows, ok := RowsNeeded(limit); ok && len(limit.Ties) == 0 {
			input.Top = rows
		}
	}
	return limit
}

// RowsNeeded returns the sum of a constant OFFSET and LIMIT.
func RowsNeeded(limit *plan.Limit) (int64, bool) {
	count, ok := ConstantCount(limit.Count)
	if !ok || limit.Offset == nil {
		return count, ok
	}
	offset, ok := ConstantCount(limit.Offset)
	rows, fits := types.AddInt64(count, offset)
	return rows, ok && fits
}

// ConstantCount returns the value of an OFFSET or LIMIT that is a valid constant.
func ConstantCount(e *expr.Expr) (int64, bool) {
	if e == nil || e.Op != expr.OpConst {
		return 0, false
	}
	return e.Value.Int, !e.Value.Null && e.Value.Int >= 0
}
