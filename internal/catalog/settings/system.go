package settings

import (
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// System holds the values that ALTER SYSTEM gave. Unlike in PostgreSQL, a change needs no reload:
// each session sees it from its next statement. A System is safe for concurrent use.
type System struct {
	mu      sync.Mutex // held while altering
	altered layer
	values  atomic.Pointer[Values]
}

// NewSystem returns the built-in values overlaid with stored ones, as [System.Alter] saved them.
func NewSystem(stored map[string]string) (*System, error) {
	s := &System{altered: layer{}}
	for name, input := range stored {
		key, p, err := alterable(name)
		if err != nil {
			return nil, err
		}
		if s.altered[key], err = p.kind.parse(p.name, input); err != nil {
			return nil, err
		}
	}
	s.values.Store(Default().with(s.altered))
	return s, nil
}

// Values returns what a session that has set nothing would see. Background work uses it.
func (s *System) Values() *Values { return s.values.Load() }

// Save makes the whole set of altered values durable.
type Save func(altered map[string]string) error

// Alter sets one parameter, if save succeeds.
func (s *System) Alter(name, input string, save Save) error {
	key, p, err := alterable(name)
	if err != nil {
		return err
	}
	v, err := p.kind.parse(p.name, input)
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
	s.values.Store(Default().with(altered))
	return nil
}

func alterable(name string) (string, parameter, error) {
	key, p, err := settable(name)
	if _, defined := definitions()[key]; err == nil && !defined {
		err = unrecognized(name)
	}
	if err == nil && p.scope == perTransaction {
		err = pgerr.New(pgerr.CantChangeRuntimeParam, "parameter %q cannot be changed", p.name)
	}
	return key, p, err
}
