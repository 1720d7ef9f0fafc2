package scan

import (
	"slices"
	"sync/atomic"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/plan"
)

// rehearse readies a scan that only counts the pages that it would read.
func (s *scan) rehearse() {
	values := *s.Settings
	values.PartitionPruning, values.MinMaxPruning, values.Workers = true, true, 1
	values.IndexPruning = s.request.Rehearsal == plan.ByBoundsAndIndexes
	s.source, s.rehearsed = &source{s.Options}, rehearsedPartitions{}
	s.Settings, s.Notify = &values, nil
}

// rehearseWindow counts the pages of a window, unless bounds prove every filter and no column is given out.
func (r *reader) rehearseWindow(window columnstore.Selection, proved proofs) (err error) {
	if len(r.out.Columns) == 0 && !slices.ContainsFunc(r.filters, func(f *filter) bool { return !f.isProved(proved) }) {
		return nil
	}
	for window.Len() > 0 {
		first, end := rowAt(window, 0), window.To
		for i := range r.cursors {
			if end, err = r.cursors[i].seek(first, end); err != nil {
				return err
			}
			r.notePage(&r.cursors[i], first)
		}
		_, window = cut(window, end)
	}
	return nil
}

// rehearsedPartitions says, by key, whether a reader has come to each.
type rehearsedPartitions map[string]*atomic.Bool

func (p rehearsedPartitions) read() (keys []string) {
	for key, seen := range p {
		if seen.Load() {
			keys = append(keys, key)
		}
	}
	return keys
}
