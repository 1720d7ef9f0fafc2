package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// InsertInto returns the plan that stores a query's rows in a table, which has a column for each of its results.
func InsertInto(table *schema.Table, query *plan.Query) *plan.Query {
	row := &plan.Project{Input: query.Root, Columns: table.NewColumns()}
	for i, output := range query.Root.Output()[:len(table.Columns)] {
		row.Exprs = append(row.Exprs, expr.Relabel(output.Ref(), table.Columns[i].Type))
	}
	insert := *query
	insert.Root, insert.Results = &plan.Modify{Kind: plan.Insert, Table: table, Input: row, Counted: true}, nil
	return &insert
}

// BindCopyFrom returns the plan of COPY FROM. The source gives the columns of the table at the listed positions.
// where may be nil.
func (b *Binder) BindCopyFrom(table *schema.Table, positions []int, source plan.Source, where *pg.Node) (*plan.Query, error) {
	s := b.newScope()
	s.accessColumns(table, plan.Inserts, func() []schema.FieldID {
		return mapped(positions, func(position int) schema.FieldID { return table.Columns[position].Field })
	})
	given := table.Clone()
	given.Columns = mapped(positions, func(position int) schema.Column { return table.Columns[position] })
	scan := plan.NewScan(given)
	scan.Source = source
	t := newTarget(table)
	t.table = s.storageOf(nil, table)
	row := s.completeRow(t, scan, mapped(positions, t.position), mapped(scan.Columns, func(c expr.Column) *expr.Expr { return s.checked(c.Ref(), c.Type) }))
	s.items = []*item{{name: table.Name, columns: tableColumns(t.table, row.Columns)}}
	input := filtering(row, s.conditions(copyWhereClause, "WHERE", where))
	return s.finish(relation{node: &plan.Modify{Kind: plan.Insert, Table: t.table, Input: input, Counted: true}})
}

// insertion is an INSERT being bound.
type insertion struct {
	*scope
	stmt *pg.InsertStmt
	*target
	// positions are those in the table of the columns that the statement fills.
	positions []int
}

func (s *scope) insert(stmt *pg.InsertStmt) relation {
	ctes := s.with(stmt.WithClause)
	t := s.writable(stmt.Relation, plan.Inserts)
	if t == nil {
		return noRelation()
	}
	in := &insertion{scope: s, stmt: stmt, target: t}
	in.listColumns()
	row := in.row()
	if s.failed() {
		return noRelation()
	}
	node := &plan.Modify{Kind: plan.Insert, Table: t.table, Input: row, Counted: s.depth == 1}
	if stmt.OnConflictClause != nil {
		s.onConflict(node, stmt.OnConflictClause, t)
	}
	if s.addViewChecks(node, t); len(stmt.ReturningList) == 0 {
		return ctes.wrap(relation{node: node})
	}
	stored := s.show(t, tableItem(t.table, row.Columns), false)
	s.items = []*item{s.named(t, stored)}
	return ctes.wrap(returning(node, stored, s.returningList(stmt.ReturningList, t, stored.item)))
}

func (in *insertion) listColumns() {
	for own := range in.relation.Columns {
		if !in.relation.Columns[own].Default.IsZero() {
			in.requireUpdatable(in.target, own, plan.Inserts) // it gets a value, listed or not
		}
	}
	if len(in.stmt.Cols) == 0 {
		for own := range in.relation.Columns {
			in.positions = append(in.positions, in.position(own))
		}
	}
	for i, node := range in.stmt.Cols {
		assigned := node.GetResTarget()
		position, ok := in.targetColumn(in.target, assigned, plan.Inserts)
		if ok && slices.Contains(in.positions, position) && isAssignedTwice(in.stmt.Cols[:i+1]) {
			in.fail(assigned.Location, pgerr.DuplicateColumn, "column %q specified more than once", assigned.Name)
		}
		in.positions = append(in.positions, position)
	}
}

// row returns the plan that gives the new rows, with every column of the table.
func (in *insertion) row() *plan.Project {
	query := in.stmt.SelectStmt.GetSelectStmt()
	switch {
	case in.failed():
		return nil
	case query == nil:
		return in.completeRow(in.target, oneRow(), nil, nil)
	case len(query.ValuesLists) > 0 && len(query.SortClause)+len(query.LockingClause) == 0 &&
		query.LimitCount == nil && query.LimitOffset == nil && query.WithClause == nil:
		return in.valuesRow(query.ValuesLists)
	}
	r := in.query(query, queryOptions{openLiterals: true})
	given := mapped(r.columns, (*column).open)
	if !in.checkWidth(given) {
		return nil
	}
	return in.completeRow(in.target, r.node, in.positions, in.convert(given, nil))
}

// valuesRow binds a VALUES whose every cell is converted by itself, and may be DEFAULT.
func (in *insertion) valuesRow(lists []*pg.Node) *plan.Project {
	clause := valuesClause
	if len(lists) == 1 {
		clause = singleRowClause
	}
	defer in.enter(clause)()
	defaults := make([]*expr.Expr, len(in.positions))
	node := &plan.Values{Rows: make([][]*expr.Expr, 0, len(lists))}
	in.valuesRows(lists, func(nodes []*pg.Node) []value {
		given := in.assignedList(nodes)
		if len(node.Rows) == 0 && !in.checkWidth(given) {
			return nil
		}
		if len(given) == len(in.positions) {
			node.Rows = append(node.Rows, in.convert(given, defaults))
		}
		return given
	})
	switch {
	case in.failed():
		return nil
	case len(lists) == 1:
		return in.completeRow(in.target, in.expandSets(oneRow(), node.Rows[0]), in.positions, node.Rows[0])
	}
	node.Columns = mapped(in.positions, func(position int) expr.Column {
		return expr.NewColumn(in.table.Columns[position].Name, in.table.Columns[position].Type)
	})
	return in.completeRow(in.target, node, in.positions, expr.Refs(node.Columns))
}

