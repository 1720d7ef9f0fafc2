package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

const everyKindOfObject = `
	CREATE SCHEMA s; COMMENT ON SCHEMA s IS 'schema';
	CREATE TABLE parent (id serial PRIMARY KEY, gone int, name text UNIQUE DEFAULT 'x' CHECK (name <> ''));
	ALTER TABLE parent DROP gone; INSERT INTO parent DEFAULT VALUES; COMMENT ON COLUMN parent.name IS 'column';
	CREATE TABLE s.parent (id int GENERATED ALWAYS AS IDENTITY, name text REFERENCES public.parent (name));
	CREATE INDEX lowered ON s.parent (id, lower(name)); COMMENT ON INDEX s.lowered IS 'index';
	CREATE UNIQUE INDEX ON s.parent (name); CREATE INDEX ON s.parent USING bloom (id);
	CREATE VIEW s.v AS SELECT name FROM parent; GRANT SELECT ON s.v TO PUBLIC;
	CREATE TEMP TABLE scratch (a int PRIMARY KEY)`

// A catalog lists only the rows that a filter could keep. It must find the same as a filter that it cannot read.
func TestCatalogFiltersLoseNoRows(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, everyKindOfObject)
	columns := servertest.Exec(t, conn, `SELECT attrelid::regclass, quote_ident(attname) FROM pg_attribute
		WHERE attrelid < 16384 AND attrelid <> 'pg_stat_statements'::regclass -- each query changes that
		AND (atttypid IN ('oid'::regtype, 'name'::regtype) OR attname LIKE '%\_name')`)
	tried := 0
	for _, column := range columns {
		relation, name := column[0], column[1]
		// The user's objects have the highest OIDs, and names that are rare among the system's.
		values := fmt.Sprintf("SELECT %s::text, count(*) FROM %s WHERE %[1]s IS NOT NULL GROUP BY %[1]s ORDER BY %[1]s::text !~ '^(16...|parent|s|v|lowered)$', 1 LIMIT 6", name, relation)
		for _, value := range servertest.Exec(t, conn, values) {
			tried++
			servertest.Expect(t, conn, fmt.Sprintf("SELECT count(*) FROM %s WHERE %s = '%s'", relation, name, value[0]), "[["+value[1]+"]]")
		}
	}
	if tried < 500 {
		t.Errorf("only %d values were tried", tried)
	}
}

// Tools pass any OID to any function, and expect NULL for one of the wrong kind.
func TestCatalogFunctionsTakeAnyOID(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, everyKindOfObject)
	samples := strings.NewReplacer("regclass", "o::regclass", "oid", "o::oid", "integer", "1", "smallint", "1::int2", "boolean", "true", "text", "'id'::text", "name", "'pg_class'::name")
	functions := servertest.Exec(t, conn, `SELECT proname, oidvectortypes(proargtypes) FROM pg_proc
		WHERE pronamespace = 11 AND provolatile = 's' AND proname !~ 'has_'
		AND oidvectortypes(proargtypes) ~ '^(oid|regclass)(, (oid|integer|smallint|boolean|text|name))*$'`)
	if len(functions) < 30 {
		t.Errorf("only %d functions were found", len(functions))
	}
	for _, f := range functions {
		query := fmt.Sprintf("SELECT %s(%s) FROM (SELECT generate_series(16384, 16420) UNION ALL VALUES (0), (5), (11), (23), (1259), (2200), (-1)) s (o)", f[0], samples.Replace(f[1]))
		if _, err := servertest.Query(conn, query); err != nil {
			t.Errorf("%s: %v", query, err)
		}
	}
}

func TestSizesAddUp(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, `CREATE TABLE t (a int PRIMARY KEY, b int); CREATE INDEX ON t (b); CREATE INDEX ON t USING bloom (a, b);
		INSERT INTO t SELECT g, -g FROM generate_series(1, 5000) g`)
	servertest.Expect(t, conn, `SELECT count(*), min(size) > 0, sum(size) = pg_indexes_size('t')
		FROM pg_index, pg_relation_size(indexrelid) size WHERE indrelid = 't'::regclass`, "[[3 t t]]")
	servertest.Expect(t, conn, `SELECT pg_tablespace_size(oid) = pg_total_relation_size('t'), pg_tablespace_size(spcname) = pg_database_size('postgres'),
		pg_tablespace_size(1::oid) IS NULL FROM pg_tablespace`, "[[t t t]]")
	expectFailure(t, conn, "SELECT pg_tablespace_size('absent')", "42704")
}
