package ddl

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/table/modify"
	"github.com/winnowdb/winnow/sqlfront"
)

func (r *Runner) addForeignKey(table *schema.Table, made schema.Constraint, c *pg_query.Constraint) error {
	parent, err := r.lookupParent(table, c.Pktable)
	if err != nil {
		return err
	}
	if table.Tree != nil && (made.Rules.NotValid || r.only) {
		return pgerr.New(pgerr.WrongObjectType, `a foreign key on partitioned table "%s" can be neither NOT VALID nor for that table ONLY`, table.Name)
	}
	made.Kind, made.References = schema.ForeignKey, parent.OID
	made.Rules.OnUpdate, made.Rules.OnDelete, made.Rules.MatchFull = schema.ForeignActions[c.FkUpdAction], schema.ForeignActions[c.FkDelAction], c.FkMatchtype == "f"
	if made.Fields, err = referringFields(table, c.FkAttrs); err != nil {
		return err
	}
	if made.Rules.SetOnDelete, err = referringFields(table, c.FkDelSetCols); err != nil {
		return err
	}
	if err := checkActions(table, made); err != nil {
		return err
	}
	if made.ReferencedFields, err = referencedKey(parent, c.PkAttrs); err != nil {
		return err
	}
	if err := r.Rights().RequireOnColumns(parent, made.ReferencedFields, schema.References); err != nil {
		return err
	}
	if len(made.Fields) != len(made.ReferencedFields) {
		return pgerr.New(pgerr.InvalidForeignKey, "number of referencing and referenced columns for foreign key disagree")
	}
	if err := r.attach(table, made); err != nil {
		return err
	}
	if parent != table {
		// Its writers must learn of the key, even those with an older snapshot, and they notice only a new definition.
		r.Define(parent.Clone())
	}
	return modify.RequireComparable(r.Compiler, snapshot.Reference{Constraint: table.Constraints[len(table.Constraints)-1], Child: table, Parent: parent})
}

// lookupParent finds the table that a foreign key is to refer to, and locks it against writers.
func (r *Runner) lookupParent(child *schema.Table, name *pg_query.RangeVar) (*schema.Table, error) {
	parent, err := r.lookupStored(sqlfront.RelationName(name))
	switch {
	case err != nil:
		return nil, err
	case parent.ShownKind() != schema.Managed:
		return nil, pgerr.New(pgerr.WrongObjectType, `referenced relation "%s" is not a table`, parent.Name)
	case parent.PartitionOf != nil:
		return nil, pgerr.Unsupported("a foreign key that refers to a partition").WithHint("Refer to the table at the top of its tree.")
	case parent.Temporary != child.Temporary:
		return nil, pgerr.New(pgerr.InvalidTableDefinition, "a foreign key cannot join a temporary table and a permanent one")
	case parent.OnCommit == schema.DeleteRows && child.OnCommit == "":
		return nil, pgerr.New(pgerr.FeatureNotSupported, "unsupported ON COMMIT and foreign key combination")
	}
	if err := r.Rights().RequireOnColumns(parent, nil, schema.References); err != nil || parent.OID == child.OID {
		return child, err
	}
	return parent, r.Lock(parent.OID, lock.ShareRowExclusive)
}

func referringFields(table *schema.Table, names []*pg_query.Node) ([]schema.FieldID, error) {
	fields, err := fieldsOf(table, sqlfront.Names(names), "foreign key")
	if pgerr.Is(err, pgerr.DuplicateColumn) {
		err = pgerr.New(pgerr.InvalidForeignKey, "%w", err)
	}
	return fields, err
}

