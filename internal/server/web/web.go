// Package web serves HTTP, and keeps for its pages the rules by which the wire lets a client in.
//
// One port speaks both plain HTTP and, given a certificate, HTTPS, so that a probe of health need not know which is set up.
// Whatever shows data or takes a password goes behind [Gate.Guard], and learns who is asking from [Gate.Login].
package web

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

const (
	// headerTimeout covers the TLS handshake too. A handler sets its own limits on the body and the answer.
	headerTimeout = 30 * time.Second
	// idleTimeout is above any usual interval between scrapes.
	idleTimeout = 5 * time.Minute
	// tlsHandshake is the first byte of every TLS connection, and of no HTTP request.
	tlsHandshake = 0x16
)

// Config says how to serve. The zero value lets in this machine alone, and logs nothing.
type Config struct {
	Log zerolog.Logger
	// TLS, if set, is offered to every client. Without it, no other machine passes a [Gate].
	TLS *tls.Config
	// IsTrusted says whether a loopback connection may do without a password. Nil means those of the server's account, and root's.
	IsTrusted func(net.Conn) bool
}

// Serve answers requests until ctx ends. It then closes every connection, and returns nil once no handler is running.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, config Config) error {
	var running sync.RWMutex
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if running.TryRLock() {
				defer running.RUnlock()
				handler.ServeHTTP(w, r)
			}
		}),
		ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
		ErrorLog:    log.New(config.Log, "", 0),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, c net.Conn) context.Context { return context.WithValue(ctx, connKey{}, c) },
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	err := server.Serve(eitherListener{listener, config.TLS})
	_ = server.Close() // the listener's error is the one to tell
	running.Lock()     // for good: a request that comes later is not handled
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

type connKey struct{}

func connOf(r *http.Request) *conn { return r.Context().Value(connKey{}).(*conn) }

// Encryption returns nil unless a request came over TLS. The request's own field is never set.
func Encryption(r *http.Request) *tls.ConnectionState {
	if encrypted, ok := connOf(r).stream.(*tls.Conn); ok {
		return new(encrypted.ConnectionState())
	}
	return nil
}

type eitherListener struct {
	net.Listener
	tls *tls.Config
}

func (l eitherListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &conn{Conn: socket, tls: l.tls}, nil
}

// conn is plain or encrypted, as its first byte tells. That is read on the connection's own goroutine, so a silent client holds up no other.
type conn struct {
	net.Conn
	tls    *tls.Config
	stream net.Conn
}

func (c *conn) Read(data []byte) (int, error) {
	if c.stream == nil {
		ahead := peeked{c.Conn, bufio.NewReader(c.Conn)}
		first, err := ahead.from.Peek(1)
		if err != nil {
			return 0, err
		}
		if c.stream = ahead; first[0] == tlsHandshake && c.tls != nil {
			c.stream = tls.Server(ahead, c.tls)
		}
	}
	return c.stream.Read(data)
}

func (c *conn) Write(data []byte) (int, error) {
	if c.stream == nil {
		return c.Conn.Write(data)
	}
	return c.stream.Write(data)
}

type peeked struct {
	net.Conn
	from *bufio.Reader
}

func (p peeked) Read(data []byte) (int, error) { return p.from.Read(data) }
