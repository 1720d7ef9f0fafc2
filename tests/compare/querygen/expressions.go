package main

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

type generator struct {
	*rand.Rand
	// risky allows expressions that may fail, and mistyped those of the wrong kind.
	risky, mistyped bool
	// budget is how many more relations the query may read, which bounds its work.
	budget int
	// large is set when t1 is so big that a query may read it only once, and usedLarge once it has.
	large, usedLarge bool
	aliases          int
	ctes             []relation
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g *generator, choices []T) T { return choices[g.IntN(len(choices))] }

// term is a column, or anything else that an expression can use as one.
type term struct {
	sql  string
	kind kind
}

// scope is what an expression can refer to.
type scope struct {
	terms []term
	// outer are the columns of enclosing queries, and passed those of this one that a subquery can see.
	outer, passed []term
	// rows is set after grouping. It is the scope of aggregates' arguments.
	rows *scope
}

func (s scope) forSubquery() []term { return append(s.outer[:len(s.outer):len(s.outer)], s.passed...) }

func (g *generator) termOf(terms []term, k kind) *fragment {
	var suitable []term
	for _, t := range terms {
		if t.kind == k {
			suitable = append(suitable, t)
		}
	}
	if len(suitable) == 0 {
		return nil
	}
	return text(pick(g, suitable).sql).as(k)
}

func (g *generator) leaf(s scope, k kind) *fragment {
	terms := s.terms
	if len(s.outer) > 0 && g.oneIn(4) {
		terms = s.outer
	}
	switch f := g.termOf(terms, k); {
	case f != nil && !g.oneIn(4):
		return f
	case g.oneIn(12):
		return text("NULL::" + kinds[k].sqlType).as(k)
	case g.mistyped && g.oneIn(3):
		return text(pick(g, []string{"NULL", "'1'", "'a'", "'2020-01-01'"})).as(k)
	case g.risky && len(kinds[k].extremes) > 0 && g.oneIn(2):
		return text(pick(g, kinds[k].extremes)).as(k)
	}
	return text(pick(g, kinds[k].literals)).as(k)
}

func (g *generator) expr(s scope, k kind, depth int) *fragment {
	if g.mistyped && g.oneIn(5) {
		k = pick(g, commonKinds)
	}
	var template string
	switch {
	case s.rows != nil && g.oneIn(3):
		return g.aggregate(*s.rows, k)
	case depth <= 0 || g.oneIn(4):
		return g.leaf(s, k)
	case g.budget > 0 && (g.oneIn(10) || k == boolean && g.oneIn(4)):
		return g.subquery(s, k).as(k)
	case g.oneIn(6):
		template = pick(g, anyKindTemplates)
	case g.risky && g.oneIn(2):
		template = pick(g, riskyTemplates[k])
	default:
		template = pick(g, safeTemplates[k])
	}
	return g.fill(template, k, func(k kind) *fragment { return g.expr(s, k, depth-1) })
}

// canonical is expr for a value whose spelling must not depend on the plan.
func (g *generator) canonical(s scope, k kind, depth int) *fragment {
	e := g.expr(s, k, depth)
	if len(e.parts) == 0 && storedColumn.MatchString(e.format) {
		return e
	}
	return sql(kinds[k].canonical, e)
}

// storedColumn matches the columns that are canonical as they are, even among others of their kind.
var storedColumn = regexp.MustCompile(`^x\d+\.[nftv]$`)

var hole = regexp.MustCompile(`\{([a-zTU<]+)\}`)

func (g *generator) fill(template string, result kind, operand func(kind) *fragment) *fragment {
	f, free := &fragment{kind: result}, pick(g, commonKinds)
	f.format = hole.ReplaceAllStringFunc(strings.ReplaceAll(template, "%", "%%"), func(name string) string {
		k := kind(name[1 : len(name)-1])
		switch k {
		case "<":
			return pick(g, comparisons)
		case "T":
			k = result
		case "U":
			k = free
		}
		f.parts = append(f.parts, operand(k))
		return "%s"
	})
	return f
}

// aggregateCall returns a call that can also be a window function, unless it is DISTINCT.
func (g *generator) aggregateCall(rows scope, k kind, template string) *fragment {
	// An aggregate of outer columns alone would belong to the outer query.
	rows.outer = nil
	call := g.fill(template, k, func(k kind) *fragment { return g.canonical(rows, k, g.IntN(2)) })
	call.kind = ""
	if g.oneIn(5) {
		return sql("%s%s", call, optional(" FILTER (WHERE %s)", g.expr(rows, boolean, 1)))
	}
	return call
}

