package exec

import (
	"cmp"
	"sync"
	"time"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// profile opens a node, and records its rows, times and memory when it is closed.
func (s *scope) profile(n plan.Node, d demand) (plan.Morsels, error) {
	start, own := time.Now(), s.metered()
	morsels, err := own.openVolatile(n, d)
	opened := time.Since(start)
	actual := plan.Actual{Loops: 1, FirstRow: opened, LastRow: opened}
	return &profiled{Morsels: morsels, into: s.Profile, node: n, memory: own.Function.Memory, start: start, actual: actual}, err
}

// metered returns the scope with a budget of its own. Subqueries stay with s, so it needs no closing.
func (s *scope) metered() *scope {
	env := *s.Function
	env.Memory = cmp.Or(s.kernels, s.Env.Function.Memory).Child()
	own := newScope(s.statement, s.workers, s.outer, s.ctes)
	own.Function, own.workers.Memory, own.kernels, own.part = &env, env.Memory, s.kernels, s.part
	own.exprEnv = &expr.Env{Env: &env, Subquery: s.exprEnv.Subquery}
	return own
}

type profiled struct {
	plan.Morsels
	into   *plan.Profile
	node   plan.Node
	memory *memory.Budget
	start  time.Time

	mutex  sync.Mutex
	actual plan.Actual
}

func (p *profiled) NewReader() (plan.Reader, error) {
	reader, err := p.Morsels.NewReader()
	return &profiledReader{Reader: reader, profiled: p}, err
}

func (p *profiled) Close() plan.Funnel {
	p.actual.Funnel = p.Morsels.Close()
	p.actual.Memory = p.memory.Usage()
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
