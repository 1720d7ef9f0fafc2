package scan

import (
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/prune"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// minPartRows makes a part worth a scan of its own. maxParts bounds how often the table's files are looked through.
var minPartRows = 32 * int64(vector.BatchRows)

const maxParts = 256

// extent is the least and the greatest value of a column in a file or a row group.
type extent struct {
	low, high types.Value
	rows      int64
}

// Cuts implements plan.Summarizer, from the bounds of files or, where those are few, of their row groups.
func (s *source) Cuts(env *expr.Env, n *plan.Scan, column, fewest int) []types.Value {
	totals := s.Rows.Totals()
	if !s.Settings.MinMaxPruning || s.Lister != nil || totals.Rows < int64(fewest)*minPartRows {
		return nil
	}
	key := newScanColumn(s.definition(n, n.Positions[column]), n.Columns[column].Type)
	wanted, zone := prune.Compile(env, expr.And(n.Filters...), n.Columns), prune.NewZone(len(n.Columns))
	var extents []extent
	add := func(bounds *columnstore.Bounds) (known bool) {
		zone[column] = bounds
		low, high, known := bounds.Range()
		if known && !low.Null && wanted.Check(zone) != prune.None {
			extents = append(extents, extent{low, high, bounds.Rows})
		}
		return known
	}
	var files []*snapshot.File
	for p := range s.Rows.Partitions() {
		for _, f := range p.Files {
			if bounds := fileBounds(f, &key); f.Foreign != nil || key.leaf != nil || !add(&bounds) {
				return nil
			} else if len(extents) > len(files) {
				files = append(files, f)
			}
		}
	}
	if len(files) > 1 && cutExtents(key.t, extents, 1, 2) == nil {
		return nil
	}
	if len(files) < maxParts/4 {
		extents = extents[:0]
		for _, f := range files {
			// A file that cannot be opened fails the scan itself.
			footer, err := columnstore.Open(env.Context, s.Cache, f.Location())
			if err != nil || footer.Find(int32(key.field)) < 0 {
				return nil
			}
			for g := range footer.RowGroups() {
				if !add(footer.Bounds(g, footer.Find(int32(key.field)))) {
					return nil
				}
			}
		}
	}
	// Each part reads all the intraday rows.
	return cutExtents(key.t, extents, max(minPartRows, totals.Rows/maxParts, 4*totals.IntradayRows), fewest)
}

// cutExtents cuts where no extent lies across, into parts of at least some rows. It declines if one has more than its share of the fewest.
func cutExtents(t types.Type, extents []extent, partRows int64, fewest int) (cuts []types.Value) {
	slices.SortFunc(extents, func(a, b extent) int { return types.Compare(t, a.low, b.low) })
	var first, highest types.Value
	var rows, largest, total int64
	for i, e := range extents {
		if i == 0 {
			first, highest = e.low, e.high
		} else if rows >= partRows && types.Compare(t, e.low, highest) >= 0 && types.Compare(t, e.low, first) > 0 {
			cuts, first, rows = append(cuts, e.low), e.low, 0
		}
		if types.Compare(t, e.high, highest) > 0 {
			highest = e.high
		}
		rows, total = rows+e.rows, total+e.rows
		largest = max(largest, rows)
	}
	if largest*int64(fewest) > 2*total {
		return nil
	}
	return cuts
}
