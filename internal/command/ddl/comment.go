package ddl

import (
	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/define"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/sqlfront"
)

// Comment is COMMENT.
func (r *Runner) Comment(stmt *pg_query.CommentStmt) error {
	if stmt.Objtype == pg_query.ObjectType_OBJECT_ROLE {
		return r.Roles().CommentOnRole(stmt.Object.GetString_().GetSval(), stmt.Comment)
	}
	if stmt.Objtype == pg_query.ObjectType_OBJECT_EXTENSION && stmt.Object.GetString_().GetSval() == schema.BuiltInLanguage {
		return nil
	}
	object, comment, err := r.commentOf(stmt)
	if err != nil {
		return err
	}
	// The mode lets writers carry on, and keeps out whoever else would change the definition.
	if err := r.Lock(object.ID(), lock.ShareUpdateExclusive); err != nil {
		return err
	}
	*comment = stmt.Comment
	r.Define(object)
	return nil
}

// commentOf returns a copy of the definition that holds a comment, and the comment within it.
func (r *Runner) commentOf(stmt *pg_query.CommentStmt) (schema.Object, *string, error) {
	parts := stmt.Object.GetList().GetItems()
	if define.NamesMember(stmt.Objtype) {
		return r.commentOfMember(stmt)
	}
	switch stmt.Objtype {
	case pg_query.ObjectType_OBJECT_DOMCONSTRAINT:
		return r.commentOfDomainCheck(parts)
	case pg_query.ObjectType_OBJECT_DATABASE:
		found, err := r.LookupOwnDatabase(stmt.Object.GetString_().GetSval())
		if err != nil {
			return nil, nil, err
		}
		database := *found
		return &database, &database.Comment, nil
	case pg_query.ObjectType_OBJECT_SCHEMA:
		found, err := r.lookupOwnSchema(stmt.Object.GetString_().GetSval(), lock.AccessShare)
		if err != nil {
			return nil, nil, err
		}
		namespace := *found
		return &namespace, &namespace.Comment, nil
	case pg_query.ObjectType_OBJECT_COLUMN, pg_query.ObjectType_OBJECT_TABCONSTRAINT:
		return r.commentOfPart(parts, stmt.Objtype == pg_query.ObjectType_OBJECT_COLUMN)
	}
	kind, isRelation := relationKinds[stmt.Objtype]
	if !isRelation && stmt.Objtype != pg_query.ObjectType_OBJECT_INDEX {
		return nil, nil, pgerr.Unsupported("COMMENT ON %s", sqlfront.ObjectWord(stmt.Objtype))
	}
	name, err := schema.NameOf(sqlfront.Names(parts))
	if err != nil {
		return nil, nil, err
	}
	if !isRelation {
		table, err := r.lookupIndex(name)
		if err != nil {
			return nil, nil, err
		}
		_, comment := indexLabels(table, name.Name)
		return table, comment, nil
	}
	table, err := r.lookupOwn(name)
	if err != nil {
		return nil, nil, err
	}
	table = table.Clone()
	return table, &table.Comment, define.RequireKind(table, kind)
}

func (r *Runner) commentOfPart(name []*pg_query.Node, isColumn bool) (schema.Object, *string, error) {
	table, member, err := r.lookupPart(name)
	if err != nil {
		return nil, nil, err
	}
	if table = table.Clone(); isColumn {
		position, err := table.ColumnPosition(member)
		if err != nil {
			return nil, nil, err
		}
		return table, &table.Columns[position].Comment, nil
	}
	c, err := findConstraint(table, member)
	if err != nil {
		return nil, nil, err
	}
	return table, &c.Comment, nil
}
