package modify

import (
	"context"
	"iter"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/storage/write"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/table/txn"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Env is what the changes of one statement work with.
type Env struct {
	// Edited, unless nil, is told of a table in which a sink has changed rows.
	Edited func(*schema.Table)
	// Tally, unless nil, counts the rows that are changed.
	Tally *usage.Tally

	Changes  Changes
	Locks    Locks
	Storage  Storage
	Exprs    *expr.Env
	Compiler Compiler
	// Workers is how many goroutines a check or a rewrite may use.
	Workers int
	// Alone has the statement lock other writers out of the tables that it changes.
	Alone bool
	Plans Plans
	// Directories is nil where Aftermath is.
	Directories *Directories
	// Aftermath is nil where rows are only stored anew. Keys are then tested at once, and foreign keys are left to [Validate].
	Aftermath *Aftermath
}

// Compiler binds what definitions hold.
type Compiler interface {
	schema.Compiler
	// CompileDefault binds a column's default, or else that of its type, which may be NULL.
	CompileDefault(column *schema.Column) (*expr.Expr, error)
}

// Plans runs the plans that follow a change.
type Plans interface {
	// Run runs a plan as it is. A Modify within it gets a sink of the same Aftermath.
	Run(root plan.Node, emit func(*vector.Batch) error) error
	NewBuffer(columnTypes []types.Type) plan.Buffer
}

// deleteRows is for those that go without a sink.
func (e *Env) deleteRows(table *schema.Table, ids *roaring64.Bitmap) error {
	e.Tally.Changed(table, usage.Changes{Deleted: int64(ids.GetCardinality())})
	return e.Changes.Delete(table, ids)
}

func (e *Env) workers() flow.Workers {
	return flow.Workers{Context: e.Exprs.Context, Count: e.Workers, Memory: e.Exprs.Memory}
}

// manyMorsels is from how many a check is worth more goroutines. That of a small write leaves a few row groups,
// of several morsels each, and reads a page or two of them.
const manyMorsels = 32

// scan opens a scan for a check, and returns the workers to read it with.
func (e *Env) scan(node *plan.Scan, rows *snapshot.Table) (plan.Morsels, flow.Workers, error) {
	morsels, err := e.Storage.Scan(node, rows)
	if err != nil || morsels.Count() < manyMorsels {
		return morsels, e.workers().Alone(), err
	}
	return morsels, e.workers().For(len(node.Columns)), nil
}

// each visits rows on the calling goroutine, in storage order. A batch is valid only during the visit.
func (e *Env) each(node *plan.Scan, rows *snapshot.Table, visit func(*vector.Batch) error) error {
	if totals := rows.Totals(); len(node.Filters) == 0 && totals.Files == 0 && totals.Rows <= int64(vector.BatchRows) {
		return eachIntraday(node, rows, visit)
	}
	morsels, workers, err := e.scan(node, rows)
	if err != nil {
		return err
	}
	return workers.InOrder(morsels).Each(visit)
}

// eachIntraday shows batches as they lie in memory. For a few rows, opening a scan would be nearly all the work.
func eachIntraday(node *plan.Scan, rows *snapshot.Table, visit func(*vector.Batch) error) error {
	columns := make([]vector.Vector, len(node.Columns))
	batch := &vector.Batch{Columns: make([]*vector.Vector, len(columns))}
	for p := range rows.Partitions() {
		for _, b := range p.Batches {
			batch.Rows = b.Data.Rows
			for i, position := range node.Positions {
				if position == schema.RowID {
					columns[i] = vector.Vector{Kind: types.Int, Ints: b.RowIDs}
				} else {
					columns[i] = b.Values(node.Definition(position)).Slice(0, batch.Rows)
				}
				columns[i].Type, batch.Columns[i] = node.Columns[i].Type, &columns[i]
			}
			if err := visit(batch); err != nil {
				return err
			}
		}
	}
	return nil
}

// Changes is what a transaction has done to rows. See [txn.Statement].
type Changes interface {
	Catalog() snapshot.Catalog
	Settings() *settings.Values
	Rights() auth.Rights
	RequireWritable(command string) error
	Append(table *schema.Table, added []*snapshot.Partition)
	Delete(table *schema.Table, ids *roaring64.Bitmap) error
	AlreadyDeleted(table *schema.Table, ids *roaring64.Bitmap) *roaring64.Bitmap
	OwnRows(table *schema.Table) *snapshot.Table
	ReplaceOwnBatches(table *schema.Table, files []*snapshot.Partition)
	WithNewestRows(table *schema.Table, use func(*snapshot.Table) error) error
	WithSeenRows(table *schema.Table, use func(*snapshot.Table) error) error
	Only(rows *snapshot.Table, ids *roaring64.Bitmap) (*snapshot.Table, error)
	Unchecked(table *schema.Table, c schema.Constraint) txn.Unchecked
	AddUnchecked(table *schema.Table, c schema.Constraint, written, abandoned *roaring64.Bitmap)
	TakeUnchecked() []txn.Unchecked
	AwaitsCheck(table types.OID) bool
	Defers(c schema.Constraint) bool
}

// Locks keeps a transaction's changes from conflicting with those of others. See [txn.Statement].
type Locks interface {
	Patience() lock.Patience
	LockRows(ctx context.Context, table *schema.Table, mode lock.Mode, addsOnly bool) error
	ClaimRows(ctx context.Context, table *schema.Table, ids *roaring64.Bitmap, intent lock.Intent, patience lock.Patience) error
	HoldRows(ctx context.Context, table *schema.Table, ids *roaring64.Bitmap, intent lock.Intent) (unsure *roaring64.Bitmap, _ error)
	Conflict() error
	NoteReplaced(table *schema.Table, replaced []int64, first int64)
	HoldKeys(ctx context.Context, check txn.KeyCheck, hashes []uint64) (*roaring64.Bitmap, error)
	HoldLoad(ctx context.Context, check txn.KeyCheck, added *snapshot.Table, hashes iter.Seq2[[]uint64, error]) (*roaring64.Bitmap, error)
	PledgeParents(ctx context.Context, table *schema.Table, parents map[uint64]uint64) error
	RequireSeen(table *schema.Table, ids *roaring64.Bitmap) error
}

// Storage reads and writes files. See [rows.Access].
type Storage interface {
	Rows(table *schema.Table) (*snapshot.Table, error)
	Source(table *schema.Table, rows *snapshot.Table) plan.Source
	Scan(node *plan.Scan, rows *snapshot.Table) (plan.Morsels, error)
	NewWriter(table *schema.Table, replaced func(ids []int64, first int64)) (*write.Writer, error)
	Rewrite(table *schema.Table, inputs []*snapshot.Partition, workers int, task *progress.Task) ([]*snapshot.Partition, error)
}
