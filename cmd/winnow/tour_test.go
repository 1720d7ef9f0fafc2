package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

func TestTourShowsAJoinANeedleAndAdvice(t *testing.T) {
	t.Parallel()
	ctx := servertest.Context(t)
	conn, err := pgx.Connect(ctx, servertest.Start(t).DSN())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	var out strings.Builder
	if err := runTour(ctx, conn, 300_000, &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`off +trades and news .*\n +on +trades and accounts `,
		`id = 2654435761 +1 +1 of \d\d`,
		`'FREE' +1 +1 of \d\d`,
		`(?s)account = 42 +\d+ +\d\d of \d\d.*winnow.advice says.*account = 42 +\d+ +\d of \d\d`,
	} {
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("nothing matches %s in:\n%s", want, &out)
		}
	}
}
