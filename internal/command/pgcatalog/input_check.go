package pgcatalog

import (
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/sqlfront"
)

func init() {
	provide(func(c call) (types.Value, error) {
		fault, err := inputFault(c)
		return flag(fault.Code == ""), err
	}, "pg_input_is_valid(text, text) bool")
	provideRows(func(c call) ([][]types.Value, error) {
		fault, err := inputFault(c)
		return [][]types.Value{each([]string{fault.Message, fault.Detail, fault.Hint, string(fault.Code)}, textOrNull)}, err
	}, "pg_input_error_info(value text, type_name text) record",
		output("message", types.TextOID), output("detail", types.TextOID), output("hint", types.TextOID), output("sql_error_code", types.TextOID))
}

// inputFault returns why a text is not a value of the named type. Its Code is empty if it is one.
func inputFault(c call) (fault pgerr.Error, _ error) {
	t, err := sqlfront.ParseType(c.Catalog, c.text(1))
	if err != nil {
		return fault, pgerr.From(err).Unplaced()
	}
	value, err := types.ParseText(&c.env.Env, t, c.text(0))
	if err != nil {
		return *pgerr.From(err), nil
	}
	test, err := c.DomainTest(c.env, t)
	if err == nil {
		err = test(value)
	}
	if pgerr.Is(err, pgerr.CheckViolation) || pgerr.Is(err, pgerr.NotNullViolation) {
		return *pgerr.From(err), nil
	}
	return fault, err
}

// DomainTest implements function.Domains.
func (c *Catalog) DomainTest(env *function.Env, t types.Type) (func(types.Value) error, error) {
	column := expr.NewColumn("value", t)
	checked, err := c.binder().CompileChecked(column)
	if err != nil || checked.Op == expr.OpColumn {
		return func(types.Value) error { return nil }, err
	}
	program, err := expr.Compile(&expr.Env{Env: env}, []*expr.Expr{checked}, []expr.Column{column})
	row := vector.NewBatch([]types.Type{t})
	return func(value types.Value) error {
		row.Reset()
		row.AppendRow(value)
		_, err := program.Eval(row)
		return err
	}, err
}
