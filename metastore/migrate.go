package metastore

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

// A change of the tables, or of what their rows mean, is one more step here, and raises newestVersion.
// A metastore is verified before any step runs, so the new checksums never vouch for damage.

const (
	// sealedVersion is the first with checksums.
	sealedVersion = 2
	leasesVersion = 4
	newestVersion = 4
)

//go:embed migrations/*.sql
var migrations embed.FS

// steps follow the first migration, which goose runs from its file.
var steps = map[int64]func(*writer){
	sealedVersion: script("00002_checksums.sql"),
	3:             structureExpressions,
	leasesVersion: script("00004_leases.sql"),
}

func script(name string) func(*writer) {
	return func(w *writer) {
		text, err := migrations.ReadFile("migrations/" + name)
		w.fail(err)
		w.exec(string(text))
	}
}

// migrate brings the tables up to a version. Each step is one transaction, which ends with new checksums for all rows.
func (d *database) migrate(ctx context.Context, version int64) error {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return err
	}
	var inGo []*goose.Migration
	for number, step := range steps {
		inGo = append(inGo, goose.NewGoMigration(number, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
			w := &writer{tx: tx}
			step(w)
			w.sealAll(ctx, number)
			return w.err
		}}, nil))
	}
	scripts, err := fs.Glob(files, "*.sql")
	if err != nil {
		return err
	}
	dialect := goose.DialectSQLite3
	if d.inPostgreSQL() {
		dialect = goose.DialectPostgres
	}
	provider, err := goose.NewProvider(dialect, d.writer, files,
		goose.WithDisableGlobalRegistry(true), goose.WithExcludeNames(scripts[1:]), goose.WithGoMigrations(inGo...))
	if err == nil {
		err = d.makeFile(ctx)
	}
	if err == nil {
		_, err = provider.UpTo(ctx, version)
	}
	return err
}

// version returns zero for a database without tables.
func (d *database) version(ctx context.Context, from querier) (version int64, _ error) {
	if blank, err := d.isBlank(ctx); blank || err != nil {
		return 0, err
	}
	listed := `SELECT count(*) > 0 FROM sqlite_schema WHERE name = 'goose_db_version'`
	if d.inPostgreSQL() {
		listed = `SELECT count(*) > 0 FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'goose_db_version'`
	}
	var exists bool
	if err := from.QueryRowContext(ctx, listed).Scan(&exists); err != nil || !exists {
		return 0, err
	}
	err := from.QueryRowContext(ctx, `SELECT CAST(coalesce(max(version_id), 0) AS BIGINT) FROM goose_db_version`).Scan(&version)
	return version, err
}

func requireKnown(version int64) error {
	if version > newestVersion {
		return fmt.Errorf("could not open the metastore: it has version %d, and this build of Winnow reads up to %d", version, newestVersion)
	}
	return nil
}
