package ddl

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/table/modify"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// requireUnread refuses a command on a table that one of the session's own cursors is reading, or that has a test deferred.
func (r *Runner) requireUnread(table *schema.Table, command string) error {
	if r.Reading(table.OID) {
		return pgerr.New(pgerr.ObjectInUse, `cannot %s "%s" because it is being used by active queries in this session`, command, table.Name)
	}
	if root := table.Root(r.Catalog().Relation); root != nil && r.Modify.Changes.AwaitsCheck(root.OID) {
		return pgerr.New(pgerr.ObjectInUse, `cannot %s "%s" because it has pending trigger events`, command, table.Name).
			WithHint("Run SET CONSTRAINTS ALL IMMEDIATE first.")
	}
	return nil
}

// conform builds the indexes, and tests the rows by the rules, that a locked table has and before had not.
func (r *Runner) conform(before, table *schema.Table) error {
	if err := r.settleTrees(); err != nil {
		return err
	}
	r.Refresh()
	if table.PartitionOf != nil {
		return modify.Validate(r.Modify, before.Stored(r.Started.Relation), r.stored(table.OID))
	}
	table = r.Catalog().Relation(table.OID)
	if err := r.BuildIndexes(table, index.Lacking(before), false); err != nil {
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
	if err := r.settleTrees(); err != nil {
		return err
	}
	return r.copyRows(old, rows, r.Catalog().Relation(changed.OID), values)
}

// copyRows adds to a table the values that some rows give.
func (r *Runner) copyRows(old *plan.Scan, rows *snapshot.Table, to *schema.Table, values []*expr.Expr) error {
	workers := r.Workers(r.Modify.Workers).For(len(values))
	if slices.ContainsFunc(values, (*expr.Expr).IsVolatile) {
		workers = workers.Alone()
	}
	sink, err := modify.NewSink(r.Modify, &plan.Modify{Kind: plan.Insert, Table: to}, r.Env)
	if err != nil {
		return err
	}
	stored, err := r.Scan(old, rows)
	if err == nil {
		err = workers.Drain(stored, func() (flow.Consumer, error) { return r.converter(old.Columns, values, sink) })
	}
	if err != nil {
		sink.Abort()
		return err
	}
	_, err = sink.Finish()
	return err
}

// converter returns what writes one worker's rows to sink, with the new values.
func (r *Runner) converter(old []expr.Column, values []*expr.Expr, sink plan.Sink) (flow.Consumer, error) {
	program, err := expr.Compile(r.Env, values, old)
	if err != nil {
		return flow.Consumer{}, err
	}
	writer, err := sink.NewWriter()
	if err != nil {
		return flow.Consumer{}, err
	}
	return flow.Consumer{EndMorsel: writer.EndMorsel, Add: func(morsel int, batch *vector.Batch) error {
		converted, err := program.Eval(batch)
		if err == nil {
			_, err = writer.Write(morsel, converted)
		}
		return err
	}}, nil
}
