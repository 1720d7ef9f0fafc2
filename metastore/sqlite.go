package metastore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net/url"

	"github.com/mattn/go-sqlite3"

	"github.com/winnowdb/winnow/internal/base/objstore"
)

const (
	sqliteFile = "metastore.db"
	logFile    = sqliteFile + "-wal"
	// logIndexFile can always be made again from the log.
	logIndexFile = sqliteFile + "-shm"

	// maxLogBytes is a little more than the 1,000 pages at which SQLite starts its log again, unless a reader holds it.
	maxLogBytes = 5 << 20
	// patiently is for another program that has the database locked.
	patiently = "PRAGMA busy_timeout = 10000;"
)

// sqliteConnector opens connections to a URL.
type sqliteConnector string

func (c sqliteConnector) Driver() driver.Driver {
	return &sqlite3.SQLiteDriver{ConnectHook: func(conn *sqlite3.SQLiteConn) error {
		// Temporary files would lie outside the data directory, and need room on a full disk.
		_, err := conn.Exec(fmt.Sprintf("%s PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = %d", patiently, maxLogBytes), nil)
		return err
	}}
}

func (c sqliteConnector) Connect(context.Context) (driver.Conn, error) {
	return c.Driver().Open(string(c))
}

// openSQLite connects when first asked to. Until the writer has, SQLite neither folds its log into the database nor
// removes it, which would destroy the commits that follow a damaged one.
func openSQLite(folder *objstore.Local) *database {
	pool := func(options string) *sql.DB {
		file := url.URL{Scheme: "file", Path: folder.Name(sqliteFile), RawQuery: options + "&_stmt_cache_size=64"}
		return sql.OpenDB(sqliteConnector(file.String()))
	}
	return &database{folder: folder, readers: pool("mode=ro"), writer: pool("mode=rw&_journal_mode=WAL&_synchronous=FULL&_foreign_keys=1&_txlock=immediate")}
}

// isBlank reports whether SQLite's file is missing or empty. SQLite would remove the log of an empty one.
func (d *database) isBlank(ctx context.Context) (bool, error) {
	if d.inPostgreSQL() {
		return false, nil
	}
	file, err := d.folder.Stat(ctx, sqliteFile)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	return err == nil && file.Size == 0, err
}

// makeFile gives a new database a file that is closed to other accounts. SQLite gives the log the same mode.
func (d *database) makeFile(ctx context.Context) error {
	if blank, err := d.isBlank(ctx); !blank {
		return err
	}
	return d.folder.At(sqliteFile).WriteBytes(ctx, objstore.Durable, nil)
}

func (d *database) hasLongLog() bool {
	if d.inPostgreSQL() {
		return false
	}
	log, err := d.folder.Stat(context.Background(), logFile)
	return err == nil && log.Size > maxLogBytes
}

// checkpoint moves the log into the database as far as readers and the disk allow, and waits for neither.
func (d *database) checkpoint(mode string) {
	for _, statement := range []string{"PRAGMA busy_timeout = 0", "PRAGMA wal_checkpoint(" + mode + ")", patiently} {
		_, _ = d.writer.Exec(statement) // the log holds whatever was not moved
	}
}

// mayLackRoom reports whether a write was undone for what may be a lack of room. Under a quota SQLite reports an I/O error.
func mayLackRoom(err error) bool {
	failure, ok := errors.AsType[sqlite3.Error](err)
	return (ok && (failure.Code == sqlite3.ErrFull || failure.Code == sqlite3.ErrIoErr) || isFull(err)) && !errors.Is(err, ErrUnknownOutcome)
}
