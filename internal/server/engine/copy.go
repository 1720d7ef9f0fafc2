package engine

import (
	"bufio"
	"context"
	"io"
	"slices"
	"sync"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/copyio"
	"github.com/winnowdb/winnow/internal/command/ddl"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/modify"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func (s *session) copy(ctx context.Context, c command, stmt *pg_query.CopyStmt) (*result, error) {
	if stmt.IsProgram {
		return nil, pgerr.Unsupported("COPY with PROGRAM").WithHint(`psql's \copy runs the program on the client.`)
	}
	if namesBackup(stmt) {
		return s.backup(ctx, stmt)
	}
	if stmt.IsFrom {
		return s.attempt(ctx, func(st *statement) (*result, error) {
			rows, err := st.copyFrom(stmt)
			return tagged(countedTag("COPY", rows), err)
		})
	}
	rows, err := s.copyTo(ctx, c, stmt)
	return tagged(countedTag("COPY", rows), err)
}

func copyOptions(stmt *pg_query.CopyStmt) []copyio.Option {
	options := make([]copyio.Option, len(stmt.Options))
	for i, node := range stmt.Options {
		given := node.GetDefElem()
		options[i] = copyio.Option{Name: given.Defname, Offset: given.Location}
		if list := given.Arg.GetList(); list != nil {
			options[i].Columns = ddl.Names(list.Items)
		} else if given.Arg != nil {
			options[i].Value = new(ddl.OptionText(given.Arg))
		}
	}
	return options
}

// copiedColumns returns the table of a COPY, and the names and positions of the columns that it lists.
func (st *statement) copiedColumns(stmt *pg_query.CopyStmt) (table *schema.Table, names []string, positions []int, err error) {
	if table, err = st.catalog.Lookup(ddl.RelationName(stmt.Relation)); err != nil {
		return nil, nil, nil, err
	}
	if table.Kind == schema.Foreign && stmt.IsFrom {
		return nil, nil, nil, pgerr.Unsupported("changing the rows of foreign table %q", table.Name)
	}
	if !table.HasFiles() {
		return nil, nil, nil, pgerr.New(pgerr.WrongObjectType, `cannot copy to or from "%s", which is not a table`, table.Name).
			WithHint("Try the COPY (SELECT ...) TO variant.")
	}
	if names = ddl.Names(stmt.Attlist); len(names) == 0 {
		for _, column := range table.Columns {
			names = append(names, column.Name)
		}
	}
	for _, name := range names {
		position, err := ddl.ColumnPosition(table, name)
		if err != nil {
			return nil, nil, nil, err
		}
		if slices.Contains(positions, position) {
			return nil, nil, nil, pgerr.New(pgerr.DuplicateColumn, `column "%s" specified more than once`, name)
		}
		positions = append(positions, position)
	}
	return table, names, positions, nil
}

// copyFrom asks for its input only once the table is locked, after which nothing can ask for a retry.
func (st *statement) copyFrom(stmt *pg_query.CopyStmt) (int64, error) {
	table, names, positions, err := st.copiedColumns(stmt)
	if err != nil {
		return 0, err
	}
	st.loading = &progress.Task{Command: progress.CopyFrom, Table: table.OID, File: stmt.Filename != "", Filtered: stmt.WhereClause != nil}
	defer st.session.showProgress(st.loading)()
	source := &copyio.Source{Table: table.Name, Progress: st.loading}
	if source.Format, err = copyio.NewFormat(copyio.From, copyOptions(stmt), names); err != nil {
		return 0, err
	}
	for _, position := range positions {
		column := copyio.Column{Name: table.Columns[position].Name, Type: table.Columns[position].Type}
		if source.Format.UsesDefaults() {
			column.Default = st.defaultOf(table.Columns[position])
		}
		if table.Columns[position].NotNull && stmt.WhereClause == nil {
			column.NullError = modify.NullViolation(table, position)
		}
		source.Columns = append(source.Columns, column)
	}
	source.Input = func() (io.Reader, error) {
		return st.session.client.CopyIn(st.env.Context, source.Format.Binary, len(names))
	}
	var input plan.Source = source
	if source.Format.Parquet {
		var done func()
		input, done = st.parquetSource(stmt, source.Columns)
		defer done()
	} else if stmt.Filename != "" {
		named, err := st.session.serverFile(stmt.Filename)
		if err != nil {
			return 0, err
		}
		file, err := named.Stream(st.env.Context)
		if err != nil {
			return 0, err
		}
		defer file.Close()
		st.loading.TotalBytes.Store(file.Size)
		source.Input = func() (io.Reader, error) { return file, nil }
	}

	query, err := st.binder(command{}).BindCopyFrom(table, positions, input, stmt.WhereClause)
	if err != nil {
		return 0, err
	}
	p, err := st.plan(query)
	if err != nil {
		return 0, err
	}
	return st.run(p, nil, discardRows)
}

