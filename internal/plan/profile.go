package plan

import (
	"sync"
	"time"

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
