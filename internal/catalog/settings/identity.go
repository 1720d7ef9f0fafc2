package settings

import "github.com/winnowdb/winnow/internal/value/types"

// The parameters that say who a session is. Whoever sets one must first check that the session may,
// so they are fixed for [Session.Set].
const (
	SessionAuthorization = "session_authorization"
	Role                 = "role"
	isSuperuser          = "is_superuser"
	// NoRole is the value of Role while the session acts as its own user.
	NoRole = "none"
)

// Identity is a role as the parameters show it.
type Identity struct {
	OID       types.OID
	Name      string
	Superuser bool
}

// SetSessionUser is SET SESSION AUTHORIZATION, which also ends a SET ROLE.
func (s *Session) SetSessionUser(user Identity, local bool) {
	s.setIdentity(SessionAuthorization, value{text: user.Name, store: func(v *Values) { v.SessionRole = user.OID }}, local)
	s.SetRole(Identity{Name: NoRole, Superuser: user.Superuser}, local)
}

// SetRole is SET ROLE. For NoRole, the OID is zero.
func (s *Session) SetRole(role Identity, local bool) {
	s.setIdentity(Role, value{text: role.Name, store: func(v *Values) { v.Role = role.OID }}, local)
	shown := value{text: "off"}
	if role.Superuser {
		shown.text = "on"
	}
	s.setIdentity(isSuperuser, shown, local)
}

func (s *Session) setIdentity(key string, v value, local bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(key, v, local)
}

// identity returns the part of a layer that RESET ALL leaves alone.
func (l layer) identity() layer {
	kept := layer{}
	for _, key := range []string{SessionAuthorization, Role, isSuperuser} {
		if v, ok := l[key]; ok {
			kept[key] = v
		}
	}
	return kept
}

// Check refuses a value that a session could not start with.
func Check(name, input string) error {
	_, p, err := settable(name)
	if err == nil {
		_, err = p.kind.parse(p.name, input)
	}
	return err
}

// IsGuarded reports whether only a superuser may set a parameter.
func IsGuarded(name string) bool { return definitions()[Key(name)].guarded }
