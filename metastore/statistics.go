package metastore

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// ColumnID names a column of a table.
type ColumnID struct {
	Table types.OID
	Field schema.FieldID
}

// ColumnStats is a column's summary over one partition or, with an empty key, over the table.
// The figures repeat what the summary holds, for those who read the metastore with SQL.
type ColumnStats struct {
	ColumnID
	PartitionKey                    string
	Rows, Nulls, Distinct, MaxError int64
	MaxMapSize                      int
	Epsilon                         float64
	Summary                         []byte
}

// listedKeys is the most partitions that a query names. For more it reads all of the column's.
const listedKeys = 500

// Summaries returns, by key, the stored summaries of a column in the given partitions. It runs one query, and leaves out
// those that are damaged.
func (s *Store) Summaries(ctx context.Context, column ColumnID, keys []string) (map[string][]byte, error) {
	clause := `WHERE table_oid = $1 AND field = $2`
	args := []any{int64(column.Table), int64(column.Field)}
	wanted := make(map[string]bool, len(keys))
	var listed []string
	for _, key := range keys {
		if wanted[key] = true; len(keys) <= listedKeys {
			args = append(args, []byte(key))
			listed = append(listed, "$"+strconv.Itoa(len(args)))
		}
	}
	if len(listed) > 0 {
		clause += ` AND partition_key IN (` + strings.Join(listed, ", ") + `)`
	}
	summaries := map[string][]byte{}
	return summaries, statsTable.scan(ctx, s.readers, clause, args, func(r *row) error {
		if key, _ := r.values[2].([]byte); wanted[string(key)] && r.sound(statsTable) {
			summaries[string(key)], _ = r.values[len(r.values)-1].([]byte)
		}
		return nil
	})
}

// SaveSummaries stores summaries in place of older ones. It skips those of tables that are gone.
func (s *Store) SaveSummaries(summaries []ColumnStats) error {
	return s.write(func(w *writer) {
		exists := false
		for i, c := range summaries {
			if i == 0 || c.Table != summaries[i-1].Table {
				exists = w.hasObject(c.Table)
			}
			if exists {
				w.put(statsTable, int64(c.Table), int64(c.Field), []byte(c.PartitionKey),
					c.Rows, c.Nulls, c.Distinct, int64(c.MaxMapSize), c.Epsilon, c.MaxError, c.Summary)
			}
		}
	})
}

func (w *writer) hasObject(oid types.OID) bool {
	return w.sum(`SELECT count(*) FROM objects WHERE oid = $1`, int64(oid)) > 0
}

// PruneSummaries removes a table's summaries of partitions and columns that it no longer has, and of all but the given leaves.
func (s *Store) PruneSummaries(ctx context.Context, table *schema.Table, rows *snapshot.Table, leaves []schema.FieldID) error {
	var key string
	var gone []string
	err := s.each(ctx, `SELECT DISTINCT partition_key FROM column_stats WHERE table_oid = $1`, []any{int64(table.OID)}, []any{&key}, func() error {
		if (key != "" || rows.PartitionCount() == 0) && rows.Partition(key) == nil {
			gone = append(gone, key)
		}
		return nil
	})
	if err != nil {
		return err
	}
	var field schema.FieldID
	var unwanted []schema.FieldID
	err = s.each(ctx, `SELECT DISTINCT field FROM column_stats WHERE table_oid = $1`, []any{int64(table.OID)}, []any{&field}, func() error {
		if table.FieldPosition(field) < 0 && !slices.Contains(leaves, field) {
			unwanted = append(unwanted, field)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return s.write(func(w *writer) {
		for _, key := range gone {
			for _, field := range table.Fields() {
				w.remove(statsTable, statsTable.byKey, int64(table.OID), int64(field), []byte(key))
			}
		}
		for _, field := range unwanted {
			w.remove(statsTable, `table_oid = $1 AND field = $2`, int64(table.OID), int64(field))
		}
	})
}

// TunedSizes returns the sketch sizes that auto-tuning has chosen.
func (s *Store) TunedSizes(ctx context.Context) (map[ColumnID]int, error) {
	sizes := map[ColumnID]int{}
	return sizes, tunedTable.scan(ctx, s.readers, "", nil, func(r *row) error {
		if r.sound(tunedTable) {
			sizes[ColumnID{types.OID(r.integer(0)), schema.FieldID(r.integer(1))}] = int(r.integer(2))
		}
		return nil
	})
}

// SaveTunedSize records the sketch size that auto-tuning has chosen for a column.
func (s *Store) SaveTunedSize(column ColumnID, size int) error {
	return s.write(func(w *writer) {
		if w.hasObject(column.Table) {
			w.put(tunedTable, int64(column.Table), int64(column.Field), int64(size))
		}
	})
}
