package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// query is a whole statement, with what may be expected of its result.
type query struct {
	*fragment
	// ordered is set if the order of the rows is fixed, and exactErrors if no plan could avoid an error.
	ordered, exactErrors bool
	// changes is set if the statement changes changedTable, which is then compared too, and restored.
	changes bool
}

func generate(seed uint64, large, shapesOnly bool) query {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1)), large: large}
	if g.oneIn(3) && !large && !shapesOnly {
		g.risky, g.mistyped = true, g.oneIn(3)
		table := g.table("t1")
		e := g.expr(scope{terms: table.terms}, pick(g, commonKinds), 1+g.IntN(3))
		return query{fragment: sql("SELECT %s FROM %s WHERE id = "+strconv.Itoa(g.IntN(12)), e, table.sql), exactErrors: true}
	}
	g.budget = 1 + g.IntN(5)
	if shapesOnly || g.oneIn(12) && !large {
		return query{fragment: g.shape()}
	}
	with := sql("")
	if g.oneIn(6) {
		with = g.with(nil)
	}
	if g.oneIn(12) {
		return query{fragment: sql("%s%s", with, g.change()), changes: true}
	}
	results := g.kinds(1 + g.IntN(3))
	if g.oneIn(3) {
		return query{fragment: sql("%s%s %s%s", with, g.setOrSelect(nil, results), g.orderByAll(results), g.limit()), ordered: true}
	}
	return query{fragment: sql("%s%s", with, g.setOrSelect(nil, results))}
}

func (g *generator) kinds(count int) []kind {
	picked := make([]kind, count)
	for i := range picked {
		picked[i] = pick(g, commonKinds)
	}
	return picked
}

// with returns a WITH clause, whose query is among g.ctes from then on.
func (g *generator) with(outer []term) *fragment {
	name, shape := g.alias(), append([]kind{integer}, g.kinds(g.IntN(3))...)
	defer func() { g.ctes = append(g.ctes, relation{sql: sql(name), terms: resultTerms("", shape)}) }()
	if g.oneIn(3) {
		step := "SELECT c1 + 1"
		for _, t := range resultTerms("", shape)[1:] {
			step += ", " + t.sql
		}
		union := pick(g, []string{"UNION", "UNION ALL"})
		return sql("WITH RECURSIVE "+name+" AS ((%s ORDER BY "+positions(len(shape))+" LIMIT 3) "+union+" "+step+" FROM "+name+" WHERE c1 BETWEEN 0 AND 3) ",
			g.setOrSelect(outer, shape))
	}
	return sql("WITH "+name+" AS "+pick(g, []string{"", "MATERIALIZED "})+"(%s) ", g.query(outer, shape))
}

func positions(count int) string {
	numbers := make([]string, count)
	for i := range numbers {
		numbers[i] = strconv.Itoa(i + 1)
	}
	return strings.Join(numbers, ", ")
}

func (g *generator) orderByAll(results []kind) *fragment {
	var keys []string
	for _, i := range g.Perm(len(results)) {
		keys = append(keys, strconv.Itoa(i+1)+g.direction())
	}
	return sql("ORDER BY " + strings.Join(keys, ", "))
}

func (g *generator) limit() *fragment {
	return optional(pick(g, []string{"", " LIMIT 1", " LIMIT 3", " LIMIT 4 OFFSET 2", " OFFSET 1", " LIMIT 0", " FETCH FIRST 2 ROWS WITH TIES"}))
}

// query returns a query whose columns, of the given kinds, are called c1, c2 and so on.
func (g *generator) query(outer []term, results []kind) *fragment {
	if g.budget > 1 && g.oneIn(10) {
		defer func(known int) { g.ctes = g.ctes[:known] }(len(g.ctes))
		return sql("%s%s", g.with(outer), g.setOrSelect(outer, results))
	}
	if g.oneIn(6) {
		return sql("%s %s%s", g.setOrSelect(outer, results), g.orderByAll(results), g.limit())
	}
	return g.setOrSelect(outer, results)
}

