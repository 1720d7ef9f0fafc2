// Package publisher reads tables from a PostgreSQL server, and makes their like in Winnow.
// Subscriptions and winnow import share it, and so map types alike.
//
// Every connection fixes the styles in which values are printed, so their text means the same whatever the server's
// settings. No error of this package quotes a connection string.
package publisher

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// ErrRemote is in the chain of every error that comes from the server, or from the way to it.
var ErrRemote = errors.New("PostgreSQL")

const (
	oldestVersion  = 13
	connectTimeout = 10 * time.Second
	// SenderTimeout is how long the server waits for a word from a subscriber. It speaks at least twice as often itself.
	SenderTimeout = 30 * time.Second
)

// fixSettings also turns a policy that would hide rows into an error.
var fixSettings = fmt.Sprintf(`SELECT pg_catalog.set_config(name, wanted, false) FROM (VALUES
	('search_path', ''), ('client_encoding', 'UTF8'), ('DateStyle', 'ISO, MDY'), ('IntervalStyle', 'postgres'), ('TimeZone', 'UTC'),
	('extra_float_digits', '3'), ('bytea_output', 'hex'), ('standard_conforming_strings', 'on'), ('quote_all_identifiers', 'off'),
	('row_security', 'off'), ('jit', 'off'), ('statement_timeout', '0'), ('lock_timeout', '0'), ('transaction_timeout', '0'),
	('idle_in_transaction_session_timeout', '0'), ('idle_session_timeout', '0'), ('default_transaction_isolation', 'read committed'),
	('wal_sender_timeout', '%d')) AS fixed (name, wanted) WHERE pg_catalog.current_setting(name, true) IS NOT NULL`, SenderTimeout.Milliseconds())

// Conn is a connection to a publisher, for one goroutine at a time.
type Conn struct {
	*pgconn.PgConn
	// Version is the server's major one.
	Version int
	// rowTests has the latest for each table, by its OID.
	rowTests map[uint32]rowTest
}

// Kind says what a connection is for.
type Kind bool

// A connection for replication takes SQL too.
const (
	ForSQL         Kind = false
	ForReplication Kind = true
)

var (
	holdsSecret = regexp.MustCompile(`(?i)password\s*=|://.*@`)
	// strayAt matches a URL with an @ in its host or its path.
	strayAt = regexp.MustCompile(`^postgres(?:ql)?://[^@/?]*[@/][^?]*@`)
	// shownKeyword matches those that are known to hold no secret, which a misspelled one may.
	shownKeyword = regexp.MustCompile(`^(?:host|hostaddr|port|dbname|database|user|passfile|service|servicefile|options|connect_timeout|client_encoding|` +
		`(?:fallback_)?application_name|target_session_attrs|channel_binding|require_auth|gssencmode|krbsrvname|tcp_user_timeout|keepalives\w*|` +
		`ssl(?:mode|cert|key|rootcert|sni|negotiation))$`)
)

func parse(connection string) (*pgconn.Config, error) {
	config, err := pgconn.ParseConfig(connection)
	if err != nil {
		// The library's message quotes the string.
		return nil, pgerr.New(pgerr.SyntaxError, "invalid connection string syntax").
			WithHint("Write host=HOST port=PORT dbname=NAME user=NAME, or a postgres:// URL. Any file that it names must exist.")
	}
	// Errors and views show these, and a slip of the pen can put a password in one.
	names := []string{config.User, config.Database, config.Host}
	if slices.ContainsFunc(names, holdsSecret.MatchString) || strayAt.MatchString(connection) {
		return nil, pgerr.New(pgerr.SyntaxError, "invalid connection string syntax: a password may have run into another part").
			WithHint("Write an empty value as ''. In a URL, write @ as %%40 and / as %%2F within a name or a password.")
	}
	return config, nil
}

// IsURL reports whether a connection string has the form of a URL.
func IsURL(connection string) bool {
	return strings.HasPrefix(connection, "postgres://") || strings.HasPrefix(connection, "postgresql://")
}

var keywordAndValue = regexp.MustCompile(`(?s)([^=\s]+)\s*=\s*(?:'(?:[^'\\]|\\.)*'|(?:[^\s\\]|\\.)*)`)

