package ddl

import (
	"cmp"
	"slices"
	"strconv"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/sqlfront"
)

// CreateDomain is CREATE DOMAIN.
func (r *Runner) CreateDomain(stmt *pg_query.CreateDomainStmt) error {
	domain, err := r.newType(stmt.Domainname)
	if err != nil {
		return err
	}
	if domain.Over, err = sqlfront.ResolveType(r.Binder.Catalog, stmt.TypeName); err != nil {
		return err
	}
	if category := domain.Over.Info().Category; category == types.PseudoCategory || category == types.UnknownCategory {
		return pgerr.New(pgerr.DatatypeMismatch, `"%s" is not a valid base type for a domain`, domain.Over)
	}
	if domain.Collation, err = r.declaredCollation(stmt.CollClause, domain.Over); err != nil {
		return err
	}
	if beneath, ok := r.Member(domain.Over.OID()).(*schema.Type); ok {
		domain.Default = beneath.Default
	}
	seen := map[pg_query.ConstrType]bool{}
	for _, node := range stmt.Constraints {
		switch c := node.GetConstraint(); {
		case c.Contype == pg_query.ConstrType_CONSTR_DEFAULT && seen[c.Contype]:
			return pgerr.New(pgerr.SyntaxError, "multiple default expressions")
		case c.Contype == pg_query.ConstrType_CONSTR_DEFAULT:
			err = r.setDomainDefault(domain, c.RawExpr)
		case c.Contype == pg_query.ConstrType_CONSTR_NOTNULL, c.Contype == pg_query.ConstrType_CONSTR_NULL:
			domain.NotNull = c.Contype == pg_query.ConstrType_CONSTR_NOTNULL
		default:
			_, err = r.addDomainCheck(domain, c)
		}
		if seen[node.GetConstraint().Contype] = true; err != nil {
			return err
		}
	}
	if seen[pg_query.ConstrType_CONSTR_NOTNULL] && seen[pg_query.ConstrType_CONSTR_NULL] {
		return pgerr.New(pgerr.SyntaxError, "conflicting NULL/NOT NULL constraints")
	}
	r.Define(domain)
	return nil
}

// setDomainDefault sets or, with nil, removes it.
func (r *Runner) setDomainDefault(domain *schema.Type, node *pg_query.Node) (err error) {
	if domain.Default = (schema.StoredExpr{}); node != nil {
		domain.Default, _, err = r.store(node, nil, domain.Over, sqlfront.DefaultClause)
	}
	return err
}

var notForDomains = map[pg_query.ConstrType]string{
	pg_query.ConstrType_CONSTR_UNIQUE: "unique", pg_query.ConstrType_CONSTR_PRIMARY: "primary key",
	pg_query.ConstrType_CONSTR_EXCLUSION: "exclusion", pg_query.ConstrType_CONSTR_FOREIGN: "foreign key",
}

func (r *Runner) addDomainCheck(domain *schema.Type, c *pg_query.Constraint) (check schema.Constraint, err error) {
	switch {
	case notForDomains[c.Contype] != "":
		return check, pgerr.New(pgerr.SyntaxError, "%s constraints not possible for domains", notForDomains[c.Contype])
	case c.Contype != pg_query.ConstrType_CONSTR_CHECK:
		return check, pgerr.Unsupported("this kind of constraint on a domain").At(c.Location)
	case c.IsNoInherit:
		return check, pgerr.New(pgerr.InvalidObjectDefinition, "check constraints for domains cannot be marked NO INHERIT")
	case checkIndex(domain, c.Conname) >= 0:
		return check, errDuplicateCheck(domain, c.Conname)
	}
	check = schema.Constraint{OID: r.NewOID(), Name: c.Conname, Kind: schema.Check}
	check.Rules.NotValid = c.SkipValidation
	for ending, attempt := "_check", 1; check.Name == "" || checkIndex(domain, check.Name) >= 0; attempt++ {
		check.Name, ending = fitName(domain.Name, "", types.MaxNameBytes-len(ending))+ending, "_check"+strconv.Itoa(attempt)
	}
	check.Expr, _, err = r.store(c.RawExpr, domain.Subject(), types.Bool, sqlfront.CheckClause)
	domain.Checks = append(domain.Checks, check)
	sortChecks(domain)
	return check, err
}

func sortChecks(domain *schema.Type) {
	slices.SortFunc(domain.Checks, func(a, b schema.Constraint) int { return cmp.Compare(a.Name, b.Name) })
}

func checkIndex(domain *schema.Type, name string) int {
	return slices.IndexFunc(domain.Checks, func(c schema.Constraint) bool { return c.Name == name })
}

func findCheck(domain *schema.Type, name string) (*schema.Constraint, error) {
	if i := checkIndex(domain, name); i >= 0 {
		return &domain.Checks[i], nil
	}
	return nil, pgerr.New(pgerr.UndefinedObject, `constraint "%s" of domain "%s" does not exist`, name, domain.Name)
}

func errDuplicateCheck(domain *schema.Type, name string) error {
	return pgerr.New(pgerr.DuplicateObject, `constraint "%s" for domain "%s" already exists`, name, domain.Name)
}

// lockDomain returns a copy of a domain that the current role may change.
func (r *Runner) lockDomain(name *pg_query.Node) (*schema.Type, error) {
	member, err := r.lockMember(pg_query.ObjectType_OBJECT_DOMAIN, name, lock.AccessExclusive)
	if err != nil {
		return nil, err
	}
	return member.(*schema.Type).Clone(), nil
}

