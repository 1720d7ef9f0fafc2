package stats

import (
	"cmp"
	"errors"
	"iter"
	"slices"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
)

// This file has what summaries need that lie in a remote store.

// outage is the first error by which a statement has found the store out of reach. It asks for no more summaries then,
// since each would keep it waiting as long, and it plans without them.
type outage struct{ err error }

// failure says why what has been read may be incomplete, through no fault of the summaries.
func (t *Table) failure() error { return cmp.Or(t.ctx.Err(), t.outage.err) }

// loadPart is load for a part of a file's summary.
func loadPart[T sized](t *Table, key cacheKey, version uint64, read func() (T, error)) (T, error) {
	return load(t.store, key, version, func() (part T, err error) {
		if t.outage.err != nil {
			return part, t.outage.err
		}
		if part, err = read(); errors.Is(err, objstore.ErrUnavailable) {
			t.outage.err = err
		}
		return part, err
	})
}

const (
	// summariesAhead is how many are on their way at once.
	summariesAhead = 24
	// fetchedBytes is the whole of most summaries, and the header and the first columns of the others.
	fetchedBytes = 2 << 20
)

// fetching yields files whose summaries are about to be read, and meanwhile fetches those of the next.
func (t *Table) fetching(files []*snapshot.File) iter.Seq[*snapshot.File] {
	if len(files) == 0 || t.unanalyzed || !files[0].Summary().IsRemote() {
		return slices.Values(files)
	}
	room := files[0].Summary().Store.(objstore.Remote).Room()
	return func(yield func(*snapshot.File) bool) {
		// ahead has the bytes that were fetched of each file from the current one on, which add up to total.
		var ahead []int64
		var total int64
		for i, file := range files {
			for i+len(ahead) < len(files) && (len(ahead) == 0 || len(ahead) < summariesAhead && total < room) {
				bytes := t.fetch(files[i+len(ahead)])
				ahead, total = append(ahead, bytes), total+bytes
			}
			if ahead, total = ahead[1:], total-ahead[0]; !yield(file) {
				return
			}
		}
	}
}

// fetch begins to fetch a summary that has not been read, and returns how much of it.
func (t *Table) fetch(file *snapshot.File) (bytes int64) {
	if _, known := lookup[*sidecar](t.store, t.fileKey(sidecarEntry, 0, file), t.state.rebuilds); known || t.failure() != nil {
		return 0
	}
	if found, err := file.Summary().Stat(t.ctx); err == nil {
		bytes = min(found.Size, fetchedBytes)
		found.Fetch(t.ctx, objstore.Span{Length: bytes})
	}
	return bytes
}

// isSettled reports whether the metastore alone shows that a refresh has nothing to rebuild or to merge. That spares each
// start a request for each file. A summary on a disk must be read, since a loss of power may have damaged it.
func (t *Table) isSettled(r *Refresh) bool {
	files := slices.Collect(t.Contents.Files())
	if r.Full || r.Exact || t.onRequest || t.state.saves > 0 || len(files) == 0 || !files[0].Summary().IsRemote() {
		return false
	}
	for _, file := range files {
		if _, err := file.Summary().Stat(t.ctx); err != nil || t.store.isDamaged(file) {
			return false
		}
	}
	for i := range t.Definition.Columns {
		column := &t.Definition.Columns[i]
		stored := t.stored(column, []string{wholeTable})[0]
		if stored.summary == nil || stored.summary.MapSize != t.store.mapSize(t.Definition, column, t.settings) || len(stored.files) != len(files) {
			return false
		}
		if slices.ContainsFunc(files, func(file *snapshot.File) bool {
			covered, ok := stored.files[file.ID]
			return !ok || float64(covered-file.LiveRows()) > maxDrift*float64(covered)
		}) {
			return false
		}
	}
	return true
}
