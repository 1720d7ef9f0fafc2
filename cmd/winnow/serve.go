package main

import (
	"context"
	"errors"
	"net"
	"os"
	"runtime"
	"sync"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/release"
	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/server/peer"
	"github.com/winnowdb/winnow/internal/server/site"
	"github.com/winnowdb/winnow/internal/server/web"
	"github.com/winnowdb/winnow/pgwire"
)

type serveCommand struct {
	Data           string   `default:"./winnow-data" placeholder:"DIR" help:"Data directory, made if it is missing (${default})."`
	Listen         string   `default:"127.0.0.1:5433" placeholder:"HOST:PORT" help:"Address to listen on (${default})."`
	MemoryLimit    byteSize `placeholder:"SIZE" help:"Memory for all queries and caches, such as 1GB (half of RAM)."`
	AllowPath      []string `placeholder:"DIR" sep:":" help:"Folder, or s3://BUCKET/PREFIX, in which statements may read and write files. Repeatable."`
	Metastore      string   `placeholder:"URL" help:"A postgres:// URL to keep the metastore in (SQLite in the data directory)."`
	TLSCert        string   `name:"tls-cert" and:"tls" placeholder:"FILE" help:"Certificate chain, in PEM. Clients on other machines must use TLS."`
	TLSKey         string   `name:"tls-key" and:"tls" placeholder:"FILE" help:"Its private key, in PEM."`
	AllowPlaintext bool     `help:"Let clients on other machines connect without TLS."`
	MaxConnections int      `default:"1000" placeholder:"N" help:"Most sessions at a time (${default})."`
	HTTP           string   `placeholder:"HOST:PORT" help:"Address at which to serve the console, the Iceberg catalog, /healthz and Prometheus /metrics (off)."`
	LogLevel       string   `default:"info" enum:"debug,info,warn,error" help:"Least severe messages to log: ${enum}."`

	storeFlags
}

func (*serveCommand) Help() string {
	return `It logs to standard error, and stops cleanly at SIGTERM or Ctrl-C. The first database and role are "postgres".
WINNOW_PASSWORD sets the password of that role. A role without a password can log in only from the
server's own account on this machine, and only while "postgres" has none.

    winnow serve --data /var/lib/winnow --memory-limit 8GB --http 127.0.0.1:9433`
}

func (c *serveCommand) Run(ctx context.Context) error {
	log, err := newLog(c.LogLevel)
	if err != nil {
		return err
	}
	limit, err := c.MemoryLimit.orHalfOfMemory()
	if err != nil {
		return err
	}
	tuneCollector(limit)
	// While workers fill every processor, Go looks at the network only each 10 ms. With one to spare, the system wakes a short query at once.
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 1)

	wire, err := c.wireConfig(log)
	if err != nil {
		return err
	}
	listener, err := pgwire.Listen(c.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	var pages net.Listener
	if c.HTTP != "" {
		if pages, err = net.Listen("tcp", c.HTTP); err != nil {
			return err
		}
		defer pages.Close()
	}
	// A commit of unknown outcome stops the server, since only a restart can tell what it holds.
	fatal := make(chan error, 1)
	running, stop := context.WithCancel(ctx)
	defer stop()
	db, err := engine.Open(running, engine.Config{
		Store: c.Store, AdoptStore: c.AdoptStore, Buckets: c.cachedBuckets(),
		Dir: c.Data, Metastore: c.Metastore, MemoryLimit: limit, AllowedPaths: rejoinURLs(c.AllowPath), Log: log, Metrics: pages != nil,
		Password: os.Getenv("WINNOW_PASSWORD"), MaxConnections: c.MaxConnections,
		Fatal: func(err error) {
			fatal <- err
			stop()
		},
	})
	if err != nil {
		return err
	}
	if unknown := peer.CheckOwnership(); unknown != nil {
		if err := makeFirstPassword(db, c.Data, log.With().AnErr("reason", unknown).Logger()); err != nil {
			return errors.Join(err, db.Close())
		}
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() && wire.TLS == nil && !wire.AllowPlaintext {
		log.Warn().Msg("clients on other machines will be refused: give --tls-cert and --tls-key, or --allow-plaintext")
	}
	var serving sync.WaitGroup
	if pages != nil {
		log.Info().Stringer("http", pages.Addr()).Msg("serving HTTP")
		serving.Go(func() {
			if err := site.Serve(running, pages, db, web.Config{Log: log, TLS: wire.TLS.Config()}); err != nil {
				log.Error().Err(err).Msg("cannot serve HTTP")
			}
		})
	}
	log.Info().Str("version", release.Version()).Stringer("address", listener.Addr()).Str("data", c.Data).Int64("memory_limit", limit).Msg("ready to accept connections")
	err = pgwire.Serve(running, listener, db, wire)
	stop()
	serving.Wait()
	err = errors.Join(err, db.Close())
	if len(fatal) > 0 {
		return <-fatal
	}
	log.Info().Msg("stopped")
	return err
}

func (c *serveCommand) wireConfig(log zerolog.Logger) (config pgwire.Config, err error) {
	config = pgwire.Config{Log: log, AllowPlaintext: c.AllowPlaintext}
	switch {
	case c.MaxConnections < 1:
		err = errors.New("--max-connections must be at least 1")
	case c.TLSCert != "" || c.TLSKey != "":
		config.TLS, err = pgwire.LoadTLS(c.TLSCert, c.TLSKey)
	}
	return config, err
}

// newLog logs lines for people to a terminal, and JSON to anything else.
func newLog(level string) (zerolog.Logger, error) {
	log := zerolog.New(os.Stderr)
	if isatty.IsTerminal(os.Stderr.Fd()) {
		log = log.Output(zerolog.ConsoleWriter{Out: os.Stderr, TimeFormat: "15:04:05"})
	}
	least, err := zerolog.ParseLevel(level)
	return log.Level(least).With().Timestamp().Logger(), err
}
