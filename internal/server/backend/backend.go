// Package backend is the contract between the protocol and the engine.
//
// The protocol layer turns each message into a call on a [Session], which answers through a [Client].
// Statements and portals live in the session, because SQL reaches them too: DEALLOCATE drops what Parse
// made, and FETCH reads what Bind made. All calls for one connection come from one goroutine.
package backend

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/server/peer"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Handler opens sessions. It is safe for concurrent use.
type Handler interface {
	// Memory returns the budget that long messages draw on.
	Memory() *memory.Budget
	// Account returns what a client must prove to log in under a name. It has an answer for any name.
	Account(user string) Account
	// Open is for a client that has proved it.
	Open(ctx context.Context, login Login, client Client) (Session, error)
}

// Account is how a name logs in.
type Account struct {
	// Role is zero if there is none of that name.
	Role types.OID
	// Verifier checks a SCRAM-SHA-256 proof. Where there is no password, it is a decoy that none fits.
	Verifier string
	// Passwordless marks a role that has no password, and Expired one whose password is no longer valid.
	Passwordless, Expired bool
	// Open says that the server still lets roles do without a password.
	Open bool
}

// Waives reports whether a connection may log in to the account without a password.
func (a Account) Waives(socket net.Conn, isTrusted func(net.Conn) bool) bool {
	return a.Passwordless && a.Open && peer.IsLocal(socket) && isTrusted(socket)
}

// FailedLogin is the one error for every client that has not proved who it is.
func FailedLogin(user string) error {
	return pgerr.New(pgerr.InvalidPassword, `password authentication failed for user "%s"`, user)
}

// Login is who connected, and what the startup packet asked for.
type Login struct {
	User, Database string
	Role           types.OID
	// Settings are the run-time parameters to start with.
	Settings map[string]string
	// Address is the client's end of the connection.
	Address, ServerAddress netip.AddrPort
	// TLS is nil unless the connection is encrypted.
	TLS *tls.ConnectionState
	// Cancel stops the running statement, and Terminate the connection. Any goroutine may call them.
	Cancel, Terminate func()
	// Cause, unless nil, says as the session closes why it does. It returns nil if the client asked for that.
	Cause func() error
}

// Session is the state of one connection. After any error, the caller must call Fail.
// A context covers one call: a portal that it leaves open outlives it.
type Session interface {
	// Query runs the statements in sql, and commits them unless a transaction block stays open.
	Query(ctx context.Context, sql string) error

	// Prepare names one statement. A parameter whose type is zero, or not listed, has it inferred.
	Prepare(ctx context.Context, name, sql string, parameterTypes []types.OID) error
	// DescribeStatement gives nil columns for a statement that returns no rows.
	DescribeStatement(name string) (parameters []types.Type, columns []Column, err error)
	CloseStatement(name string)

	// Bind makes a portal. It keeps no reference to the arguments.
	Bind(ctx context.Context, portal, statement string, arguments []Argument, results Formats) error
	// DescribePortal gives nil columns for a portal that returns no rows.
	DescribePortal(name string) ([]Column, error)
	// Execute runs a portal. If maxRows is above zero, it stops after so many and reports the portal suspended.
	Execute(ctx context.Context, portal string, maxRows int64) (suspended bool, err error)
	// RanWhole reports whether a portal's statement did all its work before it gave a row, as one that writes does.
	// Closing it early then saves nothing. Its rows are kept, and its tag follows the last of them.
	RanWhole(portal string) bool
	ClosePortal(name string)

	// Sync commits what ran since the last Sync, unless a transaction block is open.
	Sync(ctx context.Context) error
	// Fail rolls back an implicit transaction, or marks a transaction block as failed.
	Fail(cause error)

	// ProcessID identifies the session among all that are open.
	ProcessID() int32
	Status() Status
	Settings() *settings.Values
	// Close rolls back what is uncommitted and frees everything.
	Close()
}

// Client takes what a session has to say. A method that returns no error only queues its message.
type Client interface {
	Notice(severity pgerr.Severity, notice *pgerr.Error)
	// Describe announces the rows of a statement within Query.
	Describe(columns []Column)
	// Rows returns a function that sends rows. It does not keep the batch, and stops waiting for the client when ctx ends.
	Rows(ctx context.Context, columns []Column, env *types.Env) func(*vector.Batch) error
	// Complete ends a statement with its command tag.
	Complete(tag string)
	// Empty stands in for Complete when there was no statement.
	Empty()

	// CopyIn asks for COPY data. Any one goroutine at a time may read it, until the session's call returns.
	// A read that is waiting for the client fails when ctx ends.
	CopyIn(ctx context.Context, binary bool, columns int) (io.Reader, error)
	// CopyOut starts sending COPY data. Each Write is one message, and clients expect one row in each.
	// Close marks the end, and is not called after an error.
	CopyOut(ctx context.Context, binary bool, columns int) io.WriteCloser
}

// Column describes one column of a result.
type Column struct {
	Name string
	Type types.Type
	// Table and Number locate the column in the catalog if it comes straight from a table, and are otherwise zero.
	Table  types.OID
	Number int16
	// Binary asks for the binary form of its values.
	Binary bool
}

// Argument is a parameter's value as it was sent. Data is nil for NULL.
type Argument struct {
	Data   []byte
	Binary bool
}

// Formats says which of a list of values are binary: none if it is empty, all or none if it has one entry.
type Formats []bool

// Fits reports whether the formats can describe n values.
func (f Formats) Fits(n int) bool { return len(f) <= 1 || len(f) == n }

// Binary reports whether value i is binary.
func (f Formats) Binary(i int) bool { return len(f) > 0 && f[min(i, len(f)-1)] }

// Status is the state of a session's transaction, as the protocol spells it.
type Status byte

// The states of a transaction.
const (
	Idle    Status = 'I'
	InBlock Status = 'T'
	Failed  Status = 'E'
)

// ErrTerminated is why a session ends when its Login.Terminate is called, or the server stops.
var ErrTerminated = pgerr.New(pgerr.AdminShutdown, "terminating connection due to administrator command")

var (
	errIdle              = pgerr.New(pgerr.IdleSessionTimeout, "terminating connection due to idle-session timeout")
	errIdleInTransaction = pgerr.New(pgerr.IdleInTransactionSessionTimeout, "terminating connection due to idle-in-transaction timeout")
)

// Patience returns how long a session may now wait for its client, or zero for no limit, and the error to end it with then.
func Patience(session Session) (time.Duration, error) {
	if session.Status() != Idle {
		return session.Settings().IdleInTransactionTimeout, errIdleInTransaction
	}
	return session.Settings().IdleTimeout, errIdle
}
