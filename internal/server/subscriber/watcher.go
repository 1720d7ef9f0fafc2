package subscriber

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/publisher"
)

const (
	// The catalogs are read every lookInterval, or so seldom that it takes one part in lookShare of the time.
	lookInterval    = time.Second
	lookShare       = 50
	maxLookInterval = time.Minute
)

// watcher reads the publisher's catalogs, now and then and on demand.
type watcher struct {
	ctx        context.Context
	stop       context.CancelFunc
	definition *schema.Subscription
	polling    task.Group

	// using guards the connection.
	using sync.Mutex
	conn  *publisher.Conn

	mu sync.Mutex
	// waiting is the oldest reading that the stream has yet to reach.
	waiting *publisher.Catalog
	err     error
}

func newWatcher(ctx context.Context, definition *schema.Subscription) (_ *watcher, err error) {
	w := &watcher{definition: definition}
	if w.conn, err = connect(ctx, definition, publisher.ForSQL); err != nil {
		return nil, err
	}
	w.ctx, w.stop = context.WithCancel(ctx)
	// A reading locks each table in turn. It gives way before the publisher would look for a deadlock, and perhaps end a user's transaction.
	if _, err := w.conn.Query(ctx, "SET lock_timeout = '100ms'"); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *watcher) close() {
	w.stop()
	_ = w.polling.Wait() // due reports its errors
	w.conn.Close()
}

// start takes the definition anew, since a copy may have added tables.
func (w *watcher) start(definition *schema.Subscription) {
	w.definition = definition
	w.polling.Go(func() error {
		for w.ctx.Err() == nil {
			took := w.poll()
			select {
			case <-w.ctx.Done():
			case <-time.After(min(max(lookInterval, lookShare*took), maxLookInterval)):
			}
		}
		return nil
	})
}

func (w *watcher) poll() (took time.Duration) {
	w.using.Lock()
	defer w.using.Unlock()
	began := time.Now()
	seen, err := w.conn.Published(w.ctx, w.definition)
	if pgerr.Is(err, pgerr.LockNotAvailable) {
		return 0
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err = err; w.waiting == nil && err == nil {
		w.waiting = seen
	}
	return time.Since(began)
}

// due returns a reading that is no newer than a position, or nil.
func (w *watcher) due(position pglogrepl.LSN) (seen *publisher.Catalog, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.waiting != nil && w.waiting.At <= position {
		seen, w.waiting = w.waiting, nil
	}
	return seen, w.err
}

// look reads the catalogs now. No older reading is due afterwards.
func (w *watcher) look() (*publisher.Catalog, error) {
	w.using.Lock()
	defer w.using.Unlock()
	w.mu.Lock()
	w.waiting = nil
	w.mu.Unlock()
	for {
		if seen, err := w.conn.Published(w.ctx, w.definition); !pgerr.Is(err, pgerr.LockNotAvailable) {
			return seen, err
		}
	}
}

// slot returns the position that has been confirmed to the subscription's slot, and the end of the publisher's log.
func (w *watcher) slot() (confirmed, end pglogrepl.LSN, _ error) {
	name := publisher.Literal(w.definition.Slot)
	rows, err := w.conn.Query(w.ctx, `SELECT confirmed_flush_lsn, wal_status FROM pg_replication_slots
		WHERE plugin = '`+plugin+`' AND database = current_database() AND confirmed_flush_lsn IS NOT NULL AND slot_name = `+name)
	if err != nil {
		return 0, 0, err
	}
	if len(rows) == 0 || rows[0][1] == "lost" {
		return 0, 0, pgerr.New(pgerr.UndefinedObject, `replication slot "%s" does not exist on the publisher, or has lost its log`, w.definition.Slot).
			WithHint("Drop it there if it exists, and run SELECT pg_create_logical_replication_slot('%s', '%s'). Every table is then copied again.", w.definition.Slot, plugin)
	}
	if confirmed, err = pglogrepl.ParseLSN(rows[0][0]); err != nil {
		return 0, 0, err
	}
	end, err = w.conn.EndOfLog(w.ctx)
	return confirmed, end, err
}
