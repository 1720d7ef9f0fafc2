package ddl

import (
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
)

func cascades(behavior pg_query.DropBehavior) bool {
	return behavior == pg_query.DropBehavior_DROP_CASCADE
}

// DropObjects is DROP, for all that lies in a database.
func (r *Runner) DropObjects(stmt *pg_query.DropStmt) error {
	kind, isRelation := relationKinds[stmt.RemoveType]
	var relations []*schema.Table
	for _, object := range stmt.Objects {
		name, err := schema.NameOf(Names(object.GetList().GetItems()))
		switch {
		case stmt.RemoveType == pg_query.ObjectType_OBJECT_SCHEMA:
			err = r.dropSchema(object.GetString_().GetSval(), cascades(stmt.Behavior))
		case !isRelation && stmt.RemoveType != pg_query.ObjectType_OBJECT_INDEX:
			return pgerr.Unsupported("DROP %s", ObjectWord(stmt.RemoveType))
		case err != nil:
		case isRelation:
			var relation *schema.Table
			if relation, err = r.lookupDropped(name, kind); err == nil {
				relations = append(relations, relation)
			}
		default:
			err = r.dropIndex(name, cascades(stmt.Behavior))
		}
		if err := r.skipIf(stmt.MissingOk, err, pgerr.UndefinedTable, pgerr.UndefinedObject, pgerr.InvalidSchemaName); err != nil {
			return err
		}
	}
	if len(relations) == 0 {
		return nil
	}
	for _, relation := range relations {
		r.Drop(relation.OID)
	}
	return r.dropWithDependents(r.describe(relations[0]), nil, cascades(stmt.Behavior))
}

func (r *Runner) lookupDropped(name schema.Name, kind schema.Kind) (*schema.Table, error) {
	relation, err := r.lookupStored(name)
	if pgerr.Is(err, pgerr.UndefinedTable) {
		if name.Schema != "" && name.Schema != "pg_temp" && r.Catalog().Namespace(r.Database(), name.Schema) == nil {
			return nil, pgerr.New(pgerr.InvalidSchemaName, `schema "%s" does not exist`, name.Schema)
		}
		return nil, pgerr.New(pgerr.UndefinedTable, `%s "%s" does not exist`, kind, name.Name)
	}
	if err != nil {
		return nil, err
	}
	// The owner of a schema may drop whatever is in it.
	if rights := r.Rights(); !rights.Owns(relation) && !rights.Owns(r.Catalog().Namespace(r.Database(), relation.Schema)) {
		return nil, rights.RequireOwner(relation)
	}
	if err := r.lock(relation.OID, lock.AccessExclusive); err != nil {
		return nil, err
	}
	if column := r.identityColumnOf(relation); column != nil && kind == schema.Sequence {
		return nil, pgerr.New(pgerr.DependentObjectsStillExist, "cannot drop %s because identity column %s requires it", r.describe(relation), column.Name)
	}
	return relation, requireKind(relation, kind)
}

// describe names a relation for a message, with its schema unless that is on the search path.
func (r *Runner) describe(relation *schema.Table) string {
	name := types.QuoteIdentifier(relation.Name)
	if !relation.Temporary && !slices.Contains(r.SearchPath(), relation.Schema) {
		name = types.QuoteIdentifier(relation.Schema) + "." + name
	}
	return string(relation.Kind) + " " + name
}

// dropWithDependents follows the removal of what, by dropping the given relations and then whatever
// is left without something that it needs. Unless cascade is set, only an owned sequence may go that way.
func (r *Runner) dropWithDependents(what string, doomed []*schema.Table, cascade bool) error {
	var lost []string
	for first := true; first || len(doomed) > 0; first = false {
		for _, relation := range doomed {
			if err := r.lock(relation.OID, lock.AccessExclusive); err != nil {
				return err
			}
			if relation.Kind != schema.Sequence {
				lost = append(lost, r.describe(relation))
			}
			r.Drop(relation.OID)
		}
		doomed = nil
		for relation := range r.Catalog().Relations(r.Database()) {
			if r.isOrphan(relation) {
				doomed = append(doomed, relation)
			}
		}
	}
	for table := range r.Catalog().Relations(r.Database()) {
		if mended, removed := r.withoutDangling(table); len(removed) > 0 {
			if err := r.lock(table.OID, lock.AccessExclusive); err != nil {
				return err
			}
			r.Define(mended)
			lost = append(lost, removed...)
		}
	}
	return r.reportLost(what, lost, cascade)
}

func (r *Runner) isGone(oid types.OID) bool {
	return oid >= schema.FirstUserOID && r.Catalog().Object(oid) == nil
}

func (r *Runner) isOrphan(relation *schema.Table) bool {
	if slices.ContainsFunc(relation.Dependencies(), r.isGone) {
		return true
	}
	s := relation.Sequence
	return s != nil && s.OwnerTable != 0 && r.Catalog().Relation(s.OwnerTable).FieldPosition(s.OwnerField) < 0
}

// withoutDangling returns a table less the defaults whose sequence is gone and the foreign keys whose key is.
func (r *Runner) withoutDangling(table *schema.Table) (mended *schema.Table, removed []string) {
	mended = table.Clone()
	for i, column := range table.Columns {
		if slices.ContainsFunc(column.Sequences, r.isGone) {
			mended.Columns[i].Default, mended.Columns[i].Sequences = "", nil
			removed = append(removed, "default value for column "+column.Name+" of "+r.describe(table))
		}
	}
	mended.Constraints = slices.DeleteFunc(mended.Constraints, func(c schema.Constraint) bool {
		isKey := func(key schema.Constraint) bool { return key.IsKey() && sameFields(key.Fields, c.ReferencedFields) }
		other := r.Catalog().Relation(c.References)
		dangles := c.Kind == schema.ForeignKey && (other == nil || !slices.ContainsFunc(other.Constraints, isKey))
		if dangles {
			removed = append(removed, "constraint "+c.Name+" on "+r.describe(table))
		}
		return dangles
	})
	return mended, removed
}

// shownDependents is the most dependents that a message lists.
const shownDependents = 100

func (r *Runner) reportLost(what string, lost []string, cascade bool) error {
	shown := lost[:min(len(lost), shownDependents)]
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
