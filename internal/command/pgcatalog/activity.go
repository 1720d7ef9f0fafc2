package pgcatalog

import (
	"crypto/tls"
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Activity is what a session is doing.
type Activity struct {
	ProcessID         int32
	DatabaseOID, Role types.OID
	Database          string
	User, Application string
	Client, Server    netip.AddrPort
	// TLS is nil unless the connection is encrypted.
	TLS *tls.ConnectionState
	// A time is zero if it has not come. Query is the running statement, or else the last one.
	Connected, TransactionBegan, QueryBegan, StateChanged time.Time
	State, Query                                          string
	// Task is the long work that the statement is at, or nil.
	Task *progress.Task
	// Cancel stops the running statement, and Terminate the session. Ended is closed once the session has ended.
	Cancel, Terminate func()
	Ended             <-chan struct{}
}

// hiddenQuery stands for the text of another role's statement.
const hiddenQuery = "<insufficient privilege>"

func init() {
	define(12222, "pg_stat_activity", `datid oid, datname, pid int4, leader_pid int4 = null, usesysid oid, usename, application_name text,
		client_addr inet, client_hostname text = null, client_port int4, backend_start timestamptz, xact_start timestamptz, query_start timestamptz,
		state_change timestamptz, wait_event_type text, wait_event text = null, state text, backend_xid xid = null, backend_xmin xid = null,
		query_id int8 = null, query text, backend_type text = client backend`, fillActivity)
	define(12249, "pg_stat_ssl", `pid int4, ssl bool, version text, cipher text, bits int4, client_dn text = null, client_serial numeric = null,
		issuer_dn text = null`, fillEncryption)
	define(12253, "pg_stat_gssapi", "pid int4, gss_authenticated bool = f, principal text = null, encrypted bool = f, credentials_delegated bool = f",
		func(l *listing) {
			for _, a := range l.Session.Activities() {
				l.add(num(a.ProcessID))
			}
		})
	provideFact(func(c call) types.Value { return inet(c.ownActivity().Client.Addr()) }, "inet_client_addr() inet")
	provideFact(func(c call) types.Value { return num(int(c.ownActivity().Client.Port())) }, "inet_client_port() int4")
	provideFact(func(c call) types.Value { return inet(c.ownActivity().Server.Addr()) }, "inet_server_addr() inet")
	provideFact(func(c call) types.Value { return num(int(c.ownActivity().Server.Port())) }, "inet_server_port() int4")
	provide(func(c call) (types.Value, error) { return c.signal(func(a Activity) bool { a.Cancel(); return true }) },
		"pg_cancel_backend(int4) bool volatile")
	provideFact(func(c call) types.Value {
		return types.PackArray(function.TypeNamed("int4[]"), each(c.Blockers(int32(c.args[0].Int)), num)...)
	}, "pg_blocking_pids(int4) int4[] volatile")
	provide(terminate, "pg_terminate_backend(pid int4, timeout int8 = 0) bool volatile")
}

func fillActivity(l *listing) {
	for _, a := range l.Session.Activities() {
		details := []types.Value{inet(a.Client.Addr()), num(int(a.Client.Port())), timeOrNull(a.Connected), timeOrNull(a.TransactionBegan),
			timeOrNull(a.QueryBegan), timeOrNull(a.StateChanged), pick(l.Blockers(a.ProcessID) != nil, text("Lock"), null), text(a.State), text(a.Query)}
		if !l.Rights().MayWatch(a.Role) {
			details = append(slices.Repeat([]types.Value{null}, len(details)-1), text(hiddenQuery))
		}
		l.add(append([]types.Value{num(a.DatabaseOID), text(a.Database), num(a.ProcessID), num(a.Role), text(a.User),
			text(a.Application)}, details...)...)
	}
}

func fillEncryption(l *listing) {
	for _, a := range l.Session.Activities() {
		switch {
		case !l.Rights().MayWatch(a.Role):
		case a.TLS == nil:
			l.add(num(a.ProcessID), no, null, null, null)
		default:
			cipher := tls.CipherSuiteName(a.TLS.CipherSuite)
			l.add(num(a.ProcessID), yes, text(strings.Replace(tls.VersionName(a.TLS.Version), " ", "v", 1)), text(cipher), num(pick(strings.Contains(cipher, "_128_"), 128, 256)))
		}
	}
}

func (c *Catalog) ownActivity() Activity {
	all := c.Session.Activities()
	return all[slices.IndexFunc(all, func(a Activity) bool { return a.ProcessID == c.Session.ProcessID() })]
}

// signal acts on the session that the first argument names, and is false if there is none.
func (c call) signal(act func(Activity) bool) (types.Value, error) {
	for _, a := range c.Session.Activities() {
		if int64(a.ProcessID) != c.args[0].Int {
			continue
		}
		if !c.Rights().MaySignal(a.Role) {
			return null, pgerr.New(pgerr.InsufficientPrivilege, "permission denied to signal process %d", a.ProcessID)
		}
		return flag(act(a)), nil
	}
	return no, nil
}

func terminate(c call) (types.Value, error) {
	milliseconds := c.args[1].Int
	if milliseconds < 0 {
		return null, pgerr.New(pgerr.NumericValueOutOfRange, `"timeout" must not be negative`)
	}
	return c.signal(func(a Activity) bool {
		if a.Terminate(); milliseconds == 0 {
			return true
		}
		select {
		case <-a.Ended:
			return true
		case <-time.After(time.Duration(min(milliseconds, math.MaxInt32)) * time.Millisecond):
		case <-c.env.Context.Done():
		}
		return false
	})
}
