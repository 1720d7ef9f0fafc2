package server_test

import (
	"encoding/binary"
	"errors"
	"io"
	"iter"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
	"github.com/winnowdb/winnow/pgwire"
)

func startupPacket(user string) []byte {
	return encoded(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": user, "database": "postgres"}})
}

func encoded(messages ...pgproto3.FrontendMessage) (data []byte) {
	for _, message := range messages {
		data, _ = message.Encode(data) // it fails only past a gigabyte
	}
	return data
}

// header starts a message that claims a body of some length.
func header(kind string, length int) []byte {
	return binary.BigEndian.AppendUint32([]byte(kind), uint32(length+4))
}

func frame(kind, body string) []byte { return append(header(kind, len(body)), body...) }

func dial(t testing.TB, server *servertest.Server) *net.TCPConn {
	socket, err := net.Dial("tcp", server.Address())
	if err == nil {
		err = socket.SetDeadline(time.Now().Add(time.Minute))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = socket.Close() })
	return socket.(*net.TCPConn)
}

// replies sends all that a client has to say, and yields the answers until the server hangs up.
func replies(t testing.TB, server *servertest.Server, input []byte) iter.Seq[pgproto3.BackendMessage] {
	socket := dial(t, server)
	go func() {
		// The server may have hung up already.
		_, _ = socket.Write(input)
		_ = socket.CloseWrite()
	}()
	return func(yield func(pgproto3.BackendMessage) bool) {
		reader := pgproto3.NewFrontend(socket, io.Discard)
		reader.SetMaxBodyLen(1 << 24)
		for {
			message, err := reader.Receive()
			if errors.Is(err, os.ErrDeadlineExceeded) {
				t.Fatal("the server hangs")
			}
			if err != nil || !yield(message) {
				return
			}
		}
	}
}

func errorCodes(t testing.TB, server *servertest.Server, input []byte) string {
	var codes []string
	for message := range replies(t, server, input) {
		if failure, ok := message.(*pgproto3.ErrorResponse); ok {
			codes = append(codes, failure.Code)
		}
	}
	return strings.Join(codes, " ")
}

var syncMessage = frame("S", "")

