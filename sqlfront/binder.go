package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Binder makes plans and expressions for one statement. Unless it is Describing, it may serve several goroutines.
type Binder struct {
	Catalog schema.Catalog
	// Env is how literals are read.
	Env *types.Env
	// Files is nil where a statement may name none. The views that do can still be bound, and not run.
	Files Files
	// Referenced, unless nil, reports whether a foreign key refers to a table.
	Referenced func(*schema.Table) bool

	// Invoke is nil outside a session, where only a function that is inlined can run.
	Invoke Invoker
	// Opaque leaves every call of a user's function as it is written, and as volatile as it was declared.
	Opaque bool

	// ParameterTypes and Arguments are the statement's parameters, which are bound as constants.
	ParameterTypes []types.Type
	Arguments      []types.Value
	// Describing makes a plan without Arguments, which cannot be optimized. It extends ParameterTypes to the highest parameter
	// used, and infers each that is the zero Type. One that nothing determines stays zero.
	Describing bool
}

// Bind returns the plan of a SELECT, VALUES, INSERT, UPDATE, DELETE or MERGE. The INTO of a SELECT is left to the caller.
func (b *Binder) Bind(node *pg.Node) (*plan.Query, error) {
	s := b.newScope()
	for stmt := node.GetSelectStmt(); stmt != nil; stmt = stmt.Larg {
		s.into = stmt.IntoClause
	}
	r := s.statement(node)
	s.checkVolatileReads(node)
	return s.finish(r)
}

// BindExpr binds an argument of EXECUTE. Unless as is the zero Type, it is converted as an assignment would be.
func (b *Binder) BindExpr(node *pg.Node, as types.Type) (*expr.Expr, error) {
	return b.CompileNode(node, nil, nil, as, executeClause)
}

// CompileExpr implements schema.Compiler.
func (b *Binder) CompileExpr(stored schema.StoredExpr, table *schema.Table, columns []expr.Column, as types.Type) (*expr.Expr, error) {
	s := b.newScope()
	e := s.storedExpr(stored, table, columns, as)
	return e, s.result()
}

// CompileNode is CompileExpr for a part of the statement at hand, to which its errors point.
func (b *Binder) CompileNode(node *pg.Node, table *schema.Table, columns []expr.Column, as types.Type, clause Clause) (*expr.Expr, error) {
	s := b.newScope()
	e := s.standalone(node, table, columns, as, clause)
	return e, s.result()
}

// binding is the state of one call of a Binder.
//
// It keeps the first error. A step that fails still returns a stand-in of the right form,
// so that its callers run to their end without checking.
type binding struct {
	*Binder
	err *pgerr.Error

	// into is the INTO clause that the caller handles.
	into     *pg.IntoClause
	accesses []plan.Access
	// references logs each use of a column, and captured each parameter added to a subquery or lateral join.
	references []reference
	captured   []*capture
	// untyped holds the uses of parameters that have not been given a type, with their locations.
	untyped map[*expr.Expr]int32
	// sublinks holds the syntax of each subquery, and scalarNames the name of a scalar one's column.
	sublinks    map[*expr.Subquery]*pg.SubLink
	scalarNames map[*pg.SubLink]string
	// jsonValueTypes has the type of each value within a constructor of SQL/JSON.
	jsonValueTypes map[*pg.JsonValueExpr]types.Type
	// views are those being expanded, innermost last. mentions are the relations named outside them.
	views    []*schema.Table
	mentions []mention
	repeats  int
	literals literalLog
	// fileTables has what each call of a function that reads files stands for. definesView is set while a new view is bound.
	fileTables  map[*pg.FuncCall]*schema.Table
	definesView bool
	// ignoresCollation is set while a stored expression that does so is bound.
	ignoresCollation bool
	// openSubqueries counts those that are being bound, one within another.
	openSubqueries int
	// parameters are those of the function whose body is being bound, if any.
	parameters *parameterItem
	// inSettledText is set while stored text is bound whose names are pinned, and pinsBodies while it is a key that says so.
	inSettledText, pinsBodies bool
	// executes lists the users' functions that are called, and invoked has the calls that are not inlined.
	executes      []types.OID
	invoked       map[*function.Function]*routineCall
	volatileReads []plan.Access
	domainTests   map[types.OID]domainTest
}

