package engine

import (
	"context"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// startQuery starts a SELECT, or runs an INSERT, UPDATE, DELETE or MERGE.
func (s *session) startQuery(ctx context.Context, c command) (*result, error) {
	if tableAs(c.Node) != nil {
		return nil, pgerr.New(pgerr.SyntaxError, "SELECT ... INTO is not allowed here")
	}
	return s.attempt(ctx, func(st *statement) (*result, error) {
		query, isKept, err := st.bind(c)
		if err != nil {
			return nil, err
		}
		r := &result{tag: "SELECT", counted: true, columns: resultColumns(c.Node, query), names: &st.catalog}
		if err := c.checkColumns(r.columns); err != nil {
			return nil, err
		}
		if c.Node.GetSelectStmt() != nil {
			r.scanned = scannedTables(query)
		}
		p, err := st.lock(query)
		if err == nil && !isKept {
			p, err = st.improve(p)
		}
		switch {
		case err != nil:
			return nil, err
		case p.writes, query.Invokes:
			return r, st.runWhole(c, p, r)
		}
		st.streaming = true
		st.unlink()
		r.rows = &stream{cancel: st.cancel, release: st.close, memory: st.env.Memory, hasEffects: func() bool { return streamsEffects(p.Root) }}
		rows := r.rows
		rows.produce = func(emit emitter) error {
			if rows.pauses() && s.engine.idle.areMany() {
				p.workers = 1 // it then reads nothing ahead
			}
			_, err := st.run(p, nil, emit)
			return c.locate(err)
		}
		return r, nil
	})
}

func scannedTables(query *plan.Query) (tables []types.OID) {
	for _, access := range query.Accesses {
		if access.Table.HasFiles() || access.Table.IsWritten() {
			tables = append(tables, access.Table.OID)
		}
	}
	return tables
}

// runWhole runs a query to its end, and keeps its rows in r.
func (st *statement) runWhole(c command, p planned, r *result) (err error) {
	r.whole = true
	var changed int64
	produce := func(emit emitter) (err error) {
		changed, err = st.run(p, nil, emit)
		return err
	}
	if r.columns == nil {
		err = produce(discardRows)
	} else {
		r.rows, err = st.session.spooled(columnTypes(r.columns), produce)
	}
	switch c.Node.Node.(type) {
	case *pg_query.Node_InsertStmt:
		r.tag, r.counted = countedTag("INSERT 0", changed), false
	case *pg_query.Node_UpdateStmt:
		r.tag, r.counted = countedTag("UPDATE", changed), false
	case *pg_query.Node_DeleteStmt:
		r.tag, r.counted = countedTag("DELETE", changed), false
	case *pg_query.Node_MergeStmt:
		r.tag, r.counted = countedTag("MERGE", changed), false
	}
	return err
}

// resultColumns returns nil for a write without RETURNING. A SELECT has rows even if they have no columns.
func resultColumns(node *pg_query.Node, query *plan.Query) []backend.Column {
	if len(query.Results) == 0 && node.GetSelectStmt() == nil {
		return nil
	}
	columns := make([]backend.Column, len(query.Results))
	for i, r := range query.Results {
		columns[i] = backend.Column{Name: r.Name, Type: r.Type, Table: r.Table, Number: int16(r.Field)}
	}
	return columns
}

// tableAs returns a CREATE TABLE AS, or a SELECT INTO as one. For any other statement it returns nil.
func tableAs(node *pg_query.Node) *pg_query.CreateTableAsStmt {
	for stmt := node.GetSelectStmt(); stmt != nil; stmt = stmt.Larg {
		if stmt.IntoClause != nil {
			return &pg_query.CreateTableAsStmt{Query: node, Into: stmt.IntoClause, IsSelectInto: true}
		}
	}
	return node.GetCreateTableAsStmt()
}

func (s *session) createTableAs(ctx context.Context, c command) (*result, error) {
	source, err := s.sourceOf(ctx, c)
	if err != nil {
		return nil, err
	}
	return s.attempt(ctx, func(st *statement) (*result, error) {
		insert, err := st.defineTableAs(c, source)
		if insert == nil && tableAs(c.Node).Objtype == pg_query.ObjectType_OBJECT_MATVIEW {
			return tagged("CREATE MATERIALIZED VIEW", err)
		} else if insert == nil {
			return tagged("CREATE TABLE AS", err)
		}
		rows, err := st.write(insert)
		return tagged(countedTag("SELECT", rows), err)
	})
}

// sourceOf returns the query of a CREATE TABLE AS or an EXECUTE, and any other command as it is.
func (s *session) sourceOf(ctx context.Context, c command) (command, error) {
	stmt := tableAs(c.Node)
	if stmt == nil {
		return s.resolve(ctx, c)
	}
	source, err := s.resolve(ctx, c.inner(stmt.Query))
	if err == nil && (source.Node.GetSelectStmt() == nil || !stmt.IsSelectInto && tableAs(source.Node) != nil) {
		err = pgerr.New(pgerr.SyntaxError, "CREATE TABLE AS needs a SELECT without INTO")
	}
	return source, err
}

// defineTableAs makes the table of a CREATE TABLE AS, and returns the query that fills it, or nil if none is to.
func (st *statement) defineTableAs(c, source command) (*plan.Query, error) {
	query, err := st.binder(source).Bind(source.Node)
	if err != nil {
		return nil, source.locate(err)
	}
	stmt := tableAs(c.Node)
	var table *schema.Table
	r := st.ddl(c)
	err = r.Following(func() (err error) {
		table, err = r.CreateTableAs(stmt, query.Results)
		return err
	})
	if err != nil || table == nil || stmt.Into.SkipData {
		return nil, err
	}
	return sqlfront.InsertInto(table, query), nil
}
