package plan

import "github.com/winnowdb/winnow/internal/value/expr"

// Barrier gives the rows of a view that is a security barrier. No expression from above it that could
// tell of a row, by an error or otherwise, may run below it.
type Barrier struct {
	Estimate
	Input Node
}

// Output implements Node.
func (n *Barrier) Output() []expr.Column { return n.Input.Output() }

// Inputs implements Node.
func (n *Barrier) Inputs() []Node { return []Node{n.Input} }

// Map implements Node.
func (n Barrier) Map(input func(Node) Node, _ func(*expr.Expr) *expr.Expr) Node {
	n.Input = input(n.Input)
	return &n
}

// conceals reports whether any scan of a plan is Concealed.
func conceals(n Node) (found bool) {
	Walk(n, func(n Node) {
		scan, ok := n.(*Scan)
		found = found || ok && scan.Concealed
	})
	return found
}
