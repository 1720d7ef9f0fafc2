// Winnow is an analytic database that speaks PostgreSQL's protocol and stores plain Parquet.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/winnowdb/winnow/internal/base/release"
	"github.com/winnowdb/winnow/internal/catalog/settings"
)

type commands struct {
	Serve  serveCommand  `cmd:"" help:"Run a server."`
	Demo   demoCommand   `cmd:"" help:"Load generated data into a temporary server, and show a join, a needle and a piece of advice."`
	Import importCommand `cmd:"" help:"Load CSV, TSV, JSON, xlsx or Parquet files into a running server, making their tables if need be."`
	Export exportCommand `cmd:"" help:"Write a table or a query's rows as CSV, TSV, JSON or Parquet."`
	Backup backupCommand `cmd:"" help:"Copy a running server into a new data directory."`
	Check  checkCommand  `cmd:"" help:"Verify a data directory or a backup, and change nothing."`
	Repair repairCommand `cmd:"" help:"Make a damaged data directory usable again, keeping all that is sound."`

	Metadata metadataCommand `cmd:"" help:"Update, validate or list the locations of tables' files in a running server."`

	Version kong.VersionFlag `help:"Print the version." env:"-"`
}

const description = `An analytic database that speaks PostgreSQL's protocol and stores plain Parquet.

To begin, start a server, load a file from another terminal, and connect:

    winnow serve
    winnow import FILE
    psql -h 127.0.0.1 -p 5433 -U postgres`

func describeVersion() string {
	version := release.Version()
	if commit := release.Commit(); commit != "" {
		version += ", commit " + commit
	}
	return fmt.Sprintf("winnow %s, for PostgreSQL %s clients (%s, %s/%s)", version, settings.ServerVersion, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func main() {
	// A first signal stops the command cleanly, and a second at once.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	if len(os.Args) == 1 {
		os.Args = append(os.Args, "--help")
	}
	command := kong.Parse(&commands{},
		kong.Name("winnow"),
		kong.Description(description),
		kong.DefaultEnvars("WINNOW"),
		kong.ShortUsageOnError(),
		kong.Vars{"version": describeVersion()},
		kong.BindTo(ctx, (*context.Context)(nil)))
	command.FatalIfErrorf(inFull(command.Run()))
}
