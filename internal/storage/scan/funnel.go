package scan

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// The kinds of pruning, as the funnel names them. An index is named by itself.
const (
	byPartition     = "partition"
	byMinMax        = "min-max"
	byDictionary    = "dictionary"
	byBloom         = "bloom filter"
	byMiniblock     = "miniblock"
	byRuntimeFilter = "runtime filter"
	byThreshold     = "top-N"
)

// counts is what one goroutine has read and skipped. A page stands for the same rows of every column.
type counts struct {
	partitions, files, rowGroups, pages, miniblocks plan.FunnelLevel
	skippedBy                                       []string
	work                                            plan.ScanWork
}

func (c *counts) skipped(by string) {
	if !slices.Contains(c.skippedBy, by) {
		c.skippedBy = append(c.skippedBy, by)
	}
}

func (c *counts) add(other *counts) {
	c.partitions.Read += other.partitions.Read
	c.files.Read += other.files.Read
	c.rowGroups.Read += other.rowGroups.Read
	c.rowGroups.Total += other.rowGroups.Total
	c.pages.Read += other.pages.Read
	c.pages.Total += other.pages.Total
	c.miniblocks.Read += other.miniblocks.Read
	c.miniblocks.Total += other.miniblocks.Total
	c.work.Add(&other.work)
	for _, by := range other.skippedBy {
		c.skipped(by)
	}
}

// visit counts a zone as read, the first time that any reader comes to it.
func visit(seen *atomic.Bool, level *plan.FunnelLevel) {
	if !seen.Load() && !seen.Swap(true) {
		level.Read++
	}
}

// countUnopened adds the zones of a file whose footer is not read, going by the table's options.
func (s *scan) countUnopened(f *snapshot.File) {
	groupRows := int64(cmp.Or(s.Table.Options.RowGroupRows, columnstore.DefaultRowGroupRows))
	pageRows := int64(cmp.Or(s.Table.Options.PageRows, columnstore.DefaultPageRows))
	pieces := func(rows, size int64) int64 { return (rows + size - 1) / size }
	s.counts.rowGroups.Total += pieces(f.Rows, groupRows)
	s.counts.pages.Total += f.Rows/groupRows*pieces(groupRows, pageRows) + pieces(f.Rows%groupRows, pageRows)
}

func (s *scan) funnel() plan.Funnel {
	c := &s.counts
	c.partitions.Total, c.files.Total = int64(s.Rows.PartitionCount())+s.sifted.SkippedPartitions, s.Rows.Totals().Files+s.sifted.SkippedFiles
	c.pages.Total = max(c.pages.Total, c.pages.Read)
	c.work.Thinned = s.Settings.RuntimeFilters && len(s.request.RuntimeFilters) > 0 || s.usesThreshold()
	if c.work.Thinned && !s.usesThreshold() {
		c.work.Joined = slices.Sorted(maps.Keys(expr.Used(s.request.RuntimeFilters...)))
	}
	c.work.Partitions = s.rehearsed.read()
	manifests := plan.FunnelLevel{Read: s.sifted.ManifestsRead, Total: s.sifted.Manifests}
	if c.miniblocks.Read < c.miniblocks.Total {
		c.skipped(byMiniblock)
	}
	return plan.Funnel{Manifests: manifests, Partitions: c.partitions, Files: c.files, RowGroups: c.rowGroups, Pages: c.pages, Miniblocks: c.miniblocks, SkippedBy: c.skippedBy, Work: c.work}
}
