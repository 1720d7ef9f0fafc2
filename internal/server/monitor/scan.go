package monitor

import (
	"sync/atomic"
	"time"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// auditInterval is how often a query is planned with estimates that it does not need, so that they can be judged.
const auditInterval = time.Second

// Audits reports whether a query should be planned with all its estimates, and its scans judged by them.
func (m *Metrics) Audits(query *plan.Query) bool {
	if m == nil {
		return false
	}
	last := m.lastAudit.Load()
	return (last == nil || time.Since(*last) >= auditInterval) && isAuditable(query) && m.lastAudit.CompareAndSwap(last, new(time.Now()))
}

// isAuditable reports whether a query filters a table, and only reads, in scans that each run once.
func isAuditable(query *plan.Query) bool {
	var filters, stored, unfit bool
	plan.Walk(query.Root, func(node plan.Node) {
		switch n := node.(type) {
		case *plan.Filter:
			filters = true
		case *plan.Scan:
			stored, unfit = stored || n.Table.Kind == schema.Managed, unfit || n.Sample != nil
		case *plan.Modify, *plan.Lateral, *plan.Recursive:
			unfit = true
		}
		unfit = unfit || len(plan.Subqueries(node)) > 0
	})
	return filters && stored && !unfit
}

// Observer is told of each scan that has ended, from any goroutine.
type Observer interface {
	Scanned(*plan.ScanRequest, *plan.Funnel)
}

// Watch returns a source whose scans are counted, and shown to an observer. fileBytes is the size of its files, and judged says that the query is audited.
func (m *Metrics) Watch(source plan.Source, fileBytes int64, judged bool, observer Observer) plan.Source {
	watched := &watchedSource{source, m, observer, fileBytes, judged}
	if summarizer, ok := source.(plan.Summarizer); ok {
		return struct {
			plan.Source
			plan.Summarizer
		}{watched, summarizer}
	}
	if counter, ok := source.(plan.Counter); ok {
		return struct {
			plan.Source
			plan.Counter
		}{watched, counter}
	}
	return watched
}

type watchedSource struct {
	plan.Source
	metrics   *Metrics
	observer  Observer
	fileBytes int64
	judged    bool
}

func (s *watchedSource) Open(request *plan.ScanRequest) (plan.Morsels, error) {
	morsels, err := s.Source.Open(request)
	if err != nil {
		return nil, err
	}
	scan := &watchedScan{Morsels: morsels, source: s, request: request}
	// What a join or a top-N passes down drops rows that the estimate counts.
	if node := request.Scan; s.judged && !request.Part && node.Basis != "" && len(node.Filters) > 0 && len(request.RuntimeFilters) == 0 && request.Threshold == nil {
		scan.estimated = max(1, node.Rows)
	}
	return scan, nil
}

type watchedScan struct {
	plan.Morsels
	source  *watchedSource
	request *plan.ScanRequest
	// funnel is kept here so that showing it allocates nothing.
	funnel plan.Funnel
	// estimated is zero if there is no estimate to judge.
	estimated float64
	// The true count is known once all morsels have been taken and none is unfinished.
	rows, unfinished atomic.Int64
	allTaken         atomic.Bool
}

func (s *watchedScan) NewReader() (plan.Reader, error) {
	reader, err := s.Morsels.NewReader()
	if s.estimated == 0 || err != nil {
		return reader, err
	}
	return &watchedReader{reader, s}, nil
}

func (s *watchedScan) Close() plan.Funnel {
	s.funnel = s.Morsels.Close()
	s.source.observer.Scanned(s.request, &s.funnel)
	funnel, m := s.funnel, s.source.metrics
	if m == nil {
		return funnel
	}
	if pages := funnel.Pages; pages.Total > 0 {
		read := int64(float64(s.source.fileBytes) * float64(pages.Read) / float64(pages.Total))
		m.bytesRead.Add(float64(read))
		if !s.request.Part { // what a part skips is left to the others
			m.bytesSkipped.Add(float64(max(0, s.source.fileBytes-read)))
		}
	}
	if s.allTaken.Load() && s.unfinished.Load() == 0 {
		actual := float64(max(1, s.rows.Load()))
		m.estimateError.Observe(max(actual/s.estimated, s.estimated/actual))
	}
	return funnel
}

type watchedReader struct {
	plan.Reader
	scan *watchedScan
}

func (r *watchedReader) NextMorsel() (int, bool, error) {
	morsel, ok, err := r.Reader.NextMorsel()
	if ok || err != nil {
		r.scan.unfinished.Add(1)
	} else {
		r.scan.allTaken.Store(true)
	}
	return morsel, ok, err
}

func (r *watchedReader) NextBatch() (*vector.Batch, error) {
	batch, err := r.Reader.NextBatch()
	if batch != nil {
		r.scan.rows.Add(int64(batch.Rows))
	} else if err == nil {
		r.scan.unfinished.Add(-1)
	}
	return batch, err
}
