package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// A call of a user's function is replaced by its body if that is one query, so that the planner sees through it.
// Otherwise it is invoked: its statements run for each row.

// functionsNamed returns what a call may mean: the built-in functions, and the users' that those do not hide.
// Stored text names a user's only by a pinned name, so that none made later can change its meaning.
func (s *scope) functionsNamed(name schema.Name, spread bool) []*function.Function {
	builtIn := s.Catalog.Functions(name)
	var routines []*schema.Routine
	if oid, pinned := pinnedOID(name); pinned {
		if routine, ok := s.Catalog.Member(oid).(*schema.Routine); ok {
			routines = append(routines, routine)
		}
	} else if !s.inSettledText {
		routines = s.Catalog.Routines(name)
	}
	functions := slices.Clip(builtIn)
	for _, routine := range routines {
		f, inputs := routine.Signature(), routine.Inputs()
		if last := len(inputs) - 1; last >= 0 && inputs[last].Mode == schema.Variadic && !spread {
			f.Variadic, f.Args[last] = true, VariadicElement(f.Args[last])
		}
		if !slices.ContainsFunc(builtIn, func(other *function.Function) bool { return slices.Equal(other.Args, f.Args) }) {
			functions = append(functions, f)
		}
	}
	return functions
}

// VariadicElement returns the type of each argument that a VARIADIC parameter gathers, or the zero Type if it can gather none.
func VariadicElement(t types.Type) types.Type {
	switch {
	case t.OID() == types.AnyArrayOID:
		return types.Of(types.AnyElementOID)
	case t.OID() == types.AnyCompatibleArrayOID:
		return types.Of(types.AnyCompatibleOID)
	case t.IsArray():
		return t.Element()
	}
	return types.Type{}
}

// routineCall is a call of a user's function, with a value for each input.
type routineCall struct {
	*schema.Routine
	args []value
	// result has the type, and the shape, that the body's is converted to.
	result field
}

// outputName returns that of a function's only OUT parameter, or "". The call may be nil.
func (c *routineCall) outputName() string {
	if c == nil || len(c.Outputs()) != 1 {
		return ""
	}
	return c.Outputs()[0].Name
}

func (s *scope) callRoutine(n *pg.FuncCall, match signature, c call) value {
	routine := s.Catalog.Member(c.Routine).(*schema.Routine)
	s.noteName(n.Location, n.Funcname, types.RegProcOID, routine.OID)
	s.executes = append(s.executes, routine.OID)
	c.args = s.routineArguments(routine, match, c.args)
	for i, arg := range c.args {
		c.args[i].collation = c.collation.within(arg.Type)
	}
	called := &routineCall{routine, c.args, field{t: c.result, shape: c.shape}}
	if !routine.Set && s.clause != fromFunctionClause && s.mayInline(routine) {
		if inlined, ok := s.inlineScalar(called, n); ok {
			if c.shape == nil {
				c.shape = inlined.shape
			}
			return c.resultIn(inlined.Expr)
		}
	}
	if s.pinsBodies && !s.isOpaque() {
		return s.refuse(n.Location, "function %s in a key, unless its body is one expression whose names were known when it was made,", routine.Name)
	}
	c.Function = s.invoking(called)
	if routine.Set {
		return s.setCall(c, n.Location)
	}
	return c.scalar()
}

// routineArguments puts in the defaults, and gathers what a VARIADIC parameter takes.
func (s *scope) routineArguments(routine *schema.Routine, match signature, args []value) []value {
	inputs := routine.Inputs()
	for i, input := range inputs {
		switch given := i < len(match.params) && match.places == nil || slices.Contains(match.places, i); {
		case !given && isPolymorphic(input.Type):
			args[i] = value{Expr: s.defaultArgument(input.Default, types.Type{})}
		case !given:
			args[i] = value{Expr: s.defaultArgument(input.Default, input.Type)}
		case input.Mode == schema.Variadic && match.Variadic:
			return append(args[:i:i], value{Expr: expr.Call(function.MakeArray, s.arrayOf(args[i].Type.Unmodified(), nowhere), exprsOf(args[i:])...)})
		}
	}
	return args
}

