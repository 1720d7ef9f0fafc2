package metastore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/mattn/go-sqlite3"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// rowOverhead is about what a row and its index entries take beyond the values.
const rowOverhead = 64

// writer begins its transaction at the first statement, and does nothing after the first error.
// Its methods for rows keep the checksums and the digest.
type writer struct {
	db  *sql.DB
	tx  *sql.Tx
	err error

	head head
	// essential says that something has changed which cannot be made again. That makes the transaction a numbered commit.
	essential bool
	// restarted says that head is not derived from the stored one.
	restarted bool
	// added is about how many bytes the new rows take. It goes on counting after an error.
	added      int64
	listsFiles bool
	// encoded is room for a row.
	encoded []byte
}

// transact runs change in a transaction, which is durable when transact returns nil.
func (d *database) transact(change func(*writer)) error {
	w := &writer{db: d.writer, head: d.head}
	defer w.abandon()
	if change(w); w.essential {
		w.advance()
	}
	if w.err != nil || w.tx == nil {
		return describe(w.err)
	}
	err := w.tx.Commit()
	if err != nil && !surelyUndone(err) {
		return pgerr.New(pgerr.IOError, "%w", fmt.Errorf("%w: %w", ErrUnknownOutcome, err))
	}
	if err == nil {
		d.head = w.head
	}
	return describe(err)
}

// advance numbers the commit. It fails if the database is not where it was left, as after a failover to a standby that lags.
func (w *writer) advance() {
	last := w.head.commit
	w.head.commit++
	values := append(w.head.values(), storeTable.checksum(w.head.values()))
	if w.restarted {
		w.exec(`DELETE FROM store`)
		w.exec(storeTable.inserts[0], values...)
		return
	}
	changed := w.exec(`UPDATE store SET id = $1, last_oid = $2, last_file_id = $3, last_commit = $4, digest = $5, checksum = $6
		WHERE last_commit = $7`, append(values, last)...)
	if changed != 1 {
		w.fail(fmt.Errorf("%w: the metastore is no longer at commit %d, where this server left it", ErrUnknownOutcome, last))
	}
}

// restart makes the transaction the commit that follows h, with the digest of the rows as they now are.
func (w *writer) restart(h head) {
	w.head, w.essential, w.restarted = h, true, true
	w.head.digest = 0
	for _, t := range digestedTables {
		w.head.digest += w.sum(`SELECT CAST(coalesce(sum(checksum), 0) AS BIGINT) FROM ` + t.name)
	}
}

// sealAll gives every row of a version the checksum of what it holds.
func (w *writer) sealAll(ctx context.Context, version int64) {
	for _, t := range tablesAt(version, allTables[1:]) {
		var updates [][]any
		if w.begin() {
			w.fail(t.scan(ctx, w.tx, "", nil, func(r *row) error {
				if !r.sound(t) {
					updates = append(updates, append([]any{t.checksum(r.values)}, r.values[:t.keys]...))
				}
				return nil
			}))
		}
		update := `UPDATE ` + t.name + ` SET checksum = $1 WHERE ` + strings.Join(equalities(t.columns[:t.keys], 2), " AND ")
		for _, args := range updates {
			w.exec(update, args...)
		}
	}
	if !w.begin() {
		return
	}
	// A new database has no head yet.
	if h, err := readHead(ctx, w.tx); !errors.Is(err, sql.ErrNoRows) {
		w.fail(err)
		w.restart(h)
		w.advance()
	}
}

func (w *writer) begin() bool {
	if w.err == nil && w.tx == nil {
		w.tx, w.err = w.db.Begin()
	}
	return w.err == nil
}

// exec runs a statement, whose placeholders must first appear in order: SQLite numbers them so. It returns the rows changed.
func (w *writer) exec(query string, args ...any) (changed int64) {
	if !w.begin() {
		return 0
	}
	var result sql.Result
	if result, w.err = w.tx.Exec(query, args...); w.err == nil {
		changed, w.err = result.RowsAffected()
	}
	return changed
}

// sum runs a statement that returns one column of integers, and adds them up.
func (w *writer) sum(query string, args ...any) (total int64) {
	if !w.begin() {
		return 0
	}
	rows, err := w.tx.Query(query, args...)
	if w.fail(err); err != nil {
		return 0
	}
	defer rows.Close()
	for rows.Next() {
		var value int64
		w.fail(rows.Scan(&value))
		total += value
	}
	w.fail(rows.Err())
	return total
}

// insert adds rows, whose values follow each other. Integers must be int64.
func (w *writer) insert(t *table, values ...any) {
	for some := range slices.Chunk(values, maxInsertedRows*len(t.columns)) {
		rows := len(some) / len(t.columns)
		w.added += w.store(t, t.inserts[rows-1], some) + int64(rows)*rowOverhead
	}
}

// put writes a row in place of any that has its key.
func (w *writer) put(t *table, values ...any) {
	if !t.derived {
		w.head.digest -= w.sum(`SELECT checksum FROM `+t.name+` WHERE `+t.byKey, values[:t.keys]...)
	}
	if size := w.store(t, t.upsert, values); t.derived {
		w.added += size + rowOverhead
	}
}

func (w *writer) store(t *table, statement string, values []any) (size int64) {
	args := make([]any, 0, len(values)+len(values)/len(t.columns))
	for row := range slices.Chunk(values, len(t.columns)) {
		w.encoded = t.appendRow(w.encoded[:0], row)
		checksum := int64(crc32.Checksum(w.encoded, castagnoli))
		if args, size = append(append(args, row...), checksum), size+int64(len(w.encoded)); !t.derived {
			w.head.digest, w.essential = w.head.digest+checksum, true
		}
	}
	w.exec(statement, args...)
	return size
}

// remove deletes the rows that meet a condition.
func (w *writer) remove(t *table, condition string, args ...any) {
	if t.derived {
		w.exec(`DELETE FROM `+t.name+` WHERE `+condition, args...)
		return
	}
	w.head.digest -= w.sum(`DELETE FROM `+t.name+` WHERE `+condition+` RETURNING checksum`, args...)
	w.essential = true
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
	switch {
	case err == nil:
		return nil
	case isFull(err):
		return pgerr.New(pgerr.DiskFull, "could not write to the metastore: %w", err).
			WithHint("DROP TABLE and TRUNCATE work on a full disk.")
	}
	return pgerr.New(pgerr.IOError, "could not write to the metastore: %w", err)
}

func isFull(err error) bool {
	if failure, ok := errors.AsType[sqlite3.Error](err); ok {
		return failure.Code == sqlite3.ErrFull
	}
	return pgerr.Is(err, pgerr.DiskFull)
}
