package engine

import (
	"context"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/copyio"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func (s *session) copy(ctx context.Context, c command, stmt *pg_query.CopyStmt) (*result, error) {
	if stmt.IsProgram {
		return nil, pgerr.Unsupported("COPY with PROGRAM").WithHint(`psql's \copy runs the program on the client.`)
	}
	if stmt.Query.GetMergeStmt() != nil {
		return nil, pgerr.New(pgerr.FeatureNotSupported, "MERGE not supported in COPY")
	}
	if namesBackup(stmt) {
		return s.backup(ctx, stmt)
	}
	copying := &copyio.Command{Stmt: stmt, Client: s.client, Files: serverFiles{s}, Notify: s.notify}
	if stmt.IsFrom {
		return s.attempt(ctx, func(st *statement) (*result, error) {
			rows, err := st.copyFrom(copying)
			return tagged(countedTag("COPY", rows), err)
		})
	}
	rows, err := s.copyTo(ctx, c, copying)
	return tagged(countedTag("COPY", rows), err)
}

func (st *statement) copyFrom(copying *copyio.Command) (int64, error) {
	load := &copyio.Load{
		Command: copying, Binder: st.binder(command{}), Env: st.storage.Env, Scan: st.storage.InputSource,
		Cache: st.storage.Cache, Workers: st.Settings().Workers, Temp: st.DB().Temp(),
	}
	defer load.Close()
	query, err := load.Bind()
	if err != nil {
		return 0, err
	}
	st.loading = load.Progress
	defer st.session.showProgress(st.loading)()
	return st.write(query)
}

func (s *session) copyTo(ctx context.Context, c command, copying *copyio.Command) (int64, error) {
	st := s.newStatement(ctx)
	query, table, err := copying.Query(&st.catalog)
	st.closeUnread()
	if err != nil {
		return 0, err
	}
	task := &progress.Task{Command: progress.CopyTo, Table: table, File: copying.Stmt.Filename != ""}
	defer s.showProgress(task)()
	r, err := s.startQuery(ctx, c.inner(query))
	if err != nil {
		return 0, err
	}
	defer r.close()
	if r.columns == nil {
		return 0, pgerr.New(pgerr.FeatureNotSupported, "COPY query must have a RETURNING clause")
	}
	rows := copyio.Result{
		Types: columnTypes(r.columns), Env: s.formatOf(r),
		Read:    func(emit emitter) (int64, error) { return r.rows.read(ctx, allRows, emit) },
		Preview: func(see func(*vector.Batch)) error { return s.detachSeeing(ctx, r, see) },
	}
	for _, column := range r.columns {
		rows.Names = append(rows.Names, column.Name)
	}
	return copying.Unload(ctx, rows, s.engine.memory, task)
}

// serverFiles are the files that a session may name in COPY. It implements copyio.Files.
type serverFiles struct{ session *session }

func (f serverFiles) authorize() error {
	if err := f.session.rights().RequireSuperuser("use a file on the server"); err != nil {
		return pgerr.From(err).WithHint(`Anyone can use psql's \copy, which reads and writes the client's files.`)
	}
	return nil
}

func (f serverFiles) Resolve(path string) (objstore.Ref, error) {
	if err := f.authorize(); err != nil {
		return objstore.Ref{}, err
	}
	return f.session.engine.paths.Resolve(path)
}

func (f serverFiles) Lake() (*lake.Store, error) { return f.session.engine.locations, f.authorize() }