func (b *binding) defaultArgument(stored schema.StoredExpr, as types.Type) *expr.Expr {
	defer func(outer literalLog) { b.literals = outer }(b.literals)
	b.literals = literalLog{}
	if b.countRepeat(); b.failed() {
		return expr.Null(types.Text)
	}
	return b.storedExpr(stored, nil, nil, as)
}

// isOpaque reports whether calls are to stay as they are written, as in a definition that is being made or shown.
func (b *binding) isOpaque() bool { return b.Opaque || b.literals.at != nil }

func (s *scope) mayInline(routine *schema.Routine) bool {
	isOpen := slices.ContainsFunc(s.views, func(open *schema.Table) bool { return open.OID == routine.OID })
	if s.isOpaque() || isOpen || routine.SecurityDefiner || len(routine.Settings) > 0 || routine.Result.OID() == types.VoidOID {
		return false
	}
	statements, _ := parseStoredAll(s.bodyOf(routine).Text)
	return len(statements) == 1 && onlyReads(statements[0].Node.GetSelectStmt())
}

func onlyReads(stmt *pg.SelectStmt) bool {
	writes := func(cte *pg.Node) bool { return cte.GetCommonTableExpr().Ctequery.GetSelectStmt() == nil }
	return stmt != nil && stmt.IntoClause == nil && len(stmt.LockingClause) == 0 && !slices.ContainsFunc(stmt.WithClause.GetCtes(), writes)
}

// inlineScalar returns the body as an expression, or as a subquery that gives its first row.
func (s *scope) inlineScalar(called *routineCall, n *pg.FuncCall) (value, bool) {
	closure, accesses := &capture{}, len(s.accesses)
	parameters := mapped(called.args, func(arg value) value { return arg.with(s.take(closure, arg.Expr)) })
	node, result := s.inlineBody(called, parameters)
	if s.failed() {
		return result, true
	}
	// An argument that is kept apart cannot be given to a subquery.
	if body, ok := asExpression(node, result.Expr); ok && (!body.Has(expr.OpSubquery) || s.clause.allowsSubqueries() && !slices.ContainsFunc(closure.args, isCostly) && !body.IsVolatile()) {
		return result.with(shareAll(mapped(closure.args, func(e *expr.Expr) value { return value{Expr: e} }), func(args []value) *expr.Expr {
			return expr.Substitute(closure.params, exprsOf(args)).Apply(called.unlessNull(body, parameters))
		})), true
	}
	// A subquery that reads nothing of the row runs once, which a volatile body must not.
	if !s.clause.allowsSubqueries() || plan.IsVolatile(node) || result.IsVolatile() || s.openSubqueries >= maxSubqueryDepth {
		s.accesses = s.accesses[:accesses]
		return result, false
	}
	s.noteVolatileReads(called.Routine, s.accesses[accesses:])
	first := project(&plan.Limit{Input: node, Count: int8Const(1)}, nil, []*column{{name: called.Name, value: result}})
	q := subquery{relation: relation{node: first}, closure: closure, link: &pg.SubLink{Subselect: &pg.Node{Node: &pg.Node_FuncCall{FuncCall: n}}}}
	if tests := called.notNull(parameters); len(tests) > 0 {
		q.node = &plan.Filter{Input: first, Conditions: tests}
	}
	return result.with(s.close(q, expr.SubqueryScalar, result.Type, nil)), true
}

// inlineBody binds a body of one query. It returns its rows, and the result in terms of their columns.
func (s *scope) inlineBody(called *routineCall, parameters []value) (node plan.Node, result value) {
	s.openSubqueries++
	defer func() { s.openSubqueries-- }()
	node, result = oneRow(), value{Expr: expr.Null(called.result.t)}
	s.withinRoutine(called.Routine, parameters, s.depth+1, func(inner *scope, statements []Statement) {
		r := inner.query(statements[0].Node.GetSelectStmt(), queryOptions{openLiterals: true})
		node, result = r.node, s.asResult(r.columns, called.result)
	})
	return node, result
}

