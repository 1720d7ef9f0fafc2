package sqlfront

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// domainTest is the constraints of one domain as a condition over a column, which is true or else raises an error.
type domainTest struct {
	subject   expr.Column
	condition *expr.Expr
}

func hasConstraints(t types.Type) bool { return t.IsDefined() && t.Contains(types.Type.IsDomain) }

// checked returns e, which holds values of t's representation, as a t that meets every domain within that type.
func (b *binding) checked(e *expr.Expr, t types.Type) *expr.Expr {
	if !hasConstraints(t) {
		return expr.Relabel(e, t)
	}
	return expr.Let(e, func(e *expr.Expr) *expr.Expr {
		result, tests := expr.Relabel(e, t), b.meets(e, t)
		if len(tests) == 0 {
			return result
		}
		return expr.Case(t, expr.And(tests...), result, result)
	})
}

// meets returns conditions on e that raise an error for a value that t forbids.
func (b *binding) meets(e *expr.Expr, t types.Type) (tests []*expr.Expr) {
	if t.IsDomain() {
		test := b.testOf(t)
		tests = expr.Substitution{test.subject.ID: expr.Relabel(e, test.subject.Type)}.Apply(test.condition).Conjuncts()
	}
	if t = t.Plain(); !hasConstraints(t) {
		return tests
	}
	var inner []*expr.Expr
	if t.IsArray() {
		element := expr.NewColumn("element", e.Type.Element())
		if each := b.meets(element.Local(), t.Element()); len(each) > 0 {
			inner = append(inner, expr.Not(expr.Any(e, element, expr.Not(expr.And(each...)))))
		}
	}
	for i, f := range t.Fields() {
		inner = append(inner, b.meets(expr.Call(function.RecordField, f.Type, e, int4Const(i)), f.Type)...)
	}
	if len(inner) == 0 {
		return tests
	}
	return append([]*expr.Expr{expr.Case(types.Bool, expr.IsNull(e), expr.True, expr.And(inner...))}, tests...)
}

// testOf binds the constraints of a domain and of those beneath it, once for each statement.
func (b *binding) testOf(t types.Type) domainTest {
	test, known := b.domainTests[t.OID()]
	if known && test.condition == nil {
		b.fail(nowhere, pgerr.StatementTooComplex, "a constraint of domain %s depends on that domain", t)
		test.condition = expr.True
	}
	if known {
		return test
	}
	if b.domainTests == nil {
		b.domainTests = map[types.OID]domainTest{}
	}
	test.subject = expr.NewColumn("value", t.Plain())
	b.domainTests[t.OID()] = test
	// What is bound here is not of the text at hand.
	defer func(outer literalLog) { b.literals = outer }(b.literals)
	b.literals = literalLog{}

	var tests []*expr.Expr
	notNull, subject := false, test.subject.Ref()
	require := func(condition *expr.Expr, domain *schema.Type, constraint string) *expr.Expr {
		return expr.Call(function.MeetsDomain, types.Bool, condition, textConst(domain.Schema), textConst(b.Env.TypeName(t)), textConst(constraint))
	}
	for _, domain := range slices.Backward(b.domainsOf(t)) {
		if domain.NotNull && !notNull {
			notNull, tests = true, slices.Insert(tests, 0, require(expr.Not(expr.IsNull(subject)), domain, ""))
		}
		for _, check := range domain.Checks {
			columns := domain.Subject().NewColumns()
			condition := b.storedExpr(check.Expr, domain.Subject(), columns, types.Bool)
			tests = append(tests, require(expr.Substitution{columns[0].ID: expr.Relabel(subject, domain.Over)}.Apply(condition), domain, check.Name))
		}
	}
	test.condition = expr.And(tests...)
	b.domainTests[t.OID()] = test
	return test
}

// domainsOf returns the definitions of a domain and of those beneath it.
func (b *binding) domainsOf(t types.Type) (domains []*schema.Type) {
	for ; t.IsDomain(); t = t.Over() {
		if domain, ok := b.Catalog.Member(t.OID()).(*schema.Type); ok {
			domains = append(domains, domain)
		}
	}
	return domains
}

// typeDefault returns what a column without a default of its own is given.
func (b *binding) typeDefault(t types.Type) *expr.Expr {
	if domains := b.domainsOf(t); len(domains) > 0 && !domains[0].Default.IsZero() {
		return b.storedExpr(domains[0].Default, nil, nil, t)
	}
	return b.checked(expr.Null(t), t)
}

// CompileDefault returns the value that a column takes if it is given none.
func (b *Binder) CompileDefault(column *schema.Column) (*expr.Expr, error) {
	s := b.newScope()
	e := s.defaultOf(column)
	return e, s.result()
}

// CompileChecked returns an expression over a column that raises the error for a value that a domain within its type forbids.
func (b *Binder) CompileChecked(column expr.Column) (*expr.Expr, error) {
	s := b.newScope()
	e := s.checked(column.Ref(), column.Type)
	return e, s.result()
}

func textConst(text string) *expr.Expr { return expr.Const(types.Text, types.BytesValue(text)) }
