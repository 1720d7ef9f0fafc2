// Package ingest loads files into tables, and makes the tables that are missing. It is the work of winnow import, and of the console's.
//
// Package infer reads each table's files whole before anything is decided. The rows then go through COPY, in one transaction.
// All that it does is SQL, so it has the rights of the session that it is given. Messages name options as the command's flags.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Server is a session. Each method takes one statement, and refuses more.
type Server interface {
	// Describe returns the columns of a query, or false if it names a table that is missing.
	Describe(ctx context.Context, query string) (columns []infer.Column, found bool, err error)
	Exec(ctx context.Context, sql string) error
	// CopyFrom runs a COPY FROM STDIN, and returns how many rows it took.
	CopyFrom(ctx context.Context, sql string, input io.Reader) (int64, error)
}

// Progress is told of one task after another. Advance may be called by several goroutines at once.
type Progress interface {
	Start(task string, total int64)
	Advance(by int64)
	End()
}

// Job is one import. It must be closed.
type Job struct {
	// Options says how to read the files. Its given columns are those of a new table whose types are not to be inferred.
	infer.Options
	PartitionBy, SortBy []string
	// Renamed gives columns of a new table other names than those from the files.
	Renamed map[string]string
	// Temp is a folder for copies of Parquet that is compressed or has no Input.File. MaxCopyBytes, unless zero, bounds them all.
	Temp         objstore.Ref
	MaxCopyBytes int64
	Progress     Progress

	// Tables are in the order in which they were first added.
	Tables []*Table

	ctx         context.Context
	copies      []objstore.Ref
	copiedBytes int64
	cache       *columnstore.Cache
}

// Add sends some files to a table, whose name is spelled as in SQL.
func (j *Job) Add(table string, inputs ...Input) {
	at := slices.IndexFunc(j.Tables, func(t *Table) bool { return t.Name == table })
	if at < 0 {
		at, j.Tables = len(j.Tables), append(j.Tables, &Table{job: j, Name: table})
	}
	j.Tables[at].inputs = append(j.Tables[at].inputs, inputs...)
}

// Inspect reads all the files, and changes nothing. With a nil server every table is taken to be new.
// The context also covers the calls that follow.
func (j *Job) Inspect(ctx context.Context, server Server) (err error) {
	j.ctx = ctx
	for _, t := range j.Tables {
		if err = t.inspect(server); err == nil && !t.Exists {
			t.Definition, err = t.definition()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Check finds the values that do not fit the types that were given, which Inspect does not look for.
func (j *Job) Check() (err error) {
	for _, t := range j.Tables {
		if len(j.Given) > 0 {
			err = errors.Join(err, t.send(t.Contents, io.Discard))
		}
	}
	return err
}

// Load loads all the files that were inspected, or none. After an error the caller must roll back.
func (j *Job) Load(server Server) error {
	statements := []string{"BEGIN"}
	if j.DateOrder != nil {
		// It decides the spellings that only the server reads, as within an array.
		statements = append(statements, "SET LOCAL datestyle = "+[...]string{types.MDY: "mdy", types.DMY: "dmy", types.YMD: "ymd"}[*j.DateOrder])
	}
	for _, t := range j.Tables {
		if !t.Exists {
			statements = append(statements, t.Definition)
		}
	}
	for _, sql := range statements {
		if err := server.Exec(j.ctx, sql); err != nil {
			return err
		}
	}
	for _, t := range j.Tables {
		if err := t.load(server); err != nil {
			return fmt.Errorf("%w; nothing was loaded", err)
		}
	}
	return server.Exec(j.ctx, "COMMIT")
}

// Close removes the job's temporary files.
func (j *Job) Close() (err error) {
	for _, file := range j.copies {
		err = errors.Join(err, file.Delete(context.WithoutCancel(j.ctx)))
	}
	return err
}

// TableFor names a table after a file or a folder, without its extensions. It returns nothing if that leaves no name.
func TableFor(baseName string) string {
	stem, _ := infer.Extension(baseName)
	if name := infer.CleanName(strings.Trim(stem, "./")); name != "" {
		return types.QuoteIdentifier(name)
	}
	return ""
}

// QuoteTable keeps nothing of the value of --table but the table that it names.
func QuoteTable(name string) (string, error) {
	parts, ok := types.SplitIdentifiers(name, '.')
	if !ok || len(parts) == 0 || len(parts) > 2 {
		return "", pgerr.New(pgerr.InvalidName, "--table %s is neither TABLE nor SCHEMA.TABLE; put a name with spaces or dots in double quotes", name)
	}
	for i, part := range parts {
		parts[i] = types.QuoteIdentifier(part)
	}
	return strings.Join(parts, "."), nil
}
