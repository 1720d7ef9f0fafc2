package console

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/server/backend"
)

// A browser saves to disk only what it fetches by itself, without the page's headers. So the POST that runs the query
// names a path that can be fetched once, and pipes the file to the GET of that. It goes on to tell the page how it ended.

const downloadBufferBytes = 256 << 10

var (
	contentTypes = map[string]string{"csv": "text/csv; charset=utf-8", "parquet": "application/vnd.apache.parquet"}

	errNotFetched = pgerr.New(pgerr.QueryCanceled, "the browser stopped the download")
	errNotAQuery  = pgerr.New(pgerr.ReadOnlySQLTransaction, "only one query that changes nothing can be downloaded").
			WithDetail("A download runs its statement again.")
)

type download struct {
	login    *login
	format   string
	contents *io.PipeReader
	// expiry gives up on a browser that does not come for the file.
	expiry *time.Timer
}

type downloads struct {
	mu       sync.Mutex
	byTicket map[string]*download
}

func (all *downloads) put(ticket string, d *download) {
	all.mu.Lock()
	defer all.mu.Unlock()
	d.expiry = time.AfterFunc(stallTimeout, func() { d.contents.CloseWithError(errNotFetched) })
	all.byTicket[ticket] = d
}

// take returns nil for a ticket that is unknown or used.
func (all *downloads) take(ticket string) *download {
	all.mu.Lock()
	defer all.mu.Unlock()
	d := all.byTicket[ticket]
	if d != nil {
		d.expiry.Stop()
		delete(all.byTicket, ticket)
	}
	return d
}

func (c *Console) download(w http.ResponseWriter, r *http.Request, who *login) error {
	format := r.URL.Query().Get("format")
	if contentTypes[format] == "" {
		return pgerr.New(pgerr.InvalidParameterValue, "the format must be csv or parquet")
	}
	held := c.Handler.Memory().NewReservation()
	defer held.Release()
	statements, err := readScript(r, &held)
	if err != nil {
		return err
	}
	if len(statements) != 1 || !statements[0].isQuery {
		return errNotAQuery
	}
	return c.work(w, r, who, func(ctx context.Context, s *session, out *events) (err error) {
		began, ticket := time.Now(), rand.Text()
		contents, pipe := io.Pipe()
		defer context.AfterFunc(ctx, func() { contents.CloseWithError(context.Cause(ctx)) })() // a write then fails with that cause
		defer c.downloads.take(ticket)
		defer pipe.CloseWithError(errCutShort) // unless it is closed by then
		meter := &meter{out: out}
		meter.Start("downloading", 0)
		// The browser is sent for the file only once there is some, so that most failures leave none behind.
		file := bufio.NewWriterSize(&offeredFile{to: pipe, meter: meter, offer: sync.OnceFunc(func() {
			c.downloads.put(ticket, &download{login: who, format: format, contents: contents})
			out.send(event{File: strings.TrimPrefix(apiPath, "/") + "download/" + ticket})
		})}, downloadBufferBytes)
		var tag string
		err = s.readOnly(ctx, func() error {
			err := s.write(ctx, statements[0].text, format, file)
			tag = s.client.tag
			return err
		})
		if err == nil {
			err = file.Flush()
		}
		if err != nil {
			return err
		}
		out.send(event{Done: &outcome{Tag: tag, Milliseconds: millisecondsSince(began)}})
		return pipe.Close()
	})
}

// offeredFile calls offer before it writes.
type offeredFile struct {
	to    io.Writer
	meter *meter
	offer func()
}

func (f *offeredFile) Write(data []byte) (int, error) {
	f.offer()
	f.meter.Advance(int64(len(data)))
	return f.to.Write(data)
}

// readOnly does work that sees all that the session does, and leaves the session and its transaction as they were, even if it fails.
func (s *session) readOnly(ctx context.Context, work func() error) error {
	begin, end := "BEGIN", "ROLLBACK"
	if s.Status() != backend.Idle {
		begin, end = "SAVEPOINT winnow_download", "ROLLBACK TO winnow_download; RELEASE winnow_download"
	}
	run := func(sql string) error {
		steady := context.WithoutCancel(ctx)
		return s.exchange(steady, func() error { return s.Query(steady, sql) })
	}
	if err := run(begin); err != nil {
		return err
	}
	err := run("SET TRANSACTION READ ONLY")
	if err == nil {
		err = work()
	}
	if pgerr.Is(err, pgerr.ReadOnlySQLTransaction) {
		err = pgerr.From(err).WithDetail("A download runs its statement again, and so must change nothing.")
	}
	return cmp.Or(err, run(end))
}

// write runs a query that has been parsed as one, and so stays one between parentheses.
func (s *session) write(ctx context.Context, query, format string, file io.Writer) error {
	if format == "parquet" {
		s.client.copyOut = file
		return s.exec(ctx, "COPY ("+query+"\n) TO STDOUT (FORMAT parquet)")
	}
	csv := &csvWriter{out: file}
	s.client.rows = csv.writeRows
	return s.exchange(ctx, func() error {
		columns, err := s.bind(ctx, query)
		if err == nil {
			err = csv.writeHeader(columns)
		}
		if err == nil {
			_, err = s.Execute(ctx, "", 0)
		}
		return err
	})
}

func (c *Console) sendFile(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet {
		w.WriteHeader(http.StatusMethodNotAllowed) // a HEAD would use up the ticket
		return
	}
	d := c.downloads.take(r.PathValue("ticket"))
	if d == nil {
		http.NotFound(w, r)
		return
	}
	defer d.contents.CloseWithError(errNotFetched)
	defer context.AfterFunc(r.Context(), func() { d.contents.CloseWithError(errNotFetched) })()
	if !c.admits(r, d.login) {
		refuse(w, http.StatusUnauthorized, errLoginEnded)
		return
	}
	if !r.ProtoAtLeast(1, 1) {
		tooOld := pgerr.Unsupported("a download by HTTP/1.0").WithDetail("It could not show that a file was cut short.").WithHint("Have the proxy use HTTP/1.1.")
		d.contents.CloseWithError(tooOld)
		refuse(w, http.StatusHTTPVersionNotSupported, tooOld)
		return
	}
	w.Header().Set("Content-Type", contentTypes[d.format])
	w.Header().Set("Content-Disposition", `attachment; filename="result.`+d.format+`"`)
	if _, err := io.Copy(patientWriter{w}, d.contents); err != nil {
		panic(http.ErrAbortHandler) // the answer then lacks its last chunk, and the browser discards the file
	}
}

// patientWriter gives each write its own time.
type patientWriter struct{ w http.ResponseWriter }

func (p patientWriter) Write(data []byte) (int, error) {
	awaitReader(p.w)
	return p.w.Write(data)
}
