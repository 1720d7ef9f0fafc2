package ddl

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/define"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// addConstraints adds foreign keys last, since one may refer to a key among the others.
func (r *Runner) addConstraints(table *schema.Table, constraints []*pg_query.Constraint) error {
	for _, foreign := range []bool{false, true} {
		for _, c := range constraints {
			if (c.Contype == pg_query.ConstrType_CONSTR_FOREIGN) != foreign {
				continue
			}
			made, err := r.readConstraint(table, c)
			if made.Name = c.Conname; err == nil {
				err = r.attach(table, made)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Runner) readConstraint(table *schema.Table, c *pg_query.Constraint) (made schema.Constraint, err error) {
	if c.Contype == pg_query.ConstrType_CONSTR_FOREIGN {
		return r.readForeignKey(table, c)
	}
	err = firstUnsupported(
		feature{"EXCLUDE", c.Contype == pg_query.ConstrType_CONSTR_EXCLUSION},
		feature{"a DEFERRABLE constraint", c.Deferrable || c.Initdeferred},
		feature{"a NOT VALID constraint", c.SkipValidation},
		feature{"a constraint USING INDEX", c.Indexname != ""})
	if err != nil {
		return made, err
	}
	if c.Contype == pg_query.ConstrType_CONSTR_CHECK {
		made.Kind = schema.Check
		made.Expr, made.Fields, err = r.store(c.RawExpr, table, types.Bool, sqlfront.CheckClause)
		return made, err
	}
	made = schema.Constraint{Kind: schema.Unique, NullsNotDistinct: c.NullsNotDistinct}
	if c.Contype == pg_query.ConstrType_CONSTR_PRIMARY {
		made.Kind = schema.PrimaryKey
	}
	made.Fields, err = fieldsOf(table, sqlfront.Names(c.Keys), "key")
	return made, err
}

func (r *Runner) readForeignKey(table *schema.Table, c *pg_query.Constraint) (made schema.Constraint, err error) {
	if made.Fields, err = fieldsOf(table, sqlfront.Names(c.FkAttrs), "foreign key"); err != nil {
		return made, err
	}
	other, err := r.lookupStored(sqlfront.RelationName(c.Pktable))
	if err == nil {
		err = r.Rights().Require(other, schema.References)
	}
	if err != nil {
		return made, err
	}
	if other.OID == table.OID {
		other = table
	}
	if err := define.RequireKind(other, schema.Managed); err != nil {
		return made, err
	}
	if other.Temporary != table.Temporary {
		return made, pgerr.New(pgerr.InvalidTableDefinition, "a foreign key cannot join a temporary table and a permanent one")
	}
	if err := r.Lock(other.OID, lock.AccessShare); err != nil {
		return made, err
	}
	if len(c.FkDelSetCols) > 0 {
		return made, pgerr.Unsupported("a list of columns in ON DELETE")
	}
	made.Kind, made.References, made.Rules = schema.ForeignKey, other.OID, schema.ForeignRules{
		OnUpdate: schema.ForeignActions[c.FkUpdAction], OnDelete: schema.ForeignActions[c.FkDelAction], MatchFull: c.FkMatchtype == "f",
		Deferrable: c.Deferrable, Deferred: c.Initdeferred, NotValid: c.SkipValidation,
	}
	if made.ReferencedFields, err = referencedKey(other, sqlfront.Names(c.PkAttrs)); err != nil {
		return made, err
	}
	if len(made.Fields) != len(made.ReferencedFields) {
		return made, pgerr.New(pgerr.InvalidForeignKey, "number of referencing and referenced columns for foreign key disagree")
	}
	for i, position := range table.Positions(made.Fields) {
		ours, theirs := table.Columns[position], other.Columns[other.FieldPosition(made.ReferencedFields[i])]
		if ours.Type.Info().Category != theirs.Type.Info().Category {
			return made, pgerr.New(pgerr.DatatypeMismatch, "foreign key constraint cannot be implemented").
				WithDetail(`Key columns "%s" and "%s" are of incompatible types: %s and %s.`, ours.Name, theirs.Name, ours.Type, theirs.Type)
		}
	}
	r.Notify(pgerr.Warning, pgerr.New(pgerr.GeneralWarning, "foreign keys are recorded but not enforced").
		WithDetail(`Rows of "%s" are not checked against "%s", and no ON DELETE or ON UPDATE action is taken.`, table.Name, other.Name))
	return made, nil
}

// referencedKey returns the fields of the key with the named columns, or without names of the primary key.
func referencedKey(table *schema.Table, names []string) ([]schema.FieldID, error) {
	fields, err := fieldsOf(table, names, "foreign key")
	if err != nil {
		return nil, err
	}
	for _, key := range table.Constraints {
		if len(names) == 0 && key.Kind == schema.PrimaryKey {
			return key.Fields, nil
		}
		if key.IsKey() && sameFields(key.Fields, fields) {
			return fields, nil
		}
	}
	if len(names) == 0 {
		return nil, pgerr.New(pgerr.UndefinedObject, `there is no primary key for referenced table "%s"`, table.Name)
	}
	return nil, pgerr.New(pgerr.InvalidForeignKey, `there is no unique constraint matching given keys for referenced table "%s"`, table.Name)
}

func sameFields(a, b []schema.FieldID) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// attach gives a constraint an OID, and a name if it has none, and adds it to the table.
func (r *Runner) attach(table *schema.Table, c schema.Constraint) error {
	if c.Name == "" {
		c.Name = r.constraintName(table, c)
	}
	if c.IsKey() {
		if err := r.takeName(table.Schema, c.Name); err != nil {
			return err
		}
	}
	if constraintIndex(table, c.Name) >= 0 {
		return errDuplicateConstraint(table, c.Name)
	}
	if c.Kind == schema.PrimaryKey {
		if primaryKey(table) != nil {
			return pgerr.New(pgerr.InvalidTableDefinition, `multiple primary keys for table "%s" are not allowed`, table.Name)
		}
		for _, position := range table.Positions(c.Fields) {
			table.Columns[position].NotNull = true
		}
	}
	c.OID = r.NewOID()
	table.Constraints = append(table.Constraints, c)
	r.Define(table.Clone()) // the next name must differ from this one
	return nil
}

func errDuplicateConstraint(table *schema.Table, name string) error {
	return pgerr.New(pgerr.DuplicateObject, `constraint "%s" for relation "%s" already exists`, name, table.Name)
}

func (r *Runner) constraintName(table *schema.Table, c schema.Constraint) string {
	columns := table.ColumnNames(c.Fields)
	switch {
	case c.FromIndex:
		return r.chooseName(table, columns, "idx")
	case c.Kind == schema.PrimaryKey:
		return r.chooseName(table, nil, "pkey")
	case c.Kind == schema.Unique:
		return r.chooseName(table, columns, "key")
	case c.Kind == schema.ForeignKey:
		return r.chooseName(table, columns, "fkey")
	case len(columns) > 1:
		columns = nil
	}
	return r.chooseName(table, columns, "check")
}

func constraintIndex(table *schema.Table, name string) int {
	return slices.IndexFunc(table.Constraints, func(c schema.Constraint) bool { return c.Name == name })
}

// findConstraint returns the named constraint within the table's own list.
func findConstraint(table *schema.Table, name string) (*schema.Constraint, error) {
	if i := constraintIndex(table, name); i >= 0 && !table.Constraints[i].FromIndex {
		return &table.Constraints[i], nil
	}
	return nil, pgerr.New(pgerr.UndefinedObject, `constraint "%s" of relation "%s" does not exist`, name, table.Name)
}

func primaryKey(table *schema.Table) []schema.FieldID {
	for _, c := range table.Constraints {
		if c.Kind == schema.PrimaryKey {
			return c.Fields
		}
	}
	return nil
}
