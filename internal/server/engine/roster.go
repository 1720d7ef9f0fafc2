package engine

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/command/pgcatalog"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/value/types"
)

// maxShownQuery is how many bytes of a statement other sessions can see.
const maxShownQuery = 1023

// rosterEntry is what other sessions can see of one.
type rosterEntry struct {
	mu    sync.Mutex
	shown pgcatalog.Activity
	// settings has the name of the application, which is looked up only when it is shown.
	settings *settings.Values
	ended    chan struct{}
}

// roster has an entry for each open session, by its process id.
type roster struct {
	mu     sync.Mutex
	all    map[int32]*rosterEntry
	lastID int32
	limits settings.Connections
}

const (
	// defaultMaxConnections bounds the memory that connections hold outside the budget.
	defaultMaxConnections = 1000
	// superuserReserve is PostgreSQL's.
	superuserReserve = 3
)

// connectionLimits leaves at least one place to the other roles.
func connectionLimits(most int) settings.Connections {
	most = cmp.Or(most, defaultMaxConnections)
	return settings.Connections{Max: most, Reserved: min(superuserReserve, most-1)}
}

// enlist numbers the session and shows it to others, unless the server or its role has as many as it may.
func (s *session) enlist(role *schema.Role) error {
	now := time.Now()
	s.entry.ended = make(chan struct{})
	s.entry.shown = pgcatalog.Activity{
		Role: role.OID, DatabaseOID: s.store.Database(), Database: s.login.Database, User: s.login.User, Client: s.login.Address, Server: s.login.ServerAddress,
		TLS: s.login.TLS, Connected: now, Cancel: s.login.Cancel, Terminate: s.login.Terminate, Ended: s.entry.ended,
	}
	s.showWaiting()
	r := &s.engine.roster
	r.mu.Lock()
	defer r.mu.Unlock()
	switch free, limit := r.limits.Max-len(r.all), int(role.ConnectionLimit); {
	case free <= 0:
		return pgerr.New(pgerr.TooManyConnections, "sorry, too many clients already").WithDetail("The limit is %d connections.", r.limits.Max)
	case role.Superuser:
	case free <= r.limits.Reserved:
		return pgerr.New(pgerr.TooManyConnections, "remaining connection slots are reserved for roles with the SUPERUSER attribute")
	case limit >= 0 && r.count(role.OID) >= limit:
		return pgerr.New(pgerr.TooManyConnections, `too many connections for role "%s"`, role.Name)
	}
	id := r.freeID()
	s.store.ProcessID, s.entry.shown.ProcessID, r.all[id] = id, id, &s.entry
	return nil
}

// freeID counts up from 1, and begins again at the end. The caller holds mu.
func (r *roster) freeID() int32 {
	for {
		if r.lastID = r.lastID%math.MaxInt32 + 1; r.all[r.lastID] == nil {
			return r.lastID
		}
	}
}

// count returns how many sessions a role has. The caller holds mu.
func (r *roster) count(role types.OID) (n int) {
	for _, entry := range r.all {
		if entry.shown.Role == role { // it never changes
			n++
		}
	}
	return n
}

func (s *session) delist() {
	r := &s.engine.roster
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.all, s.ProcessID())
	close(s.entry.ended)
}

// evict ends all the sessions of a database, or none if the current role may not end them all.
func (st *statement) evict(database types.OID) error {
	present := slices.DeleteFunc(st.session.Activities(), func(a pgcatalog.Activity) bool { return a.DatabaseOID != database })
	for _, a := range present {
		if !st.Rights().MaySignal(a.Role) {
			return pgerr.New(pgerr.InsufficientPrivilege, "permission denied to terminate process %d", a.ProcessID)
		}
	}
	for _, a := range present {
		a.Terminate()
	}
	return nil
}

const activeState = "active"

// showRunning tells other sessions that a statement has started.
func (s *session) showRunning(sql string) {
	s.showState(activeState, func(a *pgcatalog.Activity) { a.Query, a.QueryBegan = sql, a.StateChanged })
}

var waitingStates = map[backend.Status]string{
	backend.Idle: "idle", backend.InBlock: "idle in transaction", backend.Failed: "idle in transaction (aborted)",
}

// showWaiting tells other sessions that this one waits for its client.
func (s *session) showWaiting() { s.showState(waitingStates[s.Status()], func(*pgcatalog.Activity) {}) }

func (s *session) showState(state string, change func(*pgcatalog.Activity)) {
	s.entry.mu.Lock()
	defer s.entry.mu.Unlock()
	s.entry.settings = s.Settings()
	a := &s.entry.shown
	a.State, a.StateChanged, a.TransactionBegan = state, time.Now(), time.Time{}
	s.stopwatch.enter(state, a.StateChanged)
	if s.tx != nil {
		a.TransactionBegan = s.tx.began
	}
	change(a)
}

// Activities implements pgcatalog.Session.
func (s *session) Activities() []pgcatalog.Activity { return s.engine.roster.list() }

func (r *roster) list() (all []pgcatalog.Activity) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, entry := range r.all {
		entry.mu.Lock()
		shown, values := entry.shown, entry.settings
		entry.mu.Unlock()
		shown.Application, _ = values.Get("application_name") // it always exists
		shown.Query = shownText(shown.Query, maxShownQuery)
		all = append(all, shown)
	}
	slices.SortFunc(all, func(a, b pgcatalog.Activity) int { return cmp.Compare(a.ProcessID, b.ProcessID) })
	return all
}
