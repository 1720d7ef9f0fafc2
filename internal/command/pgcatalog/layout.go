package pgcatalog

import (
	"fmt"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Winnow's own options are listed only under winnow.show_layout, because a dump that has them cannot go into PostgreSQL.

// tableLayout returns a table's reloptions. A foreign table can have none: its folders give its partitions.
func (c *Catalog) tableLayout(table *schema.Table) types.Value {
	if table.Kind == schema.View {
		options := addOption(addOption(nil, "security_barrier", table.View.SecurityBarrier), "security_invoker", table.View.SecurityInvoker)
		options = addOption(options, "check_option", table.View.CheckOption)
		return pick(options == nil, null, list(types.TextOID, options))
	}
	if !c.Settings().ShowLayout || table.Kind == schema.Foreign {
		return null
	}
	o := table.Options
	var options []types.Value
	options = addOption(options, "partition_by", pick(table.Tree == nil, c.partitioning(table), ""))
	options = addOption(options, "group_by", columnList(table, o.GroupBy))
	options = addOption(options, "sort_by", columnList(table, o.SortBy))
	options = addOption(options, "page_rows", o.PageRows)
	options = addOption(options, "row_group_rows", o.RowGroupRows)
	options = addOption(options, "minmax_max_length", o.MinMaxMaxLength)
	options = addOption(options, "minmax_long_values", o.MinMaxLongValues)
	options = addOption(options, "compression", o.Compression)
	return list(types.TextOID, addOption(options, "iceberg", o.Iceberg))
}

func columnList(table *schema.Table, fields []schema.FieldID) string {
	return strings.Join(each(table.ColumnNames(fields), types.QuoteIdentifier), ",")
}

// partitioning spells the keys as partition_by takes them, and declared ones as PARTITION BY does.
func (c *Catalog) partitioning(table *schema.Table) string {
	spell := func(keys []schema.StoredExpr) string {
		return strings.Join(each(keys, func(key schema.StoredExpr) string {
			shown := c.binder().ShowExpr(key, table, types.Type{})
			return pick(columnNamed(table, key) != nil, shown, "("+shown+")")
		}), ", ")
	}
	if table.Tree == nil {
		return spell(table.PartitionBy)
	}
	return strings.ToUpper(string(table.Tree.Strategy)) + " (" + spell(table.Tree.Keys) + ")"
}

// columnLayout returns a column's attoptions.
func (c *Catalog) columnLayout(column *schema.Column) types.Value {
	if !c.Settings().ShowLayout {
		return null
	}
	return list(types.TextOID, addOption(addOption(nil, "max_map_size", column.MaxMapSize), "target_error", column.TargetError))
}

// addOption leaves out a value that is not set.
func addOption[T comparable](options []types.Value, name string, value T) []types.Value {
	var unset T
	if value == unset {
		return options
	}
	return append(options, text(fmt.Sprintf("%s=%v", name, value)))
}
