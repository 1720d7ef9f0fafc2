// Package subscriber keeps tables equal to those that a PostgreSQL server publishes.
//
// Each enabled subscription has a worker, which connects, and after any failure starts again from what is committed:
//
//	pgoutput ─ receiver ─ whole transactions ─ fold, by table ─ delete, insert and the position, in one commit
//	catalogs ─ watcher ── what changed without a message ────── a definition follows, a table is copied again, or it stops
//
// Every commit leaves all the subscription's tables as they were on the publisher at one moment. A table is copied from the
// snapshot of a temporary slot, and its transaction stays open until the other tables have reached that snapshot.
// Only a position that is committed here is confirmed to the publisher.
package subscriber

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/command/pgcatalog"
	"github.com/winnowdb/winnow/internal/command/publisher"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/modify"
	"github.com/winnowdb/winnow/internal/table/txn"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Session is a session of the engine. A transaction begins whenever one is needed.
type Session interface {
	publisher.Target
	// Catalog returns the newest definitions, under the transaction's own.
	Catalog() snapshot.Catalog
	// Run gives work a new statement, and again if that asks for a retry.
	Run(ctx context.Context, work func(Statement) error) error
	// As runs work with the rights of a role, or with zero of the session.
	As(role types.OID, work func() error) error
	Notify(pgerr.Severity, *pgerr.Error)
	// RequireAlone refuses a client's statement unless it is all that its transaction does.
	RequireAlone(name string) error
	Commit(ctx context.Context) error
}

// WorkerSession is a session that has no client. Closing it rolls back.
type WorkerSession interface {
	Session
	ProcessID() int32
	Close()
}

// Statement is one statement of a Session.
type Statement struct {
	*txn.Statement
	Modify *modify.Env
	// Insert adds rows that have the columns at some positions, as COPY does.
	Insert func(table *schema.Table, positions []int, rows plan.Source) error
}

// Config is what a Manager works with.
type Config struct {
	DB     *txn.DB
	Memory *memory.Budget
	Log    zerolog.Logger
	// Open returns a session whose changes pass over foreign keys. Whoever cancels it calls stop.
	Open func(ctx context.Context, owner *schema.Role, database string, stop func()) (WorkerSession, error)
}

// Manager runs the subscriptions of one store. It is safe for concurrent use.
type Manager struct {
	Config
	copied, transactions, missing, errors atomic.Int64

	mu      sync.Mutex
	workers map[types.OID]*worker
	closed  bool
}

// New returns a manager that has started nothing yet.
func New(config Config) *Manager { return &Manager{Config: config, workers: map[types.OID]*worker{}} }

// Reconcile starts the workers that committed definitions ask for, and forgets those of dropped subscriptions.
func (m *Manager) Reconcile() {
	m.mu.Lock()
	defer m.mu.Unlock()
	catalog := m.DB.Catalog()
	for oid, w := range m.workers {
		if catalog.Subscription(oid) == nil && w.pauses == 0 {
			w.halt()
			delete(m.workers, oid)
		}
	}
	for definition := range catalog.Subscriptions() {
		if w := m.worker(definition.OID); definition.Enabled && w.pauses == 0 && !m.closed {
			w.start()
		}
	}
}

func (m *Manager) worker(oid types.OID) *worker {
	if m.workers[oid] == nil {
		m.workers[oid] = &worker{Manager: m, oid: oid}
	}
	return m.workers[oid]
}

// pause stops a subscription's worker, which no Reconcile starts until release has been called.
func (m *Manager) pause(oid types.OID) (release func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := m.worker(oid)
	w.pauses++
	w.halt()
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		w.pauses--
	}
}

// Close stops every worker.
func (m *Manager) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	for _, w := range m.workers {
		w.halt()
	}
}

// Status says how a subscription is doing.
func (m *Manager) Status(oid types.OID) pgcatalog.Following {
	m.mu.Lock()
	w := m.workers[oid]
	m.mu.Unlock()
	if w == nil {
		return pgcatalog.Following{State: disabled}
	}
	return w.status.read()
}

// Totals adds up all subscriptions. Lag is the greatest.
type Totals struct {
	Enabled, Failing, Copying             int64
	Copied, Transactions, Missing, Errors int64
	Lag                                   time.Duration
}

// Totals returns them as they are now.
func (m *Manager) Totals() Totals {
	t := Totals{Copied: m.copied.Load(), Transactions: m.transactions.Load(), Missing: m.missing.Load(), Errors: m.errors.Load()}
	for definition := range m.DB.Catalog().Subscriptions() {
		status := m.Status(definition.OID)
		if t.Failing += types.BoolInt(status.State == failing); definition.Enabled {
			t.Enabled, t.Copying, t.Lag = t.Enabled+1, t.Copying+int64(len(status.Copying)), max(t.Lag, status.Lag)
		}
	}
	return t
}

// The bytes of changes that wait to be applied, and again of those being applied, stay within a share of the memory limit.
const (
	bufferShare    = 32
	maxBufferBytes = 32 << 20
)

func (m *Manager) bufferBytes() int64 { return min(m.Memory.Limit()/bufferShare, maxBufferBytes) }
