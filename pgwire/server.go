// Package pgwire serves version 3.0 of PostgreSQL's wire protocol.
//
// It frames and checks messages, and leaves SQL, statements, portals and transactions to a handler.
// Each connection has one goroutine. A connection's work is canceled by a cancel request that has its
// key, by the client going away, and by the server stopping.
//
// A role that has a password must prove it by SCRAM-SHA-256. One that has none can log in only from the server's own
// account on this machine, and only while the first role has none either.
package pgwire

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/server/peer"
)

const (
	defaultLoginTimeout = 30 * time.Second
	// maxArrivals bounds the connections that have not logged in yet.
	maxArrivals = 1000
	// acceptRetry is the pause after a failed accept, which usually means that descriptors ran out.
	acceptRetry = 100 * time.Millisecond
)

var errTooManyClients = pgerr.New(pgerr.TooManyConnections, "sorry, too many clients already")

// Config says how to serve. The zero value serves this machine alone, and logs nothing.
type Config struct {
	Log zerolog.Logger
	// TLS, if set, is offered to every client, and demanded of those on other machines unless AllowPlaintext is set.
	TLS            *TLS
	AllowPlaintext bool
	// IsTrusted says whether a loopback connection may do without a password. Nil means those of the server's account, and root's.
	IsTrusted func(net.Conn) bool
	// LoginTimeout is how long a client may take to prove who it is. Zero means 30 seconds.
	LoginTimeout time.Duration
}

// Listen opens a TCP listener on HOST:PORT.
func Listen(address string) (net.Listener, error) { return net.Listen("tcp", address) }

// Serve accepts connections until ctx ends. It then closes the listener, cancels what is running,
// tells each client why, and returns nil once every session is closed.
func Serve(ctx context.Context, listener net.Listener, handler backend.Handler, config Config) error {
	if config.IsTrusted == nil {
		config.IsTrusted = peer.IsOwnAccount
	}
	config.LoginTimeout = cmp.Or(config.LoginTimeout, defaultLoginTimeout)
	s := &server{Config: config, handler: handler, sessions: map[int32]*conn{}}
	var connections sync.WaitGroup
	defer connections.Wait()

	running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(backend.ErrTerminated)
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()

	for {
		socket, err := listener.Accept()
		switch {
		case err == nil:
			connections.Go(func() { newConn(running, s, socket).serve() })
		case ctx.Err() != nil:
			return nil //nolint:nilerr // closing the listener is how Accept was stopped
		case errors.Is(err, net.ErrClosed):
			return err
		default:
			s.Log.Error().Err(err).Msg("cannot accept a connection")
			time.Sleep(acceptRetry)
		}
	}
}

type server struct {
	Config
	handler backend.Handler

	mu       sync.Mutex
	sessions map[int32]*conn
	// arrivals are the connections that are logging in, oldest first.
	arrivals []*conn
}

// arrive notes a connection that is logging in, until done is called. With too many it ends the oldest,
// so that clients that stall cannot keep out one that is prompt.
func (s *server) arrive(c *conn) (done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.arrivals = append(s.arrivals, c); len(s.arrivals) > maxArrivals {
		s.arrivals[0].end(errTooManyClients)
		s.arrivals = slices.Delete(s.arrivals, 0, 1)
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.arrivals = slices.DeleteFunc(s.arrivals, func(other *conn) bool { return other == c })
	}
}

// register gives a connection that has a session the secret by which it can be canceled.
func (s *server) register(c *conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	c.id = c.session.ProcessID()
	if _, err := rand.Read(c.secret[:]); err != nil {
		return err
	}
	s.sessions[c.id] = c
	return nil
}

func (s *server) unregister(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sessions, c.id)
}

// cancel acts on the body of a cancel request: a process id and its secret. A wrong one is ignored.
func (s *server) cancel(request []byte) {
	if len(request) < 4 {
		return
	}
	s.mu.Lock()
	target := s.sessions[int32(binary.BigEndian.Uint32(request))]
	s.mu.Unlock()
	if target != nil && subtle.ConstantTimeCompare(target.secret[:], request[4:]) == 1 {
		target.canceler.Cancel()
	}
}
