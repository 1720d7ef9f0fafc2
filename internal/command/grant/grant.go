// Package grant runs the statements about roles: their making, memberships, privileges, what they own, and the
// settings that their sessions start with.
package grant

import (
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/define"
	"github.com/winnowdb/winnow/internal/command/pgcatalog"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// Runner runs one statement. It has a method for each kind.
type Runner struct{ *define.Statement }

var grantedClasses = map[pg_query.ObjectType]schema.Class{
	pg_query.ObjectType_OBJECT_TABLE:     schema.RelationClass,
	pg_query.ObjectType_OBJECT_SEQUENCE:  schema.SequenceClass,
	pg_query.ObjectType_OBJECT_SCHEMA:    schema.SchemaClass,
	pg_query.ObjectType_OBJECT_DATABASE:  schema.DatabaseClass,
	pg_query.ObjectType_OBJECT_FUNCTION:  schema.FunctionClass,
	pg_query.ObjectType_OBJECT_PROCEDURE: schema.FunctionClass,
	pg_query.ObjectType_OBJECT_ROUTINE:   schema.FunctionClass,
	pg_query.ObjectType_OBJECT_DOMAIN:    schema.TypeClass,
	pg_query.ObjectType_OBJECT_TYPE:      schema.TypeClass,
}

// granting is a GRANT or a REVOKE of privileges, apart from its objects.
type granting struct {
	*pg_query.GrantStmt
	class    schema.Class
	grantees []types.OID
	// privileges is zero for ALL, unless there are columns.
	privileges schema.Privileges
	// columns has the privileges that are named for each.
	columns map[string]schema.Privileges
}

func (r *Runner) readGranting(stmt *pg_query.GrantStmt) (g granting, _ error) {
	if g = (granting{GrantStmt: stmt, class: grantedClasses[stmt.Objtype]}); g.class == "" {
		return g, pgerr.Unsupported("a privilege on a %s", strings.ToLower(sqlfront.ObjectWord(stmt.Objtype)))
	}
	if stmt.Grantor != nil {
		grantor, err := r.lookupRole(stmt.Grantor)
		if err != nil {
			return g, err
		}
		if grantor.OID != r.Rights().OID {
			return g, pgerr.New(pgerr.FeatureNotSupported, "grantor must be current user")
		}
	}
	for _, node := range stmt.Grantees {
		grantee := schema.PublicRole
		if spec := node.GetRoleSpec(); spec.Roletype != pg_query.RoleSpecType_ROLESPEC_PUBLIC {
			role, err := r.lookupRole(spec)
			if err != nil {
				return g, err
			}
			grantee = role.OID
		}
		g.grantees = append(g.grantees, grantee)
	}
	for _, node := range stmt.Privileges {
		named := node.GetAccessPriv()
		privilege := auth.ParsePrivilege(named.PrivName)
		if privilege == 0 && named.PrivName != "" {
			return g, pgerr.New(pgerr.SyntaxError, `unrecognized privilege type "%s"`, named.PrivName)
		}
		if len(named.Cols) == 0 {
			g.privileges |= privilege
		} else if err := g.addColumns(privilege, named.Cols); err != nil {
			return g, err
		}
	}
	return g, nil
}

// on returns the privileges that the statement names, and refuses any that a class of object lacks.
func (g granting) on(class schema.Class) (schema.Privileges, error) {
	switch all := auth.All(class); {
	case g.privileges == 0 && g.columns == nil:
		return all, nil
	case g.privileges&^all != 0:
		return 0, pgerr.New(pgerr.InvalidGrantOperation, "invalid privilege type %s for %s",
			auth.Names(g.privileges &^ all)[0], strings.ToLower(sqlfront.ObjectWord(g.Objtype)))
	}
	return g.privileges, nil
}

// apply returns an ACL with the privileges granted or revoked in a grantor's name.
func (g granting) apply(acl schema.ACL, owner, grantor types.OID, privileges schema.Privileges) (_ schema.ACL, err error) {
	for _, grantee := range g.grantees {
		grant := schema.Grant{Grantee: grantee, Grantor: grantor}
		if g.GrantOption {
			grant.Grantable = privileges
		}
		if g.IsGrant || !g.GrantOption {
			grant.Privileges = privileges
		}
		if g.IsGrant {
			acl, err = auth.Grant(acl, owner, grant)
		} else {
			acl, err = auth.Revoke(acl, owner, grant, sqlfront.Cascades(g.Behavior))
		}
		if err != nil {
			return nil, err
		}
	}
	return acl, nil
}

// Grant is GRANT or REVOKE of privileges.
func (r *Runner) Grant(stmt *pg_query.GrantStmt) error {
	g, err := r.readGranting(stmt)
	if err != nil {
		return err
	}
	for _, node := range stmt.Objects {
		objects, err := r.grantedObjects(g, node)
		for i := 0; i < len(objects) && err == nil; i++ {
			err = r.grantOn(g, objects[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// grantedObjects returns what one name in a GRANT stands for.
func (r *Runner) grantedObjects(g granting, node *pg_query.Node) (objects []schema.Owned, err error) {
	name := node.GetString_().GetSval()
	var object schema.Owned
	switch {
	case g.Targtype == pg_query.GrantTargetType_ACL_TARGET_ALL_IN_SCHEMA:
		namespace, err := r.LookupSchema(name, lock.AccessShare)
		if err != nil {
			return nil, err
		}
		for _, member := range r.MembersIn(name) {
			if member.Class() == g.class && g.Objtype != pg_query.ObjectType_OBJECT_PROCEDURE {
				objects = append(objects, member)
			}
		}
		return objects, r.Rights().Require(namespace, schema.Usage)
	case define.NamesMember(g.Objtype):
		object, err = r.LookupMember(g.Objtype, node)
	case g.class == schema.DatabaseClass:
		object, err = r.FindDatabase(name)
	case g.class == schema.SchemaClass && pgcatalog.IsSystemSchema(name):
		return nil, g.checkOnSystem(name)
	case g.class == schema.SchemaClass:
		object, err = r.LookupSchema(name, lock.AccessShare)
	case g.class == schema.RelationClass, g.class == schema.SequenceClass:
		relation, err := r.Binder.Catalog.Lookup(sqlfront.RelationName(node.GetRangeVar()))
		switch {
		case err != nil:
			return nil, err
		case relation.Kind == schema.Composite:
			return nil, define.RequireKind(relation, schema.Managed)
		case auth.IsSystem(relation):
			return nil, pgerr.Unsupported("changing the privileges on %s, which belongs to the system,", relation.Name)
		case g.class == schema.SequenceClass:
			return []schema.Owned{relation}, define.RequireKind(relation, schema.Sequence)
		}
		object = relation
	default:
		err = pgerr.Unsupported("a privilege on a built-in %s", strings.ToLower(sqlfront.ObjectWord(g.Objtype)))
	}
	return []schema.Owned{object}, err
}

// checkOnSystem lets pass a grant of USAGE on a system schema, which everyone has already.
func (g granting) checkOnSystem(namespace string) error {
	if g.IsGrant && !g.GrantOption && g.privileges == schema.Usage {
		return nil
	}
	return pgerr.Unsupported("changing the privileges on %s, which belongs to the system,", namespace)
}

func (r *Runner) grantOn(g granting, object schema.Owned) error {
	wanted, err := g.on(object.Class())
	if err != nil {
		return err
	}
	if table, ok := object.(*schema.Table); ok && (g.columns != nil || !g.IsGrant) {
		if err := r.grantOnColumns(g, table, wanted); err != nil || wanted == 0 {
			return err
		}
	}
	grantor, grantable := r.Rights().Grantor(object, wanted)
	if grantable == 0 {
		if err := r.Rights().Require(object, auth.All(object.Class())); err != nil {
			return err
		}
	}
	if grantable == 0 || grantable != wanted && g.privileges != 0 {
		r.Notify(pgerr.Warning, g.shortfall(object, grantable == 0))
	}
	if grantable == 0 {
		return nil
	}
	return r.change(object.ID(), func(object schema.Owned) (schema.Owned, error) {
		acl, err := g.apply(auth.EffectiveACL(object), object.Owner(), grantor, grantable)
		return object.WithOwnership(schema.Ownership{OwnedBy: object.Owner(), ACL: acl}), err
	})
}

func (g granting) shortfall(object schema.Owned, total bool) *pgerr.Error {
	amount := "not all"
	if total {
		amount = "no"
	}
	if g.IsGrant {
		return pgerr.New(pgerr.PrivilegeNotGranted, `%s privileges were granted for "%s"`, amount, object.Path().Name)
	}
	return pgerr.New(pgerr.PrivilegeNotRevoked, `%s privileges could be revoked for "%s"`, amount, object.Path().Name)
}
