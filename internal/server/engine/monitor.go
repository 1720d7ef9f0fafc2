package engine

import (
	"net/http"
	"strings"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/server/monitor"
)

// RouteMonitor adds the paths of metrics and health. The engine must have been opened with Config.Metrics.
func (e *Engine) RouteMonitor(routes *http.ServeMux) {
	e.metrics.Route(routes, e.db.Metastore().Check, e.log)
}

func (e *Engine) observe() monitor.State {
	state := monitor.State{MemoryUsed: e.memory.Used(), MemoryLimit: e.memory.Limit(), Merges: e.maintainer.Status()}
	state.Subscriptions = e.subscriber.Totals()
	for rows := range e.db.Newest().Tables.Values() {
		state.Stored = state.Stored.Plus(rows.Totals())
	}
	for _, a := range e.roster.list() {
		if state.Sessions++; a.State == activeState {
			state.ActiveSessions++
		}
	}
	return state
}

// maxLoggedStatement is how many bytes of a statement go into the log.
const maxLoggedStatement = 16 << 10

// account counts a statement, or a step of a portal, that has ended, and logs it if it was slow.
// The values of parameters are left out of the log, since they are data.
func (s *session) account(c command, resumed bool, began time.Time, tag string, err error) {
	// An EXECUTE is known by what it runs.
	if p := s.prepared[c.Node.GetExecuteStmt().GetName()]; p != nil && p.Node != nil && c.Node.GetExecuteStmt() != nil {
		c.Statement = p.Statement
	}
	kind, took := routeOf(c.Node).metric, time.Since(began)
	if resumed {
		kind = monitor.Fetch
	}
	s.engine.metrics.Statement(kind, took, err)
	s.countUsage(c, resumed, took, tag, err)
	if least := s.Settings().LogMinDuration; least < 0 || took < least {
		return
	}
	application, _ := s.Settings().Get("application_name") // it always exists
	line := s.engine.log.Warn().Float64("duration_ms", float64(took.Microseconds())/1000).Int32("pid", s.ProcessID()).
		Str("user", s.login.User).Str("database", s.login.Database).Str("application", application).
		Str("statement", shownText(strings.TrimSpace(c.Text()), maxLoggedStatement))
	if err != nil {
		line.Str("sqlstate", string(pgerr.From(err).Code))
	} else {
		line.Str("result", tag)
	}
	line.Msg("slow statement")
}
