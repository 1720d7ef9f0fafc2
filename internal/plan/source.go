package plan

import (
	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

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
