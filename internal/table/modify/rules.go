package modify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// rowRules are what a row obeys by itself: its generated columns, NOT NULL, CHECK, and the conditions of views.
type rowRules struct {
	env *Env
	// exprs can evaluate subqueries.
	exprs   *expr.Env
	node    *plan.Modify
	table   *schema.Table
	columns []expr.Column
	// checks are in order of name, and conditions has the expression of each.
	checks     []schema.Constraint
	conditions []*expr.Expr
	// generated has the positions of such columns, and formulas the expression of each.
	generated []int
	formulas  []*expr.Expr
}

func compileRules(env *Env, node *plan.Modify, exprs *expr.Env) (*rowRules, error) {
	table := node.Table
	r := &rowRules{env: env, exprs: exprs, node: node, table: table}
	for _, c := range table.Constraints {
		// Rows that are only stored anew may be older than a check that is not valid.
		if c.Kind == schema.Check && (!c.Rules.NotValid || env.Aftermath != nil) {
			r.checks = append(r.checks, c)
		}
	}
	for position := range table.Columns {
		if table.Columns[position].Generated {
			r.generated = append(r.generated, position)
		}
	}
	if len(r.checks)+len(r.generated) > 0 {
		r.columns = table.NewColumns()
	}
	slices.SortFunc(r.checks, func(a, b schema.Constraint) int { return cmp.Compare(a.Name, b.Name) })
	for _, c := range r.checks {
		condition, err := env.Compiler.CompileExpr(c.Expr, table, r.columns, types.Bool)
		if err != nil {
			return nil, err
		}
		r.conditions = append(r.conditions, condition)
	}
	for _, position := range r.generated {
		formula, err := env.Compiler.CompileExpr(table.Columns[position].Default, table, r.columns, table.Columns[position].Type)
		if err != nil {
			return nil, err
		}
		r.formulas = append(r.formulas, formula)
	}
	return r, nil
}

// rowChecker applies the rules in one goroutine.
type rowChecker struct {
	*rowRules
	// breaches has, for each check, a filter that passes the rows that break it, and escapes one for each of the node's.
	breaches, escapes []*expr.Filter
	// generator is nil without generated columns.
	generator *expr.Program
}

func (r *rowRules) newChecker() (_ *rowChecker, err error) {
	c := &rowChecker{rowRules: r}
	for _, condition := range r.conditions {
		filter, err := expr.CompileFilter(r.env.Exprs, []*expr.Expr{expr.Not(condition)}, r.columns)
		if err != nil {
			return nil, err
		}
		c.breaches = append(c.breaches, filter)
	}
	for _, check := range r.node.Checks {
		filter, err := expr.CompileFilter(r.exprs, []*expr.Expr{expr.Case(types.Bool, check.Condition, expr.False, expr.True)}, r.node.Checked)
		if err != nil {
			return nil, err
		}
		c.escapes = append(c.escapes, filter)
	}
	if r.formulas != nil {
		c.generator, err = expr.Compile(r.env.Exprs, r.formulas, r.columns)
	}
	return c, err
}

// complete takes a batch that has a row of the table from some column on. It returns the batch with its generated columns
// computed, valid until the next call, or the error of the first row that breaks a constraint.
func (c *rowChecker) complete(rows *vector.Batch, first int) (*vector.Batch, error) {
	if c.generator != nil {
		computed, err := c.generator.Eval(columnsOf(rows, first, len(c.table.Columns)))
		if err != nil {
			return nil, err
		}
		rows = &vector.Batch{Columns: slices.Clone(rows.Columns), Rows: rows.Rows}
		for i, position := range c.generated {
			rows.Columns[first+position] = computed.Columns[i]
		}
	}
	return rows, c.check(columnsOf(rows, first, len(c.table.Columns)))
}

func columnsOf(rows *vector.Batch, first, count int) *vector.Batch {
	return &vector.Batch{Columns: rows.Columns[first : first+count : first+count], Rows: rows.Rows}
}

// checkViews refuses a row that a view WITH CHECK OPTION would not show.
func (c *rowChecker) checkViews(rows *vector.Batch) error {
	for i, filter := range c.escapes {
		if escaped, err := filter.Select(rows); err != nil {
			return err
		} else if len(escaped) > 0 {
			return c.withRow(pgerr.New(pgerr.WithCheckOptionViolation, `new row violates check option for view "%s"`, c.node.Checks[i].View), rows, int(escaped[0]))
		}
	}
	return nil
}

func (c *rowChecker) withRow(failure *pgerr.Error, rows *vector.Batch, row int) error {
	return c.env.discreet(c.table, failure.WithDetail("Failing row contains (%s).", showValues(c.env.Exprs, rows.Columns, row)))
}

// discreet drops the detail of an error, which quotes a row, unless the role may read the table. A change can reach
// tables that its statement does not name.
func (e *Env) discreet(table *schema.Table, failure *pgerr.Error) error {
	if e.Changes.Rights().Has(table, schema.Select) {
		return failure
	}
	return failure.WithDetail("")
}

// check returns the error of the first row that breaks a rule.
func (c *rowChecker) check(rows *vector.Batch) error {
	var failure *pgerr.Error
	earlier := rows
	for i, column := range c.table.Columns {
		if row := slices.Index(earlier.Columns[i].Nulls, true); column.NotNull && row >= 0 {
			failure, earlier = NullViolation(c.table, i), rows.Slice(0, row)
		}
	}
	for i, filter := range c.breaches {
		if earlier.Rows == 0 {
			break
		}
		broken, err := filter.Select(earlier)
		if err != nil {
			return err
		}
		if len(broken) > 0 {
			name := c.checks[i].Name
			failure = violation(c.table, name, pgerr.CheckViolation, `new row for relation "%s" violates check constraint "%s"`, c.table.Name, name)
			earlier = rows.Slice(0, int(broken[0]))
		}
	}
	if failure == nil {
		return nil
	}
	return c.withRow(failure, rows, earlier.Rows)
}

// NullViolation returns the error for a NULL in the NOT NULL column at a position.
func NullViolation(table *schema.Table, position int) *pgerr.Error {
	name := table.Columns[position].Name
	failure := violation(table, "", pgerr.NotNullViolation, `null value in column "%s" of relation "%s" violates not-null constraint`, name, table.Name)
	failure.Column = name
	return failure
}

func violation(table *schema.Table, constraint string, code pgerr.Code, format string, args ...any) *pgerr.Error {
	failure := pgerr.New(code, format, args...)
	failure.Schema, failure.Table, failure.Constraint = table.Schema, table.Name, constraint
	return failure
}

// shownRunes is the most of a value that an error repeats.
const shownRunes = 64

func showValues(env *expr.Env, columns []*vector.Vector, row int) string {
	texts := make([]string, len(columns))
	for i, column := range columns {
		texts[i] = showValue(env, column.Type, column.Value(row))
	}
	return strings.Join(texts, ", ")
}

func showValue(env *expr.Env, t types.Type, value types.Value) string {
	if value.Null {
		return "null"
	}
	text := types.AppendText(nil, &env.Env.Env, t, value)
	if end := types.RuneOffset(text, shownRunes); end < len(text) {
		return string(text[:end]) + "..."
	}
	return string(text)
}
