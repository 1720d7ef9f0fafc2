package plan

import (
	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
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

// Source is the rows of a table, as one statement sees them.
type Source interface {
	// Open starts a scan. It may be called many times, from several goroutines.
	Open(request *ScanRequest) (Morsels, error)
}

// ScanRequest says what to read.
type ScanRequest struct {
	// Scan's filters hold no OpOuter. They must all be applied, and the batches must be of Scan.Output.
	Scan *Scan
	Env  *expr.Env
	// RuntimeFilters are further conditions over Scan.Columns, which cannot fail. The rows they reject are of no use
	// to the query, so a source may apply them at any point, to any rows, or not at all.
	RuntimeFilters []*expr.Expr
	// Threshold, unless nil, returns one more such condition, or nil. It tightens as the scan goes on,
	// so it is worth asking again for each morsel.
	Threshold func() *expr.Expr
	// Order, which comes with Threshold, lets a source hand out its morsels best bound first. Their numbers still follow
	// storage order, but have gaps, and there may be more of them than Count says.
	Order *ScanOrder
	// Part says that the filters leave only one part of the planned scan.
	Part bool
	// PartFilters is how many of the first filters mark that part off. LaterPart is set for all parts but the first.
	PartFilters int
	LaterPart   bool
	// Rehearsal, unless zero, has a scan of files give no rows and load no page, and only count those that it would.
	Rehearsal Rehearsal
}

// Rehearsal says what may skip pages in a scan that only counts them. The session's settings do not.
type Rehearsal uint8

// The rehearsals.
const (
	ByBounds Rehearsal = iota + 1
	ByBoundsAndIndexes
)

// ScanOrder is the first key of a top-N over one of a scan's columns.
type ScanOrder struct {
	Column                 expr.ColumnID
	Descending, NullsFirst bool
}

// Summarizer is a Source that knows some aggregates without reading.
type Summarizer interface {
	// Summarize describes a position in the table's columns, over all live rows. For schema.RowID and a leaf only Rows is of use.
	Summarize(position int) columnstore.Bounds
	// Divide groups the rows that a scan gives by some keys, if each group is whole partitions. Without keys there is one group.
	Divide(env *expr.Env, scan *Scan, keys []*expr.Expr) ([]Division, bool)
	// Cuts returns rising values of one of a scan's columns, between which its rows lie mostly in separate files or row groups,
	// in about the fewest parts or more. It returns nil if they lie in no such order.
	Cuts(env *expr.Env, scan *Scan, column, fewest int) []types.Value
}

// Counter is a Source that can count its rows for less than a scan costs.
type Counter interface {
	CountRows() (int64, error)
}

// Division is a group of rows that metadata describes.
type Division struct {
	Keys      []types.Value
	Summarize func(position int) columnstore.Bounds
	// Sketches declines unless they are of exactly these rows, and returns nil if the column is NULL in all.
	Sketches func(position int) (function.Sketches, bool)
}

// Morsels is an open scan, cut into pieces that workers take in turn.
type Morsels interface {
	// Count returns how many morsels there are, or -1 if that is not known in advance.
	// Where there are surely many for each worker, it may give a rough number.
	Count() int
	// NewReader returns a reader for one goroutine.
	NewReader() (Reader, error)
	// Close ends the scan, after its readers have stopped, and says how much was read.
	Close() Funnel
}

// Reader reads morsels.
type Reader interface {
	// NextMorsel takes the next morsel that no reader has taken. Morsels are numbered in storage order, from 0 and without gaps.
	NextMorsel() (morsel int, ok bool, err error)
	// NextBatch returns the next rows of that morsel, or nil at its end. They are valid until the next call.
	NextBatch() (*vector.Batch, error)
}

// Funnel counts how much of a table a scan read, at each size of zone.
type Funnel struct {
	Manifests, Partitions, Files, RowGroups, Pages, Miniblocks FunnelLevel
	// SkippedBy names the kinds of pruning that skipped something.
	SkippedBy []string
	Work      ScanWork
}

// ScanWork is what a scan of files did within the zones that it read.
type ScanWork struct {
	// Traffic is that of the data files.
	Traffic columnstore.Traffic
	// RowsExamined are the live rows that nothing skipped. RowsPassed of them met the filters, and lay in PagesMatched pages.
	RowsExamined, RowsPassed, PagesMatched int64
	// Indexes has each that was asked.
	Indexes []IndexUse
	// Stopped says that it was closed before its end, and Thinned that a join or a top-N gave it further conditions.
	Stopped, Thinned bool
	// Joined has the columns on which joins gave it conditions, unless a top-N gave one too.
	Joined []expr.ColumnID
	// Partitions has, after a rehearsal, the key of each that it read.
	Partitions []string
}

// IndexUse is what a scan got from one index.
type IndexUse struct {
	Name string
	// Narrowed says that it ruled out some rows. Rows counts those that it left, in the files where it did.
	Narrowed bool
	Rows     int64
	Traffic  columnstore.Traffic
}

// FunnelLevel counts the zones of one size.
type FunnelLevel struct {
	Read, Total int64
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
