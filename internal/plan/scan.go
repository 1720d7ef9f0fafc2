package plan

import (
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// Scan reads the rows of a table for which every filter is true.
type Scan struct {
	Estimate
	Table *schema.Table
	Alias string
	// Source, when set, gives the rows in place of the table's own. COPY reads its input this way.
	Source Source
	// Columns are those read. Positions holds the place of each in Table.Columns, or schema.RowID.
	// Past the end of those it counts on through Leaves.
	Columns   []expr.Column
	Positions []int
	Shredding
	// FilterOnly is how many of the last Columns are read only for the filters, and not given out.
	FilterOnly int
	// Filters are in the order in which to test them.
	Filters []*expr.Expr
	// Concealed says that the scan lies behind a Barrier, so that EXPLAIN may tell nothing of its rows but their number.
	Concealed bool
	// Sample is the TABLESAMPLE clause, which the executor applies.
	Sample *Sample
}

// Shredding is what a scan has once paths within its documents and arrays have become columns.
type Shredding struct {
	Leaves []schema.Column
	// ProvedOf, unless nil, is the rows whose shapes the plan relies on. It holds for no others.
	ProvedOf *snapshot.Table
	// Written has filters as they were before, which is how indexes and partitions know them. They need not be applied,
	// and are over Wholes, which has a column for each of the table's.
	Written []*expr.Expr
	Wholes  []expr.Column
}

// Definition returns the column or the leaf at a position other than schema.RowID.
func (n *Scan) Definition(position int) *schema.Column {
	if n.IsLeaf(position) {
		return &n.Leaves[position-len(n.Table.Columns)]
	}
	return &n.Table.Columns[position]
}

// IsLeaf reports whether a position is that of a leaf.
func (n *Scan) IsLeaf(position int) bool { return position >= len(n.Table.Columns) }

// Sample keeps each row with a probability. Percent and Seed are float8s that read no column. Seed may be nil.
type Sample struct {
	Percent, Seed *expr.Expr
}

// NewScan returns a scan of every column of a table.
func NewScan(table *schema.Table) *Scan {
	positions := make([]int, len(table.Columns))
	for i := range positions {
		positions[i] = i
	}
	return &Scan{Table: table, Columns: table.NewColumns(), Positions: positions}
}

// Output implements Node.
func (n *Scan) Output() []expr.Column {
	return n.Columns[: len(n.Columns)-n.FilterOnly : len(n.Columns)-n.FilterOnly]
}

// Inputs implements Node.
func (n *Scan) Inputs() []Node { return nil }

// Map implements Node.
func (n Scan) Map(_ func(Node) Node, each func(*expr.Expr) *expr.Expr) Node {
	n.Filters = expr.Map(n.Filters, each)
	if n.Sample != nil {
		n.Sample = &Sample{Percent: each(n.Sample.Percent), Seed: mapOptional(n.Sample.Seed, each)}
	}
	return &n
}

// TableColumns returns all the columns of the table. Those that the scan reads have its ids.
func (n *Scan) TableColumns() []expr.Column {
	columns := n.Table.NewColumns()
	copy(columns, n.Wholes)
	for i, position := range n.Positions {
		if position != schema.RowID && !n.IsLeaf(position) {
			columns[position].ID = n.Columns[i].ID
		}
	}
	return columns
}
