// Package maintain merges intraday rows into Parquet, and compacts small and much-deleted files.
//
// A merge reads a snapshot, writes new files that keep the row ids, and commits them in place of its
// inputs. It takes no lock, so it never fails or blocks a writer, and changes no answer. A table has
// one merge at a time. Merges run on VACUUM, in the background, and for a writer whose table has
// too many intraday rows.
package maintain

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/table/txn"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Config is what a Maintainer works with.
type Config struct {
	DB     *txn.DB
	Stats  *stats.Store
	NewJob func(ctx context.Context) Job
	// MaxIntradayBytes is how much memory a table's intraday rows may take before its writers wait.
	MaxIntradayBytes int64
	// MaxIntradayAge is how long intraday rows wait for more to come.
	MaxIntradayAge time.Duration
	// LeaseTerm returns how long leases last, as that is now set.
	LeaseTerm func() time.Duration
	// Activity is told of the work that is done in the background.
	Activity *usage.Activity
	Log      zerolog.Logger
}

// Maintainer runs the merges of one store. It is safe for concurrent use.
type Maintainer struct {
	config     Config
	stop       context.CancelFunc
	background sync.WaitGroup

	committed, failed, stalls atomic.Int64

	mu sync.Mutex
	// merging has, for each table being merged, a channel that is closed when that ends.
	merging map[types.OID]chan struct{}
}

// Start starts the background work.
func Start(config Config) *Maintainer {
	ctx, stop := context.WithCancel(context.Background())
	m := &Maintainer{config: config, stop: stop, merging: map[types.OID]chan struct{}{}}
	m.background.Go(func() { m.patrol(ctx) })
	m.background.Go(func() { m.keepStatistics(ctx) })
	m.background.Go(func() { m.expireLeases(ctx) })
	return m
}

// Close stops the background work, and gives up a merge that it has begun.
func (m *Maintainer) Close() {
	m.stop()
	m.background.Wait()
}

// Report adds up what a merge read and what it wrote.
type Report struct {
	Read, Written snapshot.Totals
}

// Vacuum merges all of a table's intraday rows, and compacts its files: with full, every one of them.
func (m *Maintainer) Vacuum(ctx context.Context, table types.OID, full bool, task *progress.Task) (Report, error) {
	report, err := m.merge(ctx, table, true, task, func(definition *schema.Table, rows *snapshot.Table) []*snapshot.Partition {
		choose := vacuumPolicy(definition)
		if full {
			choose = everything
		}
		return choose.over(slices.Collect(rows.Partitions()))
	})
	if err != nil {
		return report, err
	}
	task.Enter("vacuuming indexes")
	return report, m.restoreIndexes(ctx, table)
}

// Renew writes some of a table's files again, under its present definition. It passes over those that are gone.
func (m *Maintainer) Renew(ctx context.Context, table types.OID, files map[int64]bool) error {
	_, err := m.merge(ctx, table, true, &progress.Task{}, func(_ *schema.Table, rows *snapshot.Table) []*snapshot.Partition {
		return named(files).over(slices.Collect(rows.Partitions()))
	})
	return err
}

// restoreIndexes builds the index files that are missing, as after a merge that committed while CREATE INDEX ran.
func (m *Maintainer) restoreIndexes(ctx context.Context, oid types.OID) error {
	job := m.config.NewJob(ctx)
	defer job.End()
	if table := job.Statement.Catalog().Relation(oid); table != nil {
		return job.Storage.BuildIndexes(table, index.Every, true)
	}
	return nil
}

// Admit makes a writer wait, if it must, until the table has room for more intraday rows.
func (m *Maintainer) Admit(ctx context.Context, table types.OID) error {
	if m.config.DB.Newest().Rows(table).Totals().IntradayBytes < m.config.MaxIntradayBytes {
		return nil
	}
	m.stalls.Add(1)
	_, err := m.merge(ctx, table, true, &progress.Task{}, m.relieve)
	return err
}

// relieve takes the intraday rows of every partition, if together they are near their limit.
func (m *Maintainer) relieve(_ *schema.Table, rows *snapshot.Table) []*snapshot.Partition {
	if rows.Totals().IntradayBytes < m.config.MaxIntradayBytes/2 {
		return nil
	}
	return policy(overduePolicy).over(fullest(rows, rows.PartitionCount()))
}

// A chooser picks the files and batches of a table to merge.
type chooser func(*schema.Table, *snapshot.Table) []*snapshot.Partition

// merge rewrites what choose picks from the table's newest rows. Unless it is awaited it uses one thread.
func (m *Maintainer) merge(ctx context.Context, oid types.OID, awaited bool, task *progress.Task, choose chooser) (_ Report, err error) {
	defer pgerr.Recover(&err)
	leave, err := m.enter(ctx, oid)
	if err != nil {
		return Report{}, err
	}
	defer leave()
	for range maxAttempts {
		// An input goes when it loses its last row. What is left may still need merging.
		if report, err := m.attempt(ctx, oid, awaited, task, choose); !errors.Is(err, txn.ErrInputGone) {
			return report, err
		}
	}
	return Report{}, nil
}

// maxAttempts bounds the tries of a merge whose inputs are being deleted as fast as it reads them.
const maxAttempts = 3

func (m *Maintainer) attempt(ctx context.Context, oid types.OID, awaited bool, task *progress.Task, choose chooser) (Report, error) {
	job := m.config.NewJob(ctx)
	defer job.End()
	table := job.Statement.Catalog().Relation(oid)
	if table == nil {
		return Report{}, nil
	}
	stored, err := job.Storage.Rows(table)
	if err != nil {
		return Report{}, err
	}
	inputs, workers := choose(table, stored), 1
	if len(inputs) == 0 {
		return Report{}, nil
	}
	if awaited {
		workers = job.Statement.Settings().Workers
	}
	read := rows.RowsOf(inputs...).Totals()
	beginMerge(task, read)
	outputs, err := job.Storage.Rewrite(table, inputs, workers, task)
	if err == nil {
		err = job.Statement.CommitMerge(table, inputs, outputs)
	}
	if err == nil {
		m.committed.Add(1)
	} else if ctx.Err() == nil && !errors.Is(err, txn.ErrInputGone) {
		m.failed.Add(1)
	}
	return Report{read, rows.RowsOf(outputs...).Totals()}, err
}

// enter waits until no other merge works on the table.
func (m *Maintainer) enter(ctx context.Context, table types.OID) (leave func(), err error) {
	for {
		m.mu.Lock()
		done, busy := m.merging[table]
		if !busy {
			done = make(chan struct{})
			m.merging[table] = done
		}
		m.mu.Unlock()
		if !busy {
			return func() {
				m.mu.Lock()
				defer m.mu.Unlock()
				delete(m.merging, table)
				close(done)
			}, nil
		}
		select {
		case <-done:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
