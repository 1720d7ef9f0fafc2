// Package filetable makes tables of the files that read_parquet and read_csv name.
//
// Such a table is a foreign one that is in no catalog. That of read_parquet needs nothing more than its definition: it is
// listed, pruned and scanned as any other. That of read_csv has a source of its own, over package infer.
//
// The files are read as the query is bound, since they give its columns, and so the role is checked first. A view keeps
// the definition. Binding it reads nothing, and its files are opened only once its reader and its owner have been checked.
package filetable

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/sqlfront"
)

// Caller is whoever runs a statement.
type Caller interface {
	Rights() auth.Rights
}

// Files implements [sqlfront.Files] for one statement.
type Files struct {
	Caller  Caller
	Storage *rows.Access
}

// Authorize refuses a role that may not name files.
func Authorize(rights auth.Rights, function string) error {
	if err := rights.RequireSuperuser("read files on the server with " + function); err != nil {
		return pgerr.From(err).WithHint("A superuser can grant SELECT on a foreign table, or on a view that the superuser owns.")
	}
	return nil
}

// Define implements [sqlfront.Files].
func (f Files) Define(call sqlfront.FileCall) error {
	table := call.Table
	if err := Authorize(f.Caller.Rights(), table.Name); err != nil {
		return err
	}
	path, err := expr.Evaluate(f.Storage.Env, call.Path)
	if err != nil {
		return err
	}
	if path.Null {
		return pgerr.New(pgerr.NullValueNotAllowed, "the path of %s cannot be null", table.Name)
	}
	if table.Location = path.Bytes; table.Name == sqlfront.ReadCSV {
		err = f.defineCSV(call)
	} else {
		err = f.defineParquet(call)
	}
	if errors.Is(err, fs.ErrNotExist) && strings.ContainsAny(table.Location, "*?[") {
		return pgerr.From(err).WithHint("A path is not a pattern. Name the folder, and all the files under it are read.")
	}
	return err
}

// Recall implements [sqlfront.Files].
func (f Files) Recall(call sqlfront.FileCall) error {
	if call.Table.Name != sqlfront.ReadCSV {
		return nil
	}
	options, err := readOptions(f.Storage.Env, call.Options)
	if err == nil {
		f.attachCSV(call.Table, options)
	}
	return err
}

func (f Files) workers() int { return f.Storage.Statement.Settings().Workers }

func (f Files) defineParquet(call sqlfront.FileCall) error {
	table := call.Table
	if len(call.Options) > 0 {
		return pgerr.New(pgerr.UndefinedFunction, "%s has no argument %q", table.Name, call.Options[0].Name).
			WithHint("It takes only a path. Folders named key=value always give columns, and columns are matched by name.")
	}
	survey, err := f.Storage.Locations.Survey(f.Storage.Env.Context, table.Location, f.workers())
	if err != nil {
		return err
	}
	f.Storage.AttachSurveyed(table, survey)
	return survey.Complete(table, f.Storage.Notify)
}
