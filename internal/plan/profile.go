package plan

import (
	"slices"
	"sync"
	"time"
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
}
