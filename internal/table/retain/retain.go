// Package retain decides how long the files of tables stay, and is the only code that removes them.
//
// Readers pin a [Version]. What a commit takes out of use stays until the last version that has it loses its readers,
// and then goes to the collector, as do the files of a write that is undone. The collector has a goroutine of its own,
// so no statement and no commit waits for a removal. It spares what [Leases] hold for readers outside the server, until they end.
// What a crash keeps it from removing, [Sweep] finds at the next start.
//
// A Keeper is safe for concurrent use.
package retain

import (
	"sync"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
)

// Version is a committed snapshot and its readers.
type Version struct {
	*snapshot.Snapshot
	// Number is higher in each later version.
	Number int64

	readers      int
	older, newer *Version
	// garbage is what only this version and older ones need.
	garbage []Garbage
}

// Keeper keeps the versions that have readers, and their files.
type Keeper struct {
	Leases    *Leases
	collector collector

	mu sync.Mutex
	// newest ends a list of the versions that have readers.
	newest *Version
}

// New returns a keeper whose first version is state, and which takes over what the sweep has spared.
func New(state *snapshot.Snapshot, spared Spared, save SaveLeases, log zerolog.Logger) *Keeper {
	k := &Keeper{newest: &Version{Snapshot: state}}
	k.collector.log, k.collector.idle.L = log, &k.collector.mu
	k.Leases = newLeases(&k.collector, spared.leases, save)
	k.collector.leases = k.Leases
	for _, ref := range spared.files {
		k.collector.known.Store(ref, true)
		k.Leases.park(ref)
	}
	return k
}

// Newest returns the newest version without pinning it, so its files may not be read.
func (k *Keeper) Newest() *Version {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.newest
}

// Pin adds a reader to v, which must have one already, or with nil to the newest version.
func (k *Keeper) Pin(v *Version) *Version {
	k.mu.Lock()
	defer k.mu.Unlock()
	if v == nil {
		v = k.newest
	}
	v.readers++
	return v
}

// Unpin takes a reader from v.
func (k *Keeper) Unpin(v *Version) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if v.readers--; v.readers > 0 || v == k.newest {
		return
	}
	if v.newer.older = v.older; v.older != nil {
		v.older.newer = v.newer
	}
	for _, g := range v.garbage {
		// A long reader keeps the files of its own time, and not all that merges have made and replaced since.
		if v.older != nil && g.file <= v.older.LastFileID {
			v.older.garbage = append(v.older.garbage, g)
		} else {
			k.collector.add(g)
		}
	}
	v.older, v.newer, v.garbage = nil, nil, nil
}

// Publish makes state the newest version. The caller has the previous one pinned, which is the last to need garbage.
func (k *Keeper) Publish(state *snapshot.Snapshot, garbage []Garbage) *Version {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, g := range garbage {
		k.collector.known.Store(g.parts[0], true)
	}
	previous := k.newest
	k.newest = &Version{Snapshot: state, Number: previous.Number + 1, older: previous}
	previous.newer, previous.garbage = k.newest, garbage
	return k.newest
}

// Expect notes a data file that is about to be written. It must later be committed or discarded.
func (k *Keeper) Expect(f *snapshot.File) { k.collector.known.Store(f.Data().Ref, true) }

// Discard has what no version holds removed.
func (k *Keeper) Discard(garbage ...Garbage) { k.collector.add(garbage...) }

// Accounts reports whether a data file is one that this run of the server has made, or has replaced and not yet removed.
func (k *Keeper) Accounts(file objstore.Ref) bool {
	_, ok := k.collector.known.Load(file)
	return ok
}

// Settle waits until the collector has nothing left to remove.
func (k *Keeper) Settle() { k.collector.settle() }