// beforeLogin and afterLogin hold bad input, and the errors that it must get.
var beforeLogin = []struct {
	input []byte
	want  string
}{
	{header("", 1<<30), "54000"},
	{header("", -4), "08P01"},
	{[]byte("GET / HTTP/1.1\r\n\r\n"), "54000"},
	{frame("", "\x00\x02\x00\x00"), "0A000"},
	{frame("", "\x00\x03\x00\x00user\x00a"), "08P01"},
	{frame("", "\x00\x03\x00\x00user\x00\xff\x00\x00"), "08P01"},
	{startupPacket(""), "28000"},
	{slices.Concat(startupPacket("nobody"), header("p", 1<<20)), "54000"},
	{slices.Concat(startupPacket("nobody"), frame("Q", "SELECT 1\x00")), "08P01"},
	{slices.Concat(startupPacket("nobody"), frame("p", "SCRAM-SHA-256\x00")), "08P01"},
	{slices.Concat(startupPacket("nobody"), encoded(&pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256-PLUS", Data: []byte("n,,n=,r=a")})), "08P01"},
	{slices.Concat(startupPacket("nobody"), encoded(&pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: []byte("n,,n=,r=a")},
		&pgproto3.SASLResponse{Data: []byte("c=biws,r=a,p=")})), "28P01"},
}

var afterLogin = []struct {
	input []byte
	want  string
}{
	{frame("?", ""), "08P01"},
	{header("Q", -1), "08P01"},
	{header("Q", 1<<30), "54000"},
	{header("E", 1<<20), "54000"},
	{frame("Q", ""), "08P01"},
	{frame("Q", "SELECT 1"), "08P01"},
	{frame("Q", "SELECT '\xff'\x00"), "22021"},
	{frame("F", ""), "0A000"},
	{slices.Concat(frame("P", "\x00SELECT 1\x00\x7f\xff"), syncMessage), "08P01"},
	{slices.Concat(frame("B", "\x00\x00\x00\x00\x00\x01\xff\xff\xff\xfe\x00\x00"), syncMessage), "08P01"},
	{slices.Concat(frame("D", "X\x00"), syncMessage, frame("C", ""), syncMessage, frame("E", "none\x00\x00\x00\x00\x00")), "08P01 08P01 34000"},
	{encoded(&pgproto3.Parse{Query: "SELECT $1::text"}, &pgproto3.Bind{Parameters: [][]byte{{0xff}}}, &pgproto3.Sync{}), "22021"},
	{encoded(&pgproto3.Parse{Query: "SELECT $1::int8[]"}, &pgproto3.Bind{ParameterFormatCodes: []int16{1}, Parameters: [][]byte{
		[]byte("\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x14\x00\xff\xff\xff\x00\x00\x00\x01")}}, &pgproto3.Sync{}), "08P01"},
	{encoded(&pgproto3.Parse{Query: "SELECT $1::int"}, &pgproto3.Bind{}, &pgproto3.Execute{}, &pgproto3.Sync{}), "08P01"},
	{encoded(&pgproto3.Query{String: "CREATE TEMP TABLE t (a text); COPY t FROM STDIN"}, &pgproto3.CopyData{Data: []byte("\xff\n")}, &pgproto3.CopyDone{}), "22021"},
	{encoded(&pgproto3.Query{String: "CREATE TEMP TABLE t (a text); COPY t FROM STDIN"}, &pgproto3.Query{}), "08P01"},
}

func TestMalformedMessagesGetErrors(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	bystander := servertest.Connect(t, server.DSN())
	for _, c := range beforeLogin {
		if got := errorCodes(t, server, c.input); got != c.want {
			t.Errorf("%q: got %q, want %s", c.input, got, c.want)
		}
	}
	for _, c := range afterLogin {
		// The connection stays open until the errors have come, since a client that is gone has its work canceled.
		socket := dial(t, server)
		if _, err := socket.Write(append(startupPacket("postgres"), c.input...)); err != nil {
			t.Fatal(err)
		}
		reader := pgproto3.NewFrontend(socket, io.Discard)
		for want := range strings.FieldsSeq(c.want) {
			if got := nextError(reader); got != want {
				t.Errorf("%q: got %s, want %s", c.input, got, want)
			}
		}
	}
	servertest.Expect(t, bystander, "SELECT 1", "[[1]]")
}

func nextError(reader *pgproto3.Frontend) string {
	for {
		message, err := reader.Receive()
		if err != nil {
			return err.Error()
		}
		if failure, ok := message.(*pgproto3.ErrorResponse); ok {
			return failure.Code
		}
	}
}

func TestConnectionsAreLimited(t *testing.T) {
	t.Parallel()
	server := servertest.StartWith(t, engine.Config{MaxConnections: 1})
	dial(t, server) // one that has not logged in takes no place
	conn := servertest.Connect(t, server.DSN())
	expectLogins(t, server, map[string]string{"": "53300"})
	if err := conn.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	servertest.Await(t, "the place is free", func() bool { return errorCodes(t, server, startupPacket("postgres")) == "" })
}

func TestLoginIsGivenLittleTime(t *testing.T) {
	t.Parallel()
	server := servertest.StartOn(t, engine.Config{}, servertest.Network{Config: pgwire.Config{LoginTimeout: 50 * time.Millisecond}})
	for _, said := range [][]byte{nil, {0}, startupPacket("nobody")} {
		socket := dial(t, server)
		_, _ = socket.Write(said) // the time may be up already
		if got := nextError(pgproto3.NewFrontend(socket, io.Discard)); got != "57014" {
			t.Errorf("%q: got %s", said, got)
		}
	}
}

// FuzzMessages checks that no bytes, before login or after it, hang the server or make it fail by its own fault.
func FuzzMessages(f *testing.F) {
	server := servertest.StartOn(f, engine.Config{}, servertest.Network{LogTo: io.Discard})
	servertest.Exec(f, servertest.Connect(f, server.DSN()), "CREATE USER guest")
	for _, c := range beforeLogin {
		f.Add(false, c.input)
	}
	for _, c := range afterLogin {
		f.Add(true, c.input)
	}
	f.Add(true, encoded(&pgproto3.Parse{Name: "s", Query: "SELECT $1, $2", ParameterOIDs: []uint32{23, 1700}}, &pgproto3.Describe{ObjectType: 'S', Name: "s"},
		&pgproto3.Bind{PreparedStatement: "s", Parameters: [][]byte{[]byte("1"), nil}, ResultFormatCodes: []int16{1}},
		&pgproto3.Describe{ObjectType: 'P'}, &pgproto3.Execute{MaxRows: 1}, &pgproto3.Close{ObjectType: 'P'}, &pgproto3.Sync{}))
	f.Fuzz(func(t *testing.T, loggedIn bool, input []byte) {
		if loggedIn {
			input = append(startupPacket("guest"), input...)
		}
		if codes := errorCodes(t, server, input); strings.Contains(codes, "XX") {
			t.Errorf("got %s", codes)
		}
	})
}

func TestUnnamedStatementOutlivesANamedOne(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	for _, name := range []string{"", "named"} {
		if _, err := conn.Prepare(t.Context(), name, "SELECT 'of "+name+"'", nil); err != nil {
			t.Fatal(err)
		}
	}
	if got := conn.ExecPrepared(t.Context(), "", nil, nil, nil).Read(); got.Err != nil || string(got.Rows[0][0]) != "of " {
		t.Errorf("got %q, %v", got.Rows, got.Err)
	}
}
