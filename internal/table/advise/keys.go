package advise

import (
	"cmp"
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
}

// isAllOf reports whether every condition of a query is a search by the key.
func (k *indexKey) isAllOf(q *query) bool {
	return !slices.ContainsFunc(q.searched, func(e *expr.Expr) bool {
		found, ok := searchOf(e)
		return !ok || !found.hasKeyOf(k.search)
	})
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

// remedy is the indexes that serve some condition together: one, or one for each arm of an OR.
type remedy struct {
	keys []*indexKey
	// pages is what the queries that it could serve read now.
	pages float64
}

func (r *remedy) isPartOf(d design) bool {
	return !slices.ContainsFunc(r.keys, func(k *indexKey) bool { return !slices.Contains(d.keys, k) })
}

// findRemedies gives one to each condition that no index serves yet, if it can. It returns them all, the most promising first.
func (s *study) findRemedies() (all []*remedy) {
	for _, q := range s.queries {
		q.remedies = make([]*remedy, min(len(q.searched), maxConjuncts))
		for i := range q.remedies {
			if q.served>>i&1 != 0 {
				continue
			}
			keys := s.keysFor(q, q.searched[i])
			if keys == nil {
				continue
			}
			at := slices.IndexFunc(all, func(r *remedy) bool { return len(r.keys) == len(keys) && r.isPartOf(design{keys: keys}) })
			if at < 0 {
				all, at = append(all, &remedy{keys: keys}), len(all)
			}
			q.remedies[i] = all[at]
			all[at].pages += q.weight * q.now
		}
	}
	slices.SortStableFunc(all, func(a, b *remedy) int { return cmp.Compare(b.pages, a.pages) })
	return all
}

// keysFor returns the indexes that are missing to serve a condition, or nil if they cannot all be had.
func (s *study) keysFor(q *query, condition *expr.Expr) (keys []*indexKey) {
	arms := []*expr.Expr{condition}
	if _, hasOneKey := searchOf(condition); !hasOneKey {
		arms = condition.Disjuncts()
	}
	for _, arm := range arms {
		if len(arms) > 1 && s.indexesServing(s.table, arm) != nil {
			continue
		}
		key := s.keyFor(q, arm)
		if key != nil && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
		if key == nil || len(keys) > maxAdvice {
			return nil
		}
	}
	return keys
}

// keyFor returns the same key for all the conditions that it serves, or nil.
func (s *study) keyFor(q *query, condition *expr.Expr) *indexKey {
	found, ok := searchOf(condition)
	if !ok {
		return nil
	}
	if i := slices.IndexFunc(s.keys, func(k *indexKey) bool { return k.hasKeyOf(found) }); i >= 0 {
		return s.keys[i]
	}
	key := &indexKey{search: found}
	if !s.mayPropose(key, q) || !s.spell(key, condition) {
		return nil
	}
	s.keys = append(s.keys, key)
	return key
}

// commonPathShare is in what share of the documents a path must be to count as part of their form, and as no query's own constant.
const commonPathShare = 0.1

// mayPropose reports whether a key from a query can be built, and may be shown to the role that asks.
func (s *study) mayPropose(k *indexKey, q *query) bool {
	switch subject := k.subject; {
	case subject.Volatility() != function.Immutable, k.method == schema.SortedIndex && !isSortable(subject.Type) && subject.Type.Base != types.JSONBOID:
		return false
	case subject.MayFail() && (!q.isCounted() || !k.isAllOf(q) || len(q.partitions) < len(s.partitions)):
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
