package server_test

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
	"github.com/winnowdb/winnow/pgwire"
)

func expectStatuses(b tab, want map[string]int) {
	b.Helper()
	for path, status := range want {
		if got := b.get(path).StatusCode; got != status {
			b.Errorf("%s%s with %v: got status %d, want %d", b.url, path, b.headers, got, status)
		}
	}
}

func TestOtherMachinesNeedTLSForAllButHealth(t *testing.T) {
	t.Parallel()
	certificate, err := pgwire.LoadTLS(selfSigned(t))
	if err != nil {
		t.Fatal(err)
	}
	// Leave to do without TLS is for the wire, where no password travels.
	server := servertest.StartOn(t, engine.Config{Password: "first"}, servertest.Network{Config: pgwire.Config{TLS: certificate, AllowPlaintext: true}, Remote: true, HTTP: true})
	silent, err := net.Dial("tcp", strings.TrimPrefix(server.URL(), "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close() // it holds up nobody meanwhile

	plain, encrypted := newTab(t, server), newTab(t, server)
	roots := x509.NewCertPool()
	roots.AddCert(certificate.Config().Certificates[0].Leaf)
	encrypted.url = strings.Replace(server.URL(), "http", "https", 1)
	encrypted.client.Transport.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: roots}

	expectStatuses(plain, map[string]int{"/healthz": 200, "/metrics": 200, "/": 403, "/console/console.js": 403})
	expectStatuses(encrypted, map[string]int{"/healthz": 200, "/metrics": 200, "/": 200, "/console/console.js": 200})
	expectStatuses(encrypted.with("Host", "db.test"), map[string]int{"/": 200})
	expectStatuses(encrypted.with("Host", "other.test"), map[string]int{"/": 403})
	plain.expect("login", `{"user": "postgres", "password": "first"}`, "28000")
	encrypted = encrypted.as("postgres", "first")
	encrypted.expect("query", "SELECT ssl, inet_client_addr() FROM pg_stat_ssl", `["t","192.0.2.1"]; SELECT 1`)
	plain.token = encrypted.token
	plain.expect("query", "SELECT 1", "28000")
}

func TestOtherSitesCannotUseTheConsole(t *testing.T) {
	page, conn := startConsole(t, engine.Config{})
	port := page.url[strings.LastIndexByte(page.url, ':'):]
	for _, forged := range [][2]string{
		{"Host", "rebound.test" + port}, {"Host", "localhost.rebound.test"}, {"Host", "127.0.0.1.rebound.test"},
		{"Origin", "http://other.test"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "null"},
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
	} {
		page.with(forged[0], forged[1]).expect("query", "CREATE TABLE forged ()", "28000")
		page.with(forged[0], forged[1]).expect("login", "{}", "28000")
	}
	expectStatuses(page.with("Host", "rebound.test"), map[string]int{"/": 403, "/healthz": 200})
	expectStatuses(page, map[string]int{"/console/api/query?CREATE+TABLE+forged+()": 405, "/other": 404, "/console/other": 404})
	servertest.Expect(t, conn, "SELECT to_regclass('forged') IS NULL", "[[t]]")
	for _, own := range [][2]string{{"Host", "LocalHost" + port}, {"Host", "[::1]" + port}, {"Origin", page.url}, {"Sec-Fetch-Site", "same-origin"}} {
		page.with(own[0], own[1]).expect("query", "SELECT", "[]; SELECT 1")
	}
}

func TestOnlyTheOwnAccountDoesWithoutAPassword(t *testing.T) {
	t.Parallel()
	var isStranger atomic.Bool
	server := servertest.StartOn(t, engine.Config{}, servertest.Network{HTTP: true, Config: pgwire.Config{IsTrusted: func(net.Conn) bool { return !isStranger.Load() }}})
	own := newTab(t, server).as("", "")
	own.expect("query", "CREATE USER ann PASSWORD 'right'", "CREATE ROLE")
	expectStranger := func(page tab) {
		t.Helper()
		page.expect("query", "SELECT 1", "28000") // though it has the token
		page.expect("login", `{"user": "postgres"}`, "28P01")
		if answer := page.logIn("", ""); answer.Token != "" {
			t.Errorf("with %v, a stranger was let in", page.headers)
		}
		page.as("ann", "right").expect("query", "SELECT current_user", `["ann"]; SELECT 1`)
	}
	for _, header := range []string{"Forwarded", "X-Forwarded-For", "X-Real-IP", "Via"} {
		expectStranger(own.with(header, "192.0.2.1"))
	}
	isStranger.Store(true)
	expectStranger(own)
	isStranger.Store(false)
	own.expect("query", "SELECT current_user", `["postgres"]; SELECT 1`)
}

func TestConsoleIsSmallAndConfined(t *testing.T) {
	page, _ := startConsole(t, engine.Config{})
	var total int64
	for _, path := range []string{"/", "/console/console.js", "/console/console.css", "/console/icon.svg", "/console/notices.txt"} {
		response := page.with("Accept-Encoding", "gzip").get(path)
		sent, err := io.Copy(io.Discard, response.Body)
		policy := response.Header.Get("Content-Security-Policy")
		if total += sent; err != nil || response.StatusCode != http.StatusOK || response.Header.Get("X-Content-Type-Options") != "nosniff" ||
			!strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: %s, %v, %v", path, response.Status, response.Header, err)
		}
		if version := response.Header.Get("ETag"); path != "/" {
			expectStatuses(page.with("If-None-Match", version), map[string]int{path: http.StatusNotModified})
		}
	}
	if total > 250_000 {
		t.Errorf("the console takes %d bytes", total)
	}
	// A browser would send a cookie to every port of the host, whoever listens there.
	if cookies := page.request(t.Context(), http.MethodPost, "/console/api/login", "{}").Cookies(); len(cookies) > 0 {
		t.Errorf("the login set %v", cookies)
	}
}
