package advise

import (
	"fmt"
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// indexKey is an index that the table could have.
type indexKey struct {
	search
	// text is the key in SQL.
	text string
	// pages is what the queries that it could serve read now.
	pages  float64
	served map[*query]conjunctSet
}

func (k *indexKey) serves(q *query) conjunctSet {
	set, known := k.served[q]
	if !known {
		set = conjunctsWhere(q.searched, func(e *expr.Expr) bool {
			found, ok := searchOf(e)
			return ok && found.hasKeyOf(k.search)
		})
		k.served[q] = set
	}
	return set
}

func (k *indexKey) statement(table *schema.Table) string {
	using, key := "", k.text
	if k.method != schema.SortedIndex {
		using = "USING " + string(k.method) + " "
	}
	if k.subject.Op == expr.OpCast {
		key = "(" + key + ")"
	}
	// Without a name the index gets a free one.
	return fmt.Sprintf("CREATE INDEX ON %s %s(%s)", qualified(table.Schema, table.Name), using, key)
}

// indexKeys returns those that would serve a condition of some query, where no index does yet.
func (s *study) indexKeys() (keys []*indexKey) {
	for _, q := range s.queries {
		for _, e := range (^q.served).of(q.searched) {
			found, ok := searchOf(e)
			if !ok {
				continue
			}
			if i := slices.IndexFunc(keys, func(k *indexKey) bool { return k.hasKeyOf(found) }); i >= 0 {
				keys[i].pages += q.weight * q.now
			} else if k := (&indexKey{search: found, pages: q.weight * q.now, served: map[*query]conjunctSet{}}); s.mayPropose(k, q) && s.spell(k, e) {
				keys = append(keys, k)
			}
		}
	}
	return keys
}

// commonPathShare is in what share of the documents a path must be to count as part of their form, and as no query's own constant.
const commonPathShare = 0.1

// mayPropose reports whether a key from a query can be built, and may be shown to the role that asks.
func (s *study) mayPropose(k *indexKey, q *query) bool {
	switch subject := k.subject; {
	case subject.Volatility() != function.Immutable, k.method == schema.SortedIndex && !isSortable(subject.Type) && subject.Type.Base != types.JSONBOID:
		return false
	case subject.MayFail() && (!q.isCounted() || len(k.serves(q).of(q.searched)) < len(q.searched) || len(q.partitions) < len(s.partitions)):
		return false // another condition may have kept from it the rows for which it fails
	case !subject.Has(expr.OpConst) || s.Statement.Rights().MayWatch(q.Role):
		return true
	default:
		return isPath(subject) && s.sampled().survey(subject).present >= commonPathShare
	}
}

// isPath reports whether an expression only takes a value out of a column, and perhaps converts it.
func isPath(e *expr.Expr) bool {
	if e.Op == expr.OpCast || e.Op == expr.OpCall && (e.Func.Access == function.GetsMember || e.Func.Access == function.FollowsPath) {
		return isPath(e.Args[0]) && !slices.ContainsFunc(e.Args[1:], func(arg *expr.Expr) bool { return arg.Op != expr.OpConst })
	}
	return e.Op == expr.OpColumn
}

// spell writes a key in SQL, and reports whether an index on that text would indeed serve a condition.
func (s *study) spell(k *indexKey, condition *expr.Expr) bool {
	k.text = inSQL(k.subject)
	index := schema.Index{Name: "proposed", Method: k.method, Keys: []schema.StoredExpr{{Text: k.text}}}
	for _, column := range expr.Used(k.subject).Keep(s.wholes()) {
		index.Fields = append(index.Fields, s.table.Columns[expr.Position(s.columns, column.ID)].Field)
	}
	return s.indexesServing(&schema.Table{Columns: s.table.Columns, Name: s.table.Name, Indexes: []schema.Index{index}}, condition) != nil
}

// inSQL returns an expression with its columns quoted. Not all that it returns can be parsed.
func inSQL(e *expr.Expr) string {
	return expr.Format(e.Rewrite(func(e *expr.Expr) *expr.Expr {
		if e.Op != expr.OpColumn {
			return e
		}
		return expr.Column{ID: e.ID, Name: types.QuoteIdentifier(e.Name), Type: e.Type}.Ref()
	}))
}
