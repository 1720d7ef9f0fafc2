package server_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
	"github.com/winnowdb/winnow/pgwire"
)

// expectLogins tries each addition to the server's connection string, and compares the SQLSTATE, which is empty for success.
func expectLogins(t *testing.T, server *servertest.Server, want map[string]string) {
	t.Helper()
	for dsn, code := range want {
		conn, err := pgconn.Connect(servertest.Context(t), server.DSN()+" "+dsn)
		if err == nil {
			err = conn.Close(t.Context())
		}
		if servertest.SQLState(err) != code || code == "" && err != nil {
			t.Errorf("%s: got %v, want %q", dsn, err, code)
		}
	}
}

func expectFailure(t *testing.T, conn *pgconn.PgConn, sql, code string) {
	t.Helper()
	if _, err := servertest.Query(conn, sql); servertest.SQLState(err) != code {
		t.Errorf("%.200s: got %v, want %s", sql, err, code)
	}
}

func TestLoginFromThisMachine(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	admin := servertest.Connect(t, server.DSN())
	// The verifier is that of "pencil" in RFC 7677. SASLprep maps a no-break space to a space, and refuses a control character.
	servertest.Exec(t, admin, `CREATE USER ann PASSWORD 'right'; CREATE USER trusted; CREATE ROLE team PASSWORD 'right';
		CREATE USER late PASSWORD 'right' VALID UNTIL '2001-01-01'; CREATE USER busy CONNECTION LIMIT 1;
		CREATE USER hashed PASSWORD 'SCRAM-SHA-256$4096:W22ZaJ0SNY7soEsUEjb6gQ==$WG5d8oPm3OtcPnkdi4Uo7BkeZkBFzpcXkuLmtbsT4qY=:wfPLwcE6nTWhTAmQ7tl2KeoiWGPlZqQxSrmfPwDl2dU=';
		CREATE USER spaced PASSWORD U&'a\00A0b'; CREATE USER raw PASSWORD E'a\x01b'`)
	servertest.Exec(t, admin, "CREATE DATABASE closed")
	servertest.Exec(t, admin, "REVOKE CONNECT ON DATABASE closed FROM PUBLIC; GRANT CONNECT ON DATABASE closed TO ann")
	server.Restart()
	servertest.Connect(t, server.DSN()+" user=busy")
	expectLogins(t, server, map[string]string{
		"user=ann password=right": "", "user=ann password=wrong": "28P01", "user=ann": "28P01", "user=nobody password=right": "28P01",
		"user=trusted": "", "user=team password=right": "28000", "user=team password=wrong": "28P01", "user=late password=right": "28P01",
		"user=hashed password=pencil": "", "user=spaced password='a b'": "", "user=raw password=a\x01b": "", "user=busy": "53300",
		"user=ann password=right dbname=closed": "", "user=trusted dbname=closed": "42501", "user=ann password=wrong dbname=none": "28P01",
		"user=trusted role=postgres": "42501", "user=trusted options='-c ROLE=postgres'": "42501", "user=trusted session_authorization=postgres": "55P02",
		"user=trusted log_min_duration_statement=-1": "42501",
	})
}

func TestOnlyTheServersAccountDoesWithoutAPassword(t *testing.T) {
	t.Parallel()
	var stranger atomic.Bool
	server := servertest.StartOn(t, engine.Config{}, servertest.Network{Config: pgwire.Config{IsTrusted: func(net.Conn) bool { return !stranger.Load() }}})
	admin := servertest.Connect(t, server.DSN())
	servertest.Exec(t, admin, "CREATE USER admin SUPERUSER PASSWORD 'right'")
	stranger.Store(true)
	expectLogins(t, server, map[string]string{"": "28P01", "password=any": "28P01", "user=admin password=right": ""})

	stranger.Store(false)
	servertest.Exec(t, admin, "ALTER USER admin PASSWORD NULL")
	expectLogins(t, server, map[string]string{"": "", "user=admin": ""})
	servertest.Exec(t, admin, "ALTER USER postgres PASSWORD 'first'")
	expectLogins(t, server, map[string]string{"": "28P01", "user=admin": "28P01", "user=admin password=right": "28P01", "password=first": ""})
}

