// Package scan reads the rows of a table that pass some filters, and as little else as it can.
//
// Opening a scan rules out partitions and files. Opening a file rules out row groups, and what is left are morsels. A reader
// takes a window of rows at a time, no larger than a page:
//
//	page bounds ─ deleted rows ─ the filters, one by one ─ the output columns
//
// Each step sees only the rows that the one before left, and a column's page is read only when a row of it
// is wanted. A filter that bounds prove true is not run, and one that could fail sees no deleted row.
package scan

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Options says what a source reads.
type Options struct {
	Table    *schema.Table
	Rows     *snapshot.Table
	Cache    *columnstore.Cache
	Compiler schema.Compiler
	Settings *settings.Values
	// Lister, unless nil, gives each scan its files in place of Rows.
	Lister snapshot.Lister
	// Check, unless nil, is given the files that bounds have left, out of so many, and may fail the scan.
	Check func(files []*snapshot.File, among int64) error
	// Statistics, unless nil, returns those of Rows.
	Statistics func() *stats.Table
	// Notify, unless nil, takes warnings. It is called while a scan opens or closes.
	Notify pgerr.Notifier
	// Conceal, unless nil, is given each error that tells of the files, and returns the one to report.
	Conceal func(error) error
}

// NewSource returns the rows of a table as a source, which is also a plan.Summarizer of Options.Rows.
func NewSource(options Options) plan.Source { return &source{options} }

type source struct{ Options }

// scan is an open scan.
type scan struct {
	*source
	request *plan.ScanRequest
	columns []scanColumn
	// conditions are the conjuncts of the filters, and then those of the runtime filters.
	conditions []condition
	steps      []step
	probes     func() []bloomProbe
	opening    opening
	morsels    []morsel
	files      heldFiles
	fetching   fetching
	taken      atomic.Int64
	// ranking is set in place of taken when morsels go out best first.
	ranking *ranking
	// isLookup says that it reads so little of the table that the next scan will probably want other pages.
	isLookup bool
	counts   counts
	// sifted is zero without a Lister.
	sifted snapshot.Sifted
	// rehearsed is nil unless the scan is a rehearsal.
	rehearsed rehearsedPartitions

	mutex   sync.Mutex
	readers []*reader
}

// scanColumn is a column that the scan reads. The row id has the field columnstore.RowIDField.
type scanColumn struct {
	field   schema.FieldID
	t       types.Type
	missing types.Value
	// definition is nil for the row id, and leaf for all but a leaf.
	definition *schema.Column
	leaf       *schema.Leaf
}

func newScanColumn(definition *schema.Column, t types.Type) scanColumn {
	c := scanColumn{field: definition.Field, t: t, missing: definition.MissingValue(), definition: definition, leaf: definition.Leaf}
	if c.leaf != nil {
		c.field = leafField
	}
	return c
}

func (c *scanColumn) isRowID() bool { return c.field == columnstore.RowIDField }

// Open implements plan.Source.
func (source *source) Open(request *plan.ScanRequest) (plan.Morsels, error) {
	if proved := request.Scan.ProvedOf; proved != nil && !proved.Includes(source.Rows) {
		return nil, fmt.Errorf("the scan of %q was planned for other rows", source.Table.Name)
	}
	s := &scan{source: source, request: request, columns: make([]scanColumn, len(request.Scan.Positions))}
	for i, position := range request.Scan.Positions {
		s.columns[i] = scanColumn{field: columnstore.RowIDField, t: request.Scan.Columns[i].Type}
		if position != schema.RowID {
			s.columns[i] = newScanColumn(source.definition(request.Scan, position), s.columns[i].t)
		}
	}
	if request.Rehearsal != 0 {
		s.rehearse()
	}
	s.addConditions(request.Scan.Filters, false)
	if s.Settings.RuntimeFilters {
		s.addConditions(request.RuntimeFilters, true)
	}
	s.planSteps()
	s.probes = sync.OnceValue(s.bloomProbes)
	s.files.reserved = s.env().Memory.NewReservation()
	if err := s.findMorsels(); err != nil {
		s.files.reserved.Release()
		return nil, s.reported(err)
	}
	if s.ranking == nil {
		s.isLookup = s.readsLittle()
		s.splitMorsels()
	}
	return s, nil
}

func (s *source) definition(scan *plan.Scan, position int) *schema.Column {
	if position < len(s.Table.Columns) {
		return &s.Table.Columns[position]
	}
	return scan.Definition(position)
}

func (s *scan) usesThreshold() bool { return s.request.Threshold != nil && s.Settings.RuntimeFilters }

func (s *scan) env() *expr.Env { return s.request.Env }

// Count implements plan.Morsels. A ranked scan counts its row groups and unopened files, each of which it may hand out a page at a time.
func (s *scan) Count() int {
	if s.opening.isUnfinished {
		return s.opening.known
	}
	return len(s.morsels)
}

// NewReader implements plan.Morsels.
func (s *scan) NewReader() (plan.Reader, error) {
	r := newReader(s)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.readers = append(s.readers, r)
	return r, nil
}

// Close implements plan.Morsels.
func (s *scan) Close() plan.Funnel {
	s.counts.work.Stopped = !slices.ContainsFunc(s.readers, func(r *reader) bool { return r.isExhausted })
	for _, r := range s.readers {
		r.counts.work.Traffic = r.files.Traffic
		r.counts.miniblocks.Read, r.counts.miniblocks.Total = r.files.Miniblocks()
		r.files.Close()
		r.reserved.Release()
		s.counts.add(&r.counts)
	}
	s.readers = nil
	s.opening.close()
	s.files.reserved.Release()
	return s.funnel()
}
