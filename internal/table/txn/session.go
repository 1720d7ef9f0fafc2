package txn

import (
	"context"
	"strconv"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Session is one client's use of one database.
type Session struct {
	// ProcessID names the session to those that it blocks. It is set before the first transaction.
	ProcessID int32

	db         *DB
	database   types.OID
	role       types.OID
	tempSchema string
	// presence is the lock that keeps the database from being dropped.
	presence *lock.Owner
	advisory sessionLocks
}

// Connect starts a session, or fails with 3D000 or 42501.
func (db *DB) Connect(ctx context.Context, database string, role types.OID) (*Session, error) {
	missing := pgerr.New(pgerr.InvalidCatalogName, "database %q does not exist", database)
	found := db.Catalog().Database(database)
	if found == nil {
		return nil, missing
	}
	if err := auth.Of(db.Catalog(), found.OID, role).Require(found, schema.Connect); err != nil {
		return nil, err
	}
	s := &Session{
		db: db, database: found.OID, role: role, presence: db.locks.NewOwner(),
		tempSchema: "pg_temp_" + strconv.FormatInt(db.lastSession.Add(1), 10),
	}
	if err := s.presence.Lock(ctx, lock.Resource{Object: uint32(found.OID)}, lock.AccessShare, 0); err != nil {
		return nil, err
	}
	if db.Catalog().Object(found.OID) == nil {
		s.presence.ReleaseTo(0)
		return nil, missing
	}
	return s, nil
}

// Database returns the OID of the session's database.
func (s *Session) Database() types.OID { return s.database }

// Begin starts a transaction. The session must have no other.
func (s *Session) Begin() *Txn {
	return &Txn{db: s.db, session: s, locks: s.newOwner()}
}

func (s *Session) newOwner() *lock.Owner {
	owner := s.db.locks.NewOwner()
	owner.Name = s.ProcessID
	return owner
}

// DropTemporary drops the session's temporary relations. It must have no transaction.
func (s *Session) DropTemporary() error {
	namespace := s.db.Catalog().Namespace(s.database, s.tempSchema)
	if namespace == nil {
		return nil
	}
	return s.db.commit(func(state *snapshot.Snapshot) error {
		catalog := state.Catalog.Remove(namespace.OID)
		for table := range state.Catalog.Relations(s.database) {
			if table.Schema == s.tempSchema {
				catalog = catalog.Remove(table.OID)
			}
		}
		state.SetCatalog(catalog)
		return nil
	}, nil)
}

// Close ends the session, after its transaction has ended.
func (s *Session) Close() error {
	defer s.presence.ReleaseTo(0)
	s.UnlockAll()
	return s.DropTemporary()
}
