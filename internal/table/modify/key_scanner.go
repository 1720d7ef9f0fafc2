package modify

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// keyScanner reads the values of one key, for one goroutine.
type keyScanner struct {
	env *Env
	key schema.Constraint
	// node reads the key's fields, then the row id, then any others. Its filters are the key's predicate.
	node *plan.Scan
	// parts are the key's columns or expressions, over the node's.
	parts []*expr.Expr
	// program is nil for a plain key. It gives the parts, and then whether the predicate holds.
	program *expr.Program
	encoder *keyEncoder
	// loaded is the parts of the batch last loaded, and covered what the predicate says of its rows.
	loaded  []*vector.Vector
	covered *vector.Vector
}

func newKeyScanner(env *Env, table *schema.Table, key schema.Constraint, others ...int) (*keyScanner, error) {
	k := &keyScanner{env: env, key: key, node: rows.NewScan(table, slices.Concat(table.Positions(key.Fields), []int{schema.RowID}, others)...)}
	compile := func(stored schema.StoredExpr, as types.Type) (*expr.Expr, error) {
		e, err := env.Compiler.CompileExpr(stored, table, k.fields(), as)
		if err == nil {
			e, _ = expr.Simplify(env.Exprs, e) // a part that fails does so again for a row
		}
		return e, err
	}
	if key.IsPlainKey() {
		k.parts = expr.Refs(k.fields())
	}
	for _, stored := range key.Keys {
		part, err := compile(stored, types.Type{})
		if err != nil {
			return nil, err
		}
		k.parts = append(k.parts, part)
	}
	if !key.Expr.IsZero() {
		predicate, err := compile(key.Expr, types.Bool)
		if err != nil {
			return nil, err
		}
		k.node.Filters = predicate.Conjuncts()
	}
	return k.another()
}

func (k *keyScanner) fields() []expr.Column { return k.node.Columns[:len(k.key.Fields)] }

// another returns a scanner of the same key.
func (k *keyScanner) another() (_ *keyScanner, err error) {
	own := &keyScanner{env: k.env, key: k.key, node: k.node, parts: k.parts}
	var partTypes []types.Type
	for _, part := range k.parts {
		partTypes = append(partTypes, part.Type)
	}
	if own.encoder = newKeyEncoder(partTypes); k.key.IsPlainKey() {
		return own, nil
	}
	covers := expr.And(k.node.Filters...)
	guarded := expr.Map(k.parts, func(part *expr.Expr) *expr.Expr { return expr.Case(part.Type, covers, part, expr.Null(part.Type)) })
	own.program, err = expr.Compile(k.env.Exprs, append(guarded, covers), k.fields())
	return own, err
}

// load takes the next batch, whose first columns are the key's fields.
func (k *keyScanner) load(batch *vector.Batch) (err error) {
	if k.program != nil {
		if batch, err = k.program.Eval(&vector.Batch{Columns: batch.Columns[:len(k.key.Fields)], Rows: batch.Rows}); err != nil {
			return err
		}
		k.covered = batch.Columns[len(k.parts)]
	}
	k.loaded = batch.Columns[:len(k.parts)]
	k.encoder.load(k.loaded)
	return nil
}

// value returns the bytes of a row of the batch last loaded, or nil if it can conflict with none.
func (k *keyScanner) value(row int) []byte {
	if k.covered != nil && !k.covered.Value(row).IsTrue() {
		return nil
	}
	if value, hasNull := k.encoder.key(row); !hasNull || k.key.NullsNotDistinct {
		return value
	}
	return nil
}

// show returns the key and its value in a row of the batch last loaded, as in (a, b)=(1, 2).
func (k *keyScanner) show(row int) string {
	names := quoted(k.node.Table.ColumnNames(k.key.Fields))
	if !k.key.IsPlainKey() {
		names = nil
		for _, stored := range k.key.Keys {
			names = append(names, stored.Text)
		}
	}
	return showKey(k.env.Exprs, names, k.loaded, row)
}

func quoted(names []string) []string {
	for i, name := range names {
		names[i] = types.QuoteIdentifier(name)
	}
	return names
}

func showKey(env *expr.Env, names []string, values []*vector.Vector, row int) string {
	return "(" + strings.Join(names, ", ") + ")=(" + showValues(env, values, row) + ")"
}

func (k *keyScanner) rowID(batch *vector.Batch, row int) uint64 {
	return uint64(batch.Columns[len(k.key.Fields)].Ints[row])
}

// narrowed returns the scan with more filters.
func (k *keyScanner) narrowed(filters []*expr.Expr) *plan.Scan {
	if len(filters) == 0 {
		return k.node
	}
	node := *k.node
	node.Filters = slices.Concat(node.Filters, filters)
	return &node
}

// each visits the rows that pass the filters and can conflict.
func (k *keyScanner) each(rows *snapshot.Table, filters []*expr.Expr, visit func(value []byte, batch *vector.Batch, row int) error) error {
	return k.env.each(k.narrowed(filters), rows, func(batch *vector.Batch) error {
		if err := k.load(batch); err != nil {
			return err
		}
		for row := range batch.Rows {
			if value := k.value(row); value != nil {
				if err := visit(value, batch, row); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
