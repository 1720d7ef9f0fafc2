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
	// Virtual is a catalog table, whose rows are computed when it is read.
	Virtual Kind = "virtual"
)

// ParquetServer names the server of every foreign table.
const ParquetServer = "parquet"

// Table is the definition of a relation.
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
	// Rewrites counts the changes after which earlier files, and summaries of them, no longer fit the definition.
	Rewrites int `json:"rewrites,omitempty"`
	// PartitionBy holds the partition expressions.
	PartitionBy []StoredExpr `json:"partition_by,omitempty"`
	Options     Options      `json:"options,omitzero"`
	// Salt is hashed with row ids to choose the sample.
	Salt uint64 `json:"salt,omitempty"`
	// Location is the absolute path of a foreign table's file or directory.
	Location string `json:"location,omitempty"`
	// PartitionFields lists the columns of a foreign table that PartitionBy names.
	PartitionFields []FieldID `json:"partition_fields,omitempty"`
	// LeftOut says, by name, why columns of a foreign table's files are not among its own.
	LeftOut map[string]string `json:"left_out,omitempty"`

	// Query is set for a view.
	Query *StoredExpr `json:"query,omitempty"`
	// SecurityBarrier keeps what a view's reader writes away from the rows that the view drops.
	SecurityBarrier bool `json:"security_barrier,omitempty"`
	// SecurityInvoker has a view read with its reader's rights, and not its owner's.
	SecurityInvoker bool `json:"security_invoker,omitempty"`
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
}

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

// FieldID identifies a column within its table for good: in Parquet files, in statistics and as attnum.
// It is never used again.
type FieldID int32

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
	// Missing is the value in rows written before the column was added. Nil means NULL.
	Missing *types.Value `json:"-"`
	// StoredName is what the files and folders of a foreign table call it.
	StoredName string `json:"stored_name,omitempty"`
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

// ConstraintKind says what a constraint demands.
type ConstraintKind string

// The kinds of constraint.
const (
	Check      ConstraintKind = "check"
	PrimaryKey ConstraintKind = "primary key"
	Unique     ConstraintKind = "unique"
	// ForeignKey is recorded for tools that read the catalog, and is not enforced.
	ForeignKey ConstraintKind = "foreign key"
)

// Constraint is a rule that every row obeys.
type Constraint struct {
	OID    types.OID      `json:"oid"`
	Name   string         `json:"name"`
	Kind   ConstraintKind `json:"kind"`
	Fields []FieldID      `json:"fields"`
	// Expr is the condition of a CHECK.
	Expr StoredExpr `json:"expr,omitzero"`
	// NullsNotDistinct makes a unique key treat NULL as a value.
	NullsNotDistinct bool `json:"nulls_not_distinct,omitempty"`
	// FromIndex marks a unique key that CREATE UNIQUE INDEX made, and that shows as an index and not as a constraint.
	FromIndex bool `json:"from_index,omitempty"`
	// References and ReferencedFields are the other end of a foreign key.
	References       types.OID `json:"references,omitempty"`
	ReferencedFields []FieldID `json:"referenced_fields,omitempty"`
	// Rules is the rest of what a foreign key declares.
	Rules   ForeignRules `json:"rules,omitzero"`
	Comment string       `json:"comment,omitempty"`
}

// ForeignRules is kept so that tools and dumps show a foreign key as it was declared.
type ForeignRules struct {
	// An action is CASCADE, RESTRICT, SET NULL or SET DEFAULT, or empty for NO ACTION.
	OnUpdate   string `json:"on_update,omitempty"`
	OnDelete   string `json:"on_delete,omitempty"`
	MatchFull  bool   `json:"match_full,omitempty"`
	Deferrable bool   `json:"deferrable,omitempty"`
	Deferred   bool   `json:"deferred,omitempty"`
	NotValid   bool   `json:"not_valid,omitempty"`
}

// ForeignActions has each action by its letter in the parser and in pg_constraint.
var ForeignActions = map[string]string{"a": "", "r": "RESTRICT", "c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT"}

// IsKey reports whether the constraint is a primary or a unique key.
func (c Constraint) IsKey() bool { return c.Kind == PrimaryKey || c.Kind == Unique }

// IndexMethod is a kind of index, as USING names it.
type IndexMethod string

// The kinds of index.
const (
	SortedIndex IndexMethod = "btree"
	BloomIndex  IndexMethod = "bloom"
	TextIndex   IndexMethod = "gin"
)

// Index is the definition of an index. Its name is unique among the relations, keys and indexes of its schema.
type Index struct {
	OID    types.OID   `json:"oid"`
	Name   string      `json:"name"`
	Method IndexMethod `json:"method"`
	// Keys holds each column or expression, and Fields the columns that they read.
	Keys   []StoredExpr `json:"keys"`
	Fields []FieldID    `json:"fields"`
	// FalsePositives is a bloom index's rate of them. Zero means not set.
	FalsePositives float64 `json:"fpp,omitempty"`
	Comment        string  `json:"comment,omitempty"`
}

// HasFiles reports whether the relation's rows lie in Parquet files, its own or foreign ones.
func (t *Table) HasFiles() bool { return t.Kind == Managed || t.Kind == Foreign }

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

// Clone returns a copy whose own fields, columns, constraints and indexes may be changed.
func (t *Table) Clone() *Table {
	clone := *t
	clone.Columns, clone.Constraints, clone.Indexes = slices.Clone(t.Columns), slices.Clone(t.Constraints), slices.Clone(t.Indexes)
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
	return slices.ContainsFunc(t.Constraints, func(c Constraint) bool { return c.IsKey() && slices.Contains(c.Fields, t.Columns[position].Field) })
}
