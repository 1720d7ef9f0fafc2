package scan

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/prune"
	"github.com/winnowdb/winnow/internal/value/types"
)

// sieve is the snapshot.Sieve of a scan. Without partition pruning it admits everything.
type sieve struct {
	scan       *scan
	excluders  []excluder
	predicates []prune.Predicate
	equalities []bloomProbe
	zone       prune.Zone
}

// sift gives the scan the files as they are now, where other programs change them.
func (s *scan) sift(excluders []excluder) error {
	if s.Lister == nil {
		return nil
	}
	v := &sieve{scan: s, excluders: excluders, zone: prune.NewZone(len(s.columns))}
	if s.Settings.PartitionPruning {
		v.equalities = s.equalities()
		for _, c := range s.conditions {
			v.predicates = append(v.predicates, prune.Compile(s.env(), c.expr, s.request.Scan.Columns))
		}
	}
	sifted, err := s.Lister.Sift(v)
	if err != nil {
		return err
	}
	s.source, s.sifted = &source{s.Options}, *sifted
	if s.Rows = s.sifted.Rows; s.sifted.SkippedFiles > 0 {
		s.counts.skipped(byPartition)
		// They are taken to be of one size. Nothing else has been counted yet.
		s.countUnopened(&snapshot.File{Rows: s.sifted.SkippedRows / s.sifted.SkippedFiles})
		s.counts.rowGroups.Total *= s.sifted.SkippedFiles
		s.counts.pages.Total *= s.sifted.SkippedFiles
	}
	return nil
}

func (v *sieve) Reads(field schema.FieldID) bool {
	return slices.ContainsFunc(v.scan.columns, func(c scanColumn) bool { return c.field == field || c.leaf != nil && c.leaf.Whole.Field == field })
}

func (v *sieve) Admits(bounds []snapshot.FileColumn) bool {
	if len(bounds) == 0 || len(v.predicates) == 0 {
		return true
	}
	v.zone.Forget()
	for i := range v.scan.columns {
		for j := range bounds {
			if bounds[j].Field == v.scan.columns[i].field {
				v.zone[i] = &bounds[j].Bounds
			}
		}
	}
	return !slices.ContainsFunc(v.predicates, func(p prune.Predicate) bool { return p.Check(v.zone) == prune.None })
}

func (v *sieve) Excludes(keys []*types.Value) bool {
	return slices.ContainsFunc(v.excluders, func(e excluder) bool { return e.ExcludesPartly(keys) })
}

func (v *sieve) Values(field schema.FieldID) (lists [][]types.Value) {
	for _, equality := range v.equalities {
		if v.scan.columns[equality.column].field == field {
			lists = append(lists, equality.values)
		}
	}
	return lists
}

// comingSifted returns the next files, once half of the last lot have been claimed. The lots start small, so that a LIMIT wastes little.
// The mutex is held.
func (o *opening) comingSifted() (files []*snapshot.File) {
	const firstLot, largestLot = 4, 64
	lot := min(firstLot+o.claimed, largestLot)
	if o.scan.sifted.Prepare == nil || o.prepared > o.claimed+lot/2 {
		return nil
	}
	for end := min(len(o.units), o.claimed+lot); o.prepared < end; o.prepared++ {
		files = append(files, o.units[o.prepared].file)
	}
	return files
}
