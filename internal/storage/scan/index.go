package scan

import (
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// newLookup returns nil if no index can serve the scan.
func (s *scan) newLookup() (*index.Lookup, error) {
	if !s.Settings.IndexPruning || len(s.conditions) == 0 || s.Rows.Totals().Files == 0 {
		return nil, nil
	}
	conditions := make([]*expr.Expr, len(s.conditions))
	for i, c := range s.conditions {
		conditions[i] = c.expr
	}
	access := index.Access{Table: s.Table, Compiler: s.Compiler, Env: s.env(), Cache: s.Cache}
	return access.NewLookup(append(conditions, s.request.Scan.Written...), s.request.Scan.TableColumns())
}

// narrow drops, from the row groups of one file that bounds have left, those in which the indexes find no row.
func (o *opener) narrow(groups []morsel) []morsel {
	if o.lookup == nil || len(groups) == 0 {
		return groups
	}
	file := groups[0].group.file
	candidates, indexes := o.lookup.Candidates(file.File, file.footer)
	if candidates == nil {
		return groups
	}
	file.candidates = candidates
	kept, skipped := groups[:0], false
	for _, m := range groups {
		found := candidates.Rank(m.group.first + m.to - 1)
		if m.group.first > 0 {
			found -= candidates.Rank(m.group.first - 1)
		}
		m.group.narrowed = found < uint64(m.to)
		if skipped = skipped || m.group.narrowed; found > 0 {
			kept = append(kept, m)
		}
	}
	for _, name := range indexes {
		if skipped {
			o.counts.skipped("index " + name)
		}
	}
	return kept
}