func TestConnectionsAreReservedForSuperusers(t *testing.T) {
	t.Parallel()
	server := servertest.StartWith(t, engine.Config{MaxConnections: 5})
	admin := servertest.Connect(t, server.DSN())
	servertest.Expect(t, admin, "CREATE USER ann; SELECT current_setting('max_connections'), current_setting('superuser_reserved_connections')", "[[5 3]]")
	servertest.Connect(t, server.DSN()+" user=ann")
	expectLogins(t, server, map[string]string{"user=ann": "53300"})
	for range 3 {
		servertest.Connect(t, server.DSN())
	}
	expectLogins(t, server, map[string]string{"": "53300"})
}

func TestTimeoutEndsAnIdleSession(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN()+" idle_session_timeout=1")
	if _, err := conn.ReceiveMessage(servertest.Context(t)); servertest.SQLState(err) != "57P05" {
		t.Errorf("got %v", err)
	}
}

func TestLoginFromElsewhere(t *testing.T) {
	t.Parallel()
	certFile, keyFile := selfSigned(t)
	certificate, err := pgwire.LoadTLS(certFile, keyFile)
	if err != nil {
		t.Fatal(err)
	}
	start := func(password string, config pgwire.Config) *servertest.Server {
		return servertest.StartOn(t, engine.Config{Password: password}, servertest.Network{Config: config, Remote: true})
	}
	expectLogins(t, start("first", pgwire.Config{}), map[string]string{"password=first": "28000"})
	expectLogins(t, start("first", pgwire.Config{AllowPlaintext: true}), map[string]string{"password=first": "", "password=other": "28P01"})
	expectLogins(t, start("", pgwire.Config{AllowPlaintext: true}), map[string]string{"": "28P01", "password=any": "28P01"})

	server, verified := start("first", pgwire.Config{TLS: certificate}), " sslmode=verify-full sslrootcert="+certFile
	expectLogins(t, server, map[string]string{
		"password=first": "28000", "password=other" + verified: "28P01",
		"password=first channel_binding=require" + verified: "", "password=first channel_binding=disable" + verified: "",
	})
	// A statement that outlasts the watcher's delay has its read interrupted, which TLS must survive.
	conn := servertest.Connect(t, server.DSN()+" password=first statement_timeout=300"+verified)
	expectFailure(t, conn, endless, "57014")
	servertest.Expect(t, conn, "SET statement_timeout = 0; SELECT 1", "[[1]]")

	request, _ := (&pgproto3.SSLRequest{}).Encode(nil)
	if got := errorCodes(t, server, append(request, startupPacket("postgres")...)); got != "08P01" {
		t.Errorf("plain text behind a request for TLS got %q", got)
	}
}

func selfSigned(t *testing.T) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, DNSNames: []string{"db.test"}}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	private, keyErr := x509.MarshalPKCS8PrivateKey(key)
	certFile, keyFile = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	err = errors.Join(certErr, keyErr,
		os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600),
		os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	return certFile, keyFile
}

// saltOf returns the salt and the iterations with which the server challenges a user.
func saltOf(t *testing.T, server *servertest.Server, user string) string {
	first, _ := (&pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: []byte("n,,n=,r=nonce")}).Encode(startupPacket(user))
	for message := range replies(t, server, first) {
		if challenge, ok := message.(*pgproto3.AuthenticationSASLContinue); ok {
			_, salt, _ := strings.Cut(string(challenge.Data), ",")
			return salt
		}
	}
	t.Fatalf("%s was not challenged", user)
	return ""
}

