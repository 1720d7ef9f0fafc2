package main

import (
	"context"
	"errors"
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
	if _, answered := errors.AsType[*pgconn.PgError](err); err != nil && !answered {
		return nil, fmt.Errorf("%w\nStart a server with \"winnow serve\", or name one with --dsn", err)
	}
	return conn, err
}

// inFull adds what else the server said of a failure, such as the file that it was reading.
func inFull(err error) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	for _, more := range []string{failure.Detail, failure.Where, failure.Hint} {
		if more != "" && !strings.Contains(err.Error(), more) {
			err = fmt.Errorf("%w\n%s", err, printable(more))
		}
	}
	return err
}
