package subscriber

import (
	"cmp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/winnowdb/winnow/internal/command/pgcatalog"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The states that pg_stat_subscription shows.
const (
	disabled  = "disabled"
	starting  = "starting"
	copying   = "copying"
	following = "following"
	failing   = "failing"
)

// status is what a worker shows of itself.
type status struct {
	mu sync.Mutex
	pgcatalog.Following
	copied map[types.OID]*atomic.Int64
	// behindSince is when the oldest change that may be waiting was made, or zero if none is.
	behindSince time.Time
}

func (s *status) change(edit func(*status)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(s)
}

// enter leaves a failure showing until something has succeeded.
func (s *status) enter(state string) {
	s.change(func(s *status) {
		if s.State != failing || state == following {
			s.State = state
		}
	})
}

func (s *status) read() pgcatalog.Following {
	s.mu.Lock()
	defer s.mu.Unlock()
	shown := s.Following
	if shown.State = cmp.Or(s.State, disabled); !s.behindSince.IsZero() {
		shown.Lag = time.Since(s.behindSince)
	}
	shown.Copying = map[types.OID]int64{}
	for table, rows := range s.copied {
		shown.Copying[table] = rows.Load()
	}
	return shown
}
