// Package s3 is an [objstore.Store] in a bucket of Amazon S3, or of a service that speaks its protocol.
//
// Each call is a request or more, and nothing is cached: package bucket adds that. A request that times out, is throttled or
// is cut off is made again, after a random and growing pause, for [Config.Patience]. An error is one of three kinds:
//
//	fs.ErrNotExist            the service says that there is no such key
//	objstore.ErrChanged       the object is not the version that was asked for
//	objstore.ErrUnavailable   all else, which says nothing of the object
//
// No error repeats what the service wrote but its code, since a reply may quote the request's keys.
package s3

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/task"
)

const (
	defaultPatience = 10 * time.Second
	// The pauses between attempts grow from the first of these shares of the patience to the second.
	firstPauseShare, lastPauseShare = 400, 5
	idleConnections                 = 128
)

// The library pauses even after its only attempt.
func init() { minio.DefaultRetryUnit = time.Microsecond }

// Client reaches one service. It is safe for concurrent use, and must be closed.
type Client struct {
	core      *minio.Core
	transport *http.Transport
	patience  time.Duration
	tempDir   string
	// downAt is when a request last ran out of patience, in Unix nanoseconds, or zero if one has been answered since.
	downAt atomic.Int64

	// tidying aborts uploads, for as long as open lasts.
	tidying task.Group
	open    context.Context
	close   context.CancelFunc
}

// NewClient makes no request. Uploads wait in tempDir, and take no memory.
func NewClient(config Config, tempDir string) (*Client, error) {
	endpoint, err := url.Parse(config.Endpoint)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("the endpoint of object storage must be of the form http://HOST:PORT or https://HOST:PORT: set AWS_ENDPOINT_URL")
	}
	keys, err := config.credentials()
	if err != nil {
		return nil, err
	}
	c := &Client{patience: cmp.Or(config.Patience, defaultPatience), tempDir: tempDir}
	c.transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: time.Minute,
		DisableCompression: true, TLSHandshakeTimeout: c.patience, TLSClientConfig: &tls.Config{MinVersion: tls.VersionTLS12},
	}
	if config.CABundle != "" {
		bundle, err := os.ReadFile(config.CABundle)
		if err != nil {
			return nil, fmt.Errorf("cannot read AWS_CA_BUNDLE: %w", err)
		}
		c.transport.TLSClientConfig.RootCAs = x509.NewCertPool()
		if !c.transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(bundle) {
			return nil, fmt.Errorf("AWS_CA_BUNDLE %s holds no certificate", config.CABundle)
		}
	}
	c.core, err = minio.NewCore(endpoint.Host, &minio.Options{
		Creds: keys, Secure: endpoint.Scheme == "https", Transport: c.transport, Region: cmp.Or(config.Region, DefaultRegion), MaxRetries: 1,
	})
	if err != nil {
		return nil, fmt.Errorf("invalid endpoint of object storage: %w", err)
	}
	c.core.SetS3EnableDualstack(false) // a private network's gateway to S3 often takes only IPv4
	c.open, c.close = context.WithCancel(context.Background())
	return c, nil
}

// Patience returns [Config.Patience], or its default.
func (c *Client) Patience() time.Duration { return c.patience }

// Close gives the abortion of uploads a moment to end.
func (c *Client) Close() {
	defer time.AfterFunc(c.patience/lastPauseShare, c.close).Stop()
	_ = c.tidying.Wait() // what is left, the next start finds
	c.close()
	c.transport.CloseIdleConnections()
}

// attempt is one try of a request. It is given up when it makes no progress.
type attempt struct {
	context.Context
	watchdog *time.Timer
	limit    time.Duration
	// advanced says that the next attempt need not repeat all of this one.
	advanced bool
}

func (a *attempt) progress() { a.watchdog.Reset(a.limit) }

// allow lengthens the silence that the attempt may keep.
func (a *attempt) allow(more time.Duration) {
	a.limit += more
	a.progress()
}

// watched counts each read as progress.
type watched struct {
	io.Reader
	*attempt
}

func (w watched) Read(data []byte) (int, error) {
	defer w.progress()
	return w.Reader.Read(data)
}

var errStalled = errors.New("the request timed out")

