package retain

import (
	"context"
	"errors"
	"sync"

	"github.com/rs/zerolog"
)

// collector removes garbage in the order that it comes. Its goroutine runs while there is some.
type collector struct {
	log    zerolog.Logger
	leases *Leases
	// known holds the objstore.Ref of each file that [Keeper.Accounts] for.
	known sync.Map

	mu      sync.Mutex
	queue   []Garbage
	running bool
	idle    sync.Cond
}

func (c *collector) add(garbage ...Garbage) {
	if len(garbage) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.queue = append(c.queue, garbage...); !c.running {
		c.running = true
		go c.run()
	}
}

func (c *collector) run() {
	for batch := c.take(); batch != nil; batch = c.take() {
		for _, g := range batch {
			var err error
			for _, part := range g.parts {
				if !c.leases.park(part) {
					err = errors.Join(err, part.Delete(context.Background()))
					c.known.Delete(part)
				}
			}
			if err != nil {
				c.log.Warn().Err(err).Msg("could not remove an unused file, which is left for the next start")
			}
		}
	}
}

// take empties the queue. If it was empty, the goroutine must end.
func (c *collector) take() (batch []Garbage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if batch, c.queue = c.queue, nil; batch == nil {
		c.running = false
		c.idle.Broadcast()
	}
	return batch
}

func (c *collector) settle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.running {
		c.idle.Wait()
	}
}
