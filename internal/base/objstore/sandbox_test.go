package objstore

import (
	"slices"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// namedPlace is a bucket of which only names are asked.
type namedPlace struct {
	Remote
	url string
}

func (p namedPlace) Name(key string) string { return strings.TrimSuffix(p.url+"/"+key, "/") }

func sandboxOf(t testing.TB, urls ...string) Sandbox {
	sandbox, err := NewSandbox(urls, func(url string) (Remote, error) { return namedPlace{url: url}, nil })
	if err == nil {
		err = sandbox.Reserve(namedPlace{url: "s3://whole/db/own"})
	}
	if err != nil {
		t.Fatal(err)
	}
	return sandbox
}

var bucketPaths = map[string]pgerr.Code{
	"s3://b/lake": "", "s3://b/lake/": "", "s3://b/lake/a b+c%2F..%2e#?é/..x": "", "s3://b/lake/%2e%2e/x": "", "s3://b/lake/a:b@c": "",
	"s3://whole/db/own2": "", "s3://whole/db/ow": "",

	"s3://b": "42501", "s3://b/lake2/x": "42501", "s3://b/lake/..": "42501", "s3://b/lake/../lake2": "42501", "s3://b/lake/a/../../x": "42501",
	"s3://b/lake%2Fx": "42501", "s3://B/lake": "42501", "s3:///b/lake": "42501", "s3://": "42501", "s3://whole2/x": "42501", "s3://whole/../b/x": "42501",
	"s3://whole": "42501", "s3://whole/db": "42501", "s3://whole/db/own": "42501", "s3://whole/db/own/tables/1": "42501",

	"s3://b/lake/./x": "42602", "s3://b//lake/x": "42602", "s3://b/lake//": "42602", "s3://b/lake/a/../x": "42602", `s3://b/lake/..\x`: "42602",
	"s3://whole/db//own/x": "42602", "s3://whole/x/../db/own": "42602", "s3://key:secret@b/lake": "42602", "s3://key:se/cret@b/lake": "42602",
	"S3://b/lake": "42602", "s3a://key:secret@b/lake": "42602", "s3:/b/lake": "42602",
}

func TestPathsInBuckets(t *testing.T) {
	sandbox := sandboxOf(t, "s3://b/lake", "s3://whole")
	for name, want := range bucketPaths {
		if _, err := sandbox.Resolve(name); want == "" && err != nil || want != "" && (!pgerr.Is(err, want) || strings.Contains(err.Error(), "cret")) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
	if sandbox.Reserve(namedPlace{url: "s3://b"}) == nil {
		t.Error("a path is allowed within the server's own store")
	}
}

func FuzzPathsInBuckets(f *testing.F) {
	for name := range bucketPaths {
		f.Add(name)
	}
	sandbox := sandboxOf(f, "s3://b/lake", "s3://whole")
	f.Fuzz(func(t *testing.T, name string) {
		ref, err := sandbox.Resolve(name)
		if err != nil {
			return
		}
		isOdd := func(part string) bool { return part == "" || part == "." || part == ".." }
		if ref.Name() != strings.TrimSuffix(name, "/") || ref.Key != "" && slices.ContainsFunc(strings.Split(ref.Key, "/"), isOdd) ||
			strings.HasPrefix(ref.Name()+"/", "s3://whole/db/own/") {
			t.Errorf("%q leads to %q", name, ref.Name())
		}
	})
}
