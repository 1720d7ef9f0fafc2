package web

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/server/peer"
)

// maxPasswordChecks keeps those who have proved nothing from taking every processor.
const maxPasswordChecks = 2

// Gate decides who may use the pages that show data. It is for requests that came through [Serve].
type Gate struct {
	config   Config
	accounts backend.Handler
	origins  *http.CrossOriginProtection
	checking chan struct{}
}

// NewGate returns the gate of a server with some accounts.
func NewGate(accounts backend.Handler, config Config) *Gate {
	if config.IsTrusted == nil {
		config.IsTrusted = peer.IsOwnAccount
	}
	return &Gate{config, accounts, http.NewCrossOriginProtection(), make(chan struct{}, maxPasswordChecks)}
}

// Guard passes a request to next, unless it came in the clear from another machine, or another site had a browser send it.
// Then it has refuse write the reason, with the status 403. A GET must change nothing, since any site can cause one.
func (g *Gate) Guard(next http.Handler, refuse func(http.ResponseWriter, *pgerr.Error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !peer.IsLocal(connOf(r)) && Encryption(r) == nil:
			refuse(w, pgerr.New(pgerr.InvalidAuthorizationSpecification, "a request from another machine must use TLS").
				WithHint("Use https://. The server needs --tls-cert and --tls-key."))
		case !g.isOwnHost(r):
			refuse(w, pgerr.New(pgerr.InvalidAuthorizationSpecification, "the request names a host that is not this server").
				WithHint("Use localhost, an IP address, or https:// and a name in the server's certificate."))
		case g.origins.Check(r) != nil:
			refuse(w, pgerr.New(pgerr.InvalidAuthorizationSpecification, "the request comes from another site"))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isOwnHost is false for a name that a stranger could point at this machine, to make a page elsewhere share our origin.
func (g *Gate) isOwnHost(r *http.Request) bool {
	host := (&url.URL{Host: r.Host}).Hostname()
	if _, err := netip.ParseAddr(host); err == nil || strings.EqualFold(host, "localhost") {
		return true
	}
	return Encryption(r) != nil && g.config.TLS.Certificates[0].Leaf.VerifyHostname(host) == nil
}

// proxyHeaders show that the connection's owner is only passing a request on.
var proxyHeaders = []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip", "Via"}

// Waives reports whether a request may act as an account without a password.
// Another account of this machine could present the same cookie or token, so ask for each request.
func (g *Gate) Waives(r *http.Request, account backend.Account) bool {
	proxied := slices.ContainsFunc(proxyHeaders, func(name string) bool { return r.Header.Get(name) != "" })
	return !proxied && account.Waives(connOf(r).Conn, g.config.IsTrusted)
}

// Login returns the account of a user who has given its password, or needs none.
// All that cannot log in, be it for a wrong password, an expired one, none, or no such role, take as long to get the same error.
func (g *Gate) Login(r *http.Request, user, password string) (backend.Account, error) {
	select {
	case g.checking <- struct{}{}:
		defer func() { <-g.checking }()
	case <-r.Context().Done():
		return backend.Account{}, context.Cause(r.Context())
	}
	account := g.accounts.Account(user)
	if g.Waives(r, account) || auth.Fits(account.Verifier, password) && !account.Expired {
		return account, nil
	}
	return backend.Account{}, backend.FailedLogin(user)
}

// Describe returns a login of an account, with all that the request's connection tells.
func Describe(r *http.Request, user string, account backend.Account) backend.Login {
	socket := connOf(r)
	return backend.Login{
		User: user, Role: account.Role, TLS: Encryption(r),
		Address: peer.Address(socket.RemoteAddr()), ServerAddress: peer.Address(socket.LocalAddr()),
	}
}
