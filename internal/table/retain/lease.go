package retain

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/metastore"
)

// loadsAhead is how far the stored time of a table's last load runs ahead of the true one, so that most loads store nothing.
const loadsAhead = 10 * time.Second

// SaveLeases makes a change of leases durable. See [metastore.Store.SaveLeases].
type SaveLeases func(put, removed []metastore.Lease) error

// Leases keeps files for readers outside the server, who pin nothing and never say when they are done.
//
// Each load of a table gives a reader a set of files. They stay until the term has passed since the last load that gave them,
// across restarts too. The collector parks whatever is leased, and gets it back when the lease ends. A load costs what
// differs from the one before: the newest set shares one time, and a file that leaves it takes that time along.
type Leases struct {
	collector *collector
	save      SaveLeases

	mu     sync.Mutex
	tables map[types.OID]*tableLeases
	// held has the key of each leased file and folder, and with it the ref that the collector has parked, if any.
	held map[string]objstore.Ref
}

type tableLeases struct {
	// newest has the size of each file of the last load, by key. It is replaced, and never changed.
	newest map[string]int64
	// lastLoad and storedLoad are in Unix milliseconds.
	lastLoad, storedLoad int64
	// earlier has the files of earlier loads, oldest first.
	earlier []metastore.Lease
	// loading counts the loads under way, which may yet give out the newest files again.
	loading int
}

func folderKey(table types.OID) string { return snapshot.TableFolder(nil, table).Key }

func newLeases(c *collector, stored []metastore.Lease, save SaveLeases) *Leases {
	l := &Leases{collector: c, save: save, tables: map[types.OID]*tableLeases{}, held: map[string]objstore.Ref{}}
	slices.SortFunc(stored, func(a, b metastore.Lease) int { return cmp.Compare(a.LastLoad, b.LastLoad) })
	now := time.Now().UnixMilli()
	for _, lease := range stored {
		t, asStored := l.of(lease.Table), lease.LastLoad
		// No load is later than this start. A time that is further ahead shows that the clock is wrong, and is kept.
		if asStored <= now+loadsAhead.Milliseconds() {
			lease.LastLoad = min(asStored, now)
		}
		t.lastLoad = lease.LastLoad
		switch l.held[lease.Path] = (objstore.Ref{}); {
		case lease.Path == folderKey(lease.Table):
			t.storedLoad = asStored
		case lease.LastLoad == 0:
			t.newest[lease.Path] = lease.Bytes
		default:
			t.earlier = append(t.earlier, lease)
		}
	}
	return l
}

func (l *Leases) of(table types.OID) *tableLeases {
	if l.tables[table] == nil {
		l.tables[table] = &tableLeases{newest: map[string]int64{}}
	}
	return l.tables[table]
}

// Begin returns the sizes, by key, of the files that a table's last load gave out. They stay at least until end is called.
func (l *Leases) Begin(table types.OID) (files map[string]int64, end func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.of(table)
	t.loading++
	return t.newest, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		t.loading--
	}
}

// Grant durably leases the files of a load, and keeps the map. None may have been discarded yet, unless the last load had it.
func (l *Leases) Grant(table types.OID, files map[string]int64, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	t := l.of(table)
	var added, left []metastore.Lease
	for key, bytes := range files {
		if _, had := t.newest[key]; !had {
			added = append(added, metastore.Lease{Table: table, Path: key, Bytes: bytes})
		}
	}
	for key, bytes := range t.newest {
		if _, stays := files[key]; !stays {
			left = append(left, metastore.Lease{Table: table, Path: key, Bytes: bytes, LastLoad: t.lastLoad})
		}
	}
	loaded, stored := max(t.lastLoad, now.UnixMilli()), t.storedLoad
	if loaded > stored {
		stored = loaded + loadsAhead.Milliseconds()
		added = append(added, metastore.Lease{Table: table, Path: folderKey(table), LastLoad: stored})
	}
	if len(added)+len(left) > 0 {
		if err := l.save(slices.Concat(added, left), nil); err != nil {
			return err
		}
	}
	for _, lease := range added {
		if _, held := l.held[lease.Path]; !held {
			l.held[lease.Path] = objstore.Ref{}
		}
	}
	t.newest, t.earlier, t.lastLoad, t.storedLoad = files, append(t.earlier, left...), loaded, stored
	return nil
}

// Holds reports whether a file is leased.
func (l *Leases) Holds(key string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, held := l.held[key]
	return held
}

// Earlier returns how many of a table's files only the loads before its last one gave out.
func (l *Leases) Earlier(table types.OID) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if t := l.tables[table]; t != nil {
		return len(t.earlier)
	}
	return 0
}

// Expire ends the leases of what no load has given out since some time. It saves once, since loads wait meanwhile.
func (l *Leases) Expire(since time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var ended []metastore.Lease
	for table, t := range l.tables {
		earlier, whole := t.lapsed(since)
		if ended = append(ended, t.earlier[:earlier]...); whole {
			for _, key := range append(slices.Collect(maps.Keys(t.newest)), folderKey(table)) {
				ended = append(ended, metastore.Lease{Table: table, Path: key})
			}
		}
	}
	if err := l.end(ended); err != nil {
		return err
	}
	for table, t := range l.tables {
		earlier, whole := t.lapsed(since)
		if t.earlier = t.earlier[earlier:]; whole {
			delete(l.tables, table)
		}
	}
	return nil
}

// lapsed returns how many of the earlier files no load has given out since some time, and whether that is so of all files.
func (t *tableLeases) lapsed(since time.Time) (earlier int, whole bool) {
	for earlier < len(t.earlier) && t.earlier[earlier].LastLoad < since.UnixMilli() {
		earlier++
	}
	return earlier, t.loading == 0 && t.lastLoad < since.UnixMilli()
}

// end forgets leases before it has their files removed, so that none that is stored names a file that is gone.
func (l *Leases) end(leases []metastore.Lease) error {
	if len(leases) == 0 {
		return nil
	}
	if err := l.save(nil, leases); err != nil {
		return err
	}
	for _, lease := range leases {
		parked := l.held[lease.Path]
		if delete(l.held, lease.Path); parked.Store != nil {
			l.collector.add(Single(parked))
		}
	}
	return nil
}

// park reports whether something is leased, and if so has it discarded again when that ends.
func (l *Leases) park(ref objstore.Ref) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, held := l.held[ref.Key]
	if held {
		l.held[ref.Key] = ref
	}
	return held
}
