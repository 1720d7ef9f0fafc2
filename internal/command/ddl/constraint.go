package ddl

import (
	"cmp"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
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
			if err := r.addConstraint(table, c); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Runner) addConstraint(table *schema.Table, c *pg_query.Constraint) (err error) {
	made := schema.Constraint{Name: c.Conname, Rules: schema.Rules{Deferrable: c.Deferrable || c.Initdeferred, Deferred: c.Initdeferred, NotValid: c.SkipValidation}}
	switch c.Contype {
	case pg_query.ConstrType_CONSTR_GENERATED:
		position, _ := table.Position(sqlfront.Names(c.Keys)[0])
		return r.setGeneration(table, &table.Columns[position], c.RawExpr)
	case pg_query.ConstrType_CONSTR_FOREIGN:
		return r.addForeignKey(table, made, c)
	case pg_query.ConstrType_CONSTR_EXCLUSION:
		return pgerr.Unsupported("EXCLUDE")
	case pg_query.ConstrType_CONSTR_CHECK:
		made.Kind = schema.Check
		made.Expr, made.Fields, err = r.store(c.RawExpr, table, types.Bool, sqlfront.CheckClause)
	default:
		if made.Kind, made.NullsNotDistinct = schema.Unique, c.NullsNotDistinct; c.Contype == pg_query.ConstrType_CONSTR_PRIMARY {
			made.Kind = schema.PrimaryKey
		}
		if c.Indexname != "" {
			return r.adoptIndex(table, made, c.Indexname)
		}
		if made.Fields, err = fieldsOf(table, sqlfront.Names(c.Keys), "key"); err == nil {
			made.Declared.Included, err = includedFields(table, sqlfront.Names(c.Including))
		}
	}
	if err != nil {
		return err
	}
	return r.attach(table, made)
}

// adoptIndex makes a constraint of a unique index, which keeps its files.
func (r *Runner) adoptIndex(table *schema.Table, made schema.Constraint, name string) error {
	i := constraintIndex(table, name)
	switch {
	case !slices.Contains(table.IndexNames(), name):
		return pgerr.New(pgerr.UndefinedObject, `index "%s" does not exist`, name)
	case i < 0 || !table.Constraints[i].IsPlainKey():
		return pgerr.New(pgerr.WrongObjectType, `"%s" is not a unique index on whole columns and all rows`, name).
			WithDetail("Cannot create a primary key or unique constraint using such an index.")
	case !table.Constraints[i].FromIndex:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `index "%s" is already associated with a constraint`, name)
	case made.Kind == schema.PrimaryKey && table.Constraints[i].NullsNotDistinct:
		return pgerr.New(pgerr.InvalidTableDefinition, "primary keys cannot use NULLS NOT DISTINCT indexes")
	}
	index := table.Constraints[i]
	made.Name, made.Fields, made.NullsNotDistinct = cmp.Or(made.Name, name), index.Fields, index.NullsNotDistinct
	if made.Declared.Included = index.Declared.Included; made.Name != name {
		r.Notice(`ALTER TABLE / ADD CONSTRAINT USING INDEX will rename index "%s" to "%s"`, name, made.Name)
	}
	table.Constraints = slices.Delete(table.Constraints, i, i+1)
	r.Define(table.Clone())
	if err := r.attach(table, made); err != nil {
		return err
	}
	table.Constraints[len(table.Constraints)-1].OID = index.OID
	r.Define(table.Clone())
	return r.dropWithDependents("index "+name, []types.OID{table.OID}, nil, false) // a foreign key cannot refer to a deferrable one
}

// alterConstraint is ALTER CONSTRAINT, which changes when a foreign key is tested.
func alterConstraint(table *schema.Table, given *pg_query.Constraint) error {
	c, err := findConstraint(table, given.Conname)
	if err != nil {
		return err
	}
	if c.Kind != schema.ForeignKey {
		return pgerr.New(pgerr.WrongObjectType, `constraint "%s" of relation "%s" is not a foreign key constraint`, c.Name, table.Name)
	}
	c.Rules.Deferrable, c.Rules.Deferred = given.Deferrable, given.Initdeferred
	return nil
}

// validateConstraint only marks it as valid. The rows are tested with the statement's other changes.
func validateConstraint(table *schema.Table, name string) error {
	c, err := findConstraint(table, name)
	if err != nil {
		return err
	}
	if c.IsKey() {
		return pgerr.New(pgerr.WrongObjectType, `constraint "%s" of relation "%s" is not a foreign key or check constraint`, name, table.Name)
	}
	c.Rules.NotValid = false
	return nil
}

func (r *Runner) dropConstraint(table *schema.Table, name string, cascade bool) error {
	dropped, err := findConstraint(table, name)
	if err != nil {
		return err
	}
	var users []schema.Member
	if dropped.Kind == schema.PrimaryKey {
		users = r.usersOfKey(table)
	}
	changed := table.Clone()
	changed.Constraints = slices.DeleteFunc(changed.Constraints, func(c schema.Constraint) bool { return c.Name == name })
	r.Define(changed)
	return r.dropWithDependents("constraint "+name+" on "+r.describe(table), []types.OID{table.OID}, users, cascade)
}

// DeferrableConstraints returns those that SET CONSTRAINTS names, or nil for ALL.
func (r *Runner) DeferrableConstraints(stmt *pg_query.ConstraintsSetStmt) (oids []types.OID, _ error) {
	for _, node := range stmt.Constraints {
		name := sqlfront.RelationName(node.GetRangeVar())
		paths, err := r.Candidates(name)
		if err != nil {
			return nil, err
		}
		earlier := len(oids)
		for i := 0; i < len(paths) && len(oids) == earlier; i++ {
			for _, table := range r.RelationsIn(paths[i].Schema) {
				if c, _ := findConstraint(table, name.Name); c != nil && !c.Rules.Deferrable && stmt.Deferred {
					return nil, pgerr.New(pgerr.WrongObjectType, `constraint "%s" is not deferrable`, name.Name)
				} else if c != nil {
					oids = append(oids, c.OID)
				}
			}
		}
		if len(oids) == earlier {
			return nil, pgerr.New(pgerr.UndefinedObject, `constraint "%s" does not exist`, name.Name)
		}
	}
	return oids, nil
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
		if table.PrimaryKey().Fields != nil {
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
	columns := table.ColumnNames(slices.Concat(c.Fields, c.Declared.Included))
	switch {
	case c.Kind == schema.ComputedKey:
		return r.indexName(table, c.Index())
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
