package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// serverFlags say how a command finds a running server.
type serverFlags struct {
	DSN string `placeholder:"URL" help:"Server to connect to (the PG* variables, else 127.0.0.1:5433 as postgres)."`
}

func (f *serverFlags) connect(ctx context.Context) (*pgconn.PgConn, error) {
	dsn := f.DSN
	if dsn == "" && os.Getenv("PGSERVICE") == "" {
		var defaults []string
		for variable, setting := range map[string]string{
			"PGHOST": "host=127.0.0.1", "PGPORT": "port=5433", "PGUSER": "user=postgres", "PGDATABASE": "dbname=postgres",
		} {
			if os.Getenv(variable) == "" {
				defaults = append(defaults, setting)
			}
		}
		dsn = strings.Join(defaults, " ")
	}
	conn, err := pgconn.Connect(ctx, dsn)
	if err != nil {
		return nil, fmt.Errorf("%w\nStart a server with \"winnow serve\", or name one with --dsn", err)
	}
	return conn, nil
}
