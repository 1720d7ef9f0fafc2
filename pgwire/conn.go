package pgwire

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/jackc/pgproto3/v2"
	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/server/peer"
	"github.com/winnowdb/winnow/sqlfront"
)

// farewellTimeout is how long a closing connection waits for a client that is not reading.
const farewellTimeout = time.Second

// errClientGone ends a connection that has nobody left to tell.
var errClientGone = pgerr.New(pgerr.ConnectionFailure, "connection to client lost")

// conn is one connection. It is the backend.Client of its session.
type conn struct {
	server *server
	socket net.Conn
	// encrypted is nil without TLS. It lies over socket, which keeps the deadlines.
	encrypted *tls.Conn
	log       zerolog.Logger
	in        *reader
	out       writer

	// ctx ends when the connection must. Its cause is the error to close with.
	ctx context.Context
	end context.CancelCauseFunc

	id      int32
	secret  [4]byte
	session backend.Session
	watcher watcher
	// endCopyIn is set while the current message may be reading COPY data.
	endCopyIn func()

	// sql is the text that the position of an error refers to, if the current message has one.
	sql string
	// skipping is set from an error in an extended query until the next Sync.
	skipping bool
	// announced holds the settings that the client was last told of.
	announced *settings.Values

	// workCtx serves one message after another, until endWork ends it.
	workCtx  context.Context
	endWork  context.CancelFunc
	canceler backend.Canceler
}

func newConn(ctx context.Context, s *server, socket net.Conn) *conn {
	c := &conn{server: s, socket: socket, in: newReader(socket, s.handler.Memory()), out: writer{to: socket}}
	c.log = s.Log.With().Stringer("client", socket.RemoteAddr()).Logger()
	c.ctx, c.end = context.WithCancelCause(ctx)
	c.watcher.conn = c
	return c
}

func (c *conn) serve() {
	defer c.hangUp()
	defer c.in.release()
	defer c.end(nil)
	defer context.AfterFunc(c.ctx, c.interrupt)()

	err := c.converse()
	if c.ctx.Err() != nil {
		err = context.Cause(c.ctx)
	}
	if err == nil || errors.Is(err, errClientGone) {
		return
	}
	c.logError(zerolog.InfoLevel, err, "connection closed")
	c.sql = ""
	c.sendError("FATAL", err)
	c.interrupt()
	if err := c.out.flush(); err != nil {
		c.log.Debug().Msg("the client did not take the reason for closing")
	}
}

func (c *conn) hangUp() {
	// The client may be gone already, and there is nobody else to tell.
	if c.encrypted != nil {
		_ = c.encrypted.Close()
	}
	_ = c.socket.Close()
}

// interrupt wakes a blocked read at once, and a blocked write soon.
func (c *conn) interrupt() {
	// Setting a deadline fails only on a closed socket, where nothing blocks.
	_ = c.socket.SetReadDeadline(time.Now())
	_ = c.socket.SetWriteDeadline(time.Now().Add(farewellTimeout))
}

// clearReadDeadline lets reads block again, unless the connection is ending.
func (c *conn) clearReadDeadline() {
	_ = c.socket.SetReadDeadline(time.Time{})
	if c.ctx.Err() != nil {
		c.interrupt()
	}
}

// converse runs the connection from its first packet to its last. An error is fatal to it.
func (c *conn) converse() (err error) {
	defer pgerr.Recover(&err)
	login, err := c.startup()
	if login == nil {
		return err
	}
	login.Cancel, login.Terminate = c.canceler.Cancel, func() { c.end(backend.ErrTerminated) }
	login.Cause = func() error { return cmp.Or(context.Cause(c.ctx), err) }
	login.Address, login.ServerAddress = peer.Address(c.socket.RemoteAddr()), peer.Address(c.socket.LocalAddr())
	if c.encrypted != nil {
		login.TLS = new(c.encrypted.ConnectionState())
	}
	if c.session, err = c.server.handler.Open(c.ctx, *login, c); err != nil {
		return err
	}
	defer c.session.Close()
	if err := c.server.register(c); err != nil {
		return err
	}
	defer c.server.unregister(c)
	if err := c.greet(); err != nil {
		return err
	}

	for c.ctx.Err() == nil {
		kind, body, err := c.nextMessage()
		if err != nil && !pgerr.Is(err, pgerr.OutOfMemory) || kind == 'X' {
			return err
		}
		if err := c.handle(kind, body, err); err != nil {
			return err
		}
	}
	return nil
}

// nextMessage waits for the client, for as long as the session allows.
func (c *conn) nextMessage() (kind byte, body []byte, err error) {
	if timeout, cause := backend.Patience(c.session); timeout > 0 {
		defer time.AfterFunc(timeout, func() { c.end(cause) }).Stop()
	}
	return c.in.message()
}

// handle answers one message, or with an error one that could not be kept.
// It reports an error of the message to the client, and returns only fatal ones.
func (c *conn) handle(kind byte, body []byte, err error) error {
	if kind == 'S' {
		c.skipping = false
	}
	// COPY data that the client sent before it saw our error is dropped here.
	if c.skipping || kind == 'd' || kind == 'c' || kind == 'f' {
		return nil
	}
	endsExchange := kind == 'Q' || kind == 'S' || kind == 'F'
	if err == nil {
		err = c.work(kind, body)
	}
	if c.ctx.Err() != nil && err != nil {
		return err
	}
	if err != nil {
		c.session.Fail(err)
		c.logError(zerolog.DebugLevel, err, "statement failed")
		c.sendError("ERROR", err)
		c.skipping = !endsExchange
	}
	switch {
	case endsExchange:
		return c.ready()
	case kind == 'H' || err != nil:
		return c.out.flush()
	}
	return c.out.flushIfFull()
}

// work runs one message under a context that a cancel request can end.
func (c *conn) work(kind byte, body []byte) (err error) {
	defer pgerr.Recover(&err)
	if c.workCtx == nil || c.workCtx.Err() != nil {
		c.workCtx, c.endWork = context.WithCancel(c.ctx)
	}
	c.canceler.Begin(c.endWork)
	c.watcher.start()
	defer func() {
		c.watcher.stop()
		if c.endCopyIn != nil {
			c.endCopyIn()
			c.endCopyIn = nil
		}
		c.canceler.End()
	}()
	c.sql = ""
	return c.dispatch(c.workCtx, kind, body)
}

// ready ends an exchange.
func (c *conn) ready() error {
	c.announceSettings()
	c.out.send(&pgproto3.ReadyForQuery{TxStatus: byte(c.session.Status())})
	return c.out.flush()
}

// announceSettings sends the reported settings that the client does not have yet.
func (c *conn) announceSettings() {
	current := c.session.Settings()
	if current == c.announced {
		return
	}
	for name, value := range current.ReportedSince(c.announced) {
		c.out.send(&pgproto3.ParameterStatus{Name: name, Value: value})
	}
	c.announced = current
}

// logError logs at the given level, or as an error if the fault is the server's.
func (c *conn) logError(level zerolog.Level, err error, message string) {
	code := pgerr.From(err).Code
	if class := code[:2]; class == "XX" || class == "58" {
		level = zerolog.ErrorLevel
	}
	event := c.log.WithLevel(level).Str("sqlstate", string(code))
	// A syntax error quotes the statement.
	if event.Enabled() && sqlfront.Redact(c.sql) == c.sql {
		event = event.Err(err)
	}
	if panicked, ok := errors.AsType[*pgerr.Panic](err); ok {
		event = event.Bytes("trace", panicked.Stack)
	}
	event.Msg(message)
}
