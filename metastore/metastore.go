// Package metastore keeps everything about a store but its Parquet files: definitions, partitions,
// the list of files, deletion vectors, intraday rows, statistics and settings.
//
// They lie in plain SQL tables, which migrations/ describes, in SQLite or in PostgreSQL. A server
// reads them once, with [Store.Load], and works from memory. [Store.Save] writes the difference
// between two snapshots in one durable transaction, so a commit costs what it changed.
//
// The database is not trusted to give back what it was given. [Open] refuses one that fails any of
// three proofs, and leaves it as it is for [Inspect]:
//
//	checksum  each row has one, so a changed row shows
//	digest    each commit stores the sum of the checksums, so a missing, extra or outdated row shows
//	witness   a file outside the database has the number of the last commit, so a missing commit shows
//
// A Store owns its data directory, under a lock. The directory and the metastore carry the same
// id, and one is never opened with another's partner. A Store is safe for concurrent use.
package metastore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
)

// ErrUnknownOutcome is in the chain of the error for a write that may or may not have been kept.
// Only opening the store again can tell.
var ErrUnknownOutcome = errors.New("the outcome of a metastore commit is unknown")

// ErrDamaged is in the chain of the error for a store that does not hold what was committed to it.
var ErrDamaged = errors.New("is damaged")

// tendingInterval is the longest that the witness stays unsynced, and that SQLite's log stays long for no reason.
const tendingInterval = time.Second

// Store is an open metastore and its data directory.
type Store struct {
	*database
	id       string
	dir      *objstore.Local
	home     Home
	lock     io.Closer
	upgraded bool

	// writing admits one write transaction at a time, as SQLite does, but without polling.
	writing sync.Mutex
	witness *witness
	// reserve is nil if the metastore is in PostgreSQL.
	reserve *reserve
	cramped atomic.Bool

	keying sync.Mutex
	key    []byte

	exporting chan struct{}
	closing   chan struct{}
	tending   sync.WaitGroup
}

// Open opens the store in dir, or makes one if there is none. location is a postgres:// URL, or
// empty for SQLite in dir.
func Open(ctx context.Context, dir, location string) (_ *Store, err error) {
	s := &Store{exporting: make(chan struct{}, 1), closing: make(chan struct{})}
	if s.dir, err = objstore.NewLocal(dir); err != nil {
		return nil, err
	}
	if err := s.dir.MakeFolder(ctx, ""); err != nil {
		return nil, err
	}
	if s.lock, err = lockDirectory(s.dir, s.dir.Lock); err != nil {
		return nil, err
	}
	if err := s.open(ctx, location); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.tending.Go(s.tend)
	return s, nil
}

func (s *Store) open(ctx context.Context, location string) error {
	found, err := readIdentity(ctx, s.dir)
	if err != nil {
		return err
	}
	if err := closeToOthers(ctx, s.dir, found.Format >= directoryFormat); err != nil {
		return err
	}
	if location == "" {
		if s.reserve, err = openReserve(ctx, s.dir); err != nil {
			return err
		}
		// Whatever ends the start, the room goes back. Writes report it if there is none.
		defer s.reserve.fill() //nolint:errcheck
	}
	if s.database, err = connect(ctx, s.dir, location); err != nil {
		return err
	}
	if err := s.admit(ctx, found); err != nil {
		return err
	}
	if err := s.migrate(ctx, newestVersion); err != nil {
		return fmt.Errorf("could not upgrade the metastore: %w", err)
	}
	// The metastore gets its id first and the directory last, so a start that was cut short can be run again.
	if found.StoreID == "" {
		err = s.transact(func(w *writer) { w.restart(head{id: rand.Text(), lastOID: int64(schema.FirstUserOID - 1)}) })
	} else {
		s.head, err = readHead(ctx, s.readers)
	}
	if err != nil {
		return err
	}
	s.id, s.upgraded = s.head.id, found.StoreID != "" && found.Format < witnessedFormat
	if s.witness, err = openWitness(ctx, s.dir, s.testimony()); err != nil {
		return err
	}
	if s.home = found.Home; found.Format < directoryFormat {
		if err := writeIdentity(ctx, s.dir, s.id, s.home); err != nil {
			return err
		}
	}
	if s.reserve != nil {
		return s.reserve.measure(s.writer)
	}
	return nil
}

