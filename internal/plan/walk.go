package plan

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/expr"
)

// MapInputs returns a copy of n with f applied to each input.
func MapInputs(n Node, f func(Node) Node) Node {
	return n.Map(f, func(e *expr.Expr) *expr.Expr { return e })
}

// MapExprs returns a copy of n with f applied to each of its own expressions.
func MapExprs(n Node, f func(*expr.Expr) *expr.Expr) Node {
	return n.Map(func(input Node) Node { return input }, f)
}

// MapAllExprs returns a copy of the tree with f applied to the expressions of every node. It does not enter subqueries.
func MapAllExprs(n Node, f func(*expr.Expr) *expr.Expr) Node {
	return n.Map(func(input Node) Node { return MapAllExprs(input, f) }, f)
}

// Exprs returns the expressions of one node. The caller must not change the slice.
func Exprs(node Node) []*expr.Expr {
	// Every pass over a plan asks, and Map copies the node. Those that nearly every plan has keep theirs in one list, or have none.
	switch n := node.(type) {
	case *Project:
		return slices.Clip(n.Exprs)
	case *Filter:
		return slices.Clip(n.Conditions)
	case *Scan:
		if n.Sample == nil {
			return slices.Clip(n.Filters)
		}
	case *Join:
		if len(n.Keys) == 0 && n.First == nil {
			return slices.Clip(n.Conditions)
		}
	case *Sort:
		return KeyExprs(n.Keys)
	case *Union, *With, *CTEScan:
		return nil
	case *Values:
		return slices.Concat(n.Rows...)
	case *Modify:
		if n.OnConflict == nil && len(n.Checks) == 0 {
			return nil
		}
	}
	return mappedExprs(node)
}

func mappedExprs(n Node) []*expr.Expr {
	var exprs []*expr.Expr
	MapExprs(n, func(e *expr.Expr) *expr.Expr {
		exprs = append(exprs, e)
		return e
	})
	return exprs
}

// Subplan returns the plan of a subquery.
func Subplan(subquery *expr.Subquery) Node { return subquery.Plan.(Node) }

// Subqueries returns the subqueries in the expressions of one node.
func Subqueries(n Node) []*expr.Subquery {
	var subqueries []*expr.Subquery
	for _, e := range Exprs(n) {
		e.Walk(func(e *expr.Expr) {
			if e.Op == expr.OpSubquery {
				subqueries = append(subqueries, e.Subquery)
			}
		})
	}
	return subqueries
}

// Walk visits every node of the tree and of its subqueries, parents first.
func Walk(n Node, visit func(Node)) {
	visit(n)
	for _, input := range n.Inputs() {
		Walk(input, visit)
	}
	for _, subquery := range Subqueries(n) {
		Walk(Subplan(subquery), visit)
	}
}

// ContainsExpr reports whether test holds of any part of any expression in the tree. It does not enter subqueries.
func ContainsExpr(n Node, test func(*expr.Expr) bool) bool {
	for _, e := range Exprs(n) {
		if e.Contains(test) {
			return true
		}
	}
	for _, input := range n.Inputs() {
		if ContainsExpr(input, test) {
			return true
		}
	}
	return false
}

// IsVolatile reports whether running the tree twice could give different rows, or change anything.
func IsVolatile(n Node) bool {
	volatile := false
	Walk(n, func(n Node) {
		switch n := n.(type) {
		case *Modify:
			volatile = true
		case *Scan:
			volatile = volatile || n.Sample != nil
		}
		for _, e := range Exprs(n) {
			volatile = volatile || e.IsVolatile()
		}
	})
	return volatile
}

func mapOptional(e *expr.Expr, f func(*expr.Expr) *expr.Expr) *expr.Expr {
	if e == nil {
		return nil
	}
	return f(e)
}

// ReadsOuterCTE reports whether the tree reads a CTE that it does not define.
func ReadsOuterCTE(root Node) (reads bool) {
	defined := map[*CTE]bool{}
	Walk(root, func(n Node) {
		switch n := n.(type) {
		case *With:
			defined[n.CTE] = true
		case *Recursive:
			defined[n.Working] = true
		case *CTEScan:
			reads = reads || !defined[n.CTE]
		}
	})
	return reads
}
