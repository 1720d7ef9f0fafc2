// Command pgx takes the steps of the client suite with pgx, against the server that the PG* variables name.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

var ctx = context.Background()

func main() {
	conn := must(pgx.Connect(ctx, "max_protocol_version=3.2"))
	check(conn.Ping(ctx))
	for _, mode := range []pgx.QueryExecMode{
		pgx.QueryExecModeCacheStatement, pgx.QueryExecModeCacheDescribe, pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol,
	} {
		show(conn, "SELECT * FROM every_type WHERE id = ANY ($1) AND $2 ORDER BY id", mode, []int32{1, 2, 3}, true)
		show(conn, "SELECT doc, raw, path FROM documents WHERE doc @> $1 ORDER BY id", mode, `{"n": [1.5]}`)
	}
	show(conn, "INSERT INTO lists VALUES (10, $1, $2) RETURNING *", []string{"é", "NULL"}, [][]int32{{1}, {2}})
	copyRows(conn)
	sendBatches(conn)
	check(conn.Close(ctx))
}

// copyRows sends back, in binary, the values that it has read.
func copyRows(conn *pgx.Conn) {
	must(conn.Exec(ctx, "CREATE TABLE copied (LIKE every_type INCLUDING ALL)"))
	var names []string
	for _, field := range must(conn.Prepare(ctx, "every", "TABLE every_type")).Fields {
		names = append(names, field.Name)
	}
	fmt.Println(must(conn.CopyFrom(ctx, pgx.Identifier{"copied"}, names, pgx.CopyFromRows(read(conn, "every")))))
	show(conn, "SELECT copied::text FROM copied ORDER BY id")
}

// sendBatches shows that a batch is one transaction, and that a statement made by Parse is known to SQL.
func sendBatches(conn *pgx.Conn) {
	must(conn.Prepare(ctx, "add", "INSERT INTO copied (id) VALUES ($1)"))
	for _, ids := range [][]int{{10, 11}, {12, 10, 13}} {
		var batch pgx.Batch
		for _, id := range ids {
			batch.Queue("add", id)
		}
		fmt.Println(sqlstate(conn.SendBatch(ctx, &batch).Close()))
	}
	for _, statement := range slices.Repeat([]string{"EXECUTE add (14)", "DEALLOCATE add"}, 2) {
		tag, err := conn.Exec(ctx, statement)
		fmt.Println(tag, sqlstate(err))
	}
	show(conn, "SELECT array_agg(id ORDER BY id) FROM copied")
}

func read(conn *pgx.Conn, query string, args ...any) [][]any {
	return must(pgx.CollectRows(must(conn.Query(ctx, query, args...)), pgx.CollectableRow.Values))
}

func show(conn *pgx.Conn, query string, args ...any) {
	for _, row := range read(conn, query, args...) {
		fmt.Println(row...)
	}
}

func sqlstate(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	check(err)
	return "ok"
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
