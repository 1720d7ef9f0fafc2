package pgcatalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	keys "github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	define(15001, "winnow.locations", "schema_name text, table_name text, partition text, path text, row_count int8, bytes int8, deleted_count int8", fillLocations)

	provideForTables(updateLocations, "winnow.update_locations(pattern text) record",
		output("partitions", types.Int8OID), output("files", types.Int8OID), output("row_count", types.Int8OID), output("bytes", types.Int8OID))
	provideForTables(validateLocations, "winnow.validate_locations(pattern text) record", output("path", types.TextOID), output("problem", types.TextOID))
}

// pathText shows a path, which need not be UTF-8.
func pathText(path string) types.Value { return text(strings.ToValidUTF8(path, "\uFFFD")) }

// fillLocations lists the data files. row_count leaves out the deleted rows, which are still in the file.
func fillLocations(l *listing) {
	for _, table := range l.Tables() {
		if !l.wants(table.Name, "table_name") || !l.wants(table.Schema, "schema_name") {
			continue
		}
		rows, err := l.Storage.Rows(table)
		if err != nil && table.Kind == schema.Foreign && !pgerr.Is(err, pgerr.QueryCanceled) {
			l.Notify(pgerr.Warning, pgerr.New(pgerr.From(err).Code, `skipping "%s": %s`, table.Name, err))
			continue
		} else if err != nil {
			l.err = err
			return
		}
		nameOf := snapshot.PartitionNames(table)
		for p := range rows.Partitions() {
			for _, f := range p.Files {
				l.add(text(table.Schema), text(table.Name), textOrNull(nameOf(p)), pathText(f.Location().Name()),
					num(f.LiveRows()), num(f.Bytes), num(f.Rows-f.LiveRows()))
			}
		}
	}
}

func updateLocations(c call, table *schema.Table) ([][]types.Value, error) {
	rows, err := c.Storage.UpdateLocations(table, true)
	if err == nil && table.Kind == schema.Foreign {
		err = c.Storage.BuildIndexes(table, keys.Every, true)
	}
	if err != nil {
		return nil, err
	}
	totals := rows.Totals()
	return [][]types.Value{{num(rows.PartitionCount()), num(totals.Files), num(totals.Rows), num(totals.FileBytes)}}, nil
}

func validateLocations(c call, table *schema.Table) ([][]types.Value, error) {
	problems, err := c.Storage.ValidateLocations(table)
	return each(problems, func(p lake.Problem) []types.Value { return []types.Value{pathText(p.Path), text(string(p.Fault))} }), err
}

// provideForTables adds a function that returns some rows for each table that matches its argument, after the table's name.
// If it fails for one it still tries the others, so that one broken tree does not leave them all out of date.
func provideForTables(compute func(call, *schema.Table) ([][]types.Value, error), signature string, columns ...function.Column) {
	provideRows(func(c call) (all [][]types.Value, _ error) {
		tables, err := c.matchingTables(c.text(0))
		if err != nil {
			return nil, err
		}
		var first error
		var failed []string
		for _, table := range tables {
			rows, err := compute(c, table)
			if err != nil {
				if len(tables) == 1 || c.env.Context.Err() != nil {
					return nil, err
				}
				first, failed = cmp.Or(first, err), append(failed, c.qualified(table.Schema, table.Name))
				continue
			}
			for _, row := range rows {
				all = append(all, append([]types.Value{text(table.Schema), text(table.Name)}, row...))
			}
		}
		if first != nil {
			failure := pgerr.From(first)
			return nil, failure.WithDetail("%s", strings.TrimSpace(failure.Detail+" Every table was tried, and these failed: "+strings.Join(failed, ", ")+"."))
		}
		return all, nil
	}, signature+" volatile", append([]function.Column{output("schema_name", types.TextOID), output("table_name", types.TextOID)}, columns...)...)
}

// matchingTables returns the tables that a pattern names, in order of name. It passes over those that the role may not maintain,
// unless the pattern is the name of one.
func (c *Catalog) matchingTables(pattern string) ([]*schema.Table, error) {
	namespace, name, err := schema.ParsePattern(pattern)
	if err != nil {
		return nil, err
	}
	if namespace != "" && c.Catalog().Namespace(c.Database(), namespace) == nil {
		return nil, pgerr.New(pgerr.InvalidSchemaName, `schema "%s" does not exist`, namespace).WithHint("A pattern is *, a schema, or schema.table.")
	}
	tables := c.TablesWhere(func(t *schema.Table) bool {
		return (namespace == "" || t.Schema == namespace) && (t.Name == name || name == "" && c.Rights().MayMaintain(t))
	})
	if name != "" && len(tables) == 0 {
		return nil, pgerr.New(pgerr.UndefinedTable, `table "%s.%s" does not exist`, namespace, name)
	}
	if name != "" && !c.Rights().MayMaintain(tables[0]) {
		return nil, c.Rights().RequireOwner(tables[0])
	}
	slices.SortFunc(tables, func(a, b *schema.Table) int {
		return cmp.Or(strings.Compare(a.Schema, b.Schema), strings.Compare(a.Name, b.Name))
	})
	return tables, nil
}