func TestUnknownRoleLooksReal(t *testing.T) {
	t.Parallel()
	server := servertest.StartWith(t, engine.Config{Password: "first"})
	known, unknown := saltOf(t, server, "postgres"), saltOf(t, server, "nobody")
	if len(known) != len(unknown) || !strings.HasSuffix(known, ",i=4096") || !strings.HasSuffix(unknown, ",i=4096") {
		t.Errorf("%s can be told from %s", unknown, known)
	}
	if server.Restart(); saltOf(t, server, "nobody") != unknown || saltOf(t, server, "postgres") != known {
		t.Error("a salt has changed")
	}
	if saltOf(t, server, "nobody2") == unknown || saltOf(t, servertest.Start(t), "nobody") == unknown {
		t.Error("the salt does not depend on the name and the store")
	}
}

func TestPasswordsStayOutOfSight(t *testing.T) {
	t.Parallel()
	var log bytes.Buffer
	server := servertest.StartOn(t, engine.Config{}, servertest.Network{LogTo: &log})
	conn, watcher := servertest.Connect(t, server.DSN()+" log_min_duration_statement=0"), servertest.Connect(t, server.DSN())
	for _, sql := range []string{
		"CREATE USER ann PASSWORD 'hunter2'", "SELECT 1; alter role ann password/**/$$hunter2$$; SELECT 2",
		"ALTER ROLE ann PASSWORD hunter2", `ALTER ROLE ann PASSWORD "hunter2"`, "ALTER ROLE ann PASSWORD 'hunter2", "ALTER ROLE ann PASWORD 'hunter2'",
	} {
		_, _ = servertest.Query(conn, sql) // some are mistyped
		servertest.Expect(t, watcher, "SELECT count(*) FROM pg_stat_activity WHERE query LIKE '%hunter' || '2%'", "[[0]]")
	}
	expectLogins(t, server, map[string]string{"user=ann password=hunter2": "", "user=nobody password=hunter2": "28P01"})
	if server.Stop(); strings.Contains(log.String(), "hunter2") || !strings.Contains(log.String(), "CREATE USER ann") {
		t.Error(log.String())
	}
}

func TestSessionsOfOtherRoles(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	admin := servertest.Connect(t, server.DSN())
	servertest.Exec(t, admin, "CREATE USER ann; CREATE USER bob; CREATE USER keeper IN ROLE pg_monitor, pg_signal_backend")
	ann, bob := servertest.Connect(t, server.DSN()+" user=ann"), servertest.Connect(t, server.DSN()+" user=bob")
	keeper := servertest.Connect(t, server.DSN()+" user=keeper")
	servertest.Exec(t, ann, "SELECT 'private'")
	const annsQuery = "SELECT query FROM pg_stat_activity WHERE usename = 'ann'"
	servertest.Expect(t, bob, annsQuery, "[[<insufficient privilege>]]")
	servertest.Expect(t, keeper, annsQuery, "[[SELECT 'private']]")
	for _, signal := range []string{"SELECT pg_cancel_backend(%d)", "SELECT pg_terminate_backend(%d)"} {
		expectFailure(t, bob, fmt.Sprintf(signal, ann.PID()), "42501")
		expectFailure(t, keeper, fmt.Sprintf(signal, admin.PID()), "42501")
		servertest.Expect(t, keeper, fmt.Sprintf(signal, ann.PID()), "[[t]]")
	}
}

