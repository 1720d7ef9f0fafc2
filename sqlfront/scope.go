package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// scope is one level of a query: the names that it brings in, and the calls that it must compute.
type scope struct {
	*binding
	parent *scope
	depth  int
	clause Clause
	// closure is set on the scope at the edge of a subquery expression, through which outer values enter.
	closure *capture

	// items are what expressions see. known also holds those that are out of sight.
	items, known []*item
	// leftSides are the left sides of the joins whose right side is being bound. They are seen only while lateral is set.
	leftSides []*leftSide
	lateral   bool
	presences []*presence

	ctes map[string]*cte
	// barrier names the construct being bound if a recursive reference may not stand in it.
	barrier string
	// recurses is set when FROM holds a recursive reference.
	recurses bool
	// carried are the columns of that reference which follow the select list.
	carried []*column
	locking []*pg.LockingClause

	// derived describes the columns that stand for the calls below.
	derived    map[expr.ColumnID]derivation
	aggregates []*aggregateCall
	groupings  []groupingCall
	windows    []*plan.Window
	windowDefs []*window
	sets       []*setCall
}

func (s *scope) child() *scope { return &scope{binding: s.binding, parent: s, depth: s.depth + 1} }

// isWithin reports whether outer is s or encloses it.
func (s *scope) isWithin(outer *scope) bool {
	for s != nil && s != outer {
		s = s.parent
	}
	return s != nil
}

// column is a named value of a relation.
type column struct {
	name string
	value
	// literal is set for a column of unknown literals or parameters. Its reader uses that in place of the column.
	literal *value
	// unlisted keeps the column out of a star.
	unlisted, used bool
}

func columnsOf(columns []expr.Column) []*column {
	return mapped(columns, func(c expr.Column) *column { return &column{name: c.Name, value: value{Expr: c.Ref()}} })
}

func valuesOf(columns []*column) []value {
	return mapped(columns, func(c *column) value { return c.value })
}

// relation is a plan, with a column for each of its outputs but the row ids of its locks, which come last.
type relation struct {
	node    plan.Node
	columns []*column
	// locks are those that the reader's FOR UPDATE asks for. The reader takes them, on the rows that it keeps.
	locks []rowLock
}

func oneRow() *plan.Values { return &plan.Values{Rows: [][]*expr.Expr{nil}} }

func noRelation() relation { return relation{node: oneRow()} }

// item is an entry of FROM, or a join that renames or merges columns.
type item struct {
	name    string
	columns []*column
	// hidesColumns is set when only a qualified name finds the columns.
	hidesColumns bool
	// isParameters marks those of a function, which are constants to its body.
	isParameters bool
	// anyName lets every qualifier name the item.
	anyName bool
	// scalar marks a function with one result, for which the item's own name stands.
	scalar bool
	// kind is what errors call the item if it cannot be locked, such as "a join".
	kind string

	// table is set for a stored relation, and aliased if its own name is hidden.
	table   *schema.Table
	aliased bool
	scan    *plan.Scan
	rowID   *expr.Column
	// needsKey is set once a grouping by its primary key has let another column pass.
	needsKey bool
	// storage is the table that a plan reads for it, and row has all the columns of that. leaf is made when tableoid is first needed.
	storage *schema.Table
	row     []expr.Column
	leaf    *expr.Expr
	// leftOut says, by name, why columns of its files are not among its own.
	leftOut map[string]string
	// locks are those that a view or a subquery has left to its reader.
	locks []rowLock
	// presence is set once an outer join can pad the item with NULLs.
	presence *presence
}

// presence tells the rows of one side of an outer join from the NULLs that stand in for them.
type presence struct {
	side *plan.Node
	// marker is true in a real row. It is made when first needed.
	marker *expr.Column
}

