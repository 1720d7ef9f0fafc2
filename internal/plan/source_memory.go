package plan

import (
	"math"
	"sync"

	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// MemorySource is a Source whose rows are computed when a scan opens it.
type MemorySource struct {
	compute func(*Scan) (*vector.Batch, error)
}

// NewMemorySource returns a source of the batch that compute gives, which has every column of the table.
// compute may leave out rows that the scan's filters reject.
func NewMemorySource(compute func(*Scan) (*vector.Batch, error)) *MemorySource {
	return &MemorySource{compute: compute}
}

// Open implements Source.
func (s *MemorySource) Open(request *ScanRequest) (Morsels, error) {
	rows, err := s.compute(request.Scan)
	if err != nil {
		return nil, err
	}
	return ApplyScan(request, SplitBatches(rows)), nil
}

// morselRows is the size of a morsel of rows that are already in memory.
var morselRows = 16 * vector.BatchRows

// SplitBatches returns the rows of some batches as morsels.
func SplitBatches(batches ...*vector.Batch) Morsels {
	m := &batchMorsels{}
	var morsel []*vector.Batch
	rows := math.MaxInt
	for _, batch := range batches {
		for from := 0; from < batch.Rows; from += vector.BatchRows {
			if rows >= morselRows {
				m.morsels, morsel, rows = append(m.morsels, nil), nil, 0
			}
			piece := batch
			if batch.Rows > vector.BatchRows {
				piece = batch.Slice(from, min(from+vector.BatchRows, batch.Rows))
			}
			morsel, rows = append(morsel, piece), rows+piece.Rows
			m.morsels[len(m.morsels)-1] = morsel
		}
	}
	return m
}

type batchMorsels struct {
	morsels [][]*vector.Batch
	mutex   sync.Mutex
	taken   int
}

func (m *batchMorsels) Count() int                 { return len(m.morsels) }
func (m *batchMorsels) NewReader() (Reader, error) { return &batchReader{all: m}, nil }
func (m *batchMorsels) Close() Funnel              { return Funnel{} }

type batchReader struct {
	all  *batchMorsels
	rest []*vector.Batch
}

func (r *batchReader) NextMorsel() (int, bool, error) {
	r.all.mutex.Lock()
	defer r.all.mutex.Unlock()
	if r.all.taken == len(r.all.morsels) {
		return 0, false, nil
	}
	r.rest = r.all.morsels[r.all.taken]
	r.all.taken++
	return r.all.taken - 1, true, nil
}

func (r *batchReader) NextBatch() (*vector.Batch, error) {
	if len(r.rest) == 0 {
		return nil, nil
	}
	batch := r.rest[0]
	r.rest = r.rest[1:]
	return batch, nil
}

// ApplyScan picks a scan's columns from batches of whole rows, and applies its filters.
// It serves a source that can do neither more cheaply, and that has no row ids.
func ApplyScan(request *ScanRequest, wholeRows Morsels) Morsels {
	return &appliedMorsels{Morsels: wholeRows, request: request}
}

type appliedMorsels struct {
	Morsels
	request *ScanRequest
}

func (m *appliedMorsels) NewReader() (Reader, error) {
	scan := m.request.Scan
	filter, err := expr.CompileFilter(m.request.Env, scan.Filters, scan.Columns)
	if err != nil {
		return nil, err
	}
	reader, err := m.Morsels.NewReader()
	return &appliedReader{Reader: reader, scan: scan, filter: filter}, err
}

type appliedReader struct {
	Reader
	scan           *Scan
	filter         *expr.Filter
	picked, passed vector.Batch
}

func (r *appliedReader) NextBatch() (*vector.Batch, error) {
	for {
		whole, err := r.Reader.NextBatch()
		if whole == nil || err != nil {
			return nil, err
		}
		r.picked.Columns, r.picked.Rows = r.picked.Columns[:0], whole.Rows
		for _, position := range r.scan.Positions {
			r.picked.Columns = append(r.picked.Columns, whole.Columns[position])
		}
		rows, err := r.filter.Select(&r.picked)
		if err != nil {
			return nil, err
		}
		r.picked.Columns = r.picked.Columns[:len(r.scan.Output())]
		if len(rows) == whole.Rows {
			return &r.picked, nil
		}
		if len(rows) > 0 {
			r.passed.Gather(&r.picked, rows)
			return &r.passed, nil
		}
	}
}