func checkActions(table *schema.Table, key schema.Constraint) error {
	for _, field := range key.Rules.SetOnDelete {
		if !slices.Contains(key.Fields, field) {
			return pgerr.New(pgerr.InvalidColumnReference, `column "%s" referenced in ON DELETE SET action must be part of foreign key`, table.Columns[table.FieldPosition(field)].Name)
		}
	}
	sets := func(action schema.Action) bool { return action == schema.SetNull || action == schema.SetDefault }
	if slices.ContainsFunc(table.Positions(key.Fields), func(position int) bool { return table.Columns[position].Generated }) &&
		(sets(key.Rules.OnDelete) || sets(key.Rules.OnUpdate) || key.Rules.OnUpdate == schema.Cascade) {
		return pgerr.New(pgerr.SyntaxError, "invalid action for foreign key constraint containing generated column")
	}
	return nil
}

// referencedKey returns the fields of the key with the named columns, or without names of the primary key.
func referencedKey(table *schema.Table, names []*pg_query.Node) ([]schema.FieldID, error) {
	fields, err := referringFields(table, names)
	if len(names) == 0 {
		fields = table.PrimaryKey().Fields
	}
	serves := func(key schema.Constraint) bool { return key.Serves(fields) }
	switch {
	case err != nil:
		return nil, err
	case fields == nil:
		return nil, pgerr.New(pgerr.UndefinedObject, `there is no primary key for referenced table "%s"`, table.Name)
	case slices.ContainsFunc(table.Constraints, serves):
		return fields, nil
	case slices.ContainsFunc(table.Constraints, func(key schema.Constraint) bool { return serves(schema.Constraint{Kind: key.Kind, Fields: key.Fields}) }):
		return nil, pgerr.New(pgerr.ObjectNotInPrerequisiteState, `cannot use a deferrable unique constraint for referenced table "%s"`, table.Name)
	}
	return nil, pgerr.New(pgerr.InvalidForeignKey, `there is no unique constraint matching given keys for referenced table "%s"`, table.Name)
}

// referencesOf returns the foreign keys that have a table, or one of its partitions, at either end.
func (r *Runner) referencesOf(table *schema.Table) []snapshot.Reference {
	found := r.Catalog().ReferencesTo(table)
	add := func(constraints []schema.Constraint, child func() *schema.Table) {
		for _, c := range constraints {
			if c.Kind == schema.ForeignKey && c.References != table.OID {
				found = append(found, snapshot.Reference{Constraint: c, Child: child(), Parent: r.Catalog().Relation(c.References)})
			}
		}
	}
	add(table.Constraints, func() *schema.Table { return table })
	table.Tree.Walk(func(branch *schema.Branch) {
		add(branch.Constraints, func() *schema.Table { return r.stored(branch.OID) })
	})
	return found
}

// revalidate tests the rows of a table that has been rewritten by the foreign keys that are new, or whose columns have been computed anew.
func (a *alteration) revalidate(table *schema.Table) error {
	isComputed := func(field schema.FieldID) bool { return a.computed[field] != nil }
	for _, key := range a.referencesOf(table) {
		if _, old := a.Started.Enforcing(table.OID, key.OID); key.Child.OID == table.OID && (old == nil || old.Rules.NotValid && !key.Rules.NotValid) ||
			key.Child.OID == table.OID && slices.ContainsFunc(key.Fields, isComputed) ||
			key.Parent.OID == table.OID && slices.ContainsFunc(key.ReferencedFields, isComputed) {
			if err := a.validateAnew(key); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Runner) validateAnew(key snapshot.Reference) error {
	for _, end := range []*schema.Table{key.Child, key.Parent} {
		if err := r.Lock(end.OID, lock.ShareRowExclusive); err != nil {
			return err
		}
	}
	if err := modify.RequireComparable(r.Compiler, key); err != nil || key.Rules.NotValid {
		return err
	}
	r.Refresh()
	return modify.ValidateReference(r.Modify, key)
}

// switchTriggers is ENABLE or DISABLE TRIGGER ALL. The only triggers that a table has are those of foreign keys.
func (r *Runner) switchTriggers(table *schema.Table, disabled bool) error {
	if table.TriggersDisabled == disabled || disabled && len(r.referencesOf(table)) == 0 {
		return nil
	}
	table.TriggersDisabled = disabled
	return r.Rights().RequireSuperuser("enable or disable the triggers of a foreign key")
}
