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
		if inlined := inline(with.Input, with); countReaders(inlined, with.CTE) == 0 {
			return inlined
		}
		return node
	})
}

func countReaders(root plan.Node, cte *plan.CTE) (readers int) {
	plan.Walk(root, func(n plan.Node) {
		if scan, ok := n.(*plan.CTEScan); ok && scan.CTE == cte {
			readers++
		}
	})
	return readers
}

func inline(node plan.Node, with *plan.With) plan.Node {
	below := func(input plan.Node) plan.Node { return inline(input, with) }
	switch n := node.(type) {
	case *plan.CTEScan:
		if n.CTE == with.CTE {
			return &plan.Project{Input: with.Definition, Columns: n.Columns, Exprs: expr.Refs(with.Definition.Output()[:len(n.Columns)])}
		}
	case *plan.Lateral:
		once := *n
		once.Left = below(n.Left)
		return &once
	case *plan.Recursive:
		once := *n
		once.Seed = below(n.Seed)
		return &once
	}
	return plan.MapInputs(node, below)
}
