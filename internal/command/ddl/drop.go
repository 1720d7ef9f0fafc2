package ddl

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/define"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// DropObjects is DROP, for all that lies in a database.
func (r *Runner) DropObjects(stmt *pg_query.DropStmt) error {
	if define.NamesMember(stmt.RemoveType) {
		return r.dropMembers(stmt)
	}
	kind, isRelation := relationKinds[stmt.RemoveType]
	var relations []*schema.Table
	for _, object := range stmt.Objects {
		name, err := schema.NameOf(sqlfront.Names(object.GetList().GetItems()))
		switch {
		case stmt.RemoveType == pg_query.ObjectType_OBJECT_SCHEMA:
			err = r.dropSchema(object.GetString_().GetSval(), sqlfront.Cascades(stmt.Behavior))
		case !isRelation && stmt.RemoveType != pg_query.ObjectType_OBJECT_INDEX:
			return pgerr.Unsupported("DROP %s", sqlfront.ObjectWord(stmt.RemoveType))
		case err != nil:
		case isRelation:
			var relation *schema.Table
			if relation, err = r.lookupDropped(name, kind); err == nil {
				relations = append(relations, relation)
			}
		default:
			err = r.dropIndex(name, sqlfront.Cascades(stmt.Behavior))
		}
		if err := r.SkipIf(stmt.MissingOk, err, pgerr.UndefinedTable, pgerr.UndefinedObject, pgerr.InvalidSchemaName); err != nil {
			return err
		}
	}
	if len(relations) == 0 {
		return nil
	}
	var dropped []types.OID
	for _, relation := range relations {
		if err := r.requireUnread(relation, "DROP TABLE"); err != nil {
			return err
		}
		r.Drop(relation.OID)
		dropped = append(dropped, relation.OID)
	}
	return r.dropWithDependents(r.describe(relations[0]), dropped, nil, sqlfront.Cascades(stmt.Behavior))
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
	if err := r.lockRelation(relation); err != nil {
		return nil, err
	}
	if column := r.identityColumnOf(relation); column != nil && kind == schema.Sequence {
		return nil, pgerr.New(pgerr.DependentObjectsStillExist, "cannot drop %s because identity column %s requires it", r.describe(relation), column.Name)
	}
	return relation, define.RequireKind(relation, kind)
}

// describe names a member for a message, with its schema unless that is on the search path.
func (r *Runner) describe(member schema.Member) string {
	path := member.Path()
	name := types.QuoteIdentifier(path.Name)
	if member.Durable() && !slices.Contains(r.SearchPath(), path.Schema) {
		name = types.QuoteIdentifier(path.Schema) + "." + name
	}
	return member.Noun() + " " + name
}
