package bucket

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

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

func newOwner(t *testing.T) Owner {
	dir, err := objstore.NewLocal(t.TempDir())
	must(t, err)
	return Owner{Dir: dir, ID: "id", URL: s3test.Path("p"), IsNew: true, IsReused: func(key string) bool { return strings.HasSuffix(key, ".stats") }}
}

// own has no cache, so that every read is of the bucket.
func own(t *testing.T, server *s3test.Server, owner Owner) (*Owned, objstore.Ref) {
	access := NewAccess(Config{S3: server.Config(), CacheDir: t.TempDir(), CacheBytes: 1}, t.TempDir(), zerolog.Nop())
	t.Cleanup(access.Close)
	store, err := access.Own(t.Context(), owner)
	must(t, err)
	return store, objstore.Ref{Store: store}
}

func TestLateRequestsAndLeftoversDoNoHarm(t *testing.T) {
	ctx, server, owner := t.Context(), s3test.Start(t), newOwner(t)
	store, top := own(t, server, owner)
	file := top.Join("t/1.stats")
	must(t, file.WriteBytes(ctx, objstore.Volatile, []byte("old")))
	oldKey := server.Keys("p/t/")[0]
	reading, err := file.Stream(ctx)
	must(t, err)
	must(t, file.WriteBytes(ctx, objstore.Volatile, []byte("newer")))
	if store.remover.has(strings.TrimPrefix(oldKey, "p/")) {
		t.Error("an object that has a reader is being removed")
	}
	if data, err := io.ReadAll(reading); string(data) != "old" {
		t.Errorf("a reader of the replaced file got %q and %v", data, err)
	}
	reading.Close()
	must(t, store.Close())

	server.Put(oldKey, []byte("old"))
	server.Put("p/t/nested/"+MarkerKey, nil)
	server.BeginUpload("p/t/2.parquet")
	server.BeginUpload("p/t/nested/2.parquet")
	server.BeginUpload("p2/2.parquet")
	owner.IsNew = false
	again, top := own(t, server, owner)
	if data, err := top.Join(file.Key).ReadAll(ctx); string(data) != "newer" || again.FirstNumber() <= store.generation.Load() {
		t.Errorf("got %q and %v, with numbers from %d", data, err, again.FirstNumber())
	}
	must(t, errors.Join(top.Join("t").Delete(ctx), again.Close()))
	if got := fmt.Sprint(server.Keys(""), server.Uploads()); got != "[p/t/nested/winnow.owner p/winnow.owner] 2" {
		t.Error(got)
	}
}

func TestDeposedOwnerChangesNothing(t *testing.T) {
	ctx, server, heir := t.Context(), s3test.Start(t), newOwner(t)
	deposed, top := own(t, server, newOwner(t))
	deposed.claim.renewedAt = time.Time{}
	must(t, top.Join("kept").WriteBytes(ctx, objstore.Durable, nil))
	heir.IsNew, heir.Adopt = false, true
	store, _ := own(t, server, heir)
	must(t, store.Close())
	deposed.claim.renewedAt = time.Time{}
	if err := top.Join("new").WriteBytes(ctx, objstore.Durable, nil); !pgerr.Is(err, pgerr.ObjectInUse) {
		t.Error(err)
	}
	if err := deposed.remover.remove("kept"); err == nil || len(server.Keys("")) != 2 {
		t.Errorf("%v, leaving %v", err, server.Keys(""))
	}
	must(t, deposed.Close())

	// The doubt outlasts a start that was cut short.
	heir.Adopt = false
	for _, want := range []bool{true, false} {
		if store, _ = own(t, server, heir); store.MayBeNewer() != want {
			t.Errorf("MayBeNewer is not %v", want)
		}
		must(t, errors.Join(store.Reconciled(), store.Close()))
	}
}

// It makes no request.
func TestPathsLeadToTheServiceThatTheStoreLastUsed(t *testing.T) {
	access := NewAccess(Config{S3: s3.Config{Endpoint: s3.Amazon}, CacheDir: t.TempDir()}, t.TempDir(), zerolog.Nop())
	defer access.Close()
	owner := newOwner(t)
	owner.Endpoint = "http://127.0.0.1:1"
	store, _, err := access.newOwned(owner)
	must(t, err)
	path, err := access.Shared(owner.URL)
	must(t, err)
	if endpoint, _ := store.Service(); endpoint != owner.Endpoint || path.(shared).Store != store.remote {
		t.Errorf("the store is at %s, and the path has another client", endpoint)
	}
}

func FuzzGeneration(f *testing.F) {
	for _, key := range []string{"t/1.stats", "t/1.indexes/2-0", "t/a.b.c", "t/x~7"} {
		f.Add(key)
	}
	f.Fuzz(func(t *testing.T, name string) {
		for _, name := range []string{name, withGeneration(name, numbersPerRun)} {
			if key, generation := splitGeneration(name); generation == 0 && key != name || generation != 0 && withGeneration(key, generation) != name {
				t.Errorf("%q is read as %q and %d", name, key, generation)
			}
		}
	})
}
