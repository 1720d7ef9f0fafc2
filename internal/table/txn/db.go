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
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/filestore"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/table/retain"
	"github.com/winnowdb/winnow/internal/table/sequence"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/metastore"
)

// Config says which store to open.
type Config struct {
	Dir string
	// Metastore is a postgres:// URL, or empty for SQLite in Dir.
	Metastore string
	// Files holds the files of tables. Nil means the store that Dir has, or that Bucket names.
	Files  objstore.Store
	Bucket filestore.Config
	// ReadRowIDs returns the hidden column of a rewritten file: the id at each position, deleted or not.
	ReadRowIDs func(context.Context, *snapshot.File) ([]int64, error)
	Log        zerolog.Logger
	// Fatal, if set, is called once when a commit's outcome is unknown. The DB refuses every later
	// commit, and the server should stop.
	Fatal func(error)
}

// DB is an open store.
type DB struct {
	config   Config
	store    *metastore.Store
	files    filestore.Files
	locks    lock.Manager
	versions *retain.Keeper

	commits   chan *commit
	committer sync.WaitGroup

	lastOID, lastFileID, lastSession atomic.Int64
	lastTransactionID                atomic.Int64
	sequences                        sequence.Counters
	orders                           rowOrders

	loads loadList

	exportsMu sync.Mutex
	exports   map[string]export

	mu        sync.Mutex
	nextRowID map[types.OID]int64
	// barriers has, for each table, the last version made by a holder of a lock that stops writers.
	barriers map[types.OID]int64
	// truncations has the last of those versions in which the table lost all its rows.
	truncations map[types.OID]int64
}

type version = retain.Version

// Open opens the store, or makes a new one, and removes the files of writes that never committed.
func Open(ctx context.Context, config Config) (*DB, error) {
	store, err := metastore.Open(ctx, config.Dir, config.Metastore)
	if err != nil {
		return nil, err
	}
	db := &DB{config: config, store: store, nextRowID: map[types.OID]int64{}, barriers: map[types.OID]int64{}, truncations: map[types.OID]int64{}}
	if err := db.recover(ctx); err != nil {
		return nil, errors.Join(err, db.files.Close(), store.Close())
	}
	db.commits = make(chan *commit, maxGroup)
	db.committer.Go(db.runCommits)
	return db, nil
}

// openFiles comes after emptyTemp, since uploads wait there.
func (db *DB) openFiles(ctx context.Context) error {
	if db.config.Files != nil {
		return nil
	}
	files, err := filestore.Open(ctx, db.config.Bucket, db.store, db.config.Log)
	if err == nil {
		db.files, db.config.Files = files, files.Store
	}
	return err
}

func (db *DB) recover(ctx context.Context) error {
	if err := db.emptyTemp(ctx); err != nil {
		return err
	}
	if err := db.openFiles(ctx); err != nil {
		return err
	}
	state, err := db.store.Load(ctx, db.config.Files)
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
	db.lastOID.Store(int64(state.LastOID))
	db.lastFileID.Store(max(state.LastFileID, db.files.FirstID))
	for oid, rows := range state.Tables.All() {
		db.nextRowID[oid] = rows.LastRowID() + 1
	}
	spared, err := retain.Sweep(ctx, db.config.Files, state, db.store, !db.store.Unproven() && !db.files.MayBeNewer, db.config.Log)
	if err != nil {
		return err
	}
	db.versions = retain.New(state, spared, db.store.SaveLeases, db.config.Log)
	return db.files.Swept()
}

// emptyTemp keeps the folder itself, which a full disk might not let it make again.
func (db *DB) emptyTemp(ctx context.Context) error {
	if err := db.store.Dir().MakeFolder(ctx, metastore.TempFolder); err != nil {
		return err
	}
	left, err := db.Temp().List(ctx)
	for _, entry := range left {
		err = errors.Join(err, entry.Delete(ctx))
	}
	return err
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

// Close closes the store. Every session must have been closed.
func (db *DB) Close() error {
	err := db.commit(func(state *snapshot.Snapshot) error {
		db.sequences.Record(state, db.sequences.All())
		return nil
	}, nil)
	close(db.commits)
	db.committer.Wait()
	db.versions.Settle()
	return errors.Join(err, db.files.Close(), db.store.Close())
}

// Metastore returns the metastore, for what lies outside transactions: settings and statistics.
func (db *DB) Metastore() *metastore.Store { return db.store }

// TempDir returns a folder for files that need not survive a restart.
func (db *DB) TempDir() string { return db.Temp().Name() }

// Temp is TempDir for files that have names.
func (db *DB) Temp() objstore.Ref { return db.store.Dir().At(metastore.TempFolder) }

// Newest returns the newest committed snapshot. Its files may go at any moment, and so must not be read.
func (db *DB) Newest() *snapshot.Snapshot { return db.versions.Newest().Snapshot }

// Catalog returns its definitions.
func (db *DB) Catalog() snapshot.Catalog { return db.Newest().Catalog }

// pin adds a reader to v, which must have one already, or with nil to the newest version.
func (db *DB) pin(v *version) *version { return db.versions.Pin(v) }

func (db *DB) unpin(v *version) { db.versions.Unpin(v) }

// publish makes state the newest version. The caller has the previous one pinned.
func (db *DB) publish(previous, state *snapshot.Snapshot, garbage []retain.Garbage, barriers []types.OID) {
	db.mu.Lock()
	defer db.mu.Unlock()
	newest := db.versions.Publish(state, garbage)
	for _, table := range barriers {
		db.barriers[table] = newest.Number
	}
	for _, change := range previous.Catalog.Diff(state.Catalog) {
		if change.New == nil {
			delete(db.nextRowID, change.Key)
			delete(db.barriers, change.Key)
			delete(db.truncations, change.Key)
			db.sequences.Forget(change.Key)
		}
	}
}
