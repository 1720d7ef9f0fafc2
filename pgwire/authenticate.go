package pgwire

import (
	"slices"

	"github.com/jackc/pgproto3/v2"
	"github.com/xdg-go/scram"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/server/peer"
)

// The SASL mechanisms. The second also proves that both ends see the same TLS certificate.
const (
	plainSCRAM = "SCRAM-SHA-256"
	boundSCRAM = "SCRAM-SHA-256-PLUS"
)

// authenticate has the client prove who it is, and fills in its role. All that cannot log in, be it for a wrong
// password, an expired one, none, or no such role, go through the same exchange to the same error.
func (c *conn) authenticate(login *backend.Login) error {
	if !peer.IsLocal(c.socket) && c.encrypted == nil && !c.server.AllowPlaintext {
		return pgerr.New(pgerr.InvalidAuthorizationSpecification, "a connection from another machine must use TLS").
			WithHint("Connect with sslmode=require. The server needs --tls-cert and --tls-key, or else --allow-plaintext.")
	}
	account := c.server.handler.Account(login.User)
	if !account.Waives(c.socket, c.server.IsTrusted) {
		if account.Passwordless {
			c.log.Warn().Str("user", login.User).Msg("a role without a password can log in only from the server's own account, " +
				"and only while the first role has none: give it one with ALTER ROLE, or with WINNOW_PASSWORD for the first")
		}
		signature, err := c.challenge(account.Verifier)
		if err != nil {
			return err
		}
		if signature == "" || account.Expired {
			return backend.FailedLogin(login.User)
		}
		c.out.send(&pgproto3.AuthenticationSASLFinal{Data: []byte(signature)})
	}
	login.Role = account.Role
	c.out.send(&pgproto3.AuthenticationOk{})
	return nil
}

// challenge runs SCRAM up to the client's proof. It returns the server's own, or nothing if the client's was wrong.
func (c *conn) challenge(verifier string) (signature string, _ error) {
	credentials, _ := auth.ParseVerifier(verifier) // no proof fits the zero value
	server, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) { return credentials, nil })
	if err != nil {
		return "", err
	}
	offered, binding := []string{plainSCRAM}, scram.ChannelBinding{}
	if c.encrypted != nil && c.server.TLS.binding.IsSupported() {
		offered, binding = []string{boundSCRAM, plainSCRAM}, c.server.TLS.binding
	}
	var first pgproto3.SASLInitialResponse
	if err := c.ask(&pgproto3.AuthenticationSASL{AuthMechanisms: offered}, &first); err != nil {
		return "", err
	}
	if !slices.Contains(offered, first.AuthMechanism) {
		return "", protocolViolation("client selected an invalid SASL authentication mechanism")
	}
	conversation := server.NewConversationWithChannelBinding(binding)
	if first.AuthMechanism == boundSCRAM {
		conversation = server.NewConversationWithChannelBindingRequired(binding)
	}
	salted, err := conversation.Step(string(first.Data))
	if err != nil {
		// The library's words quote the message, which a confused client may have filled with its password.
		return "", protocolViolation("malformed SCRAM message")
	}
	var final pgproto3.SASLResponse
	if err := c.ask(&pgproto3.AuthenticationSASLContinue{Data: []byte(salted)}, &final); err != nil {
		return "", err
	}
	if signature, err := conversation.Step(string(final.Data)); err == nil && conversation.Valid() {
		return signature, nil
	}
	return "", nil
}

func (c *conn) ask(question pgproto3.BackendMessage, answer pgproto3.FrontendMessage) error {
	c.out.send(question)
	if err := c.out.flush(); err != nil {
		return err
	}
	body, err := c.in.loginMessage()
	if err != nil {
		return err
	}
	return decode(answer, body)
}
