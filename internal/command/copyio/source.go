package copyio

import (
	"context"
	"io"
	"sync"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Column is one column of the input.
type Column struct {
	Name string
	Type types.Type
	// Default computes the column's default, from any goroutine. It is nil if the column has none.
	Default func() (types.Value, error)
	// NullError, if set, refuses a NULL here, where its line is known.
	NullError error
}

// Source is the input of a COPY FROM, as a plan.Source that can be scanned once.
type Source struct {
	Format *Format
	// Table is named in errors.
	Table   string
	Columns []Column
	// Input starts the stream.
	Input func() (io.Reader, error)
	// Progress, unless nil, counts the bytes and rows read.
	Progress *progress.Task
}

// Open implements plan.Source.
func (s *Source) Open(request *plan.ScanRequest) (plan.Morsels, error) {
	input, err := s.Input()
	if err != nil {
		return nil, err
	}
	if s.Progress != nil {
		input = s.Progress.CountReads(input)
	}
	env := request.Env
	return plan.ApplyScan(request, s.morsels(env.Context, &env.Env.Env, env.Memory, input, chunkBytes)), nil
}

func (s *Source) morsels(ctx context.Context, env *types.Env, budget *memory.Budget, input io.Reader, size int) *morsels {
	var f framer = &lineFramer{format: s.Format}
	if s.Format.Binary {
		f = &binaryFramer{columns: len(s.Columns)}
	}
	return &morsels{source: s, env: env, budget: budget.Child(), chunker: chunker{ctx: ctx, input: input, framer: f, size: size}}
}

// morsels makes each chunk of the input a morsel.
type morsels struct {
	source *Source
	env    *types.Env
	budget *memory.Budget

	inputMu sync.Mutex
	chunker chunker
	taken   int

	// parsing is held for reading from when a chunk is taken until it is parsed and any failure recorded.
	parsing sync.RWMutex

	failureMu    sync.Mutex
	failure      error
	failedMorsel int
}

func (m *morsels) Count() int { return -1 }

func (m *morsels) Close() plan.Funnel {
	m.budget.Close()
	return plan.Funnel{}
}

func (m *morsels) NewReader() (plan.Reader, error) {
	return &reader{morsels: m, chunk: chunk{memory: m.budget.NewReservation()}, parser: newParser(m.source, m.env)}, nil
}

// take fills c with the next chunk. If there is one, the caller holds m.parsing for reading.
func (m *morsels) take(c *chunk) (morsel int, ok bool) {
	m.inputMu.Lock()
	defer m.inputMu.Unlock()
	if !m.chunker.next(c) {
		return 0, false
	}
	if c.err != nil {
		c.err = pgerr.From(c.err).WithWhere("COPY %s, line %d", m.source.Table, m.chunker.framer.line())
	}
	m.parsing.RLock()
	m.taken++
	return m.taken - 1, true
}

func (m *morsels) parse(morsel int, c *chunk, p *parser) error {
	defer m.parsing.RUnlock()
	err := p.parse(c, morsel == 0)
	if err != nil {
		m.failureMu.Lock()
		defer m.failureMu.Unlock()
		if m.failure == nil || morsel < m.failedMorsel {
			m.failure, m.failedMorsel = err, morsel
		}
	}
	return err
}

// firstFailure waits for the chunks being parsed, since an earlier one may have a bad row too.
func (m *morsels) firstFailure() error {
	m.parsing.Lock()
	defer m.parsing.Unlock()
	return m.failure
}

type reader struct {
	morsels *morsels
	chunk   chunk
	parser  *parser
	given   int
}

func (r *reader) NextMorsel() (int, bool, error) {
	morsel, ok := r.morsels.take(&r.chunk)
	if !ok {
		return 0, false, nil
	}
	if r.morsels.parse(morsel, &r.chunk, r.parser) != nil {
		return 0, false, r.morsels.firstFailure()
	}
	r.given = 0
	return morsel, true, nil
}

func (r *reader) NextBatch() (*vector.Batch, error) {
	rows, from := r.parser.batch, r.given
	if from == rows.Rows {
		return nil, nil
	}
	r.given = min(from+vector.BatchRows, rows.Rows)
	if task := r.morsels.source.Progress; task != nil {
		task.RowsRead.Add(int64(r.given - from))
	}
	return rows.Slice(from, r.given), nil
}
