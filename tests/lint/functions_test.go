package lint_test

import (
	"go/ast"
	"slices"
	"strings"
	"testing"
)

// showFunctions lists the code that spells a function's name for people.
var showFunctions = []string{"internal/value/expr/format.go", "internal/command/pgcatalog/"}

// Two functions may share a name and nothing else, so what is known of one is among its function.Properties.
func TestNothingGoesByTheNameOfAFunction(t *testing.T) {
	for path, file := range sources(t) {
		if slices.ContainsFunc(showFunctions, func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
			continue
		}
		ast.Inspect(file, func(node ast.Node) bool {
			if call, ok := node.(*ast.CallExpr); ok && selects(call.Fun, "NewColumn") {
				return false // a column's name is only for display
			}
			if name, ok := node.(*ast.SelectorExpr); ok && name.Sel.Name == "Name" && (selects(name.X, "Func") || selects(name.X, "Function")) {
				t.Errorf("%s: test a property of the function, and not its name", path)
			}
			return true
		})
	}
}

func selects(e ast.Expr, field string) bool {
	selector, ok := e.(*ast.SelectorExpr)
	return ok && selector.Sel.Name == field
}
