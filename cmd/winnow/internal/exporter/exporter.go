// Package exporter writes the rows of a query to a file, or to a folder with a key=value folder for each partition.
//
// The query runs once, in a read-only transaction. What is written gets its name only when it is whole.
package exporter

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// StandardOutput is the path that stands for it.
const StandardOutput = "-"

// Job is one export.
type Job struct {
	Query, Path string
	// Format, unless empty, stands for the path's extension.
	Format                 string
	PartitionBy            []string
	Overwrite, Spreadsheet bool
	// Out takes the count, or else the rows for StandardOutput.
	Out, Notes io.Writer
}

// session makes the text of a value the same whatever the role's settings.
const session = `BEGIN READ ONLY; SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = iso; SET LOCAL intervalstyle = postgres;
	SET LOCAL extra_float_digits = 1; SET LOCAL bytea_output = hex; SET LOCAL client_encoding = utf8`

// Run writes all the rows or nothing.
func (j *Job) Run(ctx context.Context, conn *pgconn.PgConn) error {
	name, err := j.parseName()
	if err != nil {
		return err
	}
	target, err := j.newTarget()
	if err != nil {
		return err
	}
	defer target.discard()
	if err := conn.Exec(ctx, session).Close(); err != nil {
		return err
	}
	description, err := conn.Prepare(ctx, "", j.Query, nil)
	if err != nil {
		return err
	}
	e := &export{Job: j, name: name, target: target}
	if err := e.describe(description.Fields); err != nil {
		return err
	}
	if err := e.run(conn.ExecPrepared(ctx, "", nil, nil, nil)); err != nil {
		return err
	}
	if err := conn.Exec(ctx, "COMMIT").Close(); err != nil {
		return err
	}
	if err := target.publish(); err != nil || j.Path == StandardOutput {
		return err
	}
	_, err = fmt.Fprintf(j.Out, "-- wrote %d rows to %q\n", e.rows, j.Path)
	return err
}

func (j *Job) note(format string, args ...any) { fmt.Fprintf(j.Notes, "note: "+format+"\n", args...) }

// column is a column of the query.
type column struct {
	infer.Column
	position int
}

// export is a job under way.
type export struct {
	*Job
	name   fileName
	target *target
	// keys name the folders, and columns go in the files.
	keys, columns []column
	format        format
	rows          int64
}

func (e *export) describe(fields []pgconn.FieldDescription) (err error) {
	for i, field := range fields {
		c := column{infer.Column{Name: field.Name, Type: types.Text}, i}
		if known, err := types.Lookup(types.OID(field.DataTypeOID)); err == nil {
			c.Type = known.WithMod(field.TypeModifier)
		}
		e.columns = append(e.columns, c)
	}
	for _, key := range e.PartitionBy {
		at := slices.IndexFunc(e.columns, func(c column) bool { return c.Name == key })
		if at < 0 {
			at = slices.IndexFunc(e.columns, func(c column) bool { return c.Name == infer.CleanName(key) })
		}
		if at < 0 {
			return fmt.Errorf("--partition-by names %q, which is no column of the rows, or names it twice", key)
		}
		e.keys = append(e.keys, e.columns[at])
		e.columns = slices.Delete(e.columns, at, at+1)
	}
	if len(e.columns) == 0 {
		return errors.New("no column is left to write")
	}
	e.format, err = e.newFormat()
	return err
}

// run writes the rows as they come, unless they must first be sorted into folders or all be seen.
func (e *export) run(result *pgconn.ResultReader) error {
	if len(e.keys) == 0 && !e.format.mustSee() {
		return e.writeFile("", func(write func(*vector.Batch) error) error {
			batch := vector.NewBatch(e.format.held())
			for result.NextRow() {
				if err := e.add(batch, result.Values()); err != nil {
					return err
				}
				if batch.Rows == vector.BatchRows || batch.Rows%64 == 0 && batch.Size() > maxPendingBytes {
					if err := write(batch); err != nil {
						return err
					}
					batch = vector.NewBatch(e.format.held())
				}
			}
			if _, err := result.Close(); err != nil {
				return err
			}
			return write(batch)
		})
	}
	s := newSpool(e.format)
	defer s.close()
	var folder []byte
	if len(e.keys) == 0 {
		s.part(nil) // no rows still make a file
	}
	for result.NextRow() {
		var err error
		if folder, err = e.appendFolder(folder[:0], result.Values()); err != nil {
			return err
		}
		part := s.part(folder)
		if len(s.parts) > maxFolders {
			return fmt.Errorf("--partition-by would make more than %d folders", maxFolders)
		}
		if err := errors.Join(e.add(part.pending, result.Values()), s.added(result.Values())); err != nil {
			return err
		}
	}
	if _, err := result.Close(); err != nil {
		return err
	}
	s.seePending()
	for _, part := range s.parts {
		file := ""
		if len(e.keys) > 0 {
			file = filepath.Join(part.folder, e.name.partFile())
		}
		if err := e.writeFile(file, func(write func(*vector.Batch) error) error { return s.each(part, write) }); err != nil {
			return err
		}
	}
	return nil
}

func (e *export) add(batch *vector.Batch, values [][]byte) error {
	for i, c := range e.columns {
		if values[c.position] == nil {
			batch.Columns[i].AppendNull()
		} else if err := (vector.Decoder{}).Append(batch.Columns[i], values[c.position]); err != nil {
			return fmt.Errorf("column %q: %w", c.Name, err)
		}
	}
	batch.Rows++
	e.rows++
	return nil
}

// writeFile makes one file within the target, of the batches that fill gives.
func (e *export) writeFile(within string, fill func(write func(*vector.Batch) error) error) error {
	return e.target.create(within, func(file io.Writer) error {
		compressed, err := e.name.compress(file)
		if err != nil {
			return err
		}
		out := bufio.NewWriterSize(compressed, 256<<10)
		w, err := e.format.start(out)
		if err == nil {
			err = fill(w.Write)
		}
		if err != nil {
			return err
		}
		return errors.Join(w.Finish(), out.Flush(), compressed.Close())
	})
}