// WithoutPasswords checks a connection string, and returns what may be shown of it.
func WithoutPasswords(connection string) (string, error) {
	if _, err := parse(connection); err != nil {
		return "", err
	}
	if !IsURL(connection) {
		var kept []string
		for _, pair := range keywordAndValue.FindAllStringSubmatch(connection, -1) {
			// An empty value takes in the pair that follows it.
			if shownKeyword.MatchString(pair[1]) && !holdsSecret.MatchString(pair[0]) {
				kept = append(kept, pair[0])
			}
		}
		return strings.Join(kept, " "), nil
	}
	shown, err := url.Parse(connection)
	if err != nil {
		return "postgres://", nil //nolint:nilerr // it is valid, but nothing says where its password lies
	}
	if shown.Fragment = ""; shown.User != nil {
		shown.User = url.User(shown.User.Username())
	}
	query := shown.Query()
	for keyword := range query {
		if !shownKeyword.MatchString(keyword) {
			query.Del(keyword)
		}
	}
	shown.RawQuery = query.Encode()
	return shown.String(), nil
}

// Connect opens a connection, under the name of an application unless the string gives one.
func Connect(ctx context.Context, connection, application string, kind Kind) (*Conn, error) {
	config, err := parse(connection)
	if err != nil {
		return nil, err
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	// libpq reads the others itself, and a server would refuse them.
	for keyword := range config.RuntimeParams {
		if keyword == "replication" || keyword == "gssencmode" || keyword == "tcp_user_timeout" || strings.HasPrefix(keyword, "keepalives") {
			delete(config.RuntimeParams, keyword)
		}
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = application
	}
	if kind == ForReplication {
		config.RuntimeParams["replication"] = "database"
	}
	raw, err := pgconn.ConnectConfig(ctx, config)
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, pgerr.New(pgerr.ConnectionFailure, "could not connect to %w: %s", ErrRemote, strings.Join(strings.Fields(err.Error()), " "))
	}
	c := &Conn{PgConn: raw, rowTests: map[uint32]rowTest{}}
	digits, _, _ := strings.Cut(strings.Map(digitsOnly, raw.ParameterStatus("server_version")), " ")
	if c.Version, _ = strconv.Atoi(digits); c.Version < oldestVersion {
		err = pgerr.Unsupported("reading from a PostgreSQL older than %d", oldestVersion)
	} else {
		_, err = c.Query(ctx, fixSettings)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func digitsOnly(r rune) rune {
	if r < '0' || r > '9' {
		return ' '
	}
	return r
}

// Close ends the connection without waiting long.
func (c *Conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.PgConn.Close(ctx) // the socket is closed whatever happens
}

// Query runs statements, and returns the rows of the last as text. NULL is empty.
func (c *Conn) Query(ctx context.Context, sql string) ([][]string, error) {
	results, err := c.Exec(ctx, sql).ReadAll()
	if err != nil || len(results) == 0 {
		return nil, Failure(ctx, err)
	}
	return Texts(results[len(results)-1]), nil
}

// Texts returns the rows of a result. NULL is empty.
func Texts(result *pgconn.Result) [][]string {
	rows := make([][]string, len(result.Rows))
	for i, values := range result.Rows {
		for _, value := range values {
			rows[i] = append(rows[i], string(value))
		}
	}
	return rows
}

// Failure gives an error of a connection its SQLSTATE. It returns nil for nil.
func Failure(ctx context.Context, err error) error {
	answer, answered := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case answered && len(answer.Code) == len(pgerr.InternalError):
		failure := pgerr.New(pgerr.Code(answer.Code), "%w reports: %s", ErrRemote, answer.Message)
		failure.Detail, failure.Hint = answer.Detail, answer.Hint
		return failure
	}
	return pgerr.New(pgerr.ConnectionFailure, "lost the connection to %w: %s", ErrRemote, err.Error())
}

// Literal quotes text for either server.
func Literal(text string) string {
	return "E'" + strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(text) + "'"
}

// Identifier quotes a name, which may be a keyword in some version of PostgreSQL.
func Identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Qualified spells the name of a table or a type as Winnow reads it and as messages show it.
func Qualified(namespace, name string) string {
	return types.QuoteIdentifier(namespace) + "." + types.QuoteIdentifier(name)
}

// Joined spells each of some items, with commas between.
func Joined[T any](items []T, spell func(T) string) string {
	spelled := make([]string, len(items))
	for i, item := range items {
		spelled[i] = spell(item)
	}
	return strings.Join(spelled, ", ")
}
