package pgwire

import (
	"errors"
	"os"
	"sync"
	"time"
)

// watchDelay spares short statements the cost of a second goroutine.
const watchDelay = 200 * time.Millisecond

// watcher notices a client that goes away while its statement runs, and ends the connection.
// Between start and stop it owns the connection's reader, and consumes nothing from it.
type watcher struct {
	conn    *conn
	timer   *time.Timer
	started bool
	done    sync.WaitGroup
}

func (w *watcher) start() {
	w.started = true
	w.done.Add(1)
	if w.timer == nil {
		w.timer = time.AfterFunc(watchDelay, w.watch)
	} else {
		w.timer.Reset(watchDelay)
	}
}

func (w *watcher) watch() {
	defer w.done.Done()
	if err := w.conn.in.readAhead(); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		w.conn.end(errClientGone)
	}
}

func (w *watcher) stop() {
	if !w.started {
		return
	}
	w.started = false
	if w.timer.Stop() {
		w.done.Done()
		return
	}
	_ = w.conn.socket.SetReadDeadline(time.Now()) // fails only on a closed socket, where no read blocks
	w.done.Wait()
	w.conn.clearReadDeadline()
}
