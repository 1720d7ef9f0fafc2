// Package rows joins a statement to the code that scans and writes files.
//
// Queries, sinks, DDL and merges all reach a table's rows through an [Access], so this is the one
// place that knows what a scan and a writer need. Each of them declares the few methods that it uses.
// What differs between kinds of table lies behind a [Source].
package rows

import (
	"context"
	"sync"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/storage/scan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/storage/write"
	"github.com/winnowdb/winnow/internal/table/txn"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Statement is what an [Access] needs of a transaction's statement.
type Statement interface {
	Settings() *settings.Values
	// Rows returns what the statement sees of a managed table.
	Rows(*schema.Table) (*snapshot.Table, error)
	Target(*schema.Table) txn.Target
	DB() *txn.DB
}

// Access reads and writes rows for one statement. It is safe for concurrent use.
type Access struct {
	Statement Statement
	Env       *expr.Env
	Compiler  schema.Compiler
	Cache     *columnstore.Cache
	Stats     *stats.Store
	Locations *lake.Store
	// Notify takes warnings.
	Notify pgerr.Notifier

	// folders and attached map the definitions of tables to their sources, which last as long as the statement.
	folders, attached sync.Map
}

// Source returns some rows of a table, for a plan to scan.
func (a *Access) Source(table *schema.Table, rows *snapshot.Table) plan.Source {
	return scan.NewSource(a.scanOptions(table, rows))
}

func (a *Access) scanOptions(table *schema.Table, rows *snapshot.Table) scan.Options {
	return scan.Options{Table: table, Rows: rows, Cache: a.Cache, Compiler: a.Compiler, Settings: a.Statement.Settings(), Notify: a.Notify}
}

// NewScan returns a scan of the columns at some positions, which may include schema.RowID.
func NewScan(table *schema.Table, positions ...int) *plan.Scan {
	columns := make([]expr.Column, len(positions))
	for i, position := range positions {
		if position == schema.RowID {
			columns[i] = expr.NewColumn("ctid", types.Int8)
		} else {
			columns[i] = expr.NewColumn(table.Columns[position].Name, table.Columns[position].Type)
		}
	}
	return &plan.Scan{Table: table, Columns: columns, Positions: positions}
}

// Each scans rows on the calling goroutine, in storage order. A batch is valid only during the visit.
func (a *Access) Each(node *plan.Scan, rows *snapshot.Table, visit func(*vector.Batch) error) error {
	return each(a.Env, a.Source(node.Table, rows), node, visit)
}

func each(env *expr.Env, source plan.Source, node *plan.Scan, visit func(*vector.Batch) error) error {
	morsels, err := source.Open(&plan.ScanRequest{Scan: node, Env: env})
	if err != nil {
		return err
	}
	defer morsels.Close()
	return drain(env.Context, morsels, func(_ int, batch *vector.Batch) error { return visit(batch) }, func(int) error { return nil })
}

// drain reads morsels until none is left to take.
func drain(ctx context.Context, morsels plan.Morsels, visit func(int, *vector.Batch) error, end func(int) error) error {
	reader, err := morsels.NewReader()
	for err == nil {
		morsel, ok, err := reader.NextMorsel()
		if !ok || err != nil {
			return err
		}
		for {
			batch, err := reader.NextBatch()
			if err == nil {
				err = context.Cause(ctx)
			}
			if err == nil && batch != nil {
				err = visit(morsel, batch)
			}
			if err != nil {
				return err
			}
			if batch == nil {
				break
			}
		}
		if err := end(morsel); err != nil {
			return err
		}
	}
	return err
}

// NewWriter returns a writer of new rows, which leaves them as intraday batches if they are few.
// replaced may be nil: see [write.Options].
func (a *Access) NewWriter(table *schema.Table, replaced func(ids []int64, first int64)) (*write.Writer, error) {
	options := a.writeOptions(table, true)
	options.Intraday, options.Replaced = true, replaced
	return write.New(options)
}

func (a *Access) writeOptions(table *schema.Table, adds bool) write.Options {
	return write.Options{
		Observe: a.summarizer(table, adds),
		Table:   table, Compiler: a.Compiler, Env: a.Env, Settings: a.Statement.Settings(), Target: a.Statement.Target(table), TempDir: a.Statement.DB().TempDir(),
	}
}

// RowsOf returns the rows in some partitions.
func RowsOf(partitions ...*snapshot.Partition) *snapshot.Table {
	rows := snapshot.Empty
	for _, p := range partitions {
		rows = rows.With(p)
	}
	return rows
}

// RowIDReader returns the function through which transactions read the hidden column of a rewritten file.
func RowIDReader(cache *columnstore.Cache) func(*snapshot.File) ([]int64, error) {
	return func(f *snapshot.File) ([]int64, error) {
		whole, table := *f, &schema.Table{}
		whole.Deleted = nil
		source := scan.NewSource(scan.Options{
			Table: table, Rows: RowsOf(&snapshot.Partition{Files: []*snapshot.File{&whole}}), Cache: cache, Settings: settings.Default(),
		})
		// A commit may ask, and cannot be canceled.
		env := &expr.Env{Env: &function.Env{Context: context.Background()}}
		ids := make([]int64, 0, f.Rows)
		err := each(env, source, NewScan(table, schema.RowID), func(batch *vector.Batch) error {
			ids = append(ids, batch.Columns[0].Ints...)
			return nil
		})
		return ids, err
	}
}
