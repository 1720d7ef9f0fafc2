package schema

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Kind says what a relation is.
type Kind string

// The kinds of relation.
const (
	Managed  Kind = "table"
	View     Kind = "view"
	Sequence Kind = "sequence"
	// Foreign is a table of Parquet files that lie outside the store, and that other programs write.
	Foreign Kind = "foreign table"
	// Partition is a declared partition. It is shown as a table, and its rows lie in its root's files.
	Partition Kind = "partition"
	// Composite is a type made by CREATE TYPE ... AS. It has columns, and no rows.
	Composite Kind = "composite type"
	// Virtual is a catalog table, whose rows are computed when it is read.
	Virtual Kind = "virtual"
	// MaterializedView is only a [Table.ShownKind]. Such a relation is Managed, and has a View too.
	MaterializedView Kind = "materialized view"
)

// The servers of foreign tables.
const (
	ParquetServer = "parquet"
	IcebergServer = "iceberg"
)

// ServerName returns that of a foreign table.
func (t *Table) ServerName() string { return cmp.Or(t.Server, ParquetServer) }

// Table is the definition of a relation: a header that every kind has, and then the part for its own kind.
type Table struct {
	OID       types.OID `json:"oid"`
	Database  types.OID `json:"database"`
	Schema    string    `json:"schema"`
	Name      string    `json:"name"`
	Kind      Kind      `json:"kind"`
	Temporary bool      `json:"-"`
	OnCommit  OnCommit  `json:"-"`
	Comment   string    `json:"comment,omitempty"`
	Ownership
	// Columns holds the live columns, in order.
	Columns []Column `json:"columns"`
	// LastField is the highest field id ever given to a column.
	LastField   FieldID      `json:"last_field"`
	Constraints []Constraint `json:"constraints,omitempty"`
	Indexes     []Index      `json:"indexes,omitempty"`
	// TriggersDisabled has changes of the table pass over foreign keys, its own and those that refer to it.
	TriggersDisabled bool `json:"triggers_disabled,omitempty"`

	// Storage is zero unless the relation HasFiles, but for the partitioning of a partition.
	Storage
	// PartitionOf is set for a declared partition.
	PartitionOf *PartitionOf `json:"partition_of,omitempty"`
	// View is set for a view, materialized or not.
	View *ViewDefinition `json:"view,omitempty"`
	// Sequence is set for a sequence.
	Sequence *SequenceOptions `json:"sequence,omitempty"`
}

// OnCommit says what a commit does to a temporary table. The zero value keeps it as it is.
type OnCommit string

// The actions at commit.
const (
	DeleteRows OnCommit = "delete rows"
	DropTable  OnCommit = "drop"
)

// FieldID identifies a column within its table for good: in Parquet files, in statistics and as attnum.
// It is never used again.
type FieldID int64

// Identity says whether a column is an identity column.
type Identity string

// The kinds of identity column.
const (
	IdentityAlways    Identity = "always"
	IdentityByDefault Identity = "by default"
)

// Column is the definition of a column.
type Column struct {
	Field   FieldID    `json:"field"`
	Name    string     `json:"name"`
	Type    types.Type `json:"type"`
	NotNull bool       `json:"not_null,omitempty"`
	// Collation is zero if it is that of the type.
	Collation types.Collation `json:"collation,omitempty"`
	// Default is zero if there is none. That of an identity column uses its sequence, and nothing else.
	Default  StoredExpr `json:"default,omitzero"`
	Identity Identity   `json:"identity,omitempty"`
	// Generated says that Default is over the columns of the row that Sources lists, and gives every value.
	Generated bool      `json:"generated,omitempty"`
	Sources   []FieldID `json:"sources,omitempty"`
	// Missing is the value in rows written before the column was added. Nil means NULL.
	Missing *types.Value `json:"-"`
	// Leaf is set in a column that is no table's own: see LeafColumn.
	Leaf *Leaf `json:"-"`
	// ACL has the privileges on the column alone.
	ACL ACL `json:"acl,omitempty"`
	// StoredName is what the files and folders of a foreign table call it.
	StoredName string `json:"stored_name,omitempty"`
	// Rounds says that the column of a foreign table was declared coarser than its files, and so is meant to round their values.
	Rounds bool `json:"rounds,omitempty"`
	// MaxMapSize and TargetError size the frequent-items sketch. Zero means not set.
	MaxMapSize  int     `json:"max_map_size,omitempty"`
	TargetError float64 `json:"target_error,omitempty"`
	Comment     string  `json:"comment,omitempty"`
}

