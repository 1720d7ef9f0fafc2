package schema

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// StoredExpr is SQL within a definition: a default, a check, a key of an index or a partitioning, or a view's query.
// It means the same to every session. The zero value is no expression.
type StoredExpr struct {
	// Text is as the user wrote it, but for the literals that another session could read otherwise: a date or a time is
	// in its ISO form, a label is its rank, and a regclass or a regnamespace is its OID. The name of
	// a type, a function or a collation that is not built in has a schema that gives its OID. A view's is a SELECT, or the CREATE VIEW around one.
	Text string `json:"text"`
	// Uses lists the objects that those literals and names stand for, in order.
	Uses []types.OID `json:"uses,omitempty"`
	// Relations maps each relation that a query reads, by the byte offset of its name, to what that name meant.
	Relations map[int32]ViewRelation `json:"relations,omitempty"`
	// Files has the transient table of each call of read_parquet and read_csv in a query, in the order of its text.
	Files []*Table `json:"files,omitempty"`
	// Collation is what follows COLLATE after the key of an index. It is only shown: every index is in the order of bytes.
	Collation types.Collation `json:"collation,omitempty"`

	// PinsBodies marks a key that calls users' functions. It takes the Body of each, and not the Source.
	PinsBodies bool `json:"pins_bodies,omitempty"`

	// Unsettled marks text from format 1 whose literals may still be names. The server settles it as it starts.
	Unsettled bool `json:"unsettled,omitempty"`
	// IgnoresCollation marks a key from format 1, whose files were computed with Unicode's letters under every collation.
	// Functions that have been revised since gave it other values too.
	IgnoresCollation bool `json:"ignores_collation,omitempty"`
	// Partitions tells, of such keys, those of a partitioning from those of an index.
	Partitions bool `json:"partitions,omitempty"`
}

// ViewRelation is a relation that a view reads.
type ViewRelation struct {
	OID types.OID `json:"oid"`
	// Columns names its columns as they were, so that later renames and additions do not change the view.
	Columns map[FieldID]string `json:"columns"`
	// Written marks the target of a statement in the body of a function. Its columns go by their present names.
	Written bool `json:"written,omitempty"`
	// NeedsKey says that the query groups by its primary key, and reads other columns on the strength of that.
	NeedsKey bool `json:"needs_key,omitempty"`
}

// ColumnExpr returns the expression that is just a column.
func ColumnExpr(name string) StoredExpr { return StoredExpr{Text: types.QuoteIdentifier(name)} }

// IsZero reports whether there is no expression.
func (e StoredExpr) IsZero() bool { return e.Text == "" }

// Dependencies returns the objects that the expression reads or names, in order.
func (e StoredExpr) Dependencies() []types.OID { return sortedSet(append(e.Reads(), e.Uses...)) }

// Reads returns the relations whose rows a query reads, in order.
func (e StoredExpr) Reads() (oids []types.OID) {
	for _, relation := range e.Relations {
		oids = append(oids, relation.OID)
	}
	return sortedSet(oids)
}

// KeysNeeded returns the relations whose primary keys a query cannot do without, in order.
func (e StoredExpr) KeysNeeded() (oids []types.OID) {
	for _, relation := range e.Relations {
		if relation.NeedsKey {
			oids = append(oids, relation.OID)
		}
	}
	return sortedSet(oids)
}

// QueryOf returns the query of a view, or the unquoted body of a function. It is zero for any other member.
func QueryOf(member Member) StoredExpr {
	if view, ok := member.(*Table); ok && view.View != nil {
		return view.View.Query
	}
	if routine, ok := member.(*Routine); ok && routine.Standard {
		return routine.Body
	}
	return StoredExpr{}
}

// IsUnsettled reports whether any of the relation's expressions is.
func (t *Table) IsUnsettled() bool {
	return t.View != nil && t.View.Query.Unsettled ||
		slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Default.Unsettled }) ||
		slices.ContainsFunc(t.Constraints, func(c Constraint) bool { return c.Expr.Unsettled })
}

func sortedSet(oids []types.OID) []types.OID {
	slices.Sort(oids)
	return slices.Compact(oids)
}

// Compiler turns stored text into expressions.
type Compiler interface {
	// CompileExpr binds an expression over columns, which hold those of the table with the same names. A default has
	// neither. It refuses subqueries, aggregates and window functions. Unless as is the zero Type, the result is
	// converted to it as an assignment would be.
	CompileExpr(stored StoredExpr, table *Table, columns []expr.Column, as types.Type) (*expr.Expr, error)
}
