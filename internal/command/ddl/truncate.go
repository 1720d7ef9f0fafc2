package ddl

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/define"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// TruncateTables is TRUNCATE.
func (r *Runner) TruncateTables(stmt *pg_query.TruncateStmt) error {
	var tables []types.OID
	for _, node := range stmt.Relations {
		table, err := r.lookupStored(sqlfront.RelationName(node.GetRangeVar()))
		if err == nil && table.Kind == schema.Foreign {
			err = pgerr.Unsupported("changing the rows of foreign table %q", table.Name)
		} else if err == nil {
			err = define.RequireKind(table, schema.Managed)
		}
		if err == nil && table.Tree != nil && !node.GetRangeVar().Inh {
			err = pgerr.New(pgerr.WrongObjectType, "cannot truncate only a partitioned table")
		}
		if err != nil {
			return err
		}
		tables = append(tables, table.OID)
	}
	for i := 0; i < len(tables); i++ {
		if err := r.truncateOne(tables[i], stmt.RestartSeqs); err != nil {
			return err
		}
		root := r.Catalog().Relation(tables[i]).Root(r.Catalog().Relation)
		for other := range r.Catalog().Dependents(root.OID) {
			refers := slices.ContainsFunc(other.Constraints, func(c schema.Constraint) bool { return c.References == root.OID && c.Inherits == 0 })
			if !refers || slices.Contains(tables, other.OID) || slices.Contains(tables, other.Root(r.Catalog().Relation).OID) {
				continue
			}
			if !sqlfront.Cascades(stmt.Behavior) {
				return pgerr.New(pgerr.FeatureNotSupported, "cannot truncate a table referenced in a foreign key constraint").
					WithHint(`Truncate table "%s" at the same time, or use TRUNCATE ... CASCADE.`, other.Name)
			}
			r.Notify(pgerr.Notice, pgerr.New(pgerr.SuccessfulCompletion, `truncate cascades to table "%s"`, other.Name))
			tables = append(tables, other.OID)
		}
	}
	return nil
}

func (r *Runner) truncateOne(oid types.OID, restart bool) error {
	table := r.Catalog().Relation(oid)
	if err := r.Rights().Require(table, schema.Truncate); err != nil {
		return err
	}
	if err := r.lockRelation(table); err != nil {
		return err
	}
	if err := r.requireUnread(table, "TRUNCATE"); err != nil {
		return err
	}
	if err := r.empty(table); err != nil || !restart {
		return err
	}
	for _, sequence := range r.OwnedSequences(oid) {
		if err := r.Rights().RequireOwner(sequence); err != nil {
			return err
		}
		if err := r.changeSequence(sequence.OID, pg_query.MakeSimpleDefElemNode("restart", nil, -1)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) empty(table *schema.Table) error {
	if table.PartitionOf == nil {
		r.Truncate(table)
		return nil
	}
	return r.emptyPartition(r.stored(table.OID))
}

// LockTables is LOCK. It leaves the snapshot of a REPEATABLE READ transaction to the next statement.
func (r *Runner) LockTables(stmt *pg_query.LockStmt) error {
	defer r.ForgetSnapshot()
	patience := r.Patience()
	if stmt.Nowait {
		patience = lock.NoWait
	}
	mode := lock.Mode(stmt.Mode)
	var pending []*schema.Table
	for _, node := range stmt.Relations {
		table, err := r.Binder.Catalog.Lookup(sqlfront.RelationName(node.GetRangeVar()))
		if err != nil {
			return err
		}
		if table.Kind == schema.Sequence || table.ShownKind() == schema.MaterializedView {
			return pgerr.New(pgerr.WrongObjectType, `cannot lock relation "%s"`, table.Name)
		}
		if err := r.Rights().Require(table, toLock(mode)); err != nil {
			return err
		}
		pending = append(pending, table)
	}
	for i := 0; i < len(pending); i++ {
		// The writers of a partition lock its root.
		for _, table := range []*schema.Table{pending[i].Root(r.Catalog().Relation), pending[i]} {
			if err := r.LockObject(r.Context, table.OID, mode, patience); err != nil {
				return err
			}
		}
		for _, oid := range pending[i].Reads() {
			read := r.Binder.Catalog.ByOID(oid)
			if read.ShownKind() == schema.MaterializedView {
				continue
			}
			if err := r.Rights().OfOwner(pending[i]).Require(read, toLock(mode)); err != nil {
				return err
			}
			if !slices.Contains(pending, read) {
				pending = append(pending, read)
			}
		}
	}
	return nil
}

// toLock returns the privileges of which any allows LOCK in a mode.
func toLock(mode lock.Mode) schema.Privileges {
	allowed := schema.Update | schema.Delete | schema.Truncate
	if mode <= lock.RowExclusive {
		allowed |= schema.Insert
	}
	if mode == lock.AccessShare {
		allowed |= schema.Select
	}
	return allowed
}
