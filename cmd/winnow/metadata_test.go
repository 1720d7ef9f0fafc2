package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

func TestMetadataCommands(t *testing.T) {
	dir := t.TempDir()
	server := servertest.StartWith(t, engine.Config{AllowedPaths: []string{dir}})
	conn := servertest.Connect(t, server.DSN())
	export := func(name string) { servertest.Exec(t, conn, "COPY (SELECT 1) TO '"+dir+"/"+name+"' (FORMAT parquet)") }
	expect := func(verb, pattern, want string) {
		t.Helper()
		var out strings.Builder
		parser := kong.Must(&commands{}, kong.Writers(&out, &out), kong.BindTo(t.Context(), (*context.Context)(nil)))
		command, err := parser.Parse([]string{"metadata", verb, "-t", pattern, "--dsn", server.DSN()})
		if err == nil {
			err = inFull(command.Run())
		}
		if got := fmt.Sprint(out.String(), err); !regexp.MustCompile(`(?s)^` + want + `$`).MatchString(got) {
			t.Errorf("%s %s printed:\n%s", verb, pattern, got)
		}
	}
	export("a.parquet")
	servertest.Exec(t, conn, `CREATE SCHEMA "It's"; CREATE FOREIGN TABLE "It's".f () SERVER parquet OPTIONS (path '`+dir+`');
		CREATE TABLE m AS SELECT g FROM generate_series(1, 5000) g`)
	expect("validate", "*", "Every file is as recorded.\n<nil>")
	export("b\n.parquet")
	expect("validate", "public", "Every file is as recorded.\n<nil>")
	expect("validate", `"It's"`, `table +problem +path\nIt's.f +unlisted +"\S+b\\n.parquet"\nfiles that are not as recorded: 1`)
	expect("list", `"It's".F`, `table +partition +rows +bytes +path\nIt's.f +1 +\d+ +\S+a.parquet\n<nil>`)
	expect("update", "*", `table +partitions +files +rows +bytes\nIt's.f +1 +2 +2 +\d+\npublic.m +1 +1 +5000 +\d+\n<nil>`)
	expect("list", "*", `table.*a.parquet\n.*b\\n.parquet"\npublic.m .*<nil>`)
	for _, verb := range []string{"update", "validate", "list"} {
		expect(verb, "absent", ".*3F000.*")
		expect(verb, "public.absent", ".*42P01.*")
	}

	if err := os.Mkdir(dir+"/k=x", 0o700); err != nil {
		t.Fatal(err)
	}
	servertest.Exec(t, conn, `ALTER FOREIGN TABLE "It's".f ADD k int`)
	export("k=x/c.parquet")
	expect("update", "*", `.*22P02.*k=x/c.parquet.*`)
}

func TestARefusalIsNotBlamedOnAMissingServer(t *testing.T) {
	flags := serverFlags{DSN: servertest.Start(t).DSN() + " dbname=absent"}
	if _, err := flags.connect(t.Context()); servertest.SQLState(err) != "3D000" || strings.Contains(err.Error(), "Start a server") {
		t.Errorf("got %v", err)
	}
}
