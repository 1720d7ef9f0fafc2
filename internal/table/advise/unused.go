package advise

import (
	"fmt"
	"slices"
	"time"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/types"
)

const (
	// minIdleScans is how many scans of its table must have done without an index.
	minIdleScans = 100
	// minIdleTime is how long that must have gone on, unless its whole life has been seen. Weekly work has run by then.
	minIdleTime = 8 * 24 * time.Hour
)

// unusedIndexes passes over keys, which are not among a table's Indexes, and over an index that the checks of a foreign key would use.
func unusedIndexes(table *schema.Table, all []usage.Disuse) (unused []usage.Disuse) {
	for _, disuse := range all {
		index := indexWith(table, disuse.Index)
		if index == nil || disuse.Scans < minIdleScans || !disuse.Always && time.Since(disuse.Since) < minIdleTime {
			continue
		}
		servesReference := func(c schema.Constraint) bool {
			return c.Kind == schema.ForeignKey && slices.ContainsFunc(index.Fields, func(field schema.FieldID) bool { return slices.Contains(c.Fields, field) })
		}
		needed := slices.ContainsFunc(table.Constraints, servesReference)
		table.Tree.Walk(func(b *schema.Branch) { needed = needed || slices.ContainsFunc(b.Constraints, servesReference) })
		if !needed {
			unused = append(unused, disuse)
		}
	}
	return unused
}

// indexWith returns nil if it has been dropped.
func indexWith(table *schema.Table, oid types.OID) *schema.Index {
	if i := slices.IndexFunc(table.Indexes, func(index schema.Index) bool { return index.OID == oid }); i >= 0 {
		return &table.Indexes[i]
	}
	return nil
}

// describeDrop declines if any recorded scan could ask the index, which might otherwise be advised again.
func (s *study) describeDrop(disuse usage.Disuse) (_ Advice, ok bool) {
	index := indexWith(s.table, disuse.Index)
	if slices.ContainsFunc(s.queries, func(q *query) bool { return slices.Contains(q.indexes, index.Name) }) {
		return Advice{}, false
	}
	since := "it was made"
	if !disuse.Always {
		since = disuse.Since.UTC().Format(time.DateOnly)
	}
	return Advice{
		Kind: DropIndex, Statement: "DROP INDEX " + qualified(s.table.Schema, index.Name),
		Reason: fmt.Sprintf("None of the last %d scans of the table has used this index, and nor has any since %s. It takes room, and slows every write.", disuse.Scans, since),
	}, true
}
