package pgcatalog

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	define(2611, "pg_inherits", "inhrelid oid, inhparent oid, inhseqno int4 = 1, inhdetachpending bool = f", func(l *listing) {
		for _, table := range l.relations("inhrelid") {
			if table.PartitionOf == nil {
				continue
			}
			l.add(num(table.OID), num(table.PartitionOf.Parent))
			for _, index := range indexesOf(table) {
				if index.Inherits != 0 {
					l.add(num(index.OID), num(index.Inherits))
				}
			}
		}
	})
	define(3350, "pg_partitioned_table", `partrelid oid, partstrat char, partnatts int2, partdefid oid, partattrs int2vector, partclass oidvector,
		partcollation oidvector, partexprs pg_node_tree`, fillPartitionedTables)

	describe := func(describe func(call, *schema.Table) string, signature string) {
		provideFact(func(c call) types.Value {
			if table := c.ByOID(c.oid(0)); table != nil {
				return textOrNull(describe(c, table))
			}
			return null
		}, signature)
	}
	describe(func(c call, table *schema.Table) string {
		if table.Tree == nil {
			return ""
		}
		return strings.ToUpper(string(table.Tree.Strategy)) + " (" + strings.Join(c.keyTexts(partitionKey(table), true), ", ") + ")"
	}, "pg_get_partkeydef(oid) text")
	describe(func(c call, table *schema.Table) string {
		var tests []string
		for _, member := range slices.Backward(c.ancestors(table)) {
			tests = append(tests, c.partitionTests(member)...)
		}
		return joinTests(tests, "AND")
	}, "pg_get_partition_constraintdef(oid) text")

	provideFact(func(c call) types.Value {
		if above := c.lineage(c.oid(0)); len(above) > 0 {
			return num(above[len(above)-1])
		}
		return null
	}, "pg_partition_root(regclass) regclass")
	provideSet(func(c call) [][]types.Value {
		return each(c.lineage(c.oid(0)), func(oid types.OID) []types.Value { return []types.Value{num(oid)} })
	}, "pg_partition_ancestors(regclass) regclass", output("relid", types.RegClassOID))
	provideSet(partitionTree, "pg_partition_tree(regclass) record",
		output("relid", types.RegClassOID), output("parentrelid", types.RegClassOID), output("isleaf", types.BoolOID), output("level", types.Int4OID))
}

// ancestors returns a table and those above it, or nil if it is in no tree. It may be nil.
func (c *Catalog) ancestors(table *schema.Table) []*schema.Table {
	switch {
	case table == nil || table.Tree == nil && table.PartitionOf == nil:
		return nil
	case table.PartitionOf == nil:
		return []*schema.Table{table}
	}
	return append([]*schema.Table{table}, c.ancestors(c.ByOID(table.PartitionOf.Parent))...)
}

// lineage is ancestors for a table or an index.
func (c *Catalog) lineage(oid types.OID) []types.OID {
	switch found := c.indexByOID(oid); {
	case found == nil:
		return each(c.ancestors(c.ByOID(oid)), func(table *schema.Table) types.OID { return table.OID })
	case found.Inherits != 0:
		return append([]types.OID{oid}, c.lineage(found.Inherits)...)
	case found.table.Tree != nil:
		return []types.OID{oid}
	}
	return nil
}

// partitionsOf returns those of a table, or of an index.
func (c *Catalog) partitionsOf(oid types.OID) (below []types.OID) {
	table := c.tableOf(oid)
	for _, member := range c.Catalog().Partitions(table.OID) {
		if oid == table.OID {
			below = append(below, member.OID)
		}
		for _, index := range indexesOf(member) {
			if index.Inherits == oid {
				below = append(below, index.OID)
			}
		}
	}
	return below
}

func partitionTree(c call) (rows [][]types.Value) {
	members := c.lineage(c.oid(0))
	members = members[:min(len(members), 1)]
	for level := 0; len(members) > 0; level++ {
		var below []types.OID
		for _, oid := range members {
			parent := null
			if above := c.lineage(oid); len(above) > 1 {
				parent = num(above[1])
			}
			rows = append(rows, []types.Value{num(oid), parent, flag(c.tableOf(oid).Tree == nil), num(level)})
			below = append(below, c.partitionsOf(oid)...)
		}
		members = below
	}
	return rows
}

// partitionKey returns the keys of a partitioning as those of an index, which print alike.
func partitionKey(table *schema.Table) index {
	return index{Index: schema.Index{Keys: table.PartitionBy}, table: table}
}

