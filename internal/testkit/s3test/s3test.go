// Package s3test runs an S3 server inside a test, on a free loopback port. It counts requests, and fails as it is told to.
package s3test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/winnowdb/winnow/internal/base/objstore/s3"
)

// The one bucket, and the keys that open it.
const (
	Bucket       = "lake"
	AccessKey    = "AKIATESTACCESSKEY"
	SecretKey    = "test-secret-key"
	SessionToken = "test-session-token"
)

// Fault is what goes wrong with a request.
type Fault uint8

// The faults.
const (
	None Fault = iota
	// Throttle answers 503 SlowDown, and Internal 500 InternalError.
	Throttle
	Internal
	// Deny answers 403 AccessDenied.
	Deny
	// Drop closes the connection unanswered, and Hang first leaves it open until the client gives up or the faults change.
	Drop
	Hang
	// Cut carries out the request, and sends half of the reply's body. LoseReply sends nothing.
	Cut
	LoseReply
)

// Server is a running server. It stops when its test ends.
type Server struct {
	URL string

	t       testing.TB
	backend *backend
	handler http.Handler

	mutex             sync.Mutex
	requests          []string
	inFlight, busiest int
	delay             time.Duration
	pageSize          int
	fault             func(*http.Request) Fault
	// changed is closed when fault does.
	changed chan struct{}
}

// Start starts a server whose bucket is empty.
func Start(t testing.TB) *Server {
	s := &Server{t: t, pageSize: 1000, changed: make(chan struct{})}
	s.backend = &backend{s3mem.New(), s}
	s.must(s.backend.CreateBucket(Bucket))
	s.handler = gofakes3.New(s.backend, gofakes3.WithoutVersioning()).Server()
	listening := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(func() {
		listening.CloseClientConnections()
		listening.Close()
	})
	s.URL = listening.URL
	return s
}

func (s *Server) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// Config returns the settings that reach the server. A test of outages should lower their Patience.
func (s *Server) Config() s3.Config {
	return s3.Config{Endpoint: s.URL, AccessKey: AccessKey, SecretKey: SecretKey, SessionToken: SessionToken}
}

// Environment returns the same for another process.
func (s *Server) Environment() []string {
	return []string{"AWS_ENDPOINT_URL=" + s.URL, "AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_SESSION_TOKEN=" + SessionToken,
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull}
}

// Path returns the s3:// URL of a key.
func Path(key string) string { return s3.Place{Bucket: Bucket}.Name(key) }

func (s *Server) change(set func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	set()
}

// SetDelay makes each request wait.
func (s *Server) SetDelay(delay time.Duration) { s.change(func() { s.delay = delay }) }

// SetPageSize limits the pages of listings.
func (s *Server) SetPageSize(keys int) { s.change(func() { s.pageSize = keys }) }

// Inject has choose called for each request, one at a time. Nil ends the faults.
func (s *Server) Inject(choose func(*http.Request) Fault) {
	s.change(func() {
		close(s.changed)
		s.fault, s.changed = choose, make(chan struct{})
	})
}

// Fail gives every request the same fault, until it is called with None.
func (s *Server) Fail(fault Fault) { s.Inject(func(*http.Request) Fault { return fault }) }

// TakeRequests returns the requests since its last call, as in "GET /lake/key bytes=0-9", and the most that were under way at once.
func (s *Server) TakeRequests() (requests []string, atOnce int) {
	s.change(func() { requests, atOnce, s.requests, s.busiest = s.requests, s.busiest, nil, 0 })
	return requests, atOnce
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	var fault Fault
	var delay time.Duration
	var changed chan struct{}
	s.change(func() {
		s.requests = append(s.requests, strings.TrimSpace(r.Method+" "+r.URL.RequestURI()+" "+r.Header.Get("Range")))
		s.inFlight++
		if s.busiest, delay, changed = max(s.busiest, s.inFlight), s.delay, s.changed; s.fault != nil {
			fault = s.fault(r)
		}
	})
	defer s.change(func() { s.inFlight-- })
	time.Sleep(delay)
	refuse := func(status int, code string) {
		w.WriteHeader(status)
		// S3 too may quote what it was sent.
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s %s</Message></Error>", code, r.Header.Get("Authorization"), r.Header.Get("X-Amz-Security-Token"))
	}
	switch {
	case fault == Throttle:
		refuse(http.StatusServiceUnavailable, "SlowDown")
	case fault == Internal:
		refuse(http.StatusInternalServerError, "InternalError")
	case fault == Deny:
		refuse(http.StatusForbidden, "AccessDenied")
	case fault == Hang:
		_, _ = io.Copy(io.Discard, r.Body) // only then does the server notice that the client has gone
		select {
		case <-r.Context().Done():
		case <-changed:
		}
		panic(http.ErrAbortHandler)
	case fault == Drop:
		panic(http.ErrAbortHandler)
	case !strings.Contains(r.Header.Get("Authorization"), "Credential="+AccessKey+"/") || r.Header.Get("X-Amz-Security-Token") != SessionToken:
		refuse(http.StatusForbidden, "InvalidAccessKeyId")
	case r.Method == http.MethodGet && !s.matches(r):
		refuse(http.StatusPreconditionFailed, "PreconditionFailed")
	case fault == None:
		s.handler.ServeHTTP(w, r)
	default:
		s.interrupt(w, r, fault)
	}
}

