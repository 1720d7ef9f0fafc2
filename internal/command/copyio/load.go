package copyio

import (
	"context"
	"crypto/rand"
	"io"
	"sync"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/table/modify"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// Load is one run of a COPY FROM. It must be closed.
type Load struct {
	*Command
	Binder *sqlfront.Binder
	Env    *expr.Env
	// Scan returns a source of the rows in some files.
	Scan    func(*schema.Table, *snapshot.Table) plan.Source
	Cache   *columnstore.Cache
	Workers int
	// Temp is a folder for Parquet that the client sends.
	Temp objstore.Ref
	// Progress is set by Bind.
	Progress *progress.Task

	file *objstore.Stream
	// received is the temporary file, if there is one.
	received *objstore.Ref
}

// Bind returns the plan of the load. The client is asked for its data only when the plan runs, by
// when the table is locked and nothing can ask for a retry.
func (l *Load) Bind() (*plan.Query, error) {
	table, names, positions, err := l.columns(l.Binder.Catalog)
	if err != nil {
		return nil, err
	}
	format, err := NewFormat(From, l.options(), names)
	if err != nil {
		return nil, err
	}
	l.Progress = &progress.Task{Command: progress.CopyFrom, Table: table.OID, File: l.Stmt.Filename != "", Filtered: l.Stmt.WhereClause != nil}
	columns := make([]Column, len(positions))
	for i, position := range positions {
		stored := table.Columns[position]
		columns[i] = Column{Name: stored.Name, Type: stored.Type}
		if format.UsesDefaults() {
			columns[i].Default = l.defaultOf(stored)
		}
		if stored.NotNull && l.Stmt.WhereClause == nil {
			columns[i].NullError = modify.NullViolation(table, position)
		}
	}
	var input plan.Source = &parquetSource{load: l, columns: columns}
	if !format.Parquet {
		stream, err := l.stream(format.Binary, len(columns))
		if err != nil {
			return nil, err
		}
		input = &Source{Format: format, Table: table.Name, Columns: columns, Input: stream, Progress: l.Progress}
	}
	return l.Binder.BindCopyFrom(table, positions, input, l.Stmt.WhereClause)
}

// stream opens the file, if there is one, and returns the function that starts the input.
func (l *Load) stream(binary bool, columns int) (func() (io.Reader, error), error) {
	if l.Stmt.Filename == "" {
		return func() (io.Reader, error) { return l.Client.CopyIn(l.Env.Context, binary, columns) }, nil
	}
	named, err := l.Files.Resolve(l.Stmt.Filename)
	if err != nil {
		return nil, err
	}
	file, err := named.Stream(l.Env.Context)
	if err != nil {
		return nil, err
	}
	l.file = file
	l.Progress.TotalBytes.Store(file.Size)
	return func() (io.Reader, error) { return file, nil }, nil
}

// parquetInput returns the path to read, and the store under which it is allowed.
func (l *Load) parquetInput(columns int) (*lake.Store, string, error) {
	if l.Stmt.Filename != "" {
		store, err := l.Files.Lake()
		return store, l.Stmt.Filename, err
	}
	// Parquet is read from its end, so the client's stream must first become a file.
	input, err := l.Client.CopyIn(l.Env.Context, true, columns)
	if err != nil {
		return nil, "", err
	}
	l.received = new(l.Temp.Join("copy-" + rand.Text()))
	err = l.received.Write(l.Env.Context, objstore.Volatile, func(out io.Writer) error {
		_, err := io.Copy(out, l.Progress.CountReads(input))
		return err
	})
	resolve := func(string) (objstore.Ref, error) { return *l.received, nil }
	return lake.NewStore(l.received.Store, resolve, l.Cache), l.received.Name(), err
}

// defaultOf returns a function that computes a column's default, or nil if it has none.
func (l *Load) defaultOf(column schema.Column) func() (types.Value, error) {
	if column.Default.IsZero() {
		return nil
	}
	compile := sync.OnceValues(func() (*expr.Expr, error) { return l.Binder.CompileExpr(column.Default, nil, nil, column.Type) })
	return func() (types.Value, error) {
		e, err := compile()
		if err != nil {
			return types.Null, err
		}
		return expr.Evaluate(l.Env, e)
	}
}

// Close lets go of the input.
func (l *Load) Close() {
	if l.file != nil {
		l.file.Close()
	}
	if l.received != nil {
		_ = l.received.Delete(context.WithoutCancel(l.Env.Context)) // failing that, the next start empties the folder
	}
}
