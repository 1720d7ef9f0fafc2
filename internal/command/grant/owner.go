package grant

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// LookupNewOwner returns the role that a new schema or database is made for. With nil, that is the current one.
func (r *Runner) LookupNewOwner(spec *pg_query.RoleSpec) (*schema.Role, error) {
	if spec == nil {
		return r.CurrentRole()
	}
	owner, err := r.lookupRole(spec)
	if err != nil {
		return nil, err
	}
	return owner, r.Rights().RequireBecome(owner)
}

// RequireCreateDB refuses a role without the attribute CREATEDB.
func (r *Runner) RequireCreateDB(verb string) error {
	if rights := r.Rights(); !rights.Superuser && !rights.CreateDB {
		return auth.Denied("permission denied to %s database", verb)
	}
	return nil
}

// change locks an object, letting writers carry on, and gives it another owner or other grants.
func (r *Runner) change(oid types.OID, edit func(schema.Owned) (schema.Owned, error)) error {
	if err := r.Lock(oid, lock.ShareUpdateExclusive); err != nil {
		return err
	}
	object, err := edit(r.Catalog().Object(oid).(schema.Owned))
	if err == nil {
		r.Define(object)
	}
	return err
}

// AlterOwner is ALTER ... OWNER TO.
func (r *Runner) AlterOwner(stmt *pg_query.AlterOwnerStmt) (err error) {
	var object schema.Owned
	switch name := stmt.Object.GetString_().GetSval(); stmt.ObjectType {
	case pg_query.ObjectType_OBJECT_SCHEMA:
		object, err = r.LookupSchema(name, lock.AccessShare)
	case pg_query.ObjectType_OBJECT_DATABASE:
		object, err = r.FindDatabase(name)
	case pg_query.ObjectType_OBJECT_TYPE, pg_query.ObjectType_OBJECT_DOMAIN, pg_query.ObjectType_OBJECT_COLLATION,
		pg_query.ObjectType_OBJECT_FUNCTION, pg_query.ObjectType_OBJECT_ROUTINE:
		object, err = r.LookupMember(stmt.ObjectType, stmt.Object)
	default:
		err = pgerr.Unsupported("ALTER %s", sqlfront.ObjectWord(stmt.ObjectType))
	}
	if err != nil {
		return err
	}
	return r.SetOwner(object, stmt.Newowner)
}

// SetOwner is OWNER TO.
func (r *Runner) SetOwner(object schema.Owned, spec *pg_query.RoleSpec) error {
	owner, err := r.lookupRole(spec)
	if err != nil || owner.OID == object.Owner() {
		return err
	}
	if isLinkedSequence(object) {
		return pgerr.New(pgerr.FeatureNotSupported, `cannot change owner of sequence "%s"`, object.Path().Name).WithDetail("It is linked to a table.")
	}
	return r.transfer(object, owner)
}

func isLinkedSequence(object schema.Owned) bool {
	table, ok := object.(*schema.Table)
	return ok && table.Sequence != nil && table.Sequence.OwnerTable != 0
}

// transfer gives an object, and with a table its sequences, to another role.
func (r *Runner) transfer(object schema.Owned, owner *schema.Role) error {
	if err := r.requireTransfer(object, owner); err != nil {
		return err
	}
	moved := []types.OID{object.ID()}
	for _, sequence := range r.OwnedSequences(object.ID()) {
		moved = append(moved, sequence.OID)
	}
	for _, oid := range moved {
		if err := r.change(oid, func(o schema.Owned) (schema.Owned, error) { return auth.Transfer(o, owner.OID), nil }); err != nil {
			return err
		}
	}
	return nil
}

// requireTransfer allows only what dropping the object, and creating it again for the new owner, could do.
func (r *Runner) requireTransfer(object schema.Owned, owner *schema.Role) error {
	rights := r.Rights()
	if err := rights.RequireOwner(object); err != nil || rights.Superuser {
		return err
	}
	if err := rights.RequireBecome(owner); err != nil {
		return err
	}
	switch object.Class() {
	case schema.DatabaseClass:
		return r.RequireCreateDB("change owner of")
	case schema.SubscriptionClass:
		return rights.RequireSuperuser("change the owner of a subscription")
	case schema.SchemaClass:
		return rights.Require(r.CurrentDatabase(), schema.Create)
	}
	if namespace := r.Catalog().Namespace(r.Database(), object.Path().Schema); !namespace.Temporary {
		return rights.As(owner.OID).Require(namespace, schema.Create)
	}
	return nil
}