func TestRoleChangesReachOpenSessions(t *testing.T) {
	t.Parallel()
	allowed := t.TempDir()
	server := servertest.StartWith(t, engine.Config{AllowedPaths: []string{allowed}})
	admin := servertest.Connect(t, server.DSN())
	servertest.Exec(t, admin, `CREATE TABLE t (a int CHECK (a > 0), secret text); INSERT INTO t VALUES (1, 'hidden');
		CREATE ROLE team; CREATE USER ann SUPERUSER IN ROLE team; GRANT UPDATE ON t TO team; CREATE USER bob IN ROLE team;
		ALTER ROLE bob SET lock_timeout = '7s'; ALTER ROLE bob IN DATABASE postgres SET lock_timeout = '8s'; ALTER ROLE bob SET role = team`)
	bob := servertest.Connect(t, server.DSN()+" user=bob")
	servertest.Expect(t, bob, "DISCARD ALL", "[]")
	servertest.Expect(t, bob, "SELECT current_user, session_user, current_setting('lock_timeout')", "[[team bob 8s]]")

	ann := servertest.Connect(t, server.DSN()+" user=ann")
	if _, err := ann.Prepare(t.Context(), "read", "TABLE t", nil); err != nil {
		t.Fatal(err)
	}
	export := "COPY (SELECT 1) TO '" + allowed + "/one'"
	servertest.Exec(t, ann, export)
	servertest.Exec(t, admin, "ALTER ROLE ann NOSUPERUSER")
	if err := ann.ExecPrepared(t.Context(), "read", nil, nil, nil).Read().Err; servertest.SQLState(err) != "42501" {
		t.Errorf("got %v", err)
	}
	expectFailure(t, ann, export, "42501")
	expectFailure(t, ann, "SET SESSION AUTHORIZATION postgres", "42501")
	_, err := servertest.Query(ann, "UPDATE t SET a = 0")
	if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != "23514" || strings.Contains(failure.Detail, "hidden") {
		t.Errorf("got %#v", err)
	}

	// Another role of the same name is not hers.
	servertest.Exec(t, admin, "DROP ROLE ann; CREATE USER ann SUPERUSER")
	expectFailure(t, ann, "UPDATE t SET a = 2", "42501")
	expectFailure(t, ann, "SET SESSION AUTHORIZATION ann", "42501")
	expectFailure(t, ann, "CREATE TEMP TABLE mine (a int)", "42704")
}

func TestRoleChangesWaitForEachOther(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	first, second := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN()+" lock_timeout=20")
	servertest.Exec(t, first, "CREATE ROLE a; CREATE ROLE b; CREATE ROLE c; CREATE TABLE t (x int)")
	for _, race := range []struct{ first, second, then string }{
		{"GRANT SELECT ON t TO a", "DROP ROLE a", "2BP01"},
		{"DROP ROLE c", "ALTER TABLE t OWNER TO c", "42704"},
		{"GRANT a TO b", "GRANT b TO a", "0LP01"},
		{"CREATE ROLE d", "CREATE ROLE d", "42710"},
	} {
		servertest.Exec(t, first, "BEGIN; "+race.first)
		expectFailure(t, second, race.second, "55P03")
		servertest.Exec(t, first, "COMMIT")
		expectFailure(t, second, race.second, race.then)
	}
}

func TestBrokenConstraintsQuoteRowsOnlyToReaders(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	admin := servertest.Connect(t, server.DSN())
	servertest.Exec(t, admin, `CREATE TABLE t (part text, parent text, child text, n int NOT NULL CHECK (n > 0), UNIQUE (part, n))
			PARTITION BY LIST (part) WITH (group_by='parent,child');
		INSERT INTO t VALUES ('hidden', 'hidden1', 'a', 1), ('hidden', 'hidden2', 'b', 2), ('open', 'hidden3', 'c', 3);
		CREATE USER ann; GRANT INSERT, UPDATE ON t TO ann`)
	ann := servertest.Connect(t, server.DSN()+" user=ann")
	for _, sql := range []string{
		"UPDATE t SET n = NULL", "UPDATE t SET n = 0", "UPDATE t SET n = 1", "UPDATE t SET child = 'a'", "EXPLAIN ANALYZE UPDATE t SET child = 'a'",
		"INSERT INTO t VALUES ('open', 'mine', 'c', 4)", "WITH u AS (UPDATE t SET child = 'a') SELECT 1", "COPY t FROM STDIN",
	} {
		for conn, reads := range map[*pgconn.PgConn]bool{admin: true, ann: false} {
			var err error
			if strings.HasPrefix(sql, "COPY") {
				_, err = conn.CopyFrom(t.Context(), strings.NewReader("open\tmine\tc\t4\n"), sql)
			} else {
				_, err = servertest.Query(conn, sql)
			}
			failure, ok := errors.AsType[*pgconn.PgError](err)
			if !ok || !strings.HasPrefix(failure.Code, "23") || strings.Contains(fmt.Sprintf("%#v", failure), "hidden") != reads {
				t.Errorf("%s, by a reader %t: got %#v", sql, reads, err)
			}
		}
	}
}

