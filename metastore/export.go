package metastore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Export makes dir, which must be new, the data directory of another store, with a copy of this metastore in SQLite
// and no data files. It returns the names of the files that it made, of which [IdentityFile] is the last.
// It fails if the metastore is damaged.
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
	conn, err := s.readers.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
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
	folder, err := objstore.NewLocal(dir)
	if err != nil {
		return nil, err
	}
	target, err := connect(ctx, folder, "")
	if err != nil {
		return nil, err
	}
	// Closing moves SQLite's log into its one file.
	if err := errors.Join(s.exportTo(ctx, target, conn), target.close()); err != nil {
		return nil, err
	}
	if err := writeWitness(ctx, folder, target.testimony()); err != nil {
		return nil, err
	}
	return []string{sqliteFile, witnessFile, IdentityFile}, writeIdentity(ctx, folder, target.head.id, Home{})
}

func (s *Store) exportTo(ctx context.Context, target *database, from querier) error {
	a := audit{tables: allTables}
	if err := target.fill(ctx, &a, s.database, from); err != nil {
		return err
	}
	// What the audit has put right, or can be made again, is no reason to go without a backup.
	for _, p := range a.problems {
		if p.Loss {
			return pgerr.New(pgerr.DataCorrupted, "the metastore %w", ErrDamaged).WithDetail("%s.", p.Text)
		}
	}
	// With a new id the copy can never be paired with the original's metastore.
	a.head.id = rand.Text()
	return target.transact(func(w *writer) { w.restart(*a.head) })
}

// fill runs an audit of source, and makes d, which is new and in SQLite, hold the rows that pass it and still have
// their object. It leaves d at the newest version, and without a head.
func (d *database) fill(ctx context.Context, a *audit, source *database, from querier) error {
	w := &writer{db: d.writer}
	defer w.abandon()
	objects, inserts := map[int64]bool{}, map[*table]string{}
	a.begin = func(version int64) error { return d.migrate(ctx, version) }
	a.keep = func(t *table, r *row) error {
		if t == objectsTable {
			objects[r.integer(0)] = true
		}
		if t.owned && !objects[r.integer(0)] {
			return nil
		}
		values, columns := r.values, r.columns
		if len(values) == len(t.columns) {
			columns = t.columns // damage may have changed a name
		}
		if r.sealed {
			values, columns = append(values[:len(values):len(values)], r.checksum), append(columns[:len(columns):len(columns)], "checksum")
		}
		if inserts[t] == "" {
			// An audit may come by a row twice.
			inserts[t] = fmt.Sprintf(`INSERT OR IGNORE INTO %s (%s) VALUES (%s)`, t.name, strings.Join(columns, ", "), placeholders(1, len(values)))
		}
		w.exec(inserts[t], values...)
		if w.err != nil {
			return errors.New(w.err.Error()) // it must not pass for damage in the source
		}
		return nil
	}
	err := a.run(ctx, source, from)
	if w.err != nil {
		return describe(w.err)
	}
	if err == nil && w.tx != nil {
		err = describe(w.tx.Commit())
	}
	if err != nil {
		return err
	}
	return d.migrate(ctx, newestVersion)
}
