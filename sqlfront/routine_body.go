package sqlfront

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// parameterItem is how the names in a function's body find its parameters.
type parameterItem struct {
	item
	owner *scope
}

// bodyOf returns the text that a call runs.
func (b *binding) bodyOf(routine *schema.Routine) schema.StoredExpr {
	if routine.Standard || b.pinsBodies {
		return routine.Body
	}
	return schema.StoredExpr{Text: routine.Source}
}

// withinRoutine binds statements of a function's body, in a scope that has only its parameters.
// It is like a view that is read with its reader's rights.
func (b *binding) withinRoutine(routine *schema.Routine, parameters []value, depth int, bind func(*scope, []Statement)) {
	b.countRepeat()
	body := b.bodyOf(routine)
	view := &schema.Table{OID: routine.OID, Name: routine.Name, Kind: schema.View, View: &schema.ViewDefinition{Query: body, SecurityInvoker: true}}
	defer b.enterView(view, routine.Standard || b.pinsBodies)()
	b.elsewhere(func() {
		statements, err := parseStoredAll(body.Text)
		if err != nil {
			b.report(nowhere, err)
		} else {
			bind(b.parameterScope(routine, parameters, depth), statements)
		}
		if b.failed() && b.err.Where == "" {
			b.err.Where = `SQL function "` + routine.Name + `"`
		}
	})
}

func (b *binding) parameterScope(routine *schema.Routine, parameters []value, depth int) *scope {
	s := &scope{binding: b, depth: depth}
	b.parameters = &parameterItem{item{name: routine.Name, isParameters: true}, s}
	for i, input := range routine.Inputs() {
		given := parameters[i]
		if given.origin = (origin{}); given.shape == nil {
			given.shape = shapeOf(given.Type)
		}
		b.parameters.columns = append(b.parameters.columns, &column{name: input.Name, value: given})
	}
	s.items = []*item{&b.parameters.item}
	return s
}

// numberedParameter is $n within a function.
func (s *scope) numberedParameter(node *pg.Node) value {
	ref, all := node.GetParamRef(), s.parameters
	if ref.Number < 1 || int(ref.Number) > len(all.columns) {
		return s.fail(ref.Location, pgerr.UndefinedParameter, "there is no parameter $%d", ref.Number)
	}
	return s.use(sighting{item: &all.item, owner: all.owner}, all.columns[ref.Number-1].value, node)
}

// parameterField is name.field within a function, if the name is that of a parameter and not of a relation.
func (s *scope) parameterField(node *pg.Node) (value, bool) {
	parts := Names(node.GetColumnRef().Fields)
	if s.parameters == nil || len(parts) != 2 {
		return value{}, false
	}
	record := find(s.parameters.columns, func(c *column) bool { return c.name == parts[0] })
	if _, isRelation := s.findItem(schema.Name{Name: parts[0]}, nowhere); record == nil || isRelation {
		return value{}, false
	}
	i := slices.IndexFunc(record.shape, func(f field) bool { return f.name == parts[1] })
	if i < 0 {
		return value{}, false
	}
	return fieldAt(s.use(sighting{item: &s.parameters.item, owner: s.parameters.owner}, record.value, node), i), true
}

// asResult converts the columns of a body's last statement to what the function returns.
func (b *binding) asResult(columns []*column, result field) value {
	mismatch := func(detail string, args ...any) value {
		b.report(nowhere, errWrongResult(result.t).WithDetail(detail, args...))
		return value{Expr: expr.Null(result.t), shape: result.shape}
	}
	convert := func(c *column, to types.Type) (*expr.Expr, bool) {
		v := *cmp.Or(c.literal, &c.value)
		if !canCast(v.Type, to, assignment) {
			return nil, false
		}
		return expr.Relabel(b.assign(v, to), to), true
	}
	isWhole := len(columns) == 1 && (result.t.Base != types.RecordOID || columns[0].Type.Base == types.RecordOID)
	switch {
	case b.failed():
		return value{Expr: expr.Null(result.t), shape: result.shape}
	case isWhole && result.t == types.Record && result.shape == nil:
		return columns[0].value
	case isWhole && result.t == types.Record && columns[0].shape != nil:
		columns = mapped(fieldsOf(columns[0].value), func(v value) *column { return &column{value: v} })
	case isWhole && result.t != types.Record:
		if converted, ok := convert(columns[0], result.t); ok {
			return value{Expr: converted, shape: result.shape}
		}
		return mismatch("Actual return type is %s.", columns[0].Type.Bare())
	case result.t.Base != types.RecordOID:
		return mismatch("Final statement must return exactly one column.")
	case result.shape == nil:
		return b.record(mapped(columns, func(c *column) *column { return &column{name: c.name, value: b.resolved(*cmp.Or(c.literal, &c.value))} }))
	}
	if len(columns) != len(result.shape) {
		return mismatch("Final statement returns %d columns, and not %d.", len(columns), len(result.shape))
	}
	fields := make([]*expr.Expr, len(columns))
	for i, c := range columns {
		var ok bool
		if fields[i], ok = convert(c, result.shape[i].t); !ok {
			return mismatch("Final statement returns %s instead of %s at column %d.", c.Type.Bare(), result.shape[i].t, i+1)
		}
	}
	return value{Expr: b.underDomain(expr.Call(function.MakeRecord, result.t.Plain(), fields...), result.t), shape: result.shape}
}