func TestSettingsOfADatabase(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	admin := servertest.Connect(t, server.DSN())
	servertest.Exec(t, admin, "CREATE USER ann; CREATE USER bob; ALTER ROLE bob SET lock_timeout = '2s'")
	servertest.Exec(t, admin, "CREATE DATABASE d OWNER ann")
	ann := servertest.Connect(t, server.DSN()+" user=ann")
	servertest.Exec(t, ann, "ALTER DATABASE d SET lock_timeout = '9s'; ALTER DATABASE d SET lock_timeout = '1s'; ALTER DATABASE d SET role = postgres")
	servertest.Exec(t, ann, "BEGIN; ALTER DATABASE d RESET ALL; ROLLBACK")
	expectFailure(t, ann, "ALTER DATABASE postgres SET lock_timeout = '1s'", "42501")
	expectFailure(t, ann, "ALTER DATABASE d SET log_min_duration_statement = -1", "42501")
	expectFailure(t, ann, "ALTER DATABASE d SET lock_timeout = 'soon'", "22023")

	server.Restart()
	for dsn, want := range map[string]string{
		"user=ann": "[[ann 0]]", "user=ann dbname=d": "[[ann 1s]]", "user=bob dbname=d": "[[bob 2s]]", "user=bob dbname=d lock_timeout=3s": "[[bob 3s]]",
	} {
		servertest.Expect(t, servertest.Connect(t, server.DSN()+" "+dsn), "SELECT current_user, current_setting('lock_timeout')", want)
	}
	admin = servertest.Connect(t, server.DSN())
	const stored = "SELECT setconfig FROM pg_db_role_setting WHERE setrole = 0"
	servertest.Expect(t, admin, "ALTER DATABASE d RESET role; "+stored, "[[{lock_timeout=1s}]]")
	servertest.Expect(t, admin, "ALTER DATABASE d RESET ALL; "+stored, "[]")
}

func TestDroppingADatabaseByForce(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	admin := servertest.Connect(t, server.DSN())
	servertest.Exec(t, admin, "CREATE USER ann; CREATE USER bob")
	servertest.Exec(t, admin, "CREATE DATABASE d OWNER ann")
	hers, his := servertest.Connect(t, server.DSN()+" user=ann dbname=d"), servertest.Connect(t, server.DSN()+" user=bob dbname=d")
	servertest.Exec(t, hers, "BEGIN; CREATE TABLE t AS SELECT generate_series(1, 5000) AS n")
	const drop = "DROP DATABASE d WITH (FORCE)"
	expectFailure(t, servertest.Connect(t, server.DSN()+" user=ann"), drop, "42501")
	servertest.Expect(t, hers, "SELECT count(*) FROM t", "[[5000]]")
	servertest.Exec(t, his, "CREATE TEMP TABLE scratch (n int)")

	servertest.Exec(t, admin, drop)
	for _, conn := range []*pgconn.PgConn{hers, his} {
		if _, err := servertest.Query(conn, "SELECT 1"); err == nil {
			t.Error("a session outlived its database")
		}
	}
	expectLogins(t, server, map[string]string{"dbname=d": "3D000"})
	servertest.Exec(t, admin, "DROP ROLE ann, bob")
}
