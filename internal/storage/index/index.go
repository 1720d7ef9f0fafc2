// Package index builds and probes the indexes of data files.
//
// Each data file has one file for each indexed key: in a folder beside it, or for another program's file in [ForeignFolder].
// Those are Parquet too, so they share its checksums, its page index and the cache:
//
//	sorted  (key, position) for every row whose key is not NULL, in order
//	text    (lexeme, position) likewise, for every lexeme of a row
//	terms   (term, position) likewise, for every term of a document or an array
//	bloom   (filter), a split-block bloom filter for each row group
//
// Keys are canonical, so values that are equal have one key, and long ones are cut short. A probe only
// narrows the rows to read: the filters still run on them. So an index that is missing or damaged can be done without.
package index

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	formatVersion = 1
	// maxKeyBytes is where a key is cut short.
	maxKeyBytes = 128
	// defaultFalsePositives suits a table of some hundred row groups, of which a lookup should seldom read one in vain.
	defaultFalsePositives = 0.001
)

// Definition is one indexed key of a table.
type Definition struct {
	// Name is that of the index or the constraint. Several keys may share it.
	Name string
	// Tag names the key's files, and is never used for another key of the table.
	Tag string

	method         schema.IndexMethod
	falsePositives float64
	class          string
	// fields are the columns that the key reads. stored is zero if it is simply the first of them.
	fields []schema.FieldID
	stored schema.StoredExpr
	// where, unless zero, says which rows are indexed. A key that is a column has none: it cannot fail, so it is indexed in every
	// row even for a partial index, which then serves any scan.
	where schema.StoredExpr
	// leaves, unless nil, are the only declared partitions whose files have the index. The key may fail for the rows of others,
	// which its maker may have no right to read. As with where, a key that is a column has none.
	leaves []types.OID
}

// Equal reports whether two definitions ask for the same files.
func (d Definition) Equal(other Definition) bool {
	return d.Tag == other.Tag && slices.Equal(d.leaves, other.leaves)
}

// Covers reports whether the files of a partition have the index.
func (d Definition) Covers(p *snapshot.Partition) bool {
	return d.leaves == nil || slices.Contains(d.leaves, types.OID(p.Values[0].Int))
}

// Definitions lists the keys that each file of a table has an index for: each key of a bloom or text index,
// the leading key of any other index or unique constraint, and each grouping column.
func Definitions(table *schema.Table) (all []Definition) {
	indexes := append(slices.Clip(table.Indexes), table.PartitionIndexes...)
	for _, key := range table.Constraints {
		if key.Kind == schema.ComputedKey && key.Partition == 0 {
			indexes = append(slices.Clip(indexes), key.Index())
		}
	}
	for _, index := range indexes {
		for i, stored := range index.Keys {
			if len(index.Fields) == 0 {
				break
			}
			d := Definition{
				Name: index.Name, Tag: fmt.Sprintf("%d-%d", index.OID, i), method: index.Method,
				falsePositives: cmp.Or(index.FalsePositives, defaultFalsePositives), fields: index.Fields, stored: stored, where: index.Where,
				class: index.Class(i), leaves: index.Leaves,
			}
			for _, position := range table.Positions(index.Fields) {
				if column := table.Columns[position]; stored.Text == types.QuoteIdentifier(column.Name) {
					d.fields, d.stored, d.where, d.leaves = []schema.FieldID{column.Field}, schema.StoredExpr{}, schema.StoredExpr{}, nil
				}
			}
			if all = append(all, d); index.Method == schema.SortedIndex {
				break
			}
		}
	}
	for _, key := range table.Constraints {
		if key.IsPlainKey() && key.Partition == 0 {
			all = append(all, Definition{Name: key.Name, Tag: fmt.Sprint(key.OID), method: schema.SortedIndex, fields: key.Fields[:1]})
		}
	}
	for i, field := range table.Options.GroupBy {
		name := "group_by " + table.Columns[table.FieldPosition(field)].Name
		all = append(all, Definition{Name: name, Tag: fmt.Sprint("group-", field), method: schema.SortedIndex, fields: table.Options.GroupBy[i : i+1]})
	}
	return all
}

