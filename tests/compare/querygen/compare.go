package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

type verdict int

const (
	sameRows verdict = iota
	sameError
	// inconclusive is for an outcome that SQL leaves to the plan, such as whether a row that a filter drops can raise an error.
	inconclusive
	different
)

type servers struct {
	winnow, postgres *pgconn.PgConn
	large, shapes    bool
}

func connect(ctx context.Context, winnow, postgres string) (s servers, err error) {
	if s.winnow, err = pgconn.Connect(ctx, winnow); err != nil {
		return s, err
	}
	if s.postgres, err = pgconn.Connect(ctx, postgres); err != nil {
		return s, err
	}
	return s, s.postgres.Exec(ctx, "SET jit = off; SET statement_timeout = '1s'").Close()
}

// load makes the tables anew. Every other dataset is moved to Parquet.
func (s servers) load(ctx context.Context, dataset uint64) error {
	statements := tableStatements(dataset, s.large)
	if dataset%2 == 1 {
		statements = append(statements, "VACUUM "+strings.Join(tableNames, ", "))
	}
	for _, statement := range statements {
		for _, conn := range []*pgconn.PgConn{s.winnow, s.postgres} {
			if conn == s.postgres {
				statement, _, _ = strings.Cut(statement, winnowOnly)
			}
			if err := conn.Exec(ctx, statement).Close(); err != nil {
				return fmt.Errorf("%.60s: %w", statement, err)
			}
		}
	}
	return s.postgres.Exec(ctx, "ANALYZE "+strings.Join(tableNames, ", ")).Close()
}

// outcome is what one server made of a query.
type outcome struct {
	failure *pgconn.PgError
	columns string
	rows    []string
}

func run(ctx context.Context, conn *pgconn.PgConn, q query) (outcome, error) {
	if !q.changes {
		return ask(ctx, conn, q.String(), q.ordered)
	}
	if err := conn.Exec(ctx, "BEGIN").Close(); err != nil {
		return outcome{}, err
	}
	o, err := ask(ctx, conn, q.String(), false)
	if err == nil && o.failure == nil {
		var after outcome
		after, err = ask(ctx, conn, "TABLE "+changedTable, false)
		o.rows, o.failure = append(o.rows, after.rows...), after.failure
	}
	return o, errors.Join(err, conn.Exec(ctx, "ROLLBACK").Close())
}

func ask(ctx context.Context, conn *pgconn.PgConn, statement string, ordered bool) (o outcome, err error) {
	// The columns are those of the statement. PostgreSQL's planner may give those of the portal a modifier.
	described, err := conn.Prepare(ctx, "", statement, nil)
	if errors.As(err, &o.failure) && !conn.IsClosed() {
		return o, nil
	} else if err != nil {
		return o, err
	}
	reader := conn.ExecPrepared(ctx, "", nil, nil, nil)
	for _, field := range described.Fields {
		o.columns += fmt.Sprintf("%s:%d(%d) ", field.Name, field.DataTypeOID, field.TypeModifier)
	}
	for reader.NextRow() {
		var row []string
		for _, value := range reader.Values() {
			if value == nil {
				row = append(row, "NULL")
			} else {
				row = append(row, strconv.Quote(string(value)))
			}
		}
		o.rows = append(o.rows, strings.Join(row, " "))
	}
	tag, err := reader.Close()
	if errors.As(err, &o.failure) && !conn.IsClosed() {
		return o, nil
	}
	if !ordered {
		slices.Sort(o.rows)
	}
	o.rows = append(o.rows, tag.String())
	return o, err
}

func (o outcome) code() string {
	if o.failure == nil {
		return ""
	}
	return o.failure.Code
}

// describe shows an outcome from the first row that the other lacks.
func (o outcome) describe(other outcome) string {
	if o.failure != nil {
		return o.failure.Code + " " + o.failure.Message
	}
	from := 0
	for from < min(len(o.rows), len(other.rows)) && o.rows[from] == other.rows[from] {
		from++
	}
	return fmt.Sprintf("%s%d rows; from row %d: %s", o.columns, len(o.rows)-1, from+1, strings.Join(o.rows[from:min(from+3, len(o.rows))], " | "))
}

func judge(q query, got, want outcome) verdict {
	isDataError := func(o outcome) bool { return strings.HasPrefix(o.code(), "22") }
	switch {
	case got.code() == want.code() && want.failure != nil:
		return sameError
	case want.code() == "57014", want.code() == "0A000" && strings.HasPrefix(want.failure.Message, "FULL JOIN"):
		return inconclusive
	case want.code() == "21000" && strings.Contains(q.String(), "WITH TIES"):
		return inconclusive // PostgreSQL carries WITH TIES into the subquery that it makes of min or max
	case !q.exactErrors && (isDataError(want) && (got.failure == nil || isDataError(got))):
		return inconclusive
	case got.code() == want.code() && got.columns == want.columns && slices.Equal(got.rows, want.rows):
		return sameRows
	}
	return different
}

func (s servers) compare(ctx context.Context, q query) (got, want outcome, v verdict, err error) {
	if want, err = run(ctx, s.postgres, q); err != nil || want.code() == "57014" {
		return got, want, inconclusive, err
	}
	if got, err = run(ctx, s.winnow, q); err != nil {
		return got, want, different, fmt.Errorf("%s: %w", q, err)
	}
	return got, want, judge(q, got, want), nil
}

// try runs the query of a seed, and prints it if the servers differ.
func (s servers) try(ctx context.Context, seed uint64) (verdict, error) {
	q := generate(seed, s.large, s.shapes)
	got, want, v, err := s.compare(ctx, q)
	if v != different || err != nil {
		return v, err
	}
	q.shrink(func() bool {
		smallerGot, smallerWant, v, err := s.compare(ctx, q)
		if err != nil || v != different || smallerGot.code() != got.code() || smallerWant.code() != want.code() {
			return false
		}
		got, want = smallerGot, smallerWant
		return true
	})
	fmt.Printf("-- seed %d\n%s;\n--   Winnow:     %s\n--   PostgreSQL: %s\n\n", seed, q, got.describe(want), want.describe(got))
	return different, nil
}
