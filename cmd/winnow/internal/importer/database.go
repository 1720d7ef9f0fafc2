package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/ingest"
	"github.com/winnowdb/winnow/internal/command/publisher"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Database is the import of tables from one snapshot of a PostgreSQL database.
type Database struct {
	URL string
	// Schemas and Tables are spelled as in SQL. With neither, every schema is taken.
	Schemas, Tables []string
	// Out takes the definitions and the counts, and Notes what is left out.
	Out, Notes io.Writer
}

// Run loads all the tables or none. With a nil conn it only prints the definitions.
func (d *Database) Run(ctx context.Context, conn *pgconn.PgConn) error {
	source, err := publisher.Connect(ctx, d.URL, "winnow import", publisher.ForSQL)
	if err != nil {
		return err
	}
	defer source.Close()
	if _, err := source.Query(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"); err != nil {
		return err
	}
	schemas, tables, err := d.conditions(ctx, source)
	if err != nil {
		return err
	}
	catalog, err := source.Described(ctx, tables)
	if err != nil {
		return err
	}
	if len(catalog.Tables) == 0 {
		return errors.New("there is no table to copy")
	}
	target := &remoteTarget{conn: conn, out: d.Out}
	report, err := d.load(ctx, source, catalog, target)
	if err != nil {
		return fmt.Errorf("%w; nothing was loaded", err)
	}
	leftOut, err := source.Query(ctx, fmt.Sprintf(leftOutQuery, schemas, publisher.Joined(catalog.Tables, func(t *publisher.Table) string { return fmt.Sprint(t.OID) })))
	if err != nil {
		return err
	}
	if _, err := target.Query(ctx, "COMMIT"); err != nil {
		return err
	}
	for _, row := range leftOut {
		d.note("left out " + row[0] + ": " + row[1])
	}
	_, err = io.WriteString(d.Out, report)
	return err
}

// note keeps the names of another server's objects from steering a terminal.
func (d *Database) note(note string) {
	fmt.Fprintf(d.Notes, "note: %s\n", strings.Map(func(r rune) rune { return max(r, ' ') }, note))
}

// conditions returns one over pg_namespace n for the schemas that are taken whole, and one over pg_class c too for the tables.
func (d *Database) conditions(ctx context.Context, source *publisher.Conn) (schemas, tables string, _ error) {
	const ofNoExtension = ` AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')`
	if len(d.Schemas)+len(d.Tables) == 0 {
		schemas = `n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'`
		return schemas, schemas + ofNoExtension, nil
	}
	schemaOIDs, tableOIDs := []string{"0"}, []string{"0"}
	for _, name := range d.Schemas {
		rows, err := source.Query(ctx, "SELECT "+publisher.Literal(name)+"::regnamespace::oid")
		if err != nil {
			return "", "", err
		}
		schemaOIDs = append(schemaOIDs, rows[0][0])
	}
	for _, name := range d.Tables {
		quoted, err := ingest.QuoteTable(name)
		if err != nil {
			return "", "", err
		}
		if parts, _ := types.SplitIdentifiers(name, '.'); len(parts) == 1 {
			quoted = "public." + quoted
		}
		rows, err := source.Query(ctx, "SELECT oid FROM pg_class WHERE relkind IN ('r', 'p') AND oid = "+publisher.Literal(quoted)+"::regclass")
		if err != nil {
			return "", "", err
		} else if len(rows) == 0 {
			return "", "", fmt.Errorf("%s is not a table", quoted)
		}
		tableOIDs = append(tableOIDs, rows[0][0])
	}
	schemas = "n.oid IN (" + strings.Join(schemaOIDs, ", ") + ")"
	return schemas, schemas + ofNoExtension + " OR c.oid IN (" + strings.Join(tableOIDs, ", ") + ")", nil
}

func (d *Database) load(ctx context.Context, source *publisher.Conn, catalog *publisher.Catalog, target *remoteTarget) (report string, _ error) {
	if err := source.Hold(ctx, catalog.Tables); err != nil {
		return "", err
	}
	for _, sql := range []string{"BEGIN", "SET LOCAL intervalstyle = postgres", "SET LOCAL statement_timeout = 0"} {
		if _, err := target.Query(ctx, sql); err != nil {
			return "", err
		}
	}
	builder := publisher.Builder{Catalog: catalog, Target: target, Note: d.note}
	computed := make([][]string, len(catalog.Tables))
	for i, t := range catalog.Tables {
		made, err := builder.NeedTable(ctx, t)
		if err == nil && !made {
			computed[i], err = inspectExisting(ctx, target, t)
		}
		if err != nil {
			return "", err
		}
	}
	for i := 0; i < len(catalog.Tables) && target.conn != nil; i++ {
		rows := 0
		if err := source.Copy(ctx, catalog.Tables[i], target, computed[i], func() { rows++ }); err != nil {
			return "", fmt.Errorf("%s: %w", catalog.Tables[i].Label(), err)
		}
		report += fmt.Sprintf("-- loaded %d rows into %s\n", rows, catalog.Tables[i].Label())
	}
	return report, nil
}

