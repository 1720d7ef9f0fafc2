package rewrite

import (
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// Putting x+x in the place of x, level after level, doubles an expression each time. These tests stop that.

// maxUses is the most uses of columns to which substitution may grow an expression.
const maxUses = 1024

func columnUses(e *expr.Expr) (uses int) {
	e.Walk(func(e *expr.Expr) {
		if isColumn(e) {
			uses++
		}
	})
	return uses
}

// multiplies reports whether e would grow too large if each column became an expression with so many uses of columns.
func multiplies(e *expr.Expr, uses map[expr.ColumnID]int) bool {
	after := 0
	e.Walk(func(e *expr.Expr) {
		if isColumn(e) {
			after += uses[e.ID]
		}
	})
	return after > max(maxUses, columnUses(e))
}

// Multiplies reports whether a column of n would be too large as one expression over what lies beneath its projections and joins.
func Multiplies(n *plan.Project) bool {
	uses := map[expr.ColumnID]int{}
	addUses(n, uses)
	for _, column := range n.Columns {
		if uses[column.ID] > maxUses {
			return true
		}
	}
	return false
}

func addUses(node plan.Node, uses map[expr.ColumnID]int) {
	switch node.(type) {
	case *plan.Project, *plan.Filter, *plan.Join, *plan.Sort:
		for _, input := range node.Inputs() {
			addUses(input, uses)
		}
	}
	if n, ok := node.(*plan.Project); ok {
		for i, e := range n.Exprs {
			total := 0
			e.Walk(func(e *expr.Expr) {
				if isColumn(e) {
					total += max(uses[e.ID], 1)
				}
			})
			uses[n.Columns[i].ID] = min(total, maxUses+1)
		}
	}
}