func (s *Server) matches(r *http.Request) bool {
	wanted := strings.Trim(r.Header.Get("If-Match"), `"`)
	if wanted == "" {
		return true
	}
	object, err := s.backend.HeadObject(Bucket, strings.TrimPrefix(r.URL.Path, "/"+Bucket+"/"))
	return err != nil || hex.EncodeToString(object.Hash) == wanted
}

func (s *Server) interrupt(w http.ResponseWriter, r *http.Request, fault Fault) {
	reply := httptest.NewRecorder()
	s.handler.ServeHTTP(reply, r)
	if body := reply.Body.Bytes(); fault == Cut && len(body) > 0 {
		for name, values := range reply.Header() {
			w.Header()[name] = values
		}
		w.Header().Set("Content-Length", fmt.Sprint(len(body)))
		w.WriteHeader(reply.Code)
		_, _ = w.Write(body[:(len(body)+1)/2])
		_ = http.NewResponseController(w).Flush()
	}
	panic(http.ErrAbortHandler)
}

// Put makes an object, with no request.
func (s *Server) Put(key string, data []byte) {
	_, err := s.backend.PutObject(Bucket, key, map[string]string{"Last-Modified": time.Now().UTC().Format(http.TimeFormat)}, bytes.NewReader(data), int64(len(data)), nil)
	s.must(err)
}

// Get returns an object, or nil.
func (s *Server) Get(key string) []byte {
	object, err := s.backend.GetObject(Bucket, key, nil)
	if err != nil {
		return nil
	}
	data, err := io.ReadAll(object.Contents)
	s.must(errors.Join(err, object.Contents.Close()))
	return data
}

// Remove removes an object.
func (s *Server) Remove(key string) {
	_, err := s.backend.DeleteObject(Bucket, key)
	s.must(err)
}

// Keys returns those that begin with a prefix, in order.
func (s *Server) Keys(prefix string) (keys []string) {
	all, err := s.backend.Backend.ListBucket(Bucket, nil, gofakes3.ListBucketPage{})
	s.must(err)
	for _, object := range all.Contents {
		if strings.HasPrefix(object.Key, prefix) {
			keys = append(keys, object.Key)
		}
	}
	return keys
}

// BeginUpload begins a multipart upload, and leaves it.
func (s *Server) BeginUpload(key string) {
	s.handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/"+Bucket+"/"+key+"?uploads", nil))
}

// Uploads counts the multipart uploads that are neither complete nor aborted.
func (s *Server) Uploads() int {
	reply := httptest.NewRecorder()
	s.handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/"+Bucket+"?uploads", nil))
	return strings.Count(reply.Body.String(), "<Upload>")
}

// backend lists as S3 does, where the library's own merges slashes, and gives other times than a GET.
type backend struct {
	*s3mem.Backend
	server *Server
}

func (b *backend) ListBucket(bucket string, prefix *gofakes3.Prefix, page gofakes3.ListBucketPage) (*gofakes3.ObjectList, error) {
	all, err := b.Backend.ListBucket(bucket, nil, gofakes3.ListBucketPage{})
	if err != nil {
		return nil, err
	}
	var room int
	b.server.change(func() { room = min(b.server.pageSize, int(page.MaxKeys)) })
	list, last := gofakes3.NewObjectList(), page.Marker
	for _, object := range all.Contents {
		rest, ok := strings.CutPrefix(object.Key, prefix.Prefix)
		name, _, isFolder := strings.Cut(rest, prefix.Delimiter)
		key := object.Key
		if isFolder = isFolder && prefix.Delimiter != ""; isFolder {
			key = prefix.Prefix + name + prefix.Delimiter
		}
		if !ok || key <= last {
			continue
		}
		if room == 0 {
			list.IsTruncated, list.NextMarker = true, last
			break
		}
		if last, room = key, room-1; isFolder {
			list.AddPrefix(key)
		} else if head, err := b.HeadObject(bucket, key); err == nil {
			if modified, err := http.ParseTime(head.Metadata["Last-Modified"]); err == nil {
				object.LastModified = gofakes3.NewContentTime(modified)
			}
			list.Add(object)
		}
	}
	return list, nil
}
