package metastore

import (
	"context"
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

// Summaries returns, by key, the stored summaries of a column in the given partitions. It runs one query.
func (s *Store) Summaries(ctx context.Context, column ColumnID, keys []string) (map[string][]byte, error) {
	query := `SELECT partition_key, summary FROM column_stats WHERE table_oid = $1 AND field = $2`
	args := []any{int64(column.Table), int64(column.Field)}
	wanted := make(map[string]bool, len(keys))
	var placeholders []string
	for _, key := range keys {
		if wanted[key] = true; len(keys) <= listedKeys {
			args = append(args, []byte(key))
			placeholders = append(placeholders, "$"+strconv.Itoa(len(args)))
		}
	}
	if len(placeholders) > 0 {
		query += ` AND partition_key IN (` + strings.Join(placeholders, ", ") + `)`
	}
	summaries := map[string][]byte{}
	var key string
	var summary []byte
	return summaries, s.each(ctx, query, args, []any{&key, &summary}, func() error {
		if wanted[key] {
			summaries[key] = summary
		}
		return nil
	})
}

// SaveSummaries stores summaries in place of older ones. It skips those of tables that are gone.
func (s *Store) SaveSummaries(summaries []ColumnStats) error {
	return s.write(func(w *writer) {
		for _, c := range summaries {
			w.exec(`INSERT INTO column_stats SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10 FROM objects WHERE oid = $1
				ON CONFLICT (table_oid, field, partition_key) DO UPDATE SET row_count = $4, null_count = $5,
				distinct_count = $6, max_map_size = $7, epsilon = $8, max_error = $9, summary = $10`,
				int64(c.Table), int64(c.Field), []byte(c.PartitionKey), c.Rows, c.Nulls, c.Distinct, c.MaxMapSize, c.Epsilon, c.MaxError, c.Summary)
		}
	})
}

// PruneSummaries removes a table's summaries of partitions and columns that it no longer has.
func (s *Store) PruneSummaries(ctx context.Context, table *schema.Table, rows *snapshot.Table) error {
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
	return s.write(func(w *writer) {
		for _, key := range gone {
			for _, field := range table.Fields() {
				w.exec(`DELETE FROM column_stats WHERE table_oid = $1 AND field = $2 AND partition_key = $3`, int64(table.OID), int64(field), []byte(key))
			}
		}
		for field := schema.FieldID(1); field <= table.LastField; field++ {
			if table.FieldPosition(field) < 0 {
				w.exec(`DELETE FROM column_stats WHERE table_oid = $1 AND field = $2`, int64(table.OID), int64(field))
			}
		}
	})
}

// TunedSizes returns the sketch sizes that auto-tuning has chosen.
func (s *Store) TunedSizes(ctx context.Context) (map[ColumnID]int, error) {
	sizes := map[ColumnID]int{}
	var column ColumnID
	var size int
	return sizes, s.each(ctx, `SELECT table_oid, field, max_map_size FROM tuned_sizes`, nil, []any{&column.Table, &column.Field, &size}, func() error {
		sizes[column] = size
		return nil
	})
}

// SaveTunedSize records the sketch size that auto-tuning has chosen for a column.
func (s *Store) SaveTunedSize(column ColumnID, size int) error {
	return s.write(func(w *writer) {
		w.exec(`INSERT INTO tuned_sizes SELECT $1, $2, $3 FROM objects WHERE oid = $1
			ON CONFLICT (table_oid, field) DO UPDATE SET max_map_size = $3`, int64(column.Table), int64(column.Field), size)
	})
}
