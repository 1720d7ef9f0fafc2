package server_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// tab makes the requests that the console's page does.
type tab struct {
	*testing.T
	client     *http.Client
	url, token string
	// headers go with each request. Host is among them.
	headers map[string]string
}

type consoleEvent struct {
	Session *struct {
		Process     int
		Transaction string
		Settings    map[string]string
	}
	Rows [][]*string
	Done *struct {
		Tag, Capped string
	}
	Notice, Error *struct {
		Code, Message string
		Offset        int
	}
	Preview *struct {
		Columns []struct{ Name, Type string }
		Count   int
	}
	File, Token, ID string
}

func newTab(t *testing.T, server *servertest.Server) tab {
	transport := &http.Transport{}
	t.Cleanup(transport.CloseIdleConnections)
	return tab{T: t, client: &http.Client{Transport: transport}, url: server.URL()}
}

// startConsole returns a tab of the first role, and a connection of the same.
func startConsole(t *testing.T, config engine.Config) (tab, *pgconn.PgConn) {
	t.Parallel()
	server := servertest.StartOn(t, config, servertest.Network{HTTP: true})
	return newTab(t, server).as("", ""), servertest.Connect(t, server.DSN())
}

func (b tab) with(header, value string) tab {
	b.headers = map[string]string{header: value}
	return b
}

func (b tab) request(ctx context.Context, method, path, body string) *http.Response {
	b.Helper()
	request, err := http.NewRequestWithContext(ctx, method, b.url+path, strings.NewReader(body))
	if err != nil {
		b.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+b.token)
	for name, value := range b.headers {
		request.Header.Set(name, value)
	}
	request.Host = cmp.Or(b.headers["Host"], request.Host)
	response, err := b.client.Do(request)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func (b tab) get(path string) *http.Response {
	return b.request(servertest.Context(b), http.MethodGet, path, "")
}

// post returns once the server has begun to answer.
func (b tab) post(path, body string) iter.Seq[consoleEvent] {
	lines := json.NewDecoder(b.request(servertest.Context(b), http.MethodPost, "/console/api/"+path, body).Body)
	return func(yield func(consoleEvent) bool) {
		for {
			var event consoleEvent
			if err := lines.Decode(&event); err != nil && !errors.Is(err, io.EOF) {
				b.Fatal(err)
			} else if err != nil || !yield(event) {
				return
			}
		}
	}
}

func lastOf(events iter.Seq[consoleEvent]) (last consoleEvent) {
	for last = range events {
	}
	return last
}

func (b tab) logIn(user, password string) consoleEvent {
	return lastOf(b.post("login", fmt.Sprintf(`{"user": %q, "password": %q}`, user, password)))
}

func (b tab) as(user, password string) tab {
	b.Helper()
	answer := b.logIn(user, password)
	if b.token = answer.Token; b.token == "" {
		b.Fatalf("%q cannot log in: %+v", user, answer.Error)
	}
	return b
}

// transcript spells the rows, tags, caps and errors of an answer.
func transcript(events iter.Seq[consoleEvent]) string {
	var parts []string
	for event := range events {
		for _, row := range event.Rows {
			text, _ := json.Marshal(row)
			parts = append(parts, string(text))
		}
		if event.Done != nil {
			parts = append(parts, strings.TrimSpace(event.Done.Tag+" "+event.Done.Capped))
		}
		if event.Error != nil {
			parts = append(parts, event.Error.Code)
		}
	}
	return strings.Join(parts, "; ")
}

func (b tab) expect(path, body, want string) {
	b.Helper()
	if got := transcript(b.post(path, body)); got != want {
		b.Errorf("%s %.200s: got %.500s, want %s", path, body, got, want)
	}
}

func awaitConsoleSessions(t *testing.T, conn *pgconn.PgConn, condition, want string) {
	t.Helper()
	servertest.Await(t, want+" sessions are "+condition, func() bool {
		return servertest.Exec(t, conn, "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'winnow console' AND "+condition)[0][0] == want
	})
}
