package define

import (
	"cmp"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/pgcatalog"
	"github.com/winnowdb/winnow/sqlfront"
)

// NamesMember reports whether LookupMember finds objects of a kind.
func NamesMember(kind pg_query.ObjectType) bool {
	switch kind {
	case pg_query.ObjectType_OBJECT_TYPE, pg_query.ObjectType_OBJECT_DOMAIN, pg_query.ObjectType_OBJECT_COLLATION,
		pg_query.ObjectType_OBJECT_FUNCTION, pg_query.ObjectType_OBJECT_ROUTINE, pg_query.ObjectType_OBJECT_EXTENSION:
		return true
	}
	return false
}

// LookupMember finds the member that a statement is about, if that is not a relation.
func (s *Statement) LookupMember(kind pg_query.ObjectType, node *pg_query.Node) (schema.Member, error) {
	switch kind {
	case pg_query.ObjectType_OBJECT_FUNCTION, pg_query.ObjectType_OBJECT_ROUTINE:
		return s.LookupRoutine(node.GetObjectWithArgs())
	case pg_query.ObjectType_OBJECT_EXTENSION:
		return s.LookupExtension(node.GetString_().GetSval())
	}
	written := cmp.Or(node.GetTypeName(), &pg_query.TypeName{Names: node.GetList().GetItems(), Location: -1})
	name, err := schema.NameOf(sqlfront.Names(written.Names))
	if err == nil {
		_, err = s.Candidates(name)
	}
	switch {
	case err != nil:
		return nil, err
	case name.Schema != "" && !pgcatalog.IsSystemSchema(name.Schema) && s.Catalog().Namespace(s.Database(), name.Schema) == nil:
		return nil, pgerr.New(pgerr.InvalidSchemaName, `schema "%s" does not exist`, name.Schema)
	case kind == pg_query.ObjectType_OBJECT_COLLATION:
		collation, err := sqlfront.FindCollation(s.Binder.Catalog, written.Names)
		if err == nil && collation.Defined() == 0 {
			err = errBuiltIn("collation " + name.Name)
		}
		return s.Member(collation.Defined()), err
	}
	t, err := sqlfront.ResolveType(s.Binder.Catalog, written)
	if err != nil {
		return nil, pgerr.From(err).Unplaced()
	}
	switch member := s.Member(t.OID()); {
	case kind == pg_query.ObjectType_OBJECT_DOMAIN && !t.IsDomain():
		return nil, pgerr.New(pgerr.WrongObjectType, "%s is not a domain", t)
	case !t.IsDefined():
		return nil, errBuiltIn("type " + t.String())
	case member == nil:
		return nil, pgerr.New(pgerr.WrongObjectType, "cannot alter array type %s", t).WithHint("You can alter type %s, which will alter the array type as well.", t.Element())
	case member.Class() != schema.TypeClass:
		return nil, pgerr.New(pgerr.WrongObjectType, "%s is a table's row type", t).WithHint("Use ALTER TABLE instead.")
	default:
		return member, nil
	}
}

func errBuiltIn(what string) error {
	return pgerr.Unsupported("changing %s, which belongs to the system,", what)
}

// MembersIn returns all that a schema holds.
func (s *Statement) MembersIn(namespace string) []schema.Member {
	members := slices.Collect(s.Catalog().Members(s.Database()))
	return slices.DeleteFunc(members, func(member schema.Member) bool { return member.Path().Schema != namespace })
}
