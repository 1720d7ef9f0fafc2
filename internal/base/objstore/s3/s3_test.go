package s3_test

import (
	"bytes"
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/objstore/s3"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/testkit/s3test"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, config s3.Config) (*s3.Client, objstore.Ref) {
	client, err := s3.NewClient(config, t.TempDir())
	must(t, err)
	t.Cleanup(client.Close)
	return client, objstore.Ref{Store: client.Store(s3.Place{Bucket: s3test.Bucket, Prefix: "top"})}
}

func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data) // it never fails
	return data
}

func names(entries []objstore.Entry, err error) string {
	var all []string
	for _, e := range entries {
		all = append(all, fmt.Sprint(e.Key, map[bool]string{true: "/"}[e.Folder], map[bool]string{true: "!"}[e.Err != nil]))
	}
	return fmt.Sprint(all, err)
}

func TestFaultsAreRiddenOut(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), s3test.Start(t)
	config := server.Config()
	config.Patience = 2 * time.Second
	_, top := connect(t, config)
	server.SetPageSize(2)
	faults, turn := []s3test.Fault{s3test.Throttle, s3test.Cut, s3test.Drop, s3test.LoseReply, s3test.Internal}, 0
	server.Inject(func(*http.Request) s3test.Fault {
		if turn++; turn%2 == 0 {
			return s3test.None
		}
		return faults[turn/2%len(faults)]
	})
	for _, key := range []string{"top/a/", "top/d", "top/d/1", "top/e//f", "top2/x"} {
		server.Put(key, nil)
	}
	data := random(300_000)
	for _, key := range []string{"b/1", "b/2", "b/3", "c +%é"} {
		must(t, top.Join(key).WriteBytes(ctx, objstore.Durable, data))
		if got, err := top.Join(key).ReadAll(ctx); !bytes.Equal(got, data) {
			t.Fatalf("%s came back as %d bytes: %v", key, len(got), err)
		}
	}
	must(t, top.Store.Move(ctx, "b", "m"))
	must(t, top.Store.Link(ctx, "m/1", "n"))
	must(t, top.Join("m/2").Delete(ctx))
	if got := names(top.List(ctx)); got != "[a/ c +%é d/ e/ m/ n] <nil>" {
		t.Error(got)
	}
	if got := names(top.Store.(s3.Store).Walk(ctx, "")); got != "[c +%é d d/1 e//f! m/1 m/3 n] <nil>" {
		t.Error(got)
	}
	if _, err := top.Join("b").Stat(ctx); !errors.Is(err, fs.ErrNotExist) {
		t.Error(err)
	}
}

func TestReadsAreHeldToAVersion(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), s3test.Start(t)
	_, top := connect(t, server.Config())
	server.Put("top/f", []byte("before"))
	file, err := top.Join("f").Stat(ctx)
	must(t, err)
	if listed, err := top.List(ctx); err != nil || listed[0].Object != file.Object {
		t.Errorf("listed as %v and found as %v: %v", listed, file, err)
	}
	if _, err := file.ReadRange(ctx, 4, 3); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Error(err)
	}
	for _, now := range []string{"beyond", "b"} {
		server.Put("top/f", []byte(now))
		if _, err := (objstore.Object{Ref: file.Ref, Size: file.Size, Version: file.Version}).ReadRange(ctx, 2, 2); !errors.Is(err, objstore.ErrChanged) {
			t.Errorf("%s: %v", now, err)
		}
	}
}

func TestOutageIsNoMissingFile(t *testing.T) {
	t.Parallel()
	server := s3test.Start(t)
	config := server.Config()
	config.Patience = 20 * time.Millisecond
	client, top := connect(t, config)
	file := objstore.Object{Ref: top.Join("f"), Size: 9}
	for fault, code := range map[s3test.Fault]pgerr.Code{s3test.Throttle: pgerr.IOError, s3test.Drop: pgerr.IOError, s3test.Hang: pgerr.IOError, s3test.Deny: pgerr.InsufficientPrivilege} {
		server.Fail(fault)
		_, read := file.ReadRange(t.Context(), 0, 9)
		_, found := file.Stat(t.Context())
		_, listed := top.List(t.Context())
		for _, err := range []error{read, found, listed, file.WriteBytes(t.Context(), objstore.Durable, nil)} {
			said := fmt.Sprint(err)
			if !errors.Is(err, objstore.ErrUnavailable) || errors.Is(err, fs.ErrNotExist) || !pgerr.Is(err, code) && !strings.Contains(said, "timed out") ||
				strings.Contains(said, s3test.AccessKey) || strings.Contains(said, s3test.SessionToken) {
				t.Errorf("fault %d: %v", fault, err)
			}
		}
	}
	server.Fail(s3test.None)
	if _, err := client.Store(s3.Place{Bucket: "absent"}).Stat(t.Context(), "f"); !errors.Is(err, objstore.ErrUnavailable) {
		t.Errorf("without a bucket: %v", err)
	}

	_, top = connect(t, server.Config())
	ctx, cancel := context.WithCancel(t.Context())
	server.Inject(func(*http.Request) s3test.Fault {
		cancel()
		return s3test.Hang
	})
	if entries, err := top.List(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("a canceled listing gave %v and %v", entries, err)
	}
}