// defaultOf returns a function that computes a column's default, or nil if it has none.
func (st *statement) defaultOf(column schema.Column) func() (types.Value, error) {
	if column.Default == "" {
		return nil
	}
	compile := sync.OnceValues(func() (*expr.Expr, error) { return st.Compiler.CompileExpr(column.Default, nil, column.Type) })
	return func() (types.Value, error) {
		e, err := compile()
		if err != nil {
			return types.Null, err
		}
		return expr.Evaluate(st.Env, e)
	}
}

// copiedQuery returns the query whose rows a COPY TO writes, and the table that it names, if any.
func (s *session) copiedQuery(ctx context.Context, stmt *pg_query.CopyStmt) (*pg_query.Node, types.OID, error) {
	if stmt.Query != nil {
		return stmt.Query, 0, nil
	}
	st := s.newStatement(ctx)
	defer st.closeUnread()
	table, names, _, err := st.copiedColumns(stmt)
	if err != nil {
		return nil, 0, err
	}
	query := &pg_query.SelectStmt{Op: pg_query.SetOperation_SETOP_NONE, FromClause: []*pg_query.Node{{Node: &pg_query.Node_RangeVar{RangeVar: stmt.Relation}}}}
	for _, name := range names {
		column := pg_query.MakeColumnRefNode([]*pg_query.Node{pg_query.MakeStrNode(name)}, -1)
		query.TargetList = append(query.TargetList, pg_query.MakeResTargetNodeWithVal(column, -1))
	}
	return &pg_query.Node{Node: &pg_query.Node_SelectStmt{SelectStmt: query}}, table.OID, nil
}

func (s *session) copyTo(ctx context.Context, c command, stmt *pg_query.CopyStmt) (int64, error) {
	query, table, err := s.copiedQuery(ctx, stmt)
	if err != nil {
		return 0, err
	}
	task := &progress.Task{Command: progress.CopyTo, Table: table, File: stmt.Filename != ""}
	defer s.showProgress(task)()
	r, err := s.startQuery(ctx, c.inner(query))
	if err != nil {
		return 0, err
	}
	defer r.close()
	if r.columns == nil {
		return 0, pgerr.New(pgerr.FeatureNotSupported, "COPY query must have a RETURNING clause")
	}
	names := make([]string, len(r.columns))
	for i, column := range r.columns {
		names[i] = column.Name
	}
	format, err := copyio.NewFormat(copyio.To, copyOptions(stmt), names)
	if err != nil {
		return 0, err
	}
	write := func(out io.Writer) (int64, error) {
		writer, err := copyio.NewWriter(task.CountWrites(out), format, s.formatOf(r), names)
		if err != nil {
			return 0, err
		}
		rows, err := r.rows.read(ctx, allRows, countRows(task, writer.Write))
		if err != nil {
			return 0, err
		}
		return rows, writer.Finish()
	}
	if format.Parquet {
		if write, err = s.parquetWriter(ctx, r, format, names, task); err != nil {
			return 0, err
		}
		if stmt.Filename != "" {
			return s.copyToFile(ctx, stmt.Filename, objstore.Batched, write)
		}
	}
	if stmt.Filename != "" {
		return s.copyToFile(ctx, stmt.Filename, objstore.Volatile, write)
	}
	out := s.client.CopyOut(ctx, format.Binary, len(names))
	rows, err := write(out)
	if err != nil {
		return 0, err
	}
	return rows, out.Close()
}

// copyToFile never leaves half a file. The query may be reading the old one.
func (s *session) copyToFile(ctx context.Context, path string, durability objstore.Durability, write func(io.Writer) (int64, error)) (rows int64, err error) {
	file, err := s.serverFile(path)
	if err != nil {
		return 0, err
	}
	err = file.Write(ctx, durability, func(out io.Writer) (err error) {
		buffered := bufio.NewWriter(out)
		if rows, err = write(buffered); err != nil {
			return err
		}
		return buffered.Flush()
	})
	return rows, err
}
