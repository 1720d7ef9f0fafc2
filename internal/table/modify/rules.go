package modify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// rowRules are the constraints that a row obeys by itself: NOT NULL and CHECK.
type rowRules struct {
	exprs   *expr.Env
	table   *schema.Table
	columns []expr.Column
	// checks are in order of name, and conditions has the expression of each.
	checks     []schema.Constraint
	conditions []*expr.Expr
}

func compileRules(env *Env, table *schema.Table) (*rowRules, error) {
	r := &rowRules{exprs: env.Exprs, table: table}
	for _, c := range table.Constraints {
		if c.Kind == schema.Check {
			r.checks = append(r.checks, c)
		}
	}
	if len(r.checks) > 0 {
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
	return r, nil
}

// rowChecker applies the rules in one goroutine.
type rowChecker struct {
	*rowRules
	// breaches has, for each check, a filter that passes the rows that break it.
	breaches []*expr.Filter
}

func (r *rowRules) newChecker() (*rowChecker, error) {
	c := &rowChecker{rowRules: r}
	for _, condition := range r.conditions {
		filter, err := expr.CompileFilter(r.exprs, []*expr.Expr{expr.Not(condition)}, r.columns)
		if err != nil {
			return nil, err
		}
		c.breaches = append(c.breaches, filter)
	}
	return c, nil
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
	return failure.WithDetail("Failing row contains (%s).", showValues(c.exprs, rows.Columns, earlier.Rows))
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
