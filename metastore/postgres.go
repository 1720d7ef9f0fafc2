package metastore

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// connectTimeout, unless the URL has its own, keeps a database that does not answer from holding up writers for ever.
const connectTimeout = 10 * time.Second

func openPostgreSQL(ctx context.Context, location string) (*database, error) {
	config, err := pgx.ParseConfig(location)
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	d := &database{readers: stdlib.OpenDB(*config), writer: stdlib.OpenDB(*config, stdlib.OptionAfterConnect(becomeWriter))}
	if err := d.writer.PingContext(ctx); err != nil {
		return nil, errors.Join(err, d.close())
	}
	return d, nil
}

// becomeWriter takes a lock on the metastore's schema that lasts as long as the connection. It keeps out a server on
// a copy of the data directory. It also makes a restarted server wait until a commit that was sent just before a crash
// has ended, which would otherwise land behind its back.
func becomeWriter(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, `
		SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
		SET idle_session_timeout = 0;
		SET LOCAL lock_timeout = '3s';
		SELECT pg_advisory_lock(hashtext('winnow'), hashtext(current_schema()))`)
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && pgerr.Code(failure.Code) == pgerr.LockNotAvailable {
		err = errors.New("it is in use by another server")
	}
	if err != nil {
		return errors.Join(err, conn.Close(ctx))
	}
	return nil
}
