// Package metastore keeps everything about a store but its Parquet files: definitions, partitions,
// the list of files, deletion vectors, intraday rows, statistics and settings.
//
// They lie in plain SQL tables, which migrations/ describes, in SQLite or in PostgreSQL. A server
// reads them once, with [Store.Load], and works from memory. [Store.Save] writes the difference
// between two snapshots in one durable transaction, so a commit costs what it changed.
//
// A Store owns its data directory, under a lock. The directory and the metastore carry the same
// id, and one is never opened with another's partner. A Store is safe for concurrent use.
package metastore

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/mattn/go-sqlite3"
	"github.com/pressly/goose/v3"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

//go:embed migrations/*.sql
var migrations embed.FS

// ErrUnknownOutcome is in the chain of the error for a write that may or may not have been kept.
// Only opening the store again can tell.
var ErrUnknownOutcome = errors.New("the outcome of a metastore commit is unknown")

const (
	sqliteFile = "metastore.db"
	// connections allows a few readers of statistics beside the one writer.
	connections = 4
)

// Store is an open metastore and its data directory.
type Store struct {
	id   string
	dir  *objstore.Local
	lock io.Closer
	// Reads go through db, and writes through writer. In SQLite they are the same.
	db, writer *sql.DB
	// writing admits one write transaction at a time, as SQLite does, but without polling.
	writing   sync.Mutex
	exporting chan struct{}
}

// Open opens the store in dir, or makes one if there is none. location is a postgres:// URL, or
// empty for SQLite in dir.
func Open(ctx context.Context, dir, location string) (_ *Store, err error) {
	s := &Store{exporting: make(chan struct{}, 1)}
	if s.dir, err = objstore.NewLocal(dir); err != nil {
		return nil, err
	}
	if s.lock, err = lockDirectory(ctx, s.dir); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	id, err := readIdentity(ctx, s.dir)
	if err != nil {
		return nil, err
	}
	if err := s.connect(ctx, location, id != ""); err != nil {
		return nil, fmt.Errorf("could not open the metastore: %w", err)
	}
	return s, s.pair(ctx, id)
}

// Dir returns the data directory.
func (s *Store) Dir() *objstore.Local { return s.dir }

// Close closes the metastore and unlocks the directory.
func (s *Store) Close() (err error) {
	if s.db != nil {
		err = errors.Join(s.db.Close(), s.writer.Close())
	}
	return errors.Join(err, s.lock.Close())
}

// Check reports why the metastore cannot be read, if it cannot.
func (s *Store) Check(ctx context.Context) error {
	return s.db.QueryRowContext(ctx, `SELECT id FROM store`).Scan(new(string))
}

func (s *Store) inPostgreSQL() bool { return s.writer != s.db }

func (s *Store) connect(ctx context.Context, location string, mustExist bool) (err error) {
	dialect := goose.DialectPostgres
	file := url.URL{Scheme: "file", Path: s.dir.Name(sqliteFile)}
	_, missing := s.dir.Stat(ctx, sqliteFile)
	switch {
	case location == "" && mustExist && missing != nil:
		err = fmt.Errorf("%w; if it is kept in PostgreSQL, give its URL", missing)
	case location == "":
		file.RawQuery = "_journal_mode=WAL&_synchronous=FULL&_foreign_keys=1&_txlock=immediate&_busy_timeout=10000&_stmt_cache_size=32"
		s.db, err = sql.Open("sqlite3", file.String())
		s.writer, dialect = s.db, goose.DialectSQLite3
	case strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://"):
		s.db, s.writer, err = openPostgreSQL(location)
	default:
		err = errors.New("its URL must begin with postgres://")
	}
	if err == nil {
		err = s.writer.PingContext(ctx)
	}
	if err != nil {
		return err
	}
	s.db.SetMaxOpenConns(connections)
	s.db.SetMaxIdleConns(connections)
	return s.migrate(ctx, dialect)
}

func (s *Store) migrate(ctx context.Context, dialect goose.Dialect) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, s.db, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	found, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if found > known {
		return fmt.Errorf("it has version %d, and this build of Winnow reads up to %d", found, known)
	}
	_, err = provider.Up(ctx)
	return err
}

// write runs change in a transaction, which is durable when write returns nil.
func (s *Store) write(change func(*writer)) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	w := &writer{db: s.writer}
	defer w.abandon()
	if change(w); w.err != nil || w.tx == nil {
		return describe(w.err)
	}
	err := w.tx.Commit()
	if err != nil && !surelyUndone(err) {
		return pgerr.New(pgerr.IOError, "%w", fmt.Errorf("%w: %w", ErrUnknownOutcome, err))
	}
	return describe(err)
}

// writer begins its transaction at the first statement, and does nothing after the first error.
type writer struct {
	db  *sql.DB
	tx  *sql.Tx
	err error
}

// exec runs a statement, whose placeholders must first appear in order: SQLite numbers them so.
func (w *writer) exec(query string, args ...any) {
	if w.err == nil && w.tx == nil {
		w.tx, w.err = w.db.Begin()
	}
	if w.err == nil {
		_, w.err = w.tx.Exec(query, args...)
	}
}

func (w *writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *writer) abandon() {
	if w.tx != nil {
		// This fails after a commit, or after an error that has already been reported.
		_ = w.tx.Rollback()
	}
}

// surelyUndone reports whether a commit failed before anything could have made it last.
func surelyUndone(err error) bool {
	if failure, ok := errors.AsType[sqlite3.Error](err); ok {
		return failure.Code == sqlite3.ErrFull || failure.Code == sqlite3.ErrBusy || failure.ExtendedCode == sqlite3.ErrIoErrWrite
	}
	failure, answered := errors.AsType[*pgconn.PgError](err)
	return answered && failure.SeverityUnlocalized == "ERROR"
}

func describe(err error) error {
	if err == nil {
		return nil
	}
	code := pgerr.IOError
	if failure, ok := errors.AsType[sqlite3.Error](err); ok && failure.Code == sqlite3.ErrFull {
		code = pgerr.DiskFull
	}
	return pgerr.New(code, "could not write to the metastore: %w", err)
}

// each runs a query, and calls visit after scanning each row into dest.
func (s *Store) each(ctx context.Context, query string, args, dest []any, visit func() error) error {
	rows, err := s.db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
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
		w.exec(`DELETE FROM settings`)
		for name, value := range settings {
			w.exec(`INSERT INTO settings VALUES ($1, $2)`, name, value)
		}
	})
}
