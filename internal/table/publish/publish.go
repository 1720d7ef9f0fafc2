// Package publish describes tables to Iceberg's readers, who then read the tables' own files.
//
// A load pins the newest commit and writes what Iceberg lacks for it into the table's folder [snapshot.PublishedFolder]:
//
//	metadata ┬ manifest list ─ manifests ┬ the table's data files
//	         │                           ├ a data file of each partition's intraday rows
//	         └ statistics                └ a file of each data file's deleted positions
//
// Each of those is named by a digest of what it says, so the last load's leases tell which are there already, and nothing
// else is remembered. Leases alone hold them. A load commits nothing and takes no lock, unless a reader would misread a data
// file: that is first rewritten, as by a merge.
//
// A table has one load at a time, which serves all who asked before it began. It goes on if they leave.
package publish

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/table/txn"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Config is what a Publisher works with.
type Config struct {
	DB *txn.DB
	// Begin starts a statement of no session.
	Begin func(ctx context.Context) (s *txn.Statement, access *rows.Access, end func())
	// Renew writes some of a table's files again. See maintain.Maintainer.Renew.
	Renew func(ctx context.Context, table types.OID, files map[int64]bool) error
	Log   zerolog.Logger
}

// Publisher loads the published tables of one store. It is safe for concurrent use.
type Publisher struct {
	config Config
	// ctx ends all its work.
	ctx     context.Context
	stop    context.CancelFunc
	running task.Group
	// run tells this process from others.
	run int64

	mu     sync.Mutex
	tables map[types.OID]*publication
}

// publication is what is kept of a table between loads.
type publication struct {
	*Publisher
	oid types.OID
	// next is the load that has yet to begin, and busy says that a goroutine will see to it. Publisher.mu guards both.
	next *load
	busy bool

	// The rest belongs to that goroutine.
	// history has the last snapshots of the present schema, oldest first.
	history []pastSnapshot
	counter counter
}

type load struct {
	done   chan struct{}
	loaded *Loaded
	err    error
}

// Loaded is a table's metadata, and where a file has it too.
type Loaded struct {
	Location string
	Metadata []byte
}

// ErrNotPublished is the error for a table that is gone, or is not published.
var ErrNotPublished = errors.New("the table is not published")

// IsPublished reports whether a relation, which may be nil, is.
func IsPublished(table *schema.Table) bool {
	return table != nil && table.Kind == schema.Managed && table.Options.Iceberg
}

// New returns a publisher, which must be closed.
func New(config Config) *Publisher {
	ctx, stop := context.WithCancel(context.Background())
	return &Publisher{config: config, ctx: ctx, stop: stop, run: time.Now().UnixNano(), tables: map[types.OID]*publication{}}
}

// Close gives up the work under way. No load may be asked for meanwhile, or after.
func (p *Publisher) Close() {
	p.stop()
	_ = p.running.Wait() // each reports its own failure
}

