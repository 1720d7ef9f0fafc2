package engine

import (
	"context"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/catalog/schema"
)

const refreshTag = "REFRESH MATERIALIZED VIEW"

func (s *session) refresh(ctx context.Context, c command, stmt *pg_query.RefreshMatViewStmt) (*result, error) {
	return s.attempt(ctx, func(st *statement) (*result, error) {
		if err := st.RequireWritable(refreshTag); err != nil {
			return nil, err
		}
		view, err := st.ddl(c).EmptyMaterializedView(stmt)
		if err == nil && !stmt.SkipData {
			err = s.under(guise{role: view.Owner()}, func() error { return s.fill(ctx, view) })
		}
		return tagged(refreshTag, err)
	})
}

// fill runs a materialized view's query into it, as a statement of its own.
func (s *session) fill(ctx context.Context, view *schema.Table) error {
	st := s.newStatement(ctx)
	defer st.close()
	insert, err := st.binder(command{}).BindRefresh(view)
	if err == nil {
		_, err = st.write(insert)
	}
	return err
}
