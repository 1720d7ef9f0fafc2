package metastore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/mattn/go-sqlite3"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Problem is one thing that is wrong with a store.
type Problem struct {
	Text string
	// Loss says that a repair would, or might, leave out something that was committed.
	Loss bool
}

func anyLoss(problems []Problem) bool {
	return slices.ContainsFunc(problems, func(p Problem) bool { return p.Loss })
}

// damaged refuses a store, and says what to do.
func damaged(dir *objstore.Local, problems ...Problem) error {
	const shown = 5
	var text strings.Builder
	for _, p := range problems[:min(shown, len(problems))] {
		fmt.Fprintf(&text, "\n  %s", p.Text)
	}
	if len(problems) > shown {
		fmt.Fprintf(&text, "\n  and %d more", len(problems)-shown)
	}
	return fmt.Errorf(`data directory %s %w:%s
Nothing has been removed. Put the right files back, or serve a backup. Failing that, "winnow check" lists all that is wrong, and "winnow repair" keeps all that is sound`,
		dir.Name(""), ErrDamaged, &text)
}

var errMalformed = errors.New("it is malformed")

// isDamage tells an error that lies in the database's contents from one in reaching them.
func isDamage(err error) bool {
	if failure, ok := errors.AsType[sqlite3.Error](err); ok {
		switch failure.Code {
		case sqlite3.ErrCorrupt, sqlite3.ErrNotADB, sqlite3.ErrError, sqlite3.ErrTooBig:
			return true
		}
	}
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return strings.HasPrefix(failure.Code, "XX") || pgerr.Code(failure.Code) == pgerr.UndefinedTable
	}
	return errors.Is(err, errMalformed)
}

// audit reads the rows of a metastore of any version, and finds out whether they are the ones that were committed.
type audit struct {
	tables []*table
	// witnessed is nil if there is no witness to ask.
	witnessed *testimony
	// begin, if set, is told the version before any row is read.
	begin func(version int64) error
	// keep, if set, takes each row that is sound or has been mended.
	keep func(*table, *row) error

	problems []Problem
	// leases has the sound ones, which keep is not given.
	leases []Lease
	// head is nil if it cannot be read. In a version without checksums its commit and digest are zero.
	head   *head
	digest int64
}

func (a *audit) report(loss bool, format string, args ...any) {
	a.problems = append(a.problems, Problem{fmt.Sprintf(format, args...), loss})
}

// run returns an error only if it cannot find out.
func (a *audit) run(ctx context.Context, d *database, from querier) error {
	version, err := a.version(ctx, d, from)
	switch {
	case err != nil:
		return err
	case version < 1 && d.inPostgreSQL():
		a.report(true, "the metastore's schema in PostgreSQL has no tables; check its URL")
		return nil
	case version < 1:
		a.report(true, "%s is missing or empty; if the metastore is kept in PostgreSQL, give its URL", sqliteFile)
		return nil
	}
	if a.begin != nil {
		if err := a.begin(version); err != nil {
			return err
		}
	}
	if !d.inPostgreSQL() {
		// Rows are later found through indexes, and written to pages that are listed as free.
		var verdict string
		if err := from.QueryRowContext(ctx, `PRAGMA integrity_check(1)`).Scan(&verdict); isDamage(err) {
			verdict = err.Error()
		} else if err != nil {
			return err
		}
		if verdict != "ok" {
			// Without checksums there is no telling whether rows are lost.
			a.report(version < sealedVersion, "%s is damaged: %s", sqliteFile, strings.Join(strings.Fields(verdict), " "))
		}
	}
	if !d.inPostgreSQL() && version == newestVersion {
		if err := a.declarations(ctx, from); err != nil {
			return err
		}
	}
	before := len(a.problems)
	for _, t := range tablesAt(version, a.tables) {
		visit := func(r *row) error { return a.visit(t, r, version) }
		err := t.scan(ctx, from, "", nil, visit)
		if isDamage(err) {
			a.report(!t.derived, "the metastore's table %s cannot be read to its end: %v", t.name, err)
			if err = nil; !d.inPostgreSQL() && a.keep != nil {
				err = t.scan(ctx, from, "ORDER BY rowid DESC", nil, visit) // for what lies beyond the damage
			}
		}
		if err != nil && !isDamage(err) {
			return err
		}
	}
	switch {
	case anyLoss(a.problems[before:]): // that explains the rest
	case a.head == nil:
		a.report(true, "the metastore has no record of its last commit")
	case a.digest != a.head.digest:
		a.report(true, "the metastore's rows do not add up to its last commit: some are missing, or are of another time")
	}
	return nil
}

