// Package lock makes transactions wait for each other.
//
// A lock covers a named resource in one of PostgreSQL's eight modes. A claim covers some rows of a resource, by id, with
// an [Intent]. A reservation is an exclusive hold on the hash of a key's value. A pledge is a hold on a number
// that all who give it the same value may share. All kinds of wait share one graph, and
// the request that would close a cycle in it fails at once with 40P01.
package lock

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Mode is the strength of a lock, numbered as the parser numbers it.
type Mode int

// The modes, weakest first.
const (
	AccessShare Mode = iota + 1
	RowShare
	RowExclusive
	ShareUpdateExclusive
	Share
	ShareRowExclusive
	Exclusive
	AccessExclusive
)

func (m Mode) conflicts(other Mode) bool {
	weaker, stronger := min(m, other), max(m, other)
	switch weaker {
	case AccessShare:
		return stronger == AccessExclusive
	case RowShare:
		return stronger >= Exclusive
	case RowExclusive:
		return stronger >= Share
	case Share:
		return stronger > Share
	}
	return true
}

// Resource is an object of the catalog, or with a Part something that belongs to it.
type Resource struct {
	Object uint32
	Part   string
}

// Patience says how long a request may wait. Zero is for ever.
type Patience time.Duration

// NoWait fails a request that cannot be granted at once.
const NoWait Patience = -1

// courtesy is how long a request lets an earlier, conflicting one go first. It keeps a stream of
// writers from starving DDL. Since it ends by itself, it cannot take part in a deadlock.
const courtesy = time.Second

// Manager holds the locks of one store. The zero value is ready.
type Manager struct {
	mu        sync.Mutex
	resources map[Resource]*entry
	// waiting has the owners that are asleep, by name.
	waiting map[int32]*Owner
}

type entry struct {
	holders map[*Owner]*holding
	queue   []*request
}

type holding struct {
	modes       []Mode
	claimed     claims
	successions []succession
	reserved    map[uint64]struct{}
	pledged     map[uint64]uint64
}

type request struct {
	name int32
	mode Mode
	done chan struct{}
}

// Owner holds locks for one transaction. It makes one request at a time.
type Owner struct {
	// Name stands for the owner in [Manager.Blockers]. It is set before the first request.
	// Owners that share one, other than zero, are a session's: they never wait for each other, and only one waits at a time.
	Name int32

	manager *Manager
	grants  []grant
	// blockers is set while the owner waits.
	blockers func() []*Owner
	// released is closed when the owner next gives something up.
	released chan struct{}
}

// grant is a mode, a succession, or some claims, reservations or pledges, that the owner did not hold before.
type grant struct {
	resource   Resource
	mode       Mode
	intent     Intent
	claimed    *roaring64.Bitmap
	succession bool
	reserved   []uint64
	pledged    []uint64
}

// NewOwner returns an owner that holds nothing.
func (m *Manager) NewOwner() *Owner { return &Owner{manager: m} }

// Lock waits until no other owner holds the resource in a conflicting mode, and takes it.
func (o *Owner) Lock(ctx context.Context, resource Resource, mode Mode, patience Patience) error {
	m := o.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	e := m.entry(resource)
	held := e.holders[o]
	if held != nil && slices.Contains(held.modes, mode) {
		return nil
	}
	defer m.forgetIfUnused(resource)
	if len(e.queue) > 0 || len(o.excluding(resource, mode)) > 0 {
		if err := o.awaitTurn(ctx, resource, mode, patience); err != nil {
			return err
		}
	}
	h := o.holding(resource)
	h.modes = append(h.modes, mode)
	o.grants = append(o.grants, grant{resource: resource, mode: mode})
	return nil
}

// excluding returns the other owners whose modes conflict with one.
func (o *Owner) excluding(resource Resource, mode Mode) []*Owner {
	return o.others(resource, func(h *holding) bool { return slices.ContainsFunc(h.modes, mode.conflicts) })
}

// awaitTurn queues a request until it can be granted.
func (o *Owner) awaitTurn(ctx context.Context, resource Resource, mode Mode, patience Patience) error {
	m := o.manager
	e := m.entry(resource)
	held := e.holders[o]
	earlier, mine := e.queue, &request{o.Name, mode, make(chan struct{})}
	e.queue = append(slices.Clip(e.queue), mine)
	defer func() {
		e.queue = slices.DeleteFunc(slices.Clone(e.queue), func(r *request) bool { return r == mine })
		close(mine.done)
	}()
	if i := slices.IndexFunc(earlier, func(r *request) bool { return r.mode.conflicts(mode) }); i >= 0 && held == nil && patience != NoWait {
		m.sleep(ctx, earlier[i].done, time.After(courtesy))
	}
	return o.wait(ctx, patience, nil, func() []*Owner { return o.excluding(resource, mode) })
}

// Mark returns a position for [Owner.ReleaseTo]. The position of a new owner is zero.
func (o *Owner) Mark() int {
	o.manager.mu.Lock()
	defer o.manager.mu.Unlock()
	return len(o.grants)
}

