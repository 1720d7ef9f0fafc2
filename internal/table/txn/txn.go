package txn

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/table/retain"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/metastore"
)

// ErrRetry says that the statement began before a change that it must see. Call [Txn.Retry], and
// bind and run it again as a new [Statement]. Whatever it has output is void.
var ErrRetry = errors.New("the statement must be run again")

// Txn is a transaction. It ends with Commit or Rollback, and no statement of it may be read after that.
type Txn struct {
	db      *DB
	session *Session

	// fixed is the version that REPEATABLE READ keeps for all its statements.
	fixed *version
	// followsCatalog makes statements see the newest definitions in spite of fixed. A transaction
	// that changes a table or a definition must know what they are now.
	followsCatalog bool
	// exported names the snapshots that it has exported.
	exported []string

	// locking admits one worker at a time to locks and barriers.
	locking sync.Mutex
	locks   *lock.Owner
	// barriers lists the tables locked against writers.
	barriers []types.OID

	mu      sync.Mutex
	changes changes
	checks  checks
	// id is zero until a client asks for it.
	id int64
	// created lists the data files begun, in order.
	created []*snapshot.File
	// loads lists those that it has shown to other writers, in order.
	loads     []*load
	sightings map[types.OID]sighting
	// expected has, by table, the keys of the partitions in which to look first for rows by their ids.
	expected map[types.OID][]string
	// advanced holds the sequences whose position a commit must save.
	advanced map[types.OID]bool
}

// Mark is a point in a transaction: a savepoint, or the start of a statement.
type Mark struct {
	changes               changes
	checks                checks
	created, loads, locks int
}

// Mark returns the present point.
func (t *Txn) Mark() Mark {
	return Mark{t.changes, t.checks, len(t.created), len(t.loads), t.locks.Mark()}
}

// Retry undoes the changes since mark, and keeps the locks, so that another try cannot lose them.
func (t *Txn) Retry(mark Mark) {
	t.withdrawLoads(mark.loads)
	t.db.versions.Discard(retain.Files(t.created[mark.created:]...)...)
	t.db.versions.Discard(t.db.foldersOfNewTables(mark.changes, t.changes)...)
	t.changes, t.checks, t.created = mark.changes, mark.checks, t.created[:mark.created]
}

// RollbackTo undoes the changes since mark and gives up the locks taken since. The mark stays valid.
func (t *Txn) RollbackTo(mark Mark) {
	t.Retry(mark)
	t.locks.ReleaseTo(mark.locks)
}

// Rollback ends the transaction and undoes it. It does nothing to one that has ended.
func (t *Txn) Rollback() {
	t.RollbackTo(Mark{})
	t.advanced = nil
	t.withdrawExports()
	if t.fixed != nil {
		t.db.unpin(t.fixed)
		t.fixed = nil
	}
}

// Commit ends the transaction. Once it returns nil the changes are durable and visible.
// On an error the transaction has been rolled back. The caller has seen to all that was [Unchecked].
// ctx can stop it while it waits for files, and not once the committer has it.
func (t *Txn) Commit(ctx context.Context) error {
	defer t.Rollback()
	if t.changes == (changes{}) && len(t.advanced) == 0 {
		return nil
	}
	final := t.changes.atCommit(t.db.Catalog())
	var files []*snapshot.File
	for d := range final.tables.Values() {
		files = slices.AppendSeq(files, d.added.Files())
	}
	return t.commitFiles(ctx, files, final, func(state *snapshot.Snapshot, orders orderSource) error {
		if err := final.applyTo(state, orders.locate); err != nil {
			return err
		}
		t.db.sequences.Record(state, slices.Collect(maps.Keys(t.advanced)))
		return nil
	})
}

// commitFiles commits a change that adds the given files, and leaves Rollback only the others to remove.
func (t *Txn) commitFiles(ctx context.Context, files []*snapshot.File, final changes, apply func(*snapshot.Snapshot, orderSource) error) error {
	kept := make(map[string]bool, len(files))
	for _, f := range files {
		kept[f.Path] = true
	}
	if err := t.db.Files().Sync(ctx, slices.Collect(maps.Keys(kept))...); err != nil {
		return err
	}
	err := t.db.commitRows(ctx, apply, t.barriers)
	if err == nil || errors.Is(err, metastore.ErrUnknownOutcome) {
		t.db.noteTruncations(final)
		t.db.versions.Discard(t.db.foldersOfNewTables(final, t.changes)...)
		t.changes, t.created = changes{}, slices.DeleteFunc(t.created, func(f *snapshot.File) bool { return kept[f.Path] })
	}
	return err
}

// foldersOfNewTables returns the folders of the tables that undone creates and kept does not.
func (db *DB) foldersOfNewTables(kept, undone changes) (folders []retain.Garbage) {
	if kept.catalogAfter == undone.catalogAfter {
		return nil
	}
	for _, change := range undone.catalogBefore.Diff(undone.catalogAfter) {
		if table, ok := change.New.(*schema.Table); ok && change.Old == nil && kept.catalogAfter.Object(table.OID) == nil {
			folders = append(folders, retain.Folder(db.TableFolder(table.OID)))
		}
	}
	return folders
}