// asExpression returns the result of a body that has a select list and nothing else.
func asExpression(node plan.Node, result *expr.Expr) (*expr.Expr, bool) {
	list, ok := node.(*plan.Project)
	if !ok {
		return nil, false
	}
	if rows, ok := list.Input.(*plan.Values); !ok || len(rows.Rows) != 1 || len(rows.Columns) > 0 {
		return nil, false
	}
	return shareAll(mapped(list.Exprs, func(e *expr.Expr) value { return value{Expr: e} }), func(outputs []value) *expr.Expr {
		return expr.Substitute(list.Columns, exprsOf(outputs)).Apply(result)
	}), true
}

// notNull returns what must hold of the arguments for a strict function to run.
func (c *routineCall) notNull(parameters []value) []*expr.Expr {
	if !c.Strict {
		return nil
	}
	return mapped(parameters, func(p value) *expr.Expr { return expr.Not(expr.IsNull(p.Expr)) })
}

// unlessNull makes a body strict. One that is so already stays bare, for pruning to see.
func (c *routineCall) unlessNull(body *expr.Expr, parameters []value) *expr.Expr {
	unguarded := slices.DeleteFunc(slices.Clone(parameters), func(p value) bool {
		return p.Op == expr.OpConst && !p.Value.Null || p.Op != expr.OpConst && isNullWith(body, p.Expr)
	})
	tests := c.notNull(unguarded)
	if len(tests) == 0 {
		return body
	}
	return expr.Case(body.Type, expr.And(tests...), body, expr.Null(body.Type))
}

func isNullWith(e, parameter *expr.Expr) bool {
	return expr.Equal(e, parameter) || e.IsStrict() && slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return isNullWith(arg, parameter) })
}

// inlineTable replaces the call that is the whole of a FROM item by the function's body, if it can. It changes the item's columns to suit.
func (s *scope) inlineTable(node *plan.Expand, it *item) plan.Node {
	if len(node.Calls) > 1 || node.Ordinality != nil || s.failed() {
		return node
	}
	called := s.invoked[node.Calls[0].Call.Func]
	if called == nil {
		return node
	}
	isRecord := called.result.t.Base == types.RecordOID
	if isRecord && called.result.shape == nil {
		called.result.shape = mapped(it.columns, func(c *column) field { return field{name: c.name, t: c.Type} })
	}
	if !called.Set || !s.mayInline(called.Routine) {
		return node
	}
	// The arguments are of the rows to the left, if any, so the body can use them as they are. One that is costly is computed first.
	apart, accesses := &capture{}, len(s.accesses)
	parameters := mapped(called.args, func(arg value) value {
		if isCostly(arg.Expr) {
			return arg.with(s.take(apart, arg.Expr))
		}
		return arg
	})
	rows, result := s.inlineBody(called, parameters)
	if s.failed() {
		return node
	}
	// A body with effects runs to its end, however few of its rows and columns the caller reads.
	if called.Volatility == function.Volatile && (plan.IsVolatile(rows) || result.IsVolatile()) {
		s.accesses = s.accesses[:accesses]
		return node
	}
	delete(s.invoked, node.Calls[0].Call.Func)
	s.noteVolatileReads(called.Routine, s.accesses[accesses:])
	for i, c := range it.columns {
		if c.Expr = result.Expr; isRecord {
			c.Expr = fieldAt(result, i).Expr
		}
	}
	body := project(filtering(rows, called.notNull(parameters)), nil, it.columns)
	if len(apart.args) == 0 {
		return body
	}
	computed := mapped(apart.args, func(e *expr.Expr) *column { return &column{value: value{Expr: e}} })
	first := project(oneRow(), nil, computed)
	return narrow(&plan.Lateral{Kind: plan.InnerJoin, Left: first, Right: body, Params: apart.params, Args: expr.Refs(first.Columns)}, body.Columns)
}
