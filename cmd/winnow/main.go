// Winnow is an analytic database that speaks PostgreSQL's protocol and stores plain Parquet.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Serve  serveCommand  `cmd:"" help:"Run a server."`
	Demo   demoCommand   `cmd:"" help:"Load generated data into a temporary server, and show estimates and pruning."`
	Import importCommand `cmd:"" help:"Load CSV, TSV or Parquet files into a running server, making their tables if need be."`
	Backup backupCommand `cmd:"" help:"Copy a running server into a new data directory."`

	Version kong.VersionFlag `help:"Print the version." env:"-"`
}

func main() {
	// A first signal stops the command cleanly, and a second at once.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	command := kong.Parse(&commands{},
		kong.Name("winnow"),
		kong.Description("An analytic database that speaks PostgreSQL's protocol and stores plain Parquet."),
		kong.DefaultEnvars("WINNOW"),
		kong.ShortUsageOnError(),
		kong.Vars{"version": "winnow " + version()},
		kong.BindTo(ctx, (*context.Context)(nil)))
	command.FatalIfErrorf(command.Run())
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return "(unknown)"
}
