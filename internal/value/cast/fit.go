package cast

import (
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

var fitAssigned, fitExplicit = fitFunction(false), fitFunction(true)

// Fit returns the function that makes its argument fit the modifier of the call's result type.
// An explicit one cuts a long string short, where an assignment refuses it.
func Fit(explicit bool) *function.Function {
	if explicit {
		return fitExplicit
	}
	return fitAssigned
}

func fitFunction(explicit bool) *function.Function {
	return function.Batchwise(func(c *function.Call, rows int) error {
		in, out := c.Args[0], c.Out
		if out.Type.IsString() {
			return fitStrings(c, rows, explicit)
		}
		for row := range rows {
			if out.Type.Base == types.NumericOID && fitScaled(c, row) {
				continue
			}
			value, err := types.ApplyModifier(out.Type, in.Value(row), explicit)
			if err != nil {
				return err
			}
			if out.AppendValue(value); c.IsFull(out, rows) {
				return function.ErrBatchFull
			}
		}
		return nil
	}).TakingWide().Named("fit")
}

func fitStrings(c *function.Call, rows int, explicit bool) error {
	for row := range rows {
		fitted, err := types.AppendFitted(c.Out.Data, c.Out.Type, c.Args[0].Bytes(row), explicit)
		if err != nil {
			return err
		}
		c.Out.AppendBuilt(fitted)
		if err := c.Reserve(0); err != nil {
			return err
		}
	}
	return nil
}

// fitScaled appends a numeric that fits an int64 both before and after, or else declines.
func fitScaled(c *function.Call, row int) bool {
	precision, scale, limited := c.Out.Type.PrecisionScale()
	if !limited || scale < 0 || scale > types.MaxScale {
		return false
	}
	unscaled, ok := scaledAt(c.Args[0], row, scale)
	if !ok || precision <= types.MaxScale && (unscaled >= types.Pow10[precision] || unscaled <= -types.Pow10[precision]) {
		return false
	}
	c.Out.AppendScaled(unscaled, scale)
	return true
}