func errWrongResult(t types.Type) *pgerr.Error {
	return pgerr.New(pgerr.InvalidFunctionDefinition, "return type mismatch in function declared to return %s", t)
}

// IsQuery reports whether a statement is one that a Binder takes.
func IsQuery(node *pg.Node) bool {
	switch n := node.Node.(type) {
	case *pg.Node_SelectStmt:
		return n.SelectStmt.IntoClause == nil
	case *pg.Node_InsertStmt, *pg.Node_UpdateStmt, *pg.Node_DeleteStmt, *pg.Node_MergeStmt:
		return true
	}
	return false
}

// bodyStatement binds one that IsQuery.
func (s *scope) bodyStatement(node *pg.Node) relation {
	if stmt := node.GetSelectStmt(); stmt != nil {
		return s.query(stmt, queryOptions{openLiterals: true})
	}
	return s.statement(node)
}

// IsPolymorphic reports whether the types of a function's parameters depend on the call.
func IsPolymorphic(routine *schema.Routine) bool {
	return slices.ContainsFunc(routine.InputTypes(), isPolymorphic)
}

// IsPolymorphicType reports whether a type stands for one that a call gives.
func IsPolymorphicType(t types.Type) bool { return isPolymorphic(t) }

// SettleBody checks the body of a function that is not polymorphic, and returns it as it is to be stored.
func (b *Binder) SettleBody(routine *schema.Routine, text string) (schema.StoredExpr, error) {
	statements, err := Parse(text)
	if err != nil {
		return schema.StoredExpr{}, pgerr.From(err).Unplaced()
	}
	s := (&Binder{Catalog: b.Catalog, Env: b.Env}).newScope()
	s.logLiterals(0)
	s = s.parameterScope(routine, mapped(routine.InputTypes(), func(t types.Type) value { return value{Expr: expr.NewColumn("", t).Outer()} }), 0)
	var last relation
	for _, statement := range statements {
		if last = noRelation(); IsQuery(statement.Node) {
			last = s.bodyStatement(statement.Node)
		} else if routine.Standard {
			s.refuse(nowhere, "%s in an unquoted function body", nodeName(statement.Node))
		}
	}
	if result := declaredResult(routine); result.t.OID() != types.VoidOID && len(last.columns) == 0 {
		s.report(nowhere, errWrongResult(result.t).WithDetail("Function's final statement must be SELECT or INSERT/UPDATE/DELETE RETURNING."))
	} else if result.t.OID() != types.VoidOID {
		s.asResult(last.columns, result)
	}
	if err := s.result(); err != nil {
		return schema.StoredExpr{}, pgerr.From(err).Unplaced()
	}
	return s.settled(schema.StoredExpr{Text: text, Relations: s.relationsRead()}, 0), nil
}

func declaredResult(routine *schema.Routine) field {
	result := field{t: routine.Result, shape: shapeOf(routine.Result)}
	for _, output := range routine.Signature().Columns {
		result.shape = append(result.shape, field{name: output.Name, t: output.Type})
	}
	return result
}

// ShowBody is ShowExpr for a body whose names are pinned.
func (b *Binder) ShowBody(routine *schema.Routine) schema.StoredExpr {
	return b.readBody(routine).respelled(routine.Body, 0, b.Env, literal.namesObjects)
}

// CheckBody returns the error, if any, with which a stored body fails to bind.
func (b *Binder) CheckBody(routine *schema.Routine) error { return b.readBody(routine).result() }

func (b *Binder) readBody(routine *schema.Routine) *binding {
	s := b.newScope()
	s.logLiterals(1)
	parameters := mapped(routine.InputTypes(), func(t types.Type) value { return value{Expr: expr.NewColumn("", t).Outer()} })
	s.withinRoutine(routine, parameters, 0, func(inner *scope, statements []Statement) {
		var last relation
		for _, statement := range statements {
			last = inner.bodyStatement(statement.Node)
		}
		if routine.Result.OID() != types.VoidOID {
			s.asResult(last.columns, declaredResult(routine))
		}
	})
	return s.binding
}

// StandardBody returns the body of a CREATE FUNCTION that has RETURN or BEGIN ATOMIC, with SELECT in place of each RETURN.
func (t *Tokens) StandardBody() string {
	depth := 0
	start := slices.IndexFunc(t.list, func(next token) bool {
		depth += int(types.BoolInt(next.kind == '(') - types.BoolInt(next.kind == ')'))
		return depth == 0 && (next.kind == pg.Token_RETURN || next.kind == pg.Token_ATOMIC)
	})
	body := t.list[start:]
	if body[0].kind == pg.Token_ATOMIC {
		if body = body[1 : len(body)-1]; len(body) == 0 {
			return ""
		}
	}
	begins := true
	text, _ := replaceTokens(t.source[body[0].start:body[len(body)-1].end()], 0, func(rest []token) (string, int) {
		isReturn := begins && rest[0].kind == pg.Token_RETURN
		begins = rest[0].kind == ';'
		return "SELECT", int(types.BoolInt(isReturn))
	})
	return strings.TrimSuffix(text, ";")
}