// AlterDomain is ALTER DOMAIN, for defaults and constraints.
func (r *Runner) AlterDomain(stmt *pg_query.AlterDomainStmt) error {
	domain, err := r.lockDomain(listOf(stmt.TypeName))
	if err != nil {
		return err
	}
	switch stmt.Subtype {
	case "T":
		err = r.setDomainDefault(domain, stmt.Def)
	case "N":
		domain.NotNull = false
	case "O":
		domain.NotNull, err = true, r.conformDomain(domain, nil, true)
	case "C":
		var check schema.Constraint
		if check, err = r.addDomainCheck(domain, stmt.Def.GetConstraint()); err == nil {
			err = r.conformDomain(domain, &check, !check.Rules.NotValid)
		}
	case "X":
		_, err = findCheck(domain, stmt.Name)
		domain.Checks = slices.DeleteFunc(domain.Checks, func(c schema.Constraint) bool { return c.Name == stmt.Name })
		err = r.SkipIf(stmt.MissingOk, err, pgerr.UndefinedObject)
	case "V":
		var check *schema.Constraint
		if check, err = findCheck(domain, stmt.Name); err == nil {
			check.Rules.NotValid, err = false, r.conformDomain(domain, check, true)
		}
	}
	r.Define(domain)
	return err
}

func (r *Runner) renameDomainCheck(stmt *pg_query.RenameStmt) error {
	domain, err := r.lockDomain(stmt.Object)
	if err != nil {
		return err
	}
	check, err := findCheck(domain, stmt.Subname)
	if err != nil {
		return err
	}
	if checkIndex(domain, stmt.Newname) >= 0 {
		return errDuplicateCheck(domain, stmt.Newname)
	}
	check.Name = stmt.Newname
	sortChecks(domain)
	r.Define(domain)
	return nil
}

// commentOfDomainCheck is commentOf for the domain and the name of a constraint.
func (r *Runner) commentOfDomainCheck(parts []*pg_query.Node) (schema.Object, *string, error) {
	domain, err := r.lockDomain(parts[0])
	if err != nil {
		return nil, nil, err
	}
	check, err := findCheck(domain, parts[1].GetString_().GetSval())
	if err != nil {
		return nil, nil, err
	}
	return domain, &check.Comment, nil
}

// conformDomain makes the writers of every table that stores a domain start afresh, and with validate tests the values
// that are there by a check, or with nil for being NULL.
func (r *Runner) conformDomain(domain *schema.Type, check *schema.Constraint, validate bool) error {
	for _, holder := range r.holdersOf(domain.OID) {
		// No other holder may appear meanwhile, nor any row that was tested by the earlier constraints.
		if err := r.Lock(holder.ID(), lock.AccessExclusive); err != nil {
			return err
		}
		table, ok := holder.(*schema.Table)
		if !ok || !table.HasFiles() || table.Kind == schema.Foreign {
			continue
		}
		r.Define(table.Clone())
		for position, column := range table.Columns {
			if validate && column.Type.Contains(hasOID(domain.OID)) {
				if err := r.validateColumn(table, position, domain, check); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// holdersOf returns the members that hold a type, at any depth.
func (r *Runner) holdersOf(oid types.OID) (holders []schema.Member) {
	seen := map[types.OID]bool{oid: true}
	for open := []types.OID{oid}; len(open) > 0; open = open[1:] {
		for dependent := range r.Catalog().AllDependents(open[0]) {
			holds := false
			dependent.WithTypes(func(t types.Type) types.Type {
				holds = holds || t.Named().OID() == open[0]
				return t
			})
			if holds && !seen[dependent.ID()] {
				seen[dependent.ID()], open, holders = true, append(open, dependent.ID()), append(holders, dependent)
			}
		}
	}
	return holders
}

func (r *Runner) validateColumn(table *schema.Table, position int, domain *schema.Type, check *schema.Constraint) error {
	node, column := plan.NewScan(table), table.Columns[position]
	node.Columns, node.Positions = node.Columns[position:position+1], []int{position}
	t := column.Type
	for t.IsDomain() && t.OID() != domain.OID {
		t = t.Over()
	}
	if t.OID() != domain.OID {
		return pgerr.New(pgerr.FeatureNotSupported, `cannot alter type "%s" because column "%s.%s" uses it`, domain.Name, table.Name, column.Name)
	}
	value := expr.Relabel(node.Columns[0].Ref(), domain.Over)
	offends := expr.IsNull(value)
	violation := pgerr.New(pgerr.NotNullViolation, `column "%s" of table "%s" contains null values`, column.Name, table.Name)
	if check != nil {
		subject := domain.Subject().NewColumns()
		condition, err := r.Compiler.CompileExpr(check.Expr, domain.Subject(), subject, types.Bool)
		if err != nil {
			return err
		}
		offends = expr.Not(expr.Substitution{subject[0].ID: value}.Apply(condition))
		violation = pgerr.New(pgerr.CheckViolation, `column "%s" of table "%s" contains values that violate the new constraint`, column.Name, table.Name)
	}
	violation.Schema, violation.Table, violation.Column = table.Schema, table.Name, column.Name
	r.Refresh()
	rows, err := r.Rows(table)
	if err != nil {
		return err
	}
	node.Filters = offends.Conjuncts()
	offenders, err := r.Scan(node, rows)
	if err != nil {
		return err
	}
	return r.Workers(r.Modify.Workers).Drain(offenders, func() (flow.Consumer, error) {
		return flow.Consumer{Add: func(int, *vector.Batch) error { return violation }}, nil
	})
}
