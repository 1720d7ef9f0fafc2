package ddl

import (
	"reflect"
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// A partition has a copy of each column, constraint and index of its parent. The root enforces and builds the originals.
// The copies are for the catalogs, and for the day when it is detached.

// handDown repeats in a table's partitions what has changed in its columns, constraints and indexes.
func (r *Runner) handDown(before, parent *schema.Table) error {
	if parent.Tree == nil || reflect.DeepEqual(before.Columns, parent.Columns) &&
		reflect.DeepEqual(before.Constraints, parent.Constraints) && reflect.DeepEqual(before.Indexes, parent.Indexes) {
		return nil
	}
	for _, member := range r.Catalog().Partitions(parent.OID) {
		if err := r.Lock(member.OID, lock.AccessExclusive); err != nil {
			return err
		}
		for _, old := range before.Columns {
			if err := r.followColumn(r.Catalog().Relation(member.OID), old, parent); err != nil {
				return err
			}
		}
		table := r.Catalog().Relation(member.OID).Clone()
		inheritColumns(table, before, parent)
		if err := r.inheritRules(before, parent, table); err != nil {
			return err
		}
	}
	return nil
}

// inheritColumns appends a copy of each column that a parent has gained. As in PostgreSQL 16, an identity is not inherited.
func inheritColumns(table, before, parent *schema.Table) {
	first := len(table.Columns)
	for _, column := range parent.Columns {
		if before.FieldPosition(column.Field) >= 0 {
			continue
		}
		table.LastField++
		column.Field, column.Missing, column.Comment, column.ACL = table.LastField, nil, "", nil
		if column.Identity != "" {
			column.Identity, column.Default = "", schema.StoredExpr{}
		}
		table.Columns = append(table.Columns, column)
	}
	for i := first; i < len(table.Columns); i++ {
		table.Columns[i].Sources = parent.FieldsIn(table, table.Columns[i].Sources)
	}
}

// followColumn does to a partition's column what has been done to its parent's.
func (r *Runner) followColumn(table *schema.Table, old schema.Column, parent *schema.Table) error {
	position, ok := table.Position(old.Name)
	above := parent.FieldPosition(old.Field)
	switch {
	case !ok, above < 0: // a column is dropped from the whole tree at once
		return nil
	case parent.Columns[above].Name != old.Name:
		return r.renameColumn(table, old.Name, parent.Columns[above].Name)
	case reflect.DeepEqual(old, parent.Columns[above]):
		return nil
	}
	return r.redefine(table, func(t *schema.Table) error {
		now, column := parent.Columns[above], &t.Columns[position]
		if now.NotNull != old.NotNull {
			column.NotNull = now.NotNull || slices.Contains(t.PrimaryKey().Fields, column.Field)
		}
		isNewDefault := now.Default.Text != old.Default.Text && now.Default.Text != r.Binder.WithTypedLiterals(old.Default, table, old.Type).Text
		if column.Type != now.Type || column.Collation != now.Collation {
			if err := r.refusePartitionKey(table, position, "alter"); err != nil {
				return err
			}
			if err := r.refuseRetypeInUse(table, position); err != nil {
				return err
			}
			column.Type, column.Collation = now.Type, now.Collation
			r.keepLiterals(table, t, position)
		}
		if isNewDefault && now.Identity == "" && old.Identity == "" && !r.only && !now.Generated {
			column.Default = now.Default
		}
		if old.Generated && !now.Generated {
			column.Generated, column.Sources = false, nil
		}
		if column.Type == old.Type {
			return nil
		}
		return r.retypeDefault(t, column)
	})
}

// inheritRules defines a partition with a copy of each constraint and index that its parent has gained, and without those
// that it has lost. One of its own that says the same becomes the copy. Under ONLY, keys and indexes wait to be attached.
func (r *Runner) inheritRules(before, parent, table *schema.Table) error {
	waits := r.only && before.OID != 0
	table.Constraints = slices.DeleteFunc(table.Constraints, func(c schema.Constraint) bool { return c.Inherits != 0 && !hasRule(parent, c.Inherits) })
	table.Indexes = slices.DeleteFunc(table.Indexes, func(index schema.Index) bool { return index.Inherits != 0 && !hasRule(parent, index.Inherits) })
	for _, c := range parent.Constraints {
		wanted := constraintFor(table, parent, c)
		if i := slices.IndexFunc(table.Constraints, func(own schema.Constraint) bool { return own.Inherits == c.OID }); i >= 0 {
			own := table.Constraints[i]
			if wanted.OID, wanted.Comment = own.OID, own.Comment; c.Kind != schema.Check {
				wanted.Name = own.Name
			}
			table.Constraints[i] = wanted
		} else if !hasRule(before, c.OID) && (!waits || !c.IsKey()) {
			if err := r.inheritConstraint(table, wanted); err != nil {
				return err
			}
		}
	}
	for _, index := range parent.Indexes {
		if waits || hasRule(before, index.OID) || slices.ContainsFunc(table.Indexes, func(own schema.Index) bool { return own.Inherits == index.OID }) {
			continue
		}
		wanted := indexFor(table, parent, index)
		if i := slices.IndexFunc(table.Indexes, func(own schema.Index) bool { return own.Inherits == 0 && sameIndex(own, wanted) }); i >= 0 {
			table.Indexes[i].Inherits = index.OID
			continue
		}
		wanted.Name, wanted.Comment = "", ""
		if err := r.attachIndex(table, wanted); err != nil {
			return err
		}
	}
	r.Define(table.Clone())
	return nil
}

func (r *Runner) inheritConstraint(table *schema.Table, wanted schema.Constraint) error {
	namesake := constraintIndex(table, wanted.Name)
	if wanted.Kind == schema.Check && namesake >= 0 {
		if !r.sameCheck(table, table.Constraints[namesake], wanted) {
			return pgerr.New(pgerr.DatatypeMismatch, `child table "%s" has different definition for check constraint "%s"`, table.Name, wanted.Name)
		}
		table.Constraints[namesake].Inherits = wanted.Inherits
		return nil
	}
	twin := slices.IndexFunc(table.Constraints, func(own schema.Constraint) bool { return own.Inherits == 0 && sameConstraint(own, wanted) })
	if twin >= 0 && wanted.Kind != schema.Check {
		table.Constraints[twin].Inherits = wanted.Inherits
		return nil
	}
	if wanted.Comment = ""; wanted.IsKey() || namesake >= 0 {
		wanted.Name = ""
	}
	return r.attach(table, wanted)
}

func (r *Runner) sameCheck(table *schema.Table, own, wanted schema.Constraint) bool {
	columns := table.NewColumns()
	ours, err := r.Compiler.CompileExpr(own.Expr, table, columns, types.Bool)
	theirs, otherErr := r.Compiler.CompileExpr(wanted.Expr, table, columns, types.Bool)
	return own.Kind == schema.Check && err == nil && otherErr == nil && expr.Equal(ours, theirs)
}

// hasRule reports whether a table has a constraint or an index.
func hasRule(table *schema.Table, oid types.OID) bool {
	return slices.ContainsFunc(table.Constraints, func(c schema.Constraint) bool { return c.OID == oid }) ||
		slices.ContainsFunc(table.Indexes, func(index schema.Index) bool { return index.OID == oid })
}

// constraintFor returns a constraint of another table of the tree in terms of this one's fields, as inherited from it.
func constraintFor(table, other *schema.Table, c schema.Constraint) schema.Constraint {
	c.Fields, c.Rules.SetOnDelete, c.Inherits = other.FieldsIn(table, c.Fields), other.FieldsIn(table, c.Rules.SetOnDelete), c.OID
	c.Declared.Included = other.FieldsIn(table, c.Declared.Included)
	return c
}

func indexFor(table, other *schema.Table, index schema.Index) schema.Index {
	index.Fields, index.Inherits = other.FieldsIn(table, index.Fields), index.OID
	index.Declared.Included = other.FieldsIn(table, index.Declared.Included)
	return index
}

// sameConstraint and sameIndex look past what only tells one from another, and what is only shown.
func sameConstraint(a, b schema.Constraint) bool {
	a.OID, a.Name, a.Comment, a.Inherits, a.Declared = b.OID, b.Name, b.Comment, b.Inherits, b.Declared
	return reflect.DeepEqual(a, b)
}

func sameIndex(a, b schema.Index) bool {
	a.OID, a.Name, a.Comment, a.Inherits, a.Declared, a.Leaves = b.OID, b.Name, b.Comment, b.Inherits, b.Declared, b.Leaves
	return reflect.DeepEqual(a, b)
}
