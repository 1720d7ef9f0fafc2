package console

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/server/web"
)

const (
	// maxSessionsPerRole keeps a role's forgotten tabs from using up the server's connections.
	maxSessionsPerRole = 32
	maxTabBytes        = 64
	// busyPatience lets a request wait for one that its tab has just given up.
	busyPatience = 5 * time.Second
	// watchInterval keeps a proxy from taking a watch for dead.
	watchInterval = 15 * time.Second
)

var (
	errTabClosed = pgerr.New(pgerr.ConnectionFailure, "the session was closed")
	errTabLost   = pgerr.New(pgerr.ConnectionFailure, "the session's tab has gone away")
)

// sessions holds those that are open, or being opened or closed.
type sessions struct {
	mu  sync.Mutex
	all map[*session]bool
}

func (set *sessions) list() []*session {
	set.mu.Lock()
	defer set.mu.Unlock()
	return slices.Collect(maps.Keys(set.all))
}

func (set *sessions) ofTab(who *login, tab string) *session {
	for _, s := range set.list() {
		if tab != "" && s.tab == tab && s.login == who && s.ctx.Err() == nil {
			return s
		}
	}
	return nil
}

func (set *sessions) add(s *session) error {
	set.mu.Lock()
	defer set.mu.Unlock()
	ofRole := 0
	for other := range set.all {
		if s.tab != "" && other.tab == s.tab && other.login == s.login && other.ctx.Err() == nil {
			return errBusy
		}
		if other.tab != "" && other.login.account.Role == s.login.account.Role {
			ofRole++
		}
	}
	if s.tab != "" && ofRole >= maxSessionsPerRole {
		return pgerr.New(pgerr.TooManyConnections, `role "%s" has %d tabs of the console with a session`, s.login.user, ofRole).
			WithHint("Close some, or end their sessions under Activity.")
	}
	set.all[s] = true
	return nil
}

func (set *sessions) remove(s *session) {
	set.mu.Lock()
	defer set.mu.Unlock()
	delete(set.all, s)
}

var errBusy = pgerr.New(pgerr.ObjectInUse, "this tab's session is running another statement")

// acquire returns the session that a request names, which the caller must release.
// A page that counts on the state of a session names its process too, and then gets no other in its place.
func (c *Console) acquire(r *http.Request, who *login) (*session, error) {
	tab, process := r.URL.Query().Get("tab"), r.URL.Query().Get("process")
	if len(tab) > maxTabBytes {
		return nil, pgerr.New(pgerr.ProtocolViolation, "the name of the tab is too long")
	}
	if s := c.sessions.ofTab(who, tab); s != nil {
		select {
		case s.turn <- struct{}{}:
			if s.ctx.Err() == nil && (process == "" || process == strconv.Itoa(int(s.ProcessID()))) {
				s.stopWaiting()
				return s, nil
			}
			<-s.turn
		case <-s.closed:
		case <-time.After(busyPatience):
			return nil, errBusy
		}
	}
	if process != "" {
		return nil, pgerr.New(pgerr.ConnectionFailure, "this tab's session has ended, so nothing was run").
			WithDetail("It was idle for too long, or was terminated. Any open transaction was rolled back, and its settings and temporary tables are gone.").
			WithHint("Run again to begin a new session.")
	}
	return c.open(r, who, tab)
}

// open returns a new session, which the caller must release. Without a tab, that ends it.
func (c *Console) open(r *http.Request, who *login, tab string) (_ *session, err error) {
	s := &session{login: who, tab: tab, turn: make(chan struct{}, 1), closed: make(chan struct{})}
	s.turn <- struct{}{}
	s.ctx, s.end = context.WithCancelCause(who.ctx)
	if err := c.sessions.add(s); err != nil {
		s.end(err)
		return nil, err
	}
	context.AfterFunc(s.ctx, func() {
		s.turn <- struct{}{} // for good
		if s.Session != nil {
			s.stopWaiting()
			s.Close()
		}
		c.sessions.remove(s)
		close(s.closed)
	})
	described := web.Describe(r, who.user, who.account)
	described.Database, described.Settings = cmp.Or(r.URL.Query().Get("database"), "postgres"), map[string]string{"application_name": "winnow console"}
	described.Cancel, described.Terminate = s.canceler.Cancel, func() { s.end(backend.ErrTerminated) }
	described.Cause = s.cause
	if s.Session, err = c.Handler.Open(r.Context(), described, &s.client); err != nil {
		s.end(err)
		<-s.turn
		return nil, err
	}
	s.firstSettings = s.Settings()
	return s, nil
}

func (c *Console) cancel(w http.ResponseWriter, r *http.Request, who *login) error {
	if s := c.sessions.ofTab(who, r.URL.Query().Get("tab")); s != nil {
		s.canceler.Cancel()
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// watch answers for as long as a tab's transaction is open, and ends the session if the tab goes away first.
// A browser that is killed says nothing else, and its locks would keep others waiting.
func (c *Console) watch(w http.ResponseWriter, r *http.Request, who *login) error {
	var blockEnded <-chan struct{}
	s := c.sessions.ofTab(who, r.URL.Query().Get("tab"))
	if s != nil {
		blockEnded = s.openBlock()
	}
	if blockEnded == nil {
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
	out := newEvents(s.ctx, w)
	defer out.close()
	for {
		out.send(event{})
		select {
		case <-time.After(watchInterval):
		case <-r.Context().Done():
			s.end(errTabLost)
			return nil
		case <-blockEnded:
			return nil
		case <-s.closed:
			return nil
		}
	}
}

func (c *Console) closeTab(w http.ResponseWriter, r *http.Request, who *login) error {
	if s := c.sessions.ofTab(who, r.URL.Query().Get("tab")); s != nil {
		s.end(errTabClosed)
		<-s.closed
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}
