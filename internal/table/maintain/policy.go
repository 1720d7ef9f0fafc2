package maintain

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/write"
	"github.com/winnowdb/winnow/internal/table/rows"
)

const (
	// fullFileRows is about where the writer cuts a file. One of half that is not worth joining to others.
	fullFileRows = 1 << 20
	// tinyFileRows is below how many rows a file costs more to open than to rewrite.
	tinyFileRows = 16 << 10
	// maxSmallFiles is how many small files a partition may have before all are joined.
	maxSmallFiles = 8

	// A partition's intraday rows are merged once they reach either size.
	mergeRows  = 16 << 10
	mergeBytes = 4 << 20

	// A file is rewritten once one in so many of its rows is deleted.
	backgroundDeletedShare = 4
	vacuumDeletedShare     = 10
)

// A policy chooses the files and batches of a partition to merge. It returns nil to leave it alone.
type policy func(*snapshot.Partition) *snapshot.Partition

func (choose policy) over(partitions []*snapshot.Partition) (inputs []*snapshot.Partition) {
	for _, p := range partitions {
		if input := choose(p); input != nil {
			inputs = append(inputs, input)
		}
	}
	return inputs
}

func everything(p *snapshot.Partition) *snapshot.Partition { return p }

// named takes the files with some ids.
func named(ids map[int64]bool) policy {
	return func(p *snapshot.Partition) *snapshot.Partition {
		files := slices.DeleteFunc(slices.Clone(p.Files), func(f *snapshot.File) bool { return !ids[f.ID] })
		if len(files) == 0 {
			return nil
		}
		return &snapshot.Partition{Key: p.Key, Name: p.Name, Values: p.Values, Files: files}
	}
}

// vacuumPolicy sorts a whole partition once a file of it lies in another order than the table's.
func vacuumPolicy(table *schema.Table) policy {
	return func(p *snapshot.Partition) *snapshot.Partition {
		if slices.ContainsFunc(p.Files, func(f *snapshot.File) bool { return f.IsUnsorted(table) }) {
			return p
		}
		return chooseInputs(p, true, vacuumDeletedShare)
	}
}

// backgroundPolicy waits for intraday rows to add up.
func backgroundPolicy(p *snapshot.Partition) *snapshot.Partition {
	totals := p.Totals()
	if totals.IntradayRows >= mergeRows || totals.IntradayBytes >= mergeBytes {
		return overduePolicy(p)
	}
	if totals.DeletedRows < tinyFileRows && len(p.Files) <= maxSmallFiles {
		return nil
	}
	return chooseInputs(p, false, backgroundDeletedShare)
}

func overduePolicy(p *snapshot.Partition) *snapshot.Partition {
	return chooseInputs(p, true, backgroundDeletedShare)
}

// chooseInputs takes the much-deleted files, and the last files for as long as each is no more than
// twice what follows it. A row is so rewritten a logarithmic number of times, and arrival order is mostly kept.
func chooseInputs(p *snapshot.Partition, withBatches bool, deletedShare int64) *snapshot.Partition {
	input := &snapshot.Partition{Key: p.Key, Name: p.Name, Values: p.Values}
	if withBatches {
		input.Batches = p.Batches
	}
	small := 0
	for _, f := range p.Files {
		if isSmall(f) {
			small++
		}
	}
	rows, inTail, reclaims := input.Totals().Rows, true, false
	for _, f := range slices.Backward(p.Files) {
		live := f.LiveRows()
		inTail = inTail && isSmall(f) && (rows == 0 || live <= max(2*rows, tinyFileRows))
		muchDeleted := (f.Rows-live)*deletedShare >= f.Rows
		if inTail || muchDeleted || small > maxSmallFiles && isSmall(f) {
			input.Files, rows, reclaims = append(input.Files, f), rows+live, reclaims || muchDeleted
		}
	}
	if len(input.Batches) == 0 && len(input.Files) < 2 && !reclaims {
		return nil
	}
	slices.Reverse(input.Files)
	return input
}

// smallFileBytes keeps a file of long rows, which the writer cut early, from counting as small.
const smallFileBytes = 32 << 20

func isSmall(f *snapshot.File) bool {
	return f.LiveRows() < fullFileRows/2 && f.Bytes < smallFileBytes && f.LiveRows()*int64(len(f.Bounds)) < write.FullFileValues
}

// fullest returns up to n of the partitions that have intraday rows, taking those with most.
func fullest(table *snapshot.Table, n int) []*snapshot.Partition {
	partitions := rows.Fullest(table)
	return partitions[:min(n, len(partitions))]
}
