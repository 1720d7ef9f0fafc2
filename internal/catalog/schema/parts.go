package schema

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/types"
)

// Storage says where the rows of a table lie, and how.
type Storage struct {
	// Rewrites counts the changes after which earlier files, and summaries of them, no longer fit the definition.
	Rewrites int `json:"rewrites,omitempty"`
	// PartitionBy holds the partition expressions.
	PartitionBy []StoredExpr `json:"partition_by,omitempty"`
	// Tree is set if the partitions are declared. Only a root's has branches.
	Tree *Tree `json:"tree,omitempty"`
	// PartitionIndexes serve those that single partitions have. No catalog lists them.
	PartitionIndexes []Index `json:"partition_indexes,omitempty"`
	// Only is set in a copy of a root that stands for some of its partitions.
	Only    *Confinement `json:"-"`
	Options Options      `json:"options,omitzero"`
	// TracksOrder says that a file that records no order is known not to have that of Options. Format 1 recorded none,
	// so the files of its tables are taken to have their order until that is set again.
	TracksOrder bool `json:"tracks_order,omitempty"`
	// Salt is hashed with row ids to choose the sample.
	Salt uint64 `json:"salt,omitempty"`
	// Location is the absolute path of a foreign table's file or directory.
	Location string `json:"location,omitempty"`
	// Server is that of a foreign table, or empty for ParquetServer.
	Server string `json:"server,omitempty"`
	// ManualRefresh has a foreign table's queries take its location index as it stands.
	ManualRefresh bool `json:"manual_refresh,omitempty"`
	// PartitionFields lists the columns of a foreign table that PartitionBy names.
	PartitionFields []FieldID `json:"partition_fields,omitempty"`
	// LeftOut says, by name, why columns of a foreign table's files are not among its own.
	LeftOut map[string]string `json:"left_out,omitempty"`
}

// Options says how a table's files are written. A zero field leaves the choice to the writer.
type Options struct {
	// GroupBy, outermost first, orders rows ahead of SortBy. Both are ascending, with NULLs last.
	GroupBy         []FieldID `json:"group_by,omitempty"`
	SortBy          []FieldID `json:"sort_by,omitempty"`
	PageRows        int       `json:"page_rows,omitempty"`
	RowGroupRows    int       `json:"row_group_rows,omitempty"`
	MinMaxMaxLength int       `json:"minmax_max_length,omitempty"`
	// MinMaxLongValues is truncate or omit.
	MinMaxLongValues string `json:"minmax_long_values,omitempty"`
	// Compression is none, lz4, snappy, zstd or gzip.
	Compression string `json:"compression,omitempty"`
	// Iceberg publishes the table, whose new files then take the forms that other engines read.
	Iceberg bool `json:"iceberg,omitempty"`
}

// Order returns the columns by which a write sorts the rows of a partition, each once.
func (o *Options) Order() (fields []FieldID) {
	for _, field := range slices.Concat(o.GroupBy, o.SortBy) {
		if !slices.Contains(fields, field) {
			fields = append(fields, field)
		}
	}
	return fields
}

// ViewDefinition is the query of a view.
type ViewDefinition struct {
	Query StoredExpr `json:"query"`
	// Unpopulated marks a materialized view that cannot be read until it is refreshed.
	Unpopulated bool `json:"unpopulated,omitempty"`
	// SecurityBarrier keeps what a view's reader writes away from the rows that the view drops.
	SecurityBarrier bool `json:"security_barrier,omitempty"`
	// SecurityInvoker has a view read with its reader's rights, and not its owner's.
	SecurityInvoker bool        `json:"security_invoker,omitempty"`
	CheckOption     CheckOption `json:"check_option,omitempty"`
}

// CheckOption says which conditions a row that is written through a view must meet. The zero value demands none.
type CheckOption string

// The options: the view's own condition, or also those of the views below it.
const (
	LocalCheck    CheckOption = "local"
	CascadedCheck CheckOption = "cascaded"
)

// SequenceOptions is the definition of a sequence. Its position is kept apart, outside transactions.
type SequenceOptions struct {
	Type      types.OID `json:"type"`
	Start     int64     `json:"start"`
	Increment int64     `json:"increment"`
	Min       int64     `json:"min"`
	Max       int64     `json:"max"`
	Cycle     bool      `json:"cycle,omitempty"`
	// Generation rises with each RESTART, and First is the first value of that generation.
	Generation int64 `json:"generation,omitempty"`
	First      int64 `json:"first"`
	// OwnerTable and OwnerField name the column that takes the sequence with it when dropped.
	OwnerTable types.OID `json:"owner_table,omitempty"`
	OwnerField FieldID   `json:"owner_field,omitempty"`
}