// admit refuses a metastore that is not the directory's own, whole and up to date. It only reads.
func (s *Store) admit(ctx context.Context, found identity) error {
	if found.StoreID == "" {
		return s.requireUnused(ctx, s.dir)
	}
	witnessed, _, err := readWitness(ctx, s.dir)
	if err != nil {
		return err
	}
	a := audit{tables: essentialTables, witnessed: witnessed}
	if err := a.run(ctx, s.database, s.readers); err != nil {
		return err
	}
	if err := a.requireOwner(s.dir, found.StoreID); err != nil {
		return err
	}
	if a.compare(s.dir, found); len(a.problems) > 0 {
		return damaged(s.dir, a.problems...)
	}
	return nil
}

// tend does the work that no commit should wait for.
func (s *Store) tend() {
	ticker := time.NewTicker(tendingInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.closing:
			return
		case <-ticker.C:
		}
		_ = s.witness.sync() // the next write reports a failure
		if s.hasLongLog() {
			s.writing.Lock()
			s.checkpoint("TRUNCATE")
			s.writing.Unlock()
		}
	}
}

// ID returns the store id, which is random and never shown to clients.
func (s *Store) ID() string { return s.id }

// Dir returns the data directory.
func (s *Store) Dir() *objstore.Local { return s.dir }

// Home returns where the files of tables lie.
func (s *Store) Home() Home { return s.home }

// SetHome records that they now lie elsewhere. The store must not be in use yet.
func (s *Store) SetHome(ctx context.Context, home Home) error {
	s.home = home
	return writeIdentity(ctx, s.dir, s.id, home)
}

// LastFileID returns the highest id that the newest commit knows to have been given to a file.
func (s *Store) LastFileID() int64 {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.head.lastFileID
}

// LastCommit returns the number of the newest commit. Each has a higher one than the last, across restarts too.
func (s *Store) LastCommit() int64 {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.head.commit
}

// Unproven reports whether the store was last written in a format that cannot show lost commits.
func (s *Store) Unproven() bool { return s.upgraded }

// Cramped reports whether the last write found the disk full.
func (s *Store) Cramped() bool { return s.cramped.Load() }

// Close closes the metastore and unlocks the directory.
func (s *Store) Close() (err error) {
	close(s.closing)
	s.tending.Wait()
	if s.witness != nil {
		err = s.witness.close()
	}
	if s.database != nil {
		err = errors.Join(err, s.close())
	}
	if s.reserve != nil {
		err = errors.Join(err, s.reserve.file.Close())
	}
	return errors.Join(err, s.lock.Close())
}

// Check reports why the metastore cannot be read, if it cannot.
func (s *Store) Check(ctx context.Context) error {
	return s.readers.QueryRowContext(ctx, `SELECT id FROM store`).Scan(new(string))
}

// write runs change in a transaction, which is durable when write returns nil. It may run change twice.
func (s *Store) write(change func(*writer)) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	var done *writer
	attempt := func() error {
		return s.transact(func(w *writer) {
			done = w
			if change(w); w.added > 0 && w.err == nil {
				w.fail(s.prepareToGrow(w))
			}
		})
	}
	err := attempt()
	s.cramped.Store(s.reserve != nil && mayLackRoom(err))
	if s.Cramped() && done.added == 0 {
		defer s.reserve.fill() //nolint:errcheck // the next write that adds something insists
		if s.reserve.release() == nil {
			s.checkpoint("PASSIVE") // so that the log is written over, and need not grow
			err = attempt()
		}
	}
	if err == nil && done.essential {
		// A start removes the files that no commit lists. So a commit that lists one must never be lost unnoticed.
		s.witness.record(s.testimony(), done.listsFiles)
	}
	return err
}

// prepareToGrow lets the store take more only while it could still prove its commits, and could still be emptied.
func (s *Store) prepareToGrow(w *writer) error {
	err := s.witness.recover(s.testimony())
	if s.reserve != nil {
		err = cmp.Or(err, s.reserve.cover(w))
	}
	return err
}

// Settings returns what ALTER SYSTEM has set.
func (s *Store) Settings(ctx context.Context) (map[string]string, error) {
	settings := map[string]string{}
	var name, value string
	return settings, s.each(ctx, `SELECT name, value FROM settings`, nil, []any{&name, &value}, func() error {
		settings[name] = value
		return nil
	})
}

// SaveSettings replaces what ALTER SYSTEM has set.
func (s *Store) SaveSettings(settings map[string]string) error {
	return s.write(func(w *writer) {
		w.remove(settingsTable, `TRUE`)
		for name, value := range settings {
			w.put(settingsTable, name, value)
		}
	})
}
