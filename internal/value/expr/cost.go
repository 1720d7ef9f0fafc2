package expr

import "github.com/winnowdb/winnow/internal/value/types"

const (
	// operationCost is for a row, against testing whether a number is in a range.
	operationCost = 3
	// bytesFactor applies to an operation on text, or on another value that is not a number.
	bytesFactor = 8
	// ComparisonCost is the Cost of comparing a column of numbers with a constant.
	ComparisonCost = 2 * operationCost
)

// Cost guesses the work of evaluating e for one row. Only the order of filters and the costs of EXPLAIN depend on it.
func (e *Expr) Cost() int {
	cost := operationCost
	e.Walk(func(e *Expr) {
		if len(e.Args) > 0 && e.Args[0].Type.Kind() == types.Bytes && e.Args[0].Type.Base != types.NumericOID {
			cost += operationCost * bytesFactor
		} else if len(e.Args) > 0 {
			cost += operationCost
		}
	})
	return cost
}
