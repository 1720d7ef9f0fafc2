// Package iceberg serves the published tables through Iceberg's REST catalog, for reading only.
//
// A warehouse is a database, and a namespace is a schema. Every request but that for a token carries one, and is judged by the
// rights that its role has at that moment. What a role may not read is answered for as if it were not there.
package iceberg

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/server/web"
	"github.com/winnowdb/winnow/internal/table/publish"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Root is the path that clients are given as the catalog's.
const Root = "/iceberg"

const (
	// loadWait is how long a request waits for a table's files to be made ready. The work goes on without it.
	loadWait = 2 * time.Minute
	// transferWait is how long a client may take to send a body, or to read an answer.
	transferWait = 30 * time.Second
)

// Source is the server whose tables are served. See engine.Engine.
type Source interface {
	Account(user string) backend.Account
	Definitions() snapshot.Catalog
	LoadPublished(ctx context.Context, table types.OID) (*publish.Loaded, error)
	SigningKey(ctx context.Context) ([]byte, error)
	Files() objstore.Store
}

type catalog struct {
	source Source
	gate   *web.Gate
	log    zerolog.Logger
	now    func() time.Time
}

// Route adds the catalog to a server's routes.
func Route(routes *http.ServeMux, source Source, gate *web.Gate, log zerolog.Logger) {
	routes.Handle(Root+"/", gate.Guard(&catalog{source, gate, log, time.Now}, func(w http.ResponseWriter, reason *pgerr.Error) {
		(&failure{http.StatusForbidden, "ForbiddenException", sentences(reason)}).send(w)
	}))
}

func (c *catalog) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A connection that takes no deadline has closed.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(loadWait + transferWait))
	path, _ := strings.CutPrefix(r.URL.EscapedPath(), Root+"/v1/")
	if path == "oauth/tokens" && r.Method == http.MethodPost {
		c.serveToken(w, r)
		return
	}
	if err := c.serve(w, r, path); err != nil {
		c.failureOf(r, err).send(w)
	}
}

func (c *catalog) serve(w http.ResponseWriter, r *http.Request, path string) error {
	role, err := c.bearerOf(r)
	if err != nil {
		return err
	}
	parts := strings.Split(path, "/")
	for i, part := range parts {
		// Java's client writes a space as +. All clients escape a real one.
		if parts[i], err = url.QueryUnescape(part); err != nil {
			return &failure{http.StatusBadRequest, "BadRequestException", "the path is not properly escaped"}
		}
	}
	database := defaultDatabase
	if name, prefixed := strings.CutPrefix(parts[0], prefixMark); prefixed {
		database, parts = name, parts[1:]
	}
	is := func(pattern ...string) bool {
		for i, word := range pattern {
			if len(parts) != len(pattern) || word != "*" && word != parts[i] {
				return false
			}
		}
		return true
	}
	v := visit{c, w, r, role, database}
	switch {
	case r.Method == http.MethodPost && is("namespaces", "*", "tables", "*", "metrics"):
		w.WriteHeader(http.StatusNoContent) // older clients report each scan, whatever the endpoints
		return nil
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		return &failure{http.StatusForbidden, "ForbiddenException", "this catalog is read-only: change Winnow's tables with SQL, over PostgreSQL's protocol"}
	case is("config"):
		return v.config()
	case is("namespaces"):
		return v.listNamespaces()
	case is("namespaces", "*"):
		return v.loadNamespace(parts[1])
	case is("namespaces", "*", "tables"):
		return v.listTables(parts[1])
	case is("namespaces", "*", "tables", "*"):
		return v.loadTable(parts[1], parts[3])
	}
	return &failure{http.StatusNotFound, "NotFoundException", "this catalog has no such endpoint: " + Root + "/v1/config lists those that it has"}
}

// failure is an error as the protocol has it. Java's client goes by kind.
type failure struct {
	status        int
	kind, message string
}

func (f *failure) Error() string { return f.message }

func (f *failure) send(w http.ResponseWriter) {
	type model struct {
		Message string `json:"message"`
		Type    string `json:"type"`
		Code    int    `json:"code"`
	}
	switch f.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	send(w, f.status, map[string]model{"error": {f.message, f.kind, f.status}})
}

func (c *catalog) failureOf(r *http.Request, err error) *failure {
	if known, ok := errors.AsType[*failure](err); ok {
		return known
	}
	switch cause := pgerr.From(err); {
	case cause.Code == pgerr.FeatureNotSupported || cause.Code == pgerr.ObjectNotInPrerequisiteState:
		return &failure{http.StatusBadRequest, "BadRequestException", sentences(cause)}
	case cause.Code == pgerr.ObjectInUse || cause.Code == pgerr.OutOfMemory || errors.Is(err, objstore.ErrUnavailable) || r.Context().Err() != nil:
		return &failure{http.StatusServiceUnavailable, "ServiceUnavailableException", sentences(cause)}
	default:
		c.log.Error().Err(err).Str("path", r.URL.Path).Msg("a request to the Iceberg catalog failed")
		return &failure{http.StatusInternalServerError, "ServiceFailureException", sentences(cause)}
	}
}

// sentences returns an error with its SQLSTATE, detail and hint.
func sentences(err *pgerr.Error) string {
	return strings.TrimSpace(err.Message + " (SQLSTATE " + string(err.Code) + "). " + strings.TrimSpace(err.Detail+" "+err.Hint))
}

func send[T any](w http.ResponseWriter, status int, body T) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferWait))
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}
