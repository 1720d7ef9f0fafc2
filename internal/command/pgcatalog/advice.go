package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/advise"
	"github.com/winnowdb/winnow/internal/value/types"
)

// These views say how the rows of each table lie in its files, and how they would lie better.
func init() {
	const table = "schema_name text, table_name text, "
	define(15040, "winnow.advice", table+"statement text, reason text, pages_now int8, pages_after int8, kind text, scans int8, follow_up text",
		forEachReadable(addAdvice))
	define(15041, "winnow.table_layout", table+`kind text, sort_by text, group_by text, partition_by text, partitions int8, files int8, pages int8,
		row_count int8, deleted_rows int8, intraday_rows int8, unsorted_rows int8, data_bytes int8, index_bytes int8`, forEachReadable(addTableLayout))
	define(15042, "winnow.column_layout", table+"column_name text, data_bytes int8, clustering float8, pages_per_value float8", forEachReadable(addColumnLayout))
}

// forEachReadable lists the tables with files that the role may read. One whose files cannot be read is left out with a warning.
func forEachReadable(add func(*listing, *schema.Table) error) func(*listing) {
	return func(l *listing) {
		for _, table := range l.Tables() {
			if !l.wants(table.Name, "table_name") || !l.wants(table.Schema, "schema_name") {
				continue
			}
			err := add(l, table)
			if l.err = l.Context.Err(); l.err != nil {
				return
			}
			if err != nil {
				cause := pgerr.From(err)
				l.Notify(pgerr.Warning, pgerr.New(cause.Code, "table %q is left out: %s", table.Name, cause.Message))
			}
		}
	}
}

// reads reports whether the scan reads any of some columns. Where it does not, a fill may give them NULL in place of costly values.
func (l *listing) reads(names ...string) bool {
	scan := l.request.Scan
	read := slices.ContainsFunc(scan.Positions, func(position int) bool {
		return position >= 0 && slices.Contains(names, scan.Table.Columns[position].Name)
	})
	l.narrowed = l.narrowed || !read
	return read
}

func addAdvice(l *listing, table *schema.Table) error {
	all, err := advise.For(l.Access, table, l.Activity.Workload(table.OID))
	for _, a := range all {
		l.add(text(table.Schema), text(table.Name), text(a.Statement), text(a.Reason), num(a.PagesNow), num(a.PagesAfter), text(string(a.Kind)), num(a.Scans), textOrNull(a.FollowUp))
	}
	return err
}

func addTableLayout(l *listing, table *schema.Table) error {
	rows, err := l.Access.ReadableRows(table)
	if err != nil {
		return err
	}
	pages, indexBytes, totals := null, null, rows.Totals()
	if l.reads("pages") {
		survey, err := advise.NewSurvey(l.Access, table)
		if err != nil {
			return err
		}
		defer survey.Close()
		pages = num(survey.Pages())
	}
	if l.reads("index_bytes") {
		indexBytes = num(l.storedIndexBytes(table, 0))
	}
	l.add(text(table.Schema), text(table.Name), text(string(table.ShownKind())), textOrNull(columnList(table, table.Options.SortBy)),
		textOrNull(columnList(table, table.Options.GroupBy)), textOrNull(l.partitioning(table)), num(rows.PartitionCount()), num(totals.Files), pages,
		num(totals.Rows), num(totals.DeletedRows), num(totals.IntradayRows), num(rows.UnsortedRows(table)), num(totals.FileBytes), indexBytes)
	return nil
}

func addColumnLayout(l *listing, table *schema.Table) error {
	survey, err := advise.NewSurvey(l.Access, table)
	if err != nil {
		return err
	}
	defer survey.Close()
	bytes, err := survey.ColumnBytes()
	for position := 0; position < len(table.Columns) && err == nil; position++ {
		name := table.Columns[position].Name
		if !l.wants(name, "column_name") {
			continue
		}
		var c advise.Clustering
		if l.reads("clustering", "pages_per_value") {
			c, err = survey.Clustering(position)
		}
		l.add(text(table.Schema), text(table.Name), text(name), num(bytes[position]),
			pick(c.HasScore, hundredths(c.Score), null), pick(c.Pages > 0, hundredths(c.Pages), null))
	}
	return err
}

func hundredths(f float64) types.Value { return types.FloatValue(float64(rounded(100*f).Int) / 100) }
