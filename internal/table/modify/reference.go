package modify

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/value/cast"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// reference is a foreign key at work. Its plans need no optimizer: each is one join of two sides whose sizes are known.
type reference struct {
	env *Env
	snapshot.Reference
}

func (e *Env) referenceOf(child *schema.Table, c schema.Constraint) reference {
	return reference{e, snapshot.Reference{Constraint: c, Child: child, Parent: e.Changes.Catalog().Relation(c.References)}}
}

// side is an input of a join.
type side struct {
	node plan.Node
	key  []expr.Column
	// rows is at least how many it has.
	rows int64
}

// stored returns a side that has some fields of some rows as its key, and then the columns at other positions.
func (r reference) stored(table *schema.Table, from *snapshot.Table, fields []schema.FieldID, others ...int) (side, *plan.Scan) {
	scan := rows.NewScan(table, append(table.Positions(fields), others...)...)
	scan.Source = r.env.Storage.Source(table, from)
	return side{scan, scan.Columns[:len(fields)], from.Totals().Rows}, scan
}

// join pairs the side that refers, which is the left, with the other. It holds the smaller side in memory, and has its keys narrow the scan of the other.
func (r reference) join(kind plan.JoinKind, left, right side) (*plan.Join, error) {
	join := &plan.Join{Kind: kind, Left: left.node, Right: right.node, BuildLeft: left.rows < right.rows}
	for i := range left.key {
		equal, err := equality(r.env.Compiler, left.key[i], right.key[i])
		switch {
		case err != nil:
			return nil, err
		case equal.Op != expr.OpEq:
			join.Conditions = append(join.Conditions, equal)
		default:
			join.Keys = append(join.Keys, plan.JoinKey{Left: equal.Args[0], Right: equal.Args[1], FiltersProbe: true})
		}
	}
	return join, nil
}

// families are the types that compare with each other as they are.
var families = [][]types.OID{
	{types.Int2OID, types.Int4OID, types.Int8OID}, {types.Float4OID, types.Float8OID},
	{types.DateOID, types.TimestampOID, types.TimestampTZOID}, {types.TextOID, types.VarcharOID, types.NameOID},
}

func areKin(a, b types.Type) bool {
	return a.Base == b.Base || slices.ContainsFunc(families, func(family []types.OID) bool {
		return slices.Contains(family, a.Base) && slices.Contains(family, b.Base)
	})
}

func converts(from, to types.Type) bool {
	_, needed, ok := cast.Lookup(from, to)
	return ok && needed <= cast.Implicit
}

// equality returns the test that a value refers to a key. One of another family is first converted to the key's type.
func equality(compiler schema.Compiler, value, key expr.Column) (*expr.Expr, error) {
	value.Name, key.Name = "a", "b"
	compile := func(text string, as types.Type) (*expr.Expr, error) {
		return compiler.CompileExpr(schema.StoredExpr{Text: text}, nil, []expr.Column{value, key}, as)
	}
	if areKin(value.Type, key.Type) || !converts(value.Type, key.Type) {
		return compile("a = b", types.Bool)
	}
	converted, err := compile("a", key.Type.Bare())
	if err != nil {
		return nil, err
	}
	value = expr.NewColumn("a", converted.Type)
	equal, err := compile("a = b", types.Bool)
	if err != nil {
		return nil, err
	}
	return expr.Substitution{value.ID: converted}.Apply(equal), nil
}

// RequireComparable refuses a foreign key whose columns cannot be compared with those that it refers to.
func RequireComparable(compiler schema.Compiler, r snapshot.Reference) error {
	values, keys := rows.NewScan(r.Child, r.Child.Positions(r.Fields)...), rows.NewScan(r.Parent, r.Parent.Positions(r.ReferencedFields)...)
	for i, value := range values.Columns {
		key := keys.Columns[i]
		if _, err := equality(compiler, value, key); err != nil || !areKin(value.Type, key.Type) && !converts(value.Type, key.Type) {
			return pgerr.New(pgerr.DatatypeMismatch, `foreign key constraint "%s" cannot be implemented`, r.Name).
				WithDetail(`Key columns "%s" and "%s" are of incompatible types: %s and %s.`, value.Name, key.Name, value.Type.Bare(), key.Type.Bare())
		}
	}
	return nil
}

// A complaint makes the error for a row of a key's values.
type complaint func(key []*vector.Vector, row int) error

// notPresent is the complaint of a row that has been written.
func (r reference) notPresent(key []*vector.Vector, row int) error {
	failure := violation(r.Child, r.Name, pgerr.ForeignKeyViolation, `insert or update on table "%s" violates foreign key constraint "%s"`, r.Child.Name, r.Name)
	switch {
	case slices.ContainsFunc(key, func(column *vector.Vector) bool { return column.IsNull(row) }):
		return failure.WithDetail("MATCH FULL does not allow mixing of null and nonnull key values.")
	case !r.env.Changes.Rights().Has(r.Child, schema.Select):
		return failure.WithDetail(`Key is not present in table "%s".`, r.Parent.Name)
	}
	return failure.WithDetail(`Key %s is not present in table "%s".`, showKey(r.env.Exprs, r.Child.ColumnNames(r.Fields), key, row), r.Parent.Name)
}

// stillReferenced is the complaint of a row whose parent has gone.
func (r reference) stillReferenced(key []*vector.Vector, row int) error {
	failure := violation(r.Child, r.Name, pgerr.ForeignKeyViolation,
		`update or delete on table "%s" violates foreign key constraint "%s" on table "%s"`, r.Parent.Name, r.Name, r.Child.Name)
	if !r.env.Changes.Rights().Has(r.Parent, schema.Select) {
		return failure.WithDetail(`Key is still referenced from table "%s".`, r.Child.Name)
	}
	shown := showKey(r.env.Exprs, r.Parent.ColumnNames(r.ReferencedFields), key, row)
	return failure.WithDetail(`Key %s is still referenced from table "%s".`, shown, r.Child.Name)
}
