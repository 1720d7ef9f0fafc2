package backend

import (
	"context"
	"sync"
)

// Canceler gives a [Login] its Cancel, which stops the work under way and never any that comes later. The zero value is ready.
type Canceler struct {
	mu   sync.Mutex
	stop context.CancelFunc
}

// Begin says how to stop the work that now starts.
func (c *Canceler) Begin(stop context.CancelFunc) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stop = stop
}

// End says that it is over.
func (c *Canceler) End() { c.Begin(nil) }

// Cancel may be called from any goroutine.
func (c *Canceler) Cancel() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stop != nil {
		c.stop()
	}
}
