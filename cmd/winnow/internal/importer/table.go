package importer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/text/unicode/norm"

	"github.com/winnowdb/winnow/internal/command/copyio"
	"github.com/winnowdb/winnow/internal/value/types"
)

// column is a column of a file or of a table. Its type is text, and not known, while all its values are NULL.
type column struct {
	name  string
	of    types.Type
	known bool
}

// cleanName trims a name, makes one space of any within it, and puts it in lower case.
func cleanName(name string) string {
	return types.ClipName(norm.NFC.String(strings.ToLower(strings.Join(strings.Fields(name), " "))))
}

// table is where some files go.
type table struct {
	*Job
	// name is spelled as in SQL.
	name    string
	exists  bool
	columns []column
	files   []*file
}

func (t *table) position(name string) int {
	exact := slices.IndexFunc(t.columns, func(c column) bool { return c.name == name })
	if exact >= 0 {
		return exact
	}
	return slices.IndexFunc(t.columns, func(c column) bool { return cleanName(c.name) == name })
}

// describe learns the columns of the table, if it exists.
func (t *table) describe(conn *pgconn.PgConn) error {
	description, err := conn.Prepare(t.ctx, "", "SELECT * FROM "+t.name, nil)
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == "42P01" {
		return nil
	}
	if err != nil {
		return err
	}
	if t.exists = true; len(t.PartitionBy)+len(t.SortBy)+len(t.Types) > 0 {
		return fmt.Errorf("table %s exists already, so --partition-by, --sort-by and --type cannot apply", t.name)
	}
	for _, field := range description.Fields {
		columnType, err := types.Lookup(types.OID(field.DataTypeOID))
		if err != nil {
			return fmt.Errorf("column %q of table %s: %w", field.Name, t.name, err)
		}
		t.columns = append(t.columns, column{field.Name, columnType.WithMod(field.TypeModifier), true})
	}
	return nil
}

func (t *table) givenType(name string) (types.Type, bool) {
	if position := t.position(name); t.exists && position >= 0 {
		return t.columns[position].of, true
	}
	given, ok := t.Types[name]
	return given, ok
}

// inspect reads a file, and adds its columns to the table's.
func (t *table) inspect(f *file) (err error) {
	if f.columns, err = f.inspect(t.givenType); err != nil {
		return err
	}
	if len(f.columns) == 0 {
		return errors.New("no column is left to load")
	}
	for i, c := range f.columns {
		position := t.position(c.name)
		switch {
		case position < 0 && t.exists && t.NoHeader && i < len(t.columns):
			return fmt.Errorf("table %s exists, and without a header no column can be matched to it by name; use COPY", t.name)
		case position < 0 && t.exists:
			return fmt.Errorf("table %s has no column %q; pass --skip-column %[2]q to leave it out", t.name, c.name)
		case position < 0:
			t.columns = append(t.columns, c)
		case !t.columns[position].known:
			t.columns[position] = c
		case c.known:
			t.columns[position].of = widen(t.columns[position].of, c.of)
		}
	}
	return nil
}

// widen returns a type that holds the values of both.
func widen(a, b types.Type) types.Type {
	either := func(t types.Type) bool { return a == t || b == t }
	switch {
	case a == b:
		return a
	case a.IsInteger() && b.IsInteger():
		return types.Int8
	case a.Kind() == types.Float && b.Kind() == types.Float:
		return types.Float8
	case isNumber(a) && isNumber(b):
		return types.Numeric
	case either(types.Date) && either(types.Timestamp):
		return types.Timestamp
	}
	return types.Text
}

// definition returns the statement that creates the table.
func (t *table) definition() (string, error) {
	for name := range t.Types {
		if t.position(name) < 0 {
			return "", fmt.Errorf("--type names %q, which is no column of %s", name, t.name)
		}
	}
	var columns, partitioning []string
	for _, c := range t.columns {
		columns = append(columns, "    "+types.QuoteIdentifier(c.name)+" "+c.of.String())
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
	for _, name := range names {
		position := t.position(cleanName(name))
		if position < 0 {
			return nil, false
		}
		quoted = append(quoted, types.QuoteIdentifier(t.columns[position].name))
	}
	return quoted, true
}

// copy streams a file to the table, and returns how many rows it had.
func (t *table) copy(conn *pgconn.PgConn, f *file) (int64, error) {
	var names []string
	var targets []types.Type
	for _, c := range f.columns {
		target := t.columns[t.position(c.name)]
		names, targets = append(names, types.QuoteIdentifier(target.name)), append(targets, target.of)
	}
	format, err := copyio.NewFormat(copyio.To, nil, names)
	if err != nil {
		return 0, err
	}
	received, sent := io.Pipe()
	written := make(chan error, 1)
	go func() {
		out := bufio.NewWriterSize(sent, 1<<16)
		writer, err := copyio.NewWriter(out, format, nil, names)
		if err == nil {
			err = f.read(targets, writer.Write)
		}
		if err == nil {
			err = out.Flush()
		}
		sent.CloseWithError(err)
		written <- err
	}()
	tag, err := conn.CopyFrom(t.ctx, received, "COPY "+t.name+" ("+strings.Join(names, ", ")+") FROM STDIN")
	received.Close()
	if own := <-written; own != nil && !errors.Is(own, io.ErrClosedPipe) {
		return 0, own
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Where != "" {
		return 0, fmt.Errorf("%w, at %s (lines count from the first row)", err, failure.Where)
	}
	return tag.RowsAffected(), err
}
