package console

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// event is one line of an answer. The page declares the same in api/events.ts.
type event struct {
	Session *sessionState `json:"session,omitempty"`
	// Statement starts the events of one: its Columns and rows if it has any, and Done unless it fails.
	Statement *span    `json:"statement,omitempty"`
	Columns   []column `json:"columns,omitzero"`
	Done      *outcome `json:"done,omitempty"`
	Notice    *report  `json:"notice,omitempty"`
	// File is the path from which to fetch a download.
	File     string    `json:"file,omitempty"`
	Progress *progress `json:"progress,omitempty"`
	Preview  *preview  `json:"preview,omitempty"`
	Error    *report   `json:"error,omitempty"`
	// End marks the last event. An answer without one was cut short.
	End bool `json:"end,omitempty"`
}

// report is an error or a notice.
type report struct {
	Severity pgerr.Severity `json:"severity,omitempty"`
	Code     pgerr.Code     `json:"code"`
	Message  string         `json:"message"`
	Detail   string         `json:"detail,omitempty"`
	Hint     string         `json:"hint,omitempty"`
	Where    string         `json:"where,omitempty"`
	// Offset is the place in the request's text, in UTF-16 units.
	Offset *int `json:"offset,omitempty"`
}

// placedError is an error with an offset for its report.
type placedError struct {
	error
	offset int
}

func (p placedError) Unwrap() error { return p.error }

func reportOf(err error) *report {
	e := pgerr.From(err)
	r := &report{Code: e.Code, Message: e.Message, Detail: e.Detail, Hint: e.Hint, Where: e.Where}
	if placed, ok := errors.AsType[placedError](err); ok {
		r.Offset = &placed.offset
	}
	// An import says more around the server's words: the file, the line, and what became of the load.
	if whole := err.Error(); strings.Contains(whole, e.Message) {
		if r.Message = whole; strings.Contains(whole, e.Where) {
			r.Where = ""
		}
	}
	return r
}

const (
	// farewellTimeout is how long work that was stopped waits for a client that is not reading.
	farewellTimeout = time.Second
	maxNotices      = 1000
)

// events writes an answer. It is safe for concurrent use. A failed write ends the request's context, and so needs no other care.
type events struct {
	ctx     context.Context
	w       http.ResponseWriter
	unwatch func() bool
	woken   chan struct{}

	mu      sync.Mutex
	notices int
}

// newEvents starts an answer, whose writes stop waiting soon after ctx ends. It must be closed.
func newEvents(ctx context.Context, w http.ResponseWriter) *events {
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("X-Accel-Buffering", "no") // a proxy is to pass each event on as it comes
	e := &events{ctx: ctx, w: w, woken: make(chan struct{})}
	e.unwatch = context.AfterFunc(ctx, func() {
		e.hurry()
		close(e.woken)
	})
	return e
}

func (e *events) close() {
	if !e.unwatch() {
		<-e.woken
	}
}

func (e *events) hurry() {
	_ = http.NewResponseController(e.w).SetWriteDeadline(time.Now().Add(farewellTimeout)) // it fails only on a closed connection
}

func (e *events) send(what event) {
	line, err := json.Marshal(what)
	if err != nil {
		panic(err)
	}
	e.write(append(line, '\n'))
}

// write sends whole lines.
func (e *events) write(lines []byte) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if awaitReader(e.w); e.ctx.Err() != nil {
		e.hurry()
	}
	if _, err := e.w.Write(lines); err == nil {
		_ = http.NewResponseController(e.w).Flush()
	}
}

func (e *events) notice(severity pgerr.Severity, notice *pgerr.Error) {
	e.mu.Lock()
	e.notices++
	count := e.notices
	e.mu.Unlock()
	switch {
	case count == maxNotices+1:
		severity, notice = pgerr.Warning, pgerr.New(pgerr.GeneralWarning, "only the first %d notices are shown", maxNotices)
	case count > maxNotices:
		return
	}
	r := reportOf(notice)
	r.Severity = severity
	e.send(event{Notice: r})
}