func (g *generator) setOrSelect(outer []term, results []kind) *fragment {
	if g.budget > 1 && g.oneIn(6) {
		operator := pick(g, []string{"UNION", "UNION ALL", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"})
		g.budget--
		return sql("(%s)%s", g.query(outer, results), optional(" "+operator+" (%s)", g.query(outer, results)))
	}
	from, rows, keys := g.from(outer)
	where, s, grouping := g.where(rows), rows, sql("")
	if g.oneIn(3) {
		s, grouping = g.groupBy(rows)
		keys = nil
	}
	var targets []*fragment
	for i, k := range results {
		var target *fragment
		switch {
		case k == integer && g.oneIn(20):
			target = sql("generate_series(1, least(%s, 2))", g.leaf(s, integer))
		case !g.oneIn(8):
			target = g.canonical(s, k, g.IntN(3))
		case g.oneIn(2):
			target = sql(kinds[k].canonical, g.window(s, k, nil))
		default:
			// Two windows could number equal rows differently, so only one depends on position.
			target, keys = sql(kinds[k].canonical, g.window(s, k, keys)), nil
		}
		targets = append(targets, sql("%s AS c"+strconv.Itoa(i+1), target))
	}
	switch body := sql("%s FROM %s%s%s", list(", ", targets...), from, where, grouping); {
	case g.oneIn(8):
		return sql("SELECT %s%s", optional("DISTINCT "), body)
	case g.oneIn(20):
		return sql("SELECT * FROM (SELECT DISTINCT ON (1) %s ORDER BY "+positions(len(results))+") "+g.alias(), body)
	default:
		return sql("SELECT %s", body)
	}
}

func (g *generator) where(s scope) *fragment {
	var conditions []*fragment
	if len(s.outer) > 0 && !g.oneIn(4) {
		conditions = append(conditions, optional("%s AND ", g.link(s.terms, s.outer)))
	}
	if len(conditions) == 0 && g.oneIn(3) {
		return sql("")
	}
	last := g.expr(s, boolean, 1+g.IntN(2))
	if len(conditions) > 0 && g.oneIn(2) {
		last = sql("true")
	}
	return optional(" WHERE %s%s", list("", conditions...), last)
}

// link returns a comparison of a column of each side, most often an equality.
func (g *generator) link(left, right []term) *fragment {
	for range 10 {
		k := pick(g, commonKinds)
		if l, r := g.termOf(left, k), g.termOf(right, k); l != nil && r != nil {
			return sql("%s "+pick(g, []string{"=", "=", "=", "=", "=", "<", "<>", "IS NOT DISTINCT FROM"})+" %s", l, r)
		}
	}
	return sql("true")
}

func (g *generator) groupBy(rows scope) (scope, *fragment) {
	grouped := scope{outer: rows.outer, rows: &rows}
	var keys []string
	usesSets := g.oneIn(4)
	for range g.IntN(4) {
		key := pick(g, rows.terms)
		switch {
		case key.kind == interval || slices.Contains(keys, key.sql):
			continue
		case key.kind == integer && !usesSets && g.oneIn(4):
			key.sql = "(" + key.sql + " % 2)"
		default:
			grouped.passed = append(grouped.passed, key)
		}
		keys, grouped.terms = append(keys, key.sql), append(grouped.terms, key)
	}
	clause := " GROUP BY " + strings.Join(keys, ", ")
	switch all := strings.Join(keys, ", "); {
	case len(keys) == 0:
		clause = " GROUP BY ()"
	case usesSets:
		clause = " GROUP BY " + pick(g, []string{"ROLLUP (" + all + ")", "CUBE (" + all + ")", "GROUPING SETS ((" + all + "), " + keys[0] + ", ())"})
		grouped.terms = append(grouped.terms, term{sql: "GROUPING(" + all + ")", kind: integer})
	}
	if g.oneIn(3) {
		return grouped, sql("%s%s", text(clause), optional(" HAVING %s", g.expr(grouped, boolean, 2)))
	}
	return grouped, text(clause)
}

// relation is an item of FROM. Rows that agree in keys agree in everything.
type relation struct {
	sql         *fragment
	terms, keys []term
	// stored is set for a table.
	stored bool
}

func (g *generator) alias() string {
	g.aliases++
	return "x" + strconv.Itoa(g.aliases)
}

func resultTerms(qualifier string, results []kind) []term {
	terms := make([]term, len(results))
	for i, k := range results {
		terms[i] = term{sql: fmt.Sprintf("%sc%d", qualifier, i+1), kind: k}
	}
	return terms
}

func (g *generator) table(name string) relation {
	alias := g.alias()
	key := term{sql: alias + ".id", kind: integer}
	r := relation{sql: text(name + " AS " + alias), terms: []term{key}, keys: []term{key}, stored: true}
	for _, c := range tableColumns {
		r.terms = append(r.terms, term{sql: alias + "." + c.name, kind: c.kind})
	}
	return r
}

// fromItem returns a relation. lateral are the columns to its left that it may read.
func (g *generator) fromItem(outer, lateral []term) relation {
	g.budget--
	derived := func(body *fragment, alias string, terms []term) relation {
		return relation{sql: sql("%s "+alias, body), terms: terms, keys: terms}
	}
	switch shape := append([]kind{integer}, g.kinds(g.IntN(3))...); {
	case len(g.ctes) > 0 && g.oneIn(2):
		cte, alias := pick(g, g.ctes), g.alias()
		terms := slices.Clone(cte.terms)
		for i := range terms {
			terms[i].sql = alias + "." + terms[i].sql
		}
		return derived(cte.sql, alias, terms)
	case g.budget >= 0 && len(lateral) > 0 && g.oneIn(5):
		alias := g.alias()
		return derived(sql("LATERAL (%s)", g.query(slices.Concat(outer, lateral), shape)), alias, resultTerms(alias+".", shape))
	case g.budget >= 0 && g.oneIn(4):
		alias := g.alias()
		return derived(sql("(%s)", g.query(outer, shape)), alias, resultTerms(alias+".", shape))
	case g.oneIn(15):
		s, alias := scope{terms: lateral, outer: outer}, g.alias()
		call := g.fill(pick(g, []string{"generate_series(0, least({int}, 3))", "unnest(ARRAY[{int}, {int}])"}), "", func(k kind) *fragment { return g.leaf(s, k) })
		return derived(sql("%s WITH ORDINALITY", call), alias+"(c1, c2)", resultTerms(alias+".", []kind{integer, integer}))
	case g.oneIn(20):
		s, alias := scope{outer: outer}, g.alias()
		rows := g.fill("(VALUES ({int}, {bool}), ({int}, {bool}), ({int}, {bool}))", "", func(k kind) *fragment { return g.leaf(s, k) })
		return derived(rows, alias+"(c1, c2)", resultTerms(alias+".", []kind{integer, boolean}))
	}
	name := pick(g, []string{"t1", "t1", "t2", "t2", "t3", "t3", "t4"})
	switch {
	case g.large && !g.usedLarge && !g.oneIn(3):
		name, g.usedLarge = "t1", true
	case g.large && name == "t1":
		name = "t2"
	}
	return g.table(name)
}

func (g *generator) from(outer []term) (*fragment, scope, []term) {
	r := g.joins(outer, nil)
	return r.sql, scope{terms: r.terms, passed: r.terms, outer: outer}, r.keys
}

func (g *generator) joins(outer, lateral []term) relation {
	left := g.fromItem(outer, lateral)
	for g.budget > 0 && g.oneIn(2) {
		join := pick(g, []string{"JOIN", "JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"})
		visible := left.terms
		if join == "RIGHT JOIN" || join == "FULL JOIN" {
			visible = nil
		}
		var right relation
		if g.oneIn(5) {
			right = g.joins(outer, visible)
		} else {
			right = g.fromItem(outer, visible)
		}
		both := slices.Concat(left.terms, right.terms)
		condition := g.link(left.terms, right.terms)
		switch other := g.expr(scope{terms: both, passed: both, outer: outer}, boolean, 1); {
		case join == "FULL JOIN":
			condition = sql("%s = %s%s", g.termOf(left.terms, integer), g.termOf(right.terms, integer), optional(" AND %s", other))
		case g.oneIn(3):
			condition = sql("%s%s", condition, optional(pick(g, []string{" AND %s", " AND %s", " OR %s"}), other))
		}
		condition = sql("ON %s", condition)
		if left.stored && right.stored && g.oneIn(3) {
			alias, shared := g.alias(), pick(g, tableColumns[:len(tableColumns)-1])
			condition, both = text("USING ("+shared.name+") AS "+alias), append(both, term{sql: alias + "." + shared.name, kind: shared.kind})
		}
		left = relation{sql: sql("(%s "+join+" %s %s)", left.sql, right.sql, condition), terms: both, keys: slices.Concat(left.keys, right.keys)}
	}
	return left
}
