package engine

import (
	"context"
	"errors"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Account implements backend.Handler.
func (e *Engine) Account(user string) backend.Account {
	account := backend.Account{Verifier: auth.Decoy(e.db.Metastore().ID(), user)}
	catalog := e.db.Catalog()
	if role, err := auth.FindRole(catalog, user); err == nil {
		account.Role, account.Passwordless = role.OID, role.Password == ""
		account.Open = catalog.Role(schema.BootstrapRole).Password == ""
		if !account.Passwordless {
			account.Verifier = role.Password
			account.Expired = role.ValidUntil != nil && *role.ValidUntil < types.TimestampFromTime(time.Now())
		}
	}
	return account
}

// Open implements backend.Handler.
func (e *Engine) Open(ctx context.Context, login backend.Login, client backend.Client) (backend.Session, error) {
	role := e.db.Catalog().Role(login.Role)
	if role == nil || !role.Login {
		return nil, pgerr.New(pgerr.InvalidAuthorizationSpecification, `role "%s" is not permitted to log in`, login.User)
	}
	s, err := e.openAs(ctx, role, login, client)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (e *Engine) openAs(ctx context.Context, role *schema.Role, login backend.Login, client backend.Client) (_ *session, err error) {
	s := &session{engine: e, login: login, client: client, prepared: map[string]*prepared{}, portals: map[string]*portal{}}
	s.footprints.held = e.memory.NewReservation()
	if s.store, err = e.db.Connect(ctx, login.Database, role.OID); err != nil {
		return nil, err
	}
	s.tally = e.activity.NewTally(s.store.Database())
	if err = s.startAs(role); err == nil {
		err = s.enlist(role)
	}
	if err != nil {
		return nil, errors.Join(err, s.store.Close())
	}
	s.flushCounts(usage.Database{Sessions: 1})
	return s, nil
}

// startAs gives a new session the settings of its database, then of its role, then of its startup packet.
func (s *session) startAs(role *schema.Role) (err error) {
	startup := map[string]string{settings.Role: settings.NoRole}
	for _, setting := range s.newestCatalog().Object(s.store.Database()).(*schema.Database).Settings {
		startup[settings.Key(setting.Name)] = setting.Value
	}
	for _, database := range []types.OID{0, s.store.Database()} {
		for _, setting := range role.Settings {
			if setting.Database == database {
				startup[settings.Key(setting.Name)] = setting.Value
			}
		}
	}
	// A stored value that is not valid, or a role that can no longer be taken, must not lock its user out.
	for name, value := range startup {
		if err := settings.Check(name, value); err != nil && name != settings.Role {
			s.engine.log.Warn().Err(err).Str("user", role.Name).Msg("a stored setting is left out")
			delete(startup, name)
		}
	}
	if _, err := s.roleToBecome(role.OID, startup[settings.Role]); err != nil {
		startup[settings.Role] = settings.NoRole
	}
	for name, value := range s.login.Settings {
		if err := s.rightsOf(role.OID).RequireSetting(name); err != nil {
			return err
		}
		startup[settings.Key(name)] = value
	}
	s.firstRole = startup[settings.Role]
	delete(startup, settings.Role)
	if s.settings, err = s.engine.settings.NewSession(role.Name, startup); err != nil {
		return err
	}
	s.settings.SetSessionUser(identityOf(role), false)
	return s.setRole(s.firstRole, false)
}

// FirstRole returns the name of the superuser that the data directory began with, and whether it has a password.
func (e *Engine) FirstRole() (name string, hasPassword bool) {
	role := e.db.Catalog().Role(schema.BootstrapRole)
	return role.Name, role.Password != ""
}

// SetFirstPassword lets the first role log in with a password. If it has that one already, it keeps its salt, as a decoy does.
func (e *Engine) SetFirstPassword(password string) (err error) {
	st, end := e.db.Background(context.Background(), e.settings.Values())
	defer end()
	role := *st.Catalog().Role(schema.BootstrapRole)
	if role.ValidUntil, role.Login = nil, true; !auth.Fits(role.Password, password) {
		if role.Password, err = auth.Verifier(password); err != nil {
			return err
		}
	}
	st.Define(&role)
	return st.CommitBackground()
}
