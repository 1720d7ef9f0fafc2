// Package engine runs sessions: it takes each statement from its text to its rows.
//
// A query is parsed, bound, optimized and run, afresh every time unless it has a [keptPlan]. Rows stream to the client, unless
// the statement writes or locks: such a one may have to be run again (txn.ErrRetry), so it runs to
// its end first and its rows are kept. Definitions are left to package ddl.
//
// An Engine is safe for concurrent use. A session belongs to its connection's goroutine.
package engine

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/objstore/bucket"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/resolve"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/command/pgcatalog"
	"github.com/winnowdb/winnow/internal/server/monitor"
	"github.com/winnowdb/winnow/internal/server/subscriber"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/table/filestore"
	"github.com/winnowdb/winnow/internal/table/maintain"
	"github.com/winnowdb/winnow/internal/table/modify"
	"github.com/winnowdb/winnow/internal/table/publish"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/table/txn"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/metastore"
	"github.com/winnowdb/winnow/sqlfront"
)

// Config says what to serve.
type Config struct {
	Dir string
	// Metastore is a postgres:// URL, or empty for SQLite in Dir.
	Metastore string
	// MemoryLimit is the budget of all queries and caches, in bytes.
	MemoryLimit int64
	// AllowedPaths are the folders and s3:// places in which COPY and foreign tables may open files.
	AllowedPaths []string
	// MaxConnections is the most sessions at a time. Zero means 1,000.
	MaxConnections int
	// Password, unless empty, becomes that of the first role.
	Password string
	// MaxIntradayAge is how long small writes wait to be merged. Zero means a minute.
	MaxIntradayAge time.Duration
	// Store is s3://BUCKET/PREFIX for the files of tables, or empty for where Dir has kept them so far.
	Store string
	// AdoptStore lets a copy of a data directory take over the store of the original.
	AdoptStore bool
	// Files, unless nil, holds the files of tables in place of that.
	Files objstore.Store
	// Buckets says how to reach object storage. Its CacheDir defaults to a folder of Dir.
	Buckets bucket.Config
	Log     zerolog.Logger
	// Metrics makes the engine count what it does, for [Engine.RouteMonitor].
	Metrics bool
	// Fatal, if set, is called when the server can no longer write, and should stop.
	Fatal func(error)
}

// One table's intraday rows may take so small a share of the memory limit, and no more than so many bytes.
const (
	intradayShare    = 16
	maxIntradayBytes = 64 << 20
)

// Engine is an open database server. It is a backend.Handler.
type Engine struct {
	db          *txn.DB
	settings    *settings.System
	memory      *memory.Budget
	cache       *columnstore.Cache
	stats       *stats.Store
	maintainer  *maintain.Maintainer
	subscriber  *subscriber.Manager
	publisher   *publish.Publisher
	buckets     *bucket.Access
	paths       objstore.Sandbox
	keys        *modify.Directories
	directories *pgcatalog.Directories
	recent      recentTexts
	roster      roster
	statements  *usage.Statements
	activity    *usage.Activity
	idle        idlePortals
	metrics     *monitor.Metrics
	log         zerolog.Logger
	locations   *lake.Store
}

