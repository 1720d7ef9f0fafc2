package pgcatalog

import (
	"cmp"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// maySee reports whether information_schema lists a relation.
func (c *Catalog) maySee(table *schema.Table) bool {
	return c.Rights().Owns(table) || c.Rights().HasOnColumns(table, nil, auth.All(table.Class()))
}

// securable is a kind of object that has a has_KIND_privilege function.
type securable struct {
	kind string
	// class is the reg* type that reads its name, if there is one.
	class      types.OID
	privileges schema.Privileges
}

func init() {
	provide(hasRole, withAndWithoutRole("pg_has_role", "name, text", "oid, text")...)
	for _, s := range []securable{
		{"table", types.RegClassOID, auth.All(schema.RelationClass)},
		{"any_column", types.RegClassOID, auth.ColumnPrivileges},
		{"sequence", types.RegClassOID, auth.All(schema.SequenceClass)},
		{"schema", types.RegNamespaceOID, auth.All(schema.SchemaClass)},
		{"type", types.RegTypeOID, schema.Usage},
		{"function", types.RegProcedureOID, schema.Execute},
		{"database", 0, auth.All(schema.DatabaseClass)},
	} {
		provide(func(c call) (types.Value, error) { return s.check(c, len(c.args)-2, nil) },
			withAndWithoutRole("has_"+s.kind+"_privilege", "text, text", "oid, text")...)
	}
	provide(func(c call) (types.Value, error) {
		return hasColumnPrivilege(c, securable{"column", types.RegClassOID, auth.ColumnPrivileges})
	},
		withAndWithoutRole("has_column_privilege", "text, text, text", "text, int2, text", "oid, text, text", "oid, int2, text")...)
}

func withAndWithoutRole(name string, argLists ...string) (signatures []string) {
	for _, args := range argLists {
		for _, who := range []string{"", "name, ", "oid, "} {
			signatures = append(signatures, name+"("+who+args+") bool")
		}
	}
	return signatures
}

// role returns the role that an argument names. Argument -1 stands for the current one.
func (c call) role(arg int) (types.OID, error) {
	switch {
	case arg < 0:
		return c.Rights().OID, nil
	case c.types[arg].Base == types.ObjectIDOID:
		return c.oid(arg), nil
	case c.text(arg) == "public":
		return schema.PublicRole, nil
	}
	return c.roleByName(c.text(arg))
}

func hasRole(c call) (types.Value, error) {
	member, err := c.role(len(c.args) - 3)
	if err != nil {
		return null, err
	}
	group, err := c.role(len(c.args) - 2)
	if err != nil {
		return null, err
	}
	rights := c.Rights().As(member)
	return c.anyListed(func(privilege string) (held, known bool) {
		kind, option, hasOption := strings.Cut(privilege, " WITH ")
		held, known = map[string]bool{
			"MEMBER": rights.Superuser || rights.IsMember(group), "USAGE": rights.Inherits(group), "SET": rights.MayBecome(group),
		}[kind]
		if hasOption {
			return rights.Administers(group), known && (option == "ADMIN OPTION" || option == "GRANT OPTION")
		}
		return held, known
	})
}

// anyListed reports whether any of the privileges that the last argument lists is held.
func (c call) anyListed(test func(privilege string) (held, known bool)) (types.Value, error) {
	found := false
	for spelled := range strings.SplitSeq(c.text(len(c.args)-1), ",") {
		spelled = strings.TrimSpace(spelled)
		held, known := test(strings.ToUpper(spelled))
		if !known {
			return null, pgerr.New(pgerr.InvalidParameterValue, `unrecognized privilege type: "%s"`, spelled)
		}
		found = found || held
	}
	return flag(found), nil
}

// object returns what an argument names. It is nil for an OID that nothing has.
func (s securable) object(c call, arg int) (_ schema.Owned, err error) {
	oid := c.oid(arg)
	if name := c.text(arg); c.types[arg].Base == types.TextOID {
		switch s.class {
		case types.RegClassOID, types.RegTypeOID, types.RegProcedureOID:
			oid, err = c.ObjectByName(s.class, name)
		case types.RegNamespaceOID:
			oid, err = c.ObjectByName(s.class, types.QuoteIdentifier(name))
		default:
			oid, err = c.databaseByName(name)
		}
	}
	if table := c.tableOf(oid); table != nil && s.class == types.RegClassOID {
		return table, err
	}
	if t := c.typeOrNone(oid); t.OID() != 0 && s.class == types.RegTypeOID {
		if member := c.Member(t.Named().OID()); member != nil && member.Class() == schema.TypeClass {
			return member, err
		}
		return &schema.Type{}, err // everyone may use the others
	}
	if p := c.procedureByOID(oid); p != nil && s.class == types.RegProcedureOID {
		return cmp.Or(p.routine, &schema.Routine{}), err // everyone may call what is built in
	}
	if namespace := c.namespaceByOID(oid); namespace != nil && s.class == types.RegNamespaceOID {
		return namespace, err
	}
	if database, ok := c.Catalog.Catalog().Object(oid).(*schema.Database); ok && s.class == 0 {
		return database, err
	}
	return nil, err
}

// check reports whether any privilege in the last argument is held on the object that an argument names, or on a column of it.
func (s securable) check(c call, arg int, column *schema.Column) (types.Value, error) {
	who, err := c.role(arg - 1)
	if err != nil {
		return null, err
	}
	object, err := s.object(c, arg)
	if object == nil || err != nil {
		return null, err
	}
	if s.kind == "sequence" && object.Class() != schema.SequenceClass {
		return null, pgerr.New(pgerr.WrongObjectType, `"%s" is not a sequence`, object.Path().Name)
	}
	rights := c.Rights().As(who)
	return c.anyListed(func(spelled string) (held, known bool) {
		name, withOption := strings.CutSuffix(spelled, " WITH GRANT OPTION")
		privilege := auth.ParsePrivilege(name) & s.privileges
		_, grantable := rights.Grantor(object, privilege)
		held = pick(withOption, grantable != 0, rights.Has(object, privilege))
		if table, ok := object.(*schema.Table); ok && s.privileges == auth.ColumnPrivileges {
			held = held || slices.ContainsFunc(table.Columns, func(one schema.Column) bool {
				_, grantable := rights.ColumnGrantor(table, &one, privilege)
				return (column == nil || one.Field == column.Field) && pick(withOption, grantable != 0, rights.HasOnColumns(table, []schema.FieldID{one.Field}, privilege))
			})
		}
		return held, privilege != 0
	})
}

func hasColumnPrivilege(c call, s securable) (types.Value, error) {
	column := len(c.args) - 2
	object, err := s.object(c, column-1)
	table, ok := object.(*schema.Table)
	if !ok || err != nil {
		return null, err
	}
	position := table.FieldPosition(schema.FieldID(c.args[column].Int))
	if c.types[column].Base == types.TextOID {
		position, err = table.ColumnPosition(c.text(column))
	}
	if position < 0 || err != nil {
		return null, err
	}
	return s.check(c, column-1, &table.Columns[position])
}
