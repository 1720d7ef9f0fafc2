package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"

	"github.com/jackc/pgx/v5"
	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/server/peer"
	"github.com/winnowdb/winnow/pgwire"
)

type demoCommand struct {
	Serve  bool   `help:"Keep the server running afterwards, to explore the data." env:"-"`
	Listen string `default:"127.0.0.1:5433" placeholder:"HOST:PORT" help:"Address to serve on with --serve (${default})."`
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
	db, err := engine.Open(ctx, engine.Config{Dir: dir, MemoryLimit: demoMemory, Password: password, Log: zerolog.Nop()})
	if err != nil {
		return err
	}
	running, stop := context.WithCancel(ctx)
	served := make(chan error)
	go func() { served <- pgwire.Serve(running, listener, db, pgwire.Config{Log: zerolog.Nop()}) }()
	defer func() {
		stop()
		err = errors.Join(err, <-served, db.Close())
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
		fmt.Println("\nTo explore this data with psql or a BI tool, run the demo again with --serve.")
		return nil
	}
	fmt.Printf("\nThe server runs until Ctrl-C, which also removes the data. Connect with:\n\n    psql %s\n", url)
	<-ctx.Done()
	return nil
}
