package rewrite

import (
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// InlineCTEs drops a CTE that nothing reads, and puts one that is read once in its reader's place.
// It declines where that would run the definition many times.
func InlineCTEs(env *expr.Env, root plan.Node) plan.Node {
	return BottomUp(env, root, func(node plan.Node) plan.Node {
		with, ok := node.(*plan.With)
		if !ok || Writes(with.Definition) {
			return node
		}
		switch readers := countReaders(with.Input, with.CTE); {
		case readers == 0:
			return with.Input
		case readers > 1 || with.CTE.Materialized || plan.IsVolatile(with.Definition):
			return node
		}
		inlined := replaceReaders(with.Input, with.CTE, func(scan *plan.CTEScan) plan.Node {
			return &plan.Project{Input: with.Definition, Columns: scan.Columns, Exprs: expr.Refs(with.Definition.Output()[:len(scan.Columns)])}
		})
		if countReaders(inlined, with.CTE) == 0 {
			return inlined
		}
		return node
	})
}

// CountReaders returns how many scans of a CTE a tree has, and whether none of them can run many times.
func CountReaders(root plan.Node, cte *plan.CTE) (readers int, once bool) {
	empty := func(scan *plan.CTEScan) plan.Node { return &plan.Values{Columns: scan.Columns} }
	return countReaders(root, cte), countReaders(replaceReaders(root, cte, empty), cte) == 0
}

func countReaders(root plan.Node, cte *plan.CTE) (readers int) {
	plan.Walk(root, func(n plan.Node) {
		if scan, ok := n.(*plan.CTEScan); ok && scan.CTE == cte {
			readers++
		}
	})
	return readers
}

// replaceReaders replaces the scans of a CTE that run at most once.
func replaceReaders(node plan.Node, cte *plan.CTE, with func(*plan.CTEScan) plan.Node) plan.Node {
	if scan, ok := node.(*plan.CTEScan); ok && scan.CTE == cte {
		return with(scan)
	}
	return MapOnceRun(node, func(input plan.Node) plan.Node { return replaceReaders(input, cte, with) })
}

// MapOnceRun returns a copy of a node with f applied to each input that runs at most once when the node does.
func MapOnceRun(node plan.Node, f func(plan.Node) plan.Node) plan.Node {
	switch n := node.(type) {
	case *plan.Lateral:
		once := *n
		once.Left = f(n.Left)
		return &once
	case *plan.Recursive:
		once := *n
		once.Seed = f(n.Seed)
		return &once
	}
	return plan.MapInputs(node, f)
}
