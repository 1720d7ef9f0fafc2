// Package pgwire serves version 3.0 of PostgreSQL's wire protocol.
//
// It frames and checks messages, and leaves SQL, statements, portals and transactions to a handler.
// Each connection has one goroutine. A connection's work is canceled by a cancel request that has its
// key, by the client going away, and by the server stopping.
//
// There is no login and no encryption, so only the loopback interface is served.
package pgwire

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/backend"
	"github.com/winnowdb/winnow/internal/pgerr"
)

const (
	// maxSessions bounds the memory that connections hold outside the budget.
	maxSessions = 1000
	// acceptRetry is the pause after a failed accept, which usually means that descriptors ran out.
	acceptRetry = 100 * time.Millisecond
)

// Listen opens a TCP listener on HOST:PORT. It refuses a host that is not a loopback address.
func Listen(address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, err
	}
	if !isLoopback(resolved) {
		return nil, fmt.Errorf("cannot listen on %q: without login, only a loopback address such as 127.0.0.1 is safe", address)
	}
	return net.Listen("tcp", resolved.String())
}

func isLoopback(address net.Addr) bool {
	tcp, ok := address.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback()
}

// Serve accepts connections until ctx ends. It then closes the listener, cancels what is running,
// tells each client why, and returns nil once every session is closed.
func Serve(ctx context.Context, listener net.Listener, handler backend.Handler, log zerolog.Logger) error {
	s := &server{handler: handler, log: log, sessions: map[int32]*conn{}}
	var connections sync.WaitGroup
	defer connections.Wait()

	running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(errTerminated)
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
			log.Error().Err(err).Msg("cannot accept a connection")
			time.Sleep(acceptRetry)
		}
	}
}

type server struct {
	handler backend.Handler
	log     zerolog.Logger

	mu       sync.Mutex
	sessions map[int32]*conn
	lastID   int32
}

// register gives a connection the id and the secret by which it can be canceled.
func (s *server) register(c *conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.sessions) >= maxSessions {
		return pgerr.New(pgerr.TooManyConnections, "sorry, too many clients already")
	}
	for c.id == 0 || s.sessions[c.id] != nil {
		s.lastID = s.lastID%math.MaxInt32 + 1
		c.id = s.lastID
	}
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
		target.cancelWork()
	}
}