// version holds the stored one, which has no checksum, against the witness. Each step of a migration is a commit, so the two
// can differ only if the witness is behind, and then the stored one is the higher.
func (a *audit) version(ctx context.Context, d *database, from querier) (int64, error) {
	version, err := d.version(ctx, from)
	if isDamage(err) {
		a.report(false, "the metastore's version cannot be read: %v", err)
		version, err = newestVersion, nil
	}
	if err != nil {
		return 0, err
	}
	if w := a.witnessed; w != nil && version > 0 && w.version > 0 && w.version != version {
		if h, err := readHead(ctx, from); err == nil && h.id == w.id && (h.commit == w.commit || h.commit > w.commit && version < w.version) {
			a.report(false, "the metastore's version is given as %d, and is %d", version, w.version)
			version = w.version
		}
	}
	return version, requireKnown(version)
}

// declarations finds damage to the text of SQLite's CREATE TABLE statements that still parses.
func (a *audit) declarations(ctx context.Context, from querier) error {
	const query = `SELECT
		(SELECT coalesce(group_concat(name, ' '), '') FROM pragma_table_info($1) WHERE type IN ('BIGINT', 'TEXT', 'BYTEA', 'BOOLEAN', 'DOUBLE PRECISION')),
		(SELECT count(*) FROM pragma_foreign_key_list($1) WHERE lower("table") = 'objects' AND on_delete = 'CASCADE')`
	for _, t := range allTables {
		var columns string
		var owned bool
		switch err := from.QueryRowContext(ctx, query, t.name).Scan(&columns, &owned); {
		case isDamage(err):
			return nil // reading the rows reports it
		case err != nil:
			return err
		case owned != t.owned || strings.Replace(columns, " checksum", "", 1) != strings.Join(t.columns, " "):
			a.report(false, "the declaration of the metastore's table %s has changed", t.name)
		}
	}
	return nil
}

func (a *audit) visit(t *table, r *row, version int64) error {
	if r.sealed != (version >= sealedVersion) {
		return fmt.Errorf("%w: its columns are not those of version %d", errMalformed, version)
	}
	if !r.sound(t) {
		if !t.mend(r) {
			a.report(!t.derived, "%s does not match its checksum", t.describe(r))
			return nil
		}
		a.report(false, "%s has a flipped bit", t.describe(r))
	}
	if t == storeTable {
		id, _ := r.values[0].(string)
		a.head = &head{id, r.integer(1), r.integer(2), r.integer(3), r.integer(4)}
		return nil
	}
	if t == leasesTable {
		a.leases = append(a.leases, leaseOf(r))
		return nil
	}
	if !t.derived {
		a.digest += r.checksum
	}
	if a.keep == nil {
		return nil
	}
	return a.keep(t, r)
}

// requireOwner refuses the metastore of another store.
func (a *audit) requireOwner(dir *objstore.Local, id string) error {
	if a.head != nil && a.head.id != id {
		return notPaired(dir, id, a.head.id)
	}
	return nil
}

// compare holds the metastore against the witness.
func (a *audit) compare(dir *objstore.Local, found identity) {
	switch witnessed := a.witnessed; {
	case witnessed == nil && found.Format < witnessedFormat:
	case witnessed == nil || witnessed.id != found.StoreID:
		a.report(true, "%s is missing, damaged or of another store, so there is no telling whether the metastore has every commit", dir.Name(witnessFile))
	case a.head == nil:
	case a.head.commit < witnessed.commit:
		cause := fmt.Sprintf("%s is an older copy, or %s is damaged or missing", sqliteFile, logFile)
		if witnessed.inPostgreSQL {
			cause = "PostgreSQL has been restored, or has failed over to a standby that lagged"
		}
		a.report(true, "acknowledged commits are missing: the metastore ends at commit %d, and %d were made; %s", a.head.commit, witnessed.commit, cause)
	case a.head.commit == witnessed.commit && a.head.digest != witnessed.digest:
		a.report(true, "the metastore's commit %d is not the one that was made in this directory: it comes from a copy that was served elsewhere", a.head.commit)
	}
}