// unlessPadded returns e, or NULL where an outer join found no row of the item.
func (it *item) unlessPadded(e *expr.Expr) *expr.Expr {
	p := it.presence
	if p == nil {
		return e
	}
	if p.marker == nil {
		p.marker = new(expr.NewColumn("present", expr.True.Type))
	}
	return expr.Case(e.Type, p.marker.Ref(), e, expr.Null(e.Type))
}

// addMarkers completes the joins of the scope, once nothing more can be asked of its items.
func (s *scope) addMarkers() {
	for _, p := range s.presences {
		if p.marker != nil {
			*p.side = extend(*p.side, []expr.Column{*p.marker}, []*expr.Expr{expr.True})
		}
	}
}

// extend adds columns to those of a node.
func extend(node plan.Node, columns []expr.Column, exprs []*expr.Expr) plan.Node {
	kept := node.Output()
	return &plan.Project{Input: node, Columns: slices.Concat(kept, columns), Exprs: append(expr.Refs(kept), exprs...)}
}

// leftSide is the left side of a join, as a lateral reference sees it.
type leftSide struct {
	items []*item
	capture
	// forbidden is set if the join cannot run its right side for each of these rows.
	forbidden bool
}

// capture collects the outer values that a subquery or the right side of a lateral join reads.
type capture struct {
	params []expr.Column
	args   []*expr.Expr
}

// take returns the parameter of c that holds e.
func (b *binding) take(c *capture, e *expr.Expr) *expr.Expr {
	if e.Op == expr.OpConst || e.Op == expr.OpParam {
		return e
	}
	if i := expr.Index(c.args, e); i >= 0 && !e.IsVolatile() {
		return c.params[i].Outer()
	}
	param := expr.NewColumn(expr.Format(e), e.Type)
	c.params, c.args = append(c.params, param), append(c.args, e)
	b.captured = append(b.captured, c)
	return param.Outer()
}

// release undoes all but the first count captures of the statement.
func (b *binding) release(count int) {
	for _, c := range b.captured[count:] {
		c.params, c.args = c.params[:len(c.params)-1], c.args[:len(c.args)-1]
	}
	b.captured = b.captured[:count]
}

// carry returns e, a value of the enclosing scope owner, as s sees it.
func (s *scope) carry(owner *scope, e *expr.Expr) *expr.Expr {
	if s == owner {
		return e
	}
	if e = s.parent.carry(owner, e); s.closure != nil {
		return s.take(s.closure, e)
	}
	return e
}

// reference is a use of a value that belongs to a scope.
type reference struct {
	*expr.Expr
	node        *pg.Node
	owner, user *scope
}

// callKind says what computes a derived column.
type callKind uint8

const (
	aggregateKind callKind = iota
	windowKind
	setKind
)

// derivation says which call a column stands for.
type derivation struct {
	kind callKind
	at   int32
	set  *setCall
}

// maxCalls bounds the search for calls that are written twice, which is quadratic.
const maxCalls = 10_000

func (s *scope) derive(c expr.Column, d derivation) {
	if len(s.derived) >= maxCalls {
		s.fail(d.at, pgerr.StatementTooComplex, "a query can have at most %d calls of aggregate, window and set-returning functions", maxCalls)
	}
	if s.derived == nil {
		s.derived = map[expr.ColumnID]derivation{}
	}
	s.derived[c.ID] = d
}

// findCall returns the location of a call of the kind within the expressions, which may be nil.
func (s *scope) findCall(kind callKind, exprs ...*expr.Expr) (at int32, found bool) {
	if len(s.derived) == 0 {
		return nowhere, false
	}
	found = slices.ContainsFunc(exprs, func(e *expr.Expr) bool {
		return e != nil && e.Contains(func(e *expr.Expr) bool {
			d, ok := s.derived[e.ID]
			if d.set != nil && kind != setKind {
				at, ok = s.findCall(kind, d.set.Call)
				return ok
			}
			at = d.at
			return ok && d.kind == kind
		})
	})
	return at, found
}
