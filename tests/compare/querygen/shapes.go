package main

import (
	"regexp"
	"slices"
	"strings"
)

// A shape is a query that one of the planner's rewrites, or one of the join's indexes, is made for. Chance would seldom arrive at one,
// and the tables are too small for most, so A and B repeat their rows, with a key u; MANY does so enough to be grouped before a join.
//
// {a} and {b} are columns of those sides, and {a1} and {b1} ones of the same kind, as are those that share any other digit.
// {a#} and {b#} are integers. {a?}, {b?} and {ab?} are conditions. {1} is a constant of that kind. [x|y] is one of its parts.
var shapes = strings.Split(`SELECT count(*), sum(a.u * b.u), count(b.u) FROM A [JOIN|LEFT JOIN|RIGHT JOIN] B ON EITHER
SELECT a.u, [EXISTS|NOT EXISTS] (SELECT FROM B WHERE [EITHER|NEAR]) FROM A
SELECT a.u FROM A WHERE [{a?} OR|{a?} AND|a.u < 9 AND|] [EXISTS|NOT EXISTS] (SELECT FROM B WHERE [EITHER|NEAR])
SELECT a.u, (SELECT count(*) FROM B WHERE [EITHER|NEAR]) FROM A
SELECT a.u FROM A WHERE {a1} NOT IN (SELECT {b1} FROM B WHERE [{a2} = {b2}|NEAR])
SELECT a.u FROM A WHERE [{a?} AND|] {a1} NOT IN (SELECT {b1} FROM B WHERE [{b?}|{b1} IS NOT NULL AND b.id < 3|b.u < 0]) [AND {a?}|]
SELECT count(*), sum(a.u * b.u), count(a.u) FROM A [JOIN|LEFT JOIN|RIGHT JOIN] B ON NEAR
SELECT a.u, (SELECT [min|max]([{b#}|b.u|b.n|b.t|b.d]) FROM B WHERE NEAR) FROM A
SELECT a.u, [min|max]([{b#}|b.u|b.n|b.t|{a#}]) FROM A [JOIN|LEFT JOIN|RIGHT JOIN] B ON NEAR GROUP BY 1
SELECT a.u, z.u FROM A [JOIN|LEFT JOIN] LATERAL (SELECT b.u FROM B WHERE NEAR ORDER BY ORDERED LIMIT [1|1|3|2 OFFSET 1]) z ON [true|z.u > 9]
SELECT DISTINCT ON (a.u) a.u, b.u FROM A [JOIN|LEFT JOIN] B ON NEAR ORDER BY a.u, ORDERED
SELECT a.u, c.u FROM A JOIN t2 c (u) ON [{a#} = c.a AND|] c.b = (SELECT [min|max]({b#}) FROM B WHERE NEAR) WHERE {a?}
SELECT a.u, [|NOT] ({a1}, {a2}) [IN|NOT IN] (ROWS) FROM A
SELECT a.u FROM A WHERE [{a?} OR|{a?} AND|] ({a1}, {a2}) [IN|NOT IN] (ROWS)
SELECT a.id, b.id, c.id FROM t1 a [LEFT|FULL|RIGHT] JOIN t2 b ON {a#} = {b#} [JOIN|LEFT JOIN|RIGHT JOIN] t3 c ON c.a = [{b#}|{a#} + {b#}|coalesce({b#}, 1)]
WITH w AS (SELECT a.a AS x, a.t AS y, count(*) AS z FROM A GROUP BY [1, 2|ROLLUP (1, 2)]) SELECT * FROM w p [JOIN|LEFT JOIN] w q ON p.z = q.z AND q.y > 'a' AND q.x = 1 WHERE [p.x = 2|p.x IS NULL AND p.z > 5|p.y = 'ab' AND p.x < 3]
WITH w AS (SELECT a.* FROM MANY) SELECT count(*), sum(a.b) FROM w a JOIN t3 b ON a.id = b.id AND {b?} WHERE a.u IN (SELECT u FROM w WHERE s = 1)
SELECT [b.t|b.a, b.p|a.p|b.a + a.s], TOTAL, TOTAL FROM MANY [JOIN|LEFT JOIN|RIGHT JOIN] t2 b ON {a#} = {b#} [AND {ab?}|] GROUP BY 1 [, b.a, b.p|, ROLLUP (b.a, b.p), b.a, b.p]
SELECT a.id, (WITH RECURSIVE r (m) AS (SELECT {a#}::int [UNION|UNION ALL] SELECT [m + 1|b.id] FROM r, t3 b WHERE b.id > m AND m < {a#}) SELECT [count(*)|sum(m)] FROM r) FROM t1 a
SELECT a.id, z.m FROM t1 a, LATERAL (WITH RECURSIVE r (m) AS (SELECT b.id FROM t2 b WHERE {a1} = {b1} UNION SELECT b.b FROM r JOIN t1 b ON b.id = m) TABLE r) z WHERE {a?} ORDER BY 1, 2`, "\n")

