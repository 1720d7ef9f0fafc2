package lock

import (
	"cmp"
	"slices"
)

// String returns the mode as pg_locks spells it.
func (m Mode) String() string {
	return [...]string{"", "AccessShare", "RowShare", "RowExclusive", "ShareUpdateExclusive", "Share", "ShareRowExclusive", "Exclusive", "AccessExclusive"}[m] + "Lock"
}

// Status is a lock that a session holds or waits for. A wait for rows or keys has no Resource.
type Status struct {
	Resource
	Name    int32
	Mode    Mode
	Granted bool
}

// List returns the locks of all owners that have a name, in a fixed order.
func (m *Manager) List() (all []Status) {
	m.mu.Lock()
	defer m.mu.Unlock()
	queued := map[int32]bool{}
	for resource, e := range m.resources {
		for owner, held := range e.holders {
			for _, mode := range held.modes {
				all = append(all, Status{resource, owner.Name, mode, true})
			}
		}
		for _, r := range e.queue {
			all, queued[r.name] = append(all, Status{resource, r.name, r.mode, false}), true
		}
	}
	for name := range m.waiting {
		if !queued[name] {
			all = append(all, Status{Name: name, Mode: Share})
		}
	}
	all = slices.DeleteFunc(all, func(s Status) bool { return s.Name == 0 })
	slices.SortFunc(all, func(a, b Status) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Object, b.Object), cmp.Compare(a.Part, b.Part), cmp.Compare(a.Mode, b.Mode))
	})
	return slices.Compact(all)
}