// do makes a request, which must be safe to repeat, until it is answered. verb and name describe it in an error.
func (c *Client) do(ctx context.Context, verb, name string, request func(*attempt) error) error {
	deadline, pause := time.Now().Add(c.patience), c.patience/firstPauseShare
	// While the service is known to be down, each of a statement's many requests need not find that out at length.
	isDown := time.Since(time.Unix(0, c.downAt.Load())) < c.patience
	for tries := 1; ; tries++ {
		advanced, err := c.try(ctx, request)
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		if err == nil || !isTransient(err) {
			c.downAt.Store(0)
			return describe(verb, name, err)
		}
		if advanced {
			deadline, pause, isDown = time.Now().Add(c.patience), c.patience/firstPauseShare, false
		}
		if tries > 1 && (isDown && c.downAt.Load() != 0 || time.Now().After(deadline)) {
			c.downAt.Store(time.Now().UnixNano())
			return describe(verb, name, err)
		}
		select {
		case <-time.After(pause/2 + rand.N(pause/2+1)):
			pause = min(2*pause, c.patience/lastPauseShare)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Client) try(ctx context.Context, request func(*attempt) error) (advanced bool, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a := &attempt{Context: ctx, limit: c.patience, watchdog: time.AfterFunc(c.patience, func() { cancel(errStalled) })}
	defer a.watchdog.Stop()
	if err = request(a); err != nil && ctx.Err() != nil {
		err = errStalled
	}
	return a.advanced, err
}

func replyOf(err error) minio.ErrorResponse {
	reply, _ := errors.AsType[minio.ErrorResponse](err)
	return reply
}

func isTransient(err error) bool {
	_, isOurs := errors.AsType[*pgerr.Error](err)
	_, isLocal := errors.AsType[*fs.PathError](err)
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if isOurs || isLocal || isUntrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return false
	}
	reply := replyOf(err)
	switch reply.Code {
	case "RequestTimeout", "SlowDown", "Throttling", "ThrottlingException", "RequestLimitExceeded", "InternalError",
		"OperationAborted", "ConditionalRequestConflict", "IncompleteBody", "BadDigest":
		return true
	case "NotImplemented":
		return false
	}
	// Without a status the connection failed, or the reply was cut off.
	status := reply.StatusCode
	return status < http.StatusMultipleChoices || status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
}

// ErrConflict is in the chain of the error for a conditional write whose condition does not hold.
var ErrConflict = errors.New("another has written it")

// plainWord matches the codes and regions that are safe to repeat.
var plainWord = regexp.MustCompile(`^[A-Za-z0-9. -]{1,48}$`)

func describe(verb, name string, err error) error {
	_, isOurs := errors.AsType[*pgerr.Error](err)
	if _, isLocal := errors.AsType[*fs.PathError](err); err == nil || isOurs || isLocal {
		return err
	}
	reply, reason := replyOf(err), err.Error()
	if failure, ok := errors.AsType[*url.Error](err); ok {
		reason = failure.Err.Error()
	}
	if reply.StatusCode != 0 || reply.Code != "" {
		if reason = fmt.Sprint("status ", reply.StatusCode); plainWord.MatchString(reply.Code) {
			reason += ", " + reply.Code
		}
	}
	failure := pgerr.New(pgerr.IOError, "could not %s %q: %w (%s)", verb, name, objstore.ErrUnavailable, reason)
	switch {
	case reply.Code == minio.NoSuchKey:
		return Missing(name)
	case reply.StatusCode == http.StatusPreconditionFailed:
		return pgerr.New(pgerr.ObjectInUse, "could not %s %q: %w", verb, name, ErrConflict)
	case reply.StatusCode == http.StatusForbidden || reply.StatusCode == http.StatusUnauthorized:
		return pgerr.New(pgerr.InsufficientPrivilege, "could not %s %q: %w (%s)", verb, name, refusal("permission denied by object storage"), reason).
			WithHint("Check the server's AWS credentials, and the bucket's policy.")
	case reply.Code == minio.NoSuchBucket:
		return pgerr.New(pgerr.UndefinedFile, "could not %s %q: %w", verb, name, refusal("the bucket does not exist"))
	case !isTransient(err) && plainWord.MatchString(reply.Region):
		return pgerr.New(pgerr.IOError, "%w; the bucket is in region %s, which AWS_REGION must name", failure, reply.Region)
	}
	return failure
}

// refusal is a case of objstore.ErrUnavailable in other words.
type refusal string

func (r refusal) Error() string { return string(r) }

func (refusal) Unwrap() error { return objstore.ErrUnavailable }

// Missing returns the error for an object that is not there.
func Missing(name string) error {
	return pgerr.New(pgerr.UndefinedFile, "could not open file %q: %w", name, fs.ErrNotExist)
}
