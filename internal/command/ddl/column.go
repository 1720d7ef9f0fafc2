package ddl

import (
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

var serialTypes = map[string]types.Type{
	"smallserial": types.Int2, "serial2": types.Int2, "serial": types.Int4, "serial4": types.Int4,
	"bigserial": types.Int8, "serial8": types.Int8,
}

func appendColumn(table *schema.Table, name string, t types.Type, collation types.Collation) (*schema.Column, error) {
	if len(table.Columns) == schema.MaxColumns {
		return nil, pgerr.New(pgerr.TooManyColumns, "tables can have at most %d columns", schema.MaxColumns)
	}
	if err := checkColumnName(table, name); err != nil {
		return nil, err
	}
	if err := checkColumnType(table, name, t); err != nil {
		return nil, err
	}
	table.LastField++
	table.Columns = append(table.Columns, schema.Column{Field: table.LastField, Name: name, Type: t, Collation: collation})
	return &table.Columns[len(table.Columns)-1], nil
}

func checkColumnName(table *schema.Table, name string) error {
	if _, taken := table.Position(name); taken {
		return pgerr.New(pgerr.DuplicateColumn, `column "%s" of relation "%s" already exists`, name, table.Name)
	}
	if name == "ctid" && table.IsWritten() {
		return pgerr.New(pgerr.DuplicateColumn, `column name "%s" conflicts with a system column name`, name)
	}
	return nil
}

func checkColumnType(table *schema.Table, name string, t types.Type) error {
	switch info := t.Info(); {
	case info.Category == types.PseudoCategory, info.Category == types.UnknownCategory:
		return pgerr.New(pgerr.InvalidTableDefinition, `column "%s" has pseudo-type %s`, name, t)
	case !info.Storable && table.HasFiles():
		return pgerr.Unsupported(`column "%s" of type %s`, name, t).WithHint("Store it as text.")
	}
	return nil
}

// declaredCollation returns what the definition of a column records of its COLLATE clause, which may be nil.
func (r *Runner) declaredCollation(clause *pg_query.CollateClause, t types.Type) (types.Collation, error) {
	if clause == nil {
		return "", nil
	}
	collation, err := sqlfront.ResolveCollation(r.Binder.Catalog, clause, t)
	if collation == t.Collation() {
		return "", err
	}
	return collation, err
}

// addColumn adds a column, and returns those of its constraints that belong to the table.
func (r *Runner) addColumn(table *schema.Table, def *pg_query.ColumnDef) (constraints []*pg_query.Constraint, err error) {
	t, isSerial := serialTypes[strings.Join(sqlfront.Names(def.TypeName.Names), ".")]
	if isSerial = isSerial && len(def.TypeName.ArrayBounds) == 0; !isSerial {
		if t, err = sqlfront.ResolveType(r.Binder.Catalog, def.TypeName); err != nil {
			return nil, err
		}
	}
	collation, err := r.declaredCollation(def.CollClause, t)
	if err != nil {
		return nil, err
	}
	column, err := appendColumn(table, def.Colname, t, collation)
	if err == nil && isSerial {
		_, err = r.addSequence(table, column, nil)
	}
	if err != nil {
		return nil, err
	}
	return r.constrainColumn(table, column, def)
}

// constrainColumn applies the constraints in a column's definition, and returns those that belong to the table.
func (r *Runner) constrainColumn(table *schema.Table, column *schema.Column, def *pg_query.ColumnDef) (constraints []*pg_query.Constraint, err error) {
	nullable := false
	for _, node := range def.Constraints {
		if err != nil {
			break
		}
		switch c := node.GetConstraint(); c.Contype {
		case pg_query.ConstrType_CONSTR_NULL:
			nullable = true
		case pg_query.ConstrType_CONSTR_NOTNULL:
			column.NotNull = true
		case pg_query.ConstrType_CONSTR_DEFAULT, pg_query.ConstrType_CONSTR_IDENTITY:
			err = r.addDefault(table, column, c)
		case pg_query.ConstrType_CONSTR_GENERATED:
			if err = requireNoDefault(table, column, c); err == nil {
				// It comes first, and waits for the table's other columns.
				column.Generated = true
				constraints = slices.Insert(constraints, 0, &pg_query.Constraint{Contype: c.Contype, RawExpr: c.RawExpr, Keys: []*pg_query.Node{pg_query.MakeStrNode(def.Colname)}})
			}
		case pg_query.ConstrType_CONSTR_ATTR_DEFERRABLE, pg_query.ConstrType_CONSTR_ATTR_DEFERRED:
			if len(constraints) == 0 || !isDeferrable(constraints[len(constraints)-1]) {
				return nil, pgerr.New(pgerr.SyntaxError, "misplaced DEFERRABLE clause").At(c.Location)
			}
			last := constraints[len(constraints)-1]
			last.Deferrable, last.Initdeferred = true, last.Initdeferred || c.Contype == pg_query.ConstrType_CONSTR_ATTR_DEFERRED
		case pg_query.ConstrType_CONSTR_ATTR_NOT_DEFERRABLE, pg_query.ConstrType_CONSTR_ATTR_IMMEDIATE:
		default:
			// The statement may be run again, so its tree stays as it is.
			c = proto.CloneOf(c)
			c.Keys = []*pg_query.Node{pg_query.MakeStrNode(def.Colname)}
			c.FkAttrs, constraints = c.Keys, append(constraints, c)
		}
	}
	if err == nil && nullable && column.NotNull {
		err = pgerr.New(pgerr.SyntaxError, `conflicting NULL/NOT NULL declarations for column "%s" of table "%s"`, column.Name, table.Name)
	}
	return constraints, err
}

func isDeferrable(c *pg_query.Constraint) bool {
	return c.Contype != pg_query.ConstrType_CONSTR_CHECK && c.Contype != pg_query.ConstrType_CONSTR_GENERATED
}

func requireNoDefault(table *schema.Table, column *schema.Column, c *pg_query.Constraint) error {
	if !column.Default.IsZero() || column.Generated {
		return pgerr.New(pgerr.SyntaxError, `multiple default values specified for column "%s" of table "%s"`, column.Name, table.Name).At(c.Location)
	}
	return nil
}

func (r *Runner) addDefault(table *schema.Table, column *schema.Column, c *pg_query.Constraint) error {
	if err := requireNoDefault(table, column, c); err != nil {
		return err
	}
	if c.Contype == pg_query.ConstrType_CONSTR_IDENTITY {
		return r.addIdentity(table, column, c)
	}
	return r.setDefault(column, c.RawExpr)
}

var identityKinds = map[string]schema.Identity{"a": schema.IdentityAlways, "d": schema.IdentityByDefault}

func (r *Runner) addIdentity(table *schema.Table, column *schema.Column, c *pg_query.Constraint) error {
	if !column.Type.IsInteger() || column.Type.IsDomain() {
		return pgerr.New(pgerr.InvalidParameterValue, "identity column type must be smallint, integer, or bigint")
	}
	column.Identity = identityKinds[c.GeneratedWhen]
	_, err := r.addSequence(table, column, c.Options)
	return err
}

// setDefault sets or, with nil, removes the default of a column.
func (r *Runner) setDefault(column *schema.Column, node *pg_query.Node) (err error) {
	if column.Default = (schema.StoredExpr{}); node != nil {
		column.Default, _, err = r.store(node, nil, column.Type, sqlfront.DefaultClause)
	}
	return err
}
