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

// dropWithDependents follows the removal of what, which changed or dropped some objects, by dropping the doomed relations
// and then whatever is left without something that it needs. Unless cascade is set, only an owned sequence may go that way.
func (r *Runner) dropWithDependents(what string, changed []types.OID, doomed []*schema.Table, cascade bool) error {
	var lost []string
	affected, gone := map[types.OID]bool{}, map[types.OID]bool{}
	for len(changed)+len(doomed) > 0 {
		for _, relation := range doomed {
			if err := r.Lock(relation.OID, lock.AccessExclusive); err != nil {
				return err
			}
			if err := r.requireUnread(relation, "DROP TABLE"); err != nil {
				return err
			}
			if relation.Kind != schema.Sequence {
				lost = append(lost, r.describe(relation))
			}
			r.Drop(relation.OID)
			changed = append(changed, relation.OID)
		}
		reached := map[types.OID]bool{}
		for _, oid := range changed {
			gone[oid] = r.Catalog().Object(oid) == nil
			for dependent := range r.Catalog().Dependents(oid) {
				reached[dependent.OID], affected[dependent.OID] = true, true
			}
		}
		changed, doomed = nil, slices.DeleteFunc(r.relations(reached), func(relation *schema.Table) bool { return !r.isOrphan(relation, gone) })
	}
	for _, table := range r.relations(affected) {
		if mended, removed := r.withoutDangling(table, gone); len(removed) > 0 {
			if err := r.Lock(table.OID, lock.AccessExclusive); err != nil {
				return err
			}
			r.Define(mended)
			lost = append(lost, removed...)
		}
	}
	return r.reportLost(what, lost, cascade)
}

// relations returns those of a set that still exist, in order of OID.
func (r *Runner) relations(oids map[types.OID]bool) (found []*schema.Table) {
	for _, oid := range slices.Sorted(maps.Keys(oids)) {
		if relation := r.Catalog().Relation(oid); relation != nil {
			found = append(found, relation)
		}
	}
	return found
}

func anyOf(oids []types.OID, set map[types.OID]bool) bool {
	return slices.ContainsFunc(oids, func(oid types.OID) bool { return set[oid] })
}

func (r *Runner) isOrphan(relation *schema.Table, gone map[types.OID]bool) bool {
	if anyOf(relation.Prerequisites(), gone) {
		return true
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
		isKey := func(key schema.Constraint) bool { return key.IsKey() && sameFields(key.Fields, c.ReferencedFields) }
		other := r.Catalog().Relation(c.References)
		dangles := anyOf(c.Expr.Uses, gone) || c.Kind == schema.ForeignKey && (other == nil || !slices.ContainsFunc(other.Constraints, isKey))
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
