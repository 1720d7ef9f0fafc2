package function

import "github.com/winnowdb/winnow/internal/value/types"

var fitAssigned, fitExplicit = fitFunction(false), fitFunction(true)

// Fit returns the function that makes its argument fit the modifier of the call's result type.
// An explicit one cuts a long string short, where an assignment refuses it.
func Fit(explicit bool) *Function {
	if explicit {
		return fitExplicit
	}
	return fitAssigned
}

func fitFunction(explicit bool) *Function {
	return batchwise(func(c *call, rows int) error {
		in, out := c.args[0], c.out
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
			out.AppendValue(value)
		}
		return nil
	}).named("fit")
}

func fitStrings(c *call, rows int, explicit bool) error {
	for row := range rows {
		fitted, err := types.AppendFitted(c.out.Data, c.out.Type, c.args[0].Bytes(row), explicit)
		if err != nil {
			return err
		}
		c.out.AppendBuilt(fitted)
		if err := c.reserve(0); err != nil {
			return err
		}
	}
	return nil
}

// fitScaled appends a numeric that fits an int64 both before and after, or else declines.
func fitScaled(c *call, row int) bool {
	precision, scale, limited := c.out.Type.PrecisionScale()
	unscaled, from, ok := scaledAt(c.args[0], row)
	if !ok || !limited || scale < 0 || scale > types.MaxScale {
		return false
	}
	unscaled, ok = types.Rescale(unscaled, from, scale)
	if !ok || precision <= types.MaxScale && (unscaled >= types.Pow10[precision] || unscaled <= -types.Pow10[precision]) {
		return false
	}
	c.out.AppendScaled(unscaled, scale)
	return true
}
