package importer

import (
	"context"
	"errors"
	"io"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/command/ingest"
	"github.com/winnowdb/winnow/internal/value/types"
)

// connection implements ingest.Server.
type connection struct{ conn *pgconn.PgConn }

func (c connection) Describe(ctx context.Context, query string) (columns []infer.Column, found bool, _ error) {
	description, err := c.conn.Prepare(ctx, "", query, nil)
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok && failure.Code == string(pgerr.UndefinedTable) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	for _, field := range description.Fields {
		columns = append(columns, ingest.ColumnOf(field.Name, types.OID(field.DataTypeOID), field.TypeModifier))
	}
	return columns, true, nil
}

// Exec uses the extended protocol, which takes one statement only, whatever --partition-by holds.
func (c connection) Exec(ctx context.Context, sql string) error {
	_, err := c.conn.ExecParams(ctx, sql, nil, nil, nil, nil).Close()
	return err
}

func (c connection) CopyFrom(ctx context.Context, sql string, input io.Reader) (int64, error) {
	tag, err := c.conn.CopyFrom(ctx, input, sql)
	return tag.RowsAffected(), err
}
