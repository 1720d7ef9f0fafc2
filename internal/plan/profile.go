package plan

import (
	"slices"
	"sync"
	"time"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
)

// Profile records what the nodes of a plan did. The zero Profile is ready, and it is safe for concurrent use.
type Profile struct {
	mutex sync.Mutex
	nodes map[Node]Actual
}

// Actual is the total over every time that a node ran.
type Actual struct {
	Loops, Rows int64
	// FirstRow and LastRow are measured from when the node was opened.
	FirstRow, LastRow time.Duration
	Funnel            Funnel
	// Memory is the node's own. Its peak is that of the run that needed most.
	Memory memory.Usage
}

// Add records one run of a node.
func (p *Profile) Add(n Node, run Actual) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.nodes == nil {
		p.nodes = map[Node]Actual{}
	}
	total := p.nodes[n]
	total.Loops, total.Rows = total.Loops+run.Loops, total.Rows+run.Rows
	total.FirstRow, total.LastRow = total.FirstRow+run.FirstRow, total.LastRow+run.LastRow
	total.Funnel.Add(run.Funnel)
	total.Memory.PeakBytes = max(total.Memory.PeakBytes, run.Memory.PeakBytes)
	total.Memory.SpillFiles += run.Memory.SpillFiles
	total.Memory.SpilledBytes += run.Memory.SpilledBytes
	p.nodes[n] = total
}

// Of returns what a node did. Loops is 0 if it never ran.
func (p *Profile) Of(n Node) Actual {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.nodes[n]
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
