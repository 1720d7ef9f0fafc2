package ddl

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// maxGroupRows is the most rows in a row group, or a page: those of a whole file.
const maxGroupRows = 1 << 20

// option is one entry of WITH, SET or RESET. One that is reset reads as zero.
type option struct {
	name, text string
	reset      bool
}

func readOptions(nodes []*pg_query.Node, reset bool) (options []option, _ error) {
	for _, node := range nodes {
		given := node.GetDefElem()
		o := option{name: strings.TrimPrefix(given.Defnamespace+"."+given.Defname, "."), text: sqlfront.OptionText(given.Arg), reset: reset}
		if given.Arg == nil && !reset {
			o.text = "true"
		}
		switch {
		case reset && given.Arg != nil:
			return nil, pgerr.New(pgerr.SyntaxError, "RESET must not include values for parameters")
		case slices.ContainsFunc(options, func(earlier option) bool { return earlier.name == o.name }):
			return nil, pgerr.New(pgerr.InvalidParameterValue, `parameter "%s" specified more than once`, o.name)
		}
		options = append(options, o)
	}
	return options, nil
}

func (o option) invalid() *pgerr.Error {
	return pgerr.New(pgerr.InvalidParameterValue, `invalid value for option "%s": "%s"`, o.name, o.text)
}

func (o option) unknown() *pgerr.Error {
	return pgerr.New(pgerr.InvalidParameterValue, `unrecognized parameter "%s"`, o.name)
}

func (o option) integer(low, high int) (int, error) {
	n, err := strconv.Atoi(types.TrimSpace(o.text))
	if !o.reset && (err != nil || n < low || n > high) {
		return 0, o.invalid().WithDetail("It must be a whole number from %d to %d.", low, high)
	}
	return n, nil
}

func (o option) fraction() (float64, error) {
	f, err := strconv.ParseFloat(types.TrimSpace(o.text), 64)
	if !o.reset && (err != nil || !(f > 0 && f < 1)) {
		return 0, o.invalid().WithDetail("It must be a number above 0 and below 1.")
	}
	return f, nil
}

func (o option) boolean() (bool, error) {
	on, ok := types.ParseBool(o.text)
	if !o.reset && !ok {
		return false, o.invalid().WithDetail("It must be a Boolean value.")
	}
	return on && ok, nil
}

func (o option) choice(choices ...string) (string, error) {
	chosen := strings.ToLower(o.text)
	if !o.reset && !slices.Contains(choices, chosen) {
		return "", o.invalid().WithDetail("It must be one of: %s.", strings.Join(choices, ", "))
	}
	return chosen, nil
}

func (o option) fields(table *schema.Table) ([]schema.FieldID, error) {
	names, ok := types.SplitIdentifiers(o.text, ',')
	if !ok || len(names) == 0 && !o.reset {
		return nil, o.invalid().WithDetail("It must be the names of columns, with commas between them.")
	}
	return fieldsOf(table, names, o.name)
}

// fieldsOf returns the fields of named columns. where says what named them.
func fieldsOf(table *schema.Table, names []string, where string) (fields []schema.FieldID, _ error) {
	for i, name := range names {
		position, ok := table.Position(name)
		if !ok {
			return nil, pgerr.New(pgerr.UndefinedColumn, `column "%s" named in %s does not exist`, name, where)
		}
		if slices.Contains(names[:i], name) {
			return nil, pgerr.New(pgerr.DuplicateColumn, `column "%s" appears twice in %s`, name, where)
		}
		fields = append(fields, table.Columns[position].Field)
	}
	return fields, nil
}

// tunesHeap reports whether an option is one of PostgreSQL's for its own storage, which change no result.
func tunesHeap(name string) bool {
	name = strings.TrimPrefix(name, "toast.")
	return strings.Contains(name, "vacuum_") || slices.Contains([]string{"fillfactor", "parallel_workers", "toast_tuple_target"}, name)
}

func setTableOptions(table *schema.Table, nodes []*pg_query.Node, reset bool) error {
	options, err := readOptions(nodes, reset)
	for _, o := range options {
		switch to := &table.Options; o.name {
		case "sort_by":
			to.SortBy, err = o.fields(table)
			table.TracksOrder = true
		case "group_by":
			to.GroupBy, err = o.fields(table)
			table.TracksOrder = true
		case partitionOption:
			err = pgerr.Unsupported("changing the partitioning of a table").WithHint("Copy it with CREATE TABLE AS.")
		case "page_rows":
			to.PageRows, err = o.integer(1, maxGroupRows)
		case "row_group_rows":
			to.RowGroupRows, err = o.integer(1, maxGroupRows)
		case "minmax_max_length":
			to.MinMaxMaxLength, err = o.integer(1, settings.MaxBoundLength)
		case "minmax_long_values":
			to.MinMaxLongValues, err = o.choice("truncate", "omit")
		case "compression":
			to.Compression, err = o.choice("none", "lz4", "snappy", "zstd", "gzip")
		case "iceberg":
			if to.Iceberg, err = o.boolean(); to.Iceberg && table.Temporary {
				err = pgerr.Unsupported("publishing a temporary table")
			}
		default:
			if !tunesHeap(o.name) {
				err = o.unknown().WithHint("A table takes partition_by, sort_by, group_by, page_rows, row_group_rows, " +
					"minmax_max_length, minmax_long_values, compression and iceberg.")
			}
		}
		if err != nil {
			break
		}
	}
	return err
}

func setColumnOptions(column *schema.Column, nodes []*pg_query.Node, reset bool) error {
	options, err := readOptions(nodes, reset)
	for _, o := range options {
		switch o.name {
		case "max_map_size":
			column.MaxMapSize, err = o.integer(settings.MinMapSize, settings.MaxMapSize)
			if err == nil && bits.OnesCount(uint(column.MaxMapSize)) > 1 {
				err = o.invalid().WithDetail("It must be a power of two.")
			}
		case "target_error":
			column.TargetError, err = o.fraction()
		case "n_distinct", "n_distinct_inherited": // hints for PostgreSQL's planner
		default:
			err = o.unknown().WithHint("A column takes max_map_size and target_error.")
		}
		if err != nil {
			break
		}
	}
	return err
}
