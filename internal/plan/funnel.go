package plan

import (
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// Funnel counts how much of a table a scan read, at each size of zone.
type Funnel struct {
	Manifests, Partitions, Files, RowGroups, Pages, Miniblocks FunnelLevel
	// SkippedBy names the kinds of pruning that skipped something.
	SkippedBy []string
	Work      ScanWork
}

// ScanWork is what a scan of files did within the zones that it read.
type ScanWork struct {
	// Traffic is that of the data files.
	Traffic columnstore.Traffic
	// RowsExamined are the live rows that nothing skipped. RowsPassed of them met the filters, and lay in PagesMatched pages.
	RowsExamined, RowsPassed, PagesMatched int64
	// Indexes has each that was asked.
	Indexes []IndexUse
	// Stopped says that it was closed before its end, and Thinned that a join or a top-N gave it further conditions.
	Stopped, Thinned bool
	// Joined has the columns on which joins gave it conditions, unless a top-N gave one too.
	Joined []expr.ColumnID
	// Partitions has, after a rehearsal, the key of each that it read.
	Partitions []string
}

// IndexUse is what a scan got from one index.
type IndexUse struct {
	Name string
	// Narrowed says that it ruled out some rows. Rows counts those that it left, in the files where it did.
	Narrowed bool
	Rows     int64
	Traffic  columnstore.Traffic
}

// FunnelLevel counts the zones of one size.
type FunnelLevel struct {
	Read, Total int64
}

// funnelLevelNames names the results of Funnel.levels.
var funnelLevelNames = [...]string{"Manifests", "Partitions", "Files", "Row Groups", "Pages", "Miniblocks"}

func (f *Funnel) levels() [len(funnelLevelNames)]*FunnelLevel {
	return [...]*FunnelLevel{&f.Manifests, &f.Partitions, &f.Files, &f.RowGroups, &f.Pages, &f.Miniblocks}
}

// Add adds the counts of another scan.
func (f *Funnel) Add(other Funnel) {
	for i, level := range f.levels() {
		level.Read += other.levels()[i].Read
		level.Total += other.levels()[i].Total
	}
	for _, kind := range other.SkippedBy {
		if !slices.Contains(f.SkippedBy, kind) {
			f.SkippedBy = append(f.SkippedBy, kind)
		}
	}
	f.Work.Add(&other.Work)
}

// Add adds the work of another scan, or of another reader of the same.
func (w *ScanWork) Add(other *ScanWork) {
	w.Traffic.Add(other.Traffic)
	w.RowsExamined, w.RowsPassed, w.PagesMatched = w.RowsExamined+other.RowsExamined, w.RowsPassed+other.RowsPassed, w.PagesMatched+other.PagesMatched
	w.Stopped, w.Thinned = w.Stopped || other.Stopped, w.Thinned || other.Thinned
	if w.Joined == nil {
		w.Joined = other.Joined
	}
	for _, use := range other.Indexes {
		w.AddIndexUse(use)
	}
}

// AddIndexUse adds to the entry of an index.
func (w *ScanWork) AddIndexUse(use IndexUse) {
	i := slices.IndexFunc(w.Indexes, func(known IndexUse) bool { return known.Name == use.Name })
	if i < 0 {
		w.Indexes = append(w.Indexes, use)
		return
	}
	known := &w.Indexes[i]
	known.Narrowed, known.Rows = known.Narrowed || use.Narrowed, known.Rows+use.Rows
	known.Traffic.Add(use.Traffic)
}

// IndexTraffic adds up that of the indexes.
func (w *ScanWork) IndexTraffic() (all columnstore.Traffic) {
	for _, use := range w.Indexes {
		all.Add(use.Traffic)
	}
	return all
}

// AllTraffic adds up that of data files and indexes.
func (w *ScanWork) AllTraffic() columnstore.Traffic {
	all := w.IndexTraffic()
	all.Add(w.Traffic)
	return all
}
