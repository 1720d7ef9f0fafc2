package engine

import (
	"cmp"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/command/filetable"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/optimizer"
)

var privilegeFor = [...]schema.Privileges{plan.Reads: schema.Select, plan.Inserts: schema.Insert, plan.Updates: schema.Update, plan.Deletes: schema.Delete}

// authorize refuses a query that uses a relation without the privilege. What a view names is used with its owner's rights,
// unless it is a security invoker.
func (st *statement) authorize(query *plan.Query) error {
	current := st.Rights()
	for _, oid := range query.Executes {
		if err := current.Require(st.catalog.Member(oid), schema.Execute); err != nil {
			return err
		}
	}
	for _, access := range query.Accesses {
		rights := current
		if access.View != nil && !access.View.View.SecurityInvoker {
			rights = current.OfOwner(access.View)
		}
		if access.Table.IsTransient() {
			if err := filetable.Authorize(rights, access.Table.Name); err != nil {
				return err
			}
		} else if err := requireAccess(rights, access); err != nil {
			return err
		}
		if err := st.refuseRestricted(access.Table); err != nil {
			return err
		}
	}
	return nil
}

func requireAccess(rights auth.Rights, access plan.Access) error {
	privilege := privilegeFor[access.Right]
	if access.Columns == nil || rights.Has(access.Table, privilege) {
		return rights.Require(access.Table, privilege)
	}
	return rights.RequireOnColumns(access.Table, access.Columns(), privilege)
}

// refuseRestricted applies restrict_nonsystem_relation_kind.
func (st *statement) refuseRestricted(table *schema.Table) error {
	switch values := st.Settings(); {
	case values.RestrictViews && table.Kind == schema.View && table.OID >= schema.FirstUserOID:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `access to non-system view "%s" is restricted`, table.Name)
	case values.RestrictForeignTables && table.Kind == schema.Foreign:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "access to non-system foreign table is restricted")
	}
	return nil
}

// conceal keeps an error from telling of rows that the role may not read. The detail of a broken constraint quotes them.
func (st *statement) conceal(query *plan.Query, err error) error {
	if err == nil {
		return nil
	}
	failure := pgerr.From(err)
	for _, access := range query.Accesses {
		if failure.Code[:2] == "23" && failure.Code != pgerr.ForeignKeyViolation && access.View == nil && !st.Rights().Has(access.Table, schema.Select) {
			return failure.WithDetail("")
		}
	}
	return err
}

func (s *session) newestCatalog() snapshot.Catalog {
	if s.tx == nil {
		return s.engine.db.Catalog()
	}
	return s.tx.NewestCatalog()
}

// rights returns those of the current role.
func (s *session) rights() auth.Rights {
	values := s.Settings()
	return s.rightsOf(cmp.Or(values.Role, values.SessionRole))
}

func (s *session) rightsOf(role types.OID) auth.Rights {
	return auth.Of(s.newestCatalog(), s.store.Database(), role)
}

func identityOf(role *schema.Role) settings.Identity {
	return settings.Identity{OID: role.OID, Name: role.Name, Superuser: role.Superuser}
}

// roleToBecome returns what SET ROLE makes of a session whose user is the given role.
func (s *session) roleToBecome(user types.OID, name string) (settings.Identity, error) {
	rights := s.rightsOf(user)
	if name == settings.NoRole {
		return settings.Identity{Name: name, Superuser: rights.Superuser}, nil
	}
	role, err := s.roleForSetting(name)
	if err != nil {
		return settings.Identity{}, err
	}
	if !rights.MayBecome(role.OID) {
		return settings.Identity{}, auth.Denied(`permission denied to set role "%s"`, name)
	}
	return identityOf(role), nil
}

func (s *session) roleForSetting(name string) (*schema.Role, error) {
	role, err := auth.FindRole(s.newestCatalog(), name)
	if err != nil {
		return nil, pgerr.New(pgerr.InvalidParameterValue, "%w", err)
	}
	return role, nil
}

func (s *session) setRole(name string, local bool) error {
	if err := s.requireOwnRole(settings.Role); err != nil {
		return err
	}
	role, err := s.roleToBecome(s.Settings().SessionRole, name)
	if err == nil {
		s.settings.SetRole(role, local)
	}
	return err
}

func (s *session) setSessionUser(name string, local bool) error {
	if err := s.requireOwnRole(settings.SessionAuthorization); err != nil {
		return err
	}
	user, err := s.roleForSetting(name)
	if err != nil {
		return err
	}
	if user.OID != s.login.Role && !s.rightsOf(s.login.Role).Superuser {
		return auth.Denied(`permission denied to set session authorization "%s"`, name)
	}
	s.settings.SetSessionUser(identityOf(user), local)
	return nil
}

// assign sets a parameter, if the session may.
func (s *session) assign(name, value string, local bool) error {
	switch settings.Key(name) {
	case settings.Role:
		return s.setRole(value, local)
	case settings.SessionAuthorization:
		return s.setSessionUser(value, local)
	case settings.DisabledRules:
		names, _ := types.SplitIdentifiers(value, ',')
		if err := optimizer.CheckRules(names); err != nil {
			return err
		}
	case settings.Seed:
		seed, err := settings.ParseSeed(value)
		if err == nil {
			s.random.Seed(seed)
		}
		return err
	}
	if err := s.rights().RequireSetting(name); err != nil {
		return err
	}
	return s.settings.Set(name, value, local)
}

// reset returns a parameter to what the session started with.
func (s *session) reset(name string, local bool) error {
	key := settings.Key(name)
	if key != settings.SessionAuthorization && key != settings.Role {
		if err := s.rights().RequireSetting(name); err != nil {
			return err
		}
		return s.settings.Reset(name, local)
	}
	if err := s.requireOwnRole(key); err != nil {
		return err
	}
	if key == settings.SessionAuthorization {
		s.settings.SetSessionUser(identityOf(s.rightsOf(s.login.Role).Role), local)
	}
	if s.setRole(s.firstRole, local) != nil {
		return s.setRole(settings.NoRole, local) // the first role has been revoked since
	}
	return nil
}
