package retain

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/metastore"
)

func TestEachFileStaysForItsOwnLastLoad(t *testing.T) {
	const table = 20000
	var failure error
	stored, saves := map[string]metastore.Lease{}, 0
	save := func(put, removed []metastore.Lease) error {
		if saves++; failure != nil {
			return failure
		}
		for _, lease := range removed {
			delete(stored, lease.Path)
		}
		for _, lease := range put {
			stored[lease.Path] = lease
		}
		return nil
	}
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	folder := snapshot.TableFolder(new(objstore.Memory), table)
	k := New(&snapshot.Snapshot{}, Spared{}, save, zerolog.Nop())
	load := func(second int64, names ...string) {
		files := map[string]int64{}
		for _, name := range names {
			must(folder.Join(name).WriteBytes(t.Context(), objstore.Durable, nil))
			files[folder.Join(name).Key] = 0
		}
		must(k.Leases.Grant(table, files, time.Unix(second, 0)))
	}
	left := func() (names string, refs []objstore.Ref) {
		k.Settle()
		files, err := folder.Walk(t.Context())
		must(err)
		for _, file := range files {
			names, refs = names+file.Base(), append(refs, file.Ref)
		}
		return names, refs
	}
	expire := func(second int64, want string) {
		t.Helper()
		if err := k.Leases.Expire(time.Unix(second, 0)); !errors.Is(err, failure) {
			t.Fatal(err)
		}
		if got, _ := left(); got != want {
			t.Fatalf("without the loads before %d, %q are left, want %q", second, got, want)
		}
	}
	load(100, "a", "b")
	if load(105, "a", "b"); saves != 1 {
		t.Errorf("two like loads were saved %d times", saves)
	}
	load(200, "b", "c")
	load(300, "c", "d")
	k.Discard(Single(folder.Join("a")), Single(folder.Join("b")), Single(folder.Join("c")), Folder(folder))
	expire(105, "abcd")
	failure = errors.New("the disk has failed")
	expire(106, "abcd")
	failure = nil
	expire(106, "bcd")

	_, spared := left()
	k = New(&snapshot.Snapshot{}, Spared{slices.Collect(maps.Values(stored)), spared}, save, zerolog.Nop())
	expire(200, "bcd")
	expire(300, "cd")
	_, end := k.Leases.Begin(table)
	expire(1000, "cd")
	end()
	if expire(1000, ""); len(stored) > 0 {
		t.Errorf("%v are still stored", stored)
	}
}

func TestARestartDoesNotLengthenALease(t *testing.T) {
	for ahead, kept := range map[time.Duration]bool{0: false, time.Hour: true} {
		var stored []metastore.Lease
		save := func(put, _ []metastore.Lease) error {
			stored = append(stored, put...)
			return nil
		}
		err := New(&snapshot.Snapshot{}, Spared{}, save, zerolog.Nop()).Leases.Grant(20000, map[string]int64{"a": 0}, time.Now().Add(ahead))
		leases := New(&snapshot.Snapshot{}, Spared{leases: stored}, save, zerolog.Nop()).Leases
		if err = errors.Join(err, leases.Expire(time.Now().Add(time.Millisecond))); err != nil || leases.Holds("a") != kept {
			t.Errorf("a lease from a clock that was %s ahead is kept: %t, %v", ahead, !kept, err)
		}
	}
}

func TestLeasesOfManyTablesEndInOneSave(t *testing.T) {
	var ended []int
	leases := New(&snapshot.Snapshot{}, Spared{leases: []metastore.Lease{{Table: 20000, Path: "a"}, {Table: 20001, Path: "b"}}}, func(_, removed []metastore.Lease) error {
		ended = append(ended, len(removed))
		return nil
	}, zerolog.Nop()).Leases
	if err := leases.Expire(time.Now()); err != nil || len(ended) != 1 || leases.Holds("a") || leases.Holds("b") {
		t.Errorf("the saves ended %v leases: %v", ended, err)
	}
}