// OwnedObjects returns the databases, and the schemas and relations of the current one.
func (r *Runner) OwnedObjects() (objects []schema.Owned) {
	for object := range r.Catalog().Objects() {
		if owned, ok := object.(schema.Owned); ok && (object.Path().Database == r.Database() || owned.Class() == schema.DatabaseClass) {
			objects = append(objects, owned)
		}
	}
	return objects
}

// LookupFormerOwners finds the roles of a REASSIGN OWNED or a DROP OWNED.
func (r *Runner) LookupFormerOwners(verb string, specs []*pg_query.Node) (oids []types.OID, _ error) {
	roles, err := r.lookupRoles(specs)
	if err != nil {
		return nil, err
	}
	for _, role := range roles {
		if !r.Rights().Inherits(role.OID) {
			return nil, auth.Denied("permission denied to %s objects", verb).WithDetail(`Only roles with the privileges of role "%s" may.`, role.Name)
		}
		if role.OID < schema.FirstUserOID {
			return nil, pgerr.New(pgerr.DependentObjectsStillExist,
				"cannot %s objects owned by role %s because they are required by the database system", verb, role.Name)
		}
		oids = append(oids, role.OID)
	}
	return oids, nil
}

// ReassignOwned is REASSIGN OWNED.
func (r *Runner) ReassignOwned(stmt *pg_query.ReassignOwnedStmt) error {
	former, err := r.LookupFormerOwners("reassign", stmt.Roles)
	if err != nil {
		return err
	}
	owner, err := r.lookupRole(stmt.Newrole)
	if err != nil {
		return err
	}
	for _, object := range r.OwnedObjects() {
		if slices.Contains(former, object.Owner()) && !isLinkedSequence(object) {
			if err := r.transfer(object, owner); err != nil {
				return err
			}
		}
	}
	return nil
}

// ForgetGrants takes a role out of an object's grants, if the current role could revoke them, and out of its default privileges.
func (r *Runner) ForgetGrants(object schema.Owned, role types.OID) error {
	if auth.IsMentioned(object, role) && object.Owner() != role && r.Rights().Owns(object) {
		err := r.change(object.ID(), func(o schema.Owned) (schema.Owned, error) {
			return auth.EachACL(o, o.Owner(), func(acl schema.ACL) schema.ACL { return auth.RevokeAll(acl, o.Owner(), role) }), nil
		})
		if err != nil {
			return err
		}
	}
	if isOtherDatabase := object.Class() == schema.DatabaseClass && object.ID() != r.Database(); isOtherDatabase || !hasDefaultsOf(object, role) {
		return nil
	}
	return r.changeDefaults(object.ID(), func(defaults []schema.DefaultACL) ([]schema.DefaultACL, error) {
		for i, d := range defaults {
			defaults[i].ACL = auth.RevokeAll(d.ACL, d.Role, role)
		}
		return slices.DeleteFunc(defaults, func(d schema.DefaultACL) bool { return d.Role == role }), nil
	})
}

func hasDefaultsOf(holder schema.Object, role types.OID) bool {
	return slices.ContainsFunc(schema.DefaultsOf(holder), func(d schema.DefaultACL) bool { return d.Role == role || auth.Mentions(d.ACL, role) })
}

// dependentsOfRole describes what, in any database, keeps a role from being dropped.
func (r *Runner) dependentsOfRole(role types.OID) (dependents []string) {
	for object := range r.Catalog().Objects() {
		switch object := object.(type) {
		case *schema.Role:
			if slices.ContainsFunc(object.MemberOf, func(m schema.Membership) bool { return m.Grantor == role }) {
				dependents = append(dependents, "privileges for membership of role "+object.Name)
			}
		case schema.Owned:
			what := auth.Describe(object)
			if database := object.Path().Database; database != 0 && database != r.Database() {
				what = "an object in database " + r.Catalog().Object(database).Path().Name
			}
			switch {
			case object.Owner() == role:
				dependents = append(dependents, "owner of "+what)
			case auth.IsMentioned(object, role):
				dependents = append(dependents, "privileges for "+what)
			case hasDefaultsOf(object, role):
				dependents = append(dependents, "default privileges in "+what)
			}
		}
	}
	return slices.Compact(dependents)
}