func (g *generator) aggregate(rows scope, k kind) *fragment {
	switch {
	case g.oneIn(12):
		return g.aggregateCall(rows, k, pick(g, orderedSetTemplates)).as(k)
	case k == str && g.oneIn(2):
		arg := g.canonical(scope{terms: rows.terms}, str, 1)
		call := pick(g, []string{"string_agg(%s, ',' ORDER BY %s)", "array_agg(%s ORDER BY %s DESC)::text", "string_agg(DISTINCT %s, ',' ORDER BY %s)"})
		return sql(call, arg, arg).as(k)
	}
	return sql("%s", g.aggregateCall(rows, k, pick(g, aggregateTemplates[k]))).as(k)
}

func (g *generator) direction() string {
	return pick(g, []string{"", "", " DESC", " NULLS FIRST", " DESC NULLS LAST"})
}

// window returns a call of a window function. keys, unless empty, tell apart all rows that differ.
func (g *generator) window(s scope, k kind, keys []term) *fragment {
	partition := sql("")
	if g.oneIn(2) {
		partition = optional("PARTITION BY %s ", g.expr(s, pick(g, commonKinds), 1))
	}
	orderKind := pick(g, commonKinds)
	order := sql("ORDER BY %s"+g.direction(), g.canonical(s, orderKind, g.IntN(2)))
	aggregate := func() *fragment {
		return g.aggregateCall(s, k, strings.Replace(pick(g, aggregateTemplates[k]), "DISTINCT ", "", 1))
	}
	offsets := []string{"0", "1", "2"}
	var call, frame *fragment
	switch {
	case len(keys) > 0:
		for _, key := range keys {
			order = sql("%s, %s", order, text(key.sql))
		}
		switch frame = g.frame("ROWS", offsets); {
		case k == integer && g.oneIn(3):
			call = text(pick(g, []string{"row_number()", "ntile(3)"}))
		case g.oneIn(2):
			call = g.fill(pick(g, positionalTemplates), k, func(k kind) *fragment { return g.canonical(s, k, 1) }).as("")
		default:
			call = aggregate()
		}
	case k == integer && g.oneIn(3):
		call, frame = text(pick(g, []string{"rank()", "dense_rank()"})), sql("")
	case k == float && g.oneIn(3):
		call, frame = text(pick(g, []string{"percent_rank()", "cume_dist()"})), sql("")
	case g.oneIn(4):
		call, order, frame = aggregate(), sql(""), sql("")
	case orderKind == str || orderKind == boolean || g.oneIn(2):
		call, frame = aggregate(), g.frame("GROUPS", offsets)
	case orderKind == date || orderKind == timestamp || orderKind == interval:
		call, frame = aggregate(), g.frame("RANGE", []string{"'1 day'", "'1 mon'", "'0'"})
	default:
		call, frame = aggregate(), g.frame("RANGE", offsets)
	}
	return sql("%s OVER (%s%s%s)", call, partition, order, frame).as(k)
}

func (g *generator) frame(unit string, offsets []string) *fragment {
	if g.oneIn(4) {
		return sql("")
	}
	bound := func(position int) string {
		offset := pick(g, offsets)
		return []string{"UNBOUNDED PRECEDING", offset + " PRECEDING", "CURRENT ROW", offset + " FOLLOWING", "UNBOUNDED FOLLOWING"}[position]
	}
	start := g.IntN(4)
	end := max(start, 1) + g.IntN(5-max(start, 1))
	exclusion := pick(g, []string{"", "", "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"})
	return optional(" " + unit + " BETWEEN " + bound(start) + " AND " + bound(end) + exclusion)
}

func (g *generator) subquery(s scope, k kind) *fragment {
	outer, other := s.forSubquery(), pick(g, commonKinds)
	switch choice := g.IntN(8); {
	case k == boolean && choice < 3:
		return sql(pick(g, []string{"EXISTS (%s)", "(NOT EXISTS (%s))"}), g.query(outer, []kind{other}))
	case k == boolean && choice < 6:
		test := pick(g, []string{"IN", "IN", "NOT IN", pick(g, comparisons) + " ANY", pick(g, comparisons) + " ALL"})
		return sql("(%s "+test+" (%s))", g.expr(s, other, 1), g.query(outer, []kind{other}))
	case k == boolean && choice < 7:
		test := pick(g, []string{"IN", "NOT IN", "< ANY"})
		return sql("((%s, %s) "+test+" (%s))", g.expr(s, integer, 1), g.expr(s, other, 1), g.query(outer, []kind{integer, other}))
	case k == str && choice < 2:
		return sql("ARRAY((%s) ORDER BY 1)::text", g.setOrSelect(outer, []kind{other}))
	case choice%2 == 0:
		return sql("((%s) ORDER BY 1"+g.direction()+" LIMIT 1)", g.setOrSelect(outer, []kind{k}))
	}
	from, rows, _ := g.from(outer)
	result := g.aggregate(rows, k)
	if g.oneIn(3) {
		result = sql("coalesce(%s, %s)", result, g.leaf(scope{outer: outer}, k))
	}
	return sql("(SELECT "+kinds[k].canonical+" FROM %s%s)", result, from, g.where(rows))
}
