package sqlfront

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// source is a part of FROM: a plan, and the items by which names find its columns.
type source struct {
	node  plan.Node
	items []*item
}

// from binds a FROM list and makes its items visible. target, unless empty, is the table of an UPDATE or DELETE.
func (s *scope) from(target source, nodes []*pg.Node) plan.Node {
	if len(nodes) > maxDepth {
		s.report(nowhere, errTooDeep)
	}
	s.items, s.leftSides = nil, []*leftSide{{items: target.items, forbidden: true}}
	var all source
	for _, node := range nodes {
		if all.node == nil {
			all = s.fromItem(node)
			continue
		}
		right, side := s.rightSide(all, node, false)
		all = source{node: connect(plan.InnerJoin, all.node, right.node, side, nil), items: append(all.items, right.items...)}
	}
	s.checkNames(target.items, all.items)
	s.items, s.leftSides = slices.Concat(target.items, all.items), nil
	switch {
	case target.node != nil && all.node != nil:
		return &plan.Join{Left: target.node, Right: all.node}
	case target.node != nil:
		return target.node
	case all.node != nil:
		return all.node
	}
	return oneRow()
}

func (s *scope) fromItem(node *pg.Node) source {
	if s.failed() {
		return source{node: oneRow()}
	}
	switch n := node.GetNode().(type) {
	case *pg.Node_RangeVar:
		return s.namedRelation(n.RangeVar)
	case *pg.Node_JoinExpr:
		return s.join(n.JoinExpr)
	case *pg.Node_RangeSubselect:
		return s.derivedTable(n.RangeSubselect)
	case *pg.Node_RangeFunction:
		return s.functionTable(n.RangeFunction)
	case *pg.Node_RangeTableSample:
		return s.sample(n.RangeTableSample)
	}
	s.refuse(location(node), "XMLTABLE")
	return source{node: oneRow()}
}

// add makes an item of the scope, under its alias if it has one.
func (s *scope) add(node plan.Node, it *item, alias *pg.Alias) source {
	if alias != nil {
		it.name, it.aliased = alias.Aliasname, true
	}
	if names := Names(alias.GetColnames()); len(names) > 0 {
		if len(names) > len(it.columns) {
			what := "table"
			if it.kind == joinKind {
				what = "join expression"
			}
			s.fail(nowhere, pgerr.InvalidColumnReference, "%s %q has %d columns available but %d columns specified", what, it.name, len(it.columns), len(names))
		}
		markUsed(it.columns) // the names go by position
		it.columns = renamed(it.columns, names)
	}
	s.known = append(s.known, it)
	return source{node: node, items: []*item{it}}
}

func markUsed(columns []*column) {
	for _, c := range columns {
		c.used = true
	}
}

// renamed returns copies of the columns, the first of them under new names.
func renamed(columns []*column, names []string) []*column {
	copies := mapped(columns, func(c *column) *column { return new(*c) })
	for i := range min(len(names), len(copies)) {
		copies[i].name = names[i]
	}
	return copies
}

func (s *scope) namedRelation(n *pg.RangeVar) source {
	if c := s.findCTE(n.Relname); c != nil && n.Schemaname == "" {
		r := s.readCTE(c, n.Location)
		return s.add(r.node, &item{name: n.Relname, columns: r.columns, kind: "a WITH query"}, n.Alias)
	}
	table := s.lookup(n)
	if table == nil {
		return source{node: oneRow()}
	}
	return s.storedRelation(n, table)
}

// lookup returns the table that a statement names, or nil if that fails.
func (s *scope) lookup(n *pg.RangeVar) *schema.Table {
	if s.failed() {
		return nil
	}
	if recorded, ok := s.viewRelation(n); ok {
		table := s.Catalog.ByOID(recorded.OID)
		if table == nil {
			s.fail(nowhere, pgerr.UndefinedTable, "relation %q, which view %q reads, does not exist", n.Relname, s.currentView().Name)
		}
		return table
	}
	table, err := s.Catalog.Lookup(RelationName(n))
	if err == nil && table.Kind == schema.Composite {
		err = pgerr.New(pgerr.WrongObjectType, "cannot open relation %q", table.Name).WithDetail("This operation is not supported for composite types.")
	}
	if err != nil {
		s.report(n.Location, err)
		return nil
	}
	return table
}

