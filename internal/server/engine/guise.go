package engine

import (
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// guise is how a session runs what another role wrote: a materialized view's query, or a function's body.
type guise struct {
	// role, unless zero, is the current one meanwhile.
	role     types.OID
	settings []schema.Setting
}

// under runs work in a guise. Whatever parameters the work sets end with it.
func (s *session) under(g guise, work func() error) error {
	if g.role == 0 && len(g.settings) == 0 {
		return work()
	}
	defer s.settings.Restore(s.settings.Mark())
	if g.role != 0 {
		s.settings.SetRole(identityOf(s.rightsOf(g.role).Role), true)
		s.borrowedRoles++
		defer func() { s.borrowedRoles-- }()
	}
	for _, setting := range g.settings {
		if err := s.assign(setting.Name, setting.Value, true); err != nil {
			return err
		}
	}
	return work()
}

// requireOwnRole keeps what runs under another's role from returning to the session's, which may have more rights.
func (s *session) requireOwnRole(parameter string) error {
	if s.borrowedRoles > 0 {
		return auth.Denied(`cannot set parameter "%s" within security-definer function`, parameter)
	}
	return nil
}
