package ddl

import (
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/modify"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// requireUnread refuses a command on a table that one of the session's own cursors is reading.
func (r *Runner) requireUnread(table *schema.Table, command string) error {
	if r.Reading(table.OID) {
		return pgerr.New(pgerr.ObjectInUse, `cannot %s "%s" because it is being used by active queries in this session`, command, table.Name)
	}
	return nil
}

// conform builds the indexes, and tests the rows by the rules, that a locked table has and before had not.
func (r *Runner) conform(before, table *schema.Table) error {
	r.Refresh()
	if err := r.buildNewIndexes(before, table); err != nil {
		return err
	}
	return modify.Validate(r.Modify, before, table)
}

// rewrite defines changed in place of a locked table, and writes all rows anew under its rules.
// values has the value of each new column over the scan's, which are the old ones.
func (r *Runner) rewrite(old *plan.Scan, changed *schema.Table, values []*expr.Expr) error {
	r.Refresh()
	rows, err := r.Rows(old.Table)
	if err != nil {
		return err
	}
	changed.Rewrites++
	for i := range changed.Columns {
		changed.Columns[i].Missing = nil
	}
	r.Define(changed)
	r.Truncate(changed)

	program, err := expr.Compile(r.Env, values, old.Columns)
	if err != nil {
		return err
	}
	sink, err := modify.NewSink(r.Modify, &plan.Modify{Kind: plan.Insert, Table: changed}, r.Env)
	if err != nil {
		return err
	}
	writer, err := sink.NewWriter()
	morsel := 0
	if err == nil {
		err = r.Each(old, rows, func(batch *vector.Batch) error {
			converted, err := program.Eval(batch)
			if err == nil {
				_, err = writer.Write(morsel, converted)
			}
			if morsel++; err != nil {
				return err
			}
			return writer.EndMorsel(morsel - 1)
		})
	}
	if err != nil {
		sink.Abort()
		return err
	}
	_, err = sink.Finish()
	return err
}
