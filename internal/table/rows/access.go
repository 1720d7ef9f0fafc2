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
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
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
	Rights() auth.Rights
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

// InputSource is Source for files that the role has itself brought, of which nothing is concealed.
func (a *Access) InputSource(table *schema.Table, rows *snapshot.Table) plan.Source {
	options := a.scanOptions(table, rows)
	options.Conceal = nil
	return scan.NewSource(options)
}

func (a *Access) scanOptions(table *schema.Table, rows *snapshot.Table) scan.Options {
	return scan.Options{
		Table: table, Rows: rows, Cache: a.Cache, Compiler: a.Compiler, Settings: a.Statement.Settings(), Notify: a.NotifierFor(table),
		Conceal:    func(err error) error { return a.Conceal(table, err) },
		Statistics: func() *stats.Table { return a.Stats.Table(a.Env.Context, table, rows, a.Statement.Settings()) },
	}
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

// Scan opens a scan of some rows.
func (a *Access) Scan(node *plan.Scan, rows *snapshot.Table) (plan.Morsels, error) {
	return a.Source(node.Table, rows).Open(&plan.ScanRequest{Scan: node, Env: a.Env})
}

// Workers returns so many workers, which stop with the statement and draw on its memory.
func (a *Access) Workers(count int) flow.Workers {
	return flow.Workers{Context: a.Env.Context, Count: count, Memory: a.Env.Memory}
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
func RowIDReader(cache *columnstore.Cache) func(context.Context, *snapshot.File) ([]int64, error) {
	return func(ctx context.Context, f *snapshot.File) ([]int64, error) {
		whole, table := *f, &schema.Table{}
		whole.Deleted = nil
		source := scan.NewSource(scan.Options{
			Table: table, Rows: RowsOf(&snapshot.Partition{Files: []*snapshot.File{&whole}}), Cache: cache, Settings: settings.Default(),
		})
		env := &expr.Env{Env: &function.Env{Context: ctx}}
		morsels, err := source.Open(&plan.ScanRequest{Scan: NewScan(table, schema.RowID), Env: env})
		if err != nil {
			return nil, err
		}
		ids := make([]int64, 0, f.Rows)
		err = flow.Workers{Context: env.Context, Count: 1}.InOrder(morsels).Each(func(batch *vector.Batch) error {
			ids = append(ids, batch.Columns[0].Ints...)
			return nil
		})
		return ids, err
	}
}