// Load returns a snapshot that has every commit made before the call, and leases its files.
func (p *Publisher) Load(ctx context.Context, table types.OID) (*Loaded, error) {
	l := p.join(table)
	select {
	case <-l.done:
		return l.loaded, l.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (p *Publisher) join(table types.OID) *load {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tables[table] == nil {
		catalog := p.config.DB.Catalog()
		maps.DeleteFunc(p.tables, func(oid types.OID, old *publication) bool { return !old.busy && !IsPublished(catalog.Relation(oid)) })
		p.tables[table] = &publication{Publisher: p, oid: table}
	}
	t := p.tables[table]
	if t.next == nil {
		t.next = &load{done: make(chan struct{})}
	}
	if !t.busy {
		t.busy = true
		p.running.Go(t.serve)
	}
	return t.next
}

func (t *publication) serve() error {
	for t.isWanted() {
		t.pace()
		t.mu.Lock()
		l := t.next
		t.next = nil
		t.mu.Unlock()
		l.err = task.Do(func() (err error) {
			l.loaded, err = t.load()
			return err
		})
		close(l.done)
	}
	return nil
}

// isWanted reports whether a load waits. If none does, the goroutine must end.
func (t *publication) isWanted() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.busy = t.next != nil
	return t.busy
}

// Readers that poll a busy table leave files behind at the rate at which they ask. Past some files, new snapshots are spaced out.
const (
	unpacedFiles = 4096
	pausePerFile = 100 * time.Microsecond
	maxPause     = 5 * time.Second
)

func pauseFor(earlierFiles int) time.Duration {
	return min(time.Duration(max(0, earlierFiles-unpacedFiles))*pausePerFile, maxPause)
}

func (t *publication) pace() {
	pause := pauseFor(t.config.DB.Leases().Earlier(t.oid))
	if pause == 0 || len(t.history) == 0 {
		return
	}
	select {
	case <-time.After(min(pause, pause-time.Since(time.UnixMilli(t.history[len(t.history)-1].TimestampMillis)))):
	case <-t.ctx.Done():
	}
}

const (
	// maxAttempts bounds the tries of a load whose table is altered as fast as it is rewritten.
	maxAttempts = 5
	// renewedRows is about how many are rewritten in one commit. Writers may have to wait for so many, and a restart loses no more.
	renewedRows = 1 << 20
)

func (t *publication) load() (*Loaded, error) {
	for range maxAttempts {
		loaded, misread, err := t.attempt()
		if err != nil || len(misread) == 0 {
			return loaded, err
		}
		t.config.Log.Info().Uint32("table", uint32(t.oid)).Int("files", len(misread)).Msg("rewriting files that Iceberg's readers would misread")
		if err := t.renew(misread); err != nil {
			return nil, err
		}
	}
	return nil, pgerr.New(pgerr.ObjectInUse, "the table changes faster than its files can be rewritten for Iceberg")
}

func (t *publication) renew(files []*snapshot.File) error {
	for len(files) > 0 {
		ids := map[int64]bool{}
		for rows := int64(0); len(files) > 0 && rows < renewedRows; files = files[1:] {
			ids[files[0].ID], rows = true, rows+files[0].LiveRows()
		}
		if err := t.config.Renew(t.ctx, t.oid, ids); err != nil {
			return err
		}
	}
	return nil
}

// attempt publishes the newest commit, unless readers would misread some of its files.
func (t *publication) attempt() (_ *Loaded, misread []*snapshot.File, err error) {
	statement, access, end := t.config.Begin(t.ctx)
	defer end()
	s, err := t.subjectOf(statement, access)
	if err != nil {
		return nil, nil, err
	}
	d := newDraft(t.ctx, t.config.DB, t.oid)
	defer d.close()
	m := manifests{subject: s, draft: d, run: t.run}
	if err := m.write(); err != nil || len(m.misread) > 0 {
		return nil, m.misread, err
	}
	current, err := m.snapshot()
	if err != nil {
		return nil, nil, err
	}
	history := t.historyUpTo(current, s.layout)
	statistics, err := t.statistics(s, d, current.ID)
	if err != nil {
		return nil, nil, err
	}
	loaded, err := t.writeMetadata(s, d, history, statistics)
	if err == nil {
		err = d.grant()
	}
	if err != nil {
		return nil, nil, err
	}
	t.history = history
	return loaded, nil, nil
}

// pastSnapshot is one that a load has given out, and the key of its manifest list.
type pastSnapshot struct {
	iceberg.Snapshot
	key string
}

// maxHistory is how many snapshots the metadata lists, for a reader that loads the table again and then asks for the one that it had.
const maxHistory = 32

func (t *publication) historyUpTo(current pastSnapshot, layout *iceberg.Layout) []pastSnapshot {
	history := append(slices.DeleteFunc(slices.Clone(t.history), func(past pastSnapshot) bool {
		return past.ID == current.ID || *past.SchemaID != layout.Schema.ID || !t.config.DB.Leases().Holds(past.key)
	}), current)
	return history[max(0, len(history)-maxHistory):]
}
