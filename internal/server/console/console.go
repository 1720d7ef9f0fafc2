// Package console serves a page for exploring the data, and the few requests that the page makes.
//
// It is a client of [backend.Session], with the rights of the role that logged in and no others. The page's source is in
// folder page, and dist holds what is built from it. Requests go to console/api/:
//
//	POST   login        a user and a password, for a token; DELETE ends the login
//	POST   query        statements, as the text of the body
//	POST   download     one query, whose rows go to a GET of the path in the answer
//	POST   cancel       stops what a tab's session is running; DELETE session ends it
//	POST   watch        lasts as long as a tab's transaction, which is rolled back if the request is given up
//	POST   files        a file to import; DELETE files/ID removes it
//	POST   preview      what importing some files would do; POST load does it
//
// The token travels in a header, and never in a cookie, which a browser would also send to any other port of the host.
// A request that names a tab runs in that tab's session, and any other in a session of its own.
// Work is answered by a line of JSON for each [event], as it happens.
package console

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/server/web"
)

const (
	apiPath = "/console/api/"
	// stallTimeout is how long a client may leave a request unfinished, or an answer unread.
	stallTimeout = time.Minute
)

// Config says what to serve.
type Config struct {
	Handler backend.Handler
	Gate    *web.Gate
	// FirstRole names the role that the page tries without a password, before it asks for one.
	FirstRole func() string
	// Temp is the folder for files that wait to be imported.
	Temp objstore.Ref
	Log  zerolog.Logger
}

// Console is safe for concurrent use. It must be closed.
type Console struct {
	Config
	logins    logins
	sessions  sessions
	downloads downloads
	uploads   uploads
}

// New returns a console at which nobody has logged in.
func New(config Config) *Console {
	return &Console{
		Config:    config,
		logins:    logins{byToken: map[string]*login{}},
		sessions:  sessions{all: map[*session]bool{}},
		downloads: downloads{byTicket: map[string]*download{}},
		uploads:   uploads{byID: map[string]*upload{}},
	}
}

// Route adds the page at / and all else under /console/.
func (c *Console) Route(routes *http.ServeMux) {
	handle := func(pattern string, handler http.HandlerFunc) {
		routes.Handle(pattern, protect(c.Gate.Guard(handler, func(w http.ResponseWriter, refusal *pgerr.Error) {
			if strings.Contains(pattern, apiPath) {
				refuse(w, http.StatusForbidden, refusal)
			} else {
				http.Error(w, strings.TrimSpace("The console cannot open: "+refusal.Message+". "+refusal.Hint), http.StatusForbidden)
			}
		})))
	}
	handle("GET /{$}", servePage)
	handle("GET /console/{asset}", serveAsset)
	handle("POST "+apiPath+"login", c.logIn)
	handle("GET "+apiPath+"download/{ticket}", c.sendFile)
	for pattern, handler := range map[string]handler{
		"DELETE login": c.logOut, "POST query": c.query, "POST download": c.download, "POST cancel": c.cancel, "DELETE session": c.closeTab,
		"POST watch": c.watch, "POST files": c.upload, "DELETE files/{id}": c.removeUpload, "POST preview": c.preview, "POST load": c.load,
	} {
		handle(strings.Replace(pattern, " ", " "+apiPath, 1), c.loggedIn(handler))
	}
}

// Close ends every session, and returns once they have rolled back. No request may be running.
func (c *Console) Close() {
	c.logins.endAll()
	for _, s := range c.sessions.list() {
		<-s.closed
	}
	c.uploads.removeAll()
}

// handler answers a request of somebody who has logged in. It returns an error only if it has written nothing.
type handler func(http.ResponseWriter, *http.Request, *login) error

func (c *Console) loggedIn(next handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		who := c.logins.find(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		if who == nil || !c.admits(r, who) {
			refuse(w, http.StatusUnauthorized, errLoginEnded)
			return
		}
		defer who.use()()
		if err := next(w, r, who); err != nil {
			refuse(w, statusFor(err), err)
		}
	}
}

func statusFor(err error) int {
	switch code := pgerr.From(err).Code; {
	case code == pgerr.ProgramLimitExceeded:
		return http.StatusRequestEntityTooLarge
	case code == pgerr.ObjectInUse, code == pgerr.ConnectionFailure:
		return http.StatusConflict
	case code == pgerr.InsufficientPrivilege, code[:2] == "28":
		return http.StatusForbidden
	case code[:2] == "53":
		return http.StatusServiceUnavailable
	case isOurFault(code):
		return http.StatusInternalServerError
	}
	return http.StatusBadRequest
}

func isOurFault(code pgerr.Code) bool { return code[:2] == "XX" || code[:2] == "58" }

// protect sets the headers that every answer has, and the time by which a body must have come.
func protect(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'", "X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff",
			"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin", "Referrer-Policy": "same-origin",
			"Cache-Control": "no-store",
		} {
			w.Header().Set(name, value)
		}
		if r.ContentLength != 0 {
			awaitBody(w)
		}
		awaitReader(w)
		defer awaitReader(w) // what is still buffered goes out after the handler
		next.ServeHTTP(w, r)
	})
}

// awaitBody gives the client more time to send. The server lifts the deadline when the body ends.
// Setting a deadline fails only on a closed connection, where nothing blocks.
func awaitBody(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(stallTimeout))
}

// awaitReader gives the client more time to read.
func awaitReader(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(stallTimeout))
}

func answer[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	awaitReader(w)
	_ = json.NewEncoder(w).Encode(value) // the client has gone
}

func refuse(w http.ResponseWriter, status int, err error) {
	answer(w, status, event{Error: reportOf(err)})
}

// readBody returns a body of at most so many bytes.
func readBody(r *http.Request, most int64) ([]byte, error) {
	tooLong := pgerr.New(pgerr.ProgramLimitExceeded, "the request is longer than %d bytes", most)
	if r.ContentLength > most {
		return nil, tooLong
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, most+1))
	switch {
	case err != nil:
		return nil, errors.Join(errCutShort, err)
	case int64(len(body)) > most:
		return nil, tooLong
	}
	return body, nil
}

var errCutShort = pgerr.New(pgerr.ProtocolViolation, "the request was cut short")

func readJSON[T any](r *http.Request, most int64) (value T, _ error) {
	body, err := readBody(r, most)
	if err == nil && json.Unmarshal(body, &value) != nil {
		// The decoder's words could quote a password.
		err = pgerr.New(pgerr.ProtocolViolation, "the request is not the JSON that was expected")
	}
	return value, err
}