// MayFail is false for a table whose only indexes are those of plain keys and of groups, which take any row.
func MayFail(table *schema.Table) bool {
	return len(table.Indexes)+len(table.PartitionIndexes) > 0 ||
		slices.ContainsFunc(table.Constraints, func(c schema.Constraint) bool { return c.Kind == schema.ComputedKey })
}

// Same reports whether two definitions of a table ask for the same index files.
func Same(a, b *schema.Table) bool {
	return slices.EqualFunc(Definitions(a), Definitions(b), Definition.Equal)
}

// Lacking returns a test for the definitions that a table does not have.
func Lacking(table *schema.Table) func(Definition) bool {
	existing := Definitions(table)
	return func(d Definition) bool { return !slices.ContainsFunc(existing, d.Equal) }
}

// Every accepts any definition.
func Every(Definition) bool { return true }

// Tags lists the tags of a table's definitions.
func Tags(table *schema.Table) (tags []string) {
	for _, d := range Definitions(table) {
		tags = append(tags, d.Tag)
	}
	return tags
}

// IsTagOf reports whether a tag is that of a key of the index or the constraint with an OID.
func IsTagOf(tag string, oid types.OID) bool {
	owner, _, _ := strings.Cut(tag, "-")
	return owner == fmt.Sprint(oid)
}

// key is a definition with its expression.
type key struct {
	Definition
	table types.OID
	expr  *expr.Expr
	// covers is true of the rows that are indexed. built is expr for those, and NULL for the others.
	covers, built *expr.Expr
}

// compile binds the key to columns, which are those of the table.
func (d Definition) compile(env *expr.Env, table *schema.Table, compiler schema.Compiler, columns []expr.Column) (*key, error) {
	k := &key{Definition: d, table: table.OID, expr: columns[table.FieldPosition(d.fields[0])].Ref()}
	if !d.stored.IsZero() {
		bound, err := compiler.CompileExpr(d.stored, table, columns, types.Type{})
		if err != nil {
			return nil, err
		}
		if bound.Volatility() != function.Immutable {
			return nil, pgerr.New(pgerr.InvalidObjectDefinition, "functions in index expression must be marked IMMUTABLE")
		}
		k.expr, _ = expr.Simplify(env, bound) // a part that fails does so again for a row
	}
	if k.covers, k.built = expr.True, k.expr; !d.where.IsZero() {
		bound, err := compiler.CompileExpr(d.where, table, columns, types.Bool)
		if err != nil {
			return nil, err
		}
		k.covers, _ = expr.Simplify(env, bound)
		k.built = expr.Case(k.expr.Type, k.covers, k.expr, expr.Null(k.expr.Type))
	}
	if d.method == schema.TextIndex {
		return k, k.checkClass()
	}
	return k, nil
}

// fileColumns describes the index of a data file. The first name says what it indexes, so that no other file can pass for it.
func (k *key) fileColumns(f *snapshot.File) []columnstore.Column {
	subject := strconv.FormatInt(f.ID, 10)
	if f.Foreign != nil {
		subject = fingerprint(f)
	}
	label := fmt.Sprintf("%s %s of file %s, version %d", k.method, k.Tag, subject, formatVersion)
	if k.method == schema.BloomIndex {
		return []columnstore.Column{{Name: label, Type: types.Bytea}}
	}
	return []columnstore.Column{{Name: label, Type: k.storedType()}, {Name: "position", Type: types.Int8}}
}

func (k *key) storedType() types.Type {
	if vector.CanonicalKind(k.expr.Type) == types.Int || k.hasTerms() {
		return types.Int8
	}
	return types.Bytea
}

func (k *key) describes(footer *columnstore.File, f *snapshot.File) bool {
	return slices.Equal(footer.Columns(), k.fileColumns(f))
}

// keyOf returns the key of a constant. Unless exact, no value of the key's type equals the constant.
func (k *key) keyOf(constant types.Value) (_ types.Value, exact bool) {
	canonical, exact := vector.CanonicalValue(k.expr.Type, constant)
	return shortened(canonical), exact
}

func shortened(key types.Value) types.Value {
	key.Bytes = key.Bytes[:min(len(key.Bytes), maxKeyBytes)]
	return key
}
