package settings

import (
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// System holds the values that ALTER SYSTEM gave. Unlike in PostgreSQL, a change needs no reload:
// each session sees it from its next statement. A System is safe for concurrent use.
type System struct {
	mu      sync.Mutex // held while altering
	base    *Values
	altered layer
	values  atomic.Pointer[Values]
}

// Connections is how many sessions a server takes, and how many of those it keeps for superusers.
type Connections struct{ Max, Reserved int }

// NewSystem returns the built-in values overlaid with stored ones, as [System.Alter] saved them.
// One that is not valid must not keep the server from starting: it is left out, and passed to skip.
func NewSystem(stored map[string]string, connections Connections, skip func(error)) *System {
	s := &System{altered: layer{}, base: Default().with(layer{
		maxConnections: {text: strconv.Itoa(connections.Max)}, reservedConnections: {text: strconv.Itoa(connections.Reserved)},
	})}
	for name, input := range stored {
		if key, v, err := parseAltered(name, input); err != nil {
			skip(err)
		} else {
			s.altered[key] = v
		}
	}
	s.values.Store(s.base.with(s.altered))
	return s
}

func parseAltered(name, input string) (key string, v value, err error) {
	key, p, err := alterable(name)
	if err == nil {
		v, err = p.kind.parse(p.name, input)
	}
	return key, v, err
}

// Values returns what a session that has set nothing would see. Background work uses it.
func (s *System) Values() *Values { return s.values.Load() }

// Save makes the whole set of altered values durable.
type Save func(altered map[string]string) error

// Alter sets one parameter, if save succeeds.
func (s *System) Alter(name, input string, save Save) error {
	key, v, err := parseAltered(name, input)
	if err != nil {
		return err
	}
	return s.change(save, func(l layer) layer { return l.with(key, v) })
}

// Reset returns one parameter to its built-in value, if save succeeds.
func (s *System) Reset(name string, save Save) error {
	key, _, err := alterable(name)
	if err != nil {
		return err
	}
	return s.change(save, func(l layer) layer { return l.without(key) })
}

// ResetAll returns every parameter to its built-in value, if save succeeds.
func (s *System) ResetAll(save Save) error {
	return s.change(save, func(layer) layer { return nil })
}

func (s *System) change(save Save, edit func(layer) layer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	altered := edit(s.altered)
	stored := make(map[string]string, len(altered))
	for key, v := range altered {
		stored[key] = v.text
	}
	if err := save(stored); err != nil {
		return err
	}
	s.altered = altered
	s.values.Store(s.base.with(altered))
	return nil
}

func alterable(name string) (string, parameter, error) {
	if p := definitions()[Key(name)]; p.scope == serverWide {
		return Key(name), p, nil
	}
	key, p, err := settable(name)
	if _, defined := definitions()[key]; err == nil && !defined {
		err = unrecognized(name)
	}
	if err == nil && p.scope == perTransaction {
		err = pgerr.New(pgerr.CantChangeRuntimeParam, "parameter %q cannot be changed", p.name)
	}
	return key, p, err
}
