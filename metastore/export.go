package metastore

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Export makes dir, which must be new, the data directory of another store, with a copy of this metastore in SQLite
// and no data files. It returns the names of the files that it made, of which [IdentityFile] is the last.
//
// The copy is of the moment at which at calls fix. Writes go on while it is made.
func (s *Store) Export(ctx context.Context, dir string, at func(fix func() error) error) (names []string, err error) {
	// Exports take turns, since each holds a connection that readers of statistics may be waiting for.
	select {
	case s.exporting <- struct{}{}:
		defer func() { <-s.exporting }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	// The drivers' own transactions will not do: SQLite's would take the write lock.
	begin := "BEGIN"
	if s.inPostgreSQL() {
		begin += " ISOLATION LEVEL REPEATABLE READ READ ONLY"
	}
	if _, err := conn.ExecContext(ctx, begin); err != nil {
		return nil, err
	}
	defer func() {
		_, ended := conn.ExecContext(context.WithoutCancel(ctx), "ROLLBACK")
		err = errors.Join(err, ended)
	}()
	// Both kinds of database choose a transaction's snapshot at its first read.
	if err := at(func() error { return conn.QueryRowContext(ctx, `SELECT id FROM store`).Scan(new(string)) }); err != nil {
		return nil, err
	}
	target, err := Open(ctx, dir, "")
	if err != nil {
		return nil, err
	}
	// Closing moves SQLite's log into its one file.
	return []string{sqliteFile, IdentityFile}, errors.Join(target.copyFrom(ctx, conn), target.Close())
}

// copyFrom fills a new store in SQLite. It takes a new id, so that it can never be paired with the original's metastore.
func (s *Store) copyFrom(ctx context.Context, source *sql.Conn) error {
	var tables []string
	var name string
	// In the order of their making, tables follow those that they refer to.
	const listTables = `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('goose_db_version', 'sqlite_sequence') ORDER BY rowid`
	err := s.each(ctx, listTables, nil, []any{&name}, func() error {
		tables = append(tables, name)
		return nil
	})
	if err != nil {
		return err
	}
	id := rand.Text()
	err = s.write(func(w *writer) {
		w.exec(`DELETE FROM store`)
		for _, table := range tables {
			w.fail(copyTable(ctx, source, table, w))
		}
		w.exec(`UPDATE store SET id = $1`, id)
	})
	if err != nil {
		return err
	}
	return writeIdentity(ctx, s.dir, id)
}

func copyTable(ctx context.Context, source *sql.Conn, table string, w *writer) error {
	rows, err := source.QueryContext(ctx, `SELECT * FROM `+table)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	values, dest, placeholders := make([]any, len(columns)), make([]any, len(columns)), make([]string, len(columns))
	for i := range columns {
		dest[i], placeholders[i] = &values[i], "$"+strconv.Itoa(i+1)
	}
	insert := fmt.Sprintf(`INSERT INTO %s (%s) VALUES (%s)`, table, strings.Join(columns, ", "), strings.Join(placeholders, ", "))
	for w.err == nil && rows.Next() {
		w.fail(rows.Scan(dest...))
		w.exec(insert, values...)
	}
	return rows.Err()
}
