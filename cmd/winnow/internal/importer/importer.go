// Package importer is winnow import: it finds the files under some paths, and has package ingest load them over a connection.
package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/command/ingest"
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

	cleanups []func() error
}

// Run loads all the files or none. With a nil conn it only checks them, and prints the definitions.
func (j *Job) Run(ctx context.Context, conn *pgconn.PgConn) (err error) {
	temp, err := objstore.NewLocal(os.TempDir())
	if err != nil {
		return err
	}
	screen := &terminal{out: j.Notes, showsProgress: j.ShowProgress}
	j.Note = screen.note
	load := &ingest.Job{Options: j.Options, PartitionBy: j.PartitionBy, SortBy: j.SortBy, Temp: temp.At(""), Progress: screen}
	j.cleanups = append(j.cleanups, load.Close)
	defer func() {
		for _, cleanup := range j.cleanups {
			err = errors.Join(err, cleanup())
		}
	}()
	var server ingest.Server
	if conn != nil {
		server = connection{conn}
	}
	if err := j.addPaths(load); err != nil {
		return err
	}
	if err := load.Inspect(ctx, server); err != nil {
		return err
	}
	for _, t := range load.Tables {
		if !t.Exists {
			fmt.Fprintf(j.Out, "%s;\n", t.Definition)
		}
	}
	if conn == nil {
		return load.Check()
	}
	if err := load.Load(server); err != nil {
		return err
	}
	for _, t := range load.Tables {
		for _, count := range t.Contents.Counts() {
			if _, err := fmt.Fprintf(j.Out, "-- loaded %d rows into %s from %q\n", count.Rows, t.Name, count.File); err != nil {
				return err
			}
		}
	}
	return nil
}

// addPaths finds the files of each path, and where they go.
func (j *Job) addPaths(load *ingest.Job) error {
	for _, path := range j.Paths {
		name, err := j.tableFor(path)
		if err != nil {
			return err
		}
		inputs, err := j.inputs(path)
		if err != nil {
			return err
		}
		load.Add(name, inputs...)
	}
	return nil
}

func (j *Job) tableFor(path string) (string, error) {
	if j.Table != "" {
		return ingest.QuoteTable(j.Table)
	}
	if name := ingest.TableFor(filepath.Base(path)); path != StandardInput && name != "" {
		return name, nil
	}
	return "", fmt.Errorf("no table can be named after %q; pass --table", path)
}
