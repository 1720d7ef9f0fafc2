package metastore

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// maxInsertedRows is the most for one statement. SQLite keeps each statement prepared, and a longer one saves little more.
const maxInsertedRows = 16

// table describes one SQL table of the newest version.
type table struct {
	name string
	// columns begins with those of the key, and leaves out the checksum.
	columns []string
	keys    int
	// owned says that the first column is the OID of an object, with which the row goes.
	owned bool
	// derived rows can be made again. They are not in the digest, and a damaged one is passed over.
	derived bool
	// since is the first version that has the table, unless all do.
	since int64

	// byKey is a condition on the first parameters. upsert and inserts take every column and the checksum.
	byKey, upsert string
	// inserts has, less one, the statement for each number of rows.
	inserts [maxInsertedRows]string
}

var (
	storeTable      = define(table{name: "store", keys: 1}, "id last_oid last_file_id last_commit digest")
	objectsTable    = define(table{name: "objects", keys: 1}, "oid kind database_oid schema_name name definition")
	sequencesTable  = define(table{name: "sequences", keys: 1, owned: true}, "oid generation last_value is_called")
	partitionsTable = define(table{name: "partitions", keys: 2, owned: true}, "table_oid partition_key name typed_values")
	filesTable      = define(table{name: "files", keys: 2, owned: true},
		"table_oid file_id partition_key ordinal path row_count bytes first_row_id row_ids bounds deleted_count deleted")
	intradayTable = define(table{name: "intraday_rows", keys: 2, owned: true}, "table_oid row_id partition_key typed_values")
	settingsTable = define(table{name: "settings", keys: 1}, "name value")
	statsTable    = define(table{name: "column_stats", keys: 3, owned: true, derived: true},
		"table_oid field partition_key row_count null_count distinct_count max_map_size epsilon max_error summary")
	tunedTable  = define(table{name: "tuned_sizes", keys: 2, owned: true, derived: true}, "table_oid field max_map_size")
	leasesTable = define(table{name: "leases", keys: 2, derived: true, since: leasesVersion}, "table_oid path bytes last_load")

	// In these lists a table follows those that it refers to.
	digestedTables  = []*table{objectsTable, sequencesTable, partitionsTable, filesTable, intradayTable, settingsTable}
	essentialTables = slices.Concat([]*table{storeTable}, digestedTables)
	allTables       = slices.Concat(essentialTables, []*table{statsTable, tunedTable, leasesTable})
)

// tablesAt returns those of some tables that a version has.
func tablesAt(version int64, tables []*table) []*table {
	return slices.DeleteFunc(slices.Clone(tables), func(t *table) bool { return t.since > version })
}

func define(t table, columns string) *table {
	t.columns = strings.Fields(columns)
	assignments := equalities(append(slices.Clone(t.columns), "checksum"), 1)
	t.byKey = strings.Join(assignments[:t.keys], " AND ")
	var rows []string
	for i := range t.inserts {
		rows = append(rows, placeholders(1+i*len(assignments), len(assignments)))
		t.inserts[i] = fmt.Sprintf("INSERT INTO %s (%s, checksum) VALUES (%s)", t.name, strings.Join(t.columns, ", "), strings.Join(rows, "), ("))
	}
	t.upsert = fmt.Sprintf("%s ON CONFLICT (%s) DO UPDATE SET %s", t.inserts[0], strings.Join(t.columns[:t.keys], ", "), strings.Join(assignments[t.keys:], ", "))
	return &t
}

// equalities pairs columns with the parameters from first on.
func equalities(columns []string, first int) (list []string) {
	for i, column := range columns {
		list = append(list, column+" = $"+strconv.Itoa(first+i))
	}
	return list
}

func placeholders(first, n int) string {
	list := make([]string, n)
	for i := range list {
		list[i] = "$" + strconv.Itoa(first+i)
	}
	return strings.Join(list, ", ")
}

// row is a stored row of any version.
type row struct {
	// values leaves out the checksum. The next row reuses the slice.
	values []any
	// sealed is false in a version without checksums.
	sealed   bool
	checksum int64
	columns  []string
}

func (r *row) sound(t *table) bool { return !r.sealed || r.checksum == t.checksum(r.values) }

// integer returns zero for a column that is missing or of another type.
func (r *row) integer(column int) (value int64) {
	if column < len(r.values) {
		value, _ = r.values[column].(int64)
	}
	return value
}

// scan visits the rows that a clause, which may be empty, selects.
func (t *table) scan(ctx context.Context, from querier, clause string, args []any, visit func(*row) error) error {
	rows, err := from.QueryContext(ctx, `SELECT * FROM `+t.name+` `+clause, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	var checksum any
	r := row{values: make([]any, 0, len(columns))}
	dest := make([]any, len(columns))
	for i, column := range columns {
		if column == "checksum" {
			r.sealed, dest[i] = true, &checksum
			continue
		}
		r.values, r.columns = append(r.values, nil), append(r.columns, column)
		dest[i] = &r.values[len(r.values)-1]
	}
	if len(r.values) <= t.keys {
		return fmt.Errorf("%w: it lacks columns", errMalformed)
	}
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		r.checksum, _ = checksum.(int64)
		if err := visit(&r); err != nil {
			return err
		}
	}
	return rows.Err()
}

// describe names a row for a message, without any value of the user's tables.
func (t *table) describe(r *row) string {
	switch {
	case t == storeTable:
		return "the record of the last commit"
	case t == objectsTable && len(r.values) == len(t.columns):
		return fmt.Sprintf("the definition of %.100q (OID %v)", fmt.Sprint(r.values[4]), r.values[0])
	case t == filesTable && len(r.values) == len(t.columns):
		return fmt.Sprintf("the entry of file %.100q", fmt.Sprint(r.values[4]))
	case t.owned:
		return fmt.Sprintf("a row of %s for OID %v", t.name, r.values[0])
	}
	return "a row of " + t.name
}
