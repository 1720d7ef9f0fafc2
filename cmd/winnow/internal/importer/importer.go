// Package importer loads CSV, TSV and Parquet files into a running server, creating their tables if need be.
//
// It reads a text file whole before it decides anything, so a late value widens a type and is never refused. A spelling
// that could mean two things is settled by the rest of the file, by an option, or not at all: then the error names the
// line, the value and the option. The rows go through COPY, in one transaction.
package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/schollz/progressbar/v3"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Job is one import. The zero value of an option leaves it to be inferred.
type Job struct {
	Paths []string
	// Table, spelled as in SQL, takes all the files. Otherwise each goes to a table of its own name.
	Table               string
	PartitionBy, SortBy []string
	// Types and SkipColumns name columns as the table will.
	Types       map[string]types.Type
	SkipColumns []string

	Encoding                                string
	Delimiter                               rune
	HeaderLine                              int
	NoHeader, NoQuotes, PadRows, KeepSpaces bool
	SkipFooter                              *int
	DecimalMark                             byte
	DateOrder                               *types.DateOrder
	// Nulls are values that mean NULL in every column.
	Nulls []string

	In io.Reader
	// Out takes the definitions and the counts, and Notes what was assumed. ShowProgress draws a bar there too.
	Out, Notes   io.Writer
	ShowProgress bool

	ctx      context.Context
	cleanups []func() error
}

// source is a file of some format.
type source interface {
	// inspect returns the columns. given says which have a type already.
	inspect(given func(name string) (types.Type, bool)) ([]column, error)
	// read gives the rows, for columns of the target types.
	read(targets []types.Type, emit func(*vector.Batch) error) error
}

type file struct {
	source
	name    string
	columns []column
}

// Run loads all the files or none. With a nil conn it only prints the definitions.
func (j *Job) Run(ctx context.Context, conn *pgconn.PgConn) (err error) {
	j.ctx = ctx
	defer func() {
		for _, cleanup := range j.cleanups {
			err = errors.Join(err, cleanup())
		}
	}()
	named := map[string]types.Type{}
	for name, t := range j.Types {
		named[cleanName(name)] = t
	}
	j.Types = named

	tables, err := j.inspect(conn)
	if err != nil {
		return err
	}
	statements := []string{"BEGIN"}
	for _, t := range tables {
		if t.exists {
			continue
		}
		definition, err := t.definition()
		if err != nil {
			return err
		}
		statements = append(statements, definition)
		fmt.Fprintf(j.Out, "%s;\n", definition)
	}
	if conn == nil {
		return nil
	}
	return j.load(conn, statements, tables)
}

func (j *Job) inspect(conn *pgconn.PgConn) (tables []*table, _ error) {
	for _, path := range j.Paths {
		name, err := j.tableFor(path)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(tables, func(t *table) bool { return t.name == name })
		if at < 0 {
			if at, tables = len(tables), append(tables, &table{Job: j, name: name}); conn != nil {
				err = tables[at].describe(conn)
			}
		}
		if err != nil {
			return nil, err
		}
		in, err := openInput(path, j.In)
		if err != nil {
			return nil, err
		}
		j.cleanups = append(j.cleanups, in.file.Close)
		f := &file{name: in.name}
		if f.source, err = j.open(in); err == nil {
			err = tables[at].inspect(f)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", in.name, err)
		}
		tables[at].files = append(tables[at].files, f)
	}
	return tables, nil
}

func (j *Job) tableFor(path string) (string, error) {
	if j.Table == "" {
		if name := tableName(path); path != StandardInput && name != "" {
			return types.QuoteIdentifier(name), nil
		}
		return "", fmt.Errorf("no table can be named after %q; pass --table", path)
	}
	parts, ok := types.SplitIdentifiers(j.Table, '.')
	if !ok || len(parts) == 0 || len(parts) > 2 {
		return "", fmt.Errorf("--table %s is neither TABLE nor SCHEMA.TABLE; put a name with spaces or dots in double quotes", j.Table)
	}
	for i, part := range parts {
		parts[i] = types.QuoteIdentifier(part)
	}
	return strings.Join(parts, "."), nil
}

func (j *Job) open(in *input) (source, error) {
	switch {
	case in.startsWith(parquetMagic):
		return openParquet(in, j)
	case in.startsWith(zipMagic):
		return nil, errors.New("this is a zip archive or a workbook; unpack it, or save the sheet as CSV")
	}
	return openText(in, j)
}

func (j *Job) load(conn *pgconn.PgConn, statements []string, tables []*table) error {
	for _, sql := range statements {
		// The extended protocol takes one statement only, whatever --partition-by holds.
		if _, err := conn.ExecParams(j.ctx, sql, nil, nil, nil, nil).Close(); err != nil {
			return err
		}
	}
	var report strings.Builder
	for _, t := range tables {
		for _, f := range t.files {
			rows, err := t.copy(conn, f)
			if err != nil {
				return fmt.Errorf("%s: %w; nothing was loaded", f.name, err)
			}
			fmt.Fprintf(&report, "-- loaded %d rows into %s from %q\n", rows, t.name, f.name)
		}
	}
	if err := conn.Exec(j.ctx, "COMMIT").Close(); err != nil {
		return err
	}
	_, err := io.WriteString(j.Out, report.String())
	return err
}

func (j *Job) skips(name string) bool {
	return slices.ContainsFunc(j.SkipColumns, func(skipped string) bool { return cleanName(skipped) == name })
}

func (j *Job) note(file, format string, args ...any) {
	fmt.Fprintf(j.Notes, "note: %s: %s\n", file, fmt.Sprintf(format, args...))
}

func (j *Job) progress(task string, bytes int64) *progressbar.ProgressBar {
	return progressbar.NewOptions64(max(1, bytes),
		progressbar.OptionSetDescription(task), progressbar.OptionSetWriter(j.Notes), progressbar.OptionSetVisibility(j.ShowProgress),
		progressbar.OptionShowBytes(true), progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
}
