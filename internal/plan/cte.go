package plan

import "github.com/winnowdb/winnow/internal/value/expr"

// CTE names a common table expression. Nodes refer to one by its pointer.
type CTE struct {
	Name string
	// Materialized forbids the optimizer to merge the definition into its only reader.
	Materialized bool
}

// With makes Definition known as CTE within Input and its subqueries. The definition runs at most once,
// and only as far as it is read, unless it writes.
type With struct {
	Estimate
	CTE        *CTE
	Definition Node
	Input      Node
	// Recomputed, which the optimizer sets, has each reader run the definition, and no rows kept.
	Recomputed bool
}

// Output implements Node.
func (n *With) Output() []expr.Column { return n.Input.Output() }

// Inputs implements Node.
func (n *With) Inputs() []Node { return []Node{n.Definition, n.Input} }

// Map implements Node.
func (n With) Map(input func(Node) Node, _ func(*expr.Expr) *expr.Expr) Node {
	n.Definition, n.Input = input(n.Definition), input(n.Input)
	return &n
}

// CTEScan reads a CTE, with a new column for each of its columns.
type CTEScan struct {
	Estimate
	CTE     *CTE
	Columns []expr.Column
}

// Output implements Node.
func (n *CTEScan) Output() []expr.Column { return n.Columns }

// Inputs implements Node.
func (n *CTEScan) Inputs() []Node { return nil }

// Map implements Node.
func (n CTEScan) Map(_ func(Node) Node, _ func(*expr.Expr) *expr.Expr) Node {
	return &n
}

// Recursive gives the rows of Seed, and then runs Step until it gives none.
// Within Step, Working holds the rows of the round before. Both have a column for each of Columns, by position.
type Recursive struct {
	Estimate
	Working    *CTE
	Seed, Step Node
	Columns    []expr.Column
	// Distinct drops the rows that were given before.
	Distinct bool
}

// Output implements Node.
func (n *Recursive) Output() []expr.Column { return n.Columns }

// Inputs implements Node.
func (n *Recursive) Inputs() []Node { return []Node{n.Seed, n.Step} }

// Map implements Node.
func (n Recursive) Map(input func(Node) Node, _ func(*expr.Expr) *expr.Expr) Node {
	n.Seed, n.Step = input(n.Seed), input(n.Step)
	return &n
}
