package engine

import (
	"context"
	"sync"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/table/sequence"
	"github.com/winnowdb/winnow/internal/table/txn"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/sqlfront"
)

// session implements backend.Session.
type session struct {
	engine       *Engine
	login        backend.Login
	client       backend.Client
	store        *txn.Session
	settings     *settings.Session
	random       function.Random
	sequences    sequence.History
	entry        rosterEntry
	tally        *usage.Tally
	stopwatch    stopwatch
	fingerprints fingerprints
	// firstRole is what RESET ROLE returns to.
	firstRole string
	// borrowedRoles counts the guises in force that have changed the role.
	borrowedRoles int
	// callers are the statements whose functions are running, one within another.
	callers []*statement

	// tx is nil between transactions.
	tx *transaction
	// namesMu is held to change prepared and portals, and by a worker that lists them.
	namesMu  sync.Mutex
	prepared map[string]*prepared
	portals  map[string]*portal
	// portalsMade numbers the portals, so that a rollback can tell which are newer than a savepoint.
	portalsMade int64
	footprints  footprints

	// Workers raise notices, and only the session's goroutine may talk to the client.
	noticeMu sync.Mutex
	notices  []notice

	// replicating says that the rows which it changes are a subscription's doing.
	replicating bool
}

type notice struct {
	severity pgerr.Severity
	content  *pgerr.Error
}

func (s *session) Query(ctx context.Context, sql string) error {
	s.CloseStatement("")
	s.ClosePortal("")
	statements, footprint, err := s.parse(sql)
	defer s.footprints.giveBack(footprint)
	if err != nil {
		return err
	}
	if len(statements) == 0 {
		s.client.Empty()
		return s.Sync(ctx)
	}
	for i, parsed := range statements {
		s.begin().severalStatements = len(statements) > 1
		began := time.Now()
		tag, err := s.runSimple(ctx, parsed)
		if err == nil && i == len(statements)-1 {
			// The client takes the last tag as the word that everything is committed.
			err = s.Sync(ctx)
		}
		if s.account(command{Statement: parsed}, false, began, tag, err); err != nil {
			return err
		}
		s.complete(tag)
	}
	return nil
}

func (s *session) runSimple(ctx context.Context, parsed sqlfront.Statement) (tag string, err error) {
	err = s.timed(ctx, func(ctx context.Context) error {
		r, err := s.start(ctx, command{Statement: parsed})
		if err != nil {
			return err
		}
		defer r.close()
		var sent int64
		if r.rows != nil {
			s.client.Describe(r.columns)
			sent, err = r.rows.read(ctx, allRows, s.sender(ctx, r, r.columns))
		}
		tag = r.tagFor(sent)
		return err
	})
	return tag, err
}

// timed runs one statement, or one step of a portal, under statement_timeout.
func (s *session) timed(ctx context.Context, work func(context.Context) error) error {
	if timeout := s.Settings().StatementTimeout; timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	err := context.Cause(ctx)
	if err == nil {
		err = work(ctx)
	}
	if ctx.Err() != nil && pgerr.Is(err, pgerr.QueryCanceled) {
		return context.Cause(ctx) // the statement knows only that it was stopped, not why
	}
	return err
}

func (s *session) Sync(ctx context.Context) error {
	defer s.showWaiting()
	if s.tx == nil || s.tx.inBlock {
		return nil
	}
	return s.commit(ctx)
}

func (s *session) Fail(cause error) {
	s.engine.metrics.Error(cause)
	s.countFailure(cause)
	defer s.showWaiting()
	s.sendNotices()
	switch {
	case s.tx == nil:
	case s.tx.inBlock:
		// Locks are given up now, and not when the client gets round to ROLLBACK.
		s.rollbackTo(len(s.tx.savepoints) - 1)
		s.tx.failed = true
	default:
		s.rollback()
	}
}

func (s *session) Status() backend.Status {
	switch {
	case s.tx == nil || !s.tx.inBlock:
		return backend.Idle
	case s.tx.failed:
		return backend.Failed
	}
	return backend.InBlock
}

func (s *session) Settings() *settings.Values { return s.settings.Values() }

func (s *session) ProcessID() int32 { return s.store.ProcessID }

func (s *session) Close() {
	defer s.delist()
	defer s.countEnd()
	defer s.footprints.held.Release()
	s.closePortals(func(*portal) bool { return true })
	if s.tx != nil {
		s.rollback()
	}
	if err := s.store.Close(); err != nil {
		s.engine.log.Error().Err(err).Msg("cannot drop a session's temporary tables")
	}
}

// notify is the session's pgerr.Notifier. It is safe for concurrent use.
func (s *session) notify(severity pgerr.Severity, content *pgerr.Error) {
	s.noticeMu.Lock()
	defer s.noticeMu.Unlock()
	s.notices = append(s.notices, notice{severity, content})
}

func (s *session) warn(code pgerr.Code, format string, args ...any) {
	s.notify(pgerr.Warning, pgerr.New(code, format, args...))
}

func (s *session) takeNotices() []notice {
	s.noticeMu.Lock()
	defer s.noticeMu.Unlock()
	notices := s.notices
	s.notices = nil
	return notices
}

func (s *session) sendNotices() {
	for _, n := range s.takeNotices() {
		if s.Settings().Shows(n.severity) {
			s.client.Notice(n.severity, n.content)
		}
	}
}

func (s *session) complete(tag string) {
	s.sendNotices()
	s.client.Complete(tag)
}
