package metastore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/winnowdb/winnow/internal/base/objstore"
)

// connections allows a few readers of statistics at a time.
const connections = 4

// database is the SQL tables of a metastore.
type database struct {
	// readers cannot write. writer is one connection.
	readers, writer *sql.DB
	// folder has SQLite's files. It is nil for PostgreSQL.
	folder *objstore.Local
	head   head
}

// head is the one row of the table "store".
type head struct {
	id                  string
	lastOID, lastFileID int64
	commit, digest      int64
}

func (h head) values() []any { return []any{h.id, h.lastOID, h.lastFileID, h.commit, h.digest} }

func readHead(ctx context.Context, from querier) (h head, err error) {
	err = from.QueryRowContext(ctx, `SELECT id, last_oid, last_file_id, last_commit, digest FROM store`).
		Scan(&h.id, &h.lastOID, &h.lastFileID, &h.commit, &h.digest)
	return h, err
}

// querier is a pool, a connection or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// connect changes nothing in the database, and does not make one that is missing.
func connect(ctx context.Context, dir *objstore.Local, location string) (d *database, err error) {
	switch {
	case location == "":
		d = openSQLite(dir)
	case strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://"):
		d, err = openPostgreSQL(ctx, location)
	default:
		err = errors.New("its URL must begin with postgres://")
	}
	if err != nil {
		return nil, fmt.Errorf("could not open the metastore: %w", err)
	}
	d.writer.SetMaxOpenConns(1)
	d.readers.SetMaxOpenConns(connections)
	d.readers.SetMaxIdleConns(connections)
	return d, nil
}

func (d *database) inPostgreSQL() bool { return d.folder == nil }

// close ends with the writer, which as SQLite's last connection moves the log into the one file.
func (d *database) close() error { return errors.Join(d.readers.Close(), d.writer.Close()) }

// each runs a query, and calls visit after scanning each row into dest.
func (d *database) each(ctx context.Context, query string, args, dest []any, visit func() error) error {
	rows, err := d.readers.QueryContext(ctx, query, args...)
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

// requireUnused refuses to give a new directory the metastore of another.
func (d *database) requireUnused(ctx context.Context, dir *objstore.Local) error {
	version, err := d.version(ctx, d.readers)
	if err != nil || version == 0 {
		return err
	}
	if err := requireKnown(version); err != nil {
		return err
	}
	var id string
	err = d.readers.QueryRowContext(ctx, `SELECT id FROM store WHERE EXISTS (SELECT 1 FROM objects)`).Scan(&id)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil
	case err != nil:
		return err
	}
	return notPaired(dir, "", id)
}
