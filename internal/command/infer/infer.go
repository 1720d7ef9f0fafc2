// Package infer reads the files that people bring as the tables that their authors meant.
//
// [Inspect] reads every value of some delimited text, JSON, workbooks or Parquet, and gives the columns and types that they
// have together. [Table.Stream] then reads them again, spelled as PostgreSQL expects. Both work on blocks in parallel,
// and only a worksheet is held in memory. The package opens nothing by path.
//
// No row is lost and no value changes without a word. A spelling that could mean two things is settled by the rest of its
// column, by the other columns, by an option, or not at all: then the error names the line, the value and the option.
package infer

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/infer/internal/sheet"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/value/types"
)

// File is one input.
type File struct {
	// Name is for messages. Its extension can say that the file is JSON.
	Name string
	// Open reads the file from its start, and is called several times, each with the context of that reading. It may be compressed.
	Open func(context.Context) (io.ReadCloser, error)
	// Parquet is set in place of Open for a file of that format.
	Parquet *columnstore.File
	// Keys are further columns, which have one value throughout the file.
	Keys []Key
}

// Key is what a folder named key=value says of the files in it.
type Key struct {
	Name, Value string
	Null        bool
}

// FolderKeys returns those of the folders on a path. An inner one hides an outer one of the same name.
func FolderKeys(path string) (keys []Key) {
	for name, value := range lake.FolderKeys(path) {
		keys = slices.DeleteFunc(keys, func(outer Key) bool { return outer.Name == name })
		keys = append(keys, Key{Name: name, Value: value, Null: value == lake.NullFolder})
	}
	return keys
}

// Layout holds the options that say where the table is in a text file or a worksheet.
type Layout = sheet.Options

// Options settles what would otherwise be inferred. Their zero values leave it to be.
type Options struct {
	Layout
	Encoding, Sheet string
	// DecimalMark is '.' or ','.
	DecimalMark byte
	DateOrder   *types.DateOrder
	KeepSpaces  bool
	// Round lets a value lose digits or its time of day to fit a type that is given.
	Round bool

	// Given are columns whose names and types are fixed. A heading matches one exactly, or else by [CleanName].
	Given       []Column
	SkipColumns []string

	// OnlyText refuses a workbook, which is read whole, and Parquet that is not given as such.
	OnlyText bool

	// Memory, unless nil, is charged for each workbook, which stays in memory as long as its table. The caller gives that back.
	// It also pays for unpacking what [Table.AsCSV] returns.
	Memory *memory.Budget

	Workers int
	// Note, unless nil, is told what was assumed.
	Note func(note string)
}

// Column is a column of a table.
type Column struct {
	Name string
	Type types.Type
}

// Table is what some files hold together. It does not change, and may be read any number of times.
type Table struct {
	options *Options
	columns []*column
	files   []*file
}

// column is a column of a table, and how its values are read.
type column struct {
	Column
	given bool
	// profile covers the values of every file. declared holds the types that files state for it, where they do.
	profile  profile
	declared []types.Type
	// holdsLists says that a file has lists for it, of no stated type.
	holdsLists bool
	// delimiters are those of the files that have the column, which say something of their numbers.
	delimiters []string
	// mark and order are the readings chosen.
	mark  byte
	order types.DateOrder
}

// Inspect reads some files to their ends, and judges them as one. The text that it holds is counted in budget, which may be nil.
func Inspect(ctx context.Context, budget *memory.Budget, files []File, options Options) (*Table, error) {
	budget = budget.Child()
	defer budget.Close()
	t := &Table{options: &options}
	names := newNamer(options.Given)
	var blocks []*sheet.Block
	for range max(1, options.Workers) {
		blocks = append(blocks, &sheet.Block{Memory: budget.NewReservation()})
	}
	for i, input := range files {
		f := &file{File: input, index: i, options: t.options, names: names.forFile()}
		if err := f.inspect(ctx, budget, blocks); err != nil {
			return nil, f.blame(err)
		}
		if err := t.add(f); err != nil {
			return nil, f.blame(err)
		}
	}
	if len(t.columns) == 0 {
		return nil, sheet.Refuse("the input is empty, or no column is left to load")
	}
	t.noteMissing()
	var failures []error
	for _, c := range t.columns {
		failures = append(failures, t.settle(c))
	}
	return t, errors.Join(failures...)
}

// maxColumns is PostgreSQL's limit, and keeps keys that are data from growing a JSON file's table without end.
const maxColumns = 1600

var errTooWide = pgerr.New(pgerr.TooManyColumns, "tables can have at most %d columns", maxColumns)

func (t *Table) add(f *file) error {
	byName := make(map[string]*column, len(t.columns))
	for _, c := range t.columns {
		byName[c.Name] = c
	}
	isOwn := func(own *field) bool { return own.key == nil }
	isShared := func(own *field) bool { return isOwn(own) && (byName[own.Name] != nil || own.given) }
	if first := slices.IndexFunc(f.fields, isOwn); first >= 0 && f.layout != nil && len(t.columns) > 0 && !slices.ContainsFunc(f.fields, isShared) {
		return sheet.Refuse("its header, which starts with %q, has none of the columns of %s; if it has no header, join the files first, "+
			"and if it is another table, load it alone", f.fields[first].Name, t.files[0].Name)
	}
	for _, own := range f.fields {
		c := byName[own.Name]
		if c == nil {
			c = &column{Column: own.Column, given: own.given}
			t.columns = append(t.columns, c)
		}
		c.profile.merge(own.profile)
		if own.declared != nil && !own.untyped && !slices.Contains(c.declared, *own.declared) {
			c.declared = append(c.declared, *own.declared)
		}
		c.holdsLists = c.holdsLists || own.untyped && own.declared.IsArray()
		if own.profile.values > 0 && !slices.Contains(c.delimiters, f.delimiter()) {
			c.delimiters = append(c.delimiters, f.delimiter())
		}
		own.column, own.profile = c, nil
	}
	if t.files = append(t.files, f); len(t.columns) > maxColumns {
		return errTooWide
	}
	return nil
}

// noteMissing names the first file that lacks each column, since a heading that was respelled makes two columns of one.
func (t *Table) noteMissing() {
	missing := map[*column]bool{}
	for _, f := range t.files {
		if len(f.fields) == len(t.columns) || f.rows == 0 {
			continue
		}
		var names []string
		has := f.byColumn()
		for _, c := range t.columns {
			if has[c] == nil && !missing[c] {
				missing[c], names = true, append(names, c.Name)
			}
		}
		if names != nil {
			f.note("it lacks the columns %q, which other files have", names)
		}
	}
}

// Columns lists the columns in the order in which they first appear.
func (t *Table) Columns() []Column {
	columns := make([]Column, len(t.columns))
	for i, c := range t.columns {
		columns[i] = c.Column
	}
	return columns
}

// Count is how many rows a file has.
type Count struct {
	File string
	Rows int64
}

// Counts lists the files in order.
func (t *Table) Counts() []Count {
	counts := make([]Count, len(t.files))
	for i, f := range t.files {
		counts[i] = Count{f.Name, f.rows}
	}
	return counts
}

// Parts divides the table into runs of files that have the same columns, each with no others.
// In the table itself, a column that a file lacks is NULL.
func (t *Table) Parts() (parts []*Table) {
	for _, f := range t.files {
		has := f.byColumn()
		columns := slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return has[c] == nil })
		if len(parts) == 0 || !slices.Equal(parts[len(parts)-1].columns, columns) {
			parts = append(parts, &Table{options: t.options, columns: columns})
		}
		last := parts[len(parts)-1]
		last.files = append(last.files, f)
	}
	return parts
}
