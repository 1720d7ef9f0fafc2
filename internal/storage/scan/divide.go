package scan

import (
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/prune"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Divide implements plan.Summarizer. Bounds must prove that the filters and the keys have one value in each partition.
func (s *source) Divide(env *expr.Env, scan *plan.Scan, keys []*expr.Expr) ([]plan.Division, bool) {
	if s.Statistics == nil || !s.Settings.UseStatistics {
		return nil, false
	}
	known := s.Statistics().WithLeaves(scan.Leaves)
	if len(keys) == 0 && len(scan.Filters) == 0 {
		return []plan.Division{{Summarize: s.Summarize, Sketches: func(position int) (function.Sketches, bool) { return known.Column(position).Sketches() }}}, true
	}
	filter, read := prune.Compile(env, expr.And(scan.Filters...), scan.Columns), expr.Used(slices.Concat(keys, scan.Filters)...)
	values := make([]prune.Predicate, len(keys))
	for i, key := range keys {
		values[i] = prune.Compile(env, key, scan.Columns)
	}
	var divisions []plan.Division
	members := map[string]*source{}
	add := func(key string, keyValues []types.Value) {
		part := &source{s.Options}
		part.Rows, members[key] = snapshot.Empty, part
		divisions = append(divisions, plan.Division{Keys: keyValues, Summarize: part.Summarize, Sketches: func(position int) (function.Sketches, bool) {
			return known.ColumnIn(position, slices.Collect(part.Rows.Partitions())).Sketches()
		}})
	}
	if len(keys) == 0 {
		add(snapshot.PartitionKey(nil, nil), nil)
	}
	for p := range s.Rows.Partitions() {
		zone := s.zoneOf(p, scan, read)
		verdict := filter.Check(zone)
		if verdict == prune.None || p.Totals().Rows == 0 {
			continue
		}
		keyValues, keyTypes, whole := make([]types.Value, len(keys)), make([]types.Type, len(keys)), verdict == prune.All
		for i := 0; i < len(keys) && whole; i++ {
			keyTypes[i] = keys[i].Type
			keyValues[i], whole = values[i].Only(zone, keys[i].Type)
		}
		if !whole {
			return nil, false
		}
		key := snapshot.PartitionKey(keyTypes, keyValues)
		if members[key] == nil {
			add(key, keyValues)
		}
		members[key].Rows = members[key].Rows.With(p)
	}
	return divisions, true
}

// zoneOf bounds some of a scan's columns in a partition.
func (s *source) zoneOf(p *snapshot.Partition, scan *plan.Scan, wanted expr.ColumnSet) prune.Zone {
	zone := prune.NewZone(len(scan.Columns))
	for i, position := range scan.Positions {
		if wanted[scan.Columns[i].ID] && position != schema.RowID {
			zone[i] = new(columnstore.NoRows())
			mergePartition(zone[i], p, s.definition(scan, position))
		}
	}
	return zone
}
