package exec

import (
	"sync"
	"time"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// profile opens a node, and records its rows and times when it is closed.
func profile(into *plan.Profile, n plan.Node, open func() (plan.Morsels, error)) (plan.Morsels, error) {
	start := time.Now()
	morsels, err := open()
	opened := time.Since(start)
	return &profiled{Morsels: morsels, into: into, node: n, start: start, actual: plan.Actual{Loops: 1, FirstRow: opened, LastRow: opened}}, err
}

type profiled struct {
	plan.Morsels
	into  *plan.Profile
	node  plan.Node
	start time.Time

	mutex  sync.Mutex
	actual plan.Actual
}

func (p *profiled) NewReader() (plan.Reader, error) {
	reader, err := p.Morsels.NewReader()
	return &profiledReader{Reader: reader, profiled: p}, err
}

func (p *profiled) Close() plan.Funnel {
	p.actual.Funnel = p.Morsels.Close()
	p.into.Add(p.node, p.actual)
	return p.actual.Funnel
}

type profiledReader struct {
	plan.Reader
	profiled *profiled
}

func (r *profiledReader) NextBatch() (*vector.Batch, error) {
	batch, err := r.Reader.NextBatch()
	p := r.profiled
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.actual.LastRow = time.Since(p.start); batch != nil {
		if p.actual.Rows == 0 {
			p.actual.FirstRow = p.actual.LastRow
		}
		p.actual.Rows += int64(batch.Rows)
	}
	return batch, err
}
