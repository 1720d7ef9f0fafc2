package engine

import (
	"cmp"
	"context"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/ddl"
	"github.com/winnowdb/winnow/internal/value/types"
)

// createSchema is CREATE SCHEMA. The statements inside it run as its owner, with the schema first on the search path.
func (s *session) createSchema(ctx context.Context, c command, stmt *pg_query.CreateSchemaStmt) (*result, error) {
	var owner *schema.Role
	r, err := definition("CREATE SCHEMA", func(r *ddl.Runner, stmt *pg_query.CreateSchemaStmt) (err error) {
		if err = r.CreateSchema(stmt); err == nil {
			owner, err = r.Roles().LookupNewOwner(stmt.Authrole)
		}
		return err
	}, stmt).run(s, ctx, c)
	if err != nil || len(stmt.SchemaElts) == 0 {
		return r, err
	}
	name := cmp.Or(stmt.Schemaname, owner.Name)
	elements, err := c.SchemaElements(name)
	if err != nil {
		return nil, err
	}
	defer s.settings.Restore(s.settings.Mark())
	path := types.QuoteIdentifier(name)
	for _, other := range s.Settings().SearchPath {
		path += "," + types.QuoteIdentifier(other)
	}
	s.settings.SetRole(identityOf(owner), true)
	err = s.settings.Set("search_path", path, true)
	for i := 0; i < len(elements) && err == nil; i++ {
		c.Statement = elements[i]
		_, err = routeOf(c.Node).run(s, ctx, c)
	}
	return r, err
}
