// Package servertest runs a whole server inside a test, on a free loopback port and a temporary directory.
package servertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/server/peer"
	"github.com/winnowdb/winnow/internal/server/site"
	"github.com/winnowdb/winnow/internal/server/web"
	"github.com/winnowdb/winnow/internal/testkit/s3test"
	"github.com/winnowdb/winnow/internal/testkit/servertest/testmeta"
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
	config  engine.Config
	network Network
	address *net.TCPAddr
	pages   net.Addr
	stop    func() error
	memory  *memory.Budget
	// objects is set if [PrefersBucket] has put the files there.
	objects *s3test.Server
}

// Start starts a server on an empty data directory.
func Start(t testing.TB) *Server { return StartWith(t, engine.Config{}) }

// StartWith is Start, except for what config sets. A directory that it names keeps its own metastore.
func StartWith(t testing.TB, config engine.Config) *Server { return StartOn(t, config, Network{}) }

// Network is how a server meets its clients.
type Network struct {
	pgwire.Config
	// Remote makes every client seem to be on another machine.
	Remote bool
	// HTTP makes the server answer HTTP too, at [Server.URL].
	HTTP bool
	// LogTo, if set, takes the whole log.
	LogTo io.Writer
}

type remoteListener struct{ net.Listener }

func (l remoteListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return remoteConn{conn}, err
}

type remoteConn struct{ net.Conn }

// RemoteAddr returns an address that is reserved for documentation.
func (remoteConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 1} }

// StartOn is StartWith, except for what network sets.
func StartOn(t testing.TB, config engine.Config, network Network) *Server {
	var objects *s3test.Server
	if PrefersBucket() && config.Dir == "" && config.Files == nil && config.Buckets.S3.Endpoint == "" {
		objects = s3test.Start(t)
		config = InBucket(config, objects)
	}
	if config.Dir == "" {
		config.Dir, config.Metastore = t.TempDir(), testmeta.Location(t)
	}
	config.MemoryLimit = cmp.Or(config.MemoryLimit, memoryLimit)
	config.Log = zerolog.New(zerolog.NewTestWriter(t)).Level(zerolog.WarnLevel)
	if network.LogTo != nil {
		config.Log = zerolog.New(zerolog.SyncWriter(network.LogTo))
	}
	network.Log, config.Metrics = config.Log, config.Metrics || network.HTTP
	if network.IsTrusted == nil && peer.CheckOwnership() != nil {
		network.IsTrusted = func(net.Conn) bool { return true }
	}
	s := &Server{t: t, config: config, network: network, objects: objects}
	t.Cleanup(s.Stop)
	s.start()
	return s
}

// Dir returns the data directory. It skips the test if [PrefersBucket] has put the files elsewhere.
func (s *Server) Dir() string {
	if s.objects != nil {
		NeedsDisk(s.t)
	}
	return s.config.Dir
}

// Memory returns the server's budget.
func (s *Server) Memory() *memory.Budget { return s.memory }

// Store returns the least configuration that opens the same data.
func (s *Server) Store() engine.Config {
	return engine.Config{Dir: s.config.Dir, Metastore: s.config.Metastore, Buckets: s.config.Buckets}
}

func (s *Server) start() {
	db, err := engine.Open(context.Background(), s.config)
	if err != nil {
		s.t.Fatal(err)
	}
	listen := func() net.Listener {
		listener, err := pgwire.Listen("127.0.0.1:0")
		if err != nil {
			s.t.Fatal(errors.Join(err, db.Close()))
		}
		if s.network.Remote {
			return remoteListener{listener}
		}
		return listener
	}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	var wireErr, webErr error
	listener := listen()
	serving.Go(func() { wireErr = pgwire.Serve(ctx, listener, db, s.network.Config) })
	if s.network.HTTP {
		pages, config := listen(), web.Config{Log: s.network.Log, TLS: s.network.TLS.Config(), IsTrusted: s.network.IsTrusted}
		s.pages = pages.Addr()
		serving.Go(func() { webErr = site.Serve(ctx, pages, db, config) })
	}
	s.address, s.memory = listener.Addr().(*net.TCPAddr), db.Memory()
	s.stop = func() error {
		cancel()
		serving.Wait()
		return errors.Join(wireErr, webErr, db.Close())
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

// URL returns where a server with Network.HTTP answers, without a final slash.
func (s *Server) URL() string { return "http://" + s.pages.String() }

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
	rows, err := Query(conn, sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

// Query is Exec for statements that may fail. It may be called from any goroutine.
func Query(conn *pgconn.PgConn, sql string) (rows [][]string, _ error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		return nil, err
	}
	for _, values := range results[len(results)-1].Rows {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// Expect runs statements, and compares the rows of the last with text such as "[[1 a] [2 b]]".
func Expect(t testing.TB, conn *pgconn.PgConn, sql, want string) {
	t.Helper()
	if got := fmt.Sprint(Exec(t, conn, sql)); got != want {
		t.Errorf("%s: got %s, want %s", sql, got, want)
	}
}

// Send writes messages of the protocol, and reads no reply.
func Send(conn *pgconn.PgConn, messages ...pgproto3.FrontendMessage) error {
	for _, message := range messages {
		conn.Frontend().Send(message)
	}
	return conn.Frontend().Flush()
}

// SQLState returns the code of an error that the server sent, and otherwise nothing.
func SQLState(err error) string {
	if failure, ok := errors.AsType[*pgconn.PgError](err); ok {
		return failure.Code
	}
	return ""
}

// Await returns once a condition holds that work in the background brings about.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

// WriterFunc is a writer that shows each write to a function.
type WriterFunc func([]byte)

func (f WriterFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}
