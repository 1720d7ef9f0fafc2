// Package testmeta says where a test keeps its metastore: in SQLite, unless WINNOW_TEST_METASTORE has the URL
// of a PostgreSQL database.
package testmeta

import (
	"context"
	"crypto/rand"
	"errors"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// Location returns the location of a new metastore. In PostgreSQL that is a schema, which is dropped when the test ends.
func Location(t testing.TB) string {
	t.Helper()
	database := os.Getenv("WINNOW_TEST_METASTORE")
	if database == "" {
		return ""
	}
	location, err := url.Parse(database)
	if err != nil {
		t.Fatal(err)
	}
	schema := "test_" + strings.ToLower(rand.Text())
	Exec(t, database, "CREATE SCHEMA "+schema)
	t.Cleanup(func() { Exec(t, database, "DROP SCHEMA "+schema+" CASCADE") })
	options := location.Query()
	options.Set("search_path", schema)
	options.Set("application_name", schema)
	location.RawQuery = options.Encode()
	return location.String()
}

// InPostgreSQL is Location for a test that has no meaning in SQLite, and is then skipped.
func InPostgreSQL(t testing.TB) string {
	t.Helper()
	location := Location(t)
	if location == "" {
		t.Skip("WINNOW_TEST_METASTORE is not set")
	}
	return location
}

// Exec runs statements in the PostgreSQL database at a location.
func Exec(t testing.TB, location, sql string) {
	t.Helper()
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, location)
	if err == nil {
		err = errors.Join(conn.Exec(ctx, sql).Close(), conn.Close(ctx))
	}
	if err != nil {
		t.Fatal(err)
	}
}
