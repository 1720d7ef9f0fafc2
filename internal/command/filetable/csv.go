package filetable

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/sqlfront"
)

// csvSource is the rows of a call of read_csv. It implements rows.Source.
type csvSource struct {
	Files
	table   *schema.Table
	options *options
	// inspect reads the files once for each statement, unless an earlier one has and they are as they were.
	inspect func() (*inspection, error)
	noted   sync.Once
}

// inspection is what a first reading has shown of some files. Statements share it.
type inspection struct {
	*infer.Table
	notes       []string
	rows, bytes int64
}

func (f Files) attachCSV(table *schema.Table, options *options) *csvSource {
	s := &csvSource{Files: f, table: table, options: options}
	s.inspect = sync.OnceValues(s.load)
	f.Storage.Attach(table, s)
	return s
}

func (f Files) defineCSV(call sqlfront.FileCall) error {
	options, err := readOptions(f.Storage.Env, call.Options)
	if err != nil {
		return err
	}
	table := call.Table
	if len(table.Columns) > 0 && len(options.Given) > 0 {
		return pgerr.New(pgerr.InvalidParameterValue, "%s cannot have both a list of columns and the argument types", table.Name)
	}
	for i := 0; options.NoHeader && i < len(table.Columns); i++ {
		table.Columns[i].StoredName = "column" + strconv.Itoa(i+1)
	}
	found, err := f.attachCSV(table, options).inspect()
	if err != nil || len(table.Columns) > 0 {
		return err
	}
	for _, c := range found.Columns() {
		table.LastField++
		table.Columns = append(table.Columns, schema.Column{Field: table.LastField, Name: c.Name, StoredName: c.Name, Type: c.Type})
	}
	return nil
}

// load reads the files as the table's columns, if it has any yet.
func (s *csvSource) load() (*inspection, error) {
	options := s.options.Options
	if len(s.table.Columns) > 0 {
		options.Given = nil
	}
	for _, c := range s.table.Columns {
		options.Given = append(options.Given, infer.Column{Name: c.StoredName, Type: c.Type})
	}
	files, err := s.Storage.Locations.Files(s.Storage.Env.Context, s.table.Location, s.workers())
	if err != nil {
		return nil, err
	}
	digest := xxh3.New()
	_, _ = fmt.Fprintf(digest, "%q %s %q", s.table.Location, s.options.spelled, options.Given) // hashing cannot fail
	for _, file := range files {
		_, _ = fmt.Fprintf(digest, "%q %d %d %d", file.Path, file.Size, file.Version, file.Stamp)
	}
	found, err := cache.Load(s.Storage.Cache, cache.Key{Path: fmt.Sprint(sqlfront.ReadCSV, digest.Sum128())}, func() (*inspection, int64, error) {
		return s.inspectFiles(files, options)
	})
	if err != nil {
		return nil, s.explain(err)
	}
	return found, nil
}

// About how much an inspection keeps of each column of the table, and of each file and each of its columns.
const columnBytes, fileBytes, fieldBytes = 4 << 10, 1 << 10, 256

func (s *csvSource) inspectFiles(files []lake.File, options infer.Options) (_ *inspection, size int64, err error) {
	found := &inspection{}
	var inputs []infer.File
	var read []objstore.Object
	for _, file := range files {
		if file.Path != "" && (file.Size == 0 || !infer.IsDataName(file.Base())) {
			found.notes = append(found.notes, file.Name()+": skipped, since it is empty or its name is not that of a file of data")
			continue
		}
		read = append(read, file.Object)
		inputs = append(inputs, infer.File{Name: file.Name(), Keys: infer.FolderKeys(path.Dir(file.Path))})
		found.bytes += file.Size
	}
	if len(inputs) == 0 {
		return nil, 0, pgerr.New(pgerr.UndefinedFile, "folder %q has no file of data", s.table.Location)
	}
	for i := range inputs {
		inputs[i].Open = opener(read[i], read[i:min(i+filesAhead, len(read))])
	}
	options.Workers, options.OnlyText = s.workers(), true
	options.Note = func(note string) { found.notes = append(found.notes, inSQL(note)) }
	if found.Table, err = infer.Inspect(s.Storage.Env.Context, s.Storage.Env.Memory, inputs, options); err != nil {
		return nil, 0, err
	}
	columns := found.Columns()
	for _, given := range options.Given {
		if !slices.Contains(columns, given) {
			names := make([]string, len(columns))
			for i, c := range columns {
				names[i] = c.Name
			}
			return nil, 0, pgerr.New(pgerr.UndefinedColumn, "%q has no column %q", s.table.Location, given.Name).WithDetail("Its columns are %q.", names)
		}
	}
	for _, count := range found.Counts() {
		found.rows += count.Rows
	}
	return found, int64(len(columns)*columnBytes + len(files)*(fileBytes+len(columns)*fieldBytes)), nil
}

// Files are read in turn, so in a bucket the starts of the next ones are fetched meanwhile.
const filesAhead, bytesAhead = 16, 1 << 20

// opener outlasts the statement.
func opener(file objstore.Object, ahead []objstore.Object) func(context.Context) (io.ReadCloser, error) {
	return func(ctx context.Context) (io.ReadCloser, error) {
		for _, next := range ahead {
			next.Fetch(ctx, objstore.Span{Length: min(next.Size, bytesAhead)})
		}
		stream, err := file.StreamVersion(ctx)
		return closer{stream}, err
	}
}

type closer struct{ *objstore.Stream }

func (c closer) Close() error {
	c.Stream.Close()
	return nil
}

func (s *csvSource) explain(err error) error {
	if s.Storage.Env.Context.Err() != nil {
		return context.Cause(s.Storage.Env.Context)
	}
	return s.Storage.Conceal(s.table, refusal(err))
}

// Statistics implements rows.Source. The first reading has counted the rows.
func (s *csvSource) Statistics() *stats.Table {
	found, err := s.inspect()
	if err != nil {
		return nil
	}
	return stats.Given(s.table, found.rows)
}

// maxNotes is how many notes a statement passes on. A folder may have some for each file.
const maxNotes = 20

// Scan implements rows.Source.
func (s *csvSource) Scan() (plan.Source, int64, error) {
	found, err := s.inspect()
	if err != nil {
		return nil, 0, err
	}
	s.noted.Do(func() {
		notes := found.notes
		if len(notes) > maxNotes {
			notes = append(notes[:maxNotes:maxNotes], fmt.Sprintf("%d more notes are left out, which winnow import --dry-run shows", len(notes)-maxNotes))
		}
		notify := s.Storage.NotifierFor(s.table)
		for _, note := range notes {
			notify(pgerr.Notice, pgerr.New(pgerr.SuccessfulCompletion, "%s", note))
		}
	})
	return csvScan{s, found}, found.bytes, nil
}
