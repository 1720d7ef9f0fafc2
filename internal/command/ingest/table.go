package ingest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Table is where some files go. All but its name is known once they are inspected.
type Table struct {
	// Name is spelled as in SQL.
	Name   string
	Exists bool
	// Definition creates the table, unless it exists.
	Definition string
	// Contents is what the files hold. After a failure that concerns some of the columns, it still lists them all.
	Contents *infer.Table

	job    *Job
	inputs []Input
}

// ColumnOf returns a column as the protocol describes it. A type that only the server knows, such as an enum, is given its text as it is.
func ColumnOf(name string, oid types.OID, modifier int32) infer.Column {
	if known, err := types.Lookup(oid); err == nil {
		return infer.Column{Name: name, Type: known.WithMod(modifier)}
	}
	return infer.Column{Name: name, Type: types.Text}
}

// inspect reads the files, for the columns of the table if it exists.
func (t *Table) inspect(server Server) error {
	options := t.job.Options
	if server != nil {
		existing, found, err := server.Describe(t.job.ctx, "SELECT * FROM "+t.Name)
		if err != nil {
			return err
		}
		if t.Exists = found; found {
			if len(t.job.PartitionBy)+len(t.job.SortBy)+len(t.job.Given)+len(t.job.Renamed) > 0 {
				return pgerr.New(pgerr.DuplicateTable, "table %s exists already, so --partition-by, --sort-by and --type cannot apply", t.Name)
			}
			options.Given = existing
			t.dropSharedKeys(existing)
		}
	}
	var size int64
	for _, in := range t.inputs {
		size += in.Size
	}
	t.job.Progress.Start("reading for "+t.Name, size)
	defer t.job.Progress.End()
	files := make([]infer.File, len(t.inputs))
	var err error
	for i, in := range t.inputs {
		if files[i], err = t.job.file(in); err != nil {
			return fmt.Errorf("%s: %w", in.Name, err)
		}
	}
	if t.Contents, err = infer.Inspect(t.job.ctx, options.Memory, files, options); err != nil || !t.Exists {
		return err
	}
	for _, c := range t.Contents.Columns() {
		switch {
		case slices.Contains(options.Given, c):
		case t.job.NoHeader:
			return pgerr.New(pgerr.UndefinedColumn, "table %s exists, and without a header no column can be matched to it by name; use COPY", t.Name)
		default:
			return pgerr.New(pgerr.UndefinedColumn, "table %s has no column %q; pass --skip-column %[2]q to leave it out", t.Name, c.Name)
		}
	}
	return nil
}

// dropSharedKeys leaves out a folder's key that the table has no column for, if it does not tell any of the rows apart.
func (t *Table) dropSharedKeys(existing []infer.Column) {
	for _, key := range slices.Clone(t.inputs[0].Keys) {
		if slices.ContainsFunc(existing, func(c infer.Column) bool { return infer.CleanName(c.Name) == infer.CleanName(key.Name) }) ||
			slices.ContainsFunc(t.inputs, func(in Input) bool { return !slices.Contains(in.Keys, key) }) {
			continue
		}
		t.job.Note(fmt.Sprintf("table %s has no column %q, so the value %q of the files' folder is not loaded", t.Name, key.Name, key.Value))
		for i, in := range t.inputs {
			t.inputs[i].Keys = slices.DeleteFunc(in.Keys, func(own infer.Key) bool { return own == key })
		}
	}
}

// definition returns the statement that creates the table.
func (t *Table) definition() (string, error) {
	for _, given := range t.job.Given {
		if t.position(given.Name) < 0 {
			return "", pgerr.New(pgerr.UndefinedColumn, "--type names %q, which is no column of %s", given.Name, t.Name)
		}
	}
	var columns, partitioning []string
	for _, c := range t.Contents.Columns() {
		columns = append(columns, "    "+t.quoted(c)+" "+c.Type.String())
	}
	sql := "CREATE TABLE " + t.Name + " (\n" + strings.Join(columns, ",\n") + "\n)"
	for _, key := range t.job.PartitionBy {
		// What is not a list of columns is the user's own SQL.
		names := strings.Split(key, ",")
		if quoted, ok := t.quotedColumns(names); ok {
			key = strings.Join(quoted, ", ")
		}
		partitioning = append(partitioning, key)
	}
	if partitioning != nil {
		sql += " PARTITION BY LIST (" + strings.Join(partitioning, ", ") + ")"
	}
	sorting, ok := t.quotedColumns(t.job.SortBy)
	if !ok {
		return "", pgerr.New(pgerr.UndefinedColumn, "--sort-by %s names a column that %s does not have", strings.Join(t.job.SortBy, ","), t.Name)
	}
	if sorting != nil {
		sql += " WITH (sort_by = '" + strings.ReplaceAll(strings.Join(sorting, ","), "'", "''") + "')"
	}
	return sql, nil
}

// position finds a column by its name in the files, and is negative if there is none.
func (t *Table) position(name string) int {
	return slices.IndexFunc(t.Contents.Columns(), func(c infer.Column) bool { return c.Name == infer.CleanName(name) })
}

// quotedColumns finds each column by the name that it was given, or else by that in the files.
func (t *Table) quotedColumns(names []string) (quoted []string, ok bool) {
	columns := t.Contents.Columns()
	for _, name := range names {
		position := slices.IndexFunc(columns, func(c infer.Column) bool {
			renamed := t.job.Renamed[c.Name]
			return renamed != "" && renamed == strings.TrimSpace(name)
		})
		if position < 0 {
			position = t.position(name)
		}
		if position < 0 {
			return nil, false
		}
		quoted = append(quoted, t.quoted(columns[position]))
	}
	return quoted, true
}

// quoted returns the name that a column of the files has in the table.
func (t *Table) quoted(c infer.Column) string {
	return types.QuoteIdentifier(cmp.Or(t.job.Renamed[c.Name], c.Name))
}
