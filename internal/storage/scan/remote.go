package scan

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/objstore"
)

// In a remote store a worker that waited for each read would keep one request in flight. So once a scan has missed the
// disk cache, it fetches the columns of the coming row groups, and the footers of the coming files, while it works.
// A scan that finds all in the cache asks for nothing.
//
// It fetches ahead the columns that its last morsel used. So one whose filters leave no row never asks for the others.

const (
	// A scan fetches firstGroupsAhead row groups ahead, and one more for each morsel that it has taken, so that a LIMIT wastes little.
	firstGroupsAhead, maxGroupsAhead = 3, 24
	// aheadShare is the inverse of the share of the store's room that those may take, and that one more may add.
	aheadShare = 2
	// maxFootersAhead is the same for files.
	maxFootersAhead = 32
	// maxGuessedBytes is the longest column chunk that is fetched whole when a few of its rows may be all that is wanted.
	maxGuessedBytes = 2 << 20
)

func groupsAhead(taken int) int { return min(maxGroupsAhead, firstGroupsAhead+taken) }

// fetching is what a scan has asked of a remote store.
type fetching struct {
	isCold atomic.Bool
	// footersTo is guarded by the mutex of the opening.
	footersTo int

	mutex sync.Mutex
	// The morsels before groupsTo have been fetched, or passed over.
	groupsTo int
}

// concurrency returns how many files to open at once. In a remote store most openers wait, as for an index.
func (o *opening) concurrency() int {
	const remoteOpeners = 16
	if i := slices.IndexFunc(o.units, func(u unit) bool { return u.file != nil }); i >= 0 && o.units[i].file.Data().IsRemote() {
		return max(remoteOpeners, o.scan.Settings.Workers)
	}
	return o.scan.Settings.Workers
}

// fetchFooters is called as a unit is claimed, with the mutex held.
func (o *opening) fetchFooters(claimed int) {
	s, file := o.scan, o.units[claimed].file
	if file == nil || s.sifted.Prepare != nil || !file.Data().IsRemote() {
		return
	}
	if data := file.Data(); !s.fetching.isCold.Load() && data.Store.(objstore.Remote).Holds(data, objstore.Span{Offset: data.Size - 1, Length: 1}) {
		return
	}
	end := min(len(o.units), claimed+min(maxFootersAhead, 2*firstGroupsAhead+2*claimed))
	for _, u := range o.units[min(end, max(claimed, s.fetching.footersTo)):end] {
		if u.file != nil {
			u.file.Location().FetchFooter(s.env().Context)
		}
	}
	s.fetching.footersTo = end
}

// fetchLeaves is called as a file is opened. Its annexes say where the leaves of each row group lie.
func (s *scan) fetchLeaves(file *dataFile) {
	for i := range s.columns {
		if leaf := s.columns[i].leaf; leaf != nil && file.Data().IsRemote() {
			if whole := file.footer.Find(int32(leaf.Whole.Field)); whole >= 0 {
				file.footer.FetchLeaves(s.env().Context, whole)
			}
		}
	}
}

// missed is called before a column of the reader's morsel waits for a request.
func (r *reader) missed(column int) {
	s := r.scan
	if s.fetching.isCold.Store(true); r.morsel.group == nil {
		return
	}
	filters := make([]bool, len(s.columns))
	for i, c := range s.conditions {
		for _, filtered := range c.columns {
			filters[filtered] = filters[filtered] || !r.morsel.group.proved.has(i)
		}
	}
	isSelective := r.morsel.group.narrowed || slices.Contains(filters, true)
	wanted := filters
	if column < 0 || !filters[column] {
		wanted = slices.Clone(filters)
		for i := range r.out.Columns {
			wanted[i] = true
		}
	}
	s.fetchGroup(r.morsel.group, r.footer, wanted, isSelective, int64(max(1, s.Settings.Workers)))
	r.fetchAhead(wanted)
}

// usedColumns returns those of which the reader's morsel has loaded a page, or nil unless the scan is fetching ahead.
func (r *reader) usedColumns() (used []bool) {
	if !r.scan.fetching.isCold.Load() || r.morsel.group == nil {
		return nil
	}
	for i := range r.cursors {
		used = append(used, r.files.Used(i))
	}
	if !slices.Contains(used, true) {
		return nil
	}
	return used
}

// fetchAhead fetches some columns of the row groups that follow the reader's, as far as the store has room for.
func (r *reader) fetchAhead(columns []bool) {
	s, f := r.scan, &r.scan.fetching
	if s.ranking != nil {
		return // each morsel is likely to be its last
	}
	coming := s.opening.following(r.number, groupsAhead(r.number))
	f.mutex.Lock()
	defer f.mutex.Unlock()
	var bytes int64
	for _, next := range coming {
		if next.number < f.groupsTo {
			bytes += next.group.fetchedBytes
			continue
		}
		remote, ok := next.group.file.Data().Store.(objstore.Remote)
		if !ok || bytes > remote.Room()/aheadShare {
			return
		}
		next.group.fetchedBytes = s.fetchGroup(next.group, next.footer, columns, next.group.narrowed, aheadShare)
		bytes, f.groupsTo = bytes+next.group.fetchedBytes, next.number+1
	}
}

// comingGroup is the first morsel of a row group.
type comingGroup struct {
	number int
	group  *rowGroup
	footer *columnstore.File
}

// following returns up to some row groups that are known to come after a morsel's, and that no reader has taken.
func (o *opening) following(number, most int) (coming []comingGroup) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	morsels := o.scan.morsels
	for i := number + 1; i < len(morsels) && len(coming) < most; i++ {
		if m := &morsels[i]; m.group != nil && m.from == 0 {
			coming = append(coming, comingGroup{i, m.group, m.group.file.footer})
		}
	}
	return coming
}

// fetchGroup fetches some columns of a row group, within the store's room divided by sharers. footer may be nil.
func (s *scan) fetchGroup(g *rowGroup, footer *columnstore.File, columns []bool, isSelective bool, sharers int64) (bytes int64) {
	data := g.file.Data()
	remote, ok := data.Store.(objstore.Remote)
	if !ok || footer == nil {
		return 0
	}
	var spans []objstore.Span
	annexes := columnstore.NewReader(s.env().Context)
	defer annexes.Close()
	for i, isWanted := range columns {
		if !isWanted {
			continue
		}
		switch place, err := s.place(&annexes, g.file, footer, g.ordinal, i); {
		case err != nil:
			return 0 // the reader meets it too
		case place.Holding == columnstore.AsColumn:
			spans = place.AppendSpans(spans)
		case place.Holding == columnstore.InWhole:
			spans = footer.AppendSpans(spans, g.ordinal, footer.Find(int32(s.columns[i].leaf.Whole.Field)))
		}
	}
	room := remote.Room() / sharers
	spans = slices.DeleteFunc(spans, func(span objstore.Span) bool {
		if bytes+span.Length > room || isSelective && span.Length > maxGuessedBytes {
			return true
		}
		bytes += span.Length
		return false
	})
	remote.Fetch(s.env().Context, data, spans...)
	return bytes
}
