package engine

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/command/copyio"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/table/progress"
)

// parquetSource returns the input of a COPY FROM in Parquet, and a function to call once it has been read.
func (st *statement) parquetSource(stmt *pg_query.CopyStmt, columns []copyio.Column) (_ plan.Source, done func()) {
	var received string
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
		file, err := os.CreateTemp(st.DB().TempDir(), "copy-")
		if err != nil {
			return nil, "", err
		}
		received = file.Name()
		_, err = io.Copy(file, st.loading.CountReads(input))
		resolve := func(path string) (string, string, error) { return filepath.Dir(path), filepath.Base(path), nil }
		return lake.NewStore("", resolve, st.Cache), received, errors.Join(err, file.Close())
	}
	return source, func() {
		if received != "" {
			_ = os.Remove(received) // failing that, the next start empties the folder
		}
	}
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

// copyToParquetFile never leaves half a file, which no program could read. The query may be reading the old one.
func (s *session) copyToParquetFile(path string, write func(io.Writer) (int64, error)) (rows int64, err error) {
	if err := s.rights().RequireSuperuser("use a file on the server"); err != nil {
		return 0, err
	}
	err = s.engine.paths.replace(path, func(out io.Writer) (err error) {
		rows, err = write(out)
		return err
	})
	return rows, err
}
