package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/server/backend"
)

// A tab can vanish without a word, so its session always times out: after these, unless its settings say otherwise.
const (
	idleTimeout              = time.Hour
	idleInTransactionTimeout = 15 * time.Minute
)

// session is one of the engine's, which requests use in turn.
type session struct {
	backend.Session
	login *login
	// tab is empty for a session that serves one request.
	tab string

	// ctx ends when the session must, and closed is closed once it has.
	ctx    context.Context
	end    context.CancelCauseFunc
	closed chan struct{}

	// turn is full while somebody uses the engine's session, and these fields.
	turn          chan struct{}
	client        client
	firstSettings *settings.Values
	idle          *time.Timer

	canceler backend.Canceler

	mu sync.Mutex
	// blockEnded is nil outside a transaction block, and is closed at the end of one.
	blockEnded chan struct{}
}

// cause is that of [backend.Login].
func (s *session) cause() error {
	if cause := context.Cause(s.ctx); !errors.Is(cause, errTabClosed) && !errors.Is(cause, errLoginEnded) {
		return cause
	}
	return nil
}

func (s *session) stopWaiting() {
	if s.idle != nil {
		s.idle.Stop()
	}
}

// release ends a request's turn.
func (s *session) release() {
	s.client = client{}
	if s.tab == "" {
		s.end(errTabClosed)
		<-s.turn
		<-s.closed // the next request may need its place among the connections
		return
	}
	s.noteBlock()
	timeout, cause := backend.Patience(s.Session)
	fallback := idleTimeout
	if s.Status() != backend.Idle {
		fallback = idleInTransactionTimeout
	}
	s.idle = time.AfterFunc(cmp.Or(timeout, fallback), func() { s.end(cause) })
	<-s.turn
}

func (s *session) noteBlock() {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch inBlock := s.Status() != backend.Idle; {
	case inBlock && s.blockEnded == nil:
		s.blockEnded = make(chan struct{})
	case !inBlock && s.blockEnded != nil:
		close(s.blockEnded)
		s.blockEnded = nil
	}
}

// openBlock returns nil outside a transaction block, and otherwise what is closed at its end.
func (s *session) openBlock() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.blockEnded
}

// work answers a request with the events of a job, between two that give the state of its session.
// The job's context ends when the client goes away, the session ends, or somebody cancels.
func (c *Console) work(w http.ResponseWriter, r *http.Request, who *login, job func(context.Context, *session, *events) error) error {
	s, err := c.acquire(r, who)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	defer context.AfterFunc(r.Context(), cancel)()
	s.canceler.Begin(cancel)
	out := newEvents(ctx, w)
	defer out.close()
	s.client.notify = out.notice
	out.send(event{Session: s.state()})

	err = task.Do(func() error { return job(ctx, s, out) })
	s.canceler.End()
	if panicked, ok := errors.AsType[*pgerr.Panic](err); ok {
		c.Log.Error().Err(err).Bytes("trace", panicked.Stack).Msg("console request failed")
	} else if err != nil && isOurFault(pgerr.From(err).Code) {
		c.Log.Error().Err(err).Msg("console request failed")
	}
	last := event{Session: s.state(), End: true}
	if err != nil {
		last.Error = reportOf(err)
	}
	s.release()
	out.send(last)
	return nil
}

// exchange makes some calls, and ends them as the protocol's Sync does: with a commit, unless a block is open or one has failed.
func (s *session) exchange(ctx context.Context, calls func() error) error {
	err := task.Do(func() error {
		if err := calls(); err != nil {
			return err
		}
		return s.Sync(ctx)
	})
	if err != nil {
		s.Fail(err)
	}
	return err
}

// exec runs one statement whose rows, if it has any, the client is ready for.
func (s *session) exec(ctx context.Context, sql string) error {
	return s.exchange(ctx, func() error {
		defer s.ClosePortal("")
		_, err := s.bind(ctx, sql)
		if err == nil {
			_, err = s.Execute(ctx, "", 0)
		}
		return err
	})
}

// bind makes the unnamed portal of one statement, and returns its columns, which are nil if it gives no rows.
func (s *session) bind(ctx context.Context, sql string) ([]backend.Column, error) {
	defer s.CloseStatement("")
	if err := s.Prepare(ctx, "", sql, nil); err != nil {
		return nil, err
	}
	if parameters, _, err := s.DescribeStatement(""); err == nil && len(parameters) > 0 {
		return nil, pgerr.New(pgerr.UndefinedParameter, "there is no parameter $1").WithHint("Write the value in its place, or use PREPARE and EXECUTE.")
	}
	if err := s.Bind(ctx, "", "", nil, nil); err != nil {
		return nil, err
	}
	return s.DescribePortal("")
}

// sessionState is what the page shows of a session. It is empty for one that has ended.
type sessionState struct {
	Process int32 `json:"process,omitempty"`
	// Transaction is "open" or "failed" within a block.
	Transaction string `json:"transaction,omitempty"`
	// Settings has those that are not as they were at the start.
	Settings map[string]string `json:"settings,omitempty"`
}

func (s *session) state() *sessionState {
	if s.ctx.Err() != nil {
		return &sessionState{}
	}
	state := &sessionState{s.ProcessID(), map[backend.Status]string{backend.InBlock: "open", backend.Failed: "failed"}[s.Status()], map[string]string{}}
	now := s.Settings()
	if now == s.firstSettings {
		return state
	}
	names := []string{settings.Role, settings.SessionAuthorization}
	for _, setting := range now.All() {
		if setting.Context != "internal" {
			names = append(names, setting.Name)
		}
	}
	for _, name := range names {
		first, _ := s.firstSettings.Get(name) // each of them exists
		if value, _ := now.Get(name); value != first {
			state.Settings[name] = value
		}
	}
	return state
}
