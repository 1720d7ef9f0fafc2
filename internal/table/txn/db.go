// Package txn gives sessions transactions over one store.
//
// The committed state is an immutable snapshot. A transaction's own changes are immutable too, and
// are laid over the snapshot that each statement reads, so a savepoint or a cursor only holds a
// pointer. Commit lays them over the newest snapshot, saves the difference and publishes the result.
//
// Readers take no lock. Writers lock the table and claim the rows they change, by id; a claim holds
// only if the row is live in the newest snapshot. When a statement finds that it began too early,
// it fails with [ErrRetry], or under REPEATABLE READ with 40001 if rows are at stake.
//
// A DB is safe for concurrent use. A Session and its Txn belong to one goroutine, but the workers of
// a statement may share its Statement.
package txn

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/durable"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/metastore"
)

// Config says which store to open.
type Config struct {
	Dir string
	// Metastore is a postgres:// URL, or empty for SQLite in Dir.
	Metastore string
	// Sync makes data files and their folders last. Nil means the real disk.
	Sync durable.Syncer
	// ReadRowIDs returns the hidden column of a rewritten file: the id at each position, deleted or not.
	ReadRowIDs func(*snapshot.File) ([]int64, error)
	Log        zerolog.Logger
	// Fatal, if set, is called once when a commit's outcome is unknown. The DB refuses every later
	// commit, and the server should stop.
	Fatal func(error)
}

// DB is an open store.
type DB struct {
	config Config
	store  *metastore.Store
	locks  lock.Manager

	commits   chan *commit
	committer sync.WaitGroup

	lastOID, lastFileID, lastSession atomic.Int64
	sequences                        sequenceCounters
	orders                           rowOrders

	// inUse holds the paths that InUse reports.
	inUse sync.Map

	exportsMu sync.Mutex
	exports   map[string]export

	mu sync.Mutex
	// newest ends a list of the versions that have readers.
	newest    *version
	nextRowID map[types.OID]int64
	// barriers has, for each table, the last version made by a holder of a lock that stops writers.
	barriers map[types.OID]int64
}

// version is a committed snapshot and its readers.
type version struct {
	*snapshot.Snapshot
	number       int64
	readers      int
	older, newer *version
	// garbage is what only this version and older ones need.
	garbage []leftover
}

// leftover is a path that has gone out of use. It belongs to a data file, unless the id is zero.
type leftover struct {
	path string
	file int64
}

// Open opens the store, or makes a new one, and removes the files of writes that never committed.
func Open(ctx context.Context, config Config) (*DB, error) {
	store, err := metastore.Open(ctx, config.Dir, config.Metastore)
	if err != nil {
		return nil, err
	}
	if config.Sync == nil {
		config.Sync = durable.Disk()
	}
	db := &DB{config: config, store: store, nextRowID: map[types.OID]int64{}, barriers: map[types.OID]int64{}}
	if err := db.recover(ctx); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	db.commits = make(chan *commit, maxGroup)
	db.committer.Go(db.runCommits)
	return db, nil
}

func (db *DB) recover(ctx context.Context) error {
	state, err := db.store.Load(ctx)
	if err != nil {
		return err
	}
	if catalog := withBuiltIns(state.Catalog); catalog != state.Catalog {
		first := *state
		first.Catalog = catalog
		if err := db.store.Save(state, &first); err != nil {
			return err
		}
		state = &first
	}
	db.newest = &version{Snapshot: state}
	db.lastOID.Store(int64(state.LastOID))
	db.lastFileID.Store(state.LastFileID)
	for oid, rows := range state.Tables.All() {
		db.nextRowID[oid] = lastRowID(rows) + 1
	}
	if err := os.RemoveAll(db.TempDir()); err != nil {
		return err
	}
	tables := filepath.Join(db.store.Dir(), durable.TablesDir)
	return errors.Join(os.Mkdir(db.TempDir(), 0o700), db.config.Sync.MakeDir(tables), db.sweep(state))
}

// withBuiltIns gives a new store its first database, and any store the built-in roles that it lacks.
func withBuiltIns(catalog snapshot.Catalog) snapshot.Catalog {
	if catalog == (snapshot.Catalog{}) {
		catalog = catalog.Put(&schema.Database{OID: schema.FirstDatabaseOID, Name: "postgres"}).
			Put(auth.PublicSchema(schema.PublicSchemaOID, schema.FirstDatabaseOID))
	}
	for _, role := range auth.BuiltInRoles() {
		if catalog.Role(role.OID) == nil {
			catalog = catalog.Put(role)
		}
	}
	return catalog
}

func lastRowID(rows *snapshot.Table) (last int64) {
	for p := range rows.Partitions() {
		for _, f := range p.Files {
			_, id := f.RowIDRange()
			last = max(last, id)
		}
		if len(p.Batches) > 0 {
			last = max(last, int64(snapshot.IntradayRowIDs(p.Batches).Maximum()))
		}
	}
	return last
}

// Close closes the store. Every session must have been closed.
func (db *DB) Close() error {
	err := db.commit(func(state *snapshot.Snapshot) error {
		db.sequences.record(state, db.sequences.all())
		return nil
	}, nil)
	close(db.commits)
	db.committer.Wait()
	return errors.Join(err, db.store.Close())
}

// Metastore returns the metastore, for what lies outside transactions: settings and statistics.
func (db *DB) Metastore() *metastore.Store { return db.store }

// TempDir returns a folder for files that need not survive a restart.
func (db *DB) TempDir() string { return filepath.Join(db.store.Dir(), durable.TempDir) }

// Pin returns the newest committed snapshot. Its files stay on disk until release is called.
func (db *DB) Pin() (state *snapshot.Snapshot, release func()) {
	v := db.pin(nil)
	return v.Snapshot, sync.OnceFunc(func() { db.unpin(v) })
}

// pin adds a reader to v, which must have one already, or with nil to the newest version.
func (db *DB) pin(v *version) *version {
	db.mu.Lock()
	defer db.mu.Unlock()
	if v == nil {
		v = db.newest
	}
	v.readers++
	return v
}

func (db *DB) unpin(v *version) {
	var garbage []string
	db.mu.Lock()
	if v.readers--; v.readers == 0 && v != db.newest {
		if v.newer.older = v.older; v.older != nil {
			v.older.newer = v.newer
		}
		for _, left := range v.garbage {
			// A long reader keeps the files of its own time, and not all that merges have made and replaced since.
			if v.older != nil && left.file <= v.older.LastFileID {
				v.older.garbage = append(v.older.garbage, left)
			} else {
				garbage = append(garbage, left.path)
			}
		}
		v.older, v.newer = nil, nil
	}
	db.mu.Unlock()
	db.remove(garbage)
}

// publish makes state the newest version. The caller has the previous one pinned.
func (db *DB) publish(state *snapshot.Snapshot, garbage []leftover, barriers []types.OID) {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, left := range garbage {
		db.inUse.Store(left.path, true)
	}
	previous := db.newest
	db.newest = &version{Snapshot: state, number: previous.number + 1, older: previous}
	previous.newer, previous.garbage = db.newest, garbage
	for _, table := range barriers {
		db.barriers[table] = db.newest.number
	}
	for _, change := range previous.Catalog.Diff(state.Catalog) {
		if change.New == nil {
			delete(db.nextRowID, change.Key)
			delete(db.barriers, change.Key)
			db.sequences.forget(change.Key)
		}
	}
}