func fillPartitionedTables(l *listing) {
	for _, table := range l.relations("partrelid") {
		if table.Tree == nil {
			continue
		}
		var fallback types.OID
		for _, member := range l.Catalog.Catalog().Partitions(table.OID) {
			fallback = pick(member.PartitionOf.Bound.Default, member.OID, fallback)
		}
		keys := l.indexKeys(partitionKey(table))
		var expressions []schema.StoredExpr
		for _, key := range keys {
			if key.Field == 0 {
				expressions = append(expressions, key.expression)
			}
		}
		l.add(num(table.OID), num(table.Tree.Strategy[0]), num(len(keys)), num(fallback),
			catalogVector(types.Int2VectorOID, each(keys, func(key indexKey) types.Value { return num(key.Field) })),
			catalogVector(types.OIDVectorOID, each(keys, func(key indexKey) types.Value { return num(operatorClass(key.Type.OID())) })),
			catalogVector(types.OIDVectorOID, each(keys, func(key indexKey) types.Value { return num(collationOID(key.EffectiveCollation())) })), nodeTree(0, expressions...))
	}
}

// boundTree returns pg_class.relpartbound.
func boundTree(table *schema.Table) types.Value {
	if table.PartitionOf == nil {
		return null
	}
	encoded, _ := json.Marshal(storedExpressions{BoundOf: table.OID}) // it always encodes
	return text(string(encoded))
}

// spellBound returns the FOR VALUES of a partition.
func (c *Catalog) spellBound(table *schema.Table) string {
	bound, keys := table.PartitionOf.Bound, c.indexKeys(partitionKey(c.ByOID(table.PartitionOf.Parent)))
	spell := func(datums []schema.Datum) string {
		spelled := make([]string, len(datums))
		for i, d := range datums {
			t, env := keys[min(i, len(keys)-1)].Type, c.binder().Env
			value := strings.TrimSuffix(literal(env, t, d.Value), "::"+spellType(env, t))
			spelled[i] = [...]string{"MINVALUE", value, "MAXVALUE"}[d.Edge+1]
		}
		return "(" + strings.Join(spelled, ", ") + ")"
	}
	switch {
	case bound.Default:
		return "DEFAULT"
	case bound.In != nil:
		return "FOR VALUES IN " + spell(bound.In)
	case bound.From != nil:
		return "FOR VALUES FROM " + spell(bound.From) + " TO " + spell(bound.To)
	}
	return fmt.Sprintf("FOR VALUES WITH (modulus %d, remainder %d)", bound.Modulus, bound.Remainder)
}

func joinTests(tests []string, word string) string {
	return pick(len(tests) > 1, "("+strings.Join(tests, " "+word+" ")+")", strings.Join(tests, ""))
}

// partitionTests returns the conditions that a partition adds to its parent's.
func (c *Catalog) partitionTests(table *schema.Table) (tests []string) {
	if table.PartitionOf == nil {
		return nil
	}
	parent, bound := c.ByOID(table.PartitionOf.Parent), table.PartitionOf.Bound
	keys, names := c.indexKeys(partitionKey(parent)), c.keyTexts(partitionKey(parent), false)
	value := func(key int, d schema.Datum) string { return literal(c.binder().Env, keys[key].Type, d.Value) }
	switch {
	case bound.Default:
		for _, sibling := range c.Catalog().Partitions(parent.OID) {
			if sibling.OID != table.OID {
				tests = append(tests, joinTests(c.partitionTests(sibling), "AND"))
			}
		}
		return pick(tests == nil, nil, []string{"(NOT " + joinTests(tests, "OR") + ")"})
	case bound.Modulus > 0:
		return []string{fmt.Sprintf("satisfies_hash_partition('%d'::oid, %d, %d, %s)", parent.OID, bound.Modulus, bound.Remainder, strings.Join(names, ", "))}
	case bound.In != nil:
		given := slices.DeleteFunc(slices.Clone(bound.In), func(d schema.Datum) bool { return d.Value.Null })
		if values := each(given, func(d schema.Datum) string { return value(0, d) }); len(values) == 1 {
			tests = append(tests, "("+names[0]+" = "+values[0]+")")
		} else if len(values) > 1 {
			tests = append(tests, "("+names[0]+" = ANY (ARRAY["+strings.Join(values, ", ")+"]))")
		}
		if len(given) < len(bound.In) {
			return []string{joinTests(slices.Insert(tests, 0, "("+names[0]+" IS NULL)"), "OR")}
		}
		return slices.Insert(tests, 0, "("+names[0]+" IS NOT NULL)")
	}
	tests = each(names, func(name string) string { return "(" + name + " IS NOT NULL)" })
	// An end counts up to its first MINVALUE or MAXVALUE, which says whether the keys before it may equal theirs.
	for end, datums := range [][]schema.Datum{bound.From, bound.To} {
		var values []string
		for len(values) < len(datums) && datums[len(values)].Edge == 0 {
			values = append(values, value(len(values), datums[len(values)]))
		}
		pastEqual := len(values) < len(datums) && datums[len(values)].Edge > 0
		row := func(parts []string) string {
			return pick(len(parts) > 1, "ROW("+strings.Join(parts, ", ")+")", strings.Join(parts, ""))
		}
		if len(values) > 0 {
			tests = append(tests, "("+row(names[:len(values)])+pick(pastEqual, [...]string{" > ", " <= "}, [...]string{" >= ", " < "})[end]+row(values)+")")
		}
	}
	return tests
}
