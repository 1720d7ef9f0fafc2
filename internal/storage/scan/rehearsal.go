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

// rehearseWindow counts the page of a window, unless bounds prove every filter and no column is given out.
func (r *reader) rehearseWindow(window columnstore.Selection, proved proofs) error {
	if window.Len() == 0 || len(r.out.Columns) == 0 && !slices.ContainsFunc(r.filters, func(f *filter) bool { return !f.isProved(proved) }) {
		return nil
	}
	for i := range r.cursors {
		if _, err := r.cursors[i].seek(window.From, window.To); err != nil {
			return err
		}
		r.notePage(&r.cursors[i], window.From)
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
