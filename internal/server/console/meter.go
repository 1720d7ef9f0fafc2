package console

import (
	"sync"
	"time"
)

const progressInterval = 200 * time.Millisecond

type progress struct {
	Task string `json:"task"`
	Done int64  `json:"done"`
	// Total is zero if it is not known.
	Total int64 `json:"total"`
}

// meter sends the progress of long work now and then. It implements ingest.Progress.
type meter struct {
	out *events

	mu   sync.Mutex
	now  progress
	sent time.Time
}

func (m *meter) Start(task string, total int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.now, m.sent = progress{Task: task, Total: total}, time.Time{}
}

func (m *meter) Advance(by int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.now.Done += by; time.Since(m.sent) >= progressInterval {
		m.out.send(event{Progress: &m.now})
		m.sent = time.Now()
	}
}

func (m *meter) End() {}
