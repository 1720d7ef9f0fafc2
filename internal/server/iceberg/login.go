package iceberg

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/value/types"
)

const (
	maxFormBytes = 16 << 10

	credentialsGrant = "client_credentials"
	exchangeGrant    = "urn:ietf:params:oauth:grant-type:token-exchange"
	accessTokenType  = "urn:ietf:params:oauth:token-type:access_token"
)

var errNoToken = &failure{http.StatusUnauthorized, "NotAuthorizedException",
	"the request needs a valid token: give the client the OAuth2 credential ROLE:PASSWORD"}

func (c *catalog) bearerOf(r *http.Request) (types.OID, error) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return 0, errNoToken
	}
	role, err := c.holderOf(r, strings.TrimSpace(token))
	if err != nil {
		return 0, err
	}
	return role.OID, nil
}

// holderOf returns the role of a token, if that role could log in on this connection as it did when it got it.
func (c *catalog) holderOf(r *http.Request, token string) (*schema.Role, error) {
	key, err := c.source.SigningKey(r.Context())
	if err != nil {
		return nil, err
	}
	claimed, role := verify(token, key, c.source.Definitions().Role)
	if role == nil || !role.Login || !c.now().Before(claimed.expires) {
		return nil, errNoToken
	}
	if account := c.source.Account(role.Name); account.Role != role.OID || account.Expired || role.Password == "" && !c.gate.Waives(r, account) {
		return nil, errNoToken
	}
	return role, nil
}

// refusal is an error as OAuth has it.
type refusal struct {
	Code        string `json:"error"`
	Description string `json:"error_description"`
}

func (r *refusal) Error() string { return r.Description }

const invalidClient = "invalid_client"

func (c *catalog) serveToken(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferWait))
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	role, err := c.grantee(r)
	var key []byte
	if err == nil {
		key, err = c.source.SigningKey(r.Context())
	}
	switch refused, ok := errors.AsType[*refusal](err); {
	case ok && refused.Code == invalidClient:
		send(w, http.StatusUnauthorized, refused)
	case ok:
		send(w, http.StatusBadRequest, refused)
	case err != nil:
		c.log.Error().Err(err).Msg("cannot sign a token")
		send(w, http.StatusInternalServerError, refusal{"invalid_request", "the server cannot sign a token: its log has the reason"})
	default:
		send(w, http.StatusOK, struct {
			Token      string `json:"access_token"`
			Type       string `json:"token_type"`
			ExpiresIn  int    `json:"expires_in"`
			IssuedType string `json:"issued_token_type"`
		}{claim{role.OID, c.now().Add(tokenLife)}.sign(key, role), "bearer", int(tokenLife.Seconds()), accessTokenType})
	}
}

// grantee returns the role that a request for a token has proved to be.
func (c *catalog) grantee(r *http.Request) (*schema.Role, error) {
	if err := r.ParseForm(); err != nil {
		return nil, &refusal{"invalid_request", "the body must be a form of at most 16 kB"}
	}
	form := r.PostForm
	user, password, basic := r.BasicAuth()
	switch grant := form.Get("grant_type"); {
	case grant != credentialsGrant && grant != exchangeGrant:
		return nil, &refusal{"unsupported_grant_type", "the grant must be " + credentialsGrant + ", or the exchange of a token for a newer one"}
	case form.Has("actor_token"):
		return nil, &refusal{"invalid_grant", "a role cannot act for another user"}
	case basic: // this is also how Java's client replaces a token that has expired
		return c.basicLogin(r, user, password)
	case grant == credentialsGrant:
		return c.login(r, form.Get("client_id"), form.Get("client_secret"))
	}
	role, err := c.holderOf(r, form.Get("subject_token"))
	if errors.Is(err, errNoToken) {
		return nil, &refusal{"invalid_grant", "the token to exchange is not valid, or has expired"}
	}
	return role, err
}

// basicLogin takes both spellings: OAuth has the two parts escaped, and Java's client sends them as they are.
func (c *catalog) basicLogin(r *http.Request, user, password string) (*schema.Role, error) {
	role, err := c.login(r, user, password)
	plainUser, badUser := url.QueryUnescape(user)
	plainPassword, badPassword := url.QueryUnescape(password)
	if err != nil && badUser == nil && badPassword == nil && plainUser+plainPassword != user+password {
		return c.login(r, plainUser, plainPassword)
	}
	return role, err
}

func (c *catalog) login(r *http.Request, user, password string) (*schema.Role, error) {
	account, err := c.gate.Login(r, user, password)
	role := c.source.Definitions().Role(account.Role)
	// The token must be signed for the password that was tested, and not for one that has been set since.
	if err != nil || role == nil || !role.Login || role.Password != "" && role.Password != account.Verifier || role.Password == "" && !account.Passwordless {
		c.log.Warn().Str("user", user[:min(len(user), maxLoggedName)]).Str("client", r.RemoteAddr).Msg("a login to the Iceberg catalog failed")
		return nil, &refusal{invalidClient, backend.FailedLogin(user).Error()}
	}
	return role, nil
}

const maxLoggedName = 128
