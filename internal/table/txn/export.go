package txn

import (
	"context"
	"crypto/rand"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// export is a snapshot that other transactions may adopt while its own is open.
type export struct {
	*version
	database types.OID
}

// ExportSnapshot returns a name for the committed rows that the statement sees. It holds until the transaction ends.
func (s *Statement) ExportSnapshot() string {
	t, name := s.txn, rand.Text()
	t.db.exportsMu.Lock()
	defer t.db.exportsMu.Unlock()
	if t.db.exports == nil {
		t.db.exports = map[string]export{}
	}
	t.db.exports[name] = export{t.db.pin(s.base), s.Database()}
	t.exported = append(t.exported, name)
	return name
}

// ImportSnapshot makes a REPEATABLE READ transaction, which has read nothing yet, see an exported snapshot.
func (t *Txn) ImportSnapshot(name string) error {
	t.db.exportsMu.Lock()
	defer t.db.exportsMu.Unlock()
	found, ok := t.db.exports[name]
	switch {
	case t.fixed != nil:
		return pgerr.New(pgerr.ActiveSQLTransaction, "SET TRANSACTION SNAPSHOT must be called before any query")
	case !ok:
		return pgerr.New(pgerr.InvalidParameterValue, `invalid snapshot identifier: "%s"`, name)
	case found.database != t.session.database:
		return pgerr.New(pgerr.FeatureNotSupported, "cannot import a snapshot from a different database")
	}
	t.fixed = t.db.pin(found.version)
	return nil
}

func (t *Txn) withdrawExports() {
	for _, name := range t.exported {
		t.db.exportsMu.Lock()
		withdrawn := t.db.exports[name]
		delete(t.db.exports, name)
		t.db.exportsMu.Unlock()
		t.db.unpin(withdrawn.version)
	}
	t.exported = nil
}

// ExportStore copies the metastore into dir, as [metastore.Store.Export] does, and calls use with the snapshot that
// the copy describes. The snapshot's files stay until use returns.
func (db *DB) ExportStore(ctx context.Context, dir string, use func(state *snapshot.Snapshot, names []string) error) error {
	var pinned *version
	defer func() {
		if pinned != nil {
			db.unpin(pinned)
		}
	}()
	names, err := db.store.Export(ctx, dir, func(fix func() error) error {
		// Only while commits are being applied are the metastore and the newest version sure to agree.
		return db.commit(func(*snapshot.Snapshot) error {
			pinned = db.pin(nil)
			return fix()
		}, nil)
	})
	if err != nil {
		return err
	}
	return use(pinned.Snapshot, names)
}