func (b *Binder) newScope() *scope { return &scope{binding: &binding{Binder: b}} }

// nowhere is the location of an error that points at no part of the text.
const nowhere int32 = -1

// report records an error, and returns a stand-in for the value that could not be made.
func (b *binding) report(at int32, err error) value {
	if b.err == nil {
		b.err = pgerr.From(err).At(at)
	}
	return value{Expr: expr.Null(types.Unknown)}
}

func (b *binding) fail(at int32, code pgerr.Code, format string, args ...any) value {
	return b.report(at, pgerr.New(code, format, args...))
}

func (b *binding) refuse(at int32, format string, args ...any) value {
	return b.report(at, pgerr.Unsupported(format, args...))
}

func (b *binding) failed() bool { return b.err != nil }

func (b *binding) result() error {
	b.checkParameters()
	if b.failed() {
		return b.err
	}
	return nil
}

func (b *binding) finish(r relation) (*plan.Query, error) {
	if err := b.result(); err != nil {
		return nil, err
	}
	results := make([]plan.Result, len(r.columns))
	for i, c := range r.columns {
		results[i] = plan.Result{Name: c.name, Type: c.Type, Collation: c.definedCollation(), Table: c.origin.table, Field: c.origin.field}
	}
	return &plan.Query{Root: r.node, Results: results, Accesses: b.accesses, Executes: b.executes, Invokes: len(b.invoked) > 0}, nil
}

// maxRepeats bounds how often one statement has a view expanded or a part bound again.
// Either can nest, and so double the work at each level.
const maxRepeats = 10_000

func (b *binding) countRepeat() {
	if b.repeats++; b.repeats > maxRepeats {
		b.fail(nowhere, pgerr.StatementTooComplex, "statement expands to more than %d views and subqueries", maxRepeats)
	}
}

// elsewhere binds text that is not the statement's, whose locations would mislead.
func (b *binding) elsewhere(bind func()) {
	if b.failed() {
		return
	}
	if bind(); b.failed() {
		b.err.Position = 0
	}
}

func (b *binding) access(table *schema.Table, right plan.Right) {
	b.accesses = append(b.accesses, plan.Access{Table: table, Right: right, View: b.currentView()})
}

// accessColumns is access, for which a right on some columns will do. They are asked for once all has been bound.
func (b *binding) accessColumns(table *schema.Table, right plan.Right, fields func() []schema.FieldID) {
	b.access(table, right)
	b.accesses[len(b.accesses)-1].Columns = fields
}

// fieldsUsed returns those of some columns of a relation that names have found.
func fieldsUsed(columns []*column) (fields []schema.FieldID) {
	for _, c := range columns {
		if c.used {
			fields = append(fields, c.origin.field)
		}
	}
	return fields
}

// enterStored shuts out what the text around a stored one can name, until the returned function is called.
func (b *binding) enterStored(stored schema.StoredExpr, settled bool) (leave func()) {
	parameters, wasSettled, pinned := b.parameters, b.inSettledText, b.pinsBodies
	b.parameters, b.inSettledText, b.pinsBodies = nil, settled, pinned || stored.PinsBodies
	return func() { b.parameters, b.inSettledText, b.pinsBodies = parameters, wasSettled, pinned }
}

const storedPrefix = "SELECT ("

