package settings

import (
	"maps"
	"strings"
	"sync"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Session holds one connection's parameters. It is safe for concurrent use, since a query's workers may call set_config.
type Session struct {
	mu     sync.Mutex
	system *System
	// startup holds the startup packet's values, and an empty one for each of the user's own
	// parameters ever set. RESET returns to these.
	startup layer
	state   State
}

// State is what a rollback restores.
type State struct {
	session, local layer
	// values is the fold of all layers over base. It is nil once a layer has changed.
	base, values *Values
}

// NewSession returns the parameters of a new connection, given those of its startup packet.
func (s *System) NewSession(user string, startup map[string]string) (*Session, error) {
	initial := layer{SessionAuthorization: {text: user}}
	for name, input := range startup {
		key, p, err := settable(name)
		if err != nil {
			return nil, err
		}
		if p.scope == perTransaction {
			key = defaultPrefix + key
		}
		v, err := p.kind.parse(p.name, input)
		if err != nil {
			return nil, err
		}
		initial[key] = v
	}
	return &Session{system: s, startup: initial}, nil
}

// Values returns the current values. It returns the same pointer for as long as nothing changes.
func (s *Session) Values() *Values {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.values()
}

func (s *Session) values() *Values {
	if base := s.system.Values(); s.state.values == nil || s.state.base != base {
		values := base.with(s.startup, s.state.session)
		s.state.base, s.state.values = base, values.with(values.modes(defaultPrefix), s.state.local)
	}
	return s.state.values
}

// modes returns the current transaction's modes, or with defaultPrefix those that a new one would have.
func (v *Values) modes(prefix string) layer {
	modes := layer{}
	for _, key := range []string{TransactionIsolation, TransactionReadOnly, TransactionDeferrable} {
		mode, err := definitions()[key].kind.parse(key, v.text(prefix+key))
		if err != nil {
			panic(err) // each mode is of the same kind as its default
		}
		modes[key] = mode
	}
	return modes
}

// Set is SET, or with local SET LOCAL.
func (s *Session) Set(name, input string, local bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.set(name, input, local)
}

func (s *Session) set(name, input string, local bool) error {
	key, p, err := changeable(name)
	if err != nil {
		return err
	}
	if p.cumulative {
		input = s.values().text(key) + "," + input
	}
	v, err := p.kind.parse(p.name, input)
	if err != nil {
		return err
	}
	if err := s.values().checkRoom(key, v.text); err != nil {
		return err
	}
	if _, known := s.values().lookup(key); !known {
		s.startup = s.startup.with(key, value{})
	}
	s.holdMode(key)
	s.put(key, v, local || p.scope == perTransaction)
	return nil
}

// changeable is settable, for a session that has started.
func changeable(name string) (string, parameter, error) {
	key, p, err := settable(name)
	if err == nil && p.scope == atConnection {
		err = pgerr.New(pgerr.CantChangeRuntimeParam, "parameter %q cannot be set after connection start", p.name)
	}
	return key, p, err
}

// These bound a session's parameters, which lie outside the memory budget and are copied at each change.
const (
	maxParameters = 1000
	maxTotalBytes = 1 << 20
)

func (v *Values) checkRoom(key, text string) error {
	count, bytes := 1, len(key)+len(text)
	for other, value := range v.changed {
		if other != key {
			count, bytes = count+1, bytes+len(other)+len(value.text)
		}
	}
	if count > maxParameters || bytes > maxTotalBytes {
		return pgerr.New(pgerr.ProgramLimitExceeded, "a session can have at most %d parameters, of %d bytes in all", maxParameters, maxTotalBytes)
	}
	return nil
}

func (s *Session) put(key string, v value, local bool) {
	if local {
		s.change(s.state.session, s.state.local.with(key, v))
	} else {
		s.change(s.state.session.with(key, v), s.state.local.without(key))
	}
}

// Reset is RESET, or with local SET LOCAL ... TO DEFAULT.
func (s *Session) Reset(name string, local bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	key, p, err := changeable(name)
	switch {
	case err != nil:
		return err
	case p.scope == perTransaction:
		return pgerr.New(pgerr.FeatureNotSupported, "parameter %q cannot be reset", p.name)
	case local:
		return s.set(name, s.system.Values().with(s.startup).text(key), true)
	}
	s.holdMode(key)
	s.change(s.state.session.without(key), s.state.local.without(key))
	return nil
}

// ResetAll is RESET ALL. It leaves the current transaction's modes alone, and who the session is.
func (s *Session) ResetAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	local := s.values().modes("")
	maps.Copy(local, s.state.local.identity())
	s.change(s.state.session.identity(), local)
}

// KeepModes gives a transaction that has just begun the modes of an earlier one.
func (s *Session) KeepModes(earlier *Values) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.change(s.state.session, earlier.modes(""))
}

// holdMode is called before key changes. If key is the default of a transaction mode, it pins
// the current transaction to the mode that it started with.
func (s *Session) holdMode(key string) {
	mode, isDefault := strings.CutPrefix(key, defaultPrefix)
	if _, held := s.state.local[mode]; isDefault && !held && definitions()[mode].scope == perTransaction {
		s.change(s.state.session, s.state.local.with(mode, s.values().modes(defaultPrefix)[mode]))
	}
}

func (s *Session) change(session, local layer) { s.state = State{session: session, local: local} }

// Mark returns the state to give [Session.Restore]. Take one where a transaction or savepoint starts.
func (s *Session) Mark() State {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

// Restore undoes every change since the mark.
func (s *Session) Restore(mark State) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.values == nil || s.state.values != mark.values {
		s.change(mark.session, mark.local)
	}
}

// EndTransaction drops what SET LOCAL and SET TRANSACTION did.
func (s *Session) EndTransaction() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.state.local) > 0 {
		s.change(s.state.session, nil)
	}
}