// shapeParts are put in first, in this order.
var shapeParts = [][2]string{
	{"EITHER", `[{a3} = {b3} AND|||] ([{a1} = {b1}|{b#} IN ({a#}, {a#} + 1)|{a1} = {b1} AND {ab?}] OR [{a2} = {b2}|{a2} IS NOT DISTINCT FROM {b2}|a.u = b.u + 1|{a?}|{b?}])`},
	{"NEAR", `[{a3} = {b3} AND|a.p = b.p AND|] [{a4} [<|<=|>|>=] {b4}|b.u [<|<=|>|>=] a.u|{b4} BETWEEN {a4} AND {a4}|{a4} BETWEEN {b4} AND {b4}|a.a = b.a + 1] [AND {ab?}||]`},
	{"ORDERED", `[{b4}|{b}] [|DESC|NULLS FIRST|DESC NULLS LAST], b.u [|DESC]`},
	{"ROWS", strings.Repeat("({1}, {2}), ", 17) + "[({1}, {2})|(NULL, {2})]"},
	{"TOTAL", `[count(*)|count({a})|sum({a#})|avg(a.n)|min({b#})|max({a#})|count(DISTINCT {b#})|sum(a.n * a.a / 2)|sum(CASE WHEN {b?} THEN a.n [ELSE 0|] END)|count({a#})] [||FILTER (WHERE [{a?}|{b?}])]`},
	{"MANY", `(SELECT t1.*, id + 12 * i AS u FROM t1, generate_series(1, 5500) i) a`},
	{" A ", ` (SELECT t1.*, id + 12 * i AS u FROM t1, generate_series(0, 7) i) a `},
	{" B ", ` (SELECT t2.*, id + 8 * i AS u FROM t2, generate_series(0, 19) i) b `},
}

var (
	shapeChoice = regexp.MustCompile(`\[[^\[\]]*\]`)
	shapeHole   = regexp.MustCompile(`\{(a|b|ab|)([0-9#?]?)\}`)
)

func (g *generator) shape() *fragment {
	template := pick(g, shapes) + " "
	for _, part := range shapeParts {
		template = strings.ReplaceAll(template, part[0], part[1])
	}
	for shapeChoice.MatchString(template) {
		template = shapeChoice.ReplaceAllStringFunc(template, func(choice string) string { return pick(g, strings.Split(choice[1:len(choice)-1], "|")) })
	}
	sides, shared, f := map[string][]term{}, map[string]kind{"#": integer}, &fragment{}
	for _, c := range tableColumns {
		for _, side := range []string{"a", "b"} {
			sides[side] = append(sides[side], term{sql: side + "." + c.name, kind: c.kind})
		}
	}
	sides["ab"] = slices.Concat(sides["a"], sides["b"])
	f.format = shapeHole.ReplaceAllStringFunc(template, func(hole string) string {
		name := shapeHole.FindStringSubmatch(hole)
		if shared[name[2]] == "" || name[2] == "" {
			shared[name[2]] = pick(g, commonKinds)
		}
		switch terms, k := sides[name[1]], shared[name[2]]; {
		case name[2] == "?":
			f.parts = append(f.parts, g.expr(scope{terms: terms}, boolean, 1))
		case terms == nil:
			f.parts = append(f.parts, text(pick(g, kinds[k].literals)))
		default:
			f.parts = append(f.parts, g.termOf(terms, k))
		}
		return "%s"
	})
	return f
}