// checkWidth matches the given values with the columns. Without a column list, they fill the first ones.
func (in *insertion) checkWidth(given []value) bool {
	switch {
	case in.failed():
	case len(given) > len(in.positions):
		in.fail(given[len(in.positions)].at(), pgerr.SyntaxError, "INSERT has more expressions than target columns")
	case len(given) < len(in.stmt.Cols):
		in.fail(location(in.stmt.Cols[len(given)]), pgerr.SyntaxError, "INSERT has more target columns than expressions")
	default:
		if in.positions = in.positions[:len(given)]; len(in.stmt.Cols) == 0 {
			in.fields[plan.Inserts] = in.relation.Fields()[:len(given)]
		}
	}
	for i := 0; len(in.target.views) > 0 && i < len(in.positions) && !in.failed(); i++ {
		if len(in.stmt.Cols) == 0 {
			in.requireUpdatable(in.target, i, plan.Inserts)
		}
		if slices.Contains(in.positions[:i], in.positions[i]) && (len(in.stmt.Cols) == 0 || len(in.stmt.Cols[i].GetResTarget().Indirection) == 0) {
			in.fail(nowhere, pgerr.SyntaxError, "multiple assignments to same column %q", in.table.Columns[in.positions[i]].Name)
		}
	}
	return !in.failed()
}

// convert returns what to store for each value of a row. defaults, unless nil, keeps them from row to row.
func (in *insertion) convert(given []value, defaults []*expr.Expr) []*expr.Expr {
	row := make([]*expr.Expr, len(given))
	for i, v := range given {
		c := &in.table.Columns[in.positions[i]]
		if c.Generated && !isDefault(v) {
			in.refuseValueFor(c)
		}
		if i < len(in.stmt.Cols) && len(in.stmt.Cols[i].GetResTarget().Indirection) > 0 {
			row[i] = in.assignPart(in.takeEarlierParts(row[:i], c), in.stmt.Cols[i:], v, c)
			continue
		}
		if !isDefault(v) {
			row[i] = in.assignColumn(v, c)
			switch {
			case c.Identity != "" && in.stmt.Override == pg.OverridingKind_OVERRIDING_USER_VALUE:
			case c.Identity == schema.IdentityAlways && in.stmt.Override != pg.OverridingKind_OVERRIDING_SYSTEM_VALUE:
				in.report(nowhere, pgerr.New(pgerr.GeneratedAlways, "cannot insert a non-DEFAULT value into column %q", c.Name).
					WithDetail("%s", alwaysGenerated(c)).
					WithHint("Use OVERRIDING SYSTEM VALUE to override."))
			default:
				continue
			}
		}
		if defaults == nil {
			row[i] = in.initial(in.target, in.positions[i])
			continue
		}
		if defaults[i] == nil {
			defaults[i] = in.initial(in.target, in.positions[i])
		}
		row[i] = defaults[i]
	}
	return row
}

func (s *scope) refuseValueFor(generated *schema.Column) {
	s.report(nowhere, pgerr.New(pgerr.GeneratedAlways, "cannot insert a non-DEFAULT value into column %q", generated.Name).WithDetail("%s", alwaysGenerated(generated)))
}

// takeEarlierParts returns what the start of a row has made of the next value's column, and leaves NULL in its place.
func (in *insertion) takeEarlierParts(row []*expr.Expr, c *schema.Column) *expr.Expr {
	whole := expr.Null(c.Type)
	for i := range slices.Backward(row) {
		if in.positions[i] == in.positions[len(row)] {
			whole, row[i] = row[i], whole
			break
		}
	}
	return whole
}

// completeRow computes every column of a table: those at positions from the given values, and the others by default.
func (s *scope) completeRow(t *target, input plan.Node, positions []int, given []*expr.Expr) *plan.Project {
	table := t.table
	row := &plan.Project{Input: input, Columns: table.NewColumns(), Exprs: make([]*expr.Expr, len(table.Columns))}
	for i, position := range positions {
		row.Exprs[position] = given[i]
	}
	for position, e := range row.Exprs {
		if e == nil {
			row.Exprs[position] = s.initial(t, position)
		}
	}
	return row
}

// defaultOf is NULL for a generated column, which is computed as its row is stored.
func (b *binding) defaultOf(c *schema.Column) *expr.Expr {
	if c.Generated {
		return expr.Null(c.Type)
	}
	if c.Default.IsZero() {
		return b.typeDefault(c.Type)
	}
	return b.storedExpr(c.Default, nil, nil, c.Type)
}

func isDefault(v value) bool { return v.node.GetSetToDefault() != nil }

// assigned binds a value for a column, which may be DEFAULT.
func (s *scope) assigned(node *pg.Node) value {
	if node.GetSetToDefault() != nil {
		return value{Expr: expr.Null(types.Unknown), node: node}
	}
	return s.expr(node)
}

func (s *scope) assignedList(nodes []*pg.Node) []value { return s.listOf(nodes, s.assigned) }

func (b *binding) assignColumn(v value, c *schema.Column) *expr.Expr {
	if !canCast(v.Type, c.Type, assignment) {
		b.report(v.at(), pgerr.New(pgerr.DatatypeMismatch, "column %q is of type %s but expression is of type %s", c.Name, c.Type.Bare(), v.Type.Bare()).
			WithHint(rewriteOrCast))
	}
	return b.assign(v, c.Type)
}
