package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/server/backend"
)

const (
	// loginTimeout ends a login that no request has used.
	loginTimeout = 12 * time.Hour
	// recheckInterval is how soon a changed password or a dropped role stops what its login is running.
	recheckInterval = time.Second
	// maxLoginsPerRole bounds the logins of tabs that were closed. Past it, the least recently used ends.
	maxLoginsPerRole = 256
	maxLoginBytes    = 16 << 10
)

var errLoginEnded = pgerr.New(pgerr.InvalidAuthorizationSpecification, "the login has ended").WithHint("Log in again.")

// login is somebody who has proved to be a role.
type login struct {
	token, user string
	// account is as it was then.
	account backend.Account
	// ctx ends when the login does, and with it the login's sessions and uploads.
	ctx context.Context
	end context.CancelCauseFunc

	mu       sync.Mutex
	requests int
	lastUsed time.Time
}

// use keeps the login from timing out, until done is called.
func (l *login) use() (done func()) {
	count := func(change int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.requests, l.lastUsed = l.requests+change, time.Now()
	}
	count(1)
	return func() { count(-1) }
}

func (l *login) unusedFor() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.requests > 0 {
		return 0
	}
	return time.Since(l.lastUsed)
}

type logins struct {
	mu      sync.Mutex
	byToken map[string]*login
	// watch is set while there are logins.
	watch *time.Timer
}

func (all *logins) find(token string) *login {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.byToken[token]
}

func (all *logins) endAll() {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, l := range all.byToken {
		l.end(backend.ErrTerminated)
	}
	clear(all.byToken)
}

func (c *Console) addLogin(l *login) {
	all := &c.logins
	all.mu.Lock()
	defer all.mu.Unlock()
	var ofRole []*login
	for _, other := range all.byToken {
		if other.account.Role == l.account.Role {
			ofRole = append(ofRole, other)
		}
	}
	if len(ofRole) >= maxLoginsPerRole {
		stalest := slices.MaxFunc(ofRole, func(a, b *login) int { return cmp.Compare(a.unusedFor(), b.unusedFor()) })
		stalest.end(errLoginEnded)
		delete(all.byToken, stalest.token)
	}
	if all.byToken[l.token] = l; all.watch == nil {
		all.watch = time.AfterFunc(recheckInterval, c.sweepLogins)
	}
}

// sweepLogins forgets the logins that no longer hold, and runs again while any are left.
func (c *Console) sweepLogins() {
	all := &c.logins
	all.mu.Lock()
	defer all.mu.Unlock()
	for token, l := range all.byToken {
		if !c.holds(l) {
			delete(all.byToken, token)
		}
	}
	if all.watch = nil; len(all.byToken) > 0 {
		all.watch = time.AfterFunc(recheckInterval, c.sweepLogins)
	}
}

// holds reports whether a login goes on. It ends one that has timed out, or whose account is not as it was.
func (c *Console) holds(l *login) bool {
	now := c.Handler.Account(l.user)
	if now.Role != l.account.Role || now.Verifier != l.account.Verifier || now.Expired || now.Passwordless && !now.Open || l.unusedFor() > loginTimeout {
		l.end(errLoginEnded)
	}
	return l.ctx.Err() == nil
}

// admits reports whether a request may act as a login. One that needed no password is of no use from where one is needed.
func (c *Console) admits(r *http.Request, l *login) bool {
	return c.holds(l) && (!l.account.Passwordless || c.Gate.Waives(r, l.account))
}

type credentials struct {
	// User is empty to ask for the first role, if that needs no password.
	User     string `json:"user"`
	Password string `json:"password"`
}

// grant is empty if the page asked to do without a password, and may not.
type grant struct {
	Token       string `json:"token,omitempty"`
	User        string `json:"user,omitempty"`
	HasPassword bool   `json:"hasPassword,omitempty"`
}

func (c *Console) logIn(w http.ResponseWriter, r *http.Request) {
	given, err := readJSON[credentials](r, maxLoginBytes)
	if err != nil {
		refuse(w, statusFor(err), err)
		return
	}
	if given.User == "" {
		if given.User = c.FirstRole(); !c.Gate.Waives(r, c.Handler.Account(given.User)) {
			answer(w, http.StatusOK, grant{})
			return
		}
	}
	account, err := c.Gate.Login(r, given.User, given.Password)
	if err != nil {
		c.Log.Info().Err(err).Str("client", r.RemoteAddr).Msg("console login failed")
		refuse(w, http.StatusUnauthorized, err)
		return
	}
	l := &login{token: rand.Text(), user: given.User, account: account, lastUsed: time.Now()}
	l.ctx, l.end = context.WithCancelCause(context.Background())
	// Opening a session applies the rest of the rules: LOGIN, CONNECT and the limits on connections.
	s, err := c.open(r, l, "")
	if err != nil {
		l.end(errLoginEnded)
		refuse(w, statusFor(err), err)
		return
	}
	s.release()
	c.addLogin(l)
	answer(w, http.StatusOK, grant{l.token, l.user, !account.Passwordless})
}

func (c *Console) logOut(w http.ResponseWriter, _ *http.Request, who *login) error {
	who.end(errLoginEnded)
	w.WriteHeader(http.StatusNoContent)
	return nil
}
