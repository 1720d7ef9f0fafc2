package engine

import (
	"context"
	"crypto/rand"
	"io"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/command/copyio"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/table/progress"
)

// parquetSource returns the input of a COPY FROM in Parquet, and a function to call once it has been read.
func (st *statement) parquetSource(stmt *pg_query.CopyStmt, columns []copyio.Column) (_ plan.Source, done func()) {
	received := st.DB().Temp().Join("copy-" + rand.Text())
	source := &copyio.ParquetSource{Access: &st.Access, Columns: columns, Listed: len(stmt.Attlist) > 0}
	source.Input = func() (*lake.Store, string, error) {
		if stmt.Filename != "" {
			return st.Locations, stmt.Filename, st.Rights().RequireSuperuser("use a file on the server")
		}
		// Parquet is read from its end, so the client's stream must first become a file.
		input, err := st.session.client.CopyIn(st.env.Context, true, len(columns))
		if err != nil {
			return nil, "", err
		}
		err = received.Write(st.env.Context, objstore.Volatile, func(out io.Writer) error {
			_, err := io.Copy(out, st.loading.CountReads(input))
			return err
		})
		resolve := func(string) (objstore.Ref, error) { return received, nil }
		return lake.NewStore(received.Store, resolve, st.Cache), received.Name(), err
	}
	return source, func() { _ = received.Delete(context.WithoutCancel(st.env.Context)) } // failing that, the next start empties the folder
}

// parquetWriter returns the function that writes a result as Parquet. If the file's types depend on the values,
// it first runs the query to its end.
func (s *session) parquetWriter(ctx context.Context, r *result, format *copyio.Format, names []string, task *progress.Task) (func(io.Writer) (int64, error), error) {
	chosen, err := copyio.NewParquetTypes(names, columnTypes(r.columns))
	if err != nil {
		return nil, err
	}
	if chosen.DependsOnValues() {
		if err := s.detachSeeing(ctx, r, chosen.See); err != nil {
			return nil, err
		}
	}
	return func(out io.Writer) (int64, error) {
		writer, err := copyio.NewParquetWriter(task.CountWrites(out), format, chosen, s.formatOf(r), s.engine.memory, s.notify)
		if err != nil {
			return 0, err
		}
		defer writer.Close()
		rows, err := r.rows.read(ctx, allRows, countRows(task, writer.Write))
		if err != nil {
			return 0, err
		}
		return rows, writer.Finish()
	}, nil
}