// storedExpr binds the text of a default, a check or a partition key.
func (b *binding) storedExpr(stored schema.StoredExpr, table *schema.Table, columns []expr.Column, as types.Type) *expr.Expr {
	defer func(outer bool) { b.ignoresCollation = outer }(b.ignoresCollation)
	b.ignoresCollation = stored.IgnoresCollation
	defer b.enterStored(stored, b.literals.at == nil)()
	e := expr.Null(as)
	b.elsewhere(func() {
		tree, err := parseStored(storedPrefix + stored.Text + "\n)")
		if err != nil {
			b.report(nowhere, err)
			return
		}
		targets := tree.GetSelectStmt().GetTargetList()
		if len(targets) != 1 {
			b.fail(nowhere, pgerr.SyntaxError, "%q is not one expression", stored.Text)
			return
		}
		e = (&scope{binding: b}).standalone(targets[0].GetResTarget().Val, table, columns, as, storedClause)
	})
	if stored.IgnoresCollation && b.err == nil {
		return e.Rewrite(func(part *expr.Expr) *expr.Expr { return distrustRevised(part, stored.Partitions) })
	}
	return e
}

// distrustRevised keeps a key of format 1 from skipping rows by a call whose result has changed since. It calls a copy of the
// function, which equals none in a query. That of a partitioning is also stable, so that no key is derived from a constant.
func distrustRevised(call *expr.Expr, partitions bool) *expr.Expr {
	if call.Func == nil || call.Func.Revised == nil || !call.Func.Revised(mapped(call.Args, func(arg *expr.Expr) types.Value {
		if arg.Op != expr.OpConst {
			return types.Null
		}
		return arg.Value
	})) {
		return call
	}
	former, distrusted := *call.Func, *call
	former.Properties, former.Volatility, distrusted.Func = function.Properties{}, function.Immutable, &former
	if partitions {
		former.Volatility = function.Stable
	}
	return &distrusted
}

// over gives the scope the columns of one table, which a qualified name may call anything.
func (s *scope) over(table *schema.Table, columns []expr.Column) {
	s.items = []*item{{columns: columnsOf(columns), anyName: true}}
	for i := 0; table != nil && i < len(table.Columns); i++ {
		if defined := &table.Columns[i]; defined.Collation != "" {
			if c := s.columnOf(s.items[0], defined.Name, nowhere); c != nil {
				c.collation = declaredCollation(defined.Collation)
			}
		}
	}
}

// standalone binds an expression over those.
func (s *scope) standalone(node *pg.Node, table *schema.Table, columns []expr.Column, as types.Type, clause Clause) *expr.Expr {
	s.over(table, columns)
	v := s.exprIn(clause, node)
	switch {
	case as == types.Type{}:
		return s.resolved(v).Expr
	case canCast(v.Type, as, assignment):
		return s.assign(v, as)
	case as == types.Bool && clause == CheckClause:
		return s.boolean(v, "CHECK")
	case as == types.Bool && clause == PredicateClause:
		return s.boolean(v, "WHERE")
	}
	return s.report(v.at(), pgerr.New(pgerr.DatatypeMismatch, "expression is of type %s but type %s is required", v.Type.Bare(), as.Bare()).
		WithHint(rewriteOrCast)).Expr
}

func (s *scope) statement(node *pg.Node) relation {
	switch n := node.GetNode().(type) {
	case *pg.Node_SelectStmt:
		return s.query(n.SelectStmt, queryOptions{})
	case *pg.Node_InsertStmt:
		return s.child().insert(n.InsertStmt)
	case *pg.Node_UpdateStmt:
		return s.child().update(n.UpdateStmt)
	case *pg.Node_DeleteStmt:
		return s.child().delete(n.DeleteStmt)
	case *pg.Node_MergeStmt:
		return s.child().merge(n.MergeStmt)
	default:
		s.refuse(nowhere, "%s as a query", nodeName(node))
	}
	return noRelation()
}

// mapped returns f of each element.
func mapped[From, To any](list []From, f func(From) To) []To {
	results := make([]To, len(list))
	for i, element := range list {
		results[i] = f(element)
	}
	return results
}

// find returns the first element that passes the test, or nil.
func find[T any](list []*T, test func(*T) bool) *T {
	if i := slices.IndexFunc(list, test); i >= 0 {
		return list[i]
	}
	return nil
}
