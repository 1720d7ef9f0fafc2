// Package importer loads files and folders into a running server, creating their tables if need be.
//
// Package infer reads each table's files whole before anything is decided. The rows then go through COPY, in one transaction.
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

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Job is one import.
type Job struct {
	Paths []string
	// Table, spelled as in SQL, takes all the files. Otherwise each path goes to a table of its own name.
	Table               string
	PartitionBy, SortBy []string
	// Options says how to read the files. Its given columns are those of a new table whose types are not to be inferred.
	infer.Options

	In io.Reader
	// Out takes the definitions and the counts, and Notes what was assumed. ShowProgress draws a bar there too.
	Out, Notes   io.Writer
	ShowProgress bool

	ctx      context.Context
	cleanups []func() error
	cache    *columnstore.Cache
	bar      *progressbar.ProgressBar
}

// Run loads all the files or none. With a nil conn it only checks them, and prints the definitions.
func (j *Job) Run(ctx context.Context, conn *pgconn.PgConn) (err error) {
	j.ctx, j.Note = ctx, j.note
	defer func() {
		j.endProgress()
		for _, cleanup := range j.cleanups {
			err = errors.Join(err, cleanup())
		}
	}()
	tables, err := j.tables()
	if err != nil {
		return err
	}
	statements := []string{"BEGIN"}
	if j.DateOrder != nil {
		// It decides the spellings that only the server reads, as within an array.
		statements = append(statements, "SET LOCAL datestyle = "+[...]string{types.MDY: "mdy", types.DMY: "dmy", types.YMD: "ymd"}[*j.DateOrder])
	}
	for _, t := range tables {
		if err := t.inspect(conn); err != nil {
			return err
		}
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
	if conn != nil {
		return j.load(conn, statements, tables)
	}
	for _, t := range tables {
		if len(j.Given) > 0 {
			err = errors.Join(err, t.send(t.contents, io.Discard))
		}
	}
	return err
}

// tables finds the files of each path, and where they go.
func (j *Job) tables() (tables []*table, _ error) {
	for _, path := range j.Paths {
		name, err := j.tableFor(path)
		if err != nil {
			return nil, err
		}
		at := slices.IndexFunc(tables, func(t *table) bool { return t.name == name })
		if at < 0 {
			at, tables = len(tables), append(tables, &table{Job: j, name: name})
		}
		inputs, err := j.inputs(path)
		if err != nil {
			return nil, err
		}
		tables[at].inputs = append(tables[at].inputs, inputs...)
	}
	return tables, nil
}

func (j *Job) tableFor(path string) (string, error) {
	if j.Table != "" {
		return QuoteTable(j.Table)
	}
	if name := tableName(path); path != StandardInput && name != "" {
		return types.QuoteIdentifier(name), nil
	}
	return "", fmt.Errorf("no table can be named after %q; pass --table", path)
}

// QuoteTable keeps nothing of the value of --table but the table that it names.
func QuoteTable(name string) (string, error) {
	parts, ok := types.SplitIdentifiers(name, '.')
	if !ok || len(parts) == 0 || len(parts) > 2 {
		return "", fmt.Errorf("--table %s is neither TABLE nor SCHEMA.TABLE; put a name with spaces or dots in double quotes", name)
	}
	for i, part := range parts {
		parts[i] = types.QuoteIdentifier(part)
	}
	return strings.Join(parts, "."), nil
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
		if err := t.load(conn); err != nil {
			return fmt.Errorf("%w; nothing was loaded", err)
		}
		for _, count := range t.contents.Counts() {
			fmt.Fprintf(&report, "-- loaded %d rows into %s from %q\n", count.Rows, t.name, count.File)
		}
	}
	if err := conn.Exec(j.ctx, "COMMIT").Close(); err != nil {
		return err
	}
	_, err := io.WriteString(j.Out, report.String())
	return err
}

func (j *Job) note(note string) {
	if j.bar != nil {
		_ = j.bar.Clear() // it is drawn again at the next step
	}
	fmt.Fprintf(j.Notes, "note: %s\n", note)
}

// startProgress begins a bar, which advance moves towards total.
func (j *Job) startProgress(task string, total int64) {
	if j.ShowProgress {
		j.bar = progressbar.NewOptions64(max(1, total), progressbar.OptionSetDescription(task), progressbar.OptionSetWriter(j.Notes),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
	}
}

func (j *Job) advance(by int64) {
	if j.bar != nil {
		_ = j.bar.Add64(by) // a terminal that cannot be drawn on is no reason to stop
	}
}

func (j *Job) endProgress() {
	if j.bar != nil {
		_, j.bar = j.bar.Close(), nil
	}
}
