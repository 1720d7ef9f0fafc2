package filetable

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// csvScan reads inspected files again. Each block of their text is a morsel.
type csvScan struct {
	source *csvSource
	found  *inspection
}

// Open implements plan.Source.
func (s csvScan) Open(request *plan.ScanRequest) (plan.Morsels, error) {
	budget := request.Env.Memory.Child()
	m := &csvMorsels{csvScan: s, request: request, stream: s.found.Stream(request.Env.Context, budget), budget: budget}
	columns := s.found.Columns()
	for _, position := range request.Scan.Positions {
		name := s.source.table.Columns[position].StoredName
		m.places = append(m.places, slices.IndexFunc(columns, func(c infer.Column) bool { return c.Name == name }))
	}
	return plan.ApplyScan(request, m), nil
}

type csvMorsels struct {
	csvScan
	request *plan.ScanRequest
	// places has that of each of the scan's columns among those of the files.
	places []int
	stream *infer.Stream
	budget *memory.Budget
}

func (m *csvMorsels) Count() int { return -1 }

func (m *csvMorsels) Close() plan.Funnel {
	_ = m.stream.Close() // it was only read
	m.budget.Close()
	return plan.Funnel{}
}

func (m *csvMorsels) NewReader() (plan.Reader, error) {
	return &csvReader{
		morsels: m, text: m.stream.NewReader(), memory: m.budget.NewReservation(),
		decoded: vector.NewBatch(expr.Types(m.request.Scan.Columns)), whole: vector.Batch{Columns: make([]*vector.Vector, len(m.source.table.Columns))},
	}, nil
}

type csvReader struct {
	morsels *csvMorsels
	text    *infer.Reader
	memory  memory.Reservation
	// decoded holds the scan's columns of a morsel, whose first rows have been given.
	decoded *vector.Batch
	given   int
	// whole has a place for every column of the table, and fills those that the scan reads.
	whole vector.Batch
}

func (r *csvReader) NextMorsel() (int, bool, error) {
	m, rows := r.morsels, r.text.Next()
	if rows == nil {
		if err := m.stream.Err(); err != nil {
			return 0, false, m.source.explain(err)
		}
		return 0, false, nil
	}
	r.decoded.Reset()
	r.given = 0
	if err := r.text.Decode(m.request.Env.Env.Env, m.places, r.decoded); err != nil {
		return 0, false, m.source.explain(err)
	}
	return rows.Number, true, r.memory.Resize(r.decoded.Size())
}

func (r *csvReader) NextBatch() (*vector.Batch, error) {
	from := r.given
	if from == r.decoded.Rows {
		return nil, nil
	}
	r.given = min(from+vector.BatchRows, r.decoded.Rows)
	piece := r.decoded.Slice(from, r.given)
	for i, position := range r.morsels.request.Scan.Positions {
		r.whole.Columns[position] = piece.Columns[i]
	}
	r.whole.Rows = piece.Rows
	return &r.whole, nil
}