func TestLargeUploadsFinishOrLeaveNothing(t *testing.T) {
	t.Parallel()
	ctx, server := t.Context(), s3test.Start(t)
	client, top := connect(t, server.Config())
	data, lost := random(16<<20+5), false
	server.Inject(func(r *http.Request) s3test.Fault {
		if r.Method == http.MethodPost && r.URL.Query().Has("uploadId") && !lost {
			lost = true
			return s3test.LoseReply
		}
		return s3test.None
	})
	must(t, top.Join("whole").WriteBytes(ctx, objstore.Durable, data))
	if !bytes.Equal(server.Get("top/whole"), data) {
		t.Error("the object differs")
	}
	server.Inject(func(r *http.Request) s3test.Fault {
		if r.Method == http.MethodPut {
			return s3test.Deny
		}
		return s3test.None
	})
	if err := top.Join("refused").WriteBytes(ctx, objstore.Durable, data); !pgerr.Is(err, pgerr.InsufficientPrivilege) {
		t.Error(err)
	}
	if client.Close(); server.Uploads() != 0 || len(server.Keys("")) != 1 {
		t.Errorf("%d uploads and %v are left", server.Uploads(), server.Keys(""))
	}
}

func TestEnvironment(t *testing.T) {
	server, file := s3test.Start(t), filepath.Join(t.TempDir(), "config")
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	must(t, os.WriteFile(file, fmt.Appendf(nil, "[profile p]\nregion=eu-west-1\nendpoint_url=%s\naws_access_key_id=%s\naws_secret_access_key=s\naws_session_token=%s\n",
		server.URL, s3test.AccessKey, s3test.SessionToken), 0o600))
	t.Setenv("AWS_CONFIG_FILE", file)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	t.Setenv("AWS_PROFILE", "p")
	config := s3.FromEnvironment()
	if config != (s3.Config{Endpoint: server.URL, Region: "eu-west-1", Profile: "p"}) {
		t.Fatalf("%#v", config)
	}
	_, top := connect(t, config)
	must(t, top.Join("f").WriteBytes(t.Context(), objstore.Durable, nil))
	t.Setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
	t.Setenv("AWS_ENDPOINT_URL_S3", "http://127.0.0.1:2")
	if got := s3.FromEnvironment().Endpoint; got != "http://127.0.0.1:2" {
		t.Error(got)
	}
	for _, endpoint := range []string{"", "127.0.0.1:1", "http://key:secret@127.0.0.1:1"} {
		if _, err := s3.NewClient(s3.Config{Endpoint: endpoint}, ""); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", endpoint, err)
		}
	}
}

func TestCredentialProcess(t *testing.T) {
	server, dir := s3test.Start(t), t.TempDir()
	program, runs := filepath.Join(dir, "give keys"), filepath.Join(dir, "runs")
	must(t, os.WriteFile(program, fmt.Appendf(nil, "#!/bin/sh\nprintf x >>'%s'\necho '%s'\n", runs,
		`{"Version":1,"AccessKeyId":"`+s3test.AccessKey+`","SecretAccessKey":"s","SessionToken":"`+s3test.SessionToken+`"}`), 0o700))
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(dir, "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	must(t, os.WriteFile(filepath.Join(dir, "config"), fmt.Appendf(nil,
		"[profile good]\ncredential_process = %q\n[profile bad]\ncredential_process = echo secret\n[profile stuck]\ncredential_process = exec sleep 600\n", program), 0o600))
	_, top := connect(t, s3.Config{Endpoint: server.URL, Profile: "good"})
	for range 3 {
		must(t, top.Join("f").WriteBytes(t.Context(), objstore.Durable, nil))
	}
	if marks, err := os.ReadFile(runs); len(marks) != 1 {
		t.Errorf("the process ran %d times: %v", len(marks), err)
	}
	for _, profile := range []string{"bad", "stuck"} {
		_, top := connect(t, s3.Config{Endpoint: server.URL, Profile: profile, Patience: 20 * time.Millisecond})
		if _, err := top.List(t.Context()); !errors.Is(err, objstore.ErrUnavailable) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", profile, err)
		}
	}
}

func TestOnlyTheBundleIsTrusted(t *testing.T) {
	t.Parallel()
	server, bundle := s3test.Start(t), filepath.Join(t.TempDir(), "bundle.pem")
	plain, err := url.Parse(server.URL)
	must(t, err)
	secure := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(plain))
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	t.Cleanup(secure.Close)
	must(t, os.WriteFile(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600))
	config := server.Config()
	config.Endpoint = secure.URL
	_, top := connect(t, config)
	if err := top.Join("f").WriteBytes(t.Context(), objstore.Durable, []byte("data")); !strings.Contains(fmt.Sprint(err), "certificate") {
		t.Errorf("without the bundle: %v", err)
	}
	config.CABundle = bundle
	_, top = connect(t, config)
	must(t, top.Join("f").WriteBytes(t.Context(), objstore.Durable, []byte("data")))
	if data, err := top.Join("f").ReadAll(t.Context()); string(data) != "data" {
		t.Errorf("got %q and %v", data, err)
	}
}

func TestKeysInAURLAreNotRepeated(t *testing.T) {
	for _, place := range []string{"s3://key:secret@lake", "s3://key:top/secret@lake/a", "https://key:secret@127.0.0.1/lake"} {
		if _, err := s3.ParsePlace(place); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", place, err)
		}
	}
}

func FuzzParsePlace(f *testing.F) {
	for _, url := range []string{"s3://lake", "s3://lake/a/b/", "s3://lake/a/../b", "s3://lake//", "s3://k:s@lake/a", "/lake"} {
		f.Add(url)
	}
	f.Fuzz(func(t *testing.T, url string) {
		place, err := s3.ParsePlace(url)
		if again, _ := s3.ParsePlace(place.String()); err == nil && (again != place || strings.Contains("/"+place.Prefix+"/", "/../")) {
			t.Errorf("%q is read as %#v", url, place)
		}
	})
}