func (s *scope) storedRelation(n *pg.RangeVar, table *schema.Table) source {
	it := &item{name: n.Relname, table: table, leftOut: table.LeftOut}
	var own []*column
	s.accessColumns(table, plan.Reads, func() []schema.FieldID { return fieldsUsed(own) })
	visibleName := n.Relname
	if n.Alias != nil {
		visibleName = n.Alias.Aliasname
	}
	var node plan.Node
	if table.Kind == schema.View {
		locking := s.lockOn(visibleName)
		if locking != nil {
			s.access(table, plan.Updates)
		}
		r := s.expandView(table, locking)
		if node, it.columns, it.locks = r.node, r.columns, r.locks; table.View.SecurityBarrier {
			node = &plan.Barrier{Input: node}
		}
	} else {
		it.scan = plan.NewScan(s.storageOf(n, table))
		it.scan.Alias, it.scan.Concealed = n.Alias.GetAliasname(), s.behindBarrier()
		node, it.storage, it.row, it.columns = it.scan, it.scan.Table, it.scan.Columns, tableColumns(it.scan.Table, it.scan.Columns)
		it.showAs(table)
	}
	s.mention(n, it)
	own = it.columns
	return s.add(node, it, n.Alias)
}

// tableColumns names the columns that hold a row of the table.
func tableColumns(table *schema.Table, held []expr.Column) []*column {
	storage := make([]column, len(table.Columns))
	columns, refs := make([]*column, len(storage)), expr.Refs(held)
	for i := range storage {
		defined := &table.Columns[i]
		storage[i] = column{name: defined.Name, value: value{Expr: refs[i], origin: origin{table: table.OID, field: defined.Field}}}
		storage[i].collation = declaredCollation(defined.Collation)
		columns[i] = &storage[i]
	}
	return columns
}

// kindName is what an error calls a relation that is not an ordinary table.
func kindName(table *schema.Table) string {
	if table.Kind == schema.Virtual {
		return "system catalog"
	}
	return string(table.ShownKind())
}

// laterally lets what is bound next, in the given clause, see the items to its left.
func (s *scope) laterally(lateral bool, clause Clause) (leave func()) {
	leaveClause := s.enter(clause)
	s.lateral = lateral
	return func() {
		leaveClause()
		s.lateral = false
	}
}

func (s *scope) derivedTable(n *pg.RangeSubselect) source {
	defer s.laterally(n.Lateral, fromSubqueryClause)()
	options := queryOptions{}
	if stmt := n.Subquery.GetSelectStmt(); len(stmt.ValuesLists) == 0 {
		options.locking = s.lockOn(n.Alias.GetAliasname())
	}
	r := s.query(n.Subquery.GetSelectStmt(), options)
	return s.add(r.node, &item{columns: r.columns, locks: r.locks}, n.Alias)
}

func (s *scope) sample(n *pg.RangeTableSample) source {
	sampled := s.fromItem(n.Relation)
	method := builtinName(n.Method)
	switch {
	case s.failed():
	case sampled.items[0].scan == nil:
		s.fail(location(n.Relation), pgerr.FeatureNotSupported, "TABLESAMPLE clause can only be applied to tables and materialized views")
	case method != "bernoulli" && method != "system":
		s.fail(n.Location, pgerr.UndefinedObject, "tablesample method %s does not exist", dotted(n.Method))
	case len(n.Args) != 1:
		s.fail(n.Location, pgerr.InvalidTablesampleArgument, "tablesample method %s requires 1 argument, not %d", strings.ToLower(method), len(n.Args))
	default:
		defer s.laterally(true, fromFunctionClause)()
		percent := value{Expr: s.argument(s.expr(n.Args[0]), types.Float4, "TABLESAMPLE")}
		sample := &plan.Sample{Percent: s.coerce(percent, types.Float8, implicit)}
		if n.Repeatable != nil {
			sample.Seed = s.argument(s.expr(n.Repeatable), types.Float8, "REPEATABLE")
		}
		sampled.items[0].scan.Sample = sample
	}
	return sampled
}

// checkNames refuses two items that one qualifier would find.
func (s *scope) checkNames(left, right []*item) {
	for _, a := range left {
		for _, b := range right {
			differentTables := a.table != nil && b.table != nil && !a.aliased && !b.aliased && a.table.OID != b.table.OID
			if a.name == b.name && a.name != "" && !differentTables {
				s.fail(nowhere, pgerr.DuplicateAlias, "table name %q specified more than once", a.name)
			}
		}
	}
}