// inspectExisting refuses a table that has rows, which a second import would double. It returns the generated columns.
func inspectExisting(ctx context.Context, target publisher.Target, t *publisher.Table) (computed []string, _ error) {
	if rows, err := target.Query(ctx, "SELECT FROM "+t.Label()+" LIMIT 1"); err != nil {
		return nil, err
	} else if len(rows) > 0 {
		return nil, fmt.Errorf("table %s has rows already; empty it, or choose the others with --table or --schema", t.Label())
	}
	rows, err := target.Query(ctx, "SELECT attname FROM pg_catalog.pg_attribute WHERE attgenerated <> '' AND attrelid = "+publisher.Literal(t.Label())+"::regclass")
	return slices.Concat(rows...), err
}

// leftOutQuery takes a condition on the schemas, and the OIDs of the tables. It gives each kind of object, and their names.
const leftOutQuery = `
WITH schemas AS (SELECT oid FROM pg_namespace n WHERE %s), tables AS (SELECT unnest(ARRAY[%s]::oid[]) AS oid),
objects (kind, name, catalog, oid) AS (
	SELECT CASE relkind WHEN 'v' THEN 'views' WHEN 'm' THEN 'materialized views' WHEN 'S' THEN 'sequences' ELSE 'foreign tables' END, oid::regclass::text, tableoid, oid
		FROM pg_class WHERE relkind IN ('v', 'm', 'S', 'f') AND relnamespace IN (TABLE schemas)
	UNION ALL SELECT 'functions', oid::regprocedure::text, tableoid, oid FROM pg_proc WHERE pronamespace IN (TABLE schemas)
	UNION ALL SELECT 'extensions', extname, tableoid, oid FROM pg_extension WHERE extnamespace IN (TABLE schemas)
	UNION ALL SELECT 'indexes', indexrelid::regclass::text, 0, 0 FROM pg_index
		WHERE indrelid IN (TABLE tables) AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND conrelid = indrelid AND contype <> 'f')
	UNION ALL SELECT CASE contype WHEN 'f' THEN 'foreign keys' WHEN 'c' THEN 'checks' WHEN 'u' THEN 'unique constraints' ELSE 'exclusion constraints' END,
		conname || ' on ' || conrelid::regclass, 0, 0 FROM pg_constraint WHERE conrelid IN (TABLE tables) AND contype IN ('f', 'c', 'u', 'x')
	UNION ALL SELECT kind, attrelid::regclass || '.' || attname, 0, 0 FROM pg_attribute JOIN pg_type t ON t.oid = atttypid, LATERAL (VALUES
			('the expressions, but not the values, of generated columns', attgenerated <> ''),
			('defaults and identities', attgenerated = '' AND (atthasdef OR attidentity <> '' OR typdefault IS NOT NULL)),
			('collations', attcollation <> typcollation)) trait (kind, applies)
		WHERE attrelid IN (TABLE tables) AND attnum > 0 AND applies
	UNION ALL SELECT 'triggers', tgname || ' on ' || tgrelid::regclass, 0, 0 FROM pg_trigger WHERE tgrelid IN (TABLE tables) AND NOT tgisinternal
	UNION ALL SELECT 'rules', rulename || ' on ' || ev_class::regclass, 0, 0 FROM pg_rewrite WHERE ev_class IN (TABLE tables)
	UNION ALL SELECT kind, oid::regclass::text, 0, 0 FROM pg_class c, LATERAL (VALUES
			('the partitioning, but not the rows, of', relkind = 'p'), ('row security of', relrowsecurity), ('grants on', relacl IS NOT NULL),
			('the inheritance of', NOT relispartition AND EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid)),
			('comments on', EXISTS (SELECT FROM pg_description WHERE classoid = c.tableoid AND objoid = c.oid))) trait (kind, applies)
		WHERE oid IN (TABLE tables) AND applies
	UNION ALL SELECT 'large objects', count(*)::text, 0, 0 FROM pg_largeobject_metadata HAVING count(*) > 0)
SELECT kind, string_agg(name, ', ' ORDER BY name) FROM objects
WHERE NOT EXISTS (SELECT FROM pg_depend WHERE classid = catalog AND objid = objects.oid AND deptype = 'e') GROUP BY kind ORDER BY kind`

// remoteTarget is a publisher.Target that prints the definitions that stay. Without a connection it is an empty database.
type remoteTarget struct {
	conn *pgconn.PgConn
	out  io.Writer
	// printed keeps a dry run from making a type twice.
	printed []string
}

func (t *remoteTarget) Query(ctx context.Context, sql string) (rows [][]string, _ error) {
	if t.conn != nil {
		result := t.conn.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
		if result.Err != nil {
			return nil, withCode(result.Err)
		}
		rows = publisher.Texts(result)
	}
	defines := strings.HasPrefix(sql, "CREATE") && !strings.HasPrefix(sql, "CREATE TEMPORARY") || strings.HasPrefix(sql, "ALTER")
	if defines && !slices.Contains(t.printed, sql) {
		t.printed = append(t.printed, sql)
		fmt.Fprintf(t.out, "%s;\n", sql)
	}
	return rows, nil
}

func (t *remoteTarget) Try(ctx context.Context, work func() error) error {
	if _, err := t.Query(ctx, "SAVEPOINT attempt"); err != nil {
		return err
	}
	err := work()
	if err != nil {
		if _, err := t.Query(ctx, "ROLLBACK TO attempt"); err != nil {
			return err
		}
	}
	return err
}

func (t *remoteTarget) CopyFrom(ctx context.Context, sql string, input io.Reader) error {
	_, err := t.conn.CopyFrom(ctx, input, sql)
	return err
}

func withCode(err error) error {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgerr.New(pgerr.Code(failure.Code), "%w", err)
	}
	return err
}
