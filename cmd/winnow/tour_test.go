package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

func TestTourShowsEstimatesAndPruning(t *testing.T) {
	ctx := servertest.Context(t)
	conn, err := pgx.Connect(ctx, servertest.Start(t).DSN())
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(ctx)
	var out strings.Builder
	if err := runTour(ctx, conn, 20000, &out); err != nil {
		t.Fatal(err)
	}
	// A table this small is sampled whole, so the estimate is the true count.
	counts := regexp.MustCompile(`ticker = 'T1' +([\d,]+) +([\d,]+)`).FindStringSubmatch(out.String())
	if counts == nil || counts[1] != counts[2] || !strings.Contains(out.String(), "1 of 4") || !strings.Contains(out.String(), "█") {
		t.Errorf("the tour printed:\n%s", &out)
	}
	if tagged := regexp.MustCompile(`week3"]}' +(\d+) +(\d+) +1 of 3`).FindStringSubmatch(out.String()); tagged == nil || tagged[1] != tagged[2] || tagged[1] == "0" {
		t.Errorf("the tour printed, of documents:\n%s", &out)
	}
}
