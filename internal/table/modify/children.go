package modify

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// loss is keys that have gone from the parent of a foreign key.
type loss struct {
	reference
	keys *removal
}

func (l loss) action() schema.Action {
	if l.keys.updated {
		return l.Rules.OnUpdate
	}
	return l.Rules.OnDelete
}

// follow takes the foreign key's action on the rows that refer to the keys.
func (l loss) follow() error {
	change, intent := l.change(), lock.ForShare
	var err error
	if change == nil {
		err = l.env.Locks.LockRows(l.env.Exprs.Context, l.Child, lock.RowShare, false)
	} else {
		if intent, err = lock.Updating, Lock(l.env, change); change.Kind == plan.Delete {
			intent = lock.Rekeying
		}
	}
	if err != nil {
		return err
	}
	ids, err := l.holdChildren(intent)
	switch {
	case err != nil || ids.IsEmpty():
		return err
	case l.action() == schema.Restrict:
		return l.withChildren(ids, l.refuse)
	case change != nil:
		return l.carryOut(change, ids)
	case l.env.Changes.Defers(l.Constraint):
		l.env.Changes.AddUnchecked(l.Child, l.Constraint, roaring64.New(), ids)
		return nil
	}
	return l.requireParentsOf(ids)
}

func (l loss) refuse(children *snapshot.Table) error {
	_, scan := l.stored(l.Child, children, l.Fields)
	return l.env.Plans.Run(scan, func(batch *vector.Batch) error { return l.stillReferenced(batch.Columns, 0) })
}

// gone returns the old values of the key that is referred to, and after an update the columns that have its new ones.
func (l loss) gone() (old side, replacements []expr.Column) {
	node := l.keys.node
	scan, places := &plan.Scan{Table: l.Parent, Source: l.keys}, placesOf(node, l.ReferencedFields)
	read := func(offset int) (columns []expr.Column) {
		for _, place := range places {
			column := &l.Parent.Columns[node.Former[place]]
			columns, scan.Positions = append(columns, expr.NewColumn(column.Name, column.Type)), append(scan.Positions, offset+place)
		}
		scan.Columns = append(scan.Columns, columns...)
		return columns
	}
	old = side{scan, read(0), l.keys.rows}
	if l.keys.updated {
		replacements = read(len(node.Former))
		var differences []*expr.Expr
		for i, column := range old.key {
			differences = append(differences, expr.Not(expr.Predicate(expr.OpNotDistinct, column.Ref(), replacements[i].Ref())))
		}
		scan.Filters = []*expr.Expr{expr.Or(differences...)}
	}
	return old, replacements
}

// maxTries is how often the search for children starts again because one has changed, before the whole statement does.
const maxTries = 3

// holdChildren claims the newest rows that refer to the keys, and returns their ids. No more can come, since their parents are claimed.
func (l loss) holdChildren(intent lock.Intent) (*roaring64.Bitmap, error) {
	for range maxTries {
		ids := roaring64.New()
		err := l.env.Changes.WithNewestRows(l.Child, func(newest *snapshot.Table) error {
			if newest.Totals().Rows == 0 {
				return nil
			}
			children, scan := l.stored(l.Child, newest, l.Fields, schema.RowID)
			old, _ := l.gone()
			join, err := l.join(plan.SemiJoin, children, old)
			if err != nil {
				return err
			}
			join.Keep = scan.Columns[len(l.Fields):]
			return l.env.Plans.Run(join, func(batch *vector.Batch) error {
				ids.Or(idsIn(batch.Columns[0]))
				return nil
			})
		})
		if err != nil {
			return nil, err
		}
		if unsure, err := l.env.Locks.HoldRows(l.env.Exprs.Context, l.Child, ids, intent); unsure == nil {
			return ids, err
		}
	}
	return nil, l.env.Locks.Conflict()
}

// change returns what the action does to the child, as yet without an input, or nil if it does nothing.
func (l loss) change() *plan.Modify {
	switch action := l.action(); {
	case action == schema.NoAction, action == schema.Restrict:
		return nil
	case action == schema.Cascade && !l.keys.updated:
		referenced := len(l.env.Changes.Catalog().ReferencesTo(l.Child)) > 0
		return &plan.Modify{Kind: plan.Delete, Table: l.Child, Former: l.Child.FormerPositions(nil, referenced)}
	}
	assigned := l.Child.WithGenerated(l.Child.Positions(l.setFields()))
	return &plan.Modify{Kind: plan.Update, Table: l.Child, Assigned: assigned, Former: l.Child.FormerPositions(assigned, false)}
}

func (l loss) setFields() []schema.FieldID {
	if !l.keys.updated && len(l.Rules.SetOnDelete) > 0 {
		return l.Rules.SetOnDelete
	}
	return l.Fields
}

// carryOut makes a change of the children that have been claimed.
func (l loss) carryOut(change *plan.Modify, ids *roaring64.Bitmap) error {
	if err := l.env.Locks.RequireSeen(l.Child, ids); err != nil {
		return err
	}
	if change.Kind == plan.Delete && len(change.Former) == 0 {
		return l.env.deleteRows(l.Child, ids)
	}
	err := l.withChildren(ids, func(children *snapshot.Table) (err error) {
		if change.Input, err = l.input(change, children); err != nil {
			return err
		}
		return l.env.Plans.Run(change, func(*vector.Batch) error { return nil })
	})
	if err != nil || l.action() != schema.SetDefault {
		return err
	}
	// The default may be the very key that has gone.
	if ids, err = l.holdChildren(lock.ForShare); err != nil {
		return err
	}
	return l.requireParentsOf(ids)
}

// input joins the children with the keys, and gives each its action's values.
func (l loss) input(change *plan.Modify, from *snapshot.Table) (plan.Node, error) {
	others := []int{schema.RowID}
	for position, column := range l.Child.Columns {
		if !slices.Contains(l.Fields, column.Field) && (change.Stores() || slices.Contains(change.Former, position)) {
			others = append(others, position)
		}
	}
	children, scan := l.stored(l.Child, from, l.Fields, others...)
	old, replacements := l.gone()
	join, err := l.join(plan.InnerJoin, children, old)
	if err != nil {
		return nil, err
	}
	// The scan is narrowed only if the keys are what is built.
	join.BuildLeft = false
	stored := scan.TableColumns()
	values := []*expr.Expr{scan.Columns[len(l.Fields)].Ref()}
	if change.Stores() {
		values = append(values, expr.Refs(stored)...)
		for i, field := range l.setFields() {
			position := l.Child.FieldPosition(field)
			if values[1+position], err = l.valueFor(&l.Child.Columns[position], replacements, i); err != nil {
				return nil, err
			}
		}
	}
	for _, position := range change.Former {
		values = append(values, stored[position].Ref())
	}
	project := &plan.Project{Input: join, Exprs: values}
	for _, value := range values {
		project.Columns = append(project.Columns, expr.NewColumn("value", value.Type))
	}
	return project, nil
}

// valueFor returns what the action puts in column i of the foreign key.
func (l loss) valueFor(column *schema.Column, replacements []expr.Column, i int) (*expr.Expr, error) {
	switch l.action() {
	case schema.Cascade:
		return l.env.Compiler.CompileExpr(schema.ColumnExpr(replacements[i].Name), nil, replacements[i:i+1], column.Type)
	case schema.SetDefault:
		return l.env.Compiler.CompileDefault(column)
	}
	return l.env.Compiler.CompileExpr(schema.StoredExpr{Text: "NULL"}, nil, nil, column.Type)
}
