package ddl

import (
	"maps"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/define"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
)

// dropWithDependents follows the removal of what, which changed or dropped some objects, by dropping the doomed members
// and then whatever is left without something that it needs. Unless cascade is set, only an owned sequence may go that way.
func (r *Runner) dropWithDependents(what string, changed []types.OID, doomed []schema.Member, cascade bool) error {
	var lost []string
	affected, gone := map[types.OID]bool{}, map[types.OID]bool{}
	for len(changed)+len(doomed) > 0 {
		for _, member := range doomed {
			if r.Catalog().Object(member.ID()) == nil {
				continue
			}
			if err := r.lockToDrop(member); err != nil {
				return err
			}
			if !r.goesWithOwner(member) {
				lost = append(lost, r.describe(member))
			}
			r.Drop(member.ID())
			changed = append(changed, member.ID())
		}
		reached := map[types.OID]bool{}
		for _, oid := range changed {
			gone[oid] = r.Catalog().Object(oid) == nil
			for dependent := range r.Catalog().AllDependents(oid) {
				reached[dependent.ID()], affected[dependent.ID()] = true, true
			}
		}
		changed, doomed = nil, nil
		for _, member := range r.members(reached) {
			if r.isOrphan(member, gone) {
				doomed = append(doomed, member)
			} else if removed, views, err := r.removeOrphanColumns(member, gone, cascade); err != nil {
				return err
			} else if lost = append(lost, removed...); len(removed) > 0 && cascade {
				doomed, changed = append(doomed, views...), append(changed, member.ID())
			}
		}
	}
	for _, member := range r.members(affected) {
		var removed []string
		switch whole := member.(type) {
		case *schema.Table:
			member, removed = r.withoutDangling(whole, gone)
		case *schema.Type:
			member, removed = withoutDanglingChecks(whole, gone)
		}
		if len(removed) > 0 {
			if err := r.Lock(member.ID(), lock.AccessExclusive); err != nil {
				return err
			}
			r.Define(member)
			lost = append(lost, removed...)
		}
	}
	return r.reportLost(what, lost, cascade)
}

// goesWithOwner reports whether a member is dropped as a part of another, and so needs no CASCADE.
func (r *Runner) goesWithOwner(member schema.Member) bool {
	if routine, ok := member.(*schema.Routine); ok {
		return routine.Extension != 0 && r.Member(routine.Extension) == nil
	}
	if table, ok := member.(*schema.Table); ok && table.PartitionOf != nil {
		return r.Member(table.PartitionOf.Parent) == nil
	}
	return member.Class() == schema.SequenceClass
}

func (r *Runner) lockToDrop(member schema.Member) error {
	err := r.Lock(member.ID(), lock.AccessExclusive)
	if relation, ok := member.(*schema.Table); ok && err == nil {
		return r.requireUnread(relation, "DROP TABLE")
	}
	return err
}

// members returns those of a set that still exist, in order of OID.
func (r *Runner) members(oids map[types.OID]bool) (found []schema.Member) {
	for _, oid := range slices.Sorted(maps.Keys(oids)) {
		if member := r.Member(oid); member != nil {
			found = append(found, member)
		}
	}
	return found
}

// removeOrphanColumns drops the columns whose type or collation is gone, and those generated from them. It returns the views that read them.
// Without cascade it only names them, since the statement will fail.
func (r *Runner) removeOrphanColumns(member schema.Member, gone map[types.OID]bool, cascade bool) (removed []string, views []schema.Member, _ error) {
	table, ok := member.(*schema.Table)
	if !ok {
		return nil, nil, nil
	}
	var orphans []int
	for position, column := range table.Columns {
		if anyOf(column.Prerequisites(), gone) {
			orphans = append(orphans, position)
		}
	}
	for _, position := range slices.Backward(slices.Sorted(slices.Values(table.WithGenerated(orphans)))) {
		if removed = append(removed, "column "+table.Columns[position].Name+" of "+r.describe(table)); !cascade {
			continue
		}
		if err := r.lockToDrop(table); err != nil {
			return nil, nil, err
		}
		if r.refusePartitionKey(table, position, "drop") != nil {
			return removed, []schema.Member{table}, nil
		}
		readers, err := r.removeColumn(r.Catalog().Relation(table.OID), position)
		if err != nil {
			return nil, nil, err
		}
		views = append(views, readers...)
	}
	return removed, views, nil
}

func withoutDanglingChecks(domain *schema.Type, gone map[types.OID]bool) (mended *schema.Type, removed []string) {
	mended = domain.Clone()
	mended.Checks = slices.DeleteFunc(mended.Checks, func(c schema.Constraint) bool {
		dangles := anyOf(c.Expr.Uses, gone)
		if dangles {
			removed = append(removed, "constraint "+c.Name)
		}
		return dangles
	})
	return mended, removed
}

func anyOf(oids []types.OID, set map[types.OID]bool) bool {
	return slices.ContainsFunc(oids, func(oid types.OID) bool { return set[oid] })
}

func (r *Runner) isOrphan(member schema.Member, gone map[types.OID]bool) bool {
	relation, isRelation := member.(*schema.Table)
	if orphan := anyOf(member.Prerequisites(), gone); orphan || !isRelation {
		return orphan
	}
	s := relation.Sequence
	return s != nil && s.OwnerTable != 0 && r.Catalog().Relation(s.OwnerTable).FieldPosition(s.OwnerField) < 0
}

// withoutDangling returns a table less the defaults, checks and indexes that name what is gone, and the foreign keys whose key is.
func (r *Runner) withoutDangling(table *schema.Table, gone map[types.OID]bool) (mended *schema.Table, removed []string) {
	mended = table.Clone()
	for i, column := range table.Columns {
		if anyOf(column.Default.Uses, gone) {
			mended.Columns[i].Default = schema.StoredExpr{}
			removed = append(removed, "default value for column "+column.Name+" of "+r.describe(table))
		}
	}
	mended.Constraints = slices.DeleteFunc(mended.Constraints, func(c schema.Constraint) bool {
		isKey := func(key schema.Constraint) bool { return key.Serves(c.ReferencedFields) }
		other := r.Catalog().Relation(c.References)
		dangles := anyOf(c.Uses(), gone) || c.Kind == schema.ForeignKey && (other == nil || !slices.ContainsFunc(other.Constraints, isKey))
		if dangles {
			removed = append(removed, "constraint "+c.Name+" on "+r.describe(table))
		}
		return dangles
	})
	mended.Indexes = slices.DeleteFunc(mended.Indexes, func(index schema.Index) bool {
		dangles := anyOf(index.Uses(), gone)
		if dangles {
			removed = append(removed, "index "+index.Name)
		}
		return dangles
	})
	return mended, removed
}

func (r *Runner) reportLost(what string, lost []string, cascade bool) error {
	shown := lost[:min(len(lost), define.ShownDependents)]
	switch {
	case len(lost) == 0:
	case !cascade:
		return pgerr.New(pgerr.DependentObjectsStillExist, "cannot drop %s because other objects depend on it", what).
			WithDetail("These do: %s.", strings.Join(shown, ", ")).WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
	case len(lost) == 1:
		r.Notify(pgerr.Notice, pgerr.New(pgerr.SuccessfulCompletion, "drop cascades to %s", lost[0]))
	default:
		r.Notify(pgerr.Notice, pgerr.New(pgerr.SuccessfulCompletion, "drop cascades to %d other objects", len(lost)).
			WithDetail("drop cascades to %s", strings.Join(shown, "\ndrop cascades to ")))
	}
	return nil
}