// ReleaseTo gives up everything taken since mark.
func (o *Owner) ReleaseTo(mark int) {
	m := o.manager
	m.mu.Lock()
	defer m.mu.Unlock()
	for len(o.grants) > mark {
		g := o.grants[len(o.grants)-1]
		o.grants = o.grants[:len(o.grants)-1]
		e := m.resources[g.resource]
		if e == nil || e.holders[o] == nil {
			continue
		}
		h := e.holders[o]
		if mark > 0 {
			h.undo(g)
		}
		if mark == 0 || len(h.modes)+len(h.successions)+len(h.reserved)+len(h.pledged) == 0 && h.claimed.isEmpty() {
			delete(e.holders, o)
			m.forgetIfUnused(g.resource)
		}
	}
	o.wakeWaiters()
}

func (o *Owner) wakeWaiters() {
	if o.released != nil {
		close(o.released)
		o.released = nil
	}
}

func (h *holding) undo(g grant) {
	if g.mode != 0 {
		h.modes = h.modes[:len(h.modes)-1]
	}
	if held := h.claimed[g.intent]; g.claimed != nil && held != nil {
		held.AndNot(g.claimed)
	}
	if g.succession {
		h.successions = h.successions[:len(h.successions)-1]
	}
	for _, hash := range g.reserved {
		delete(h.reserved, hash)
	}
	for _, number := range g.pledged {
		delete(h.pledged, number)
	}
}

// wait returns once blockers finds no one. It calls attempt, if there is one, before every look.
func (o *Owner) wait(ctx context.Context, patience Patience, attempt func(), blockers func() []*Owner) error {
	defer func() { o.blockers = nil }()
	o.blockers = blockers
	deadline := time.Now().Add(time.Duration(patience))
	for {
		if attempt != nil {
			attempt()
		}
		blocking := blockers()
		switch {
		case len(blocking) == 0:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case patience == NoWait:
			return pgerr.New(pgerr.LockNotAvailable, "could not obtain lock")
		case o.reachedFrom(blocking, map[*Owner]bool{}):
			return pgerr.New(pgerr.DeadlockDetected, "deadlock detected").
				WithDetail("This transaction would wait for one that is waiting for it.")
		}
		var timeout <-chan time.Time
		if patience > 0 {
			if time.Until(deadline) <= 0 {
				return pgerr.New(pgerr.LockNotAvailable, "canceling statement due to lock timeout")
			}
			timeout = time.After(time.Until(deadline))
		}
		if blocking[0].released == nil {
			blocking[0].released = make(chan struct{})
		}
		if o.manager.waiting == nil {
			o.manager.waiting = map[int32]*Owner{}
		}
		o.manager.waiting[o.Name] = o
		o.manager.sleep(ctx, blocking[0].released, timeout)
		delete(o.manager.waiting, o.Name)
	}
}

// Blockers returns, in order, the names of the owners that the named one is waiting for.
func (m *Manager) Blockers(name int32) (names []int32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if o := m.waiting[name]; o != nil {
		for _, other := range o.blockers() {
			names = append(names, other.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// sleep lets go of the mutex until one of the three happens.
func (m *Manager) sleep(ctx context.Context, wake <-chan struct{}, timeout <-chan time.Time) {
	m.mu.Unlock()
	defer m.mu.Lock()
	select {
	case <-ctx.Done():
	case <-wake:
	case <-timeout:
	}
}

func (o *Owner) reachedFrom(owners []*Owner, seen map[*Owner]bool) bool {
	for _, other := range owners {
		if o.isAlly(other) {
			return true
		}
		if waiter := o.manager.waiting[other.Name]; waiter != nil && waiter.isAlly(other) {
			other = waiter
		}
		if other.blockers != nil && !seen[other] {
			if seen[other] = true; o.reachedFrom(other.blockers(), seen) {
				return true
			}
		}
	}
	return false
}

func (o *Owner) isAlly(other *Owner) bool { return other == o || o.Name != 0 && other.Name == o.Name }

func (o *Owner) others(resource Resource, blocks func(*holding) bool) (owners []*Owner) {
	if e := o.manager.resources[resource]; e != nil {
		for other, h := range e.holders {
			if !o.isAlly(other) && blocks(h) {
				owners = append(owners, other)
			}
		}
	}
	return owners
}

func (o *Owner) holding(resource Resource) *holding {
	e := o.manager.entry(resource)
	if e.holders[o] == nil {
		e.holders[o] = &holding{}
	}
	return e.holders[o]
}

func (m *Manager) entry(resource Resource) *entry {
	if m.resources == nil {
		m.resources = map[Resource]*entry{}
	}
	if m.resources[resource] == nil {
		m.resources[resource] = &entry{holders: map[*Owner]*holding{}}
	}
	return m.resources[resource]
}

func (m *Manager) forgetIfUnused(resource Resource) {
	if e := m.resources[resource]; e != nil && len(e.holders)+len(e.queue) == 0 {
		delete(m.resources, resource)
	}
}
