package advise

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// study is the work on one table. It belongs to one goroutine, and must be closed.
type study struct {
	*rows.Access
	table      *schema.Table
	contents   *snapshot.Table
	partitions []*snapshot.Partition
	// rows and pages are those of the files.
	rows, pages float64
	// columns has one for each of the table's, and then one for each of leaves. All the conditions of a study are over them.
	columns []expr.Column
	leaves  []schema.Column

	queries []*query
	// keys has the indexes that have been thought of.
	keys []*indexKey
	// otherPages is what the scans without a condition have read.
	otherPages float64
	sample     *sample
	// stored is the sample in the order that it has now.
	stored *layout
}

func newStudy(access *rows.Access, table *schema.Table) (s *study, err error) {
	s = &study{Access: access, table: table, columns: table.NewColumns()}
	if s.contents, err = access.ReadableRows(table); err != nil {
		return nil, err
	}
	s.partitions = slices.Collect(s.contents.Partitions())
	funnel, err := s.rehearse(nil, plan.ByBounds, &plan.Scan{})
	s.rows, s.pages = fileRows(s.contents.Totals()), float64(funnel.Pages.Total)
	return s, err
}

func (s *study) close() {
	if s.sample != nil {
		s.sample.reserved.Release()
	}
}

func fileRows(totals snapshot.Totals) float64 { return float64(totals.Rows - totals.IntradayRows) }

// pagesOf returns how many a partition has.
func (s *study) pagesOf(partition int) float64 {
	return max(1, math.Round(s.pages*fileRows(s.partitions[partition].Totals())/max(1, s.rows)))
}

// scanOf returns a scan that applies some filters. Unless it counts only, it gives out their columns.
func (s *study) scanOf(filters, written []*expr.Expr, countsOnly bool) *plan.Scan {
	scan := &plan.Scan{Columns: expr.Used(filters...).Keep(s.columns), Filters: filters}
	scan.Leaves, scan.Written, scan.Wholes = s.leaves, written, s.wholes()
	for _, column := range scan.Columns {
		scan.Positions = append(scan.Positions, expr.Position(s.columns, column.ID))
	}
	if countsOnly {
		scan.FilterOnly = len(scan.Columns)
	}
	return scan
}

// wholes returns the columns that are not leaves.
func (s *study) wholes() []expr.Column { return slices.Clip(s.columns[:len(s.table.Columns)]) }

// rehearse counts what a scan would read now, of some declared partitions or with nil of all.
func (s *study) rehearse(only *schema.Confinement, by plan.Rehearsal, scan *plan.Scan) (funnel plan.Funnel, _ error) {
	scan.Table = s.table
	morsels, err := s.Source(s.table, s.contents.Within(only)).Open(&plan.ScanRequest{Scan: scan, Env: s.Env, Rehearsal: by})
	if err != nil {
		return funnel, err
	}
	defer func() { funnel = morsels.Close() }()
	reader, err := morsels.NewReader()
	for more := true; more && err == nil; {
		if _, more, err = reader.NextMorsel(); more && err == nil {
			_, err = reader.NextBatch() // there is none, so this goes through the whole morsel
		}
	}
	return funnel, err
}
