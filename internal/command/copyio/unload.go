package copyio

import (
	"bufio"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Query returns the query whose rows a COPY TO writes, and the table that it names, if any.
func (c *Command) Query(catalog schema.Catalog) (*pg_query.Node, types.OID, error) {
	if c.Stmt.Query != nil {
		return c.Stmt.Query, 0, nil
	}
	table, names, _, err := c.columns(catalog)
	if err != nil {
		return nil, 0, err
	}
	query := &pg_query.SelectStmt{Op: pg_query.SetOperation_SETOP_NONE, FromClause: []*pg_query.Node{{Node: &pg_query.Node_RangeVar{RangeVar: c.Stmt.Relation}}}}
	for _, name := range names {
		column := pg_query.MakeColumnRefNode([]*pg_query.Node{pg_query.MakeStrNode(name)}, -1)
		query.TargetList = append(query.TargetList, pg_query.MakeResTargetNodeWithVal(column, -1))
	}
	return &pg_query.Node{Node: &pg_query.Node_SelectStmt{SelectStmt: query}}, table.OID, nil
}

// Result is the rows of a query.
type Result struct {
	Names []string
	Types []types.Type
	// Env says how values are written as text.
	Env *types.Env
	// Read gives emit every row, and returns how many there were.
	Read func(emit func(*vector.Batch) error) (int64, error)
	// Preview shows every row to see, and keeps them for Read.
	Preview func(see func(*vector.Batch)) error
}

type batchWriter interface {
	Write(*vector.Batch) error
	Finish() error
}

// Unload writes a result where a COPY TO says, and returns the number of rows.
func (c *Command) Unload(ctx context.Context, result Result, budget *memory.Budget, task *progress.Task) (rows int64, _ error) {
	format, err := NewFormat(To, c.options(), result.Names)
	if err != nil {
		return 0, err
	}
	drain := func(writer batchWriter) (err error) {
		rows, err = result.Read(func(batch *vector.Batch) error {
			task.RowsWritten.Add(int64(batch.Rows))
			return writer.Write(batch)
		})
		if err != nil {
			return err
		}
		return writer.Finish()
	}
	write := func(out io.Writer) error {
		writer, err := NewWriter(task.CountWrites(out), format, result.Env, result.Names)
		if err != nil {
			return err
		}
		return drain(writer)
	}
	if format.Parquet {
		chosen, err := chooseParquetTypes(result)
		if err != nil {
			return 0, err
		}
		write = func(out io.Writer) error {
			writer, err := NewParquetWriter(task.CountWrites(out), format, chosen, result.Env, budget, c.Notify)
			if err != nil {
				return err
			}
			defer writer.Close()
			return drain(writer)
		}
	}
	err = c.send(ctx, format, len(result.Names), write)
	return rows, err
}

// chooseParquetTypes runs the query to its end, if the file's types depend on the values.
func chooseParquetTypes(result Result) (*ParquetTypes, error) {
	chosen, err := NewParquetTypes(result.Names, result.Types)
	if err == nil && chosen.DependsOnValues() {
		err = result.Preview(chosen.See)
	}
	return chosen, err
}

func (c *Command) send(ctx context.Context, format *Format, columns int, write func(io.Writer) error) error {
	if c.Stmt.Filename == "" {
		out := c.Client.CopyOut(ctx, format.Binary, columns)
		if err := write(out); err != nil {
			return err
		}
		return out.Close()
	}
	file, err := c.Files.Resolve(c.Stmt.Filename)
	if err != nil {
		return err
	}
	if file.IsRemote() {
		// A bucket would take an object of a folder's name, which then hides the folder. The keys may allow nothing but writing.
		if found, _ := file.Stat(ctx); found.Folder || strings.HasSuffix(c.Stmt.Filename, "/") {
			return pgerr.New(pgerr.WrongObjectType, `"%s" is a folder`, c.Stmt.Filename).WithHint("Name a file within it.")
		}
	}
	durability := objstore.Batched
	if !format.Parquet {
		durability = objstore.Volatile
		c.noteMisleadingName()
	}
	// The file appears only when it is whole: the query may be reading the old one.
	return file.Write(ctx, durability, func(out io.Writer) error {
		buffered := bufio.NewWriter(out)
		if err := write(buffered); err != nil {
			return err
		}
		return buffered.Flush()
	})
}

// The endings of names that promise a compressed file, and the formats that others promise.
var (
	compressedEndings = []string{".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz", ".lz4", ".zip"}
	formatByEnding    = map[string]string{".parquet": "parquet", ".parq": "parquet", ".pq": "parquet", ".csv": "csv"}
)

// noteMisleadingName tells the user if the name of the file promises what the options do not ask for. As in
// PostgreSQL, the name decides nothing.
func (c *Command) noteMisleadingName() {
	path := c.Stmt.Filename
	name := strings.ToLower(path)
	if ending := filepath.Ext(name); slices.Contains(compressedEndings, ending) {
		name = strings.TrimSuffix(name, ending)
		c.Notify(pgerr.Notice, pgerr.New(pgerr.SuccessfulCompletion, `file "%s" is not compressed, whatever its name`, path).
			WithHint("COPY compresses only with (FORMAT parquet, COMPRESSION zstd). For compressed text, use winnow export."))
	}
	named := slices.ContainsFunc(c.options(), func(o Option) bool { return o.Name == "format" })
	if promised := formatByEnding[filepath.Ext(name)]; promised != "" && !named {
		c.Notify(pgerr.Notice, pgerr.New(pgerr.SuccessfulCompletion, `file "%s" is written in the text format, since no FORMAT is given`, path).
			WithHint("Add the option (FORMAT %s).", promised))
	}
}
