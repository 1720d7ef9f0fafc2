package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/server/peer"
	"github.com/winnowdb/winnow/internal/server/site"
	"github.com/winnowdb/winnow/internal/server/web"
	"github.com/winnowdb/winnow/pgwire"
)

type demoCommand struct {
	Serve  bool   `help:"Keep the server running afterwards, to explore the data." env:"-"`
	Listen string `default:"127.0.0.1:5433" placeholder:"HOST:PORT" help:"Address to serve on with --serve (${default})."`
	HTTP   string `placeholder:"HOST:PORT" help:"Address of the console with --serve (127.0.0.1:9433, or any free port if that is taken)."`
	Rows   int    `default:"2000000" help:"Trades to generate (${default})." env:"-"`
}

const demoMemory = 1 << 30

func (c *demoCommand) Validate() error {
	if c.Rows < 1000 {
		return errors.New("--rows must be at least 1000")
	}
	return nil
}

func (c *demoCommand) Run(ctx context.Context) (err error) {
	if !c.Serve {
		c.Listen = "127.0.0.1:0"
	}
	listener, err := pgwire.Listen(c.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	var pages net.Listener
	if c.Serve {
		if pages, err = c.listenForPages(); err != nil {
			return err
		}
		defer pages.Close()
	}
	dir, err := os.MkdirTemp("", "winnow-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	tuneCollector(demoMemory)
	user, password := "postgres", ""
	if peer.CheckOwnership() != nil {
		password = rand.Text()
		user += ":" + password
	}
	db, err := engine.Open(ctx, engine.Config{Dir: dir, MemoryLimit: demoMemory, Password: password, Metrics: c.Serve, Log: zerolog.Nop()})
	if err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	var serving task.Group
	serving.Go(func() error { return pgwire.Serve(running, listener, db, pgwire.Config{Log: zerolog.Nop()}) })
	if c.Serve {
		serving.Go(func() error { return site.Serve(running, pages, db, web.Config{Log: zerolog.Nop()}) })
	}
	defer func() {
		stop()
		err = errors.Join(err, serving.Wait(), db.Close())
	}()

	url := fmt.Sprintf("postgres://%s@%s/postgres", user, listener.Addr())
	conn, err := pgx.Connect(ctx, url+"?sslmode=disable&timezone=UTC")
	if err != nil {
		return err
	}
	if err := errors.Join(runTour(ctx, conn, c.Rows, os.Stdout), conn.Close(ctx)); err != nil {
		return err
	}
	if !c.Serve {
		fmt.Println("\nTo explore this data in a browser, with psql or with a BI tool, run the demo again with --serve.")
		return nil
	}
	fmt.Printf("\nThe server runs until Ctrl-C, which also removes the data. Open the console, or connect:\n\n    http://%s/\n    psql %s\n", pages.Addr(), url)
	if password != "" {
		fmt.Printf("\nThe user is postgres, and the password %s.\n", password)
	}
	<-ctx.Done()
	return nil
}

// listenForPages prefers one address, since a browser keeps the console's history by that.
func (c *demoCommand) listenForPages() (net.Listener, error) {
	listener, err := net.Listen("tcp", cmp.Or(c.HTTP, "127.0.0.1:9433"))
	if err != nil && c.HTTP == "" {
		return net.Listen("tcp", "127.0.0.1:0")
	}
	return listener, err
}
