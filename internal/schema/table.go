package schema

import (
	"slices"

	"github.com/winnowdb/winnow/internal/expr"
	"github.com/winnowdb/winnow/internal/types"
)

// Kind says what a relation is.
type Kind string

// The kinds of relation.
const (
	Managed  Kind = "table"
	View     Kind = "view"
	Sequence Kind = "sequence"
	// Virtual is a catalog table, whose rows are computed when it is read.
	Virtual Kind = "virtual"
)

// Table is the definition of a relation.
type Table struct {
	OID       types.OID
	Schema    string
	Name      string
	Kind      Kind
	Temporary bool
	// Columns holds the live columns, in order.
	Columns     []Column
	Constraints []Constraint
	// PartitionBy holds the text of each partition expression.
	PartitionBy []string
	// Query is set for a view.
	Query *ViewQuery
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
	Field   FieldID
	Name    string
	Type    types.Type
	NotNull bool
	// Default is the text of the default expression, if there is one.
	Default  string
	Identity Identity
	// Missing is the value in rows written before the column was added. Nil means NULL.
	Missing *types.Value
}

// ConstraintKind says what a constraint demands.
type ConstraintKind string

// The kinds of constraint.
const (
	Check      ConstraintKind = "check"
	PrimaryKey ConstraintKind = "primary key"
	Unique     ConstraintKind = "unique"
)

// Constraint is a rule that every row obeys.
type Constraint struct {
	OID    types.OID
	Name   string
	Kind   ConstraintKind
	Fields []FieldID
	// Expr is the text of a CHECK.
	Expr string
}

// ViewQuery is the query of a view.
type ViewQuery struct {
	// Text is the user's statement: a SELECT, or the CREATE VIEW around one.
	Text string
	// Relations maps each relation in Text, by its byte offset, to what it named when the view was made.
	// That is how a view follows a table through a rename.
	Relations map[int32]ViewRelation
}

// ViewRelation is a relation that a view reads.
type ViewRelation struct {
	OID types.OID
	// Columns names its columns as they were, so that later renames and additions do not change the view.
	Columns map[FieldID]string
}

// RowID is the position that stands for a row's id, an int8, where a position in Table.Columns is expected.
const RowID = -1

// Position returns the place of the named column in Columns, and whether there is one.
func (t *Table) Position(name string) (int, bool) {
	i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
	return i, i >= 0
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
