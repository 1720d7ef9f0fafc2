// Package servertest runs a whole server inside a test, on a free loopback port and a temporary directory.
package servertest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/engine"
	"github.com/winnowdb/winnow/pgwire"
)

const (
	memoryLimit = 1 << 30
	// patience turns a hang into a failure. No test measures time by it.
	patience = time.Minute
)

// Server is a running server. It stops when its test ends.
type Server struct {
	t       testing.TB
	dir     string
	address *net.TCPAddr
	stop    func() error
}

// Start starts a server on an empty data directory.
func Start(t testing.TB) *Server {
	s := &Server{t: t, dir: t.TempDir()}
	t.Cleanup(s.Stop)
	s.start()
	return s
}

func (s *Server) start() {
	log := zerolog.New(zerolog.NewTestWriter(s.t)).Level(zerolog.WarnLevel)
	db, err := engine.Open(context.Background(), engine.Config{Dir: s.dir, MemoryLimit: memoryLimit, Log: log})
	if err != nil {
		s.t.Fatal(err)
	}
	listener, err := pgwire.Listen("127.0.0.1:0")
	if err != nil {
		s.t.Fatal(errors.Join(err, db.Close()))
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- pgwire.Serve(ctx, listener, db, log) }()
	s.address = listener.Addr().(*net.TCPAddr)
	s.stop = func() error {
		cancel()
		return errors.Join(<-served, db.Close())
	}
}

// Stop stops the server, if it is running.
func (s *Server) Stop() {
	if stop := s.stop; stop != nil {
		s.stop = nil
		if err := stop(); err != nil {
			s.t.Error(err)
		}
	}
}

// Restart stops the server and starts another on the same directory, at another port.
func (s *Server) Restart() {
	s.Stop()
	s.start()
}

// Address returns the server's HOST:PORT.
func (s *Server) Address() string { return s.address.String() }

// DSN returns a connection string in keyword form, to which more can be appended.
func (s *Server) DSN() string {
	return fmt.Sprintf("host=%s port=%d user=postgres dbname=postgres sslmode=disable timezone=UTC", s.address.IP, s.address.Port)
}

// Context returns a context that ends with the test, or when a call has clearly hung.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

// Connect opens a connection that closes when the test ends.
func Connect(t testing.TB, dsn string) *pgconn.PgConn {
	t.Helper()
	conn, err := pgconn.Connect(Context(t), dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Conn().Close() })
	return conn
}

// Exec runs statements that must succeed, and returns the rows of the last as text.
func Exec(t testing.TB, conn *pgconn.PgConn, sql string) [][]string {
	t.Helper()
	results, err := conn.Exec(Context(t), sql).ReadAll()
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	var rows [][]string
	for _, values := range results[len(results)-1].Rows {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	return rows
}
