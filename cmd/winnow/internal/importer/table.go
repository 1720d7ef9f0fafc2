package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/value/types"
)

// table is where some files go.
type table struct {
	*Job
	// name is spelled as in SQL.
	name   string
	inputs []*input
	exists bool
	// contents is what the files hold.
	contents *infer.Table
}

// describe returns the columns of the table, if it exists.
func (t *table) describe(conn *pgconn.PgConn) (columns []infer.Column, _ error) {
	description, err := conn.Prepare(t.ctx, "", "SELECT * FROM "+t.name, nil)
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == string(pgerr.UndefinedTable) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if t.exists = true; len(t.PartitionBy)+len(t.SortBy)+len(t.Given) > 0 {
		return nil, fmt.Errorf("table %s exists already, so --partition-by, --sort-by and --type cannot apply", t.name)
	}
	for _, field := range description.Fields {
		// A type that only the server knows, such as an enum, is given its text as it is.
		c := infer.Column{Name: field.Name, Type: types.Text}
		if known, err := types.Lookup(types.OID(field.DataTypeOID)); err == nil {
			c.Type = known.WithMod(field.TypeModifier)
		}
		columns = append(columns, c)
	}
	return columns, nil
}

// inspect reads the files, for the columns of the table if it exists.
func (t *table) inspect(conn *pgconn.PgConn) error {
	options := t.Options
	if conn != nil {
		existing, err := t.describe(conn)
		if err != nil {
			return err
		}
		if t.exists {
			options.Given = existing
			t.dropSharedKeys(existing)
		}
	}
	var size int64
	for _, in := range t.inputs {
		size += in.size
	}
	t.startProgress("reading for "+t.name, size)
	defer t.endProgress()
	files := make([]infer.File, len(t.inputs))
	var err error
	for i, in := range t.inputs {
		if files[i], err = t.file(in); err != nil {
			return fmt.Errorf("%s: %w", in.name, err)
		}
	}
	if t.contents, err = infer.Inspect(t.ctx, files, options); err != nil || !t.exists {
		return err
	}
	for _, c := range t.contents.Columns() {
		switch {
		case slices.Contains(options.Given, c):
		case t.NoHeader:
			return fmt.Errorf("table %s exists, and without a header no column can be matched to it by name; use COPY", t.name)
		default:
			return fmt.Errorf("table %s has no column %q; pass --skip-column %[2]q to leave it out", t.name, c.Name)
		}
	}
	return nil
}

// dropSharedKeys leaves out a folder's key that the table has no column for, if it does not tell any of the rows apart.
func (t *table) dropSharedKeys(existing []infer.Column) {
	for _, key := range slices.Clone(t.inputs[0].keys) {
		if slices.ContainsFunc(existing, func(c infer.Column) bool { return infer.CleanName(c.Name) == infer.CleanName(key.Name) }) ||
			slices.ContainsFunc(t.inputs, func(in *input) bool { return !slices.Contains(in.keys, key) }) {
			continue
		}
		t.note(fmt.Sprintf("table %s has no column %q, so the value %q of the files' folder is not loaded", t.name, key.Name, key.Value))
		for _, in := range t.inputs {
			in.keys = slices.DeleteFunc(in.keys, func(own infer.Key) bool { return own == key })
		}
	}
}

// definition returns the statement that creates the table.
func (t *table) definition() (string, error) {
	for _, given := range t.Given {
		if _, ok := t.quotedColumns([]string{given.Name}); !ok {
			return "", fmt.Errorf("--type names %q, which is no column of %s", given.Name, t.name)
		}
	}
	var columns, partitioning []string
	for _, c := range t.contents.Columns() {
		columns = append(columns, "    "+types.QuoteIdentifier(c.Name)+" "+c.Type.String())
	}
	sql := "CREATE TABLE " + t.name + " (\n" + strings.Join(columns, ",\n") + "\n)"
	for _, key := range t.PartitionBy {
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
	sorting, ok := t.quotedColumns(t.SortBy)
	if !ok {
		return "", fmt.Errorf("--sort-by %s names a column that %s does not have", strings.Join(t.SortBy, ","), t.name)
	}
	if sorting != nil {
		sql += " WITH (sort_by = '" + strings.ReplaceAll(strings.Join(sorting, ","), "'", "''") + "')"
	}
	return sql, nil
}

func (t *table) quotedColumns(names []string) (quoted []string, ok bool) {
	columns := t.contents.Columns()
	for _, name := range names {
		position := slices.IndexFunc(columns, func(c infer.Column) bool { return c.Name == infer.CleanName(name) })
		if position < 0 {
			return nil, false
		}
		quoted = append(quoted, types.QuoteIdentifier(columns[position].Name))
	}
	return quoted, true
}
