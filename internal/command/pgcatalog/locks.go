package pgcatalog

import (
	"fmt"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	define(12073, "pg_locks", `locktype text, database oid, relation oid, page int4 = null, tuple int2 = null, virtualxid text = null,
		transactionid xid = null, classid oid, objid oid, objsubid int2, virtualtransaction text, pid int4, mode text, granted bool,
		fastpath bool = f, waitstart timestamptz = null`, fillLocks)

	for suffix, mode := range map[string]lock.Mode{"": lock.Exclusive, "_shared": lock.Share} {
		keyed := func(name, result string) []string {
			return []string{name + suffix + "(int8) " + result + " volatile", name + suffix + "(int4, int4) " + result + " volatile"}
		}
		for scope, take := range map[string]locker{"": Locks.LockForSession, "_xact": Locks.LockForTransaction} {
			provide(func(c call) (types.Value, error) {
				return text(""), take(c.Statement, c.Context, c.advisoryKey(), mode, c.Patience())
			}, keyed("pg_advisory"+scope+"_lock", "void")...)
			provide(func(c call) (types.Value, error) {
				err := take(c.Statement, c.Context, c.advisoryKey(), mode, lock.NoWait)
				return flag(err == nil), pick(pgerr.Is(err, pgerr.LockNotAvailable), nil, err)
			}, keyed("pg_try_advisory"+scope+"_lock", "bool")...)
		}
		provideFact(func(c call) types.Value {
			held := c.Unlock(c.advisoryKey(), mode)
			if !held {
				c.Notify(pgerr.Warning, pgerr.New(pgerr.GeneralWarning, "you don't own a lock of type %s", mode))
			}
			return flag(held)
		}, keyed("pg_advisory_unlock", "bool")...)
	}
	provideFact(func(c call) types.Value {
		c.UnlockAll()
		return text("")
	}, "pg_advisory_unlock_all() void volatile")

	provideFact(func(c call) types.Value { return num(c.TransactionID(true)) }, "txid_current() int8")
	provideFact(func(c call) types.Value {
		id := c.TransactionID(false)
		return pick(id == 0, null, num(id))
	}, "txid_current_if_assigned() int8")
}

func (c call) advisoryKey() lock.Advisory {
	if len(c.args) == 2 {
		return lock.Advisory{High: uint32(c.args[0].Int), Low: uint32(c.args[1].Int), Pair: true}
	}
	return lock.Advisory{High: uint32(c.args[0].Int >> 32), Low: uint32(c.args[0].Int)}
}

// fillLocks leaves out the locks on names that are about to be taken, which PostgreSQL lacks.
func fillLocks(l *listing) {
	for _, held := range l.Locks() {
		add := func(kind string, database, relation, class, object, part types.Value) {
			l.add(text(kind), database, relation, class, object, part, text(fmt.Sprintf("%d/0", held.Name)), num(held.Name), text(held.Mode.String()), flag(held.Granted))
		}
		object := l.Catalog.Catalog().Object(types.OID(held.Object))
		table, isRelation := object.(*schema.Table)
		switch key, isAdvisory := held.Advisory(); {
		case isAdvisory:
			add("advisory", num(held.Object), null, num(key.High), num(key.Low), num(pick(key.Pair, 2, 1)))
		case held.Resource == lock.Resource{}:
			add("transactionid", null, null, null, null, null)
		case held.Part != "":
		case isRelation:
			add("relation", num(table.Database), num(table.OID), null, null, null)
		case object != nil:
			add("object", num(object.Path().Database), null, num(catalogOf(object)), num(held.Object), num(0))
		}
	}
}
