package subscriber

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/pgcatalog"
	"github.com/winnowdb/winnow/internal/command/publisher"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The pause before another attempt doubles while attempts get nowhere.
const (
	shortestPause = 50 * time.Millisecond
	longestPause  = 2 * time.Second
	// maxPenalty bounds what is added for the time that a failed copy took, which spares the publisher.
	maxPenalty = time.Minute
)

var (
	// errRestart ends an attempt that has not failed: there is something to copy, or the definition has changed.
	errRestart = errors.New("the subscription starts again")
	errHalted  = errors.New("the subscription's worker was stopped")
	errSignal  = pgerr.New(pgerr.AdminShutdown, "the subscription's worker was ended by an administrator's command")
)

// worker runs one subscription.
type worker struct {
	*Manager
	oid    types.OID
	status status

	// These are guarded by the manager's mutex. running is nil, or ends when the goroutine does.
	pauses  int
	running context.Context
	stop    context.CancelCauseFunc
	group   task.Group

	// These are the goroutine's. stale has, by the publisher's OID, why a table must be copied again.
	stale  map[uint32]string
	said   map[string]bool
	log    zerolog.Logger
	failed string
	// blocked says that the last review has failed, so that nothing is applied until one succeeds.
	blocked bool
	// astray says that the publisher's log has turned out to be another than was applied.
	astray bool
}

func (w *worker) start() {
	if w.running != nil && w.running.Err() == nil {
		return
	}
	w.halt()
	ctx, stop := context.WithCancelCause(context.Background())
	w.running, w.stop = ctx, stop
	w.stale, w.said, w.failed, w.blocked, w.astray = map[uint32]string{}, map[string]bool{}, "", false, false
	w.status.change(func(s *status) { s.State, s.behindSince = starting, time.Now() })
	w.group.Go(func() error {
		defer stop(nil)
		w.run(ctx)
		return nil
	})
}

func (w *worker) halt() {
	if w.running != nil {
		w.stop(errHalted)
		_ = w.group.Wait() // it reports its own errors
		w.running = nil
		w.status.change(func(s *status) { s.State = disabled })
	}
}

func (w *worker) run(ctx context.Context) {
	for pause := shortestPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		definition := w.DB.Catalog().Subscription(w.oid)
		if definition == nil || !definition.Enabled {
			return
		}
		w.log = w.Log.With().Str("subscription", definition.Name).Logger()
		f := &feed{worker: w}
		err := w.inSession(ctx, definition, func(ctx context.Context, local Session) error {
			f.keeper = keeper{ctx: ctx, local: local, definition: definition, note: w.warn}
			return f.run()
		})
		if f.progressed {
			pause = shortestPause
		}
		wait := pause
		if ctx.Err() == nil && !errors.Is(err, errRestart) {
			w.fail(err, f.copying)
			if !errors.Is(err, publisher.ErrRemote) {
				wait += min(f.copyTook, maxPenalty)
			}
			if f.disables(err) && w.disable(ctx, definition) {
				return
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait):
		}
	}
}

func (w *worker) inSession(ctx context.Context, definition *schema.Subscription, work func(context.Context, Session) error) error {
	catalog := w.DB.Catalog()
	owner := catalog.Role(definition.Owner())
	if owner == nil || !owner.Superuser {
		return pgerr.New(pgerr.InsufficientPrivilege, "the owner of a subscription must be a superuser").WithHint("Use ALTER SUBSCRIPTION ... OWNER TO.")
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	return task.Do(func() error {
		local, err := w.Open(ctx, owner, catalog.Object(definition.Database).Path().Name, func() { stop(errSignal) })
		if err != nil {
			return err
		}
		defer local.Close()
		w.status.change(func(s *status) { s.ProcessID = local.ProcessID() })
		defer w.status.change(func(s *status) { s.ProcessID, s.copied = 0, nil })
		err = work(ctx, local)
		return cmp.Or(context.Cause(ctx), err)
	})
}

// fail shows an error, and logs it unless it is the last one again.
func (w *worker) fail(err error, inCopy bool) {
	failure := pgerr.From(err)
	w.errors.Add(1)
	w.status.change(func(s *status) {
		s.State, s.Failure, s.FailedAt = failing, failure, time.Now()
		s.behindSince = cmp.Or(s.behindSince, s.FailedAt)
		s.CopyErrors, s.ApplyErrors = s.CopyErrors+types.BoolInt(inCopy), s.ApplyErrors+types.BoolInt(!inCopy)
	})
	if text := pgcatalog.WholeText(failure); text != w.failed {
		w.failed = text
		line := w.log.Error().Str("sqlstate", string(failure.Code)).Str("error", text)
		if panicked, ok := errors.AsType[*pgerr.Panic](err); ok {
			line.Bytes("trace", panicked.Stack)
		}
		line.Msg("a subscription has stopped")
	}
}

// recovered is called when all is going well.
func (w *worker) recovered() {
	if w.status.enter(following); w.failed != "" {
		w.failed = ""
		w.log.Info().Msg("a subscription is following again")
	}
}

// warn says once what has not stopped the subscription.
func (w *worker) warn(warning string) {
	if !w.said[warning] {
		w.said[warning] = true
		w.log.Warn().Msg(warning)
		w.status.change(func(s *status) { s.Warning = warning })
	}
}

// disable reports whether it could.
func (w *worker) disable(ctx context.Context, definition *schema.Subscription) bool {
	err := w.inSession(ctx, definition, func(ctx context.Context, local Session) error {
		k := keeper{ctx: ctx, local: local, definition: w.DB.Catalog().Subscription(w.oid)}
		if err := k.lock(); err != nil {
			return err
		}
		if err := k.change(func(s *schema.Subscription) { s.Enabled = false }); err != nil {
			return err
		}
		w.log.Warn().Msg("a subscription is disabled because of that error")
		return local.Commit(ctx)
	})
	return err == nil
}
