package sql_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
	"github.com/winnowdb/winnow/internal/value/vector"
)

var recordFrom = flag.String("record", "", "rewrite the expected output, from the PostgreSQL 16 at this DSN")

// A run is one of the ways in which every test file is run. None may change an answer.
type run struct {
	name                              string
	settings                          string
	opened, extended, vacuum, restart bool
	checksPlans, tinyBatches          bool
}

var (
	layoutRun = run{name: "layout", settings: "winnow.workers=2", opened: true, checksPlans: true}
	runs      = []run{
		{name: "plain", settings: "winnow.workers=1"},
		layoutRun,
		{name: "unoptimized", settings: "winnow.workers=2 winnow.disabled_rules=optional", opened: true},
		{name: "vacuum", settings: "winnow.workers=4", opened: true, extended: true, vacuum: true, tinyBatches: true},
		{name: "restart", opened: true, extended: true, vacuum: true, restart: true,
			settings: "winnow.workers=4 winnow.partition_pruning=off winnow.minmax_pruning=off winnow.index_pruning=off " +
				"winnow.miniblock_pruning=off winnow.runtime_filters=off winnow.use_statistics=off"},
	}
)

func TestSQL(t *testing.T) {
	paths, err := filepath.Glob("*/*.test")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no test files: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".test"), func(t *testing.T) {
			t.Parallel()
			blocks, err := readScript(path)
			if err != nil {
				t.Fatal(err)
			}
			if *recordFrom != "" {
				record(t, path, blocks)
				return
			}
			for _, r := range runs {
				// What fails in one run would mostly fail in the same way in the next.
				if !t.Run(r.name, func(t *testing.T) { r.check(t, path, blocks) }) {
					return
				}
			}
		})
	}
}

// tinyBatchRows divides no page, miniblock or word of a bitmap.
const tinyBatchRows = "7"

func (r run) check(t *testing.T, path string, blocks []*block) {
	if given := os.Getenv("WINNOW_BATCH_ROWS"); given != "" && given != strconv.Itoa(vector.BatchRows) {
		t.Fatalf("batches have %d rows, and not %s", vector.BatchRows, given)
	} else if given != "" || !r.tinyBatches {
		newWinnowPlayer(t, servertest.Start(t), r).check(path, blocks)
		return
	}
	// The size of batches is fixed when a process starts, so this test runs again in another.
	only := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", only)
	again.Env = append(os.Environ(), "WINNOW_BATCH_ROWS="+tinyBatchRows)
	if output, err := again.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS: "+t.Name()+" ") {
		t.Errorf("with WINNOW_BATCH_ROWS=%s: %v\n%s", tinyBatchRows, err, output)
	}
}

func (p *player) check(path string, blocks []*block) {
	for _, b := range blocks {
		if b.sql == "" {
			continue
		}
		if got := p.play(b); !slices.Equal(got, b.want) && (!b.plan || p.run.checksPlans) {
			p.t.Errorf("\n%s:%d\n%s\n---- want\n%s\n---- got\n%s\n%s", path, b.line, b.sql,
				strings.Join(b.want, "\n"), strings.Join(got, "\n"), p.lastError)
		}
	}
}

func record(t *testing.T, path string, blocks []*block) {
	database := fmt.Sprintf("winnow_record_%s", strings.TrimSuffix(filepath.Base(path), ".test"))
	admin := servertest.Connect(t, *recordFrom)
	servertest.Exec(t, admin, fmt.Sprintf("DROP DATABASE IF EXISTS %q", database))
	servertest.Exec(t, admin, fmt.Sprintf("CREATE DATABASE %q", database))
	postgres := &player{t: t, dsn: func() string { return *recordFrom + " dbname=" + database }}

	var winnow *player
	if slices.ContainsFunc(blocks, func(b *block) bool { return b.winnowOnly }) {
		winnow = newWinnowPlayer(t, servertest.Start(t), layoutRun)
	}
	for _, b := range blocks {
		if b.sql != "" && winnow != nil {
			b.want = winnow.play(b)
		}
		if b.sql != "" && !b.winnowOnly {
			b.want = postgres.play(b)
		}
	}
	if err := writeScript(path, blocks); err != nil {
		t.Fatal(err)
	}
}

var (
	writeTag = regexp.MustCompile(`^(INSERT|UPDATE|DELETE|COPY|TRUNCATE|CREATE|ALTER|DROP)`)
	// sessionState matches SQL that leaves something behind in its session.
	sessionState = regexp.MustCompile(`(?i)\b(TEMP|TEMPORARY|PREPARE|DECLARE|set_config|nextval|setval|serial|bigserial|identity)\b|(^|;)\s*SET\b`)
	createsAs    = regexp.MustCompile(`(?is)^CREATE\b|\bINTO\b`)
)

// player runs blocks on one server, each in its session.
type player struct {
	t        *testing.T
	run      run
	server   *servertest.Server
	dsn      func() string
	sessions map[string]*pgconn.PgConn

	// written is set from a write until the VACUUM that follows it.
	written, hasState bool
	// lastError is the message of the last block's error, which helps to read a failure.
	lastError string
}

func newWinnowPlayer(t *testing.T, server *servertest.Server, r run) *player {
	options := " options='--" + strings.ReplaceAll(r.settings, " ", " --") + "'"
	return &player{t: t, run: r, server: server, dsn: func() string { return server.DSN() + options }}
}

func (p *player) session(name string) *pgconn.PgConn {
	if p.sessions == nil {
		p.sessions = map[string]*pgconn.PgConn{}
	}
	if p.sessions[name] == nil {
		p.sessions[name] = servertest.Connect(p.t, p.dsn())
	}
	return p.sessions[name]
}

func (p *player) play(b *block) []string {
	sql := b.sql
	if p.run.opened {
		sql = winnowComment.ReplaceAllString(sql, "$1")
	}
	reply, err := ask(servertest.Context(p.t), p.session(b.session), b, sql, p.run.extended)
	if err != nil {
		p.t.Fatalf("line %d: %v", b.line, err)
	}
	p.lastError = reply.lastError
	p.hasState = p.hasState || sessionState.MatchString(sql)
	p.written = p.written || slices.ContainsFunc(reply.tags, writeTag.MatchString) || createsAs.MatchString(sql)
	if p.run.vacuum && p.written && p.allIdle() {
		p.settle()
	}
	if strings.TrimSpace(winnowComment.ReplaceAllString(b.sql, "")) == "" && reply.lastError == "" {
		return []string{"(empty)"} // as it is with the comment closed
	}
	return reply.lines
}

func (p *player) allIdle() bool {
	for _, session := range p.sessions {
		if session.TxStatus() != 'I' {
			return false
		}
	}
	return true
}

// settle moves what was written into Parquet files, and restarts the server if the run and the sessions allow.
func (p *player) settle() {
	p.written = false
	servertest.Exec(p.t, p.session("the harness"), "VACUUM")
	if p.run.restart && !p.hasState {
		p.sessions = nil
		p.server.Restart()
	}
}
