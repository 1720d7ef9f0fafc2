package main

const changedTable = "t2"

// change returns an INSERT, UPDATE or DELETE whose effect does not depend on the order of rows.
func (g *generator) change() *fragment {
	target := g.table(changedTable)
	s := scope{terms: target.terms, passed: target.terms}
	c := pick(g, tableColumns)
	returning := optional(" RETURNING %s", g.canonical(s, pick(g, commonKinds), 2))
	switch g.IntN(5) {
	case 0:
		return sql("DELETE FROM %s%s%s", target.sql, g.where(s), returning)
	case 1:
		other := g.joins(nil, nil)
		return sql("DELETE FROM %s USING %s WHERE %s%s", target.sql, other.sql, g.link(target.terms, other.terms), returning)
	case 2:
		conflict := optional(" ON CONFLICT DO NOTHING")
		if g.oneIn(2) {
			both := scope{terms: append([]term{{sql: "excluded." + c.name, kind: c.kind}}, target.terms...)}
			both.passed = both.terms
			conflict = sql(" ON CONFLICT (id) DO UPDATE SET "+c.name+" = %s%s", g.canonical(both, c.kind, 2), g.where(both))
		}
		return sql("INSERT INTO %s (id, "+c.name+") SELECT DISTINCT ON (c1) * FROM (%s) q WHERE c1 IS NOT NULL ORDER BY 1, 2%s%s",
			target.sql, g.query(nil, []kind{integer, c.kind}), conflict, returning)
	}
	return sql("UPDATE %s SET "+c.name+" = %s%s%s", target.sql, g.canonical(s, c.kind, 2), g.where(s), returning)
}
