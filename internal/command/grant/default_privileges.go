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

// AlterDefaultPrivileges is ALTER DEFAULT PRIVILEGES.
func (r *Runner) AlterDefaultPrivileges(stmt *pg_query.AlterDefaultPrivilegesStmt) error {
	options, err := readRoleOptions(stmt.Options)
	if err != nil {
		return err
	}
	g, err := r.readGranting(stmt.Action)
	if err != nil {
		return err
	}
	creators, err := r.lookupRoles(options.list("roles"))
	if err == nil && creators == nil {
		creators = make([]*schema.Role, 1)
		creators[0], err = r.CurrentRole()
	}
	if err != nil {
		return err
	}
	var holders []types.OID
	for _, name := range sqlfront.Names(options.list("schemas")) {
		namespace, err := r.LookupSchema(name, lock.AccessShare)
		if err != nil {
			return err
		}
		holders = append(holders, namespace.OID)
	}
	if holders == nil {
		holders = append(holders, r.Database())
	} else if g.class == schema.SchemaClass {
		return pgerr.New(pgerr.InvalidGrantOperation, "cannot use IN SCHEMA clause when using GRANT/REVOKE ON SCHEMAS")
	}
	for _, creator := range creators {
		if !r.Rights().Inherits(creator.OID) {
			return auth.Denied("permission denied to change default privileges")
		}
		for _, holder := range holders {
			if err := r.grantByDefault(g, holder, creator.OID); err != nil {
				return err
			}
		}
	}
	return nil
}

// grantByDefault changes the default privileges that a database or a schema has for a role's new objects.
func (r *Runner) grantByDefault(g granting, holder, creator types.OID) error {
	privileges, err := g.on(g.class)
	if err != nil {
		return err
	}
	return r.changeDefaults(holder, func(defaults []schema.DefaultACL) (_ []schema.DefaultACL, err error) {
		i := auth.FindDefault(defaults, creator, g.class)
		if i < 0 {
			i, defaults = len(defaults), append(defaults, schema.DefaultACL{OID: r.NewOID(), Role: creator, Class: g.class})
			defaults[i].ACL = r.unchangedDefault(holder, defaults[i])
		}
		defaults[i].ACL, err = g.apply(defaults[i].ACL, creator, creator, privileges)
		defaults[i].ACL = auth.Sorted(defaults[i].ACL)
		return defaults, err
	})
}

// unchangedDefault returns the ACL with which an entry of a database or a schema has no effect.
func (r *Runner) unchangedDefault(holder types.OID, entry schema.DefaultACL) schema.ACL {
	if holder == r.Database() {
		return auth.BuiltInACL(entry.Class, entry.Role)
	}
	return schema.ACL{}
}

// changeDefaults locks a database or a schema, and gives it what edit makes of a copy of its default privileges.
func (r *Runner) changeDefaults(holder types.OID, edit func([]schema.DefaultACL) ([]schema.DefaultACL, error)) error {
	if err := r.Lock(holder, lock.ShareUpdateExclusive); err != nil {
		return err
	}
	defaults, err := edit(slices.Clone(schema.DefaultsOf(r.Catalog().Object(holder))))
	if err != nil {
		return err
	}
	defaults = slices.DeleteFunc(defaults, func(d schema.DefaultACL) bool { return slices.Equal(d.ACL, r.unchangedDefault(holder, d)) })
	switch object := r.Catalog().Object(holder).(type) {
	case *schema.Database:
		changed := *object
		changed.Defaults = defaults
		r.Define(&changed)
	case *schema.Namespace:
		changed := *object
		changed.Defaults = defaults
		r.Define(&changed)
	}
	return nil
}
