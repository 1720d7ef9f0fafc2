package bucket

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/objstore/s3"
	"github.com/winnowdb/winnow/internal/base/task"
)

// concurrentChanges is how many objects are copied or removed at once.
const concurrentChanges = 16

// remover removes objects in the background, and outlasts outages.
type remover struct {
	store    s3.Store
	claim    *claim
	patience time.Duration
	log      zerolog.Logger
	running  task.Group
	open     context.Context
	stop     context.CancelFunc
	// closing is closed when one last try is all that is left.
	closing chan struct{}

	mutex   sync.Mutex
	pending map[string]bool
	isBusy  bool
}

func newRemover(store s3.Store, held *claim, patience time.Duration, log zerolog.Logger) *remover {
	r := &remover{store: store, claim: held, patience: patience, log: log, pending: map[string]bool{}, closing: make(chan struct{})}
	r.open, r.stop = context.WithCancel(context.Background())
	return r
}

func (r *remover) add(name string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.pending[name] = true; !r.isBusy {
		r.isBusy = true
		r.running.Go(r.run)
	}
}

func (r *remover) has(name string) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.pending[name]
}

// batch returns what is pending. If nothing is, the goroutine must end.
func (r *remover) batch() []string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.isBusy = len(r.pending) > 0
	return slices.Collect(maps.Keys(r.pending))
}

func (r *remover) run() error {
	// The pause after a failure doubles, from a share of the patience to a multiple of it.
	const firstPauseShare, lastPauseFactor = 10, 6
	var pause time.Duration
	isLastTry := false
	for names := r.batch(); len(names) > 0; names = r.batch() {
		err := task.Each(r.open, concurrentChanges, len(names), func(i int) error { return r.remove(names[i]) })
		if err == nil {
			pause = 0
			continue
		}
		if isLastTry || r.open.Err() != nil {
			return err
		}
		if pause == 0 {
			r.log.Warn().Err(err).Msg("could not remove unused objects, and will go on trying")
		}
		pause = min(max(2*pause, r.patience/firstPauseShare), lastPauseFactor*r.patience)
		select {
		case <-time.After(pause):
		case <-r.closing:
			isLastTry = true
		}
	}
	return nil
}

func (r *remover) remove(name string) error {
	err := r.claim.confirm(r.open)
	if err == nil {
		err = r.store.Remove(r.open, name)
	}
	if err == nil {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		delete(r.pending, name)
	}
	return err
}

func (r *remover) close() {
	const graceShare = 2
	defer r.stop()
	defer time.AfterFunc(r.patience/graceShare, r.stop).Stop()
	close(r.closing)
	_ = r.running.Wait() // what is left, the next start finds
}