// EffectiveCollation returns the column's collation, or else its type's.
func (c *Column) EffectiveCollation() types.Collation { return cmp.Or(c.Collation, c.Type.Collation()) }

// MissingValue returns the value in rows written before the column was added.
func (c *Column) MissingValue() types.Value {
	if c.Missing == nil {
		return types.Null
	}
	return *c.Missing
}

// ShownKind returns the kind by which statements and messages know the relation.
func (t *Table) ShownKind() Kind {
	if t.Kind == Managed && t.View != nil {
		return MaterializedView
	} else if t.Kind == Partition {
		return Managed
	}
	return t.Kind
}

// IsWritten reports whether Winnow keeps the relation's rows, in its own files or its root's.
func (t *Table) IsWritten() bool { return t.Kind == Managed || t.Kind == Partition }

// HasFiles reports whether the relation's rows lie in Parquet files, its own or foreign ones.
func (t *Table) HasFiles() bool { return t.Kind == Managed || t.Kind == Foreign }

// IsTransient reports whether the table is in no catalog, and only stands for some files that a query names.
func (t *Table) IsTransient() bool { return t.Kind == Foreign && t.OID == 0 }

// MaxColumns is the most that a table can have, as in PostgreSQL.
const MaxColumns = 1600

// RowID is the position that stands for a row's id, an int8, where a position in Table.Columns is expected.
const RowID = -1

// Position returns the place of the named column in Columns, and whether there is one.
func (t *Table) Position(name string) (int, bool) {
	i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
	return i, i >= 0
}

// ColumnPosition returns the place of a named column, or the error for a missing one.
func (t *Table) ColumnPosition(name string) (int, error) {
	position, ok := t.Position(name)
	if !ok {
		return 0, pgerr.New(pgerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, t.Name)
	}
	return position, nil
}

// FieldPosition returns the place of a field in Columns, or -1 if it has been dropped.
func (t *Table) FieldPosition(field FieldID) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Field == field })
}

// Positions returns the place of each field in Columns.
func (t *Table) Positions(fields []FieldID) []int {
	positions := make([]int, len(fields))
	for i, field := range fields {
		positions[i] = t.FieldPosition(field)
	}
	return positions
}

// ColumnNames returns the names of the columns with some fields.
func (t *Table) ColumnNames(fields []FieldID) []string {
	names := make([]string, len(fields))
	for i, position := range t.Positions(fields) {
		names[i] = t.Columns[position].Name
	}
	return names
}

// Fields returns the field id of each column.
func (t *Table) Fields() []FieldID {
	fields := make([]FieldID, len(t.Columns))
	for i, column := range t.Columns {
		fields[i] = column.Field
	}
	return fields
}

// IndexNames returns the names of the indexes and keys.
func (t *Table) IndexNames() (names []string) {
	for _, index := range t.Indexes {
		names = append(names, index.Name)
	}
	for _, c := range t.Constraints {
		if c.IsKey() {
			names = append(names, c.Name)
		}
	}
	return names
}

// Clone returns a copy whose own fields, columns, constraints, indexes and view may be changed.
func (t *Table) Clone() *Table {
	clone := *t
	clone.Columns, clone.Constraints, clone.Indexes = slices.Clone(t.Columns), slices.Clone(t.Constraints), slices.Clone(t.Indexes)
	if t.View != nil {
		clone.View = new(*t.View)
	}
	return &clone
}

// NewColumns returns a new expression column for each column of the table.
func (t *Table) NewColumns() []expr.Column {
	columns := make([]expr.Column, len(t.Columns))
	for i, column := range t.Columns {
		columns[i] = expr.NewColumn(column.Name, column.Type)
	}
	return columns
}

// Types returns the type of each column.
func (t *Table) Types() []types.Type {
	columnTypes := make([]types.Type, len(t.Columns))
	for i, column := range t.Columns {
		columnTypes[i] = column.Type
	}
	return columnTypes
}

// InKey reports whether the column at a position is part of a primary key or a unique one.
func (t *Table) InKey(position int) bool {
	return slices.ContainsFunc(t.Constraints, func(c Constraint) bool { return c.IsPlainKey() && slices.Contains(c.Fields, t.Columns[position].Field) })
}