// Open opens the data directory, or makes a new one.
func Open(ctx context.Context, config Config) (_ *Engine, err error) {
	e := &Engine{memory: memory.NewBudget(config.MemoryLimit), log: config.Log}
	e.statements = usage.NewStatements()
	e.roster.all, e.roster.limits = map[int32]*rosterEntry{}, connectionLimits(config.MaxConnections)
	e.idle.limit, e.idle.all = config.MemoryLimit, map[*portal]holding{}
	e.cache = columnstore.NewCache(e.memory)
	e.memory.FillsHeap()
	e.directories, e.recent = pgcatalog.NewDirectories(e.cache), newRecentTexts(e.cache)
	e.buckets = newBuckets(config)
	defer func() {
		if err != nil {
			e.buckets.Close()
		}
	}()
	if err := bucket.CheckPaths(config.AllowedPaths); err != nil {
		return nil, err
	}
	e.db, err = txn.Open(ctx, txn.Config{
		Dir: config.Dir, Metastore: config.Metastore, Files: config.Files,
		Bucket:     filestore.Config{Buckets: e.buckets, URL: config.Store, Adopt: config.AdoptStore},
		ReadRowIDs: rows.RowIDReader(e.cache), Log: config.Log, Fatal: config.Fatal,
	})
	if err != nil {
		return nil, err
	}
	// Only now is the directory, where the cache may lie, known to be ours, and its service known.
	if e.paths, err = objstore.NewSandbox(config.AllowedPaths, e.buckets.Shared); err == nil {
		err = e.paths.Reserve(e.db.Files())
	}
	if err != nil {
		return nil, errors.Join(err, e.db.Close())
	}
	e.keys = modify.NewDirectories(e.cache, objstore.Ref{Store: e.db.Files()}.IsRemote())
	e.locations = lake.NewStore(e.db.Files(), e.paths.Resolve, e.cache)
	opened := e.db.Newest()
	e.activity = e.newActivity(opened.LastOID)
	e.locations.Preload(ctx, opened.Catalog)
	stored, err := e.db.Metastore().Settings(ctx)
	if err == nil {
		e.settings = settings.NewSystem(stored, e.roster.limits, func(err error) { e.log.Warn().Err(err).Msg("a value of ALTER SYSTEM is left out") })
		e.stats, err = stats.Open(ctx, e.db.Metastore(), e.cache, config.Log)
	}
	if err == nil {
		err = e.settleUpgraded(ctx)
	}
	if err == nil && config.Password != "" {
		err = e.SetFirstPassword(config.Password)
	}
	if err != nil {
		return nil, errors.Join(err, e.db.Close())
	}
	e.restoreCounts(ctx)
	if config.MaxIntradayAge == 0 {
		config.MaxIntradayAge = time.Minute
	}
	e.maintainer = maintain.Start(maintain.Config{
		DB: e.db, Stats: e.stats, NewJob: e.newJob, Activity: e.activity, Log: config.Log,
		MaxIntradayBytes: min(config.MemoryLimit/intradayShare, maxIntradayBytes), MaxIntradayAge: config.MaxIntradayAge,
		LeaseTerm: func() time.Duration { return e.settings.Values().IcebergLease },
	})
	e.publisher = publish.New(publish.Config{DB: e.db, Begin: e.beginBackground, Renew: e.maintainer.Renew, Log: config.Log})
	if config.Metrics {
		e.metrics = monitor.New(e.observe)
	}
	e.startSubscriptions()
	return e, nil
}

func newBuckets(config Config) *bucket.Access {
	settings := config.Buckets
	settings.CacheDir = cmp.Or(settings.CacheDir, filepath.Join(config.Dir, "cache"))
	return bucket.NewAccess(settings, filepath.Join(config.Dir, metastore.TempFolder), config.Log)
}

// Close stops background work and closes the store. Every session must have been closed.
func (e *Engine) Close() error {
	defer e.buckets.Close()
	e.subscriber.Close()
	e.publisher.Close()
	e.maintainer.Close()
	e.saveCounts()
	return e.db.Close()
}

// Temp returns a folder for files that need not outlast the server.
func (e *Engine) Temp() objstore.Ref { return e.db.Temp() }

func (e *Engine) newJob(ctx context.Context) maintain.Job {
	store, access, end := e.beginBackground(ctx)
	return maintain.Job{Statement: store, Storage: access, End: end}
}

// beginBackground starts a statement of no session.
func (e *Engine) beginBackground(ctx context.Context) (*txn.Statement, *rows.Access, func()) {
	values := *e.settings.Values()
	values.Isolation = settings.ReadCommitted
	env := &function.Env{}
	env.Memory, env.Context = e.memory.ForStatement(ctx)
	store, end := e.db.Background(env.Context, &values)
	access := &rows.Access{
		Statement: store, Env: &expr.Env{Env: env}, Compiler: &sqlfront.Binder{Catalog: resolve.In(store), Env: &env.Env}, Cache: e.cache, Stats: e.stats, Locations: e.locations,
		Notify: func(_ pgerr.Severity, warning *pgerr.Error) { e.log.Warn().Msg(warning.Message) },
	}
	return store, access, func() {
		end()
		env.Memory.Close()
	}
}
